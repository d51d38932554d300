"""The rows that a reason was counted from."""

from fastapi import APIRouter, Response

from hilad.review.counted import counted_rows
from hilad.web.routing import AtDesk, Offset, reply

router = APIRouter()


@router.get("/reasons/{row}/{index}")
def counted(desk: AtDesk, row: int, index: int, offset: Offset = 0) -> Response:
    with desk.turn:
        return reply(desk.blinded(lambda: counted_rows(desk.session, row, index, offset)))

"""The answers given so far."""

from fastapi import APIRouter, Response

from hilad.review.history import Show, history
from hilad.web.routing import AtDesk, Offset, reply

router = APIRouter()


@router.get("/history")
def answers(
    desk: AtDesk,
    show: Show = "all",
    search: str = "",
    offset: Offset = 0,
    tag: str | None = None,
    grouped: bool = False,
) -> Response:
    with desk.turn:
        return reply(history(desk.session, show, search, offset, tag=tag, grouped=grouped))

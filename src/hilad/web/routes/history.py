"""The answers given so far."""

from functools import partial

from fastapi import APIRouter, Response

from hilad.review.history import Show, history
from hilad.web.routing import AtDesk, Offset, to_answer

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
    found = partial(history, desk.session, show, search, offset, tag=tag, grouped=grouped)
    return to_answer(desk, lambda: found(withheld=desk.seat.withheld()))

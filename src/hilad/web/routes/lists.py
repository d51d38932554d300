"""Lists of rows, and many verdicts at once."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response

from hilad.review.counted import counted_rows
from hilad.review.history import Show, history
from hilad.review.listing import NEXT_ROWS, next_rows, rows_named, rows_where
from hilad.review.steps import Mark
from hilad.web.routing import (
    AtDesk,
    Fields,
    InOrder,
    Offset,
    RequestKey,
    body,
    listed,
    to_answer,
    view,
)

router = APIRouter()


class Marks(Fields):
    marks: list[Mark]
    cover: bool = False


@router.get("/next")
def queue(desk: AtDesk, order: InOrder, where: str | None = None) -> Response:
    dealt = partial(desk.queue, NEXT_ROWS, where, "list")
    return listed(desk, lambda: next_rows(desk.session, dealt(), order))


@router.get("/rows")
def rows(desk: AtDesk, where: str, order: InOrder) -> Response:
    return listed(desk, lambda: rows_where(desk.session, where, order))


@router.get("/find")
def find(desk: AtDesk, value: str, order: InOrder) -> Response:
    return listed(desk, lambda: rows_named(desk.session, value, order))


@router.get("/reasons/{row}/{index}")
def counted(desk: AtDesk, row: int, index: int, offset: Offset = 0) -> Response:
    return listed(desk, lambda: counted_rows(desk.session, row, index, offset))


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


@router.post("/marks")
def marks(desk: AtDesk, given: Annotated[Marks, body(Marks)], key: RequestKey = None) -> Response:
    step = desk.once(key, partial(desk.answer_each, given.marks, cover=given.cover))
    return view(desk, step=step)

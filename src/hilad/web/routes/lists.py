"""Lists of rows, and many verdicts at once."""

from typing import Annotated

from fastapi import APIRouter, Response

from hilad.review.desk import Mark
from hilad.review.listing import NEXT_ROWS, next_rows, rows_named, rows_where
from hilad.web.routing import AtDesk, Fields, InOrder, RequestKey, body, reply, view

router = APIRouter()


class Marks(Fields):
    marks: list[Mark]
    cover: bool = False


@router.get("/next")
def queue(desk: AtDesk, order: InOrder, where: str | None = None) -> Response:
    with desk.turn:
        return reply(next_rows(desk.session, desk.queue(NEXT_ROWS, where), order))


@router.get("/rows")
def rows(desk: AtDesk, where: str, order: InOrder) -> Response:
    with desk.turn:
        return reply(rows_where(desk.session, where, order))


@router.get("/find")
def find(desk: AtDesk, value: str, order: InOrder) -> Response:
    with desk.turn:
        return reply(rows_named(desk.session, value, order))


@router.post("/marks")
def marks(desk: AtDesk, given: Annotated[Marks, body(Marks)], key: RequestKey = None) -> Response:
    with desk.turn:
        step = desk.once(key, lambda: desk.answer_each(given.marks, cover=given.cover))
        return view(desk, step=step)

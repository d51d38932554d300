"""The card, its verdict, undo and redo."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response

from hilad.review.steps import Answer
from hilad.web.routing import AtDesk, Fields, RequestKey, body, reply, view

router = APIRouter()


class Undo(Fields):
    action: int | None = None


@router.get("/review")
def review(desk: AtDesk, row: int | None = None) -> Response:
    return view(desk, row)


@router.post("/verdicts")
def verdicts(
    desk: AtDesk, answer: Annotated[Answer, body(Answer)], key: RequestKey = None
) -> Response:
    return view(desk, step=desk.once(key, partial(desk.answer, answer)))


@router.post("/undo")
def undo(desk: AtDesk, asked: Annotated[Undo, body(Undo)], key: RequestKey = None) -> Response:
    step = desk.once(key, partial(desk.undo, asked.action))
    return view(desk, None if step.where else step.answer.id, step)


@router.post("/redo")
def redo(desk: AtDesk, asked: Annotated[Undo, body(Undo)], key: RequestKey = None) -> Response:
    return view(desk, step=desk.once(key, partial(desk.redo, asked.action)))


@router.post("/more", dependencies=[body(Fields)])
def more(desk: AtDesk) -> Response:
    with desk.turn:
        desk.bring_more()
    return view(desk)


@router.get("/changes")
def changes(
    desk: AtDesk, since: int | None = None, activity: str | None = None, row: int = -1
) -> Response:
    """A page that asks is open, so this also renews its claims."""
    desk.seat.renew()
    with desk.turn, desk.session.steady():
        desk.session.scanner.take_in()
        if desk.session.version == since and activity in (None, desk.activity):
            return reply({})
        progress, standing = desk.progress(), desk.standing(row)
        return reply({"progress": progress, "standing": standing, "open_for": desk.open_for(row)})


@router.get("/entity")
def entity(desk: AtDesk, row: int) -> Response:
    return reply(desk.timeline(row))

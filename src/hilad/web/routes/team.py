"""Disagreements, and leaving one's seat."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response

from hilad.review.history import disagreements
from hilad.review.steps import Mark
from hilad.web.routing import AtDesk, Fields, Offset, RequestKey, body, reply, to_answer

RELOAD_SECONDS = 5

router = APIRouter()


@router.get("/disagreements")
def disputed(desk: AtDesk, offset: Offset = 0) -> Response:
    return to_answer(desk, lambda: disagreements(desk.session, offset))


@router.post("/settle")
def settle(desk: AtDesk, mark: Annotated[Mark, body(Mark)], key: RequestKey = None) -> Response:
    step = desk.once(key, partial(desk.settle, mark))
    with desk.turn:
        return reply({"progress": desk.progress(), "step": step})


@router.post("/leave", dependencies=[body(Fields)])
def leave(desk: AtDesk) -> Response:
    """A page cannot tell whether it is closed or reloaded, so its rows wait a moment."""
    desk.seat.leave(after=RELOAD_SECONDS)
    return reply({})

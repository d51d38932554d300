"""Keep to a slice, give it one verdict, and draw an audit."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response

from hilad.errors import InputError
from hilad.review.desk import Desk
from hilad.review.listing import rows_to_cover
from hilad.review.steps import Step
from hilad.session.slices import Where
from hilad.web.routing import AtDesk, Fields, RequestKey, body, reply, view

router = APIRouter()


class Slice(Fields):
    where: str | None = None
    rule: str | None = None  # a key


class Cover(Slice):
    verdict: Literal["anomaly", "nominal"]
    expected: int
    note: str | None = None
    tag: str | None = None


class Draw(Fields):
    count: int = 100


def _stated(desk: Desk, where: str | None, rule: str | None) -> Where:
    if rule is not None and where is None:
        return desk.rulebook.rule(rule)
    if where is not None and rule is None:
        return where
    raise InputError("give either where or rule")


@router.post("/slice")
def keep_to(desk: AtDesk, given: Annotated[Slice, body(Slice)]) -> Response:
    with desk.turn:
        desk.keep_to(None if given == Slice() else _stated(desk, given.where, given.rule))
    return view(desk)


@router.get("/matching")
def matching(desk: AtDesk, where: str | None = None, rule: str | None = None) -> Response:
    with desk.turn, desk.session.steady():
        return reply(rows_to_cover(desk.session, _stated(desk, where, rule)))


@router.post("/cover")
def cover(desk: AtDesk, given: Annotated[Cover, body(Cover)], key: RequestKey = None) -> Response:
    def act(key: str | None) -> Step:
        where, remarks = (
            _stated(desk, given.where, given.rule),
            {"note": given.note, "tag": given.tag},
        )
        return desk.answer_all(where, given.verdict, given.expected, key, **remarks)

    return view(desk, step=desk.once(key, act))


@router.post("/audit")
def audit(desk: AtDesk, given: Annotated[Draw, body(Draw)]) -> Response:
    with desk.turn:
        desk.session.audit(given.count, who=desk.who)
    return view(desk)

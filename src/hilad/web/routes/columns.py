"""How each column is read, and changes to that."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response

from hilad.web.routing import AtDesk, Fields, body, reply, view

router = APIRouter()


class Revision(Fields):
    ignore: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    types: dict[str, str] | None = None
    value: str | Literal[False] | None = None


@router.get("/columns")
def columns(desk: AtDesk) -> Response:
    with desk.turn:
        session = desk.session
        notices, described = session.notices, session.table.describe()
        count = len(notices) + session.notices_dropped
    return reply({"columns": described, "notices": notices, "notice_count": count})


@router.post("/columns")
def revise(desk: AtDesk, given: Annotated[Revision, body(Revision)]) -> Response:
    with desk.turn:
        desk.session.revise(**vars(given), who=desk.who)
    return view(desk)

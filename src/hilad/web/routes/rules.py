"""The rules so far, and the rows that each covers."""

from fastapi import APIRouter, Response

from hilad.exchange.rules import why_no_rules
from hilad.web.routing import AtDesk, InOrder, listed, reply

router = APIRouter()


@router.get("/rules")
def rules(desk: AtDesk) -> Response:
    found = [rule.to_dict() | {"key": key} for key, rule in desk.rulebook.rules().items()]
    with desk.turn:
        return reply({"rules": found, "why_none": None if found else why_no_rules(desk.session)})


@router.get("/rules/{key}")
def covered(desk: AtDesk, key: str, order: InOrder) -> Response:
    return listed(desk, lambda: desk.rulebook.covered(key, order))

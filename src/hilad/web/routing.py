"""What the routes share: whose desk a request is for, its parts, and the replies."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from hilad.errors import HiladError, InputError
from hilad.review.cells import ListedRow
from hilad.review.desk import Desk
from hilad.review.history import Page
from hilad.review.listing import Order
from hilad.review.steps import Step
from hilad.web.desks import Desks

Offset = Annotated[int, Query(ge=0)]
RequestKey = Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)]
SeatName = Annotated[str | None, Header(alias="Hilad-Seat", max_length=200)]


async def _desk(request: Request, seat: SeatName = None) -> Desk:
    desks: Desks = request.app.state.desks
    return desks.at(request.state.invited, seat)


async def _order(sort: str | None = None, descending: bool = False, offset: Offset = 0) -> Order:
    return Order(sort, descending, offset)


AtDesk = Annotated[Desk, Depends(_desk)]
InOrder = Annotated[Order, Depends(_order)]


class Fields(BaseModel, extra="forbid"):
    """A request's body."""


def body(kind: type) -> Any:
    """Reads a body strictly, or an id of `true` would label row 1."""
    adapter = TypeAdapter[Any](kind)

    async def read(request: Request) -> Any:
        try:
            return adapter.validate_json(await request.body() or "{}", strict=True)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        except ClientDisconnect:
            raise InputError("the request was cut off") from None

    return Depends(read)


def reply(value: Any, status: int = 200) -> Response:
    # FastAPI's own encoder takes longer over a wide card than making the card does.
    return Response(json.dumps(value, default=vars), status, media_type="application/json")


def to_answer(desk: Desk, page: Callable[[], Page[Any]]) -> Response:
    """Rows that can be answered, with the version that such an answer brings back as `seen`."""
    with desk.turn, desk.session.steady():
        seen = desk.session.version
        return reply(vars(page()) | {"seen": seen})


def listed(desk: Desk, page: Callable[[], Page[ListedRow]]) -> Response:
    return to_answer(desk, lambda: desk.blinded(page))


def view(desk: Desk, row: int | None = None, step: Step | None = None) -> Response:
    """A row's card or the next, and the progress.

    Its turn is apart from that of the step, so that steps which wait meanwhile are saved first and
    are all learned from at once.
    """
    with desk.turn, desk.session.steady():
        try:
            shown: dict[str, Any] = {"card": desk.card(row, wait=False, after=step)}
        except HiladError as error:
            if step is None:
                raise
            # The step is saved, which a failure's status would deny.
            shown = {"card": None, "error": str(error)}
        return reply({"progress": desk.progress(), "step": step, **shown})

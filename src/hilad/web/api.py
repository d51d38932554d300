"""The HTTP API: the page, its files, and the routers of `routes/`."""

import mimetypes
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from hilad.errors import HiladError, StorageError
from hilad.review.history import changes
from hilad.session import HeldBackError
from hilad.session.invitations import JOIN
from hilad.web.desks import Desks
from hilad.web.routes import columns, export, lists, review, rules, steering, team
from hilad.web.routing import reply

STATIC = Path(__file__).with_name("static")
ROUTERS = [module.router for module in (review, rules, lists, columns, export, steering, team)]


def build_api(desks: Desks) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.desks = desks
    desks.first.session.scanner.background = True  # so that no request waits for a pass

    @app.get("/")
    @app.get(JOIN)
    def page() -> Response:
        return FileResponse(STATIC / "index.html")

    for router in ROUTERS:
        app.include_router(router, prefix="/api", dependencies=[Depends(_known_query)])
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HiladError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _failure)
    app.add_exception_handler(HeldBackError, _held_back)
    return app


async def _known_query(request: Request) -> None:
    """FastAPI passes over a misspelt parameter, and the caller would take the reply as filtered."""
    known = list(_parameters(request.scope["route"].dependant))
    for name in request.query_params:
        if name not in (*known, "token"):
            raise HTTPException(422, f"{name}: unknown; this takes {', '.join(known) or 'nothing'}")


def _parameters(dependant: Any) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _parameters(inner)


def _held_back(request: Request, error: Exception) -> Response:
    assert isinstance(error, HeldBackError)
    desk = request.app.state.desks.first
    with desk.turn:
        seen, changed = desk.session.version, changes(desk.session, error.changed)
    return reply(
        {"error": str(error), "ids": [*error.changed], "changed": changed, "seen": seen}, 409
    )


async def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # A misspelt field is also a missing one, and the first of these says more.
        first = min(error.errors(), key=lambda each: each["type"] == "missing")
        where = ".".join(map(str, first["loc"])) or "body"
        unknown = first["type"] in ("unexpected_keyword_argument", "extra_forbidden")
        return reply({"error": f"{where}: {'unknown field' if unknown else first['msg']}"}, 422)
    if isinstance(error, HTTPException):
        return reply({"error": error.detail}, error.status_code)
    if isinstance(error, HiladError):
        return reply({"error": str(error)}, 507 if isinstance(error, StorageError) else 400)
    return reply({"error": "hilad failed; its terminal shows why"}, 500)

"""The HTTP API. Each route translates one call to the desk."""

import io
import json
import mimetypes
import threading
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException

from hilad.errors import HiladError, StorageError
from hilad.exchange.export import export_rows
from hilad.exchange.rules import rules_sql, why_no_rules
from hilad.review.desk import Answer, Desk, Step
from hilad.review.history import Show, by_id, history, standing
from hilad.review.rulebook import Rulebook

STATIC = Path(__file__).with_name("static")

Offset = Annotated[int, Query(ge=0)]

_ANSWER = TypeAdapter(Answer)


def build_api(desk: Desk) -> FastAPI:
    app = FastAPI(openapi_url=None)
    session, turn = desk.session, threading.Lock()
    rulebook = Rulebook(session, turn)

    def view(row: int | None = None, step: Step | None = None) -> Response:
        return _json({"progress": desk.progress(), "card": desk.card(row), "step": step})

    @app.get("/")
    def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/review")
    def review(row: int | None = None) -> Response:
        with turn:
            return view(row)

    @app.post("/api/verdicts")
    def verdicts(answer: Annotated[Answer, Depends(_answer)]) -> Response:
        with turn:
            return view(step=desk.answer(answer))

    @app.post("/api/undo")
    def undo(action: Annotated[int | None, Body(embed=True)] = None) -> Response:
        with turn:
            step = desk.undo(action)
            return view(step.answer.id, step)

    @app.get("/api/changes")
    def changes(since: int | None = None, row: int = -1) -> Response:
        with turn:
            if session.version == since:
                return _json({})
            return _json({"progress": desk.progress(), "standing": standing(row, by_id(session))})

    @app.get("/api/history")
    def answers(show: Show = "all", search: str = "", offset: Offset = 0) -> Response:
        with turn:
            return _json(history(session, show, search, offset))

    @app.get("/api/rules")
    def rules() -> Response:
        found = [rule.to_dict() | {"key": key} for key, rule in rulebook.rules().items()]
        with turn:
            return _json({"rules": found, "why_none": None if found else why_no_rules(session)})

    @app.get("/api/rules/{key}")
    def covered(key: str, offset: Offset = 0) -> Response:
        return _json(rulebook.covered(key, offset))

    @app.get("/api/columns")
    def columns() -> Response:
        with turn:
            return _json({"columns": session.table.describe(), "notices": session.notices})

    @app.get("/api/export/rules.sql")
    def export_rules() -> Response:
        found = list(rulebook.rules().values())
        with turn:
            found = found if all(rule.sql() for rule in found) else session.rules(sql=True)
            return _download("rules.sql", rules_sql(session, found).encode())

    @app.get("/api/export/{rows}.{format}")
    def export(rows: str, format: Literal["csv", "parquet"]) -> Response:
        written = io.BytesIO()
        with turn:
            export_rows(session, written, rows=rows, format=format)
        return _download(f"{rows}.{format}", written.getbuffer())

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HiladError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _failure)
    return app


async def _answer(request: Request) -> Answer:
    try:  # strictly, or an id of `true` would label row 1
        return _ANSWER.validate_json(await request.body(), strict=True)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _json(value: Any, status: int = 200) -> Response:
    # FastAPI's own encoder takes longer over a wide card than making the card does.
    return Response(json.dumps(value, default=vars), status, media_type="application/json")


def _download(name: str, body: bytes | memoryview) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(body, headers=headers, media_type="application/octet-stream")


async def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "body"
        return _json({"error": f"{where}: {first['msg']}"}, 422)
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    if isinstance(error, HiladError):
        return _json({"error": str(error)}, 507 if isinstance(error, StorageError) else 400)
    return _json({"error": "hilad failed; its terminal shows why"}, 500)

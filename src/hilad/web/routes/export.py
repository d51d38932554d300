"""Downloads."""

import io
import json
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from tempfile import SpooledTemporaryFile
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from hilad.errors import StorageError
from hilad.exchange.export import Export
from hilad.exchange.rules import rules_sql
from hilad.model.file import as_bytes
from hilad.review.report import write_report
from hilad.web.routing import AtDesk

BLOCK_BYTES = 1 << 20
IN_MEMORY_BYTES = 32 << 20
_BINARY = "application/octet-stream"

router = APIRouter()


@router.get("/export/rules.sql")
def export_rules(desk: AtDesk, dialect: str | None = None) -> Response:
    with desk.turn:
        query = rules_sql(desk.session, dialect=dialect)
    return Response(query.encode(), headers=_saved_as("rules.sql"), media_type=_BINARY)


@router.get("/export/report.html")
def export_report(desk: AtDesk) -> Response:
    with desk.turn:
        write_report(desk.session, page := io.BytesIO())
    return Response(page.getvalue(), headers=_saved_as("report.html"), media_type=_BINARY)


@router.get("/export/scoring.model")
def export_model(desk: AtDesk) -> Response:
    with desk.turn:
        model = desk.session.model()
    return Response(as_bytes(model), headers=_saved_as("scoring.model"), media_type=_BINARY)


@router.get("/export/{rows}.{format}")
def export_rows(desk: AtDesk, rows: str, format: Literal["csv", "parquet", "xlsx"]) -> Response:
    """Written whole before the first byte is sent, so that a failure cannot pass for the end."""
    with desk.turn:
        export = Export(desk.session, rows)
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))
        try:
            with desk.turn if export.reads_session else nullcontext():
                export.write(file, format)
        except OSError as error:
            raise StorageError(
                f"no room in the temporary folder ({error.strerror}); use `hilad export`"
            ) from error
        unless_sent.pop_all()

    def blocks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while block := file.read(BLOCK_BYTES):
                yield block

    headers = _saved_as(f"{rows}.{format}") | {"Hilad-Remarks": json.dumps(export.remarks)}
    return StreamingResponse(blocks(), headers=headers, media_type=_BINARY)


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}

"""Carry the page's files to a frame, and its requests to the API, with no socket between."""

import asyncio
import json
import posixpath
import re
import threading
from concurrent.futures import Future
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from starlette.types import ASGIApp, Message

from hilad.web.api import STATIC

LARGEST_REPLY = 100 << 20  # the kernel, Jupyter's server and the browser each hold it whole

_IMPORT = re.compile(r'\b((?:from|import)\s*\(?)"(\.\.?/[^"]+)"')


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes

    @classmethod
    def failure(cls, status: int, why: str) -> "Reply":
        return cls(status, [], json.dumps({"error": why}).encode())


class _TooLargeError(Exception):
    pass


def page_files() -> dict[str, str]:
    """By address. A module that is a blob has no folder, so it imports others by `page/ADDRESS`."""
    files = {}
    for path in sorted(STATIC.rglob("*")):
        if path.suffix in (".html", ".css", ".js", ".svg"):
            address, text = (
                f"/static/{path.relative_to(STATIC).as_posix()}",
                path.read_text("utf-8"),
            )
            files[address] = _unfolded(text, address) if path.suffix == ".js" else text
    return files


def _unfolded(module: str, address: str) -> str:
    def named(found: re.Match[str]) -> str:
        return f'{found[1]}"page{posixpath.normpath(f"{address}/../{found[2]}")}"'

    return _IMPORT.sub(named, module)


def fetch(app: ASGIApp, request: dict[str, Any]) -> Future[Reply]:
    """Answer on another thread, so that a search for rules holds up neither verdicts nor kernel."""
    return asyncio.run_coroutine_threadsafe(_answer(app, request), _loop())


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hilad review", daemon=True).start()
    return loop


async def _answer(app: ASGIApp, request: dict[str, Any]) -> Reply:
    url, start, body = urlsplit(request["url"]), dict[str, Any](), bytearray()
    scope = {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},  # so that none listens for a disconnect
        "method": request["method"],
        "path": unquote(url.path),
        "query_string": url.query.encode(),
        "headers": [(name.encode(), value.encode("latin-1")) for name, value in request["headers"]],
        "state": {"invited": None},  # whoever reaches the kernel owns the review
    }

    async def receive() -> Message:
        return {"type": "http.request", "body": request["body"].encode()}

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            start.update(message)
        body.extend(message.get("body", b""))
        if len(body) > LARGEST_REPLY:
            raise _TooLargeError

    try:
        await app(scope, receive, send)
    except _TooLargeError:
        advice = "write it from a cell, with hilad.exchange.export.export_rows(session, path)"
        return Reply.failure(413, f"it is over {LARGEST_REPLY >> 20} MB; {advice}")
    headers = [(name.decode(), value.decode("latin-1")) for name, value in start["headers"]]
    return Reply(start["status"], headers, bytes(body))

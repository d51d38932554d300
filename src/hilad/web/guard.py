"""Let only this launch's page reach the session, and let that page load nothing from elsewhere."""

import re
import secrets

from fastapi import Request
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 1 << 20

# Any port, as an SSH tunnel may change it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'",
    ),
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """The token is never a cookie, which a browser would also send to other local ports."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._ticket: str | None = None

    def ticket(self) -> str:
        """A path that leads to the page once. Any local user can read a browser's command line."""
        self._ticket = f"/{secrets.token_urlsafe(24)}"
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await self._handler(Request(scope))(scope, receive, guarded)

    def _handler(self, request: Request) -> ASGIApp:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return _refusal("this review answers only at 127.0.0.1 or localhost")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal("this review answers only its own page")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_BODY:
            return _refusal(f"send a Content-Length of at most {LARGEST_BODY:,} bytes", 413)
        if self._ticket and _same(path, self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}")
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        public = path.startswith("/static/")  # the package's own files, which hold no data
        if public or _same(bearer or request.query_params.get("token", ""), self._token):
            return self._app
        return _refusal("the token is missing or wrong; open the address that hilad review printed")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _refusal(why: str, status: int = 403) -> ASGIApp:
    return JSONResponse({"error": why}, status)

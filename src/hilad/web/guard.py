"""Let only a token's bearer reach the session, and let the page load nothing from elsewhere."""

import secrets

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hilad.errors import StorageError
from hilad.session.invitations import JOIN, Invitations
from hilad.web.access import host_name, is_literal, is_loopback

LARGEST_BODY = 1 << 20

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
    """It leaves an invited reviewer's name in `request.state.invited`, or None for the launch's.

    A token is never a cookie, which a browser would also send to other ports of the same host.

    Args:
        token: the launch's own. A shared review has none, and answers at the `public` origin.
    """

    def __init__(
        self, app: ASGIApp, invitations: Invitations, token: str | None, public: str | None
    ) -> None:
        self._app, self._invitations, self._token, self._public = app, invitations, token, public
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

        request = Request(scope)
        handler = self._misdirected(request) or await self._admitted(request)
        await handler(scope, receive, guarded)

    def _misdirected(self, request: Request) -> ASGIApp | None:
        headers, public = request.headers, self._public
        name = host_name(host := headers.get("host", ""))  # any port: a tunnel may change it
        if not public and not is_loopback(name):
            return _refusal("this review answers only at 127.0.0.1 or localhost")
        # Many a proxy passes on the address that it connects to, and not the public name.
        if public and not (is_literal(name) or name == host_name(public.removeprefix("https://"))):
            return _refusal(f"this review answers only at {public}")
        if headers.get("origin") not in (None, public or f"http://{host}"):
            return _refusal(
                "this review answers only its own page" + f", at {public}" * bool(public)
            )
        if public and headers.get("x-forwarded-proto", "").lower() == "http":
            return _refusal(f"this review answers only over TLS, at {public}")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_BODY:
            return _refusal(f"send a Content-Length of at most {LARGEST_BODY:,} bytes", 413)
        return None

    async def _admitted(self, request: Request) -> ASGIApp:
        path, in_url = request.scope["path"], request.query_params.get("token")
        if self._ticket and self._token and _same(path, self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}")
        if self._public and in_url is not None:
            return _refusal("an address may be logged, so send the token as Authorization: Bearer")
        if path == JOIN or path.startswith("/static/"):  # the package's own files hold no data
            return self._app
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        request.state.invited = None
        if self._token and _same(bearer or in_url or "", self._token):
            return self._app
        try:
            who = await run_in_threadpool(self._invitations.bearer, bearer) if bearer else None
        except StorageError:  # its text has a path, and the caller may be anyone
            return _refusal("the session file cannot be read", 507)
        if who:
            request.state.invited = who
            return self._app
        own = "" if self._public else "the address that hilad review printed, or "
        return _refusal(f"the token is missing, wrong or revoked; open {own}your personal link")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _refusal(why: str, status: int = 403) -> ASGIApp:
    return JSONResponse({"error": why}, status)

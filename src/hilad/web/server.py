"""Serve one review."""

import errno
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from hilad.errors import SettingsError
from hilad.review.desk import Desk
from hilad.session import Session
from hilad.session.invitations import JOIN
from hilad.web.access import Access
from hilad.web.api import build_api
from hilad.web.desks import Desks
from hilad.web.guard import Guard

# A verdict gives up the interpreter at every array operation. With rules being searched on another
# thread, Python's default would make it wait 5 ms each time to get it back.
SWITCH_SECONDS = 0.0002
PATIENCE_SECONDS = 5  # on stopping, for a browser that never answers the end of its TLS connection
LOOPBACK = Access()


class ReviewServer:
    """It listens from the start, so `url` can be opened before `run` is called.

    A shared review has no `token` of its own: each reviewer brings that of their invitation.
    """

    def __init__(
        self,
        session: Session,
        *,
        name: str,
        entity: str | None = None,
        port: int | None = 0,
        where: str | None = None,
        who: str | None = None,
        access: Access = LOOPBACK,
    ) -> None:
        access.check_reviewer(who)
        tls, invitations = access.tls, session.team.invitations
        desk = Desk(session, name=name, entity=entity, where=where, who=who)
        desk.warm_up()  # now, where the terminal can tell of it
        self._desks, self._socket = Desks(desk), _listen(access.host, port or 0)
        self.port: int = self._socket.getsockname()[1]
        self.origin = access.origin(self.port)
        self.token = None if access.shared else secrets.token_urlsafe(24)
        self.url = self.origin + (f"/?token={self.token}" if self.token else JOIN)
        invitations.served_at(self.origin)
        public = self.origin if access.shared else None
        self._guard = Guard(build_api(self._desks), invitations, self.token, public)
        config = uvicorn.Config(
            self._guard,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=PATIENCE_SECONDS if tls else None,
        )
        config.load()
        config.ssl = tls
        self._server = uvicorn.Server(config)

    def one_time_url(self) -> str:
        """An address that leads to `url` once, and is then worthless to whoever finds it."""
        return self.origin + self._guard.ticket()

    def run(self) -> None:
        """Serve until Ctrl-C. Requests under way are finished first."""
        usual = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            with self._socket, suppress(KeyboardInterrupt):
                self._server.run([self._socket])
        finally:
            sys.setswitchinterval(usual)
            self._desks.close()

    @contextmanager
    def in_background(self) -> Iterator["ReviewServer"]:
        """Serve from another thread. Leave the session alone until the block ends."""
        thread = threading.Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self._server.should_exit = True
            thread.join()


def serve(
    session: Session,
    *,
    name: str,
    entity: str | None = None,
    port: int | None = 0,
    open_browser: bool = True,
    where: str | None = None,
    who: str | None = None,
    access: Access = LOOPBACK,
) -> None:
    """Print the review page's address, and serve it until Ctrl-C. Port 0 picks a free one."""
    server = ReviewServer(
        session, name=name, entity=entity, port=port, where=where, who=who, access=access
    )
    lines = [f"Review at {server.origin if access.shared else server.url}"]
    if access.proxy:
        lines.append(f"The proxy is to pass requests on to {access.direct(server.port)}")
    if invited := session.team.invitations.all():
        lines.append(f"Invited: {', '.join(filter(str.isprintable, invited))}")
    elif access.shared:
        lines.append("Nobody is invited yet. Make each reviewer's link with hilad invite.")
    print(*lines, "Press Ctrl-C to stop.", sep="\n", flush=True)
    if open_browser and not access.shared and _has_display():
        threading.Thread(target=webbrowser.open, args=[server.one_time_url()], daemon=True).start()
    server.run()


def _has_display() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot run the page."""
    return sys.platform != "linux" or bool(
        {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {*os.environ}
    )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        problem = f"port {port} is in use or not allowed; choose another --port, or leave it out"
        if getattr(error, "errno", None) not in (None, errno.EADDRINUSE, errno.EACCES):
            problem = f"{host} is no address of this machine; choose another --host"
        raise SettingsError(problem) from error
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

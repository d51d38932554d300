"""Serve one review on loopback."""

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
from hilad.web.api import build_api
from hilad.web.guard import Guard

# A verdict gives up the interpreter at every array operation. With rules being searched on another
# thread, Python's default would make it wait 5 ms each time to get it back.
SWITCH_SECONDS = 0.0002


class ReviewServer:
    """It listens from the start, so `url` can be opened before `run` is called."""

    def __init__(
        self,
        session: Session,
        *,
        name: str,
        entity: str | None = None,
        port: int | None = 0,
        where: str | None = None,
    ) -> None:
        desk = Desk(session, name=name, entity=entity, where=where)
        self.token = secrets.token_urlsafe(24)
        desk.card()  # compile and fit now, where the terminal can tell of it
        self._socket = _listen(port or 0)
        self.origin = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"{self.origin}/?token={self.token}"
        self._guard = Guard(build_api(desk), self.token)
        config = uvicorn.Config(
            self._guard,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
        )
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
) -> None:
    """Print the review page's address, and serve it until Ctrl-C. Port 0 picks a free one."""
    server = ReviewServer(session, name=name, entity=entity, port=port, where=where)
    print(f"Review at {server.url}\nPress Ctrl-C to stop.", flush=True)
    if open_browser and _has_display():
        threading.Thread(target=webbrowser.open, args=[server.one_time_url()], daemon=True).start()
    server.run()


def _has_display() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot run the page."""
    return sys.platform != "linux" or bool(
        {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {*os.environ}
    )


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SettingsError(
            f"port {port} is in use or not allowed; choose another --port, or leave it out"
        ) from error
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

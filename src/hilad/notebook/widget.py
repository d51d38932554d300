"""The review page in a notebook's cell."""

import json
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import Any
from weakref import WeakValueDictionary

import anywidget
import traitlets

from hilad.notebook import bridge, turns
from hilad.notebook.bridge import Reply
from hilad.review.desk import Desk
from hilad.session import Session
from hilad.session.settings import whole_number
from hilad.session.slices import Where
from hilad.web.api import build_api
from hilad.web.desks import Desks

_SHARED = WeakValueDictionary[int, Desk]()  # by their session's identity


def _shared_desk(session: Session) -> Desk:
    """All the reviews of a session sit beside one desk, so that they take turns."""
    if (desk := _SHARED.get(id(session))) is None:
        named = session.path or next(iter(session.sources), None)
        desk = _SHARED[id(session)] = Desk(session, name=named.name if named else "review")
    return desk


class Review(anywidget.AnyWidget):
    """Jupyter may save a widget's state in the notebook, so the data goes by message alone."""

    _esm = files(__package__).joinpath("widget.js").read_text("utf-8")
    height = traitlets.Int().tag(sync=True)

    def __init__(
        self, session: Session, *, where: Where | None, who: str | None, height: int
    ) -> None:
        height, self._shared = whole_number("the height", height, least=1), _shared_desk(session)
        with self._shared.turn:
            desk = self._shared.beside("", who)
            desk.keep_to(where)
            desk.warm_up()  # now, while the cell is seen to run
        self._desks = Desks(desk)
        self._app, self._pauses, self._shown = build_api(self._desks), 0, False
        super().__init__(height=height)
        self.on_msg(self._receive)
        turns.pause_for_cells(self)

    def __repr__(self) -> str:
        return "<Review: run this cell in a notebook to see the card>"

    def close(self) -> None:
        """Take the card away. The session stays open."""
        if self.comm:
            turns.forget(self)
            self._desks.close()
            self._shared.session.scanner.background = False
        super().close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the session to the caller. Requests wait until the block ends."""
        with self._shared.turn:
            self._count_pause(1)
            try:
                yield
            finally:
                self._count_pause(-1)

    def _count_pause(self, step: int) -> None:
        self._pauses += step
        # A scan's pass is left to a thread for the card's verdicts only.
        self._shared.session.scanner.background = not self._pauses
        if self._shown:
            self.send({"paused": self._pauses > 0})

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        if "url" in message:
            bridge.fetch(self._app, message).add_done_callback(
                partial(self._reply, message["call"])
            )
            return
        self._shown = True
        about = {"paused": self._pauses > 0, "kept": self._shared.session.path is not None}
        self.send({"call": message["call"], **about}, [json.dumps(bridge.page_files()).encode()])

    def _reply(self, call: str, answered: Future[Reply]) -> None:
        if error := answered.exception():  # what is printed would be saved with some cell
            self.log.error("hilad failed", exc_info=error)
        reply = (
            Reply.failure(500, "hilad failed; Jupyter's log shows why")
            if error
            else answered.result()
        )
        self.send({"call": call, "status": reply.status, "headers": reply.headers}, [reply.body])

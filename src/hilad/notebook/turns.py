"""Keep a session to one thread at a time: a cell's, or that of one of the card's requests.

JupyterLab delivers a widget's messages while a cell runs, so every cell takes the reviews' turns.
"""

import asyncio
import threading
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache
from typing import Any, Protocol
from weakref import WeakSet

from IPython.core.getipython import get_ipython


class Pausable(Protocol):
    def paused(self) -> AbstractContextManager[None]: ...


class _Cells(threading.local):
    """Those that run on this thread. A magic may run one inside another."""

    def __init__(self) -> None:
        self.running: list[ExitStack] = []


_cells, _reviews = _Cells(), WeakSet[Pausable]()


def pause_for_cells(review: Pausable) -> None:
    """From now on, the cell that calls this included."""
    _reviews.add(review)
    if shell := get_ipython():
        _listen(shell)
    with suppress(RuntimeError):  # there is no kernel
        loop, rest_of_cell = asyncio.get_running_loop(), ExitStack()
        rest_of_cell.enter_context(review.paused())
        loop.call_soon(rest_of_cell.close)


def forget(review: Pausable) -> None:
    _reviews.discard(review)


@cache
def _listen(shell: Any) -> None:
    shell.events.register("pre_run_cell", _before)
    shell.events.register("post_run_cell", _after)


def _before(info: object) -> None:
    _cells.running.append(cell := ExitStack())
    for review in list(_reviews):
        cell.enter_context(review.paused())


def _after(result: object) -> None:
    if _cells.running:
        _cells.running.pop().close()

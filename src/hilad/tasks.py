"""Run tasks in order, here or on an executor."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from itertools import islice
from threading import Event
from typing import TypeVar

from hilad.errors import HiladError

T = TypeVar("T")

TASKS_AHEAD = 64
SECONDS_BETWEEN_NEWS = 5.0


class Progress:
    """Logs how far a long job has come. One that can be stopped runs unseen, and logs nothing."""

    def __init__(self, doing: str, total: int, stop: Event | None = None) -> None:
        self._doing, self._total, self._stop, self._told = doing, total, stop, time.monotonic()

    def reached(self, done: int) -> None:
        if self._stop and self._stop.is_set():
            raise CancelledError
        due = time.monotonic() - self._told > SECONDS_BETWEEN_NEWS
        if due and not self._stop and done < self._total:
            self._told, percent = time.monotonic(), 100 * done // self._total
            logging.getLogger("hilad").warning("hilad: %s, %d%%", self._doing, percent)


def run(
    tasks: Iterable[Callable[[], T]],
    executor: Executor | None,
    progress: Progress | None = None,
    ahead: int = TASKS_AHEAD,
) -> Iterator[T]:
    """Each task's result, in order. Only so many are under way or wait to be taken."""
    results = (task() for task in tasks) if executor is None else _submitted(tasks, executor, ahead)
    for done, result in enumerate(results, 1):
        yield result
        if progress:
            progress.reached(done)


def _submitted(tasks: Iterable[Callable[[], T]], executor: Executor, ahead: int) -> Iterator[T]:
    futures = map(executor.submit, tasks)
    pending: deque[Future[T]] = deque()
    try:
        pending.extend(islice(futures, ahead))
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(futures, 1))
    except HiladError:
        raise
    except Exception as error:  # each executor has its own for a lost scheduler or worker
        raise HiladError(
            f"the workers failed with {ascii(error)[:200]}; check that they run this hilad"
        ) from error
    finally:
        for future in pending:
            future.cancel()

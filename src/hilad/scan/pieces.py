"""Cut a source into tasks, and run them in order, here or on an executor."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass
from functools import partial
from itertools import islice
from threading import Event
from typing import TypeVar

import numpy as np

from hilad.compute import Ints
from hilad.errors import HiladError
from hilad.scan.files import File, blamed_on
from hilad.scan.source import ParquetSource
from hilad.table import Rows, Schema, Table, apply_schema

T = TypeVar("T")

PIECES = 64  # enough for a small cluster, if the rows allow
PIECE_ROWS = (1 << 16, 1 << 20)
TASKS_AHEAD = 64
SECONDS_BETWEEN_NEWS = 5.0


@dataclass(frozen=True)
class Piece:
    """The row groups that begin at these ids. No result may depend on how pieces are cut."""

    ids: range
    files: tuple[tuple[int, File], ...]  # each with the id of its first row

    def rows(self, wanted: Ints | None = None) -> Iterator[tuple[Ints, Rows, File]]:
        """Batches with their ids. Row groups that hold none of the sorted `wanted` are skipped."""

        def needed(first: int, rows: range) -> bool:
            edges = first + rows.start, first + rows.stop
            return wanted is None or bool(np.diff(np.searchsorted(wanted, edges)))

        def ours(first: int, group: range) -> bool:
            return first + group.start in self.ids and needed(first, group)

        for first, file in self.files:
            if needed(first, range(file.rows)):
                for start, rows in file.batches(partial(ours, first)):
                    yield np.arange(len(rows)) + (first + start), rows, file

    def tables(self, schema: Schema) -> Iterator[tuple[Ints, Table]]:
        for ids, rows, file in self.rows():
            with blamed_on(file.path):
                table = apply_schema(schema, rows)
            yield ids, table


def pieces(source: ParquetSource) -> list[Piece]:
    step, cut = int(np.clip(source.rows // PIECES, *PIECE_ROWS)), []
    for start in range(0, source.rows, step):
        ids = range(start, min(start + step, source.rows))
        first, last = source.places(np.array([ids[0], ids[-1]]))[0].tolist()
        files = ((int(source.starts[n]), source.files[n]) for n in range(first, last + 1))
        cut.append(Piece(ids, tuple(files)))
    return cut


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
    tasks: Sequence[Callable[[], T]], executor: Executor | None, progress: Progress | None = None
) -> Iterator[T]:
    """Each task's result, in order. Only so many are under way or wait to be taken."""
    results = (task() for task in tasks) if executor is None else _submitted(tasks, executor)
    for done, result in enumerate(results, 1):
        yield result
        if progress:
            progress.reached(done)


def _submitted(tasks: Sequence[Callable[[], T]], executor: Executor) -> Iterator[T]:
    futures = map(executor.submit, tasks)
    pending: deque[Future[T]] = deque()
    try:
        pending.extend(islice(futures, TASKS_AHEAD))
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

"""History for a table that is larger than memory.

Its trails go to a temporary file, divided by entity. Each task then takes some entities whole, here
or on any executor, and the values come back in the order of the rows.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Ints, Singles, highest
from hilad.errors import StorageError
from hilad.features.trails import History, Trail
from hilad.tasks import Progress, run

BUCKETS = 256
TASK_ROWS = 1 << 20
TASKS_AHEAD = 8
RECENT_ROWS = 1 << 18
IN_MEMORY_BYTES = 32 << 20


class _Rows:
    """A temporary file of rows that are all `width` numbers long."""

    def __init__(self, dtype: type, width: int) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 it goes with this object
        self._dtype, self._width, self._lock = dtype, width, Lock()
        self._size = np.dtype(dtype).itemsize * width

    def write(self, first: int, rows: NDArray[Any]) -> None:
        try:
            self._file.seek(first * self._size)
            self._file.write(np.ascontiguousarray(rows, self._dtype).reshape(-1).data)
        except OSError as error:
            raise StorageError(
                f"cannot keep the rows' history in the temporary folder ({error.strerror}); "
                "free space there, set TMPDIR, or give --no-context"
            ) from error

    def read(self, first: int, stop: int) -> NDArray[Any]:
        with self._lock:  # a pass in the background may read too
            self._file.seek(first * self._size)
            data = self._file.read((stop - first) * self._size)
        return np.frombuffer(data, self._dtype).reshape(-1, self._width)

    def __del__(self) -> None:
        self._file.close()


class _Shuffle:
    """One deriver's trails. Within each batch, the rows of a bucket of entities lie together."""

    def __init__(self, history: History) -> None:
        self._history, self._edges = history, list[Ints]()
        self._trails = _Rows(np.uint64, 3 + len(history.numbers) + len(history.levels))
        self.values = _Rows(np.float32, len(history.columns))
        self.recent: Trail | None = None

    def add(self, first: int, trail: Trail) -> None:
        buckets = (trail.entity % np.uint64(BUCKETS)).astype(np.uint8)
        order = np.argsort(buckets, kind="stable")
        cells = np.vstack([order.view(np.uint64), *(p.view(np.uint64) for p in trail.take(order))])
        self._trails.write(first, cells.T)
        self._edges.append(first + np.searchsorted(buckets[order], np.arange(BUCKETS + 1)))
        both = Trail.concat([self.recent, trail]) if self.recent else trail
        self.recent = both.take(highest(both.time, RECENT_ROWS, both.entity != 0))

    def work_out(self, executor: Executor | None) -> None:
        edges = np.array(self._edges)
        loads = np.cumsum(np.diff(edges).sum(axis=0)) // TASK_ROWS
        cuts = [0, *(np.flatnonzero(np.diff(loads)) + 1), BUCKETS]
        shares = [edges[:, [first, stop]].tolist() for first, stop in pairwise(cuts)]
        tasks = (partial(_values, self._history, self._trail(spans)) for spans in shares)
        done = run(tasks, executor, Progress("working out history", len(shares)), TASKS_AHEAD)
        for spans, values in zip(shares, done, strict=True):
            for first, stop in spans:
                self.values.write(first, values[: stop - first])
                values = values[stop - first :]
        for first, stop in edges[:, [0, -1]].tolist():
            values = np.empty_like(shuffled := self.values.read(first, stop))
            values[self._trails.read(first, stop)[:, 0]] = shuffled
            self.values.write(first, values)
        del self._trails

    def _trail(self, spans: list[list[int]]) -> Trail:
        cells = np.ascontiguousarray(np.vstack([self._trails.read(*span) for span in spans]).T)
        numbers, levels = np.split(cells[3:], [len(self._history.numbers)])
        return Trail(cells[1], cells[2].view(np.float64), numbers.view(np.float64), levels)


def _values(history: History, trail: Trail) -> Singles:
    return np.ascontiguousarray(history.applied(trail).T, np.float32)


class Spill:
    """The values of some derivers' columns for every row of a table.

    Args:
        batches: the table's rows in order, as one trail for each deriver.
    """

    def __init__(
        self,
        histories: Sequence[History],
        batches: Iterable[Sequence[Trail]],
        executor: Executor | None = None,
    ) -> None:
        self._shuffles, rows = list(map(_Shuffle, histories)), 0
        for trails in batches:
            for shuffle, trail in zip(self._shuffles, trails, strict=True):
                shuffle.add(rows, trail)
            rows += trails[0].rows
        for shuffle in self._shuffles if rows else ():
            shuffle.work_out(executor)

    def read(self, first: int, stop: int) -> Singles:
        """(columns, rows) for these ids."""
        parts = [shuffle.values.read(first, stop).T for shuffle in self._shuffles]
        return np.ascontiguousarray(np.vstack(parts))

    def take(self, ids: Ints) -> Singles:
        return np.hstack([self.read(row, row + 1) for row in ids.tolist()])

    @property
    def recent(self) -> list[Trail | None]:
        """Each deriver's latest rows in time."""
        return [shuffle.recent for shuffle in self._shuffles]

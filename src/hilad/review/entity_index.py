"""Find an entity's rows among those that a stream let go, or that a scan never held."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from hilad.compute import Floats, Ints
from hilad.errors import HiladError
from hilad.review.entity import Entity, Timeline
from hilad.session import Session
from hilad.table import Schema, Table, apply_schema

QUICK_ROWS = 100_000  # a card can wait for so many to be read
PIECE_ROWS = 1 << 15
READ_ROWS = 1 << 20
CHECKED_ROWS = 16
_RECORD = np.dtype([("key", np.uint64), ("time", np.float64)])


class EntityIndex:
    """Reads each row once for an entity column, and keeps its key and time in a temporary file.

    It takes `turn`, the session's lock, only for moments, and reads a scan's files without it.
    """

    def __init__(self, session: Session, turn: AbstractContextManager[Any]) -> None:
        self._session, self._turn, self._busy = session, turn, threading.Lock()
        self._records: dict[Entity, _Records] = {}
        self._schema: Schema | None = None

    def widened(self, held: Timeline, row: int, telling: Sequence[str], *, wait: bool) -> Timeline:
        """A timeline of the rows held, with all the others. Unless to `wait`, only if quick."""
        session = self._session
        with self._turn:
            source, stop = session.source, session.arrived - session.waiting
            if session.held == stop or held.value is None:
                return held
            if not (source or session.path):
                return replace(held, among="held")
            entity = Entity.of(session.evidence(), held.column)
        if not (wait or stop <= QUICK_ROWS) or not self._busy.acquire(blocking=wait):
            return replace(held, among="pending")
        try:
            return self._timeline(entity, row, telling, stop)
        except (HiladError, OSError):  # the files are out of reach, or the temporary folder is full
            self._records.pop(entity, None)
            return replace(held, among="held")
        finally:
            self._busy.release()

    def _timeline(self, entity: Entity, row: int, telling: Sequence[str], stop: int) -> Timeline:
        with self._turn:
            session = self._session
            cells, verdicts, source = session.rows(row), session.verdicts, session.source
        if cells.schema != self._schema:  # a column that is read anew has other keys
            self._schema, self._records = cells.schema, {}

        def fetch(ids: Ints) -> Table:
            if source:
                return apply_schema(cells.schema, source.take(ids))
            with self._turn:
                return session.rows(ids.tolist())

        def unread(first: int) -> Iterator[Table]:
            if not source:
                for start in range(first, stop, PIECE_ROWS):
                    yield fetch(np.arange(start, min(start + PIECE_ROWS, stop)))
            for partition in source.partitions() if source and first < stop else ():
                for ids, table in partition.tables(cells.schema):
                    yield table if ids[0] >= first else table.take(ids >= first)

        records = self._records.get(entity)
        # Undoing an add frees a stream's last ids for other rows.
        if records is None or records.rows > stop or not (source or records.holds(entity, fetch)):
            records = self._records[entity] = _Records()
        for table in unread(records.rows):
            records.append(entity, table)
        others = records.find(entity.keys(cells)[0])
        return entity.timeline(row, cells, others, fetch, telling, verdicts)


class _Records:
    """A record's place is its row's id."""

    def __init__(self) -> None:
        self._file, self.rows = TemporaryFile(), 0  # noqa: SIM115 it goes with this object
        weakref.finalize(self, self._file.close)

    def append(self, entity: Entity, table: Table) -> None:
        self._file.seek(self.rows * _RECORD.itemsize)
        self._file.write(_encoded(entity, table))
        self.rows += len(table)

    def holds(self, entity: Entity, fetch: Callable[[Ints], Table]) -> bool:
        """Whether the last records are still those of the rows with their ids."""
        last = np.arange(max(0, self.rows - CHECKED_ROWS), self.rows)
        self._file.seek(int(last[0]) * _RECORD.itemsize)
        return self._file.read() == _encoded(entity, fetch(last))

    def find(self, key: np.uint64) -> tuple[Ints, Floats]:
        ids, times = [], []
        self._file.seek(0)
        for first in range(0, self.rows, READ_ROWS):
            records = np.frombuffer(self._file.read(READ_ROWS * _RECORD.itemsize), _RECORD)
            same = np.flatnonzero(records["key"] == key)
            ids.append(first + same)
            times.append(records["time"][same])
        return np.concatenate(ids), np.concatenate(times)


def _encoded(entity: Entity, table: Table) -> bytes:
    records = np.empty(len(table), _RECORD)
    records["key"], records["time"] = entity.keys(table), entity.times(table)
    return records.tobytes()

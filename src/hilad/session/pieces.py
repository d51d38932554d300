"""The rows in a session file, as Arrow IPC streams of bounded size, found by position."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa

from hilad.session.database import Database, checksum
from hilad.table import Rows

PIECE_BYTES = 8 << 20
SMALL_BYTES = 1 << 20  # smaller pieces are joined, or rows that come one by one would each cost one


class Pieces:
    """The first `earlier` rows were stored in another format, and are read through `upgraded`."""

    def __init__(self, database: Database, upgraded: Callable[[Rows], Rows]) -> None:
        self._database, self._upgraded, self.earlier = database, upgraded, 0
        self._latest: tuple[range, Rows] | None = None

    def end(self) -> int:
        last = self._database.ask(
            "SELECT first_id + rows FROM pieces ORDER BY first_id DESC LIMIT 1"
        )
        return int(last[0][0]) if last else 0

    def append(self, rows: Rows) -> int:
        """Store rows, and return the position of the first."""
        position = first = self.end()
        rows = replace(rows, notes=())
        while rows and rows.data.nbytes < SMALL_BYTES and (last := self._joinable(rows)):
            first, rows = first - len(last), Rows.concat([last, rows])
            self._database.ask("DELETE FROM pieces WHERE first_id = ?", first)
        step = max(1, PIECE_BYTES * len(rows) // max(rows.data.nbytes, 1))
        for start in range(0, len(rows), step):
            body = (piece := rows.slice(start, start + step)).to_bytes()
            values = first + start, len(piece), checksum(body), body
            self._database.ask("INSERT INTO pieces VALUES (?, ?, ?, ?)", *values)
        return position

    def _joinable(self, rows: Rows) -> Rows | None:
        """The last piece, if it is of about this size. So a row is rewritten only a few times."""
        query = "SELECT first_id, rows, length(body) FROM pieces ORDER BY 1 DESC LIMIT 1"
        for first, count, size in self._database.ask(query):
            if count < 2 * len(rows) and size < SMALL_BYTES and first >= self.earlier:
                last = self._load(first)[1]
                return last if are_alike(last, rows) else None
        return None

    def read(self, position: int, count: int) -> Iterator[Rows]:
        stop = position + count
        while position < stop:
            if self._latest is None or position not in self._latest[0]:
                self._latest = self._load(position)
            span, rows = self._latest
            if span.stop <= stop:
                self._latest = None  # kept only while more of it may be asked for
            yield rows.slice(position - span.start, stop - span.start)
            position = span.stop

    def _load(self, position: int) -> tuple[range, Rows]:
        query = "SELECT first_id, body, crc FROM pieces WHERE first_id <= ? ORDER BY 1 DESC LIMIT 1"
        for first, body, crc in self._database.ask(query, position):
            rows = Rows.from_bytes(self._database.checked(body, crc))
            if position < first + len(rows):
                span = range(first, first + len(rows))
                return span, self._upgraded(rows) if first < self.earlier else rows
        raise self._database.damaged()


def are_alike(some: Rows, others: Rows) -> bool:
    """Whether each cell is read the same once the two are joined."""
    facts = ("names", "positional", "sparse")
    if any(getattr(some, fact) != getattr(others, fact) for fact in facts):
        return False
    if some.block is not None and others.block is not None:
        return True
    ours, theirs = some.to_arrow().schema, others.to_arrow().schema
    return bool(ours == theirs) or all(map(_can_share_a_type, ours.types, theirs.types))


def _can_share_a_type(one: pa.DataType, other: pa.DataType) -> bool:
    kinds = {one, other} - {pa.null()}
    return len(kinds) < 2 or kinds == {pa.int64(), pa.float64()}

"""A table as a feed: all of it at one moment, or the rows that a rising column brings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa

from hilad.errors import InputError
from hilad.io import frames
from hilad.io.databases.database import Database
from hilad.io.databases.relation import ROWID, Relation, opened
from hilad.io.feeds import Cursor, Delivery
from hilad.io.packing import packed, unpacked
from hilad.io.snapshots import NO_BYTES, Snapshot
from hilad.table import Rows, arrow, limits
from hilad.table.schema import counted


def read_database(database: Database) -> Rows:
    tables, count = [], 0
    with opened(database) as relation:
        for batch in relation.batches():
            tables.append(batch.cells)
            limits.check_shape(count := count + len(batch.cells), len(relation.names))
        if all(table.schema == tables[0].schema for table in tables):  # saves a copy
            tables = [pa.concat_tables(tables)]
        return Rows.concat(list(map(frames.from_arrow, tables)))


def snapshot(database: Database) -> Snapshot:
    about = {"database": database.to_json()}
    return Snapshot(database.title, database.source, read_database(database), about)


def remembered(database: Database, known: Iterable[Cursor]) -> Database:
    """A database alone stands for the table or query that was last read from it."""
    own = [c["database"] for c in known if c["path"] == database.source and "database" in c]
    if database.table or database.sql or not own:
        return database
    last = own[-1]
    return Database(database.place, last["table"], sql=last["sql"], by=database.by or last["by"])


class RisingFeed:
    """Follows a table by a column whose values never fall.

    A cursor has the last value and the rows read that tie on it, so reading goes on from that value
    itself: a row that joins the tie later is new, wherever it sorts. Rows are known by their
    primary key, or else by all their cells.
    """

    def __init__(self, database: Database) -> None:
        self.name, self.source, self._database = database.title, database.source, database
        with opened(database) as relation:
            if not (database.by or _counts_up(relation)):
                raise InputError("name a column that rises, such as an id or a time, with --by")
            [self._by] = relation.order

    def _cursor(self, rows: int) -> dict[str, Any]:
        """With a file's fields too, as a `Snapshot`'s has."""
        where = {"path": self.source, "sheet": self._database.table or self._database.sql}
        about = {"database": self._database.to_json(), "lineage": [self._by]}
        return where | about | NO_BYTES | {"rows": rows}

    def resume(self, known: Iterable[Cursor]) -> Cursor | None:
        """The URL may be spelled otherwise than last time, and a file may have moved."""
        own = self._cursor(0)
        same = [c for c in known if "tied" in c and c["lineage"] == own["lineage"]]
        same = [c for c in same if c["sheet"] == own["sheet"]]
        return max(same, key=lambda c: (c["path"] == own["path"], c["rows"]), default=None)

    def read(self, cursor: Cursor | None = None) -> Iterator[Delivery]:
        """A connection for each delivery, so that no writer waits while rows are scored."""
        more = True
        while more:
            with opened(self._database) as relation:
                rows, made, more = self._page(relation, cursor)
            if rows:
                yield Delivery(rows, [], cursor := made)

    def missed(self, cursor: Cursor | None) -> list[str]:
        """A line for each kind of row that reading from this cursor will never bring."""
        with opened(self._database) as relation:
            empty, late = relation.count([f"{relation.column(self._by)} IS NULL"]), 0
            if cursor:
                read = cursor["rows"] - len(unpacked(cursor["tied"]))
                late = relation.count([relation.compared("<", [cursor["last"]])]) - read
        kinds = {f"with no {self._by!r}": empty, f"committed after a higher {self._by!r}": late}
        return [f"not read: {counted(n, 'row')} {kind}" for kind, n in kinds.items() if n > 0]

    def _page(self, relation: Relation, cursor: Cursor | None) -> tuple[Rows, Cursor, bool]:
        """Some new rows, the cursor after them, and whether more may follow."""
        tied = unpacked(cursor["tied"]).tolist() if cursor else []
        start = f"{relation.column(self._by)} IS NOT NULL"
        start = relation.compared(">=", [cursor["last"]]) if cursor else start
        size = len(tied) + relation.batch_rows
        batch = relation.first(
            size, relation.marks([self._by, *(relation.key or relation.names)]), [start]
        )
        values, *naming = batch.extras
        if not (count := len(values)):
            return batch.rows, {}, False
        # Only the engine knows which values are equal, as 1.0 and 1.00 are.
        last = values[-1].as_py()
        before_last = relation.count([start, relation.compared("<", [last])], count)
        on_first = (
            relation.count([relation.compared("=", [cursor["last"]])], count) if cursor else 0
        )
        new, unmet = np.ones(count, bool), Counter(tied)
        for at, name in enumerate(_names(naming, 0, on_first)):
            new[at], unmet[name] = unmet[name] <= 0, unmet[name] - 1
        now_tied = [
            n for at, n in enumerate(_names(naming, before_last, count), before_last) if new[at]
        ]
        now_tied += tied if on_first == count else []
        rows = batch.rows.take(new)
        made = self._cursor((cursor["rows"] if cursor else 0) + len(rows))
        return (
            rows,
            made | {"last": last, "tied": packed(np.array(now_tied, np.int64))},
            count == size,
        )


def _counts_up(relation: Relation) -> bool:
    """Whether the rows are ordered by one column of whole numbers."""
    if len(relation.order) != 1:
        return False
    marks = relation.first(1, relation.marks(relation.order), (), cells=False).extras[0]
    return relation.order == [ROWID] or all(m.lstrip("-").isdecimal() for m in marks.to_pylist())


def _names(marks: Sequence[arrow.Cells], start: int, stop: int) -> Iterator[int]:
    """A number for each of some rows. Whole keys stand for themselves, and so pack well."""
    for cells in zip(*(column[start:stop].to_pylist() for column in marks), strict=True):
        only = cells[0] if len(cells) == 1 else None
        if only and len(only) < 18 and only.isascii() and only.isdecimal() and only[0] != "0":
            yield int(only)
        else:
            yield -1 - (int.from_bytes(blake2b(repr(cells).encode(), digest_size=8).digest()) >> 2)

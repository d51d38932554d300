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
from hilad.io.databases.relation import Relation, opened
from hilad.io.feeds import Cursor, Delivery
from hilad.io.packing import packed, unpacked
from hilad.io.snapshots import NO_BYTES, Snapshot
from hilad.table import Rows, arrow, limits
from hilad.table.schema import counted


def read_database(database: Database) -> Rows:
    with opened(database) as relation:
        return _whole(relation)


def _whole(relation: Relation) -> Rows:
    tables, count = [], 0
    for batch in relation.batches():
        tables.append(batch.cells)
        limits.check_shape(count := count + len(batch.cells), len(relation.names))
    if all(table.schema == tables[0].schema for table in tables):  # saves a copy
        tables = [pa.concat_tables(tables)]
    return Rows.concat(list(map(frames.from_arrow, tables)))


def snapshot(database: Database) -> Snapshot:
    """Where the order rises, its cursor is also one that a `RisingFeed` can go on from."""
    with opened(database) as relation:
        rows, about = _whole(relation), _about(database)
        if relation.rises and (last := relation.highest()) is not None:
            naming = _naming(relation, None)
            about |= _place(relation, last, naming, _tying(relation, last, naming))
    return Snapshot(database.title, database.source, rows, about)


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
            if not relation.rises:
                raise InputError("name a column that rises, such as an id or a time, with --by")
            [self._by] = relation.order

    def resume(self, known: Iterable[Cursor]) -> Cursor | None:
        """A cursor from another URL or query counts if its last row is here too."""
        own = _about(self._database)
        same = (c for c in known if "tied" in c and c["lineage"] == [self._by])
        for cursor in sorted(same, key=lambda c: c["rows"])[::-1]:
            if (cursor["path"], cursor["sheet"]) == (own["path"], own["sheet"]):
                return cursor
            with opened(self._database) as relation:
                if cursor["witness"] in list(_tying(relation, cursor["last"], relation.names)):
                    return cursor
        return None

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
        size, naming = len(tied) + relation.batch_rows, _naming(relation, cursor)
        batch = relation.first(size, relation.marks([self._by, *naming]), [start])
        values, *marks = batch.extras
        if not (count := len(values)):
            return batch.rows, {}, False
        # Only the engine knows which values are equal, as 1.0 and 1.00 are.
        last = values[-1].as_py()
        before_last = relation.count([start, relation.compared("<", [last])], count)
        on_first = (
            relation.count([relation.compared("=", [cursor["last"]])], count) if cursor else 0
        )
        new, unmet = np.ones(count, bool), Counter(tied)
        for at, name in enumerate(_names(marks, 0, on_first)):
            new[at], unmet[name] = unmet[name] <= 0, unmet[name] - 1
        now_tied = [
            n for at, n in enumerate(_names(marks, before_last, count), before_last) if new[at]
        ]
        now_tied += tied if on_first == count else []
        rows = batch.rows.take(new)
        total = {"rows": (cursor["rows"] if cursor else 0) + len(rows)}
        made = _about(self._database) | _place(relation, last, naming, now_tied) | total
        return rows, made, count == size


def _about(database: Database) -> dict[str, Any]:
    """With a file's fields too, as a `Snapshot`'s cursor has."""
    where = {"path": database.source, "sheet": database.table or database.sql}
    return {**where, **NO_BYTES, "database": database.to_json()}


def _naming(relation: Relation, cursor: Cursor | None) -> list[str]:
    """The columns that tell tied rows apart. They stay the same if the table gains some."""
    known = cursor["naming"] if cursor else []
    return known if known and set(known) <= set(relation.names) else relation.key or relation.names


def _place(relation: Relation, last: str, naming: list[str], tied: Iterable[int]) -> dict[str, Any]:
    one = relation.first(1, relation.marks(relation.names), [relation.compared("=", [last])])
    return {
        "lineage": relation.order,
        "last": last,
        "naming": naming,
        "tied": packed(np.fromiter(tied, np.int64)),
        "witness": next(_names(one.extras, 0, 1), None),
    }


def _tying(relation: Relation, last: str, columns: Sequence[str]) -> Iterator[int]:
    """The rows that have this value, named by these columns."""
    where = [relation.compared("=", [last])]
    for batch in relation.batches(relation.marks(columns), where, cells=False):
        yield from _names(batch.extras, 0, len(batch.extras[0]))


def _names(marks: Sequence[arrow.Cells], start: int, stop: int) -> Iterator[int]:
    """A number for each of some rows. Whole keys stand for themselves, and so pack well."""
    for cells in zip(*(column[start:stop].to_pylist() for column in marks), strict=True):
        only = cells[0] if len(cells) == 1 else None
        if only and len(only) < 18 and only.isascii() and only.isdecimal() and only[0] != "0":
            yield int(only)
        else:
            yield -1 - (int.from_bytes(blake2b(repr(cells).encode(), digest_size=8).digest()) >> 2)

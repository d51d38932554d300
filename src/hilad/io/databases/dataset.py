"""A large table, scanned by ranges of its key. A row's id is its place in the key's order.

Each range has a checksum of the keys that it held, so a row that is deleted or inserted there stops
the scan, and no id shifts. Only a primary key names a record for good; with any other order, the
checksum is of the whole rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from hilad.archive import archived
from hilad.errors import InputError
from hilad.io.databases.database import Database
from hilad.io.databases.relation import Batch, Relation, opened
from hilad.io.datasets import Dataset, Place
from hilad.io.parts import Part, Wanted, wanted_blocks
from hilad.io.snapshots import checksum
from hilad.table import Rows
from hilad.table.schema import counted, listing


class Range(NamedTuple):
    rows: int
    crc: int
    last: tuple[str, ...]  # the marks of its last row


@archived()
@dataclass(frozen=True)
class DatabaseDataset(Dataset):
    """It is its own only part."""

    kind = "database"

    database: Database
    ranges: tuple[Range, ...] = ()
    width: int = 0

    @classmethod
    def if_larger(cls, database: Database, cells: int) -> "DatabaseDataset | None":
        """None also for rows that have no order to be scanned by."""
        if database.sql and not database.by:
            return None
        with opened(database) as relation:
            most = cells // len(relation.names)
            return (
                cls(database) if relation.order and relation.count(most=most + 1) > most else None
            )

    def __str__(self) -> str:
        return self.database.title

    @property
    def parts(self) -> Sequence[Part]:
        return [self]

    @property
    def path(self) -> str:
        return self.database.title

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.ranges)

    @property
    def columns(self) -> int:
        return self.width

    @property
    def paths(self) -> list[Path]:
        return [Path(self.database.source)] if isinstance(self.database.place, Path) else []

    def sealed(self, executor: Executor | None = None) -> "DatabaseDataset":
        """With ranges for the rows after the last."""
        with opened(self.database) as relation:
            if not relation.order:
                raise InputError("a scan needs a primary key; name a unique column with --by")
            if relation.count(
                [" OR ".join(f"{relation.column(n)} IS NULL" for n in relation.order)], 1
            ):
                raise _no_key(relation, "is empty in")
            where = self._between(relation, len(self.ranges))
            batches = relation.batches(
                relation.marks(relation.order), where, cells=not _keyed(relation)
            )
            ranges = [_range(relation, batch) for batch in batches if len(batch.extras[0])]
            found = replace(self, ranges=(*self.ranges, *ranges), width=len(relation.names))
            if self.database.by and not _keyed(relation) and relation.repeats(where):
                raise _no_key(relation, "repeats in")
        return replace(found, database=Database.from_json(self.database.to_json()))

    def _between(self, relation: Relation, number: int) -> list[str]:
        """The conditions of a range, or of all that follows the last."""
        after = [relation.compared(">", each.last) for each in self.ranges[:number][-1:]]
        return after + [relation.compared("<=", each.last) for each in self.ranges[number:][:1]]

    def batches(self, wanted: Wanted) -> Iterator[tuple[int, Rows]]:
        """A connection for each range, so that no writer waits while rows are scored."""
        for number, start in wanted_blocks((each.rows for each in self.ranges), wanted):
            with opened(self.database) as relation:
                rows = self._checked(relation, number, cells=True).rows
            yield start, rows

    def _checked(self, relation: Relation, number: int, cells: bool) -> Batch:
        known = self.ranges[number]
        if len(relation.order) == len(known.last):
            marks, where = relation.marks(relation.order), self._between(relation, number)
            batch = relation.first(known.rows + 1, marks, where, cells=cells)
            if len(batch.extras[0]) == known.rows and _range(relation, batch) == known:
                return batch
        raise _changed(relation)

    def problem(self) -> str | None:
        """It costs one count. A change that keeps the count shows when its range is read."""
        last = self.ranges[-1].last
        try:
            with opened(self.database) as relation:
                fits = len(relation.order) == len(last)
                if not (fits and relation.count([relation.compared("<=", last)]) == self.rows):
                    raise _changed(relation)
        except InputError as error:
            return str(error)
        return None

    def _at(self, place: Place) -> "DatabaseDataset":
        """A database alone stands for the same table there."""
        there = place if isinstance(place, Database) else Database(place)
        own = self.database
        named = there if there.table or there.sql else own
        return replace(
            self, database=Database(there.place, named.table, sql=named.sql, by=there.by or own.by)
        )

    def news_at(self, place: Place) -> str | None:
        with opened(self._at(place).database) as relation:
            if len(relation.order) != len(self.ranges[-1].last):
                return None
            count = relation.count(self._between(relation, len(self.ranges)))
        return counted(count, "row") if count else None

    def joined(self, place: Place, executor: Executor | None = None) -> "DatabaseDataset":
        there = self._at(place)
        with opened(there.database) as relation:
            for number in range(len(self.ranges)):
                there._checked(relation, number, cells=not _keyed(relation))
        return there.sealed()

    def to_json(self) -> dict[str, Any]:
        ranges = [[rows, crc, list(last)] for rows, crc, last in self.ranges]
        return self.database.to_json() | {"ranges": ranges, "columns": self.width}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "DatabaseDataset":
        ranges = tuple(Range(rows, crc, tuple(last)) for rows, crc, last in stored["ranges"])
        return cls(Database.from_json(stored), ranges, stored["columns"])


def _keyed(relation: Relation) -> bool:
    return relation.order == relation.key


def _range(relation: Relation, batch: Batch) -> Range:
    cells = [] if _keyed(relation) else batch.rows.to_arrow().columns
    last = tuple(marks[-1].as_py() for marks in batch.extras)
    return Range(len(batch.extras[0]), checksum([*batch.extras, *cells]), last)


def _changed(relation: Relation) -> InputError:
    how = "deleted or inserted" if _keyed(relation) else "changed, deleted or inserted"
    return InputError(
        f"rows were {how} among those that were scanned, so ids may name other rows; start anew"
    )


def _no_key(relation: Relation, fault: str) -> InputError:
    return InputError(
        f"{listing(relation.order)} {fault} some rows, so a scan cannot go by it; "
        "name a unique column with --by, or give --no-scan"
    )

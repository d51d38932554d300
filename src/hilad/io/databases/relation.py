"""An open table or query: its columns, its key, and the SQL that reads a stretch of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from hilad.errors import InputError
from hilad.io import frames
from hilad.io.databases.connection import Connection, TableName, batch_rows
from hilad.io.databases.database import Database
from hilad.io.quoting import identifier
from hilad.table import Rows, arrow, limits
from hilad.table.schema import listing, unknown_column

ROWID = "rowid"


class Batch(NamedTuple):
    cells: pa.Table
    extras: list[arrow.Cells]  # what was selected beside them

    @property
    def rows(self) -> Rows:
        return frames.from_arrow(self.cells)


class Relation:
    """Attributes:
    key: the columns that name a record, as its table declares them.
    order: those that the rows are read by. With none, they come as the engine likes.
    """

    def __init__(self, database: Database, connection: Connection) -> None:
        self.connection, self._by, self._table, key = connection, database.by, None, None
        if database.sql is None:
            self._table = table = find_table(connection.tables(), database.table)
            self._source, key = f"{table.sql} AS given", connection.primary_key(table)
        else:  # a comment may end it
            self._source = f"({database.sql}\n) AS given"
        [empty] = connection.select(f"SELECT * FROM {self._source} LIMIT 0", 1)
        limits.check_shape(0, empty.num_columns)
        self.names, self.key = list(empty.column_names), key or []
        is_free = ROWID not in map(str.lower, self.names)
        hidden = [ROWID] if key == [] and connection.numbers_rows and is_free else []
        if database.by is not None and database.by not in (*self.names, *hidden):
            raise unknown_column(database.by, self.names, " to go by")
        self.order = [database.by] if database.by else self.key or hidden
        self.batch_rows = batch_rows(len(self.names))

    @property
    def rises(self) -> bool:
        """Whether later rows can be taken to come later in the order."""
        if self._by or (self.order == [ROWID] and not self.key):
            return True
        if self._table is None or len(self.key) != 1:
            return False
        return self.connection.holds_integers(self._table, self.key[0])

    def highest(self) -> str | None:
        """The mark of the last value in a rising order."""
        column = self.column(self.order[0])
        sql = self._select(self.marks(self.order), [f"{column} IS NOT NULL"], (), None)
        found = self.connection.values(f"{sql} ORDER BY {column} DESC LIMIT 1")
        return str(found[0][0]) if found else None

    def column(self, name: str) -> str:
        return f"given.{identifier(name)}"

    def marks(self, names: Sequence[str]) -> list[str]:
        return [self.connection.mark(self.column(name)) for name in names]

    def compared(self, sign: str, marks: Sequence[str]) -> str:
        """That a row's `order` is `>`, `<=` or the like to these marks, in a form for an index."""
        pairs = [
            (self.column(name), self.connection.literal(mark))
            for name, mark in zip(self.order, marks, strict=True)
        ]
        column, value = pairs.pop()
        sql = f"{column} {sign} {value}"
        for column, value in reversed(pairs):
            sql = f"{column} {sign[0]}= {value} AND ({column} {sign[0]} {value} OR {sql})"
        return sql

    def count(self, where: Sequence[str] = (), most: int | None = None) -> int:
        sql = f"SELECT count(*) FROM ({self._select(['1'], where, (), most)}) AS counted"
        return int(str(self.connection.values(sql)[0][0]))

    def batches(
        self,
        extras: Sequence[str] = (),
        where: Sequence[str] = (),
        *,
        cells: bool = True,
        size: int | None = None,
        most: int | None = None,
    ) -> Iterator[Batch]:
        """In order, as `Connection.select` cuts them. Without `cells`, only the extras."""
        named = [f"{sql} AS {identifier(f'hilad {n}')}" for n, sql in enumerate(extras)]
        ties = [name for name in self.key if name not in self.order]
        sql = self._select([*["given.*"] * cells, *named], where, [*self.order, *ties], most)
        for table in self.connection.select(sql, size or self.batch_rows):
            own = table.num_columns - len(extras)
            yield Batch(table.select(range(own)), table.columns[own:])

    def repeats(self, where: Sequence[str]) -> bool:
        """Whether two rows have the same place in the order."""
        order = list(map(self.column, self.order))
        groups = f"{self._select(['1'], where, (), None)} GROUP BY {', '.join(order)}"
        return bool(self.connection.values(f"{groups} HAVING count(*) > 1 LIMIT 1"))

    def first(
        self, count: int, extras: Sequence[str], where: Sequence[str], *, cells: bool = True
    ) -> Batch:
        [batch] = self.batches(extras, where, cells=cells, size=count + 1, most=count)
        return batch

    def _select(
        self, what: Sequence[str], where: Sequence[str], order: Sequence[str], most: int | None
    ) -> str:
        sql = f"SELECT {', '.join(what)} FROM {self._source}"
        sql += f" WHERE ({') AND ('.join(where)})" if where else ""
        sql += f" ORDER BY {', '.join(map(self.column, order))}" if order else ""
        return sql if most is None else f"{sql} LIMIT {most:d}"


@contextmanager
def opened(database: Database) -> Iterator[Relation]:
    with database.connected() as connection:
        yield Relation(database, connection)


def matching(tables: Sequence[TableName], name: str) -> list[TableName]:
    """Those that have this name or, failing that, have it in another case."""
    spellings = [(t, text) for t in tables for text in {str(t), f"{t.schema}.{t.name}"}]
    exact = [table for table, text in spellings if text == name]
    return exact or [table for table, text in spellings if text.casefold() == name.casefold()]


def find_table(tables: Sequence[TableName], name: str | None) -> TableName:
    if len(found := tables if name is None else matching(tables, name)) == 1:
        return found[0]
    known = f"it has {listing(list(map(str, tables)))}" if tables else "it has none"
    if name is None:
        raise InputError(f"name a table with --table, or a query with --sql; {known}")
    raise InputError(f"there is no table {name!r}; {known}")

"""What hilad needs of a database engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import pyarrow as pa

from hilad.io.quoting import identifier, string

BATCH_CELLS = 2_000_000
BATCH_ROWS = 1 << 15


def batch_rows(columns: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_CELLS // max(columns, 1)))


class TableName(NamedTuple):
    schema: str
    name: str
    visible: bool = True  # without its schema

    def __str__(self) -> str:
        return self.name if self.visible else f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        return ".".join(map(identifier, filter(None, [self.schema, self.name])))


class Connection(ABC):
    """One transaction, which sees one state of the data. Unless it is for writing, it cannot write.

    A *mark* is a cell as text that the engine reads back to exactly that value, whatever its type.
    """

    error: type[Exception]  # the base of the driver's
    numbers_rows: ClassVar[bool] = False  # a table has a `rowid`

    @abstractmethod
    def open(self, writing: bool) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def select(self, sql: str, size: int) -> Iterator[pa.Table]:
        """Tables of `size` rows, and last a shorter one, which may be empty."""

    @abstractmethod
    def tables(self) -> list[TableName]:
        """Views too."""

    @abstractmethod
    def primary_key(self, table: TableName) -> list[str] | None:
        """Its columns, if any. None for a view."""

    @abstractmethod
    def create(self, table: TableName, rows: pa.RecordBatchReader) -> None:
        """Make a new table and commit it, or leave nothing."""

    def holds_integers(self, table: TableName, column: str) -> bool:
        """By its declared type, as the table may be empty."""
        [empty] = self.select(f"SELECT {identifier(column)} FROM {table.sql} LIMIT 0", 1)
        return bool(pa.types.is_integer(empty.schema.types[0]))

    def mark(self, column: str) -> str:
        return f"CAST({column} AS text)"

    def literal(self, mark: str) -> str:
        return string(mark)

    def cause(self, error: Exception) -> str:
        return str(error).strip().partition("\n")[0]

    def values(self, sql: str) -> list[tuple[object, ...]]:
        """A short result."""
        tables = list(self.select(sql, BATCH_ROWS))
        return [
            row for t in tables for row in zip(*(c.to_pylist() for c in t.columns), strict=True)
        ]


def in_batches(reader: pa.RecordBatchReader, size: int) -> Iterator[pa.Table]:
    """As `Connection.select` gives them."""
    held = pa.Table.from_batches([], reader.schema)
    for batch in reader:
        held = pa.concat_tables([held, pa.Table.from_batches([batch])])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    yield held

"""SQLite through Python's own module, as a column there may mix types, which ADBC refuses."""

import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa

from hilad.errors import InputError
from hilad.io.databases.connection import Connection, TableName
from hilad.io.quoting import identifier
from hilad.io.values import from_values
from hilad.table import arrow

WAIT_SECONDS = 10  # for another program's write to end
_LITERAL = re.compile(r"'(?:[^']|'')*'|X'[0-9A-F]*'|-?\d[\d.eE+-]*")


class SQLite(Connection):
    error = sqlite3.Error
    numbers_rows = True

    def __init__(self, path: Path) -> None:
        self._path = path

    def open(self, writing: bool) -> None:
        path = quote(os.fsencode(self._path.as_posix()))
        uri = f"file://{'' if path[0] == '/' else '/'}{path}?mode={'rwc' if writing else 'ro'}"
        self._db = sqlite3.connect(
            uri, WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        self._db.text_factory = lambda cell: cell.decode(errors="backslashreplace")
        self._db.execute("BEGIN")

    def close(self) -> None:
        self._db.close()

    def select(self, sql: str, size: int) -> Iterator[pa.Table]:
        cursor = self._db.execute(sql)
        names = [column[0] for column in cursor.description]
        while True:
            rows = cursor.fetchmany(size)
            columns = list(zip(*rows, strict=True)) or [()] * len(names)
            yield pa.Table.from_arrays(list(map(from_values, columns)), names)
            if len(rows) < size:
                return

    def tables(self) -> list[TableName]:
        found = self._db.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return [TableName("main", name) for (name,) in found if not name.startswith("sqlite_")]

    def primary_key(self, table: TableName) -> list[str] | None:
        kind = self._db.execute("SELECT type FROM sqlite_master WHERE name = ?", [table.name])
        if kind.fetchone() == ("view",):
            return None
        sql = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
        return [name for (name,) in self._db.execute(sql, [table.name])]

    def create(self, table: TableName, rows: pa.RecordBatchReader) -> None:
        columns = ", ".join(f"{identifier(f.name)} {_declared(f.type)}" for f in rows.schema)
        self._db.execute(f"CREATE TABLE {table.sql} ({columns})")
        insert = f"INSERT INTO {table.sql} VALUES ({', '.join('?' * len(rows.schema))})"
        for batch in rows:
            cells = (arrow.as_text(c) if _is_spelled(c.type) else c for c in batch.columns)
            self._db.executemany(insert, zip(*(c.to_pylist() for c in cells), strict=True))
        self._db.execute("COMMIT")

    def holds_integers(self, table: TableName, column: str) -> bool:
        sql = "SELECT 1 FROM pragma_table_info(?) WHERE name = ? AND type LIKE '%INT%'"
        return bool(self._db.execute(sql, [table.name, column]).fetchall())

    def mark(self, column: str) -> str:
        return f"quote({column})"

    def literal(self, mark: str) -> str:
        if not _LITERAL.fullmatch(mark):
            raise InputError(f"cannot go on from the value {mark[:40]!r}; choose another --by")
        return mark


def _is_spelled(kind: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(kind) or pa.types.is_decimal(kind))


def _declared(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return "INTEGER"
    return (
        "REAL" if pa.types.is_floating(kind) else "NUMERIC" if pa.types.is_decimal(kind) else "TEXT"
    )

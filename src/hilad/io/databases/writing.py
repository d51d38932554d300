"""Write rows to a new table."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from hilad.errors import InputError, SettingsError
from hilad.io import permissions
from hilad.io.databases.connection import Connection, TableName
from hilad.io.databases.database import Database
from hilad.io.databases.relation import matching
from hilad.table import arrow

NAME_BYTES = 63  # PostgreSQL cuts longer names off


def write_new_table(
    tables: Iterable[pa.Table], database: Database, no_wider_than: Iterable[Path] = ()
) -> None:
    """All the rows or none, and never over a table that is there. A file is made if absent."""
    if not database.table:
        raise SettingsError(f"name the new table in {database} with --table")
    if not isinstance(path := database.place, Path) or path.exists():
        with database.connected() as connection:
            _free_name(connection, database.table)  # at once, and not after a long export
        _write(tables, database)
        return
    with tempfile.TemporaryDirectory(prefix=".hilad-", dir=path.parent) as folder:
        _write(tables, Database(draft := Path(folder, path.name), database.table))
        permissions.restrict(draft, no_wider_than)
        draft.rename(path)


def _write(tables: Iterable[pa.Table], database: Database) -> None:
    """The rows are gathered first, as they may be read from this same database."""
    with tempfile.TemporaryFile() as spool:
        writer = None
        for table in map(_storable, tables):
            writer = writer or pa.ipc.new_stream(spool, table.schema)
            writer.write_table(table)
        assert writer and database.table
        writer.close()
        spool.seek(0)
        with database.connected(writing=True) as connection:
            connection.create(_free_name(connection, database.table), pa.ipc.open_stream(spool))


def _free_name(connection: Connection, name: str) -> TableName:
    if taken := matching(connection.tables(), name):
        raise InputError(
            f"it has a table {str(taken[0])!r}, which is never overwritten; name another"
        )
    schema, _, own = name.rpartition(".")
    return TableName(schema, own)


def _storable(table: pa.Table) -> pa.Table:
    return pa.Table.from_arrays(list(map(_cells, table.columns)), _distinct(table.column_names))


def _cells(cells: arrow.Cells) -> arrow.Cells:
    """In a type that all three engines take."""
    kind, types = cells.type, pa.types
    if types.is_null(kind) or types.is_nested(kind) or types.is_time(kind):
        return arrow.as_text(cells)
    if types.is_unsigned_integer(kind):
        return cells.cast(pa.decimal128(20, 0) if kind.bit_width == 64 else pa.int64())
    return cells.cast(pa.date32()) if types.is_date64(kind) else cells


def _distinct(names: Sequence[str]) -> list[str]:
    """Engines ignore case."""
    found: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        name = _cut(name, NAME_BYTES)
        if name.casefold() in found:
            name = _cut(name, NAME_BYTES - 8) + f" ({position})"
        found[name.casefold()] = name
    return list(found.values())


def _cut(name: str, size: int) -> str:
    return name.encode()[:size].decode(errors="ignore")

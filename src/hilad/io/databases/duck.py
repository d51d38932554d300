"""DuckDB files. A query reaches no other file, and no extension is downloaded."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from hilad.io.databases.connection import Connection, TableName, in_batches
from hilad.io.extras import library

_CONFIG = {"autoinstall_known_extensions": False, "enable_external_access": False}


class DuckDB(Connection):
    numbers_rows = True

    def __init__(self, path: Path) -> None:
        self._path, self._duckdb = path, library("duckdb", "duckdb", "a DuckDB file")
        self.error = self._duckdb.Error

    def open(self, writing: bool) -> None:
        self._db = self._duckdb.connect(self._path, read_only=not writing, config=_CONFIG)
        self._db.execute("SET TimeZone = 'UTC'; BEGIN")

    def close(self) -> None:
        self._db.close()

    def select(self, sql: str, size: int) -> Iterator[pa.Table]:
        relation = self._db.sql(sql)
        if "INTERVAL" in (kinds := list(map(str, relation.types))):
            cells = (f"epoch(#{n})" if k == "INTERVAL" else f"#{n}" for n, k in enumerate(kinds, 1))
            names, relation = relation.columns, relation.project(", ".join(cells))
        else:
            names = relation.columns
        for table in in_batches(relation.to_arrow_reader(size), size):
            yield table.rename_columns(names)

    def tables(self) -> list[TableName]:
        found = self._db.execute(
            "SELECT table_schema, table_name, table_schema = current_schema() "
            "FROM information_schema.tables ORDER BY ALL"
        )
        return list(map(TableName._make, found.fetchall()))

    def primary_key(self, table: TableName) -> list[str] | None:
        found = self._db.execute(
            "SELECT (SELECT constraint_column_names FROM duckdb_constraints() c "
            "WHERE c.table_oid = t.table_oid AND constraint_type = 'PRIMARY KEY') "
            "FROM duckdb_tables() t WHERE schema_name = ? AND table_name = ?",
            table[:2],
        ).fetchall()
        return list(found[0][0] or ()) if found else None

    def create(self, table: TableName, rows: pa.RecordBatchReader) -> None:
        self._db.register("hilad rows", rows)
        self._db.execute(f'CREATE TABLE {table.sql} AS FROM "hilad rows"; COMMIT')

    def cause(self, error: Exception) -> str:
        if "lock on file" in str(error) or "different configuration" in str(error):
            return "DuckDB shares no file with a connection that may write to it; close that one"
        return super().cause(error)

"""PostgreSQL through ADBC, which turns the server's binary COPY straight into Arrow.

Its lower interface is used, as the DB-API one imports pandas.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

import pyarrow as pa
import pyarrow.compute as pc

from hilad.io.addresses import Address
from hilad.io.databases.connection import Connection, TableName, in_batches
from hilad.io.extras import library
from hilad.io.quoting import string
from hilad.table import arrow

CONNECT_SECONDS = 10
# Marks must read alike in every connection.
_SETTINGS = "DateStyle = ISO", "TimeZone = UTC", "extra_float_digits = 3", "client_encoding = UTF8"
# How a cell is selected, by its type. Any other would come as the server's own bytes, so is text.
_SELECTED = {
    r"bool|_?int[248]|_?float[48]|text|varchar|time|numeric": "{0}",
    r"date|timestamp(tz)?": "CASE WHEN isfinite({0}) THEN {0} END",
    r"interval": "extract(epoch FROM {0})::float8",
    r"money": "{0}::numeric",
    r"inet": "abbrev({0})",
    r"_.+": "to_json({0})::text",
    r".*": "{0}::text",
}
_LOST = "closed the connection|terminating connection|SSL SYSCALL|not receive data|no connection to"


class Postgres(Connection):
    def __init__(self, address: Address) -> None:
        self._address = address
        self._driver = library("adbc_driver_postgresql", "postgres", "PostgreSQL")
        self._adbc = library("adbc_driver_manager", "postgres", "PostgreSQL")
        self.error = self._adbc.Error

    def open(self, writing: bool) -> None:
        address = self._address
        usual = {} if os.getenv("PGCONNECT_TIMEOUT") else {"connect_timeout": CONNECT_SECONDS}
        options = {"fallback_application_name": "hilad"} | usual | address.options | address.secrets
        uri = f"postgresql://{address.path}?{urlencode(options, quote_via=quote)}"
        self._database = self._driver.connect(uri)
        self._connection = self._adbc.AdbcConnection(self._database)
        self._statements: list[Any] = []
        self._run("BEGIN" if writing else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for setting in _SETTINGS:
            self._run(f"SET LOCAL {setting}")

    def close(self) -> None:
        for part in (*self._statements, self._connection, self._database):
            with suppress(self.error):
                part.close()

    def _statement(self, sql: str | None = None, **options: str) -> Any:
        self._statements.append(statement := self._adbc.AdbcStatement(self._connection))
        statement.set_sql_query(sql) if sql else statement.set_options(**options)
        return statement

    def _run(self, sql: str) -> None:
        self._statement(sql).execute_update()

    def select(self, sql: str, size: int) -> Iterator[pa.Table]:
        schema = pa.schema(self._statement(sql).execute_schema())
        names = [f"c{number}" for number in range(len(schema))]
        cells = ", ".join(
            _selected(field).format(n) for field, n in zip(schema, names, strict=True)
        )
        query = self._statement(f"SELECT {cells} FROM ({sql}) AS result ({', '.join(names)})")
        with pa.RecordBatchReader.from_stream(query.execute_query()[0]) as reader:
            for table in in_batches(reader, size):
                yield pa.Table.from_arrays(list(map(_plain, table.columns, schema)), schema.names)

    def tables(self) -> list[TableName]:
        found = self.values(
            "SELECT nspname, relname, pg_table_is_visible(c.oid) FROM pg_class c "
            "JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind::text ~ '[rpvmf]' "
            "AND nspname !~ '^(pg_|information_schema$)' ORDER BY relispartition, 1, 2"
        )
        return list(map(TableName._make, found))

    def primary_key(self, table: TableName) -> list[str]:
        found = self.values(
            "SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY k (number, place), "
            "pg_attribute WHERE contype = 'p' AND attrelid = conrelid AND attnum = number "
            f"AND conrelid = {self.literal(table.sql)}::regclass ORDER BY place"
        )
        return [str(name) for (name,) in found]

    def create(self, table: TableName, rows: pa.RecordBatchReader) -> None:
        options = {"target_table": table.name, "mode": "adbc.ingest.mode.create"}
        options |= {"target_db_schema": table.schema} if table.schema else {}
        statement = self._statement(**{f"adbc.ingest.{name}": v for name, v in options.items()})
        statement.bind_stream(rows)
        statement.execute_update()
        self._run("COMMIT")

    def literal(self, mark: str) -> str:
        return "E" + string(mark.replace("\\", "\\\\"))

    def cause(self, error: Exception) -> str:
        text = str(error)
        if re.search("password authentication failed|no password supplied", text):
            wrong = (
                "the user or password is wrong" if "failed for" in text else "it needs a password"
            )
            return f"{wrong}; give it in PGPASSWORD, ~/.pgpass or the URL"
        if re.search(_LOST, text):
            return "the connection was lost; check the server, and try again"
        said = re.search(r"(?:ERROR|FATAL): +(.*)", text) or re.search(r"connect: (.*)", text)
        return said[1] if said else super().cause(error)


def _type(field: pa.Field) -> str:
    return str((field.metadata or {}).get(b"POSTGRESQL:type", b"").decode())


def _selected(field: pa.Field) -> str:
    return next(sql for types, sql in _SELECTED.items() if re.fullmatch(types, _type(field)))


def _plain(cells: arrow.Cells, field: pa.Field) -> arrow.Cells:
    """A `numeric` arrives as text, in which 1.234 could be taken for a thousand."""
    if _type(field) not in ("numeric", "money"):
        return cells
    texts = pa.chunked_array([part.storage for part in cells.chunks], pa.string())
    precision, scale = divmod(int(field.metadata.get(b"POSTGRESQL:typmod", -1)) - 4, 1 << 16)
    if 0 <= scale <= precision <= 38:
        numbers = arrow.only(texts, arrow.matches(texts, r"\d"))  # not NaN
        return pc.cast(numbers, pa.decimal128(precision, scale))
    is_long = arrow.matches(texts, r"^-?\d{16,}$").any() and not arrow.mentions(texts, b".")
    return texts if is_long else pc.cast(texts, pa.float64())  # a float would merge long ids

"""The name of a table or query in a database, and the connection to it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from hilad.errors import HiladError, InputError, SettingsError
from hilad.io.addresses import FILE_SCHEMES, POSTGRES, Address, is_url
from hilad.io.content import blamed_on
from hilad.io.databases.connection import Connection
from hilad.io.databases.duck import DuckDB
from hilad.io.databases.postgres import Postgres
from hilad.io.databases.sqlite import SQLite
from hilad.io.paths import expanded

_SUFFIXES: dict[str, type[SQLite] | type[DuckDB]] = {
    ".db": SQLite,
    ".sqlite": SQLite,
    ".sqlite3": SQLite,
    ".duckdb": DuckDB,
    ".ddb": DuckDB,
}


class UnreachableError(InputError):
    """A database that cannot be read now, which says nothing about its rows."""


@dataclass(frozen=True, init=False)
class Database:
    """A table or query in a database. It goes wherever a table does.

    Args:
        url: `postgresql://…`, or the path of a SQLite or DuckDB file. A password in it is kept in
            memory alone, apart from this object.
        table: the name of a table or view. A database that has only one needs none.
        sql: a SELECT, in place of a table.
        by: the column that orders the rows, in place of the primary key.
    """

    place: Address | Path
    table: str | None
    sql: str | None
    by: str | None

    def __init__(
        self,
        url: str | os.PathLike[str] | Address,
        table: str | None = None,
        *,
        sql: str | None = None,
        by: str | None = None,
    ) -> None:
        if table is not None and sql is not None:
            raise SettingsError("both a table and a query are given; leave out --table or --sql")
        query = sql and sql.strip().rstrip("; \t\r\n")
        vars(self).update(place=_place(url), table=table, sql=query, by=by)

    def __str__(self) -> str:
        return str(self.place)

    @property
    def name(self) -> str:
        return self.table or self.place.name

    @property
    def title(self) -> str:
        """For messages."""
        what = f"table {self.table!r}" if self.table else "the query" if self.sql else None
        return f"{what} in {self}" if what else str(self)

    @property
    def source(self) -> str:
        """A file's full path, or the URL."""
        return str(self.place.resolve() if isinstance(self.place, Path) else self.place)

    @contextmanager
    def connected(self, *, writing: bool = False) -> Iterator[Connection]:
        """Whatever goes wrong meanwhile is told in one line."""
        connection = self._connection(writing)
        try:
            connection.open(writing)
            with closing(connection):
                yield connection
        except HiladError as error:
            raise InputError(f"{self}: {error}") from error
        except (connection.error, OSError, UnicodeError, pa.ArrowException) as error:
            # Not from the driver's error, which may quote the URL.
            raise UnreachableError(f"{self}: {connection.cause(error)}") from None

    def _connection(self, writing: bool) -> Connection:
        if isinstance(self.place, Address):
            return Postgres(self.place)
        path = self.place.absolute()
        if engine := _engine(path):
            return engine(path)
        if writing and not path.exists():
            return _SUFFIXES.get(path.suffix.lower(), SQLite)(path)
        with blamed_on(str(self)):
            path.open("rb").close()
        raise InputError(f"{self} is no SQLite or DuckDB file; leave out --table and --sql")

    def to_json(self) -> dict[str, Any]:
        return {"url": self.source, "table": self.table, "sql": self.sql, "by": self.by}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Database":
        return cls(stored["url"], stored["table"], sql=stored["sql"], by=stored["by"])


def _place(url: str | os.PathLike[str] | Address) -> Address | Path:
    if not (isinstance(url, Address) or is_url(url)):
        if "password=" in str(url):  # libpq's other spelling, which a message must not quote
            raise InputError("give the database as a URL, as in postgresql://user@host/name")
        return expanded(url)
    address = url if isinstance(url, Address) else Address.of(str(url))
    if address.scheme in FILE_SCHEMES:  # as SQLAlchemy has it: sqlite:///shop.db
        return Path(address.path.removeprefix("/"))
    if address.scheme != POSTGRES:
        raise InputError(f"{address} is no database; leave out --table and --sql")
    return address


def _engine(path: Path) -> type[SQLite] | type[DuckDB] | None:
    """By the first bytes. A pipe is left unread."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(16)
            is_duck = start[8:12] == b"DUCK" and start[14:] == b"\0\0"
            return SQLite if start == b"SQLite format 3\0" else DuckDB if is_duck else None
    return None


def names_a_database(place: str | os.PathLike[str] | Address) -> bool:
    if isinstance(place, Address):
        return place.scheme in (POSTGRES, *FILE_SCHEMES)
    path = expanded(place)
    return path.suffix != ".hilad" and bool(_engine(path))  # a session is SQLite too


def has_database_suffix(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES

"""The SQLite side of a session file: transactions, checksums, and errors that say what to do."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from hilad.errors import StorageError

WAIT_SECONDS = 120


def checksum(body: str | bytes) -> int:
    return zlib.crc32(body.encode() if isinstance(body, str) else body)


def uri(path: PurePath) -> str:
    """SQLite refuses a host, so a Windows share goes into the path: `file:////server/share`."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


class Database:
    """It uses a rollback journal, not WAL, so that an acknowledged label is in the file itself."""

    def __init__(self, path: Path | None, shown_as: Path | None = None) -> None:
        """Without a path, it is in memory."""
        self.path = shown_as or path or Path("the session")
        self.location = path and path.resolve()
        try:
            self._connection = sqlite3.connect(
                f"{uri(path.resolve())}?mode=rw" if path else ":memory:",
                uri=True,
                timeout=WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            self._connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def ask(self, query: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from error

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self.ask(f"BEGIN {kind}")
        try:
            yield
            self.ask("COMMIT")
        finally:
            if self.in_transaction:
                self.ask("ROLLBACK")

    @contextmanager
    def without_waiting(self) -> Iterator[None]:
        self.ask("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            self.ask(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    def checked(self, body: Any, crc: int) -> Any:
        if not isinstance(body, str | bytes) or checksum(body) != crc:
            raise self.damaged()
        return body

    def damaged(self) -> StorageError:
        return StorageError(f"{self.path} is damaged and was left as it is; restore a copy of it")

    def _explained(self, error: sqlite3.Error) -> StorageError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            problem = f"cannot be written ({error}); earlier labels are safe; free space"
        elif code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            problem = "cannot be written; make it and its folder writable, or copy it elsewhere"
        elif code == sqlite3.SQLITE_BUSY:
            problem = "is locked by another program; close that one and retry"
        elif code == sqlite3.SQLITE_NOTADB:
            problem = "is not a hilad session file, or is damaged; check the name"
        elif isinstance(error, sqlite3.ProgrammingError):
            problem = "was closed; open it again"
        else:
            return self.damaged()
        return StorageError(f"{self.path} {problem}")

    def close(self) -> None:
        self._connection.close()

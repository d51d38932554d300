"""The session file: one SQLite database with the settings, the rows and the log of events."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.errors import StorageError
from hilad.scan import ParquetSource
from hilad.session import memo
from hilad.session.events import Added, Event, Flushed, Labelled, Scanned, Skipped, Undone
from hilad.session.log import Log
from hilad.session.settings import Settings
from hilad.table import Rows, Schema

APPLICATION_ID = int.from_bytes(b"HiLD")
FORMAT_VERSION = 1
WAIT_SECONDS = 120
PIECE_BYTES = 8 << 20

_KINDS: dict[str, type[Event]] = {
    "add": Added,
    "scan": Scanned,
    "flush": Flushed,
    "label": Labelled,
    "skip": Skipped,
    "undo": Undone,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_TABLES = f"""
    PRAGMA page_size = 16384;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE meta (name TEXT PRIMARY KEY, body TEXT NOT NULL, crc INTEGER NOT NULL);
    CREATE TABLE events (
        number INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL, crc INTEGER NOT NULL
    );
    CREATE TABLE pieces (
        first_id INTEGER PRIMARY KEY, rows INTEGER NOT NULL,
        crc INTEGER NOT NULL, body BLOB NOT NULL
    );
    CREATE TABLE cache (name TEXT PRIMARY KEY, crc INTEGER NOT NULL, body BLOB NOT NULL);
    CREATE TRIGGER no_edit BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
    CREATE TRIGGER no_cut BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
"""


def is_session_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as a session file does."""
    try:
        with Path(path).open("rb") as file:
            header = file.read(72)
    except OSError:
        return False
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == APPLICATION_ID


class Store(Log):
    """It uses a rollback journal, not WAL, so that an acknowledged label is in the file itself."""

    keeps_rows = True

    def __init__(self, path: Path, shown_as: Path | None = None) -> None:
        self.path = shown_as or path
        with self._translated():
            self._db = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                uri=True,
                timeout=WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            self._db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")

    @classmethod
    def open(cls, path: Path) -> "Store":
        if not path.is_file():
            raise StorageError(f"there is no session file {path}; begin one with `hilad start`")
        store = cls(path)
        [[application]], [[version]] = (
            store._ask(f"PRAGMA {p}") for p in ("application_id", "user_version")
        )
        if application != APPLICATION_ID:
            raise StorageError(f"{path} is not a hilad session file; begin one with `hilad start`")
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{path} has format {version} and this hilad reads up to {FORMAT_VERSION}; "
                "upgrade hilad to open it"
            )
        return store

    @classmethod
    def create(
        cls, path: Path, settings: Settings, first: Event | None, schema: Schema | None
    ) -> "Store":
        """Write the file aside and move it in, so that it appears whole and replaces nothing."""
        draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
        try:
            draft.touch(exist_ok=False)
            store = cls(draft, shown_as=path)
            try:
                with store._translated():
                    store._db.executescript(_TABLES)
                with store.writing():
                    store._remember("settings", settings.to_json())
                    if first is not None:
                        store.append(1, first, schema)
            finally:
                store.close()
            _put_in_place(draft, path)
        except FileExistsError:
            raise already_exists(path) from None
        except OSError as error:
            raise StorageError(
                f"cannot create {path}: {error.strerror}; choose another --session or path"
            ) from error
        finally:
            with suppress(OSError):
                draft.unlink()
        return cls(path)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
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
                raise self._damaged() from error
            raise StorageError(f"{self.path} {problem}") from error

    def _damaged(self) -> StorageError:
        return StorageError(f"{self.path} is damaged and was left as it is; restore a copy of it")

    def _ask(self, query: str, *values: object) -> list[Any]:
        with self._translated():
            return self._db.execute(query, values).fetchall()

    def _checked(self, body: Any, crc: int) -> Any:
        if not isinstance(body, str | bytes) or _crc(body) != crc:
            raise self._damaged()
        return body

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._ask("BEGIN IMMEDIATE")
        try:
            yield
            self._ask("COMMIT")
        finally:
            if self._db.in_transaction:
                self._ask("ROLLBACK")

    def _remember(self, name: str, value: object) -> None:
        body = json.dumps(value)
        self._ask("INSERT INTO meta VALUES (?, ?, ?)", name, body, _crc(body))

    def _recall(self, name: str) -> Any:
        found = self._ask("SELECT body, crc FROM meta WHERE name = ?", name)
        return json.loads(self._checked(*found[0])) if found else None

    def settings(self) -> Settings:
        if (stored := self._recall("settings")) is None:
            raise self._damaged()
        return Settings.from_json(stored)

    def schema(self) -> Schema | None:
        stored = self._recall("schema")
        return None if stored is None else Schema.from_json(stored)

    def append(self, number: int, event: Event, schema: Schema | None) -> None:
        # The schema is stored so that a later release keeps these kinds, whatever it would guess.
        if schema is not None and not self._ask("SELECT 1 FROM meta WHERE name = 'schema'"):
            self._remember("schema", schema.to_json())
        fields = vars(event)
        if isinstance(event, Added | Scanned):
            # A scan's pieces are numbered as they are stored, and its event holds their ids.
            first, rows = self._write_rows(event.rows), event.rows
            fields = fields | {"first_id": first, "rows": len(rows)}
            fields |= {"positional": rows.positional, "notes": rows.notes}
        body = json.dumps(fields, default=ParquetSource.to_json)
        self._ask(
            "INSERT INTO events VALUES (?, ?, ?, ?)", number, _NAMES[type(event)], body, _crc(body)
        )

    def _write_rows(self, rows: Rows) -> int:
        last = self._ask("SELECT first_id + rows FROM pieces ORDER BY first_id DESC LIMIT 1")
        first: int = last[0][0] if last else 0
        step = max(1, PIECE_BYTES * len(rows) // max(rows.data.nbytes, 1))
        for start in range(0, len(rows), step):
            piece = rows.slice(start, start + step)
            body = piece.to_bytes()
            self._ask(
                "INSERT INTO pieces VALUES (?, ?, ?, ?)",
                first + start,
                len(piece),
                _crc(body),
                body,
            )
        return first

    def events_after(self, number: int) -> Iterator[tuple[int, Event]]:
        query = "SELECT number, kind, body, crc FROM events WHERE number > ? ORDER BY number"
        for expected, (found, kind, body, crc) in enumerate(self._ask(query, number), number + 1):
            if found != expected or kind not in _KINDS:
                raise self._damaged()
            fields = json.loads(self._checked(body, crc))
            if "rows" in fields:
                stored = (fields.pop(name) for name in ("first_id", "rows", "positional", "notes"))
                fields["rows"] = self._read_rows(*stored)
            if fields.get("source"):
                fields["source"] = ParquetSource.from_json(fields["source"])
            yield found, _KINDS[kind](**fields)

    def _read_rows(self, first_id: int, rows: int, positional: bool, notes: list[str]) -> Rows:
        query = (
            "SELECT body, crc FROM pieces WHERE first_id >= ? AND first_id < ? ORDER BY first_id"
        )
        pieces = [
            Rows.from_bytes(self._checked(*piece))
            for piece in self._ask(query, first_id, first_id + rows)
        ]
        if sum(map(len, pieces)) != rows:
            raise self._damaged()
        whole = Rows.concat(pieces) if pieces else Rows((), np.empty((0, 0)))
        return replace(whole, positional=positional, notes=tuple(notes))

    def row(self, row: int) -> Rows:
        query = "SELECT first_id, body, crc FROM pieces WHERE first_id <= ? ORDER BY 1 DESC LIMIT 1"
        [[first, body, crc]] = self._ask(query, row)
        return Rows.from_bytes(self._checked(body, crc)).take([row - first])

    def pieces(self) -> Iterator[Rows]:
        for [first] in self._ask("SELECT first_id FROM pieces ORDER BY first_id"):
            [piece] = self._ask("SELECT body, crc FROM pieces WHERE first_id = ?", first)
            yield Rows.from_bytes(self._checked(*piece))

    def memo(self, rows: int, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        prefix = f"{memo.code_fingerprint()}/{rows}/"
        for body, crc in self._ask("SELECT body, crc FROM cache WHERE name = ?", prefix + name):
            if _crc(body) == crc:
                return memo.from_bytes(body)
        array = compute()
        body = memo.to_bytes(array)
        with suppress(StorageError):  # a cache is never worth an error
            self._ask("DELETE FROM cache WHERE name NOT LIKE ?", prefix + "%")
            self._ask(
                "INSERT OR REPLACE INTO cache VALUES (?, ?, ?)", prefix + name, _crc(body), body
            )
        return array

    def close(self) -> None:
        self._db.close()


def already_exists(path: Path) -> StorageError:
    return StorageError(
        f"{path} already exists and is never overwritten; open it, or choose another name"
    )


def _crc(body: str | bytes) -> int:
    return zlib.crc32(body.encode() if isinstance(body, str) else body)


def _put_in_place(draft: Path, path: Path) -> None:
    # Claiming the name first works on file systems without hard links too.
    path.touch(exist_ok=False)
    draft.replace(path)

"""The session file: one SQLite database with the settings, the rows and the log of events."""

import glob
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from hilad.archive import MODEL_VERSION, PLAN_VERSION
from hilad.errors import StorageError
from hilad.io import permissions
from hilad.session import codecs
from hilad.session.database import Database, checksum
from hilad.session.events import Decision, Event
from hilad.session.log import CacheKey, Draft, Log
from hilad.session.migrations import FORMAT_VERSION, MIGRATIONS, translated
from hilad.session.pieces import Pieces
from hilad.session.settings import Settings
from hilad.table import ReadOptions, Rows, Schema, settled

APPLICATION_ID = int.from_bytes(b"HiLD")

_IS_DECISION = f"kind IN {codecs.DECISIONS}"
_LOG = (
    "CREATE TABLE log "
    "(number INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL, crc INTEGER NOT NULL)",
    f"CREATE INDEX decisions ON log (number) WHERE {_IS_DECISION}",
    "CREATE TRIGGER no_edit BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'append only'); END",
    "CREATE TRIGGER no_cut BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'append only'); END",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_OTHER_TABLES = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "CREATE TABLE meta (name TEXT PRIMARY KEY, body TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE pieces (first_id INTEGER PRIMARY KEY, rows INTEGER NOT NULL, "
    "crc INTEGER NOT NULL, body BLOB NOT NULL)",
    "CREATE TABLE cache (name TEXT PRIMARY KEY, crc INTEGER NOT NULL, body BLOB NOT NULL)",
)

Entry = tuple[int, str, dict[str, Any]]  # an event's number, kind and body


def is_session_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as a session file does."""
    try:
        with Path(path).open("rb") as file:
            header = file.read(72)
    except OSError:
        return False
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == APPLICATION_ID


def check_free(path: Path) -> None:
    """Say at once, and not after a long start, if no session can be made here."""
    if path.exists():
        raise _already_exists(path)
    if not os.access(path.parent, os.W_OK):
        cause = "its folder cannot be written" if path.parent.is_dir() else "no such folder"
        raise _cannot_create(path, cause)


class Store(Log):
    keeps_rows = True

    def __init__(self, database: Database) -> None:
        self._database, self.path = database, database.path
        self.location = database.location
        self._pieces = Pieces(database, self._upgraded)
        self._is_current = False  # known to have this release's format, for good
        self._schema: Schema | None = None

    @classmethod
    def open(cls, path: Path) -> "Store":
        if not path.is_file():
            raise StorageError(f"there is no session file {path}; begin one with `hilad start`")
        store = cls(database := Database(path))
        if database.ask("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise StorageError(f"{path} is not a hilad session file; begin one with `hilad start`")
        if store._version() == 1:
            store._pieces.earlier = store._pieces.end()
        else:
            store._pieces.earlier = (store._recall("migrated from 1") or {}).get("rows", 0)
        if path.stat().st_nlink > 1:  # perhaps its start was killed in the very last step
            _remove_drafts(path)
        return store

    @classmethod
    def create(
        cls, path: Path, settings: Settings, draft: Draft, sources: Iterable[Path]
    ) -> "Store":
        """Write the file aside and link it in, so that it appears whole and replaces nothing."""
        _remove_drafts(path)
        aside = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
        try:
            os.close(permissions.create(aside, sources))
            with closing(cls(Database(aside, shown_as=path))) as store:
                store._fill(settings, draft)
            _put_in_place(aside, path)
        except FileExistsError:
            raise _already_exists(path) from None
        except OSError as error:
            raise _cannot_create(path, error.strerror) from error
        finally:
            with suppress(OSError):
                aside.unlink()
        return cls.open(path)

    def _fill(self, settings: Settings, draft: Draft) -> None:
        for pragma in ("page_size = 16384", "journal_mode = MEMORY"):
            self._database.ask(f"PRAGMA {pragma}")
        with self.writing():
            for statement in (*_OTHER_TABLES, *_LOG):
                self._database.ask(statement)
            self._remember("settings", settings.to_json())
            for entry in draft.events:
                self.append(*entry)
            for key, body in draft.entries.items():
                self._write_cache(key, body)

    def close(self) -> None:
        self._database.close()

    # The format

    def _version(self) -> int:
        """Asked anew while it is an earlier one, since another program may migrate the file."""
        if self._is_current:
            return FORMAT_VERSION
        [[version]] = self._database.ask("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise self._too_new(f"has format {version} and this hilad reads up to {FORMAT_VERSION}")
        if version not in (*MIGRATIONS, FORMAT_VERSION):
            raise self._database.damaged()
        self._is_current = version == FORMAT_VERSION and not self._database.in_transaction
        return int(version)

    def _too_new(self, sign: str) -> StorageError:
        return StorageError(f"{self.path} {sign}; upgrade hilad to open it")

    def _migrate(self, version: int) -> None:
        entries, ask = self._entries("number > ?", 0), self._database.ask
        # The table changes its name, so that an earlier release that has the file open stops.
        for statement in (f"DROP TABLE {MIGRATIONS[version].events}", "DELETE FROM cache", *_LOG):
            ask(statement)
        for entry in entries:
            self._insert(*entry)
        self._pieces.earlier = self._pieces.end()
        for earlier in range(version, FORMAT_VERSION):
            facts = {"migration": MIGRATIONS[earlier].name, "rows": self._pieces.end()}
            self._remember(f"migrated from {earlier}", facts)

    def _upgraded(self, rows: Rows) -> Rows:
        """Format 1 did not store how a later file spelled its numbers and dates."""
        schema = self.schema()
        return rows if schema is None else settled(rows, schema, ReadOptions())

    # Settings and columns

    def _remember(self, name: str, value: object) -> None:
        body = json.dumps(value)
        self._database.ask("INSERT INTO meta VALUES (?, ?, ?)", name, body, checksum(body))

    def _recall(self, name: str) -> Any:
        found = self._database.ask("SELECT body, crc FROM meta WHERE name = ?", name)
        return json.loads(self._database.checked(*found[0])) if found else None

    def settings(self) -> Settings:
        if (stored := self._recall("settings")) is None:
            raise self._database.damaged()
        return Settings.from_json(stored)

    def schema(self) -> Schema | None:
        if self._schema is None and (stored := self._recall("schema")):
            self._schema = Schema.from_json(stored)
        return self._schema

    # Events

    def writing(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def append(self, number: int, event: Event, schema: Schema | None) -> None:
        if (version := self._version()) < FORMAT_VERSION:
            self._migrate(version)
        # The schema is stored so that a later release keeps these kinds, whatever it would guess.
        if schema and not self._database.ask("SELECT 1 FROM meta WHERE name = 'schema'"):
            self._remember("schema", schema.to_json())
        self._insert(number, *codecs.encode(event, self._pieces.append))

    def _insert(self, number: int, kind: str, fields: codecs.Body) -> None:
        body = json.dumps(fields, separators=(",", ":"))
        crc = checksum(f"{number} {kind} {body}")
        self._database.ask("INSERT INTO log VALUES (?, ?, ?, ?)", number, kind, body, crc)

    def events_after(self, number: int) -> Iterator[tuple[int, Event]]:
        for expected, entry in enumerate(self._entries("number > ?", number), number + 1):
            if entry[0] != expected:
                raise self._database.damaged()
            yield expected, self._decoded(entry)

    def decisions(self, last: int) -> Iterable[tuple[int, Decision]]:
        if self._database.ask("SELECT count(*) FROM log WHERE number <= ?", last) != [(last,)]:
            raise self._database.damaged()
        entries = self._entries(f"{_IS_DECISION} AND number <= ?", last)
        return ((entry[0], cast(Decision, self._decoded(entry))) for entry in entries)

    def _entries(self, condition: str, number: int) -> list[Entry]:
        steady = self._is_current or self._database.in_transaction
        with nullcontext() if steady else self._database.transaction("DEFERRED"):
            version = self._version()
            table = MIGRATIONS[version].events if version in MIGRATIONS else "log"
            query = f"SELECT number, kind, body, crc FROM {table} WHERE {condition} ORDER BY number"
            found = self._database.ask(query, number)
        if not found:
            return []
        for at, kind, body, crc in found:
            self._database.checked(body if version == 1 else f"{at} {kind} {body}", crc)
        bodies = json.loads(f"[{','.join(body for _, _, body, _ in found)}]")
        pairs = zip(found, bodies, strict=True)
        return [(at, *translated(version, kind, body)) for (at, kind, _, _), body in pairs]

    def _decoded(self, entry: Entry) -> Event:
        try:
            return codecs.decode(entry[1], entry[2], self._logged_rows)
        except codecs.UnknownEvent as unknown:
            raise self._too_new(f"has a {unknown} event that a later hilad wrote") from None

    def _logged_rows(self, position: int, count: int, notes: list[str]) -> Rows:
        pieces = list(self.rows(position, count)) or [Rows((), np.empty((0, 0)))]
        return replace(Rows.concat(pieces), notes=tuple(notes))

    def rows(self, position: int, count: int) -> Iterator[Rows]:
        return self._pieces.read(position, count)

    # The cache

    def cached(self, key: CacheKey) -> bytes | None:
        found = self._database.ask("SELECT body, crc FROM cache WHERE name = ?", _name(*key))
        return next((body for body, crc in found if checksum(body) == crc), None)

    def cache(self, key: CacheKey, body: bytes) -> bool:
        database = self._database
        with suppress(StorageError):  # a cache is never worth an error
            if self._version() == FORMAT_VERSION and not database.in_transaction:
                with database.without_waiting(), database.transaction("EXCLUSIVE"):
                    self._write_cache(key, body)
                return True
        return False

    def _write_cache(self, key: CacheKey, body: bytes) -> None:
        prefixes = _name(""), _name(key.group, ""), _name(key.group, key.generation, "")
        self._database.ask(
            "DELETE FROM cache WHERE instr(name, ?) != 1 "
            "OR (instr(name, ?) = 1 AND instr(name, ?) != 1)",
            *prefixes,
        )
        query = "INSERT OR REPLACE INTO cache VALUES (?, ?, ?)"
        self._database.ask(query, _name(*key), checksum(body), body)


def _name(*parts: str) -> str:
    return "/".join([f"model {MODEL_VERSION}.{PLAN_VERSION}", *parts])


def _already_exists(path: Path) -> StorageError:
    return StorageError(
        f"{path} already exists and is never overwritten; open it, or choose another name"
    )


def _cannot_create(path: Path, cause: str | None) -> StorageError:
    return StorageError(f"cannot create {path}: {cause}; choose another --session or path")


def _remove_drafts(path: Path) -> None:
    """Those of a start that was killed. Of two that run at once, only one could succeed."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            draft.unlink()


def _put_in_place(draft: Path, path: Path) -> None:
    try:
        path.hardlink_to(draft)
    except OSError:  # some file systems have no hard links
        if path.exists():
            raise FileExistsError from None
        draft.rename(path)

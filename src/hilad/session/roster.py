"""The tables of a session file that are no part of its log: claims, invitations and options.

They are made when first written, so a file that only one program labels never has them.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hilad.session.database import Database

_TABLES = {
    "claims": "who TEXT, seat TEXT, purpose TEXT, ids TEXT NOT NULL, step INTEGER NOT NULL, "
    "since REAL NOT NULL, until REAL NOT NULL, PRIMARY KEY (who, seat, purpose)",
    "invitations": "digest TEXT PRIMARY KEY, who TEXT NOT NULL, at TEXT NOT NULL",
    "options": "name TEXT PRIMARY KEY, body TEXT NOT NULL",
}


class Roster:
    """It has a connection of its own, and serves any thread, also while the session is busy."""

    def __init__(self, path: Path | None) -> None:
        self._database, self._lock, self._made = Database(path), threading.RLock(), False

    def read(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.ask(query, *values) if self._exists() else []

    def _exists(self) -> bool:
        ask = self._database.ask
        made = self._made or bool(ask("SELECT 1 FROM sqlite_master WHERE name = 'claims'"))
        self._made = self._made or (made and not self._database.in_transaction)
        return made

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """Shuts out all other writers, those of the log too."""
        with self._lock, self._database.transaction():
            if not self._exists():
                for name, columns in _TABLES.items():
                    self._database.ask(f"CREATE TABLE {name} ({columns}) WITHOUT ROWID")
            yield self._database

    def option(self, name: str) -> Any:
        found = self.read("SELECT body FROM options WHERE name = ?", name)
        return json.loads(found[0][0]) if found else None

    def set_option(self, name: str, value: object) -> None:
        if value != self.option(name):
            with self.writing() as database:
                database.ask("REPLACE INTO options VALUES (?, ?)", name, json.dumps(value))

    def close(self) -> None:
        with self._lock:
            self._database.close()

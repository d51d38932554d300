"""Where events go. This log forgets them, as the state has all it needs; a file keeps them."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from hilad.session.events import Added, Decision, Event, Scanned
from hilad.table import Rows, Schema


class CacheKey(NamedTuple):
    """An entry pushes out those of its group that belong to another generation."""

    group: str
    generation: str = ""
    name: str = ""


class Log:
    """A row's *position* is how many rows were logged before it, undone ones included."""

    keeps_rows = False
    location: Path | None = None  # of its file, whatever the working folder is by now

    def writing(self) -> AbstractContextManager[None]:
        """Shut other writers out. What is appended inside is durable on leaving, or else gone."""
        return nullcontext()

    def append(self, number: int, event: Event, schema: Schema | None) -> None:
        """Record an event, and the schema if this is the first time that there is one."""

    def events_after(self, number: int) -> Iterator[tuple[int, Event]]:
        """Events that others appended."""
        return iter(())

    def decisions(self, last: int) -> Iterable[tuple[int, Decision]]:
        """The labels, skips, undos and draws among the events up to this one."""
        return ()

    def schema(self) -> Schema | None:
        return None

    def rows(self, position: int, count: int) -> Iterator[Rows]:
        """Logged rows, a piece at a time."""
        raise KeyError(position)

    def cached(self, key: CacheKey) -> bytes | None:
        return None

    def cache(self, key: CacheKey, body: bytes) -> bool:
        """Keep what is costly to make again, if that takes no waiting. Says whether it is kept."""
        return False

    def close(self) -> None:
        pass


class Draft(Log):
    """All that happens while a session starts, held back so that its file can appear whole."""

    keeps_rows = True

    def __init__(self) -> None:
        self.events: list[tuple[int, Event, Schema | None]] = []
        self.entries: dict[CacheKey, bytes] = {}

    def append(self, number: int, event: Event, schema: Schema | None) -> None:
        self.events.append((number, event, schema))

    def rows(self, position: int, count: int) -> Iterator[Rows]:
        for _, event, _ in self.events:
            if isinstance(event, Added | Scanned):
                if part := event.rows.slice(max(position, 0), max(position + count, 0)):
                    yield part
                position -= len(event.rows)

    def cached(self, key: CacheKey) -> bytes | None:
        return self.entries.get(key)

    def cache(self, key: CacheKey, body: bytes) -> bool:
        self.entries[key] = body
        return True

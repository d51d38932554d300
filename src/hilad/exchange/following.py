"""Follow a stream, a folder or a table, and tell what happens as plain events."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from hilad.compute import Floats, Ints
from hilad.errors import InputError
from hilad.exchange.folder import Folder
from hilad.io.databases.database import UnreachableError
from hilad.io.databases.feeds import RisingFeed
from hilad.io.feeds import Cursor, Delivery
from hilad.io.file_feed import FileFeed
from hilad.io.lines import read_lines
from hilad.table import Malformed, ReadOptions, Rows, Schema, Table
from hilad.verdicts import is_output

Event = dict[str, Any]

LONGEST_QUOTE = 200
POLL_SECONDS = 0.25
RESTS_PER_QUERY = 4


def notice(text: str) -> Event:
    return {"event": "notice", "text": text}


class Follower(ABC):
    """Turns arrivals into events, and counts them. Subclasses say what becomes of the rows."""

    def __init__(self, reading: ReadOptions) -> None:
        self.counts = dict.fromkeys(("rows", "windows", "alerts", "malformed", "errors"), 0)
        self._reading = reading
        self._feeds: dict[Path, FileFeed] = {}
        self._outputs: set[Path] = set()

    @property
    @abstractmethod
    def _schema(self) -> Schema | None: ...

    @abstractmethod
    def _cursors(self) -> list[Cursor]:
        """How far each file has been read."""

    @abstractmethod
    def _opening(self) -> Iterator[Event]:
        """What is told before any row is read."""

    @abstractmethod
    def _receive(self, delivery: Delivery) -> Iterator[Event]:
        """Take in a stream's next rows."""

    @abstractmethod
    def _take(self, name: str, feed: FileFeed | RisingFeed) -> Iterator[Event]:
        """Take in what is new in a file or a table."""

    def _rest(self) -> None:
        time.sleep(POLL_SECONDS)

    def flush(self) -> Iterator[Event]:
        """Deal with any rows that wait."""
        return iter(())

    def follow(self, stream: IO[bytes]) -> Iterator[Event]:
        """Take in CSV or JSON Lines until the stream ends."""
        yield from self._opening()
        for rows, malformed in read_lines(stream, self._reading):
            yield from self.malformed(malformed, "-")
            if rows:
                yield from self._receive(Delivery(rows, [], None))

    def follow_folder(self, folder: Folder, once: bool = False) -> Iterator[Event]:
        """Take in rows for ever or, with `once`, until nothing is left that could yet finish."""
        yield from self._opening()
        yield from self.look(folder)
        # A single pass waits only for files that keep still, or a busy one would never end it.
        unfinished = {entry for entry in folder.unsettled.items() if self._has_more(entry[0])}
        while not once or unfinished & set(folder.unsettled.items()):
            self._rest()
            yield from self.look(folder)

    def follow_table(self, feed: RisingFeed, once: bool = False) -> Iterator[Event]:
        """Take in rows for ever, through any outage, or with `once` those that are there."""
        yield from self._opening()
        yield from map(notice, feed.missed(feed.resume(self._cursors())))
        told = None
        while True:
            try:
                yield from self._take(feed.name, feed)
                told = None
            except UnreachableError as error:
                if once:
                    raise
                if told != (told := str(error)):
                    yield self.error(feed.name, told)
            except _OwnOutput:
                raise InputError(f"{feed.name} holds hilad's own scores; name another") from None
            if once:
                return
            for _ in range(RESTS_PER_QUERY):
                self._rest()

    def _has_more(self, path: Path) -> bool:
        return not (path in self._feeds and self._feeds[path].has_ended(self._cursors()))

    def look(self, folder: Folder) -> Iterator[Event]:
        """Take in what is finished, file by file."""
        for path, settled in folder.changed():
            try:
                if path not in self._feeds:
                    self._feeds[path] = FileFeed(path, self._reading, bad_lines="report")
                feed = self._feeds[path]
                feed.settled, feed.schema = settled, self._schema
                yield from self._take(path.name, feed)
            except _OwnOutput:
                if path not in self._outputs:
                    yield notice(f"{path.name} holds hilad's own scores, so it is not read")
                self._outputs.add(path)
            except InputError as error:
                self._feeds.pop(path, None)
                if settled and path.exists():
                    yield self.error(path.name, str(error).removeprefix(f"{path}: "))
        self._feeds = {path: feed for path, feed in self._feeds.items() if path in folder.files}

    def _pass_over_output(self, rows: Rows | None) -> None:
        if rows and self._schema and is_output(rows.names, self._schema.names):
            raise _OwnOutput

    def _alerts(
        self, first_id: int, table: Table, scores: Floats, chances: Floats, places: Ints
    ) -> Iterator[Event]:
        for at in places.tolist():
            self.counts["alerts"] += 1
            rated = {"score": float(scores[at]), "probability": float(chances[at])}
            yield {"event": "alert", "id": first_id + at, **rated, "row": table.row(at)}

    def malformed(self, lines: Iterable[Malformed], source: str) -> Iterator[Event]:
        for number, text, reason in lines:
            self.counts["malformed"] += 1
            found = {"source": source, "line": number, "reason": reason}
            yield {"event": "malformed", **found, "text": text[:LONGEST_QUOTE]}

    def error(self, source: str, problem: object) -> Event:
        self.counts["errors"] += 1
        return {"event": "error", "source": source, "text": str(problem)}

    def summary(self) -> Event:
        return {"event": "end", **self.counts}


class _OwnOutput(Exception):
    pass

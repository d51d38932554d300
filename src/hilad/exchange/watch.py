"""Feed a session from a live source, and tell what happens as plain events."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from hilad.compute import top
from hilad.errors import InputError
from hilad.exchange.adding import resumed
from hilad.exchange.folder import Folder
from hilad.io.file_feed import FileFeed, StreamFeed
from hilad.session import Repeats, Report, Session, WindowReport
from hilad.session.receiving import Terms
from hilad.table import Malformed, Rows
from hilad.table.schema import counted, unknown_column
from hilad.verdicts import is_output

Event = dict[str, Any]

LONGEST_QUOTE = 200
POLL_SECONDS = 0.25


def notice(text: str) -> Event:
    return {"event": "notice", "text": text}


class Watcher:
    """Turns arrivals into events, and counts them."""

    def __init__(self, session: Session, top_rows: int = 5) -> None:
        self.session, self._top_rows = session, top_rows
        self.counts = dict.fromkeys(("rows", "windows", "alerts", "malformed", "errors"), 0)
        self._terms = Terms(key=session.settings.key, watched=True)
        self._feeds: dict[Path, FileFeed] = {}
        self._outputs: set[Path] = set()

    def follow(self, stream: IO[bytes]) -> Iterator[Event]:
        """Take in CSV or JSON Lines until the stream ends."""
        yield from self._backlog()
        for delivery in StreamFeed(stream, self.session.settings.reading).read():
            yield from self.malformed(delivery.malformed, "-")
            if rows := delivery.rows:
                report = self.session.receive(
                    delivery._replace(rows=self._checked(rows)), self._terms
                )
                assert report
                yield from self.added(report)

    def follow_folder(self, folder: Folder, once: bool = False) -> Iterator[Event]:
        """Take in rows for ever or, with `once`, until nothing is left that could yet finish."""
        yield from self._backlog()
        yield from self.look(folder)
        # A single pass waits only for files that keep still, or a busy one would never end it.
        unfinished = {entry for entry in folder.unsettled.items() if self._has_more(entry[0])}
        while not once or unfinished & set(folder.unsettled.items()):
            self.session.rest()
            time.sleep(POLL_SECONDS)
            yield from self.look(folder)

    def _has_more(self, path: Path) -> bool:
        own = [r.cursor for r in self.session.receipts if r.cursor and r.source == str(path)]
        return not (path in self._feeds and self._feeds[path].has_ended(own))

    def _backlog(self) -> Iterator[Event]:
        for report in self.session.untold:
            yield from self.added(replace(report, ids=range(0)))

    def look(self, folder: Folder) -> Iterator[Event]:
        """Take in what is finished, file by file."""
        for path, settled in folder.changed():
            try:
                yield from self._take(path, settled)
            except InputError as error:
                self._feeds.pop(path, None)
                if settled and path.exists():
                    yield self.error(path.name, str(error).removeprefix(f"{path}: "))
        self._feeds = {path: feed for path, feed in self._feeds.items() if path in folder.files}

    def _take(self, path: Path, settled: bool) -> Iterator[Event]:
        """Rows are logged in one step with their cursor, so a kill loses and repeats none."""
        session = self.session
        if path not in self._feeds:
            self._feeds[path] = FileFeed(path, session.settings.reading, bad_lines="report")
        feed = self._feeds[path]
        feed.settled, feed.schema = settled, session.schema if session.has_schema else None
        cursor, terms = resumed(session, feed, replace(self._terms, source=feed.source))
        # Rows that a known file has gained are plainly new. Only another file can repeat some.
        terms = replace(terms, repeats=Repeats.TAKE if terms.after else Repeats.COUNT)
        alike = 0
        for delivery in feed.read(cursor):
            rows = delivery.rows
            if rows and session.has_schema and is_output(rows.names, session.schema.names):
                if path not in self._outputs:
                    yield notice(f"{path.name} holds hilad's own scores, so it is not read")
                self._outputs.add(path)
                return
            yield from self.malformed(delivery.malformed, path.name)  # first: a kill hides none
            report = session.receive(delivery._replace(rows=rows and self._checked(rows)), terms)
            if report is None:  # another program added rows first, perhaps these
                yield from self._take(path, settled)
                break
            if delivery.mends_last and report.edited:
                cut = f"row {session.replaced[-1]} of {path.name} was taken before its line ended"
                yield notice(f"{cut}; it has left the queue, and the whole line was read")
            yield from self.added(report)
            alike += report.alike
            receipts = session.receipts
            after = next((r for r in receipts if r.cursor is delivery.cursor), None)
            terms = replace(terms, after=after, seen=after.number if after else terms.seen)
        if alike:
            yield notice(
                f"{path.name} has {counted(alike, 'row')} equal to earlier ones; all were taken. "
                "If they are the same records, name those with --key COLUMN"
            )

    def _checked(self, rows: Rows) -> Rows:
        """The session checks columns once the first window is full, which may take hours."""
        session, reading = self.session, self.session.settings.reading
        if session.has_schema or rows.sparse:
            return rows
        if session.arrived:
            return rows.conform(next(session.arrivals())[1].rows)
        for name in (*reading.ignore, *reading.types):
            if name not in rows.names:
                raise unknown_column(name, rows.names)
        return rows

    def added(self, report: Report) -> Iterator[Event]:
        self.counts["rows"] += len(report.ids)
        for window in report.windows:
            self.counts["windows"] += 1
            if not window.ids.start:
                yield {"event": "columns", "columns": window.table.describe()}
            yield self._window(window)
            if window.drifted:
                self.counts["alerts"] += 1
                yield {"event": "drift", **window.drift.to_dict(), "text": str(window)}
        yield from map(notice, report.notices)
        self.session.told(report)

    def _window(self, window: WindowReport) -> Event:
        ids = window.ids
        # A session with no window holds every row, so there an id is a position.
        scores = self.session.scores()[ids] if window.scores is None else window.scores
        allowed = np.isin(np.arange(ids.start, ids.stop), self.session.replaced, invert=True)
        best = top(scores, self._top_rows, allowed).tolist()
        return {
            "event": "window",
            "window": window.drift.window,
            "first_id": ids.start,
            "rows": len(ids),
            "drifted": window.drifted,
            "top": [
                {"id": ids[at], "score": float(scores[at]), "row": window.table.row(at)}
                for at in best
            ],
        }

    def malformed(self, lines: Iterable[Malformed], source: str) -> Iterator[Event]:
        for number, text, reason in lines:
            self.counts["malformed"] += 1
            found = {"source": source, "line": number, "reason": reason}
            yield {"event": "malformed", **found, "text": text[:LONGEST_QUOTE]}

    def error(self, source: str, problem: object) -> Event:
        self.counts["errors"] += 1
        return {"event": "error", "source": source, "text": str(problem)}

    def flush(self) -> Iterator[Event]:
        return self.added(self.session.flush())

    def summary(self) -> Event:
        return {"event": "end", **self.counts}

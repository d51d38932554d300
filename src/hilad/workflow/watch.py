"""Feed a session from a live source, and tell what happens as plain events."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pyarrow as pa

from hilad.compute import top
from hilad.errors import InputError
from hilad.io import read_lines
from hilad.session import Report, Session, WindowReport
from hilad.table import Malformed, ReadOptions, Rows
from hilad.table.schema import unknown_column

Event = dict[str, Any]

LONGEST_QUOTE = 200


def notice(text: str) -> Event:
    return {"event": "notice", "text": text}


class Watcher:
    """Turns arrivals into events, and counts them."""

    def __init__(self, session: Session, top_rows: int = 5) -> None:
        self.session, self._top_rows = session, top_rows
        self.counts = dict.fromkeys(("rows", "windows", "alerts", "malformed", "errors"), 0)
        self._withdrawn: set[int] = set()  # and not yet skipped

    def follow(self, stream: IO[bytes], options: ReadOptions) -> Iterator[Event]:
        """Take in CSV or JSON Lines until the stream ends."""
        for rows, malformed in read_lines(stream, options):
            yield from self.malformed(malformed, "-")
            if rows is not None:
                rows = self.fitted(rows, sparse=not rows.delimiter)
                yield from self.added(len(rows), self.session.add(rows))

    def fitted(self, rows: Rows, sparse: bool) -> Rows:
        """Rows that are ready to add. In `sparse` ones, JSON Lines, a key left out is a gap."""
        session = self.session
        if session.arrived == session.waiting:
            return rows if sparse else self._checked_early(rows)
        if not sparse:
            return rows
        missing = [name for name in session.schema.names if name not in rows.names]
        if not missing:
            return rows
        names = (*rows.names, *missing)
        columns = [*rows.to_arrow().columns, *[pa.nulls(len(rows))] * len(missing)]
        return replace(rows, names=names, data=pa.Table.from_arrays(columns, names))

    def _checked_early(self, rows: Rows) -> Rows:
        """The session checks columns once the first window is full, which may take hours."""
        reading = self.session.settings.reading
        if self.session.arrived:
            return rows.conform(next(self.session.arrivals()))
        for name in (*reading.ignore, *reading.types):
            if name not in rows.names:
                raise unknown_column(name, rows.names)
        return rows

    def added(self, rows: int, report: Report) -> Iterator[Event]:
        self.counts["rows"] += rows
        for window in report.windows:
            self.counts["windows"] += 1
            if not window.ids.start:
                yield {"event": "columns", "columns": window.table.describe()}
            yield self._window(window)
            if window.drifted:
                self.counts["alerts"] += 1
                yield {"event": "drift", **window.drift.to_dict(), "text": str(window)}
        yield from map(notice, report.notices)
        if self._withdrawn:
            self._skip_withdrawn()

    def withdraw(self, row: int) -> None:
        """Keep a row out of the top rows and, once its window has closed, out of the queue."""
        self._withdrawn.add(row)

    def _skip_withdrawn(self) -> None:
        session = self.session
        closed = {row for row in self._withdrawn if row < session.arrived - session.waiting}
        self._withdrawn -= closed
        for row in closed.difference(session.skipped, (v.id for v in session.labels)):
            with suppress(InputError):  # a stream with no file has let it go
                session.skip(row)

    def _window(self, window: WindowReport) -> Event:
        ids = window.ids
        # A session with no window holds every row, so there an id is a position.
        scores = self.session.scores()[ids] if window.scores is None else window.scores
        allowed = np.isin(np.arange(ids.start, ids.stop), list(self._withdrawn), invert=True)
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
        return self.added(0, self.session.flush())

    def summary(self) -> Event:
        return {"event": "end", **self.counts}

"""Watch a live source with a session, which takes the rows in and learns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hilad.compute import top
from hilad.exchange.adding import cursors_of, resumed
from hilad.exchange.following import Event, Follower, notice
from hilad.exchange.thresholds import expectation
from hilad.io.databases.feeds import RisingFeed
from hilad.io.feeds import Cursor, Delivery
from hilad.io.file_feed import FileFeed
from hilad.session import Repeats, Report, Session, WindowReport
from hilad.session.receiving import Terms
from hilad.table import Schema
from hilad.table.schema import counted, unknown_column


class Watcher(Follower):
    """With `min_probability`, each row of a closed window that reaches it is an alert."""

    def __init__(
        self, session: Session, top_rows: int = 5, min_probability: float | None = None
    ) -> None:
        super().__init__(session.settings.reading)
        self.session, self._top_rows, self._least = session, top_rows, min_probability
        self._terms = Terms(key=session.settings.key, watched=True)
        self._expected_by: list[int] | None = None  # the answers that the last `expect` knew

    @property
    def _schema(self) -> Schema | None:
        return self.session.schema if self.session.has_schema else None

    def _cursors(self) -> list[Cursor]:
        return cursors_of(self.session)

    def _opening(self) -> Iterator[Event]:
        for report in self.session.untold:
            yield from self.added(replace(report, ids=range(0)))

    def _rest(self) -> None:
        self.session.rest()
        super()._rest()

    def _receive(self, delivery: Delivery) -> Iterator[Event]:
        report = self.session.receive(self._checked(delivery), self._terms)
        assert report
        return self.added(report)

    def _take(self, name: str, feed: FileFeed | RisingFeed) -> Iterator[Event]:
        """Rows are logged in one step with their cursor, so a kill loses and repeats none."""
        session = self.session
        cursor, terms = resumed(session, feed, replace(self._terms, source=feed.source))
        # Rows that a known file has gained are plainly new. Only another file can repeat some.
        terms = replace(terms, repeats=Repeats.TAKE if terms.after else Repeats.COUNT)
        alike = 0
        for delivery in feed.read(cursor):
            self._pass_over_output(delivery.rows)
            yield from self.malformed(delivery.malformed, name)  # first: a kill hides none
            report = session.receive(self._checked(delivery), terms)
            if report is None:  # another program added rows first, perhaps these
                if isinstance(feed, FileFeed):
                    feed.schema = self._schema
                yield from self._take(name, feed)
                break
            if delivery.mends_last and report.edited:
                cut = f"row {session.replaced[-1]} of {name} was taken before its line ended"
                yield notice(f"{cut}; it has left the queue, and the whole line was read")
            yield from self.added(report)
            alike += report.alike
            receipts = session.receipts
            after = next((r for r in receipts if r.cursor is delivery.cursor), None)
            terms = replace(terms, after=after, seen=after.number if after else terms.seen)
        if alike:
            yield notice(
                f"{name} has {counted(alike, 'row')} equal to earlier ones; all were taken. "
                "If they are the same records, name those with --key COLUMN"
            )

    def _checked(self, delivery: Delivery) -> Delivery:
        """The session checks columns once the first window is full, which may take hours."""
        session, reading = self.session, self.session.settings.reading
        if not (rows := delivery.rows) or session.has_schema or rows.sparse:
            return delivery
        if session.arrived:
            return delivery._replace(rows=rows.conform(next(session.arrivals())[1].rows))
        for name in (*reading.ignore, *reading.types):
            if name not in rows.names:
                raise unknown_column(name, rows.names)
        return delivery

    def added(self, report: Report) -> Iterator[Event]:
        self.counts["rows"] += len(report.ids)
        for window in report.windows:
            self.counts["windows"] += 1
            if not window.ids.start:
                yield {"event": "columns", "columns": window.table.describe()}
            yield from self._window(window)
            if window.drifted:
                self.counts["alerts"] += 1
                yield {"event": "drift", **window.drift.to_dict(), "text": str(window)}
        yield from map(notice, report.notices)
        self.session.told(report)

    def _window(self, window: WindowReport) -> Iterator[Event]:
        ids, session, table = window.ids, self.session, window.table
        # A session with no window holds every row, so there an id is a position.
        scores = session.scores()[ids] if window.scores is None else window.scores
        allowed = np.isin(np.arange(ids.start, ids.stop), session.replaced, invert=True)
        rated = {"score": scores}
        if self._least is not None:
            model = session.model(frozen=False)
            rated["probability"] = chances = model.calibrated(scores)
            allowed &= chances >= self._least
            if self._expected_by != (finds := session.finds):
                self._expected_by = finds
                yield {"event": "expect", **expectation(model, self._least)}
        yield {
            "event": "window",
            "window": window.drift.window,
            "first_id": ids.start,
            "rows": len(ids),
            "drifted": window.drifted,
            "top": [
                {"id": ids[at], **{n: float(v[at]) for n, v in rated.items()}, "row": table.row(at)}
                for at in top(scores, self._top_rows, allowed).tolist()
            ],
        }
        if self._least is not None:
            yield from self._alerts(ids.start, table, scores, chances, np.flatnonzero(allowed))

    def flush(self) -> Iterator[Event]:
        return self.added(self.session.flush())

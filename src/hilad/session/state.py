"""Fold the log's events into a session's state."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from hilad.compute import Ints, highest
from hilad.drift import DriftReport
from hilad.errors import InputError
from hilad.evidence import UNLABELLED
from hilad.learners.base import Learner
from hilad.learners.registry import Factory
from hilad.scan import gather
from hilad.session.events import Added, Event, Flushed, Labelled, Scanned, Skipped, Undone
from hilad.session.history import History
from hilad.session.holding import Batch, Holding, Stream
from hilad.session.intake import Intake
from hilad.session.log import Log
from hilad.session.ranking import Ranking
from hilad.session.reports import Report, WindowReport
from hilad.session.scan import Scan
from hilad.session.settings import Settings
from hilad.session.tutor import Tutor
from hilad.table import Schema, Table

KEPT_ALERTS = 100
KEPT_OFFERS = 1024
FLUSH = "close the window with `hilad flush`, or flush() in Python"

Cut = tuple[Intake, list[Table]]


class State:
    def __init__(
        self, settings: Settings, factory: Factory, log: Log, schema: Schema | None
    ) -> None:
        self._settings, self._factory, self.log = settings, factory, log
        self.listener: Callable[[str | None, Report], None] | None = None
        self._start(schema)

    def _start(self, schema: Schema | None) -> None:
        self.intake = Intake(self._settings.reading, self._settings.window, schema)
        self._torn = False  # an event was cut off half applied, say by Ctrl-C
        self.history = History()
        self.holding: Holding | None = None
        self.applied = self.closed_rows = self.windows = 0
        self.origins: dict[str, None] = {}
        self.alerts: deque[DriftReport] = deque(maxlen=KEPT_ALERTS)
        self.notices: deque[str] = deque(maxlen=KEPT_ALERTS)
        self._ranking: Ranking | None = None
        # Rows lately offered, with the cells of those that a stream has since let go.
        self._offers: dict[int, Table | None] = {}

    @property
    def arrived(self) -> int:
        return self.closed_rows + self.intake.waiting

    @property
    def held(self) -> Holding:
        self._refuse_if_torn()
        if self.holding is None:
            raise InputError(f"no window has closed yet; add more rows, or {FLUSH}")
        return self.holding

    def _refuse_if_torn(self) -> None:
        if self._torn:
            raise InputError(
                "this session was interrupted while it took in rows; "
                "its `labels` are whole, so start a new one with them"
            )

    @property
    def scan(self) -> Scan | None:
        return self.holding if isinstance(self.holding, Scan) else None

    @property
    def ranking(self) -> Ranking:
        self._ranking = self._ranking or Ranking(self.held, self.history, self._settings.reading)
        return self._ranking

    @property
    def learner(self) -> Learner:
        _ = self.held
        return self._tutor.learner()

    def current(self) -> Self:
        """The state, after whatever others wrote to the same file."""
        if self._torn and self.log.keeps_rows:
            self._start(self.log.schema())
        for number, event in self.log.events_after(self.applied):
            report = self.apply(number, event)
            if self.listener and isinstance(event, Added):
                self.listener(event.origin, report)
        return self

    def record(self, make: Callable[[Self], Event | None]) -> tuple[int, Report]:
        """Check an event against the latest state, make it durable, and only then apply it."""
        self.current()._refuse_if_torn()  # the slow part of catching up, before others are shut out
        with self.log.writing():
            event, number = make(self.current()), self.applied + 1
            if event is None:
                return self.applied, Report([], [])
            cut = self.cut(event) if isinstance(event, Added | Flushed) else None
            self.log.append(number, event, cut and cut[0].schema)
        return number, self.apply(number, event, cut)

    def cut(self, event: Added | Flushed) -> Cut:
        """What the event would do to the open window. It changes nothing, and may refuse."""
        if isinstance(event, Flushed):
            return self.intake.flushed()
        return self.intake.adding(event.rows) if len(event.rows) else (self.intake, [])

    def apply(self, number: int, event: Event, cut: Cut | None = None) -> Report:
        try:
            self.applied = number
            return self._apply(number, event, cut)
        except BaseException:
            self._torn = True
            raise

    def _apply(self, number: int, event: Event, cut: Cut | None) -> Report:
        if isinstance(event, Added | Flushed):
            if isinstance(event, Added) and event.origin is not None:
                self.origins[event.origin] = None
            self.intake, windows = cut or self.cut(event)
            reports = [self._close(window) for window in windows]
            notices = list(dict.fromkeys(text for report in reports for text in _notices(report)))
            self.notices.extend([text for text in notices if text not in self.notices])
            return Report(reports, notices)
        if isinstance(event, Scanned):
            return self._haul(event)
        if isinstance(event, Undone):
            changed, self._ranking = self.history.undo(event.action), None
            latest = event.action > max(self.history.actions, default=0)
            if latest and (scan := self.scan) and (earlier := scan.before(event.action)):
                self._hold(earlier)
        else:
            changed = self._act(number, event)
        if changed is not None:
            self._tutor.rewind(changed)
        return Report([], [])

    def _haul(self, event: Scanned) -> Report:
        if scan := self.scan:
            scan, notices = scan.followed_by(event), []
        else:
            assert self.intake.schema
            scan = Scan((event,), self.intake.schema, self._settings.seed)
            notices = scan.notices()
        self._hold(scan)
        self.closed_rows = scan.source.rows
        self.notices.extend(notices)
        return Report([], notices)

    def _act(self, number: int, action: Labelled | Skipped) -> int | None:
        if isinstance(action, Labelled):
            self._take_back(action.ids)
            if self._ranking:
                self._ranking.note_labels(action.ids, action.anomaly)
        elif self._ranking:
            self._ranking.note_skips(action.ids)
        return self.history.apply(number, action)

    def _close(self, table: Table) -> WindowReport:
        ids, window = range(self.closed_rows, self.closed_rows + len(table)), self.windows
        self.closed_rows, self.windows = ids.stop, window + 1
        held, drift, scores = self.holding, DriftReport(window), None
        if isinstance(held, Stream):
            self._tutor.learner()
            arrival, drift = held.take_window(table, ids, window)
            self._tutor.admit(arrival)
            self._ranking = None
            scores = self.ranking.lifted(self.learner.scores())[-len(table) :]
            self._retain(held, self._worth_keeping(held))
        elif self._settings.window:
            self._hold(Stream(table, self._settings))
            scores = self.ranking.lifted(self.learner.scores())
        elif isinstance(held, Batch):
            drift = held.compare(table, window)
            self._hold(held.grown(table, partial(self.log.memo, ids.stop)))
        else:
            self._hold(Batch(table, self._settings, partial(self.log.memo, ids.stop)))
        if drift.drifted:
            self.alerts.append(drift)
        return WindowReport(ids, drift, table, scores)

    def _hold(self, holding: Holding) -> None:
        self.holding, self._ranking = holding, None
        self._tutor = Tutor(self._factory, self.history, holding)

    def _worth_keeping(self, held: Stream) -> Ints:
        """Every labelled row, and a window's worth of the others. Skipped rows give way first."""
        ranking, room = self.ranking, self._settings.window or 0
        if self._settings.retain == "newest":
            merit = held.ids.astype(np.float64)
        else:
            merit = np.where(ranking.allowed, ranking.lifted(self.learner.priorities()), -np.inf)
        keep = ranking.verdicts != UNLABELLED
        keep[highest(merit, room, ~keep)] = True
        for row, cells in self._offers.items():
            if cells is None and not keep[position := held.positions([row])]:
                self._offers[row] = held.table.take(position)
        return np.flatnonzero(keep)

    def _retain(self, held: Stream, kept: Ints) -> None:
        held.retain(kept)
        self._tutor.retain(kept)
        self._ranking = None

    def _take_back(self, ids: list[int]) -> None:
        held = self.holding
        if isinstance(held, Stream) and (gone := [row for row in ids if not held.holds(row)]):
            self._tutor.learner()
            self._tutor.admit(held.take_back(self.rows(gone), gone, self.windows))
            self._retain(held, np.argsort(held.ids))

    def offer(self, ids: list[int]) -> None:
        """Remember rows that a stream offered, so that they can be labelled after it moves on."""
        if isinstance(self.holding, Stream):
            for row in ids:
                self._offers[row] = self._offers.pop(row, None)
            for row in list(self._offers)[: -max(KEPT_OFFERS, len(ids))]:
                del self._offers[row]

    def check(self, ids: list[int]) -> list[int]:
        """Refuse ids that name no row within reach."""
        for row in ids:
            if not 0 <= row < self.arrived:
                span = f"ids run from 0 to {self.arrived - 1}" if self.arrived else "add rows first"
                raise InputError(f"there is no row {row}; {span}")
            if row >= self.closed_rows:
                raise InputError(f"row {row} is in the window being filled; {FLUSH}")
            kept = self.scan or self.log.keeps_rows or row in self._offers
            if not (kept or self.held.holds(row)):
                raise InputError(f"the stream has let row {row} go; give a path to keep every row")
        return ids

    def rows(self, ids: list[int]) -> Table:
        """Rows that passed `check`, whether or not they are still held."""
        held = self.held
        if all(map(held.holds, ids)):
            return held.table.take(held.positions(ids))
        if self.scan and (absent := self.scan.lacking(ids)):
            found = gather(self.scan.source, np.array(absent))
            more = self.scan.followed_by(Scanned(found.rows, absent))
            return more.table.take(more.positions(ids))
        if len(ids) > 1:
            return Table.concat([self.rows([row]) for row in ids])
        cells = self._offers.get(ids[0])
        return self.intake.typing(self.log.row(ids[0])) if cells is None else cells


def _notices(report: WindowReport) -> list[str]:
    table, ids = report.table, report.ids
    notices = table.notes_from(ids.start)
    # The last row is the cheap test; nearly always it already differs.
    ends = table.take(np.array([0, len(table) - 1]))
    if len(table) > 1 and len(ends.copies(0)) and len(table.copies(0)) == len(table) - 1:
        where = f"rows {ids.start} to {ids.stop - 1}"
        notices.append(f"{where} are all equal in the columns learned from, so they score the same")
    return notices

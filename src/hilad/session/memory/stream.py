"""A stream holds its labelled rows and a window's worth of others, however many have passed."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from hilad.archive import ArchiveError
from hilad.compute import Floats, Ints, highest
from hilad.drift import DriftReport
from hilad.ensembles.forest import Leaves
from hilad.errors import InputError
from hilad.evidence import UNLABELLED
from hilad.features import Features
from hilad.learners.base import Arrival
from hilad.learners.registry import Factory
from hilad.session.events import Added, Revised, RowEvent
from hilad.session.labels import Labels
from hilad.session.log import Log
from hilad.session.memory.base import Memory, Prepared
from hilad.session.memory.index import RowIndex
from hilad.session.memory.intake import Intake
from hilad.session.memory.retained import Retained
from hilad.session.ranking import Fitted
from hilad.session.records import FingerprintCache, Fingerprinter, Fingerprints
from hilad.session.reports import Report, WindowReport
from hilad.session.revision import blank_columns, filled, retyped
from hilad.session.settings import Settings
from hilad.table import Column, Kind, Rows, Schema, Table, apply_schema

KEPT_OFFERS = 1024
FLUSH = "close the window with `hilad flush`, or flush() in Python"


class Stream(Memory):
    _saved = ("_index", "_intake", "_windows", "_held", "_before")

    def __init__(self, settings: Settings, factory: Factory, labels: Labels, log: Log) -> None:
        super().__init__(settings, factory, labels, log)
        assert settings.window
        self._index, self._windows = RowIndex(), 0
        self._intake = Intake(settings.reading, settings.window, self.schema)
        self._held: Retained | None = None
        # The last undoable add's number and first id, the memory before it, and the first lesson
        # that has changed since.
        self._before: tuple[int, int, bytes, float] | None = None
        # Rows lately offered, with the cells of those that have since been let go.
        self._offers: dict[int, Table | None] = {}
        self._fingerprints = FingerprintCache()

    @property
    def _retained(self) -> Retained:
        if self._held is None:
            raise InputError(f"no window has closed yet; add more rows, or {FLUSH}")
        return self._held

    @property
    def ids(self) -> Ints:
        return self._held.ids if self._held else np.empty(0, np.int64)

    @property
    def table(self) -> Table:
        return self._retained.table.given

    @cached_property
    def fitted(self) -> Fitted:
        return self._retained.fitted()

    @property
    def waiting(self) -> int:
        return self._intake.waiting

    def check(self, ids: list[int]) -> list[int]:
        for row in super().check(ids):
            if row >= self.arrived - self.waiting:
                raise InputError(f"row {row} is in the window being filled; {FLUSH}")
        for row in () if self.log.keeps_rows else self.absent(ids):
            if row not in self._offers:
                raise InputError(f"the stream has let row {row} go; give a path to keep every row")
        return ids

    def offer(self, ids: list[int]) -> None:
        if not self.log.keeps_rows:
            for row in ids:
                self._offers[row] = self._offers.pop(row, None)
            for row in list(self._offers)[: -max(KEPT_OFFERS, len(ids))]:
                del self._offers[row]

    def _fetch(self, ids: list[int]) -> Table:
        if not self.log.keeps_rows:
            return Table.concat([cells for row in ids if (cells := self._offers[row])])
        wanted, parts = np.array(ids), []
        while len(wanted):  # a piece at a time, and none that holds no wanted row
            found, rows = next(self._index.read(self.log, range(wanted[0], wanted[-1] + 1)))
            parts.append(self.typed(rows.take(wanted[wanted <= found[-1]] - found[0])))
            wanted = wanted[wanted > found[-1]]
        return Table.concat(parts)

    def arrivals(self, first: int = 0) -> Iterator[tuple[Ints, Table]]:
        closed = self.arrived - self.waiting
        if self.log.keeps_rows:
            for ids, rows in self._index.read(self.log, range(first, closed)):
                yield ids, self.typed(rows)
        elif self._held and (later := self.ids >= first).any():
            yield self.ids[later], self.table.take(later)
        if self.waiting and first < self.arrived:
            ids, intake = np.arange(closed, self.arrived), self._intake
            table = Table.concat(intake.typed) if intake.typed else self.typed(intake.rows)
            yield ids[ids >= first], table.take(ids >= first)

    def typed(self, rows: Rows) -> Table:
        """Until the first window has settled their kinds, the columns count as text."""
        names = (self._intake.untyped or [rows])[0].names
        texts = self.schema or Schema(tuple(Column(name, Kind.TEXT) for name in names))
        return apply_schema(texts, rows)

    def fingerprints(
        self, of: Fingerprinter, first: int = 0
    ) -> Iterator[tuple[Ints, Fingerprints]]:
        usual = self._fingerprinter()
        if not first and usual and of.cells == usual.cells and of.key in ((), usual.key):
            for ids, block in self._fingerprints.blocks(self.log, self._index.undone):
                if ids[0] == first and ids[-1] < self.arrived:
                    first += len(ids)
                    yield ids, block
        yield from super().fingerprints(of, first)

    def _fingerprinter(self) -> Fingerprinter | None:
        """What later rows are most likely to be compared by, long after these are let go."""
        key = self._settings.key
        return (
            Fingerprinter(key, self.schema.names, self.first_schema)
            if self.schema and (key or self.log.keeps_rows)
            else None
        )

    def _prepare(self, event: RowEvent) -> Prepared:
        if not isinstance(event, Added):
            intake, windows = self._intake.flushed()
        else:
            intake, windows = self._intake.adding(event.rows) if event.rows else (self._intake, [])
        return Prepared(intake.schema, (intake, windows))

    def _apply(self, number: int, event: RowEvent, prepared: Prepared) -> Report:
        first = self.arrived - self._intake.waiting
        if isinstance(event, Added) and (count := len(event.rows)):
            self._before = None
            if event.undoable and self._held:  # the first window's kinds are for good
                with suppress(ArchiveError):
                    self._before = number, self.arrived, super().save("_before"), math.inf
            self.arrived += count
            if event.replaces:
                self.replaced, self._ranking = np.append(self.replaced, event.replaces), None
        self.schema, (self._intake, windows) = prepared
        if not windows:
            return Report([], [])
        return Report.of([self._close(w, range(first, first := first + len(w))) for w in windows])

    def _close(self, table: Table, ids: range) -> WindowReport:
        window, self._windows = self._windows, self._windows + 1
        if fingerprinter := self._fingerprinter():
            self._fingerprints.note(ids.start, fingerprinter(table))
        if self._held is None:
            self._held, self.blank = Retained(table, self._settings), blank_columns(table)
            self._refit()
            drift = DriftReport(window).of_rows(ids, table, self._held.clock)
            return WindowReport(ids, drift, table, self._scores())
        assert self.schema
        _, table = self.learner, retyped(table, self.schema)
        features, drift = self._held.take_window(table, ids, window)
        self._admit(features, self._held.monitor.leaves, drift.trees, window)
        schema, names = filled(table, self.blank, self._settings.reading)
        if names:
            self.blank = tuple(name for name in self.blank if name not in names)
            self._retype(schema)
            table = retyped(table, schema)
        scores = self._scores()[-len(table) :]
        self._retain(self._worth_keeping())
        drift = drift.of_rows(ids, table, self._held.clock)
        return WindowReport(ids, drift, table, scores, tuple(self._held.notices(table)))

    def _retype(self, schema: Schema) -> None:
        self.schema, self._intake = schema, self._intake.retyped(schema)
        self._held = self._retained.revised(schema, self._settings)
        self._offers = {row: kept and retyped(kept, schema) for row, kept in self._offers.items()}
        self._refit()

    def _revise(self, event: Revised) -> None:
        self._before = None
        self._retype(event.schema)

    def _scores(self) -> Floats:
        return self.ranking.scores(self.learner)

    def _admit(self, new: Features, leaves: Leaves, trees: tuple[int, ...], window: int) -> None:
        self._moved()
        self.learners.admit(Arrival(self.fitted.pool, new, leaves, trees, window))

    def _retain(self, kept: Ints) -> None:
        self._retained.keep(kept)
        self._moved()
        self.learners.retain(self.fitted.pool, kept)

    def _moved(self) -> None:
        vars(self).pop("fitted", None)
        self._ranking = None

    def _worth_keeping(self) -> Ints:
        """Every labelled row, and a window's worth of the others. Skipped rows give way first."""
        ranking = self.ranking
        if self._settings.retain == "newest":
            merit = self.ids.astype(np.float64)
        else:
            merit = np.where(
                ranking.allowed, ranking.wild_first(self.learner.priorities()), -np.inf
            )
        keep = ranking.verdicts != UNLABELLED
        keep[highest(merit, self._intake.window, ~keep)] = True
        held = self.positions([row for row, cells in self._offers.items() if cells is None])
        for position in held[~keep[held]]:
            self._offers[int(self.ids[position])] = self.table.take(position[None])
        return np.flatnonzero(keep)

    def _hold(self, ids: list[int]) -> None:
        if gone := self.absent(ids):
            _ = self.learner
            features = self._retained.take_back(self.rows(gone), gone)
            leaves = self._retained.monitor.forest.route(features.columns)
            self._admit(features, leaves, (), self._windows)
            self._retain(np.argsort(self.ids))

    @property
    def undoable(self) -> tuple[int, range] | None:
        return self._before and (self._before[0], range(self._before[1], self.arrived))

    def _take_back(self, action: int) -> None:
        if self._before and action == self._before[0]:
            (_, first, saved, changed), self._before = self._before, None
            undone = range(first, self.arrived)
            self.restore(saved)
            self._index.take_back(undone)
            self._offers.clear()
            self._fingerprints.forget(self.arrived - self.waiting)
            if changed < math.inf:
                self.learners.rewind(int(changed))

    def _rewind(self, lesson: int) -> None:
        super()._rewind(lesson)
        if self._before:
            self._before = (*self._before[:3], min(self._before[3], lesson))

    def save(self, without: str = "") -> bytes:
        self._fingerprints.save(self.log, self._index.undone)
        return super().save(without)

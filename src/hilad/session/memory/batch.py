"""A batch holds every row. All is fitted to all of them, and only once something needs it."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Ints, generator
from hilad.drift import DriftReport, Monitor
from hilad.drift.monitor import FEWEST_TESTED
from hilad.ensembles.growing import grow_isolation
from hilad.features import Derivers, Encoder
from hilad.features.clock import find_clock
from hilad.learners.base import Pool
from hilad.learners.registry import Factory
from hilad.model import Fences
from hilad.session.events import Added, RowEvent
from hilad.session.labels import Labels
from hilad.session.log import CacheKey, Log
from hilad.session.memory.base import Memory, Prepared
from hilad.session.memory.index import RowIndex, typed_together
from hilad.session.ranking import Fitted
from hilad.session.reports import Report, WindowReport
from hilad.session.settings import Settings
from hilad.table import Rows, Table
from hilad.table.profile import Profile, level_profile, profile_of

TESTED_ROWS = 8192


class Batch(Memory):
    _saved = ("_index", "_adds", "_fences")

    def __init__(self, settings: Settings, factory: Factory, labels: Labels, log: Log) -> None:
        super().__init__(settings, factory, labels, log)
        self._index = RowIndex()
        # Four numbers an add: its own, its first id, the rows replaced before it, and if undoable.
        self._adds: list[int] = []
        self._fences: list[Fences] = []  # after the last add or two, if they are known
        self._untyped: list[Rows] = []  # the first rows, as a checkpoint leaves them
        self._typed: list[Table] = []

    @cached_property
    def ids(self) -> Ints:
        return np.arange(self.arrived)

    @cached_property
    def table(self) -> Table:
        assert self.schema
        earlier = [typed_together(self.schema, self._untyped)] if self._untyped else []
        self._untyped, self._typed = [], [Table.concat([*earlier, *self._typed])]
        return self._typed[0]

    @cached_property
    def fitted(self) -> Fitted:
        table, derivers = Derivers.plan(self.table, self._settings.context_of(self.table)).derive(
            self.table
        )
        profile, seed = profile_of(table), self._settings.seed
        features = (encoder := Encoder(profile, derivers)).encode(table)
        forest = grow_isolation(features.columns, generator(seed, "forest"))
        pool = Pool(features, features, forest, seed, memo=partial(self._memo, self._adds[-4]))
        fences = self._fenced(profile).without(derivers.unfenced)
        return Fitted(self.ids, table, table, derivers, encoder, fences, pool)

    def _fenced(self, profile: Profile | None = None) -> Fences:
        """Around the first rows, and then moved by each later add."""
        if not self._fences:
            edges = pairwise([*self._adds[1::4], self.arrived])
            whole = len(self._adds) == 4
            first, *later = [self.table] if whole else (self._slice(*edge) for edge in edges)
            fences = Fences.around(first, profile if profile and whole else profile_of(first))
            for table in later:
                fences = fences.after(table)
            self._fences = [fences]
        return self._fences[-1]

    def _slice(self, start: int, stop: int) -> Table:
        return self.table.take(np.arange(start, stop))

    def _memo(self, add: int, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        key = CacheKey("arrays", str(add), name)
        if stored := self.log.cached(key):
            return np.asarray(np.load(io.BytesIO(stored), allow_pickle=False))
        array = compute()
        if self.log.keeps_rows:
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            self.log.cache(key, buffer.getvalue())
        return array

    def arrivals(self, first: int = 0) -> Iterator[tuple[Ints, Table]]:
        if first < self.arrived:
            yield self.ids[first:], self._slice(first, self.arrived) if first else self.table

    def prepare(self, event: RowEvent) -> Prepared:
        if not (isinstance(event, Added) and len(event.rows)):
            return Prepared(self.schema)
        table = self.typed(event.rows)
        return Prepared(table.schema, table)

    def apply(self, number: int, event: RowEvent, prepared: Prepared) -> Report:
        self.schema, later = prepared
        if later is None:
            return Report([], [])
        assert isinstance(event, Added)
        ids = range(self.arrived, self.arrived + len(later))
        report = self._compare(later, ids, len(self._adds) // 4)
        if self.arrived:
            self._fences = [self._fenced(), self._fenced().after(later)]
        self._adds += [number, ids.start, len(self.replaced), event.undoable]
        self.arrived, self.replaced = ids.stop, np.append(self.replaced, event.replaces).astype(int)
        self._typed.append(later)
        self._refit()
        return Report.of([report])

    def _compare(self, later: Table, ids: range, window: int) -> WindowReport:
        """Test later rows against those held. No trees are named, as all are grown anew."""
        if min(self.arrived, len(later)) < FEWEST_TESTED:
            return WindowReport(
                ids, DriftReport(window).of_rows(ids, later, find_clock(later)), later
            )
        rng = generator(self._settings.seed, "comparison", window)
        old, new = (_sample(table, rng) for table in (self.table, later))
        context = self._settings.context_of(old)
        old, derivers = replace(Derivers.plan(old), context=context).derive(old)
        new, encoder = derivers.derive(new)[0], Encoder(profile_of(old), timeless=True)
        monitor = Monitor(old, encoder.encode(old), derivers, self._settings.seed, "none")
        drift = monitor.check(new, encoder.encode(new), window)
        # All the levels that are held count, and not just those of the sample.
        doubted = [later.schema[name] for name in encoder.unfamiliar(later)]
        found = (level_profile(self.table, c.name).unfamiliar(later) for c in doubted)
        drift = drift.of_rows(ids, later, context.clock or find_clock(later))
        return WindowReport(ids, drift, later, notices=tuple(filter(None, found)))

    @property
    def undoable(self) -> tuple[int, range] | None:
        number, first, _, undoable = self._adds[-4:] or (0, 0, 0, False)
        return (number, range(first, self.arrived)) if undoable else None

    def _take_back(self, action: int) -> None:
        number, first, replaced, _ = self._adds[-4:]
        if action != number:
            return
        self._index.take_back(range(first, self.arrived))
        if self.log.keeps_rows:
            self._read(first)
        else:
            self._typed = [self._slice(0, first)]
        self.arrived, self.replaced = first, self.replaced[:replaced]
        del self._adds[-4:], self._fences[-1:]
        self._refit()

    def restore(self, saved: bytes) -> None:
        super().restore(saved)
        self._read(self.arrived)  # now, so that a damaged file is refused before it is written to

    def _read(self, count: int) -> None:
        self._untyped = [rows for _, rows in self._index.read(self.log, range(count))]
        self._typed = []


def _sample(table: Table, rng: np.random.Generator) -> Table:
    if len(table) <= TESTED_ROWS:
        return table
    return table.take(np.sort(rng.choice(len(table), TESTED_ROWS, replace=False)))

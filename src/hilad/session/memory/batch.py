"""A batch holds every row. All is fitted to all of them, and only once something needs it."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Ints, generator
from hilad.drift import DriftReport, Monitor
from hilad.drift.monitor import FEWEST_TESTED
from hilad.ensembles.growing import grow_isolation
from hilad.features import Derivers, Encoder
from hilad.features.clock import find_clock
from hilad.learners.base import Pool
from hilad.learners.registry import Factory
from hilad.model import Fences
from hilad.session.events import Added, Revised, RowEvent
from hilad.session.labels import Labels
from hilad.session.log import CacheKey, Log
from hilad.session.memory.base import Memory, Prepared
from hilad.session.memory.index import RowIndex, typed_together
from hilad.session.ranking import Fitted
from hilad.session.reports import Report, WindowReport
from hilad.session.revision import blank_columns, filled, retyped
from hilad.session.settings import Settings
from hilad.table import Rows, Schema, Table
from hilad.table.profile import Profile, level_profile, profile_of

TESTED_ROWS = 8192


@archived()
class Add(NamedTuple):
    number: int
    first: int  # id
    replaced: int  # how many rows had been before it
    undoable: bool
    # The columns and the blank ones, if it filled any.
    before: tuple[Schema, tuple[str, ...]] | None


@dataclass
class _Arrays:
    """Costly arrays, kept in a log. A pool refers to this, and so not back to its memory."""

    log: Log

    def memo(self, generation: str, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        key = CacheKey("arrays", generation, name)
        if stored := self.log.cached(key):
            return np.asarray(np.load(io.BytesIO(stored), allow_pickle=False))
        array = compute()
        if self.log.keeps_rows:
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            self.log.cache(key, buffer.getvalue())
        return array


class Batch(Memory):
    _saved = ("_index", "_adds", "_revised", "_fences")

    def __init__(self, settings: Settings, factory: Factory, labels: Labels, log: Log) -> None:
        super().__init__(settings, factory, labels, log)
        self._index, self._arrays = RowIndex(), _Arrays(log)
        self._adds: list[Add] = []
        self._revised = 0, 0  # how many adds there were at the latest revision, and its count
        self._fences: list[Fences] = []  # after the last add or two, if they are known
        self._untyped: list[Rows] = []  # the first rows, as a checkpoint leaves them
        self._typed: list[Table] = []
        self._arriving: Table | None = None

    def move_to(self, log: Log) -> None:
        self.log = self._arrays.log = log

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
        context = self._settings.context_of(self.table)
        table, derivers = Derivers.plan(self.table, context).derive(self.table)
        profile, seed = profile_of(table), self._settings.seed
        features = (encoder := Encoder(profile, derivers)).encode(table)
        forest = grow_isolation(features.columns, generator(seed, "forest"))
        generation = f"{self._adds[-1].number}.{self._revised[1]}"
        pool = Pool(features, features, forest, seed, memo=partial(self._arrays.memo, generation))
        fences = self._fenced(profile).without(derivers.unfenced)
        return Fitted(self.ids, table, table, self.ids, derivers, encoder, fences, pool)

    def _fenced(self, profile: Profile | None = None) -> Fences:
        """Around all rows up to the last change of columns, and then moved by each later add."""
        if not self._fences:
            filling = (count for count, add in enumerate(self._adds, 1) if add.before)
            settled = max(1, self._revised[0], *filling)
            edges = pairwise([0, *(add.first for add in self._adds[settled:]), self.arrived])
            whole = len(self._adds) == settled
            first, *later = [self.table] if whole else (self._slice(*edge) for edge in edges)
            fences = Fences.around(first, profile if profile and whole else profile_of(first))
            for table in later:
                fences = fences.after(table)
            self._fences = [fences]
        return self._fences[-1]

    def _slice(self, start: int, stop: int) -> Table:
        return self.table.take(np.arange(start, stop))

    def arrivals(self, first: int = 0) -> Iterator[tuple[Ints, Table]]:
        if first < self.arrived:
            yield self.ids[first:], self._slice(first, self.arrived) if first else self.table

    def typed(self, rows: Rows) -> Table:
        """Rows are typed to check their key, and then asked for again to be added."""
        last = self._arriving
        if last is None or last.rows is not rows or (self.schema or last.schema) is not last.schema:
            last = self._arriving = super().typed(rows)
        return last

    def _prepare(self, event: RowEvent) -> Prepared:
        if not (isinstance(event, Added) and len(event.rows)):
            return Prepared(self.schema)
        table, names = self.typed(event.rows), set[str]()
        self._arriving = None
        if self.blank:
            schema, names = filled(table, self.blank, self._settings.reading)
            table = retyped(table, schema)
        return Prepared(table.schema, (table, names))

    def _apply(self, number: int, event: RowEvent, prepared: Prepared) -> Report:
        if prepared.work is None:
            return Report([], [])
        assert isinstance(event, Added)
        (later, names), before = prepared.work, None
        if names:
            before = self.table.schema, self.blank
            self._retype(later.schema)
        self.schema, ids = later.schema, range(self.arrived, self.arrived + len(later))
        report = self._compare(later, ids, len(self._adds))
        if not self.arrived:
            self.blank = blank_columns(later)
        elif names:
            self.blank = tuple(name for name in self.blank if name not in names)
        else:
            self._fences = [self._fenced(), self._fenced().after(later)]
        self._adds.append(Add(number, ids.start, len(self.replaced), event.undoable, before))
        self.arrived, self.replaced = ids.stop, np.append(self.replaced, event.replaces).astype(int)
        self._typed.append(later)
        self._refit()
        return Report.of([report])

    def _retype(self, schema: Schema) -> None:
        self.schema, self._fences = schema, []
        self._typed = [retyped(table, schema) for table in self._typed]
        self._refit()

    def _revise(self, event: Revised) -> None:
        self._retype(event.schema)
        self._revised = len(self._adds), self._revised[1] + 1
        self._adds[-1] = self._adds[-1]._replace(undoable=False)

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
        doubted = [
            later.schema[name] for name in encoder.unfamiliar(later) if name not in self.blank
        ]
        found = (level_profile(self.table, c.name).unfamiliar(later) for c in doubted)
        drift = drift.of_rows(ids, later, context.clock or find_clock(later))
        return WindowReport(ids, drift, later, notices=tuple(filter(None, found)))

    @property
    def undoable(self) -> tuple[int, range] | None:
        last = self._adds[-1] if self._adds else None
        return (last.number, range(last.first, self.arrived)) if last and last.undoable else None

    def _take_back(self, action: int) -> None:
        if action != (last := self._adds[-1]).number:
            return
        self._index.take_back(range(last.first, self.arrived))
        if self.log.keeps_rows:
            self._read(last.first)
        else:
            self._typed = [self._slice(0, last.first)]
        self.arrived, self.replaced = last.first, self.replaced[: last.replaced]
        del self._adds[-1], self._fences[-1:]
        if last.before:
            self._retype(last.before[0])
            self.blank = last.before[1]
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

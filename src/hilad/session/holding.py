"""The rows that a session holds: all of a batch, or a stream's bounded memory."""

from functools import cached_property

import numpy as np

from hilad.compute import Floats, Ints, generator, highest
from hilad.drift import DriftReport, Monitor
from hilad.drift.monitor import FEWEST_TESTED
from hilad.ensembles.growing import grow_isolation
from hilad.features import Derivers, Encoder, Features
from hilad.learners.base import Arrival, Memo, Pool
from hilad.model.fences import Fences
from hilad.session.settings import Settings
from hilad.table import Table
from hilad.table.profile import Profile, profile_of

RESERVOIR_ROWS = 4096
BATCH_TEST_ROWS = 8192


class Holding:
    ids: Ints  # ascending
    table: Table
    typical: Table
    fences: Fences
    derivers: Derivers
    encoder: Encoder
    pool: Pool
    weights: Floats | None = None  # how many rows each stands for, where some are a sample

    def derived(self, table: Table) -> Table:
        return self.derivers.derive(table)[0]

    def positions(self, ids: list[int]) -> Ints:
        return np.searchsorted(self.ids, np.array(ids, np.int64))

    def holds(self, row: int) -> bool:
        position = np.searchsorted(self.ids, row)
        return bool(position < len(self.ids) and self.ids[position] == row)


class Batch(Holding):
    """Everything is fitted to all the rows, and only once something needs it."""

    def __init__(
        self, table: Table, settings: Settings, memo: Memo, fences: Fences | None = None
    ) -> None:
        self.ids, self.table, self.typical = np.arange(len(table)), table, table
        self._settings, self._memo, self._earlier_fences = settings, memo, fences

    @cached_property
    def derivers(self) -> Derivers:  # type: ignore[override]
        return Derivers.plan(self.table)

    @cached_property
    def _profile(self) -> Profile:
        return profile_of(self.table)

    @cached_property
    def fences(self) -> Fences:  # type: ignore[override]
        return self._earlier_fences or Fences.around(self.table, self._profile)

    @cached_property
    def encoder(self) -> Encoder:  # type: ignore[override]
        derived = self.derived(self.table)
        return Encoder(self._profile if derived is self.table else profile_of(derived))

    @cached_property
    def pool(self) -> Pool:  # type: ignore[override]
        features, seed = self.encoder.encode(self.derived(self.table)), self._settings.seed
        forest = grow_isolation(features.columns, generator(seed, "forest"))
        return Pool(features, features, forest, seed, memo=self._memo)

    def grown(self, later: Table, memo: Memo) -> "Batch":
        table = Table.concat([self.table, later])
        return Batch(table, self._settings, memo, self.fences.after(later))

    def compare(self, later: Table, window: int) -> DriftReport:
        """Test later rows against those held. No trees are named, as all are grown anew."""
        if min(len(self.table), len(later)) < FEWEST_TESTED:
            return DriftReport(window)
        rng = generator(self._settings.seed, "comparison", window)
        old, new = (_sample(table, rng) for table in (self.table, later))
        derivers = Derivers.plan(old)
        old, new = derivers.derive(old)[0], derivers.derive(new)[0]
        encoder = Encoder(profile_of(old), timeless=True)
        monitor = Monitor(old, encoder.encode(old), self._settings.seed, "none")
        return monitor.check(new, encoder.encode(new), window)


def _sample(table: Table, rng: np.random.Generator) -> Table:
    if len(table) <= BATCH_TEST_ROWS:
        return table
    return table.take(np.sort(rng.choice(len(table), BATCH_TEST_ROWS, replace=False)))


class Stream(Holding):
    """The encoding is fixed by the first window. A reservoir remembers what is typical."""

    def __init__(self, table: Table, settings: Settings) -> None:
        profile = profile_of(table)
        self.ids, self.table, self._seed = np.arange(len(table)), table, settings.seed
        self.fences, self.derivers = Fences.around(table, profile), Derivers.plan(table)
        self.encoder = Encoder(profile_of(self.derived(table)), timeless=True)
        features = self.encoder.encode(self.derived(table))
        self._monitor = Monitor(self.derived(table), features, settings.seed, settings.drift)
        self.typical, self._tickets = table.take(self.ids[:0]), np.empty(0)
        self._background = features.take(self.ids[:0])
        self._sample(table, features, 0)
        self._hold(features)

    def _hold(self, features: Features) -> None:
        self.pool = Pool(features, self._background, self._monitor.forest, self._seed, stream=True)

    def _sample(self, table: Table, features: Features, window: int) -> None:
        """Every row draws a ticket, and the highest tickets so far make the reservoir."""
        drawn = generator(self._seed, "reservoir", window).random(len(table))
        tickets = np.concatenate([self._tickets, drawn])
        kept = highest(tickets, RESERVOIR_ROWS)
        self._tickets = tickets[kept]
        self.typical = Table.concat([self.typical, table]).take(kept)
        self._background = self._background.followed_by(features).take(kept)

    def take_window(self, table: Table, ids: range, window: int) -> tuple[Arrival, DriftReport]:
        features = self.encoder.encode(self.derived(table))
        report = self._monitor.check(self.derived(table), features, window)
        self._sample(table, features, window)
        self.fences = self.fences.after(table)
        self._append(table, features, np.arange(ids.start, ids.stop))
        return Arrival(self.pool, features, self._monitor.leaves, report.trees, window), report

    def take_back(self, table: Table, ids: list[int], window: int) -> Arrival:
        """Hold again rows that were let go. `retain` then puts them in order."""
        features = self.encoder.encode(self.derived(table))
        self._append(table, features, np.array(ids))
        return Arrival(self.pool, features, self.pool.forest.route(features.columns), (), window)

    def _append(self, table: Table, features: Features, ids: Ints) -> None:
        self.ids, self.table = np.concatenate([self.ids, ids]), Table.concat([self.table, table])
        self._hold(self.pool.features.followed_by(features))

    def retain(self, kept: Ints) -> None:
        self.ids, self.table = self.ids[kept], self.table.take(kept)
        self._hold(self.pool.features.take(kept))

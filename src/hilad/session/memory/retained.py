"""The rows that a stream retains, with what it knows of all that have passed."""

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints, generator, highest
from hilad.drift import DriftReport, Monitor
from hilad.features import Derivers, Encoder, Features
from hilad.features.clock import find_clock
from hilad.learners.base import Pool
from hilad.model import Fences
from hilad.session.ranking import Fitted
from hilad.session.settings import Settings
from hilad.table import Table
from hilad.table.profile import profile_of

RESERVOIR_ROWS = 4096


@archived()
class Retained:
    """The first window fixes the encoding. A reservoir remembers what is typical."""

    def __init__(self, first: Table, settings: Settings) -> None:
        planned = Derivers.plan(first, settings.context_of(first), stream=True)
        self.table, self._derivers = planned.derive(first)
        self.ids, self._seed, profile = np.arange(len(first)), settings.seed, profile_of(self.table)
        self._fences = Fences.around(first, profile).without(planned.unfenced)
        self._encoder = Encoder(profile, planned, timeless=True)
        self._features = self._encoder.encode(self.table)
        self.monitor = Monitor(self.table, self._features, planned, settings.seed, settings.drift)
        self.clock = planned.context.clock or find_clock(first)
        self._noticed: set[str] = set()
        self._typical, self._tickets = self.table.take(self.ids[:0]), np.empty(0)
        self._background = self._features.take(self.ids[:0])
        self._sample(self.table, self._features, 0)

    def fitted(self) -> Fitted:
        pool = Pool(self._features, self._background, self.monitor.forest, self._seed, stream=True)
        rows = self.ids, self.table, self._typical
        return Fitted(*rows, self._derivers, self._encoder, self._fences, pool)

    def take_window(self, window: Table, ids: range, number: int) -> tuple[Features, DriftReport]:
        table, self._derivers = self._derivers.derive(window)
        features = self._append(table, np.arange(ids.start, ids.stop))
        report = self.monitor.check(table, features, number)
        self._sample(table, features, number)
        self._fences = self._fences.after(window)
        return features, report

    def notices(self, window: Table) -> list[str]:
        """Once for each column, as the encoding stays that of the first window."""
        found = self._encoder.unfamiliar(window)
        fresh = [text for name, text in found.items() if name not in self._noticed]
        self._noticed |= found.keys()
        return fresh

    def take_back(self, table: Table, ids: list[int]) -> Features:
        """Hold again rows that were let go. `keep` then puts them in order."""
        return self._append(self._derivers.applied(table), np.array(ids))

    def keep(self, positions: Ints) -> None:
        self.ids, self.table = self.ids[positions], self.table.take(positions)
        self._features = self._features.take(positions)

    def _append(self, table: Table, ids: Ints) -> Features:
        features = self._encoder.encode(table)
        self.ids, self.table = np.concatenate([self.ids, ids]), Table.concat([self.table, table])
        self._features = self._features.followed_by(features)
        return features

    def _sample(self, table: Table, features: Features, window: int) -> None:
        """Every row draws a ticket, and the highest tickets so far make the reservoir."""
        drawn = generator(self._seed, "reservoir", window).random(len(table))
        tickets = np.concatenate([self._tickets, drawn])
        kept = highest(tickets, RESERVOIR_ROWS)
        self._tickets = tickets[kept]
        self._typical = Table.concat([self._typical, table]).take(kept)
        self._background = self._background.followed_by(features).take(kept)

"""The rows that a stream retains, with what it knows of all that have passed."""

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints, generator, highest
from hilad.drift import POLICIES, DriftReport
from hilad.features import Context, Derivers, Encoder, Features
from hilad.features.clock import find_clock
from hilad.features.trails import History, Trail
from hilad.learners.base import Pool
from hilad.model import Fences
from hilad.session.ranking import Fitted
from hilad.session.revision import retyped
from hilad.session.settings import Settings
from hilad.table import Schema, Table
from hilad.table.derived import DerivedTable
from hilad.table.profile import profile_of

RESERVOIR_ROWS = 4096


@archived()
class Retained:
    """The first window fixes the encoding. A reservoir remembers what is typical."""

    def __init__(self, first: Table, settings: Settings, context: Context | None = None) -> None:
        planned = Derivers.plan(first, context or settings.context_of(first), stream=True)
        self.table, self._derivers = planned.derive(first)
        self.ids, self._seed, profile = np.arange(len(first)), settings.seed, profile_of(self.table)
        self._fences = Fences.around(first, profile).without(planned.unfenced)
        self._encoder = Encoder(profile, planned, timeless=True)
        self._features = self._encoder.encode(self.table)
        self.monitor = POLICIES[settings.drift](self.table, self._features, planned, settings.seed)
        self.clock = planned.context.clock or find_clock(first)
        self._latest, self._window = first, settings.window or 0  # the last rows, all in a row
        self._noticed: set[str] = set()
        self._typical, self._tickets = self.table.take(self.ids[:0]), np.empty(0)
        self._background, self._typical_ids = self._features.take(self.ids[:0]), self.ids[:0]
        self._sample(self.table, self._features, self.ids, 0)

    def revised(self, schema: Schema, settings: Settings) -> "Retained":
        """Begun again from the latest rows, with the history that the new columns leave valid."""
        latest, old = retyped(self._latest, schema), self._derivers
        changed = {c.name for c in schema.columns if c.kind is not self.table.schema[c.name].kind}
        context = old.context
        tying = {*context.entities, *context.timed, *(context.series or ())}
        stands = not any(name in changed or schema[name].ignored for name in tying)
        twin = Retained(latest, settings, context if stands and tying else None)
        pasts = [_inherited(new, old.histories, changed) for new in twin._derivers.histories]
        twin._derivers = derivers = twin._derivers.knowing(pasts)
        earlier = {column for column in old.history_columns if not changed & {*column.derived_from}}

        def carried(table: Table) -> Table:
            """A row's history is long gone, so it keeps the values that it was given then."""
            fresh = derivers.applied(retyped(table, schema))
            if not (isinstance(fresh, DerivedTable) and isinstance(table, DerivedTable)):
                return fresh
            values = {
                c.name: (table if c in earlier else fresh).values(c.name) for c in derivers.derived
            }
            return DerivedTable(fresh.given, fresh.schema, values)

        twin.ids, twin.table, twin._typical = self.ids, carried(self.table), carried(self._typical)
        twin._features, twin._background = map(twin._encoder.encode, (twin.table, twin._typical))
        twin._tickets, twin._noticed = self._tickets, self._noticed
        twin._typical_ids = self._typical_ids
        usual = Table.concat([latest, twin._typical.given])
        fences = Fences.around(usual, profile_of(usual)).without(derivers.unfenced)
        twin._fences = fences.after(twin.table.given)
        return twin

    def fitted(self) -> Fitted:
        pool = Pool(self._features, self._background, self.monitor.forest, self._seed, stream=True)
        rows = self.ids, self.table, self._typical, self._typical_ids
        return Fitted(*rows, self._derivers, self._encoder, self._fences, pool)

    def take_window(self, window: Table, ids: range, number: int) -> tuple[Features, DriftReport]:
        table, self._derivers = self._derivers.derive(window)
        features = self._append(table, np.arange(ids.start, ids.stop))
        report = self.monitor.check(table, features, number)
        self._sample(table, features, np.arange(ids.start, ids.stop), number)
        self._fences = self._fences.after(window)
        short = max(0, min(self._window - len(window), len(self._latest)))
        earlier = [self._latest.take(np.arange(-short, 0) + len(self._latest))] if short else []
        self._latest = Table.concat([*earlier, window])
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

    def _sample(self, table: Table, features: Features, ids: Ints, window: int) -> None:
        """Every row draws a ticket, and the highest tickets so far make the reservoir."""
        drawn = generator(self._seed, "reservoir", window).random(len(table))
        tickets = np.concatenate([self._tickets, drawn])
        kept = highest(tickets, RESERVOIR_ROWS)
        self._tickets = tickets[kept]
        self._typical_ids = np.concatenate([self._typical_ids, ids])[kept]
        self._typical = Table.concat([self._typical, table]).take(kept)
        self._background = self._background.followed_by(features).take(kept)


def _inherited(new: History, others: list[History], changed: set[str]) -> Trail | None:
    """The past of the same entities, with gaps in the columns that it did not hold as they are."""
    named = {*new.key, *(new.clock.sources if new.clock else ())}
    for old in () if named & changed else others:
        if (type(old), old.key, old.clock) == (type(new), new.key, new.clock) and old.past:
            numbers = np.full((len(new.numbers), old.past.rows), np.nan)
            levels = np.zeros((len(new.levels), old.past.rows), np.uint64)
            for into, names, held, known in (
                (numbers, new.numbers, old.past.numbers, old.numbers),
                (levels, new.levels, old.past.levels, old.levels),
            ):
                for place, name in enumerate(names):
                    if name in known and name not in changed:
                        into[place] = held[known.index(name)]
            return old.past._replace(numbers=numbers, levels=levels)
    return new.past

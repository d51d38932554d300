"""Decide whether later rows differ from the reference rows enough to tell the analyst."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from hilad.archive import archived
from hilad.drift.columns import Change, ColumnShift, Usual, usual
from hilad.drift.significance import permutation_test
from hilad.drift.watched import Watch
from hilad.ensembles.growing import grow_isolation
from hilad.features.encoder import Features, Role
from hilad.table import Table

FALSE_ALERTS = 0.001  # of the windows, by each of the two tests
NAMED = 0.001  # once there is drift, the chance that a calm column is named too
FAR = 0.75  # a change in share that counts even in a column that wanders, if the trees see it


@archived()
@dataclass(frozen=True, eq=False)
class Reference:
    table: Table
    features: Features
    watches: dict[str, Watch]

    @cached_property
    def _columns(self) -> dict[str, Usual]:
        return {name: usual(self.table, name, watch) for name, watch in self.watches.items()}

    def compare(
        self, table: Table, features: Features, suspect: bool, rng: np.random.Generator
    ) -> tuple[ColumnShift, ...] | None:
        """None if there is no drift, and else the columns that moved, most first.

        Only `suspect` rows, which the trees find changed, are tested in all columns at once.
        """
        found = [list(column.changes(table)) for column in self._columns.values()]
        least = min((change.p_value for change in chain(*found)), default=1.0)
        far = any(map(_is_far, chain(*found)))
        if least * len(found) > FALSE_ALERTS and not (
            suspect and (far or self._differ(features, rng))
        ):
            return None
        named = [[c for c in changes if c.p_value <= NAMED or _is_far(c)] for changes in found]
        if not any(named):
            named = [[c for c in changes if c.p_if_independent <= NAMED] for changes in found]
        return tuple(sorted(map(_widest, filter(None, named)), key=lambda shift: -shift.distance))

    def _differ(self, features: Features, rng: np.random.Generator) -> bool:
        # Rarities and tags were counted on the first rows, so they change with any new ones.
        steady = [
            place
            for place, feature in enumerate(features.layout)
            if feature.role not in (Role.RARITY, Role.TAG)
            and feature.column in self._columns
            and self._columns[feature.column].steady
        ]
        if not steady:
            return False
        before, after = self.features.columns[steady], features.columns[steady]
        forest = grow_isolation(np.hstack([before, after]), rng)
        return (
            permutation_test(forest, forest.route(before), forest.route(after), rng) <= FALSE_ALERTS
        )


def _is_far(change: Change) -> bool:
    return change.shift.distance >= FAR and change.p_if_independent <= NAMED


def _widest(changes: list[Change]) -> ColumnShift:
    return max((change.shift for change in changes), key=lambda shift: shift.distance)

"""Rows that lie far outside everything seen, which come first under every method.

To a tree, or any model built on ranks, an age of twenty billion looks like an age of a hundred. A
fence stands well beyond each column's values, and a row past one is *wild*. Dismissing a wild row
moves the fence out beyond it, so a harmless quirk costs one query.

A new level is no such leap. Only in a column with a short, settled list of levels does it stand
above the rows held, and even there below far-out numbers. Elsewhere the learner weighs it by its
rarity.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, in_parallel, kernel
from hilad.features.encoder import MOST_FLAGGED_LEVELS
from hilad.table import Table
from hilad.table.centred import Centred, as_floats
from hilad.table.profile import LARGEST, LevelProfile, NumberProfile, Profile
from hilad.table.times import are_periods

MARGIN = 30.0  # a fence stands this many times farther from the centre than any tame value
RARE_NOVELTY = 0.01  # in a settled list, at most this share of the rows brought a new level
NEW_LEVEL = 0.15  # its excess, where that of a wild number is at least 1
OUTLYING = 5.0  # a number so many times farther out than any tame one outranks any level
COMMON_SHARE, COMMON_LEAST, COMMON_TOTAL = 0.25, 10, 100
THREAD_CELLS = 500_000


@archived()
@dataclass(frozen=True)
class _NumberFence:
    name: str
    centre: float
    reach: float  # the largest tame distance from the centre
    gaps_tame: bool
    breaches: int = 0

    def _distances(self, table: Table) -> Floats:
        values, centre = as_floats(table, self.name, self.centre)
        with np.errstate(over="ignore"):
            return np.where(
                np.isfinite(values), np.minimum(np.abs(values - centre), LARGEST), np.nan
            )

    def excess(self, table: Table) -> Floats:
        return _Enclosure([self], MARGIN).excess(table)

    def accepting(self, table: Table, rows: Bools) -> "_NumberFence":
        distances = self._distances(table)[rows]
        reach = float(np.fmax.reduce(distances, initial=self.reach))
        return replace(
            self, reach=reach, gaps_tame=self.gaps_tame or bool(np.isnan(distances).any())
        )

    def passing(self, table: Table) -> "_NumberFence | None":
        """The fence after these rows, if their extremes show all of them to be tame."""
        values, centre = as_floats(table, self.name, self.centre)
        farthest = max(float(values.max()) - centre, centre - float(values.min()))
        if farthest <= self.reach:
            return self
        return (
            replace(self, reach=farthest) if farthest <= min(MARGIN * self.reach, LARGEST) else None
        )

    def fitted(self, table: Table, sample: Floats) -> "_NumberFence":
        """Reach outward from the bulk of the first rows, up to the first leap of `MARGIN`."""
        bulk = float(sample[int(0.95 * (len(sample) - 1))]) or _middle(sample[sample > 0])
        if not self.reach or self.reach <= MARGIN * bulk:
            return self
        distances = self._distances(table)
        bulk = bulk or _middle(distances[distances > 0])
        tail = np.concatenate([[bulk], np.sort(distances[distances > bulk])])
        leaps = np.flatnonzero(tail[1:] / MARGIN > tail[:-1])
        return replace(self, reach=float(tail[leaps[0]]), breaches=1) if len(leaps) else self


@archived()
@dataclass(frozen=True)
class _LevelFence:
    name: str
    known: frozenset[str | None] | None  # None where new categories are no surprise
    breaches: int = 0

    def excess(self, table: Table) -> Floats:
        if self.known is None:
            return np.zeros(len(table))
        codes, levels = table.categories(self.name)
        return np.array([NEW_LEVEL * (n not in self.known) for n in [*levels, None]]).take(codes)

    def passing(self, table: Table) -> "_LevelFence | None":
        return None if self.excess(table).any() else self

    def accepting(self, table: Table, rows: Bools) -> "_LevelFence":
        return replace(self, known=None) if self.excess(table)[rows].any() else self


class _Enclosure:
    """Several fences, made ready to be tested together.

    A number more than `tolerated` times farther out than any tame one has an excess. Short of
    `MARGIN`, that lies between a new level's and a wild number's.
    """

    def __init__(self, fences: Sequence[_NumberFence | _LevelFence], tolerated: float) -> None:
        numbers = [f for f in fences if isinstance(f, _NumberFence)]
        self._levels = [f for f in fences if isinstance(f, _LevelFence) and f.known is not None]
        self._numbers = Centred([f.name for f in numbers], [f.centre for f in numbers])
        reaches = np.array([f.reach for f in numbers], np.float64)
        self._terms = reaches, np.array([not f.gaps_tame for f in numbers], np.float64), tolerated
        self._thread_rows = 1 + THREAD_CELLS // max(len(numbers), 1)

    def excess(self, table: Table) -> Floats:
        """Each row's largest."""
        largest = np.zeros(rows := len(table))
        for block in self._numbers.blocks(table):
            work = partial(_raise_to_excess, *block, *self._terms, largest)
            in_parallel(work, rows, self._thread_rows)
        for fence in self._levels:
            np.maximum(largest, fence.excess(table), out=largest)
        return largest


@kernel
def _raise_to_excess(
    block: Floats,
    places: Ints,
    centres: Floats,
    reaches: Floats,
    gap_excesses: Floats,
    tolerated: float,
    largest: Floats,
    first: int,
    last: int,
) -> None:
    for fence in range(len(places)):
        if places[fence] < 0:
            continue
        values, centre, reach = block[places[fence], first:last], centres[fence], reaches[fence]
        near = min(tolerated * reach, LARGEST)
        for row in range(len(values)):
            distance = abs(values[row] - centre)
            if distance <= near:
                continue
            distance, excess = min(distance, LARGEST), 0.0
            if not abs(values[row]) <= LARGEST:
                excess = gap_excesses[fence]
            elif distance > MARGIN * reach:
                excess = math.log10(distance) - math.log10(reach) if reach else 1.0
            elif distance > near:
                excess = distance / (MARGIN * reach)
            largest[first + row] = max(largest[first + row], excess)


@archived()
@dataclass(frozen=True)
class Fences:
    fences: tuple[_NumberFence | _LevelFence, ...]

    @classmethod
    def around(cls, table: Table, profile: Profile) -> "Fences":
        """Fence a table's own columns. `profile` may be that of its derived ones as well."""
        names = (column.name for column in table.schema.encoded)
        return cls(tuple(_first_fence(name, profile[name], table) for name in names))

    def without(self, names: Collection[str]) -> "Fences":
        """Their levels are still there to be new, so a far-out number must still outrank them."""
        kept = (f for f in self.fences if f.name not in names or isinstance(f, _LevelFence))
        return Fences(tuple(_LevelFence(f.name, None) if f.name in names else f for f in kept))

    def excess(self, table: Table) -> Floats:
        """Per row: 0 if it is tame. A wild number has 1 or more, and 1 more for each tenfold."""
        return self._all.excess(table)

    def held_excess(self, table: Table) -> Floats:
        """`excess`, quicker, for rows that went through `around` or `after`."""
        return _Enclosure([fence for fence in self.fences if fence.breaches], MARGIN).excess(table)

    @cached_property
    def _all(self) -> _Enclosure:
        has_levels = any(isinstance(fence, _LevelFence) for fence in self.fences)
        return _Enclosure(self.fences, OUTLYING if has_levels else MARGIN)

    def after(self, table: Table) -> "Fences":
        """Move out past new rows that are tame, and past wild ones that have become common."""
        moved = []
        for fence in self.fences:
            if not fence.breaches and (unbreached := fence.passing(table)):
                moved.append(unbreached)
                continue
            wild = fence.excess(table) > 0
            count = int(wild.sum())
            common = count > max(COMMON_LEAST, COMMON_SHARE * len(table))
            common |= fence.breaches > COMMON_TOTAL
            accepted = fence.accepting(table, ~wild | common)
            moved.append(replace(accepted, breaches=1 if common else fence.breaches + count))
        return Fences(tuple(moved))

    def dismissing(self, table: Table) -> "Fences":
        """Move out past rows that the analyst found harmless."""
        everything = np.ones(len(table), bool)
        return Fences(tuple(fence.accepting(table, everything) for fence in self.fences))


def _first_fence(
    name: str, profile: NumberProfile | LevelProfile, table: Table
) -> _NumberFence | _LevelFence:
    if isinstance(profile, NumberProfile):
        reach = max(profile.below, profile.above)
        fence = _NumberFence(name, profile.centre, reach, profile.finite < profile.rows)
        return fence.fitted(table, profile.distances)
    levels = frozenset(profile.counts)
    settled = len(levels) <= min(MOST_FLAGGED_LEVELS, 1 + RARE_NOVELTY * profile.rows)
    return _LevelFence(name, levels if settled and not are_periods(profile.counts) else None)


def _middle(values: Floats) -> float:
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle]) if len(values) else 0.0

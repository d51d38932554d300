"""Encode a typed table as the numbers that ensembles and learners see."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles, in_parallel, kernel
from hilad.features.derivers import Derivers
from hilad.features.habits import FEWEST_ROWS
from hilad.features.side import Side, SidePlan
from hilad.table.centred import Centred
from hilad.table.profile import LevelProfile, NumberProfile, Profile
from hilad.table.schema import Derivation, Kind
from hilad.table.table import Table
from hilad.table.times import are_periods

FARTHEST = 1e12  # in units of a column's spread; its square still fits a float32
MOST_FLAGGED_LEVELS = 16
COMMON_LEVEL = 0.005
RARE_PLACE = 0.1  # of the commonest level on a scale
COMMON_GAPS = 0.01
SCALINGS: dict[str, Callable[..., Any]] = {
    "none": np.positive,
    "log": np.log2,
    "log1p": np.log1p,
    "asinh": np.arcsinh,
    "few": lambda counts, out: np.fmax(np.log2(FEWEST_ROWS / counts), 0, out=out),
}
FARTHEST_SCALED = 100.0
LEAST_LOG = 1.0  # a hundredth of the usual is no stranger than a half
THREAD_CELLS = 500_000


@archived()
class Role(StrEnum):
    VALUE = "value"  # (number - centre) / scale
    GAP = "gap"  # 1 where the cell is empty
    LEVEL = "level"  # 1 where the cell holds one common category
    RARITY = "rarity"  # 0 for the commonest category, up to 1 for one never seen
    TAG = "tag"  # a fixed number in (0, 1] for each category without a flag, else 0
    PLACE = "place"  # from 0 to 1, on a scale that the column itself fixes


@archived()
@dataclass(frozen=True)
class Feature:
    """Where one feature comes from."""

    column: str
    role: Role
    centre: float = 0.0
    scale: float = 1.0
    level: str | None = None  # of a LEVEL feature; None flags the gaps
    alarm: float = 0.0  # as in `Derivation`


@archived()
@dataclass(frozen=True)
class Features:
    """Encoded rows: always finite, and the same whatever a column's unit or offset."""

    columns: Singles  # (features, rows), C-contiguous
    layout: tuple[Feature, ...]
    side: Side | None = None

    def __len__(self) -> int:
        return int(self.columns.shape[1])

    @property
    def rows(self) -> Singles:
        """The same numbers as a (rows, features) view."""
        return self.columns.T

    def take(self, positions: Ints) -> "Features":
        side = self.side and self.side._replace(values=self.side.values.take(positions, axis=1))
        return Features(self.columns.take(positions, axis=1), self.layout, side)

    def followed_by(self, later: "Features") -> "Features":
        side = self.side
        if side and later.side:
            side = side._replace(values=np.concatenate([side.values, later.side.values], axis=1))
        return Features(np.concatenate([self.columns, later.columns], axis=1), self.layout, side)


@archived()
class Encoder:
    """Fixes the features from the first rows' profile, then encodes each row on its own.

    With `timeless`, a column of rising times counts only through the columns derived from it: on a
    stream its value would make every window look like drift.
    """

    def __init__(
        self, profile: Profile, derivers: Derivers | None = None, *, timeless: bool = False
    ) -> None:
        derivers = derivers or Derivers()
        # The parts of a column stay beside it, so that rules name them in the table's order.
        places, muted = {name: place for place, name in enumerate(profile)}, derivers.stands_for
        ordered = sorted(profile.values(), key=lambda each: places[each.column.whole])
        self._plans = [_plan(each, timeless) for each in ordered if each.column.name not in muted]
        if not any(plan.layout for plan in self._plans):
            self._plans = Encoder(profile)._plans  # a clock is all there is
        self.layout = tuple(feature for plan in self._plans for feature in plan.layout)
        self._starts = np.cumsum([0, *(len(plan.layout) for plan in self._plans)]).tolist()
        self._side = SidePlan.of(derivers, timeless)

    @cached_property
    def _numbers(self) -> "_NumberPlans":
        placed = zip(self._plans, self._starts, strict=False)
        return _NumberPlans([(plan, at) for plan, at in placed if isinstance(plan, _NumberPlan)])

    @cached_property
    def _others(self) -> "list[tuple[_LevelPlan | _PlacePlan | _ScaledPlan, slice]]":
        spans = zip(self._plans, map(slice, self._starts, self._starts[1:]), strict=True)
        return [(plan, span) for plan, span in spans if not isinstance(plan, _NumberPlan)]

    def encode(self, table: Table) -> Features:
        columns = np.empty((len(self.layout), rows := len(table)), np.float32)
        thread_columns = 1 + THREAD_CELLS // max(rows, 1)

        def fill(first: int, last: int) -> None:
            for plan, span in self._others[first:last]:
                plan.fill(table, columns[span])

        self._numbers.fill(table, columns, thread_columns)
        if self._others:
            in_parallel(fill, len(self._others), thread_columns)
        return Features(columns, self.layout, self._side.encode(table) if self._side else None)

    def unfamiliar(self, table: Table) -> dict[str, str]:
        """A notice for each given category in which most of these rows have a new level."""
        profiles = (plan.profile for plan in self._plans if isinstance(plan, _LevelPlan))
        given = (each for each in profiles if not each.column.derivation)
        return {each.column.name: text for each in given if (text := each.unfamiliar(table))}


def _plan(
    profile: NumberProfile | LevelProfile, timeless: bool
) -> "_NumberPlan | _LevelPlan | _PlacePlan | _ScaledPlan":
    column = profile.column
    if column.derivation and column.derivation.scaling:
        return _ScaledPlan(column.name, column.derivation)
    if column.derivation and (column.derivation.period or column.derivation.scale):
        return _PlacePlan(column.name, column.derivation, profile)
    if isinstance(profile, NumberProfile):
        return _NumberPlan(column.name, profile, timeless)
    return _LevelPlan(column.name, profile)


@archived()
class _NumberPlan:
    def __init__(self, name: str, profile: NumberProfile, timeless: bool) -> None:
        self._name, self._centre = name, profile.centre
        centre, scale = float(profile.centre), profile.spread
        self.layout: list[Feature] = []
        if not (timeless and profile.kind is Kind.TIME and profile.rising):
            self.layout.append(Feature(name, Role.VALUE, centre, scale))
        if profile.gaps:
            self.layout.append(Feature(name, Role.GAP))
        # Infinity, and a gap where gaps are rare, stand just outside the range: any tree that
        # cuts off the extremes then cuts them off too. A common gap is ordinary.
        self._top = min(profile.above / scale + 1, FARTHEST)
        self._bottom = -min(profile.below / scale + 1, FARTHEST)
        self._gap = 0.0 if profile.gaps >= COMMON_GAPS * profile.rows else self._bottom


class _NumberPlans:
    """All the plain numbers, each with the place of its first feature, to be filled at once."""

    def __init__(self, placed: Sequence[tuple[_NumberPlan, int]]) -> None:
        self._numbers = Centred([p._name for p, _ in placed], [p._centre for p, _ in placed])
        features, terms = list[int](), list[float]()
        for plan, place in placed:
            value, flag, scale = -1, -1, 1.0
            for at, feature in enumerate(plan.layout, place):
                if feature.role is Role.VALUE:
                    value, scale = at, feature.scale
                else:
                    flag = at
            features += value, flag
            terms += scale, plan._gap, plan._bottom, plan._top
        self._features = np.array(features, np.int64).reshape(-1, 2)
        self._terms = np.array(terms, np.float64).reshape(-1, 4)

    def fill(self, table: Table, out: Singles, thread_columns: int) -> None:
        for block in self._numbers.blocks(table):
            work = partial(_standardise, *block, self._terms, self._features, out)
            in_parallel(work, len(self._terms), thread_columns)


@archived()
class _PlacePlan:
    """A gap takes an ordinary place, as the column that this one comes from already flags it."""

    def __init__(
        self, name: str, derivation: Derivation, profile: NumberProfile | LevelProfile
    ) -> None:
        self._name, self._derivation = name, derivation
        self.layout, self._rarities = [Feature(name, Role.PLACE)], {}
        if isinstance(profile, LevelProfile):  # a place does not show that Sundays are rare
            counts = np.array([profile.counts.get(level, 0) for level in derivation.scale])
            if (rare := counts < RARE_PLACE * counts.max()).any():
                rarities = _rarity(counts, counts.max()) * rare
                self._rarities = dict(zip(derivation.scale, rarities.tolist(), strict=True))
                self.layout.append(Feature(name, Role.RARITY))

    def fill(self, table: Table, out: Singles) -> None:
        if scale := self._derivation.scale:
            codes, levels = table.categories(self._name)
            out[0] = np.array([*(scale[level] for level in levels), 0.5], np.float32)[codes]
            if self._rarities:
                out[1] = np.array([*map(self._rarities.get, levels), 0], np.float32)[codes]
        else:
            out[0] = np.fmax(table.numbers(self._name), 0) / self._derivation.period


@archived()
class _ScaledPlan:
    def __init__(self, name: str, derivation: Derivation) -> None:
        self._name, self._scaling = name, derivation.scaling
        self.layout = [Feature(name, Role.VALUE, alarm=derivation.alarm)]

    def fill(self, table: Table, out: Singles) -> None:
        with np.errstate(all="ignore"):
            out[0] = table.numbers(self._name)
            SCALINGS[self._scaling](out[0], out=out[0])
        _bound(out[0], -LEAST_LOG if self._scaling == "log" else -FARTHEST_SCALED)


@kernel
def _bound(values: Singles, least: float) -> None:
    for row in range(len(values)):
        value = values[row]
        values[row] = min(max(value, least), FARTHEST_SCALED) if value == value else 0


@archived()
class _LevelPlan:
    def __init__(self, name: str, profile: LevelProfile) -> None:
        self._name, self.profile = name, profile
        levels = list(profile.counts)
        self._most = profile.counts[levels[0]]
        # Levels seen once are as common in the first rows as new ones will be (Good, 1953). So
        # where there are many, a new level counts as one of them, and where none, as rarer yet.
        once = sum(count == 1 for count in profile.counts.values())
        self._unseen = once / (once + 1)
        common = levels[:MOST_FLAGGED_LEVELS]
        if len(common) < len(levels):  # flags would single out a few of many equally rare levels
            common = [
                level for level in common if profile.counts[level] >= COMMON_LEVEL * profile.rows
            ]
        # One flag tells two levels apart.
        self._flagged = levels[-1:] if len(levels) <= 2 else common
        self._known = set(common)
        self.layout = [Feature(name, Role.LEVEL, level=level) for level in self._flagged]
        if len(levels) > 2:
            self.layout.append(Feature(name, Role.RARITY))
        if len(levels) > MOST_FLAGGED_LEVELS:
            self.layout.append(Feature(name, Role.TAG))

    @cached_property
    def _periodic(self) -> bool:
        return are_periods(self.profile.counts)

    @cached_property
    def _flags(self) -> dict[str | None, int]:
        return {level: place for place, level in enumerate(self._flagged)}

    def fill(self, table: Table, out: Singles) -> None:
        codes, names = table.categories(self._name)
        levels: list[str | None] = [*names, None]  # a gap's code is -1
        counts, flags = self.profile.counts, self._flags
        if self._periodic:  # next month is as usual as this one
            usual = next(iter(counts))
            levels = [usual if n not in counts and are_periods([n]) else n for n in levels]
        by_level = np.zeros((len(out), len(levels)), np.float32)
        for code, level in enumerate(levels):
            if level in flags:
                by_level[flags[level], code] = 1
        for place, feature in enumerate(self.layout[len(flags) :], len(flags)):
            if feature.role is Role.RARITY:
                seen = np.array([counts.get(level, self._unseen) for level in levels], np.float64)
                by_level[place] = _rarity(seen, self._most)
            else:
                by_level[place] = [0 if level in self._known else _tag(level) for level in levels]
        by_level.take(codes, axis=1, out=out, mode="wrap")


def _rarity(counts: NDArray[Any], most: int) -> Floats:
    return np.asarray(1 - np.log1p(counts) / np.log1p(most))


def _tag(level: str | None) -> float:
    return (zlib.crc32(repr(level).encode()) + 1) / 2**32


@kernel
def _standardise(
    block: Floats,
    places: Ints,
    centres: Floats,
    terms: Floats,
    features: Ints,
    out: Singles,
    first: int,
    last: int,
) -> None:
    """`features` has each column's rows of `out`: its value's and its gap flag's, or -1."""
    for column in range(first, last):
        if places[column] < 0:
            continue
        values, centre = block[places[column]], centres[column]
        scale, gap = terms[column, 0], terms[column, 1]
        bottom, top = terms[column, 2], terms[column, 3]
        if features[column, 0] >= 0:
            into = out[features[column, 0]]
            for row in range(len(values)):
                value = values[row]
                scaled = min(max((value - centre) / scale, -FARTHEST), FARTHEST)
                scaled = top if value == np.inf else scaled
                scaled = bottom if value == -np.inf else scaled
                into[row] = scaled if value == value else gap
        if features[column, 1] >= 0:
            into = out[features[column, 1]]
            for row in range(len(values)):
                into[row] = values[row] != values[row]

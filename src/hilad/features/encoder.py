"""Encode a typed table as the numbers that ensembles and learners see."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles, in_parallel, kernel
from hilad.features.derivers import Derivers
from hilad.features.habits import FEWEST_ROWS
from hilad.features.side import Side, SidePlan
from hilad.table.profile import LevelProfile, NumberProfile, Profile, as_floats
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

    def encode(self, table: Table) -> Features:
        columns = np.empty((len(self.layout), len(table)), np.float32)

        def fill(first: int, last: int) -> None:
            for index in range(first, last):
                start, stop = self._starts[index : index + 2]
                self._plans[index].fill(table, columns[start:stop])

        in_parallel(fill, len(self._plans), 1 + 500_000 // max(len(table), 1))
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

    def fill(self, table: Table, out: Singles) -> None:
        values = table.numbers(self._name)
        for feature, into in zip(self.layout, out, strict=True):
            if feature.role is Role.VALUE:
                numbers, centre = as_floats(values, self._centre)
                _standardise(
                    numbers, centre, feature.scale, self._gap, self._bottom, self._top, into
                )
            else:
                into[:] = np.isnan(values)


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

    def fill(self, table: Table, out: Singles) -> None:
        codes, names = table.categories(self._name)
        levels: list[str | None] = [*names, None]  # a gap's code is -1
        if are_periods(counts := self.profile.counts):  # next month is as usual as this one
            usual = next(iter(counts))
            levels = [usual if n not in counts and are_periods([n]) else n for n in levels]
        for feature, into in zip(self.layout, out, strict=True):
            into[:] = self._per_level(feature, levels).astype(np.float32)[codes]

    def _per_level(self, feature: Feature, levels: list[str | None]) -> NDArray[Any]:
        if feature.role is Role.LEVEL:
            return np.array([level == feature.level for level in levels])
        if feature.role is Role.RARITY:
            counts = np.array([self.profile.counts.get(level, self._unseen) for level in levels])
            return _rarity(counts, self._most)
        return np.array([0.0 if level in self._known else _tag(level) for level in levels])


def _rarity(counts: NDArray[Any], most: int) -> Floats:
    return np.asarray(1 - np.log1p(counts) / np.log1p(most))


def _tag(level: str | None) -> float:
    return (zlib.crc32(repr(level).encode()) + 1) / 2**32


@kernel
def _standardise(
    values: Floats, centre: float, scale: float, gap: float, bottom: float, top: float, out: Singles
) -> None:
    for row in range(len(values)):
        value = values[row]
        scaled = min(max((value - centre) / scale, -FARTHEST), FARTHEST)
        scaled = top if value == np.inf else scaled
        scaled = bottom if value == -np.inf else scaled
        out[row] = scaled if value == value else gap

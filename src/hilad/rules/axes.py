"""Turn columns of any kind into axes of at most 255 ordered bins, for the search to cut."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Floats, Ints, top
from hilad.rules.boxes import FIRST_BIN, GAP_BIN, LAST_BIN, Bins
from hilad.table import Column

MOST_ANCHORS = (LAST_BIN - FIRST_BIN) // 2
MOST_LEVELS = 6  # in one condition
LIST_LENGTH = 1.5
FEW_LEVELS = 32  # past this many, a level may well name a customer or a machine


class Axis(Protocol):
    @property
    def column(self) -> Column: ...

    @property
    def length(self) -> float:
        """How many conditions a cut is priced as."""

    def bins(self, rows: Ints) -> Bins:
        """The bins of some rows."""

    def passing(self, first: int, last: int) -> Bools:
        """Which of all the rows fall in a run of bins that reaches one end."""


@dataclass(frozen=True)
class NumberAxis:
    """A good threshold lies beside an anomaly, so anchors have bins, as do the spaces between."""

    column: Column
    values: NDArray[Any]
    anchors: NDArray[Any]
    length: float = 1.0

    def bins(self, rows: Ints) -> Bins:
        values = self.values[rows]
        below = np.searchsorted(self.anchors, values)
        bins = FIRST_BIN + 2 * below + (self.anchors.take(below, mode="clip") == values)
        return np.where(np.isnan(values), GAP_BIN, bins).astype(np.uint8)

    def passing(self, first: int, last: int) -> Bools:
        if first > FIRST_BIN:
            place, between = divmod(first - FIRST_BIN - 1, 2)
            return np.asarray(
                (np.greater if between else np.greater_equal)(self.values, self.anchors[place])
            )
        place, at = divmod(last - FIRST_BIN, 2)
        if place >= len(self.anchors):
            return np.asarray(~np.isnan(self.values))
        return np.asarray((np.less_equal if at else np.less)(self.values, self.anchors[place]))


@dataclass(frozen=True)
class LevelAxis:
    """Some levels in some order, after one bin for all the others."""

    column: Column
    codes: NDArray[Any]
    chosen: Ints
    length: float = 1.0

    def _bin_of_code(self) -> Bins:
        bins = np.full(self.chosen.max() + 2, FIRST_BIN, np.uint8)
        bins[self.chosen] += np.arange(1, len(self.chosen) + 1, dtype=np.uint8)
        return bins

    def bins(self, rows: Ints) -> Bins:
        return self._bin_of_code().take(self.codes[rows], mode="clip")

    def passing(self, first: int, last: int) -> Bools:
        bins = self._bin_of_code()
        return ((bins >= first) & (bins <= last)).take(self.codes, mode="clip")


def number_axes(column: Column, values: NDArray[Any], rows: Ints, likely: Bools) -> Iterator[Axis]:
    """`likely` marks the sampled rows that may be worth covering."""
    if np.isnan(values[rows]).any():
        yield LevelAxis(column, np.isnan(values).view(np.uint8), np.array([1]))
    anchors = np.sort(values[rows[likely]])
    if len(anchors := anchors[~np.isnan(anchors)]):
        spaced = np.linspace(0, len(anchors) - 1, MOST_ANCHORS).round().astype(np.int64)
        yield NumberAxis(column, values, np.unique(anchors[spaced]))


def level_axes(
    column: Column, codes: NDArray[Any], rows: Ints, weights: Floats, chances: Floats
) -> Iterator[Axis]:
    """Each telling level alone, those levels together, and the common levels against the rare."""
    sizes = np.bincount(codes[rows], weights)
    anomalies = np.bincount(codes[rows], weights * chances)
    found = np.bincount(codes[rows], chances == 1)
    present = np.count_nonzero(sizes)
    telling = top(anomalies**2 / (sizes + 1), 1 if present <= 2 else MOST_LEVELS, anomalies > 0)
    # Levels with an anomaly or two each would only name the rows, and catch no next case.
    repeated = telling[found[telling] >= 3]
    length = 1.0 if present <= FEW_LEVELS else 2.0
    for level in telling if present <= FEW_LEVELS else repeated:
        yield LevelAxis(column, codes, level[None], length)
    if len(repeated) > 1:
        order = np.argsort(anomalies[repeated] / sizes[repeated], kind="stable")
        yield LevelAxis(column, codes, repeated[order], LIST_LENGTH * length)
    common = np.argsort(anomalies - sizes, kind="stable")[:MOST_LEVELS]
    if present > 2 and sizes[common].sum() > sizes.sum() / 2:
        yield LevelAxis(column, codes, common[::-1], LIST_LENGTH)


def promise(bins: Bins, gains: Floats) -> float:
    """The most information that one cut of an axis gives about which rows gain."""
    good, every = (np.bincount(bins, g, LAST_BIN + 1) for g in (np.maximum(gains, 0), abs(gains)))
    kept, seen = (np.cumsum([s[FIRST_BIN:], s[:GAP_BIN:-1]], axis=1) for s in (good, every))
    kept, seen = kept[kept > 0], seen[kept > 0]
    return float(np.max(kept * np.log(kept / seen * every.sum() / good.sum()), initial=0))

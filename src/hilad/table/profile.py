"""What is usual in each column: the little that encoding and the fences need to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Floats, generator, in_parallel
from hilad.table.schema import Column, Kind, quoted
from hilad.table.table import Table
from hilad.table.times import are_periods

SAMPLE_ROWS = 1024
FEWEST_NEW = 10
TURNOVER = 0.2  # of the later half of the rows have a level that the earlier half lacks
LARGEST = float(np.finfo(np.float64).max)


@archived()
@dataclass(frozen=True)
class NumberProfile:
    column: Column
    rows: int
    gaps: int
    finite: int
    centre: (
        float  # a median that occurs; an int where the column holds integers too long for floats
    )
    below: float  # how far the finite values reach under the centre
    above: float
    sample: NDArray[Any]  # finite values, in row order
    distances: Floats  # the sample's distances from the centre, ascending

    @property
    def kind(self) -> Kind:
        return self.column.kind

    @property
    def spread(self) -> float:
        """A positive distance that is typical of the column, whatever its outliers."""
        typical = self.distances[int(0.9 * (len(self.distances) - 1))]
        return float(typical or max(self.below, self.above) or abs(self.centre) or 1.0)

    @property
    def rising(self) -> bool:
        """Whether the column mostly grows from row to row, as a clock does."""
        return bool(np.sum(self.sample[1:] < self.sample[:-1]) <= len(self.sample) / 4)

    def as_floats(self, values: NDArray[Any]) -> tuple[Floats, float]:
        """Floats and their centre. Long integers are centred first, to keep their last digits."""
        return as_floats(values, self.centre)


@archived()
@dataclass(frozen=True)
class LevelProfile:
    column: Column
    rows: int
    counts: dict[str | None, int]  # commonest first; None counts the gaps
    turns_over: bool = False  # new levels keep coming, as ids and months do

    def unfamiliar(self, later: Table) -> str | None:
        """A notice if most later cells hold new levels, in a column that seldom brought any."""
        if self.turns_over:
            return None
        codes, levels = later.categories(self.column.name)
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        new = counts * np.array([level not in self.counts for level in levels], bool)
        if new.sum() < max(FEWEST_NEW, counts.sum() // 2 + 1):
            return None
        return (
            f"column {quoted(self.column.name)}: {new.sum():,} of {counts.sum():,} values, such as "
            f"{quoted(levels[int(new.argmax())])}, are new; check that it is written as before"
        )


Profile = dict[str, NumberProfile | LevelProfile]


def profile_of(table: Table, only: Sequence[Column] | None = None) -> Profile:
    """Profile the encoded columns, or `only` some, of a table that has at least one row."""
    columns = table.schema.encoded if only is None else only
    picks = generator(0, "profile").choice(len(table), min(len(table), SAMPLE_ROWS), replace=False)
    picks.sort()
    found: Profile = {}

    def profile(first: int, last: int) -> None:
        for column in columns[first:last]:
            if column.kind is Kind.CATEGORY:
                found[column.name] = level_profile(table, column.name)
            else:
                found[column.name] = _number_profile(column, table.numbers(column.name), picks)

    in_parallel(profile, len(columns), 1 + 500_000 // len(table))
    return {column.name: found[column.name] for column in columns}


def level_profile(table: Table, name: str) -> LevelProfile:
    codes, names = table.categories(name)
    levels: list[str | None] = [None, *names]
    counts = np.bincount(codes + 1, minlength=len(levels)).tolist()
    present = [(level, count) for level, count in zip(levels, counts, strict=True) if count]
    present.sort(key=lambda entry: (-entry[1], entry[0] or ""))
    early = np.bincount(codes[: len(codes) // 2] + 1, minlength=len(levels))
    fresh = np.array(counts)[1:][early[1:] == 0].sum()
    turns_over = bool(fresh > TURNOVER * len(codes) / 2) or are_periods(names)
    return LevelProfile(table.schema[name], len(table), dict(present), turns_over)


def _number_profile(column: Column, values: NDArray[Any], picks: NDArray[Any]) -> NumberProfile:
    rows = finite = len(values)
    gaps = 0
    low, high = values.min(), values.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        gaps = int(np.isnan(values).sum())
        values = values[np.isfinite(values)]
        finite = len(values)
        values = values if finite else np.zeros(1)
        low, high = values.min(), values.max()
        picks = np.unique(picks * len(values) // rows)
    sample = values[picks]
    centre = np.sort(sample)[(len(sample) - 1) // 2].item()
    numbers, origin = as_floats(sample, centre)
    with np.errstate(over="ignore"):
        distances = np.minimum(np.sort(np.abs(numbers - origin)), LARGEST)
    below, above = min(centre - low.item(), LARGEST), min(high.item() - centre, LARGEST)
    return NumberProfile(
        column, rows, gaps, finite, centre, float(below), float(above), sample, distances
    )


def as_floats(values: NDArray[Any], centre: float) -> tuple[Floats, float]:
    if values.dtype.kind == "i" and isinstance(centre, int):
        # Halves cannot overflow when they are subtracted.
        halves = ((values >> 1) - (centre >> 1)).astype(np.float64)
        return 2 * halves + ((values & 1) - (centre & 1)), 0.0
    return values.astype(np.float64, copy=False), float(centre)

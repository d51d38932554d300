"""What is usual in each column: the little that encoding and the fences need to know."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Floats, Ints, generator, in_parallel
from hilad.table import arrow
from hilad.table.centred import differences
from hilad.table.schema import Column, Kind, quoted
from hilad.table.table import Table
from hilad.table.times import are_periods

SAMPLE_ROWS = 1024
FEWEST_NEW = 10
TURNOVER = 0.2  # of the later half of the rows have a level that the earlier half lacks
_BLOCK_CELLS = 250_000  # that are read several times, so they should stay in the cache
LARGEST = float(np.finfo(np.float64).max)


@archived()
@dataclass(frozen=True)
class NumberProfile:
    column: Column
    rows: int
    gaps: int
    finite: int
    centre: float  # a median that occurs; an int among integers too long for floats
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
        counts = arrow.code_counts(codes, len(levels))
        new = counts * np.array([level not in self.counts for level in levels], bool)
        if new.sum() < max(FEWEST_NEW, counts.sum() // 2 + 1):
            return None
        return (
            f"column {quoted(self.column.name)}: {new.sum():,} of {counts.sum():,} values, such as "
            f"{quoted(levels[int(new.argmax())])}, are new; check that it is written as before"
        )


Profile = dict[str, NumberProfile | LevelProfile]


def profile_of(table: Table) -> Profile:
    """Profile the encoded columns of a table that has at least one row."""
    picks = generator(0, "profile").choice(len(table), min(len(table), SAMPLE_ROWS), replace=False)
    picks.sort()
    given, step = table.given.schema, 1 + _BLOCK_CELLS // len(table)
    in_block = [column for column in given.columns if column.kind.numeric]
    apart = [
        c for c in table.schema.encoded if c.name not in given.numeric or c.name in table.exact
    ]
    found: Profile = {}

    def profile_block(first: int, last: int) -> None:
        for start in range(first, last, step):
            some = slice(start, start + step)
            found.update(_number_profiles(in_block[some], table.block[some], picks))

    def profile_apart(first: int, last: int) -> None:
        for column in apart[first:last]:
            if column.kind is Kind.CATEGORY:
                found[column.name] = level_profile(table, column.name)
            else:
                found.update(_number_profiles([column], table.numbers(column.name)[None], picks))

    in_parallel(profile_block, len(in_block), step)
    in_parallel(profile_apart, len(apart), step)
    return {column.name: found[column.name] for column in table.schema.encoded}


def level_profile(table: Table, name: str) -> LevelProfile:
    codes, names = table.categories(name)
    counts = arrow.code_counts(codes, len(names))
    each = zip([None, *names], [len(codes) - int(counts.sum()), *counts.tolist()], strict=True)
    present = [(level, count) for level, count in each if count]
    present.sort(key=lambda entry: (-entry[1], entry[0] or ""))
    fresh = counts[arrow.code_counts(codes[: len(codes) // 2], len(names)) == 0].sum()
    turns_over = bool(fresh > TURNOVER * len(codes) / 2) or are_periods(names)
    return LevelProfile(table.schema[name], len(table), dict(present), turns_over)


def _number_profiles(
    columns: Sequence[Column], block: NDArray[Any], picks: Ints
) -> dict[str, NumberProfile]:
    """`block` is (columns, rows) of floats, or one column of integers."""
    rows, lows, highs = block.shape[1], block.min(axis=1), block.max(axis=1)
    samples = block.take(picks, axis=1)
    middle = (len(picks) - 1) // 2
    centres = np.partition(samples, middle)[:, middle]
    with np.errstate(over="ignore", invalid="ignore"):
        if block.dtype.kind == "i":
            distances = differences(samples, centres.item())
        else:
            distances = np.subtract(samples, centres[:, None], dtype=np.float64)
    np.minimum(np.abs(distances, out=distances), LARGEST, out=distances).sort()
    found = {}
    ranges = zip(lows.tolist(), centres.tolist(), highs.tolist(), strict=True)
    for at, (column, (low, centre, high)) in enumerate(zip(columns, ranges, strict=True)):
        if low >= -LARGEST and high <= LARGEST:
            below, above = float(min(centre - low, LARGEST)), float(min(high - centre, LARGEST))
            found[column.name] = NumberProfile(
                column, rows, 0, rows, centre, below, above, samples[at], distances[at]
            )
        else:
            found[column.name] = _profile_of_finite(column, block[at], picks)
    return found


def _profile_of_finite(column: Column, values: Floats, picks: Ints) -> NumberProfile:
    """For a column with gaps or infinities."""
    finite = values[np.isfinite(values)]
    studied = finite if len(finite) else np.zeros(1)
    picks = np.unique(picks * len(studied) // len(values))
    profile = _number_profiles([column], studied[None], picks)[column.name]
    return replace(profile, rows=len(values), gaps=int(np.isnan(values).sum()), finite=len(finite))

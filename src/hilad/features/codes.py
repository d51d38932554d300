"""Whole numbers that repeat may be codes, so they count by their rarity as well as their size.

A quantity's neighbours are about as common as itself. Those of a port, an account or a postcode
are not, whatever the column is called.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Floats, Ints
from hilad.features.context import Context
from hilad.table import Column, Kind, Table
from hilad.table.schema import Derivation

GLANCE = 1024  # rows that show, at little cost, that most columns are no codes
MOST_COLUMNS = 8
COMMON, REPEATING = 5, 0.7  # so many rows have a value that this share of the rows need
FEW_SINGLES, SINGLE_SHARE = 3, 0.01  # values seen once, which foretell as many new ones
UNEVEN = 0.5  # of the common values are unlike their neighbours
HOLE, MOST_WITH_HOLES = 20, 1000  # or one is so much rarer than both, among at most so many
NO_CODE = -(2**63)


@archived()
@dataclass(frozen=True, eq=False)
class Rarity:
    """How many times commoner than a row's value the commonest was, in the first rows."""

    source: str
    values: NDArray[Any]  # ascending
    counts: Ints

    @property
    def columns(self) -> tuple[Column]:
        derivation = Derivation((self.source,), scaling="log")
        return (Column(f"rarity of {self.source}", Kind.NUMBER, derivation=derivation),)

    def derive(self, table: Table) -> tuple[tuple[Floats], Self]:
        numbers = table.numbers(self.source)
        codes = numbers
        if self.values.dtype.kind == "i":  # too long for floats
            codes = np.where((whole := table.integers(self.source)) == numbers, whole, NO_CODE)
        counts = np.maximum(_counts_of(codes, self.values, self.counts), 1)
        return (np.where(np.isnan(numbers), np.nan, np.rint(self.counts.max() / counts)),), self


def plan_codes(table: Table, context: Context, stream: bool) -> Iterator[Rarity]:
    if context.series is not None:
        return
    taken, found = {*context.timed, *context.entities}, []
    first = table.block[:, 0]  # it rules out most columns at once
    whole = ~np.isfinite(first) | (first == np.floor(np.abs(first)))
    for name in compress(table.schema.numeric, whole.tolist()):
        if name not in taken and _may_be_codes(table, column := table.schema[name]):
            numbers = table.numbers(column.name)
            values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
            if _are_codes(values, counts) and not (stream and _still_growing(counts)):
                found.append(Rarity(column.name, values, counts))
    yield from sorted(found, key=lambda each: (len(each.values), each.source))[:MOST_COLUMNS]


def _may_be_codes(table: Table, column: Column) -> bool:
    if not column.learned or column.kind is not Kind.NUMBER or column.unit or column.duration:
        return False
    some = table.numbers(column.name)[:: 1 + len(table) // GLANCE]
    some = some[np.isfinite(some)]
    if not len(some) or (some % 1).any() or some.min() < 0:
        return False
    return bool(some.max() > 1 and len(np.unique(some)) < len(some))


def _are_codes(values: NDArray[Any], counts: Ints) -> bool:
    common = counts >= COMMON
    if common.sum() < 2 or counts[common].sum() < REPEATING * counts.sum():
        return False
    if (values % 1).any() or np.abs(values).max() >= 2**62:
        return False
    values = values.astype(np.int64)
    step = np.gcd.reduce(np.diff(values))
    beside = np.array([_counts_of(values + way, values, counts) for way in (-step, step)])
    if len(values) <= MOST_WITH_HOLES and np.any(counts * HOLE <= beside.min(axis=0)):
        return True
    peaks = common & (counts > 2 * beside.max(axis=0) + COMMON - 1)
    dips = common & (2 * counts + COMMON < beside.min(axis=0))
    return bool(peaks.sum() >= 2 and (peaks | dips).sum() >= UNEVEN * common.sum())


def _still_growing(counts: Ints) -> bool:
    """A stream keeps its first counts, by which too many later values would be as rare as any."""
    return bool(np.count_nonzero(counts == 1) > max(FEW_SINGLES, SINGLE_SHARE * counts.sum()))


def _counts_of(numbers: NDArray[Any], values: NDArray[Any], counts: Ints) -> Ints:
    places = values.searchsorted(numbers).clip(max=len(values) - 1)
    return np.where(values[places] == numbers, counts[places], 0)

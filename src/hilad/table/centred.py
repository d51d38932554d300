"""Columns of numbers beside their centres, in blocks that a kernel takes in one call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Floats, Ints
from hilad.table.schema import Schema
from hilad.table.table import Table


def as_floats(values: NDArray[Any], centre: float) -> tuple[Floats, float]:
    """Floats and their centre. Long integers are centred first, to keep their last digits."""
    if values.dtype.kind == "i" and isinstance(centre, int):
        # Halves cannot overflow when they are subtracted.
        halves = ((values >> 1) - (centre >> 1)).astype(np.float64)
        return 2 * halves + ((values & 1) - (centre & 1)), 0.0
    return values.astype(np.float64, copy=False), float(centre)


class Block(NamedTuple):
    """Column `i` is `values[places[i]]`, unless its place is -1: then another block has it."""

    values: Floats
    places: Ints
    centres: Floats


class Centred:
    """Finds some columns in any table that has them. They are looked up once for a schema."""

    def __init__(self, names: Sequence[str], centres: Sequence[float]) -> None:
        self._names, self._centres, self._floats = names, centres, np.array(centres, np.float64)
        self._latest: tuple[Schema, Ints, list[int]] | None = None

    def blocks(self, table: Table) -> list[Block]:
        """The table's own block, and one more for derived columns and long integers."""
        if not self._names:
            return []
        schema, latest = table.given.schema, self._latest
        if latest is None or latest[0] is not schema:
            places = np.array([schema.numeric.get(name, -1) for name in self._names], np.int64)
            self._latest = latest = schema, places, np.flatnonzero(places < 0).tolist()
        _, places, apart = latest
        if table.exact:
            places = np.where([name in table.exact for name in self._names], -1, places)
            apart = np.flatnonzero(places < 0).tolist()
        own = Block(np.ascontiguousarray(table.block), places, self._floats)
        return [own, self._gathered(table, apart)] if apart else [own]

    def _gathered(self, table: Table, columns: list[int]) -> Block:
        values, centres = np.empty((len(columns), len(table))), self._floats.copy()
        places = np.full(len(centres), -1, np.int64)
        for place, column in enumerate(columns):
            numbers, places[column] = table.numbers(self._names[column]), place
            values[place], centres[column] = as_floats(numbers, self._centres[column])
        return Block(values, places, centres)

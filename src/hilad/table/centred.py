"""Columns of numbers beside their centres, in blocks that a kernel takes in one call."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hilad.compute import Floats, Ints
from hilad.table.schema import Schema
from hilad.table.table import Table


def differences(whole: Ints, centre: int) -> Floats:
    """Halves cannot overflow when they are subtracted."""
    halves = ((whole >> 1) - (centre >> 1)).astype(np.float64)
    return np.asarray(2 * halves + ((whole & 1) - (centre & 1)))


def as_floats(table: Table, name: str, centre: float) -> tuple[Floats, float]:
    """Floats and their centre. Long integers are centred first, to keep their last digits."""
    values = table.numbers(name).astype(np.float64, copy=False)
    if not isinstance(centre, int):
        return values, float(centre)
    whole = table.integers(name)
    others = values - float(centre) - (centre - int(float(centre)))
    return np.where(whole == values, differences(whole, centre), others), 0.0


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
            places[[isinstance(centre, int) for centre in self._centres]] = -1
            self._latest = latest = schema, places, np.flatnonzero(places < 0).tolist()
        _, places, apart = latest
        own = Block(np.ascontiguousarray(table.block), places, self._floats)
        return [own, self._gathered(table, apart)] if apart else [own]

    def _gathered(self, table: Table, columns: list[int]) -> Block:
        values, centres = np.empty((len(columns), len(table))), self._floats.copy()
        places = np.full(len(centres), -1, np.int64)
        for place, column in enumerate(columns):
            name, places[column] = self._names[column], place
            values[place], centres[column] = as_floats(table, name, self._centres[column])
        return Block(values, places, centres)

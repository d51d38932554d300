"""A table with columns that were computed from its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hilad.archive import archived
from hilad.compute import Bools, Ints
from hilad.errors import InputError
from hilad.table import arrow
from hilad.table.rows import as_positions
from hilad.table.schema import Column, Schema, quoted
from hilad.table.table import Table, plain_value


@archived()
class Coded(NamedTuple):
    """A category as each row's place among the levels, or -1 for a gap. Levels may be unused."""

    codes: NDArray[np.int32]
    levels: tuple[str, ...]


Values = NDArray[np.floating[Any]] | Coded  # numbers, a category, or (rows, dimensions) vectors


@archived()
class DerivedTable(Table):
    """Shares the given table's arrays, so `rows` and `block` hold the given columns only."""

    def __init__(self, given: Table, schema: Schema, derived: dict[str, Values]) -> None:
        super().__init__(schema, given.rows, given.block, given.exact)
        self._given, self._derived = given, derived

    @property
    def given(self) -> Table:
        return self._given

    def archive_state(self) -> tuple[Any, ...]:
        return self._given, self.schema, self._derived

    @staticmethod
    def from_archive_state(state: tuple[Any, ...]) -> "DerivedTable":
        return DerivedTable(*state)

    def numbers(self, name: str) -> NDArray[Any]:
        values = self._derived.get(name)
        return values if isinstance(values, np.ndarray) else super().numbers(name)

    def values(self, name: str) -> Values:
        """What a deriver gave for a column or for vectors."""
        return self._derived[name]

    def categories(self, name: str) -> tuple[NDArray[np.int32], list[str]]:
        if (values := self._derived.get(name)) is None:
            return self._given.categories(name)
        if not isinstance(values, Coded):
            raise InputError(f"column {quoted(name)} is a {self.schema[name].kind}, not levels")
        if name not in self._coded:
            self._coded[name] = _without_unused(values)
        return self._coded[name]

    def row(self, position: int) -> dict[str, Any]:
        columns = self.schema.columns[len(self._given.schema.columns) :]
        derived = {c.name: _value(c, self._derived[c.name], position) for c in columns}
        return self._given.row(position) | derived

    def cell(self, position: int, name: str) -> Any:
        if name in self._derived:
            return _value(self.schema[name], self._derived[name], position)
        return self._given.cell(position, name)

    def take(self, positions: ArrayLike) -> "DerivedTable":
        chosen = as_positions(positions)
        derived: dict[str, Values] = {
            name: Coded(v.codes[chosen], v.levels) if isinstance(v, Coded) else v[chosen]
            for name, v in self._derived.items()
        }
        return DerivedTable(self._given.take(chosen), self.schema, derived)

    @staticmethod
    def _stacked(parts: Sequence[Any]) -> "DerivedTable":
        derived = {n: _joined([part._derived[n] for part in parts]) for n in parts[0]._derived}
        return DerivedTable(Table.concat([part.given for part in parts]), parts[0].schema, derived)

    def strays(self, name: str) -> tuple[Ints, arrow.Cells]:
        if name in self._derived:
            return np.empty(0, np.int64), arrow.from_texts([])
        return self._given.strays(name)

    def notes_from(self, first_id: int) -> list[str]:
        return self._given.notes_from(first_id)

    def gaps(self, name: str) -> Bools:
        if (values := self._derived.get(name)) is None:
            return self._given.gaps(name)
        return values.codes < 0 if isinstance(values, Coded) else np.isnan(values)


def _value(column: Column, values: Values, position: int) -> Any:
    if isinstance(values, Coded):
        return (*values.levels, None)[values.codes[position]]
    number = values[position].item()
    return None if np.isnan(number) else plain_value(column, number)


def _recoded(codes: NDArray[np.int32], places: ArrayLike) -> NDArray[np.int32]:
    return np.append(places, -1).astype(np.int32)[codes]


def _without_unused(values: Coded) -> tuple[NDArray[np.int32], list[str]]:
    used = arrow.code_counts(values.codes, len(values.levels)) > 0
    codes = values.codes if used.all() else _recoded(values.codes, np.cumsum(used) - 1)
    return codes, [values.levels[place] for place in np.flatnonzero(used)]


def _joined(parts: list[Any]) -> Values:
    if not isinstance(parts[0], Coded):
        return np.concatenate(parts)
    if all(part.levels == parts[0].levels for part in parts):
        return Coded(np.concatenate([part.codes for part in parts]), parts[0].levels)
    # Only the levels in use are kept, or a stream's would grow without bound.
    places: dict[str, int] = {}
    joined = [
        _recoded(codes, [places.setdefault(level, len(places)) for level in levels])
        for codes, levels in map(_without_unused, parts)
    ]
    return Coded(np.concatenate(joined), tuple(places))

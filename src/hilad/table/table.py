"""Typed columns beside the cells that they came from."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints
from hilad.errors import InputError
from hilad.table import arrow, words
from hilad.table.lists import Lists, read_lists
from hilad.table.numbers import LARGEST_EXACT, as_integers
from hilad.table.rows import Rows, as_positions
from hilad.table.schema import Column, Kind, Schema, counted, quoted
from hilad.table.times import format_time

_STRAYS_SHOWN = 5


@archived()
class Table:
    """Rows with a kind for each column. Nothing may write to the arrays that it hands out.

    Attributes:
        rows: the cells as they were given.
        block: the numeric columns, of shape (columns, rows), in the order of `schema.numeric`.
        exact: those of them that have whole numbers too long for floats, as `integers` gives them.
    """

    def __init__(self, schema: Schema, rows: Rows, block: Floats, exact: dict[str, Ints]) -> None:
        self.schema = schema
        self.rows = rows
        self.block = block
        self.exact = exact
        # Coded on first use, so levels are only ever those of the rows held.
        self._coded: dict[str, tuple[NDArray[np.int32], list[str]]] = {}
        self._texts: dict[str, tuple[NDArray[np.int32], arrow.Cells]] = {}
        self._lists: dict[str, Lists] = {}

    def __len__(self) -> int:
        return int(self.block.shape[1])

    def __repr__(self) -> str:
        return f"<Table: {counted(len(self), 'row')}, {counted(len(self.schema.names), 'column')}>"

    @property
    def given(self) -> "Table":
        """The table without derived columns."""
        return self

    def archive_state(self) -> tuple[Any, ...]:
        return self.schema, self.rows, self.block is self.rows.data or self.block, self.exact

    @staticmethod
    def from_archive_state(state: tuple[Any, ...]) -> "Table":
        schema, rows, block, exact = state
        return Table(schema, rows, rows.data if block is True else block, exact)

    def numbers(self, name: str) -> NDArray[Any]:
        """A number, boolean (0, 1) or time (seconds) column as float64, with NaN for gaps.

        Whole numbers without gaps that float64 would round come as int64.
        """
        if name not in self.schema.numeric:
            raise InputError(f"column {quoted(name)} is a {self.schema[name].kind}, not numbers")
        whole = name in self.exact and name in self._whole
        return self.exact[name] if whole else self.block[self.schema.numeric[name]]

    def integers(self, name: str) -> Ints:
        """A number column's whole numbers in full. Other cells differ here from `numbers`."""
        return self.exact[name] if name in self.exact else as_integers(self.numbers(name))

    @cached_property
    def _whole(self) -> set[str]:
        places = self.schema.numeric
        return {n for n, whole in self.exact.items() if (whole == self.block[places[n]]).all()}

    def categories(self, name: str) -> tuple[NDArray[np.int32], list[str]]:
        """A column as codes, with -1 for gaps, and the levels that occur in this table."""
        if name not in self._coded:
            self._coded[name] = words.read_levels(self._cells(name), self.schema[name])
        return self._coded[name]

    def texts(self, name: str) -> tuple[NDArray[np.int32], arrow.Cells]:
        """`categories` of a given column, with the levels as one Arrow array."""
        if name not in self._texts:
            self._texts[name] = words.read_texts(self._cells(name), self.schema[name])
        return self._texts[name]

    def spellings(self, name: str) -> dict[str | None, list[str]]:
        """Each level of a given column with its cells as typed, commonest first. None has gaps."""
        codes, texts = words.distinct_texts(self._cells(name))
        counts = arrow.code_counts(codes, len(texts))
        texts = texts.take(arrow.from_numpy(np.argsort(-counts, kind="stable"))).drop_null()
        found: dict[str | None, list[str]] = {}
        levels = words.levels(texts, self.schema[name])
        for level, text in zip(levels.to_pylist(), texts.to_pylist(), strict=True):
            found.setdefault(level, []).append(text)
        return found

    def lists(self, name: str) -> Lists:
        """A column of vectors as numbers."""
        if name not in self._lists:
            self._lists[name] = read_lists(self._cells(name), self.schema[name].length)
        return self._lists[name]

    def _cells(self, name: str) -> arrow.Cells:
        return self.rows.cells(self.schema.position(name))

    def row(self, position: int) -> dict[str, Any]:
        """One row's values for display and JSON: None for a gap, and a stray cell's own text."""
        position = range(len(self))[position]
        numbers = dict(zip(self.schema.numeric, self.block[:, position].tolist(), strict=True))
        return {c.name: self._shown(c, position, numbers.get(c.name)) for c in self.schema.columns}

    def cell(self, position: int, name: str) -> Any:
        """One value of `row`."""
        column = self.schema[name]
        number = self.numbers(name)[position].item() if name in self.schema.numeric else None
        return self._shown(column, range(len(self))[position], number)

    def _shown(self, column: Column, position: int, number: float | None) -> Any:
        if number is None:
            return words.as_typed(self._text(column.name, position), column)
        if math.isnan(number):
            text = self._text(column.name, position)
            return None if words.is_gap(text) else text
        if column.name in self.exact and (whole := self.exact[column.name][position]) == np.float64(
            number
        ):
            return int(whole)
        single = self.rows.block is None and self._cells(column.name).type == pa.float32()
        if single and column.kind is Kind.NUMBER:
            number = float(str(np.float32(number)))  # 0.1, not 0.10000000149
        return plain_value(column, number)

    def _text(self, name: str, position: int) -> str | None:
        text: str | None = arrow.as_text(self._cells(name)[position : position + 1])[0].as_py()
        return text

    def take(self, positions: ArrayLike) -> "Table":
        chosen = as_positions(positions)
        rows = self.rows.take(chosen)
        block = rows.data if self.block is self.rows.data else self.block.take(chosen, axis=1)
        return Table(self.schema, rows, block, {n: v[chosen] for n, v in self.exact.items()})

    @staticmethod
    def concat(parts: Sequence["Table"]) -> "Table":
        """Tables of one schema, one after another."""
        return parts[0] if len(parts) == 1 else parts[0]._stacked(parts)

    @staticmethod
    def _stacked(parts: Sequence["Table"]) -> "Table":
        rows = Rows.concat([part.rows for part in parts])
        if all(part.block is part.rows.data for part in parts):
            return Table(parts[0].schema, rows, rows.data, {})
        exact = {}
        for name in {name for part in parts for name in part.exact}:
            exact[name] = np.concatenate([part.integers(name) for part in parts])
        block = np.concatenate([part.block for part in parts], axis=1)
        return Table(parts[0].schema, rows, block, exact)

    def copies(self, position: int) -> Ints:
        """Positions of the other rows that equal this one in every learned column."""
        mask = np.ones(len(self), np.bool_)
        mask[position] = False
        few: Ints | None = None
        for c in chain(self.schema.encoded, (c for c in self.schema.learned if not c.encoded)):
            if few is not None and not len(few):
                break
            if c.kind is Kind.VECTOR:
                few = self.lists(c.name).equal(
                    position, np.flatnonzero(mask) if few is None else few
                )
                continue
            coded = self.categories if c.encoded else self.texts
            values = self.numbers(c.name) if c.kind.numeric else coded(c.name)[0]
            if few is None:
                mask &= _equal(values, values[position])
                if np.count_nonzero(mask) * 16 < len(mask):
                    few = np.flatnonzero(mask)
            else:
                few = few[_equal(values[few], values[position])]
        few = np.flatnonzero(mask) if few is None else few
        for name, whole in self.exact.items():
            few = few[whole[few] == whole[position]] if self.schema[name].learned else few
        return few

    def to_arrow(self) -> pa.Table:
        """The typed values, with null for gaps. `rows.to_arrow()` has the cells as given."""
        return pa.Table.from_arrays(list(map(self._typed, self.schema.columns)), self.schema.names)

    def _typed(self, column: Column) -> arrow.Cells:
        if column.kind is Kind.VECTOR:
            return self._cells(column.name)
        if not column.kind.numeric:
            if column.derivation:
                codes, levels = self.categories(column.name)
                texts = arrow.from_texts(levels)
            else:
                codes, texts = words.read_texts(self._cells(column.name), column.unfolded)
            return texts.take(arrow.from_numpy(codes, codes < 0))
        values = self.numbers(column.name)
        gaps = np.isnan(values)
        if column.name in self.exact and (gaps | (self.exact[column.name] == values)).all():
            values = self.exact[column.name]
        if column.kind is Kind.TIME:
            whole, fraction = np.divmod(np.where(gaps, 0, values), 1)
            ticks = whole.astype(np.int64) * 10**6 + np.rint(fraction * 1e6).astype(np.int64)
            kind = pa.time64("us") if column.clock else pa.timestamp("us")
            return arrow.from_numpy(ticks, gaps).view(kind)
        return arrow.from_numpy(values == 1 if column.kind is Kind.BOOLEAN else values, gaps)

    def gaps(self, name: str) -> Bools:
        """Where a column has no value, which takes in its strays."""
        column = self.schema[name]
        if column.kind.numeric:
            return np.asarray(np.isnan(self.numbers(name)))
        if column.kind is Kind.VECTOR:
            return ~self.lists(name).good
        return words.level_gaps(self._cells(name), column)

    def strays(self, name: str) -> tuple[Ints, arrow.Cells]:
        """Positions and texts of the cells that do not fit their column and count as gaps."""
        if self.schema[name].kind is Kind.VECTOR:
            positions = np.flatnonzero(~self.lists(name).good & ~self.lists(name).gaps)
            return positions, arrow.as_text(arrow.take(self._cells(name), positions))
        if name not in self.schema.numeric or self.block is self.rows.data:
            return np.empty(0, np.int64), arrow.from_texts([])
        unread = np.flatnonzero(np.isnan(self.numbers(name)))
        texts = arrow.as_text(arrow.take(self._cells(name), unread))
        stray = ~words.gaps(texts)
        return unread[stray], texts.filter(arrow.from_numpy(stray))

    @cached_property
    def notes(self) -> list[str]:
        """What the analyst should know: skipped lines, left-out columns and stray cells."""
        return self.notes_from(0)

    def notes_from(self, first_id: int) -> list[str]:
        """`notes` for a table whose first row has this id."""
        notes = list(self.rows.notes)
        if self.block is self.rows.data:
            return notes
        for column in self.schema.learned:
            name, what = column.name, str(column.kind)
            if column.kind is Kind.VECTOR:
                what = f"list of {counted(column.length, 'number') if column.length else 'numbers'}"
            elif not (column.kind.numeric and np.isnan(self.numbers(name)).any()):
                continue
            positions, texts = self.strays(name)
            shown = zip(positions, texts[:_STRAYS_SHOWN].to_pylist(), strict=False)
            if cells := ", ".join(f"row {first_id + p} {quoted(text)}" for p, text in shown):
                more = ", …" * (len(positions) > _STRAYS_SHOWN)
                notes.append(
                    f"column {quoted(name)}: {counted(len(positions), 'cell')} read as missing, "
                    f"being no {what}: {cells}{more}"
                )
        return notes

    def describe(self) -> list[dict[str, Any]]:
        """For each column: name, kind, learned, gaps, strays, and why it was read so."""
        return [self._described(column) for column in self.schema.columns]

    def _described(self, column: Column) -> dict[str, Any]:
        unread = int(np.count_nonzero(self.gaps(column.name)))
        strays = len(self.strays(column.name)[0]) if unread else 0
        return {
            "name": column.name,
            "kind": column.kind.value,
            "learned": column.learned,
            "gaps": unread - strays,
            "strays": strays,
            "why": f"ignored; {column.why}" if column.ignored else column.why,
        }


def _equal(values: NDArray[Any], value: Any) -> Bools:
    same: Bools = np.isnan(values) if np.isnan(value) else values == value
    return same


def plain_value(column: Column, number: float) -> Any:
    """A number, time or boolean that is no gap, for display and JSON."""
    if column.kind is Kind.NUMBER and math.isfinite(number):
        return int(number) if abs(number) < LARGEST_EXACT and number % 1 == 0 else number
    text = format_value(column, number)
    return bool(number) if text.lower() in ("true", "false") else text


def format_value(column: Column, number: float, digits: int = 15) -> str:
    """A number, time or boolean in the column's own terms."""
    if math.isnan(number):
        return "missing"
    if column.kind is Kind.TIME:
        return format_time(float(number), column.clock)
    if column.kind is Kind.BOOLEAN:
        return (column.words or ("false", "true"))[int(number >= 0.5)]
    if abs(number) < 1e19 and (number % 1 == 0 or abs(number) >= 10**digits):
        return str(round(number))
    return f"{number:.{digits}g}"

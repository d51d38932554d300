"""Typed columns beside the cells that they came from."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from hilad.compute import Ints
from hilad.table import arrow
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, Schema


def typed(column: Column, cells: Any) -> Any:
    if arrow.is_text(cells):
        gap = pc.is_in(cells, value_set=arrow.from_texts(["", "?", "NA"]))
        cells = pc.if_else(gap, pa.nulls(1, pa.string())[0], cells)
    if not column.kind.numeric:
        codes, levels = arrow.encode(arrow.as_text(cells))
        return codes, levels.to_pylist()
    scale = 1.0
    if column.kind is Kind.TIME:
        cells, scale = cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64()), 1e6
    return arrow.to_numpy(cells.cast(pa.float64(), safe=False), np.float64, np.nan) / scale


def format_value(column: Column, number: float) -> str:
    if column.kind is Kind.TIME:
        return datetime.fromtimestamp(number, UTC).replace(tzinfo=None).isoformat(" ")
    if column.kind is Kind.BOOLEAN:
        return "true" if number else "false"
    return f"{number:.15g}"


class Table:
    def __init__(self, schema: Schema, rows: Rows) -> None:
        self.schema, self.rows = schema, rows
        self.notes = list(rows.notes)
        self._values: Any = rows.block
        if rows.block is None or not schema.all_numbers:
            self._values = [typed(c, rows.cells(i)) for i, c in enumerate(schema.columns)]

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, name: str) -> Any:
        return self._values[self.schema.position(name)]

    def categories(self, name: str) -> tuple[NDArray[np.int32], list[str]]:
        codes, levels = self._values[self.schema.position(name)]
        return codes, levels

    def row(self, position: int) -> dict[str, Any]:
        shown: dict[str, Any] = {}
        for column, values in zip(self.schema.columns, self._values, strict=True):
            if not column.kind.numeric:
                code = values[0][position]
                shown[column.name] = values[1][code] if code >= 0 else None
            elif np.isnan(value := float(values[position])):
                shown[column.name] = None
            else:
                plain = column.kind is Kind.NUMBER and np.isfinite(value)
                shown[column.name] = value if plain else format_value(column, value)
        return shown

    def take(self, positions: ArrayLike) -> "Table":
        return Table(self.schema, self.rows.take(positions))

    @staticmethod
    def concat(parts: Sequence["Table"]) -> "Table":
        return Table(parts[0].schema, Rows.concat([part.rows for part in parts]))

    def copies(self, position: int) -> Ints:
        same = np.arange(len(self))
        for c in self.schema.learned:
            values = self.numbers(c.name) if c.kind.numeric else self.categories(c.name)[0]
            value = values[position]
            same = same[np.isnan(values[same]) if np.isnan(value) else values[same] == value]
        return same[same != position]

    def to_arrow(self) -> pa.Table:
        return self.rows.to_arrow()

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"name": c.name, "kind": c.kind.value, "learned": c.learned, "why": c.why}
            | {"gaps": 0, "strays": 0}
            for c in self.schema.columns
        ]


def apply_schema(schema: Schema, rows: Rows) -> Table:
    return Table(schema, rows.conform(schema))

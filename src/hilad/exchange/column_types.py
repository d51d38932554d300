"""The Arrow types in which a table's cells are handed on: the source's own, or what text spells."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.table import Column, Kind, Table, arrow
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.times import DAY

Types = Mapping[str, pa.DataType]

_ZONE = r"\d:\d\d[\d:.,]*\s?(?:[AaPp]\.?[Mm]\.?)? ?(?P<zone>[Z+-].*|[A-Z]{3}.*)?$"
_OFFSET = re.compile(r"([+-]\d\d):?(\d\d)?")


def settled_types(tables: Iterable[Table], *, parse: bool = True) -> Types:
    """For each column, the narrowest type that holds it in all these pieces of a table.

    With `parse`, text that is all numbers, booleans or times counts as such.
    """
    types: dict[str, pa.DataType] = {}
    for table in tables:
        for name, cells in zip(table.schema.names, _columns(table, parse), strict=True):
            own = cells.type if cells.null_count < len(cells) else pa.null()
            types[name] = _common(types.get(name, pa.null()), own)
    return types


def _open_types(table: Table) -> Types:
    """Types that also hold the pieces that may follow this one, unseen."""
    wider = {pa.int64(): pa.float64(), pa.date32(): pa.timestamp("us")}
    found = zip(table.schema.names, table.rows.to_arrow().columns, _columns(table), strict=True)
    return {
        n: c.type if c.type == given.type else wider.get(c.type, c.type) for n, given, c in found
    }


def piece_types(table: Table, format: str) -> Types | None:
    """For a piece that is written before the next is seen. Text formats have no types."""
    if format == "parquet":
        return _open_types(table)
    return settled_types([table]) if format == "xlsx" else None


def typed_columns(table: Table, types: Types) -> list[arrow.Cells]:
    columns = table.rows.to_arrow().columns
    for at, column in enumerate(table.schema.columns):
        cells, wanted = columns[at], types[column.name]
        if wanted == pa.string():
            columns[at] = arrow.as_text(cells)
        elif cells.null_count == len(cells):
            columns[at] = pa.nulls(len(cells), cells.type if wanted == pa.null() else wanted)
        elif wanted != cells.type:
            cells = _parsed(table, column, cells)
            columns[at] = cells if wanted == pa.null() else pc.cast(cells, wanted, safe=False)
    return list(columns)


def _columns(table: Table, parse: bool = True) -> list[arrow.Cells]:
    pairs = zip(table.schema.columns, table.rows.to_arrow().columns, strict=True)
    return [_parsed(table, column, cells) if parse else cells for column, cells in pairs]


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if all(pa.types.is_timestamp(t) or pa.types.is_date(t) for t in (one, other)) and one != other:
        zones = {getattr(kind, "tz", None) for kind in (one, other)}
        return pa.timestamp("us", zones.pop() if len(zones) == 1 else "UTC")
    try:
        both = [pa.schema([("cells", kind)]) for kind in (one, other)]
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _parsed(table: Table, column: Column, cells: arrow.Cells) -> arrow.Cells:
    """Text stays text if a cell of it would be lost."""
    if not (arrow.is_text(cells) and column.kind.numeric) or len(table.strays(column.name)[0]):
        return cells
    values = table.numbers(column.name)
    gaps = np.isnan(values)
    texts, known = pc.utf8_trim_whitespace(arrow.only(cells, ~gaps)), np.where(gaps, 0, values)
    if column.kind is Kind.BOOLEAN:
        return arrow.from_numpy(values == 1, gaps)
    if column.kind is Kind.TIME:
        if not (column.clock or np.any(known % DAY) or arrow.mentions(texts, b":")):
            return arrow.from_numpy((known // DAY).astype(np.int32), gaps).view(pa.date32())
        whole, fraction = np.divmod(known, 1)
        ticks = whole.astype(np.int64) * 10**6 + np.rint(fraction * 1e6).astype(np.int64)
        kind = pa.time64("us") if column.clock else pa.timestamp("us", _zone(texts))
        return arrow.from_numpy(ticks, gaps).view(kind)
    fractional = arrow.mentions(texts, (column.decimal or ".").encode())
    if fractional or not np.isfinite(known).all() or np.any(known % 1):
        return arrow.from_numpy(values, gaps)
    if np.all(np.abs(known) < LARGEST_EXACT):
        return arrow.from_numpy(known.astype(np.int64), gaps)
    try:
        return pc.cast(texts, pa.int64())
    except pa.ArrowInvalid:
        return arrow.from_numpy(values, gaps) if arrow.mentions(texts, b"eE") else cells


def _zone(texts: arrow.Cells) -> str | None:
    """The offset that all the cells share, else UTC if any has a zone. A column has only one."""
    [spelled] = pc.extract_regex(texts, _ZONE).flatten()
    zones = set(pc.unique(spelled).to_pylist()) - {None}
    if not zones - {""}:
        return None
    offset = _OFFSET.fullmatch(zones.pop()) if len(zones) == 1 else None
    return ":".join(offset.groups("00")) if offset else "UTC"

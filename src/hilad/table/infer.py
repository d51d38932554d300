"""Work out what each column is."""

import pyarrow as pa

from hilad.errors import InputError
from hilad.table import arrow
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, Schema, unknown_column
from hilad.table.table import typed


def infer_schema(rows: Rows, options: ReadOptions = DEFAULTS) -> Schema:
    if not len(rows):
        raise InputError("the table has no rows; give at least one")
    for name in (*options.ignore, *options.types):
        if name not in rows.names:
            raise unknown_column(name, rows.names)
    schema = Schema(
        tuple(
            Column(name, Kind(options.types.get(name) or _kind(rows, i)), name in options.ignore)
            for i, name in enumerate(rows.names)
        )
    )
    if not schema.learned:
        raise InputError("no column is left to learn from; ignore fewer, or set a kind with --type")
    return schema


def _kind(rows: Rows, position: int) -> Kind:
    if rows.block is not None:
        return Kind.NUMBER
    cells = rows.cells(position)
    if pa.types.is_boolean(cells.type):
        return Kind.BOOLEAN
    if pa.types.is_temporal(cells.type):
        return Kind.TIME
    for kind in (Kind.NUMBER, Kind.TIME):
        try:
            typed(Column("", kind), cells)
        except pa.ArrowException:
            continue
        return kind
    return Kind.ID if len(arrow.encode(cells)[1]) == len(cells) > 20 else Kind.CATEGORY

"""Find rows by a value of any column that names them."""

import pyarrow as pa

from hilad.errors import InputError
from hilad.expr import Among
from hilad.session.memory import Memory
from hilad.table import Column, Kind, Rows, Schema, Table, apply_schema, arrow

_NAMING = (Kind.ID, Kind.CATEGORY, Kind.NUMBER)


def find(memory: Memory, schema: Schema, value: object, names: tuple[str, ...]) -> list[int]:
    """The ids of all rows within reach that have the value in one of these columns."""
    if not names:
        raise InputError("the table has no id column; name the column to look in")
    tests = [test for name in names if (test := _test(schema[name], str(value)))]
    closed, found = memory.arrived - memory.waiting, set()
    for ids, table in memory.arrivals() if tests else ():
        for test in tests:
            found.update(ids[test.holds(table) & (ids < closed)].tolist())
    return sorted(found)


def _test(column: Column, text: str) -> Among | None:
    """The text is read as a cell of the column would be."""
    if column.kind not in _NAMING:
        raise InputError(f"column {column.name!r} is read as {column.kind}, and names no rows")
    cell = Rows((column.name,), pa.table({column.name: arrow.from_texts([text])}))
    typed: Table = apply_schema(Schema((column,)), cell)
    if column.kind is Kind.NUMBER:
        number = typed.numbers(column.name)[0].item()
        return Among(column, (number,)) if number == number else None
    levels = typed.categories(column.name)[1]
    return Among(column, tuple(levels)) if levels else None

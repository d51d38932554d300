"""A column's values in SQL that means the same in DuckDB and in SQLite."""

from hilad.errors import InputError
from hilad.io.quoting import identifier
from hilad.table import Column
from hilad.table.schema import quoted

PORTABLE = "portable"  # the key of such SQL in a column's derivation
INFINITY = "1e999"


class NoSqlError(InputError):
    """A condition that a dialect cannot test."""


def value(column: Column) -> str:
    """A given column's name, or the expression for a derived one."""
    if not column.derivation:
        return identifier(column.name)
    if PORTABLE not in column.derivation.sql:
        raise NoSqlError(f"SQL cannot compute {quoted(column.name)}; export the rows instead")
    return column.derivation.sql[PORTABLE]


def text(column: Column) -> str:
    return f"CAST({value(column)} AS TEXT)"


def folded(column: Column) -> str:
    return f"lower(trim({text(column)}))"


def time(column: Column, whole_days: bool) -> str:
    """SQLite holds times as ISO text, so beyond the date they are compared as text."""
    if column.clock:
        return value(column) if column.derivation else text(column)
    return value(column) if whole_days else f"replace({text(column)}, 'T', ' ')"

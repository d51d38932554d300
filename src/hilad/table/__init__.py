"""Read a table, type its columns and encode them as features."""

from hilad.table.infer import infer_schema
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, Schema
from hilad.table.sources import Source, read_rows, read_table
from hilad.table.table import Table, apply_schema, format_value

__all__ = [
    "Column",
    "Kind",
    "ReadOptions",
    "Rows",
    "Schema",
    "Source",
    "Table",
    "apply_schema",
    "format_value",
    "infer_schema",
    "read_rows",
    "read_table",
]

"""Read a table, type its columns and encode them as features."""

from hilad.table.convert import apply_schema
from hilad.table.infer import infer_schema
from hilad.table.lines import read_lines
from hilad.table.options import ReadOptions
from hilad.table.rows import Chunk, Malformed, Rows
from hilad.table.schema import Column, Kind, Schema
from hilad.table.sources import Source, read_rows, read_table
from hilad.table.table import Table, format_value
from hilad.table.write import write_table

__all__ = [
    "Chunk",
    "Column",
    "Kind",
    "Malformed",
    "ReadOptions",
    "Rows",
    "Schema",
    "Source",
    "Table",
    "apply_schema",
    "format_value",
    "infer_schema",
    "read_lines",
    "read_rows",
    "read_table",
    "write_table",
]

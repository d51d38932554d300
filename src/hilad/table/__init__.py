"""Typed columns: a schema is inferred once, and cells are then parsed by it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hilad.table.convert import apply_schema
from hilad.table.infer import infer_schema
from hilad.table.options import ReadOptions
from hilad.table.rows import Chunk, Malformed, Rows
from hilad.table.schema import Column, Kind, Schema
from hilad.table.spellings import settled
from hilad.table.table import Table, format_value

if TYPE_CHECKING:
    from hilad.io import read_lines, read_table, write_table

__all__ = [
    "Chunk",
    "Column",
    "Kind",
    "Malformed",
    "ReadOptions",
    "Rows",
    "Schema",
    "Table",
    "apply_schema",
    "format_value",
    "infer_schema",
    "read_lines",
    "read_table",
    "settled",
    "write_table",
]


def __getattr__(name: str) -> Any:
    """Users find the readers and the writer here too. They live a layer up, in `hilad.io`."""
    if name not in __all__:
        raise AttributeError(f"module 'hilad.table' has no attribute {name!r}")
    return getattr(import_module("hilad.io"), name)

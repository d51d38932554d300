"""Rows in and out: file formats, feeds that arrive in order, and datasets that are scanned."""

from hilad.io.lines import read_lines
from hilad.io.sources import Source, read_rows, read_table
from hilad.io.write import write_table

__all__ = ["Source", "read_lines", "read_rows", "read_table", "write_table"]

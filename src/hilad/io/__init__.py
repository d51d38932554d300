"""Rows in and out: files, databases, feeds that arrive in order, and datasets that are scanned."""

from hilad.io.databases import Database
from hilad.io.feeds import Cursor, Delivery, Feed, joined, supersedes
from hilad.io.file_feed import FileFeed
from hilad.io.lines import read_lines
from hilad.io.sources import Source, read_rows, read_table
from hilad.io.write import write_table

__all__ = [
    "Cursor",
    "Database",
    "Delivery",
    "Feed",
    "FileFeed",
    "Source",
    "joined",
    "read_lines",
    "read_rows",
    "read_table",
    "supersedes",
    "write_table",
]

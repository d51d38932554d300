"""Rows in and out: file formats, feeds that arrive in order, and datasets that are scanned."""

from hilad.io.feeds import Cursor, Delivery, Feed, joined, supersedes
from hilad.io.file_feed import FileFeed, StreamFeed
from hilad.io.lines import read_lines
from hilad.io.sources import Source, read_rows, read_table
from hilad.io.write import write_table

__all__ = [
    "Cursor",
    "Delivery",
    "Feed",
    "FileFeed",
    "Source",
    "StreamFeed",
    "joined",
    "read_lines",
    "read_rows",
    "read_table",
    "supersedes",
    "write_table",
]

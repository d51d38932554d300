"""What a file holds, whatever it is called."""

import codecs
import os
import re
from enum import Enum, auto
from pathlib import Path, PurePath

from hilad.errors import InputError

_DELIMITED_NAMES = (".csv", ".tsv", ".txt")
_JSON_NAMES = (".json", ".jsonl", ".ndjson")
PARQUET_NAMES = (".parquet", ".pq", ".parq")
_TABLE_NAMES = (".csv", ".tsv", *_JSON_NAMES, *PARQUET_NAMES, ".xlsx", ".arff")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Format(Enum):
    DELIMITED = auto()
    JSON_LINES = auto()
    JSON = auto()
    PARQUET = auto()
    WORKBOOK = auto()
    ZEEK = auto()
    W3C = auto()
    TOA5 = auto()
    ARFF = auto()

    @property
    def has_lines(self) -> bool:
        """Whether any number of lines at its start can be read, so that it may grow."""
        return self in (Format.DELIMITED, Format.JSON_LINES, *_DECLARING)


# How the formats begin that declare their columns.
_DECLARING = {
    Format.ZEEK: re.compile(rb"(#[^\r\n]*[\r\n]+)*?#(separator \S|fields\t)"),
    Format.W3C: re.compile(rb"(#[^\r\n]*[\r\n]+)*?#Fields:", re.IGNORECASE),
    # A spreadsheet's user may have put a title above the station and the names.
    Format.TOA5: re.compile(
        rb'[ "]*TOA5[ "]*[,;\t]|([^\r\n]++\s++){1,8}?[ "]*TOA5\b[^\r\n]*+[\s"]++TIMESTAMP'
    ),
    Format.ARFF: re.compile(rb"(%[^\r\n]*+\s*+)*+@relation\s", re.IGNORECASE),
}
_PREAMBLE = re.compile(rb"\s*+((%|#[A-Za-z][\w -]*:)[^\r\n]*+\s*+)++")


def is_preamble(start: bytes) -> bool:
    """Whether these are only comments or directives, so that the format is yet to show."""
    return bool(_PREAMBLE.fullmatch(start.removeprefix(codecs.BOM_UTF8)))


def declaring_format(start: bytes) -> Format | None:
    text = start.removeprefix(codecs.BOM_UTF8).lstrip()
    return next((found for found, begins in _DECLARING.items() if begins.match(text)), None)


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def is_table_name(name: str) -> bool:
    return suffix_of(name) in _TABLE_NAMES


def is_parquet(path: Path) -> bool:
    """By its name or its first bytes. A pipe is left unread."""
    if path.suffix.lower() in PARQUET_NAMES:
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _starts_as_parquet(file.read(5))


def _starts_as_parquet(start: bytes) -> bool:
    return start[:4] == b"PAR1" and start[4:5] not in b"\t\r\n" and start[4:5] < b" "


def detect(name: str, start: bytes, alone: bool = True) -> Format:
    """The format of a file or stream that begins with these unpacked bytes.

    `alone`: if they hold only one line, no other follows.
    """
    suffix = suffix_of(name)
    if start.startswith(b"SQLite format 3"):
        raise InputError("this is a database or a session, not a table; export the table from it")
    if suffix in PARQUET_NAMES or _starts_as_parquet(start):
        return Format.PARQUET
    if start.startswith(_WORKBOOKS):
        return Format.WORKBOOK
    if declaring := declaring_format(start):
        return declaring
    text = start.removeprefix(codecs.BOM_UTF8).strip()
    first, _, rest = text.partition(b"\n")
    if re.match(rb"\[\s*(\{|$)", text) or (suffix in _JSON_NAMES and first[:1] == b"["):
        return Format.JSON
    if suffix == ".json" and first[:1] == b"{" and (first.strip() == b"{" or (alone and not rest)):
        return Format.JSON
    if re.match(rb'\{\s*"', first) or (suffix in _JSON_NAMES and first[:1] in (b"{", b"/", b"`")):
        return Format.JSON_LINES
    # The first line may be broken, or the tail of one.
    if suffix not in _DELIMITED_NAMES and (first[:1] == b"{" or rest.lstrip()[:2] == b'{"'):
        return Format.JSON_LINES
    return Format.DELIMITED

"""ARFF, the format of Weka and OpenML, with dense or sparse rows."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Self

from pyarrow import csv as arrow_csv

from hilad.errors import InputError
from hilad.io.declared import Header
from hilad.io.text import OPEN_QUOTE
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.rows import WORDS
from hilad.table.schema import Kind, quoted

_KINDS = {
    "{": Kind.CATEGORY,
    "date": Kind.TIME,
    "string": WORDS,
    **dict.fromkeys(("numeric", "real", "integer"), Kind.NUMBER),
}
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"\n[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{\s*|\w*)(.*)", re.I)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|\s++(?!%)|\S)*+")
_BEFORE_WEIGHT = re.compile(r"(.*\S)\s*,\s*\{[\d.eE+-]+\}")
_VALUE = re.compile(rf"(?:^|,)\s*+((?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_PAIR = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,]+?)\s*(?:,|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# From Java's SimpleDateFormat to strptime. The first that a run of letters begins with counts.
_DATE_PARTS = {
    "yyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "Z": "%z", "X": "%z", "%": "%%",
}  # fmt: skip


@dataclass(frozen=True)
class Arff(Header):
    """Attributes:
    zeros: what each column holds where a sparse row leaves it out.
    dates: each column's pattern for `strptime`, if it has one.
    """

    LINES = re.compile(
        rb"\n[ \t]*(?:%.*|@relation\b.*(?:\n(?![ \t]*@data\b).*)*+(?:\n.*)?)", re.IGNORECASE
    )

    zeros: tuple[str, ...]
    dates: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> Self | None:
        if not re.search(r"\n[ \t]*@data\b", text, re.IGNORECASE):
            return None
        if not (columns := [_attribute(*found) for found in _ATTRIBUTE.findall(text)]):
            return None
        names, kinds, zeros, dates = zip(*columns, strict=True)
        return cls(names, kinds, ",", "?", zeros, dates)

    def cells(self, line: str) -> list[str]:
        line = _without_comment(line).strip()
        if line.endswith("}") and (weighted := _BEFORE_WEIGHT.fullmatch(line)):
            line = weighted[1]
        if line.startswith("{"):
            return self._filled(line)
        values = _VALUE.findall(line) if "'" in line or '"' in line else line.split(",")
        if len(values) < len(self.names) == len(words := _WORD.findall(line)):
            values = words  # Weka also splits at spaces
        return list(map(_unquoted, values))

    def _filled(self, line: str) -> list[str]:
        cells, pairs, at = list(self.zeros), line[1:-1].strip(), 0
        while (pair := _PAIR.match(pairs, at)) and int(pair[1]) < len(cells):
            cells[int(pair[1])], at = _unquoted(pair[2]), pair.end()
        if at < len(pairs) or not line.endswith("}"):
            raise ValueError(f"no sparse row such as {{0 a, {len(cells) - 1} b}}")
        return cells

    def as_csv(self, lines: bytes) -> arrow_csv.ParseOptions | None:
        return None if any(mark in lines for mark in b"'\"{ \t") else arrow_csv.ParseOptions()

    def decoded(self, position: int, cells: Cells) -> Cells:
        pattern = self.dates[position]
        return arrow.rewritten(cells, ".", partial(_iso, pattern)) if pattern else cells


def _attribute(name: str, said: str, rest: str) -> tuple[str, str, str, str]:
    """A column's name, kind, zero and date pattern."""
    try:
        name, kind = _unquoted(name), _KINDS[said.strip().lower()]
        if kind == Kind.CATEGORY:  # its zero is its first level
            first = _VALUE.findall(_without_comment(rest).rstrip().removesuffix("}"))[0]
            return name, kind, _unquoted(first), ""
        if kind == Kind.TIME:
            return name, kind, "1970-01-01", _strptime(_unquoted(_without_comment(rest)))
    except (KeyError, ValueError):
        raise InputError(
            f"attribute {quoted(name)} has the type {quoted((said + rest).strip())}; "
            "only numeric, nominal, string and date attributes are read"
        ) from None
    return name, kind, "0" if kind == Kind.NUMBER else "", ""


def _without_comment(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return found[0] if found else line


def _unquoted(value: str) -> str:
    value = value.strip()
    if not value.startswith(("'", '"')):
        return value
    if len(value) < 2 or value[-1] != value[0]:
        raise ValueError(OPEN_QUOTE)
    if "\\" not in value:
        return value[1:-1]
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])


def _strptime(java: str) -> str:
    def part(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].replace("%", "%%") or "'"
        return next((to for run, to in _DATE_PARTS.items() if found[0].startswith(run)), found[0])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*|%", part, java)


def _iso(pattern: str, text: str) -> str:
    """A cell that does not fit the pattern stays as it is."""
    try:
        moment = datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return text
    return moment.isoformat(" ") if re.search("%[YymBbdj]", pattern) else str(moment.time())

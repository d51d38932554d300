"""The tab-separated logs of the network monitor Zeek, which was once called Bro."""

import re
from dataclasses import dataclass
from typing import Self

from pyarrow import csv as arrow_csv

from hilad.io.declared import Header
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.rows import WORDS
from hilad.table.schema import Kind
from hilad.table.times import format_time

# Addresses, ports, strings and containers are words.
_KINDS = {
    "time": Kind.TIME,
    "bool": Kind.BOOLEAN,
    "enum": Kind.CATEGORY,
    **dict.fromkeys(("count", "int", "double", "interval"), Kind.NUMBER),
    "": "",
}
# Captures without a clock begin in 1970, where the size of a number does not show its unit.
_EARLY = r"^\d{1,8}(\.\d*)?$"


@dataclass(frozen=True)
class Zeek(Header):
    LINES = re.compile(rb"\n#.*(?:\n+#.*)*+")

    empty: str

    @classmethod
    def of(cls, text: str) -> Self | None:
        if not (fields := re.findall(r"\n#fields(\W)(.*)", text)):
            return None
        stated = re.findall(r"\n#separator (\S+)", text)
        mark = _unescaped(stated[-1]) if stated else fields[-1][0]
        said = dict(re.findall(rf"(?m)^#(\w+){re.escape(mark)}(.*?)[ \t]*$", text))
        names = said.get("fields", fields[-1][1]).rstrip(mark).split(mark)
        types = said.get("types", "").rstrip(mark).split(mark)
        types = types if len(types) == len(names) else [""] * len(names)
        kinds = tuple(_KINDS.get(name, WORDS) for name in types)
        gap, empty = said.get("unset_field", "-"), said.get("empty_field", "(empty)")
        return cls(tuple(names), kinds, mark, gap, empty)

    def cells(self, line: str) -> list[str]:
        return line.split(self.separator)

    def as_csv(self, lines: bytes) -> arrow_csv.ParseOptions | None:
        if len(self.separator.encode()) > 1:
            return None
        return arrow_csv.ParseOptions(delimiter=self.separator, quote_char=False)

    def decoded(self, position: int, cells: Cells) -> Cells:
        if self.kinds[position] == Kind.TIME:
            return arrow.rewritten(cells, _EARLY, lambda text: format_time(float(text), False))
        if arrow.mentions(cells, (self.empty.encode(),)):
            cells = arrow.only(cells, ~arrow.matches(cells, rf"^\Q{self.empty}\E$"))
        return arrow.rewritten(cells, r"\\", _unescaped) if arrow.mentions(cells, b"\\") else cells


def _unescaped(text: str) -> str:
    """Bytes that are no UTF-8 stay spelled out."""
    raw = re.sub(
        rb"\\(?:x([0-9a-fA-F]{2})|\\)",
        lambda found: bytes([int(found[1], 16)]) if found[1] else b"\\",
        text.encode(),
    )
    return raw.decode(errors="backslashreplace")

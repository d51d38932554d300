"""W3C extended logs, as IIS, CloudFront, Exchange, proxies and Windows Firewall write them."""

import re
from dataclasses import dataclass
from typing import Self

from pyarrow import csv as arrow_csv

from hilad.io.declared import Header, csv_cells, csv_options
from hilad.table.rows import WORDS
from hilad.table.schema import Kind

# The format gives each identifier its type, whatever prefix says who sent it.
_KINDS = {
    "date": Kind.TIME,
    "time": Kind.TIME,
    **dict.fromkeys(("bytes", "time-taken"), Kind.NUMBER),
    **dict.fromkeys(("status", "substatus", "win32-status", "method"), Kind.CATEGORY),
    **dict.fromkeys(("ip", "dns", "port", "username", "uri", "uri-stem", "uri-query"), WORDS),
}
_PREFIX = re.compile(r"^(c|s|r|cs|sc|sr|rs|src|dst)-")
_FIELD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t])|([^ \t]+)')


@dataclass(frozen=True)
class W3c(Header):
    LINES = re.compile(rb"\n#.*(?:\n+#.*)*+")

    @classmethod
    def of(cls, text: str) -> Self | None:
        if not (fields := re.findall(r"\n#Fields:[ \t]*(\S.*)", text, re.IGNORECASE)):
            return None
        listed = fields[-1].strip()
        mark = "," if "," in listed else "\t" if "\t" in listed else " "
        names = tuple(name.strip() for name in listed.split(mark) if name.strip())
        kinds = tuple(_KINDS.get(_PREFIX.sub("", name.lower()), "") for name in names)
        return cls(names, kinds, mark, "-")

    def cells(self, line: str) -> list[str]:
        if self.separator == ",":
            return csv_cells(line, ",")
        # CloudFront has tabs below names with spaces. Between tabs, a field may hold spaces.
        if line.count("\t") == len(self.names) - 1 > 0:
            return [_unquoted(cell) for cell in line.split("\t")]
        return [bare or quoted.replace('""', '"') for quoted, bare in _FIELD.findall(line)]

    def as_csv(self, lines: bytes) -> arrow_csv.ParseOptions | None:
        if self.separator == ",":
            return csv_options(lines, ",")
        mark = "\t" if b"\t" in lines else " "
        if b'"' in lines or (mark == " " and (b"  " in lines or b" \n" in lines)):
            return None
        return arrow_csv.ParseOptions(delimiter=mark, quote_char=False)


def _unquoted(cell: str) -> str:
    found = _FIELD.fullmatch(cell)
    return found[1].replace('""', '"') if found and found[1] is not None else cell

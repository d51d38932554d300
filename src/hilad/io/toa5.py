"""TOA5 files of Campbell Scientific's data loggers: a station, names, units and processing."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from pyarrow import csv as arrow_csv

from hilad.io.declared import Header, csv_cells, csv_options
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.schema import Kind

_KINDS = {"TS": Kind.TIME, "RN": Kind.ID}  # by unit
# LoggerNet can write midnight as the end of the day before.
_END_OF_DAY = r"^\d{4}-\d\d-\d\d 24:00"


@dataclass(frozen=True)
class Toa5(Header):
    # Edited files may lack the units or the processing, so a line that begins as a row is one.
    LINES = re.compile(rb'\n[ "]*TOA5[ "]*[,;\t].*(?:\n\s*+.+)?(?:\n\s*+(?![" ]*-?\d).+){0,2}')

    @classmethod
    def of(cls, text: str) -> Self | None:
        station, *lines = filter(str.strip, text.split("\n"))
        mark = station.lstrip(' "TOA5')[0]
        try:
            names, units = (csv_cells(line, mark) for line in [*lines, "", ""][:2])
        except ValueError:  # cut off in a quote
            return None
        while names and not names[-1]:  # a spreadsheet pads them to the station's eight cells
            names.pop()
        units += [""] * len(names)
        kinds = tuple(_KINDS.get(unit.strip(), "") for unit in units[: len(names)])
        return cls(tuple(map(str.strip, names)), kinds, mark, "NAN") if names else None

    def cells(self, line: str) -> list[str]:
        return csv_cells(line, self.separator)

    def as_csv(self, lines: bytes) -> arrow_csv.ParseOptions | None:
        return csv_options(lines, self.separator)

    def decoded(self, position: int, cells: Cells) -> Cells:
        is_time = self.kinds[position] == Kind.TIME
        return arrow.rewritten(cells, _END_OF_DAY, _next_day) if is_time else cells


def _next_day(text: str) -> str:
    try:
        return f"{date.fromisoformat(text[:10]) + timedelta(1)} 00{text[13:]}"
    except (ValueError, OverflowError):
        return text

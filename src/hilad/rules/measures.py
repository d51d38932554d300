"""What a condition looks at: a column, or the time of day or weekday of a column of times."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Ints
from hilad.features.encoder import Feature, Features
from hilad.table import Column, Kind, Table, format_value
from hilad.table.times import DAY, format_time

Level = str | None  # None stands for the gaps

WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")  # as SQL numbers them
ALL = slice(None)
_EPOCH_WEEKDAY = WEEKDAYS.index("Thu")


class Part(StrEnum):
    WHOLE = "whole"
    CLOCK = "time"
    WEEKDAY = "weekday"


@dataclass(frozen=True)
class Measure:
    """Either ordered, and read with `numbers`, or a set of levels, and read with `levels`."""

    column: Column
    part: Part = Part.WHOLE

    @classmethod
    def behind(cls, feature: Feature, table: Table) -> "Measure":
        column = table.schema[feature.column]
        if not column.derivation:
            return cls(column)
        return cls(table.schema[column.whole], Part.CLOCK if column.clock else Part.WEEKDAY)

    @classmethod
    def all_behind(cls, features: Features, table: Table) -> list["Measure"]:
        return list(dict.fromkeys(cls.behind(feature, table) for feature in features.layout))

    @property
    def ordered(self) -> bool:
        return self.column.kind in (Kind.NUMBER, Kind.TIME) and self.part is not Part.WEEKDAY

    @property
    def timed(self) -> bool:
        return self.column.kind is Kind.TIME

    @property
    def clock(self) -> bool:
        return self.column.clock or self.part is Part.CLOCK

    @property
    def fixed_levels(self) -> tuple[str, ...]:
        """The levels of a weekday or a boolean, in their own order."""
        if self.column.kind is Kind.BOOLEAN:
            return tuple(format_value(self.column, truth) for truth in (0, 1))
        return WEEKDAYS if self.part is Part.WEEKDAY else ()

    def __str__(self) -> str:
        name = self.column.name if self.column.name.isprintable() else repr(self.column.name)
        return name if self.part is Part.WHOLE else f"{self.part}({name})"

    def numbers(self, table: Table, rows: Ints | slice = ALL) -> NDArray[Any]:
        values = table.numbers(self.column.name)[rows]
        return values % DAY if self.part is Part.CLOCK else values

    def levels(
        self, table: Table, rows: Ints | slice = ALL
    ) -> tuple[NDArray[np.int32], list[Level]]:
        """Each row's place in a list of levels, whose first entry is the gap."""
        if not self.column.kind.numeric:
            codes, names = table.categories(self.column.name)
            return codes[rows] + 1, [None, *names]
        values = self.numbers(table, rows)
        if self.part is Part.WEEKDAY:
            values = (values // DAY + _EPOCH_WEEKDAY) % len(WEEKDAYS)
        return np.fmax(values + 1, 0).astype(np.int32), [None, *self.fixed_levels]

    def shown(self, number: float) -> str:
        """A number in the column's own terms, with every digit that it has."""
        if not self.timed:
            return repr(number).removesuffix(".0")
        text = format_time(number, self.clock)
        return text.removesuffix(":00") if text.count(":") == 2 else text

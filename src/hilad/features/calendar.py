"""The time of day and the weekday of a column of times."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats
from hilad.expr.dialect import PORTABLE, identifier
from hilad.table import Column, Kind, Table
from hilad.table.derived import Coded
from hilad.table.profile import NumberProfile, profile_of
from hilad.table.schema import Derivation
from hilad.table.times import DAY

WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")  # as SQL numbers them
_EPOCH_WEEKDAY = WEEKDAYS.index("Thu")


@archived()
@dataclass(frozen=True)
class TimeOfDay:
    source: str

    @property
    def columns(self) -> tuple[Column]:
        sql = {PORTABLE.name: f"substr(CAST({identifier(self.source)} AS TEXT), 12)"}
        derivation = Derivation((self.source,), sql, part=True, period=DAY)
        return (Column(f"time({self.source})", Kind.TIME, clock=True, derivation=derivation),)

    def derive(self, table: Table) -> tuple[tuple[Floats], Self]:
        return (table.numbers(self.source) % DAY,), self


@archived()
@dataclass(frozen=True)
class Weekday:
    source: str

    @property
    def columns(self) -> tuple[Column]:
        sql = {PORTABLE.name: f"strftime('%w', date({identifier(self.source)}))"}
        # The scale starts on Monday, so that one cut sets the weekend apart.
        scale = {day: (number - 1) % 7 / 6 for number, day in enumerate(WEEKDAYS)}
        derivation = Derivation((self.source,), sql, part=True, scale=scale)
        return (Column(f"weekday({self.source})", Kind.CATEGORY, derivation=derivation),)

    def derive(self, table: Table) -> tuple[tuple[Coded], Self]:
        days = np.floor(table.numbers(self.source) / DAY) + _EPOCH_WEEKDAY
        codes = np.fmax(days - 7 * np.floor(days / 7), -1).astype(np.int32)
        return (Coded(codes, WEEKDAYS),), self


def plan_calendar(table: Table) -> Iterator[TimeOfDay | Weekday]:
    """Each needs two of its cycles, or it would only repeat the time itself."""
    times = [column for column in table.schema.learned if column.kind is Kind.TIME]
    for name, profile in profile_of(table, times).items() if times and len(table) else ():
        assert isinstance(profile, NumberProfile)
        days = (profile.above + profile.below) / DAY
        if days >= 2 and np.any(profile.sample % DAY):
            yield TimeOfDay(name)
        if days >= 14:
            yield Weekday(name)

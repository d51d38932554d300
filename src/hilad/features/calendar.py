"""The time of day and the weekday of a column of times."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats
from hilad.expr.dialect import PORTABLE
from hilad.features.clock import Clock
from hilad.features.context import Context
from hilad.io.quoting import identifier
from hilad.table import Column, Kind, Table
from hilad.table.derived import Coded
from hilad.table.schema import Derivation
from hilad.table.times import DAY

WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")  # as SQL numbers them
ZONE_STEP = 900  # seconds
_EPOCH_WEEKDAY = WEEKDAYS.index("Thu")


def _derivation(clock: Clock, sql: str, **scale: Any) -> Derivation:
    """`sql` is for a column of times, of which the value is then a part."""
    (name, how), *others = clock.parts
    if how != "time" or others:
        return Derivation(clock.sources, **scale)
    return Derivation((name,), {PORTABLE: sql.replace("?", identifier(name))}, True, **scale)


@archived()
@dataclass(frozen=True)
class TimeOfDay:
    clock: Clock

    @property
    def columns(self) -> tuple[Column]:
        derivation = _derivation(self.clock, "substr(CAST(? AS TEXT), 12)", period=DAY)
        return (Column(f"time({self.clock})", Kind.TIME, clock=True, derivation=derivation),)

    def derive(self, table: Table) -> tuple[tuple[Floats], Self]:
        return (self.clock.times(table) % DAY,), self


@archived()
@dataclass(frozen=True)
class Weekday:
    clock: Clock

    @property
    def columns(self) -> tuple[Column]:
        # The scale starts on Monday, so that one cut sets the weekend apart.
        scale = {day: (number - 1) % 7 / 6 for number, day in enumerate(WEEKDAYS)}
        derivation = _derivation(self.clock, "strftime('%w', date(?))", scale=scale)
        return (Column(f"weekday({self.clock})", Kind.CATEGORY, derivation=derivation),)

    def derive(self, table: Table) -> tuple[tuple[Coded], Self]:
        days = np.floor(self.clock.times(table) / DAY) + _EPOCH_WEEKDAY
        codes = np.fmax(days - 7 * np.floor(days / 7), -1).astype(np.int32)
        return (Coded(codes, WEEKDAYS),), self


@archived()
@dataclass(frozen=True)
class Echo:
    """Columns that only repeat the rows' time, perhaps in another zone, and so add nothing."""

    stands_for: tuple[str, ...]

    @property
    def columns(self) -> tuple[()]:
        return ()

    def derive(self, table: Table) -> tuple[tuple[()], Self]:
        return (), self


def _echoes(table: Table, clock: Clock, main: Clock | None) -> bool:
    if main is None or not main.dated or set(clock.sources) & set(main.sources):
        return False
    apart = np.abs(clock.times(table) - main.times(table))
    zoned = (apart < DAY) & ((apart + 1) % ZONE_STEP < 2)
    # Times on a grid differ by whole steps anyway. A zone has one offset, or two with summer time.
    return bool(zoned.all() and len(np.unique(np.rint(apart / ZONE_STEP))) <= 2)


def plan_calendar(
    table: Table, context: Context, stream: bool
) -> Iterator[TimeOfDay | Weekday | Echo]:
    """Each needs two of its cycles, or it would only repeat the time itself."""
    clocks = [Clock(((c.name, "time"),)) for c in table.schema.learned if c.kind is Kind.TIME]
    if echoes := [clock for clock in clocks if _echoes(table, clock, context.clock)]:
        yield Echo(tuple(name for clock in echoes for name in clock.sources))
        clocks = [clock for clock in clocks if clock not in echoes]
    if context.clock and context.clock.parts[0][1] not in ("time", "count"):
        # A time of day that has a column of its own needs no other.
        dated = tuple(
            p for p in context.clock.parts if p[1] not in ("time", "hour", "minute", "second")
        )
        clocks.append(Clock(dated))
    for clock in clocks:
        times = clock.times(table)
        if len(times := times[~np.isnan(times)]):
            days = np.ptp(times) / DAY
            if days >= 2 and np.any(times[:: 1 + len(times) // 1024] % DAY):
                yield TimeOfDay(clock)
            if days >= 14:
                yield Weekday(clock)

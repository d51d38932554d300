"""When each row happened, however its table stores that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats
from hilad.errors import SettingsError
from hilad.table import Column, Kind, Table, format_value
from hilad.table.identifiers import says
from hilad.table.schema import quoted, unknown_column
from hilad.table.times import DAY, MONTHS, from_epoch

SAMPLE_ROWS = 4096
MOSTLY = 0.98  # of the cells must fit, for a number to be taken for a time
EPOCHS = 6.3e8, 4.1e9  # 1990 to 2100
COMPACT = 19_900_000, 20_500_000
SERIALS, SERIAL_1970 = (32_874, 54_789), 25_569  # a spreadsheet's days: 1990 to 2050

_TIMED = re.compile(
    r"(^| )(t|ts|time|timestamp|datetime|epoch|unix|date|dt|at|created|updated|day|ms|ns"
    r"|datum|zeit|fecha|data|jour)( |$)|(date|time|datum)$"
)
_DATED = re.compile(r"(^| )(at|timestamp|datetime|fecha)( |$)|(date|datum)$")
_NO_EVENT = re.compile(r"birth|geburt|naissance|nacimiento|expir|(^| )(born|dob)( |$)")
_ELAPSED = re.compile(r"^(t|time|timestamp|step|time ?step|tick|seconds|elapsed( \w+)?)$")
_PARTS = {
    part: re.compile(rf"(^| )({names})$")
    for part, names in (
        ("year", "year|yr|yyyy|jahr|año|ano|anno|année"),
        ("month", "month|mo|mm|monat|mes|mese|mois"),
        ("day", "day|dd|day ?of ?month|tag|día|dia|giorno|jour"),
        ("hour", "hour|hr|hh|stunde|hora|heure"),
        ("minute", "minute|min"),
        ("second", "second|sec"),
    )
}
_UNITS = {"hour": (3600, 24), "minute": (60, 59), "second": (1, 60)}


@archived()
@dataclass(frozen=True)
class Clock:
    """`parts` are the columns that add up to a row's time, each with how it is written.

    That is `time` for a column of times, `epoch`, `compact` (20240701, or with 14 digits), `serial`
    (a spreadsheet's days), `count` (any number that rises, in a unit of its own), `year`, `month`,
    `day`, `hour`, `minute` or `second`.
    """

    parts: tuple[tuple[str, str], ...]

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.parts)

    @property
    def dated(self) -> bool:
        """Whether the times are seconds since 1970."""
        return self.parts[0][1] != "count"

    def __str__(self) -> str:
        return ", ".join(self.sources)

    def times(self, table: Table) -> Floats:
        """With NaN where a part is missing or no time."""
        cells = {how: _numbers(table, name) for name, how in self.parts if how != "time"}
        terms = [_numbers(table, name) for name, how in self.parts if how == "time"]
        if "year" in cells:
            terms.append(_midnights(cells.pop("year"), cells.pop("month"), cells.pop("day")))
        for how, values in cells.items():
            read = {"epoch": from_epoch, "compact": _compact, "serial": _serial}.get(how)
            terms.append(read(values) if read else values * _UNITS.get(how, (1,))[0])
        times: Floats = sum(terms[1:], terms[0])
        return times if np.isfinite(times).all() else np.where(np.isfinite(times), times, np.nan)

    def extent(self, table: Table) -> tuple[str, ...]:
        """The first and the last time as text, or nothing if no row has one."""
        times = self.times(table)
        if not len(times := times[~np.isnan(times)]):
            return ()
        column = Column(str(self), Kind.TIME) if self.dated else table.schema[self.sources[0]]
        return tuple(format_value(column, float(end)) for end in (times.min(), times.max()))


def _numbers(table: Table, name: str) -> Floats:
    if table.schema[name].kind.numeric:
        return table.numbers(name).astype(np.float64, copy=False)
    codes, levels = table.categories(name)
    texts = (MONTHS.get(level.lower(), level) for level in levels)
    return np.array([*(float(t) if t.isdecimal() else np.nan for t in texts), np.nan])[codes]


def _midnights(year: Floats, month: Floats, day: Floats) -> Floats:
    valid = (year >= 1900) & (year <= 2200) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype("datetime64[M]")
    first, following = ((months + n).astype("datetime64[D]").astype(np.int64) for n in (0, 1))
    valid &= (day <= following - first) & (day % 1 == 0) & (month % 1 == 0)
    return np.where(valid, (first + day - 1) * DAY, np.nan)


def _serial(days: Floats) -> Floats:
    return np.round((days - SERIAL_1970) * DAY)


def _compact(numbers: Floats) -> Floats:
    with np.errstate(all="ignore"):
        numbers = np.where(
            numbers < 1e8, numbers * 1e6, np.where(numbers < 1e12, numbers * 100, numbers)
        )
        year, month, day, hour, minute, second = (
            numbers // 100**n % (100 if n < 5 else 1e9) for n in range(5, -1, -1)
        )
        clock = np.where((hour < 24) & (minute < 60), hour * 3600 + minute * 60 + second, np.nan)
        return _midnights(year, month, day) + clock


@np.errstate(all="ignore")  # gaps and infinities fail every test
def find_clock(table: Table, named: str | None = None) -> Clock | None:
    """The time that tells the most rows apart, or the one in this column.

    So an event's time wins over its owner's birth date.
    """
    if named is not None and named not in table.schema:
        raise unknown_column(named, table.schema.names, " to take as the time")
    sample = _Sample(table)
    clocks = [sample.with_time_of_day(clock) for clock in sample.dates(named)]
    clocks += list(sample.counts(named)) if not clocks else []
    if named is not None and not clocks:
        raise SettingsError(
            f"column {quoted(named)} holds no times or numbers; name another with --time"
        )
    clocks = [c for c in clocks if not says(_NO_EVENT, c.sources[0])] or clocks
    return max(clocks, key=sample.distinctness, default=None)


@np.errstate(all="ignore")
def time_columns(table: Table) -> set[str]:
    """The columns of every time that the rows have, also those that are stored as numbers."""
    sample = _Sample(table)
    return {name for c in sample.dates(None) for name in sample.with_time_of_day(c).sources}


class _Sample:
    def __init__(self, table: Table) -> None:
        self._whole = table
        self._rows = np.linspace(0, len(table) - 1, min(len(table), SAMPLE_ROWS)).astype(np.int64)
        self._columns = [column for column in table.schema.columns if not column.ignored]
        if table.rows.positional:  # only a name can show that a number is a time
            self._columns = [c for c in self._columns if c.kind is not Kind.NUMBER]

    def _values(self, column: Column) -> Floats:
        if column.kind.numeric:
            return self._whole.numbers(column.name)[self._rows].astype(np.float64)
        return _numbers(self.table, column.name)

    @cached_property
    def table(self) -> Table:
        return self._whole.take(self._rows)

    def distinctness(self, clock: Clock) -> float:
        times = clock.times(self.table)
        distinct = len(np.unique(times[~np.isnan(times)])) / len(times)
        return round(distinct, 1) + np.mean(np.diff(times) >= 0) / 5 if len(times) > 1 else 0.0

    def _part(self, part: str, low: float, high: float) -> str | None:
        for column in (c for c in self._columns if says(_PARTS[part], c.name)):
            values = self._values(column)
            if np.mean((values >= low) & (values <= high) & (values % 1 == 0)) >= MOSTLY:
                return column.name
        return None

    def dates(self, named: str | None) -> Iterator[Clock]:
        for column in [self._whole.schema[named]] if named else self._columns:
            if column.kind is Kind.TIME and not column.clock:
                yield Clock(((column.name, "time"),))
            elif how := self._spelled_as_number(column, bool(named)):
                yield Clock(((column.name, how),))
        ranges = {"year": (1900, 2200), "month": (1, 12), "day": (1, 31)}
        parts = tuple((n, part) for part, r in ranges.items() if (n := self._part(part, *r)))
        if len(parts) == len(ranges) and named in (None, *(name for name, _ in parts)):
            yield Clock(parts)
        elif named and self._whole.schema[named].clock:  # it is half of the time
            yield from self.dates(None)

    def _spelled_as_number(self, column: Column, named: bool) -> str | None:
        if column.kind is not Kind.NUMBER and not (named and column.numbered):
            return None
        if says(_DATED, column.name):
            days = self._values(column)
            if np.mean((days > SERIALS[0]) & (days < SERIALS[1]) | np.isnan(days)) >= MOSTLY:
                return None if np.isnan(days).all() else "serial"
        first = self._whole.numbers(column.name)[self._rows[:8]] if column.kind.numeric else [1e9]
        if not np.any(np.asarray(first) > 1.9e7):
            return None
        values = self._values(column)
        values = values[~np.isnan(values)]
        if np.mean(~np.isnan(_compact(values)) & (values % 1 == 0)) >= MOSTLY:
            # By chance, one number in 27 of that size reads as a date.
            sure = len(set(values)) > 5 or np.all((values > COMPACT[0]) & (values < COMPACT[1]))
            return "compact" if named or says(_TIMED, column.name) or sure else None
        seconds = from_epoch(values)
        if np.mean((seconds > EPOCHS[0]) & (seconds < EPOCHS[1])) < MOSTLY:
            return None
        rising = len(values) > 20 and np.mean(np.diff(values) >= 0) > MOSTLY
        return "epoch" if named or says(_TIMED, column.name) or rising else None

    def with_time_of_day(self, clock: Clock) -> Clock:
        if np.any(clock.times(self.table) % DAY > 0):
            return clock
        for column in self._columns:
            if column.kind is Kind.TIME and column.clock:
                return Clock((*clock.parts, (column.name, "time")))
        for unit, (_, highest) in _UNITS.items():
            if not (name := self._part(unit, 0, highest)):
                break
            clock = Clock((*clock.parts, (name, unit)))
        return clock

    def counts(self, named: str | None) -> Iterator[Clock]:
        """Times with no date: of day, or counted from some start."""
        for column in [self._whole.schema[named]] if named else self._columns:
            if column.kind not in (Kind.NUMBER, Kind.TIME) and not (named and column.numbered):
                continue
            if named or says(_ELAPSED, column.name) or column.clock:
                values = self._values(column)
                if named or (len(values) > 20 and np.mean(np.diff(values) >= 0) > MOSTLY):
                    yield Clock(((column.name, "count"),))

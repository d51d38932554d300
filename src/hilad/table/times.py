"""Dates and times as people write them, read as seconds since 1970 in UTC.

A cell is split into its date, clock and zone. Each part has few distinct values, however long the
column, and each of those is read once.
"""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Floats
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.numbers import plain_numbers
from hilad.table.schema import Column
from hilad.table.words import by_distinct

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
# Of dates in another order, three in five show it. Far fewer may be typing errors.
_DECISIVE_SHARE = 0.25
_ORDER_SAMPLE = 4096
_TRIED = 16

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
_PARTS = (
    r"^(?P<date>.*?)(?:(?:^|[T :,_]+|,? at )(?P<clock>\d{1,2}:\d\d(?::\d\d)?)"
    r"(?:[.,](?P<fraction>\d{1,9}))?\pZ?(?P<half>[AaPp]\.?[Mm]\.?)? ?"
    r"(?P<zone>[^:]*(?::\d\d[^:]*)?))?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_IN_DIGITS = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?", re.ASCII)
_POSSIBLE_ORDERS = {".": ["dmy"], "/": ["dmy", "mdy"], "-": ["dmy", "mdy", "ymd"]}
# Arrow reads 2024-01-31T08 among ISO times, so it must read alike among others.
_WHOLE_HOUR = re.compile(r"(\d{4})-(\d\d)-(\d\d)[t ](\d\d)(z?|[-+]\d{2,4})", re.ASCII)
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?"
_WITH_MONTH_NAME = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"{_DAY}[-/. ]*(?P<m>[a-z]+)[-/., ]*(?P<y>\d{{4}}|\d\d)",
        rf"(?P<m>[a-z]+)[-/. ]+{_DAY}[-/, ]+(?P<y>\d{{4}}|\d\d)",
        rf"(?P<y>\d{{4}})[-/. ](?P<m>[a-z]+)[-/. ]{_DAY}",
    )
]
_ZONES = {
    name: f"{hours:+}"
    for names, hours in (
        ("PST", -8), ("PDT MST", -7), ("MDT CST", -6), ("CDT EST", -5), ("EDT", -4),
        ("BST CET", 1), ("CEST EET", 2), ("EEST", 3), ("JST", 9), ("AEST", 10), ("AEDT", 11),
    )
    for name in names.split()
}  # fmt: skip
_ASCTIME = r"^(?:\w{3} )?(\w{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$"
_DATE_BEFORE, _DOTTED = r"(\d+[-/.]\d+[-/.]\d+)(?:,? |[-T_])", r"(\d\d)\.(\d\d)\.(\d\d)"
_OFFSET = re.compile(r"(?:Z|UTC|GMT)?(?:([-+])([01]?\d):?([0-5]\d)?(?: [A-Z]+|\[.*\])?)?")
_PERIOD = re.compile(r"(fy ?)?(19|20)\d\d[-/ ]?[qwm]?\d\d?|(q?\d\d?|[a-z]{3,9})[-/ ](19|20)\d\d")
_DAY_NAME = re.compile(r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?")
_WORKING_WEEK = 5


def are_periods(levels: Iterable[str | None]) -> bool:
    """Whether a category names months, weeks or weekdays, so that time brings new ones."""
    some = [level.lower() for level in islice(levels, 32) if level]
    if all(map(_DAY_NAME.fullmatch, some)):
        return 0 < len(some) < _WORKING_WEEK  # after a whole week, a new day is news
    return all(level in MONTHS or _PERIOD.fullmatch(level) for level in some)


def _midnight(y: str, m: str, d: str) -> float:
    if len(y) not in (2, 4) or len(d) > 2 or len(m) > 2:
        return np.nan
    year = int(y) if len(y) == 4 else int(y) + (2000 if int(y) < 69 else 1900)
    try:
        return float((date(year, int(m), int(d)) - _EPOCH.date()).days * DAY)
    except ValueError:
        return np.nan


def _date(text: str, order: str | None) -> float:
    text = _WEEKDAY.sub("", text.lower().replace("\xa0", " "))
    if len(text) == 8 and text.isdecimal():
        return _midnight(text[:4], text[4:6], text[6:])
    if found := _IN_DIGITS.fullmatch(text):
        first, mark, second, third = found.groups()
        if len(first) == 4:
            return _midnight(first, second, third)
        if mark == "." and len(third) < 4 and len(first + second) < 4:
            return np.nan  # 1.2.10 is a version
        possible = [order] if order else _POSSIBLE_ORDERS[mark]
        readings = (dict(zip(o, (first, second, third), strict=True)) for o in possible)
        days = {day for parts in readings if not np.isnan(day := _midnight(**parts))}
        return days.pop() if len(days) == 1 else np.nan
    if found := _WHOLE_HOUR.fullmatch(text):
        y, m, d, hour, zone = found.groups()
        return _midnight(y, m, d) + _clock(f"{hour}:0") - _offset(zone.upper())
    for pattern in _WITH_MONTH_NAME:
        if (found := pattern.fullmatch(text)) and found["m"] in MONTHS:
            return _midnight(found["y"], MONTHS[found["m"]], found["d"])
    return np.nan


def _clock(text: str) -> float:
    hours, minutes, seconds = map(int, [*(text or "0:0").split(":"), "0"][:3])
    valid = hours < 24 and minutes < 60 and seconds <= 60
    return hours * 3600.0 + minutes * 60 + seconds if valid else np.nan


def _offset(text: str) -> float:
    if not (found := _OFFSET.fullmatch(_ZONES.get(text, text))):
        return np.nan
    sign, hours, minutes = found.groups("0")
    return (int(hours) * 3600.0 + int(minutes) * 60) * (-1 if sign == "-" else 1)


def _split(texts: Cells, clock: bool = False) -> dict[str, Cells]:
    texts = pc.utf8_trim_whitespace(texts)
    if arrow.mentions(texts, b"."):  # 08.05.09 alone is a date, unless the column has clocks
        dotted = rf"^(){_DOTTED}$" if clock else rf"^{_DATE_BEFORE}{_DOTTED}([.,]\d{{1,9}})?$"
        texts = pc.replace_substring_regex(texts, dotted, r"\1 \2:\3:\4" + r"\5" * (not clock))
    if arrow.mentions(texts, b"JFMASOND"):  # a month's name, so the year may come last
        texts = pc.replace_substring_regex(texts, _ASCTIME, r"\2 \1 \4 \3")
    parts = pc.extract_regex(texts, _PARTS)
    return {field.name: part for field, part in zip(parts.type, parts.flatten(), strict=True)}


def _iso_times(texts: Cells) -> Floats | None:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            if len(texts) > _TRIED:
                pc.cast(texts[:_TRIED], kind)  # a cast that fails is slow
            return seconds_in(pc.cast(texts, kind))
        except pa.ArrowInvalid:
            continue
    return None


def seconds_in(cells: Cells) -> Floats:
    if pa.types.is_date(cells.type):
        cells = pc.cast(cells, pa.timestamp("ms"))
    elif pa.types.is_time32(cells.type):
        cells = pc.cast(cells, pa.time64("us"))
    ticks = arrow.TICKS[cells.type.unit]
    whole, rest = np.divmod(arrow.to_numpy(cells, np.int64, 0), ticks)
    seconds: Floats = whole + rest / ticks
    if cells.null_count:
        seconds[arrow.flags(pc.is_null(cells))] = np.nan
    return seconds


def from_epoch(counts: Floats) -> Floats:
    """Seconds, milli-, micro- or nanoseconds, told apart by size: right from 1973 to 5138."""
    thousands = np.searchsorted([1e11, 1e14, 1e17], np.abs(counts), side="right")
    plausible = (np.abs(counts) >= 1e8) & np.isfinite(counts)
    return np.where(plausible, counts / 1000.0**thousands, np.nan)


class Orders(NamedTuple):
    """The date orders that read the most cells, and a cell on which they differ, if any."""

    best: list[str]
    open_cell: str | None


def _dates_by_order(dates: Cells, also: str | None = None) -> dict[str, Floats]:
    # A short year stands first only before dashes, as in ISO dates.
    short_year = also == "ymd" or arrow.mentions(dates, b"-")
    candidates = ("dmy", "mdy", "ymd") if short_year else ("dmy", "mdy")
    return {order: by_distinct(dates, partial(_date, order=order)) for order in candidates}


def orders(texts: Cells) -> Orders:
    if _iso_times(texts) is not None:
        return Orders([], None)
    dates = _split(texts)["date"]
    readings = _dates_by_order(dates)
    counts = {order: np.count_nonzero(~np.isnan(days)) for order, days in readings.items()}
    best = [order for order, count in counts.items() if count == max(counts.values())]
    if "dmy" in best and arrow.matches(dates, r"^\d+\. ?\d+\.").any():
        return Orders(["dmy"], None)  # nobody writes the month first with dots
    differing = np.flatnonzero(np.ptp([readings[order] for order in best], axis=0) > 0)
    return Orders(best, texts[int(differing[0])].as_py() if len(differing) else None)


def shown_order(texts: Cells, usual: str | None) -> str | None:
    """The order of a later file's dates: `usual`, unless many need another. None if any will do."""
    if usual is None:
        best = orders(arrow.without_empty(texts)).best
        return best[0] if len(best) == 1 else None
    dates = _split(arrow.sample(texts, _ORDER_SAMPLE))["date"]
    readings = _dates_by_order(dates, usual)
    read = ~np.isnan(readings[usual])
    gains = {
        order: np.count_nonzero(~read & ~np.isnan(days))
        for order, days in readings.items()
        if not np.isnan(days[read]).any()
    }
    best = [order for order, gain in gains.items() if gain == max(gains.values())]
    if len(best) == 1 and gains[best[0]] >= _DECISIVE_SHARE * (gains[best[0]] + read.sum()):
        return best[0]
    alike = all(np.array_equal(days, readings[usual], equal_nan=True) for days in readings.values())
    return None if alike else usual


def read_times(cells: Cells, column: Column) -> Floats:
    """Seconds, with NaN for gaps and for cells that are no time."""
    if pa.types.is_temporal(cells.type) and pa.types.is_time(cells.type) == column.clock:
        return seconds_in(cells)
    texts = arrow.without_empty(arrow.as_text(cells))
    if not column.clock:
        if (seconds := _iso_times(texts)) is not None:
            return seconds
        counts = arrow.matches(texts, r"^-?\d[\d.]{8,}(e\+?\d+)?$|^\d(\.\d+)?e\+?\d+$")
        counts &= ~arrow.matches(texts, r"\..*\.") if counts.any() else False
        if counts.any() and (values := plain_numbers(arrow.only(texts, counts))) is not None:
            others = read_times(arrow.only(texts, ~counts), column)
            return np.where(counts, from_epoch(values), others)
    return _written_times(_split(texts, column.clock), column)


def _written_times(parts: dict[str, Cells], column: Column) -> Floats:
    clock = by_distinct(parts["clock"], _clock)
    half = by_distinct(parts["half"], lambda text: "ap".find(text[:1].lower() or "-"))
    clock = np.where((half >= 0) & (clock < 13 * 3600), clock % (DAY / 2) + half * DAY / 2, clock)
    if column.clock:
        days = by_distinct(parts["date"], lambda text: np.nan if text else 0.0)
        days += by_distinct(parts["clock"], lambda text: 0.0 if text else np.nan)
    else:
        days = by_distinct(parts["date"], partial(_date, order=column.date_order))
    fraction = arrow.floats(pc.utf8_rpad(parts["fraction"], 9, "0")) / 1e9
    return days + clock - by_distinct(parts["zone"], _offset) + fraction


def format_time(seconds: float, clock: bool) -> str:
    try:
        moment = _EPOCH + timedelta(seconds=seconds)
    except OverflowError:
        return f"{seconds:.15g} s"
    text = moment.time().isoformat() if clock else moment.isoformat(" ").removesuffix(" 00:00:00")
    return text.rstrip("0") if moment.microsecond else text

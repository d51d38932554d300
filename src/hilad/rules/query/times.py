"""SQL that reads a column of times as seconds, whether it was loaded as text or with a type.

Written dates are put into ISO form, which is also how a typed column prints. The cells held that
fit none of the spellings known here are listed.
"""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from hilad.compute import Bools
from hilad.rules.query.engines import ISO_TIME
from hilad.rules.query.source import Held, Source
from hilad.table import Column, Kind, arrow
from hilad.table.times import DAY, MONTHS, read_times

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_WEEKDAY = r"(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? "
_MARK, _PART, _YEAR, _NAME = r"([-/. ]|[.,] )", r"\d\d?", r"([12]\d{3}|\d\d)", "[A-Z]{3,9}"
_YEAR_FIRST = rf"[12]\d{{3}}{_MARK}({_PART}|{_NAME}){_MARK}{_PART}"
_DATES = {  # in the order in which DuckDB guesses
    "ymd": rf"\d\d{_MARK}{_PART}{_MARK}{_PART}",
    "dmy": rf"{_PART}{_MARK}({_PART}|{_NAME}){_MARK}{_YEAR}",
    "mdy": rf"({_PART}|{_NAME}){_MARK}{_PART}{_MARK}{_YEAR}",
}
_ZONE = r"( ?([-+](0\d|1[0-5])(:?\d\d)?|Z|[A-Z]{2,3}[TC]))?"
_CLOCK = rf"{_PART}:\d\d(:[0-5]\d([.,]\d+)?)?( ?[AP]M)?{_ZONE}"
_DOTTED = r"\d\d\.\d\d\.[0-5]\d"
_SERVER_LOG = rf"^\d\d/[A-Z]{{3}}/[12]\d{{3}}:\d\d:\d\d:[0-5]\d{_ZONE}$"
_DB2 = rf"^[12]\d{{3}}-\d\d-\d\d-{_DOTTED}(\.\d+)?$"
_COMPACT = r"^[12]\d{7}(\d{4}([0-5]\d)?)?$"
_EPOCH = r"^\d{9,19}(\.\d+)?$"


def time_sql(source: Source, column: Column) -> str:
    """The name of a step that has seconds since 1970 in UTC, or since midnight."""
    name, engine, steps = column.name, source.engine, source.steps
    text = engine.time_text(source.cell(name), source.may_be_json(name))
    held = source.held(name, source.table.numbers(name))
    upper, dated = pc.ascii_upper(held.texts), ~np.isnan(held.values)
    iso = arrow.matches(held.texts, ISO_TIME) & (not column.clock)
    order, written = ("", iso) if iso[dated].all() else _best_order(column, held, upper)
    zoned = arrow.matches(upper, r":\d\d([.,]\d+)? ?[-+]\d|\d ?Z$")[dated]
    if (zoned.any() and not zoned.all()) or (order and _is_misguessed(column, held, order)):
        text = source.untyped(name, text)
    text = steps.read(f"{name} text", text)

    counted = arrow.matches(upper, _EPOCH) & ~written & (np.abs(held.values) >= 1e8)
    if counted.sum() > written.sum():
        count = steps.let(f"{name} count", engine.number(text, engine.double))
        seconds = f"coalesce({from_epoch(count)}, {engine.seconds(text, name, steps)})"
        known = counted | iso
    elif order:
        seen = upper.filter(arrow.from_numpy(written & dated))
        seconds, known = _Written(source, column, seen).seconds(text, order), written
    else:
        seconds, known = engine.seconds(text, name, steps), iso
    odd = np.where(dated, ~known, arrow.matches(upper, r"\d"))
    texts = held.texts.filter(arrow.from_numpy(odd)).to_pylist()
    listed = dict(zip(texts, map(source.literal, held.values[odd].tolist()), strict=True))
    return steps.let(name, source.listing(text, listed, seconds))


def from_epoch(count: str) -> str:
    """As `table.times.from_epoch`."""
    sizes = ("1e8", "NULL"), ("1e11", "1"), ("1e14", "1e3"), ("1e17", "1e6")
    cases = "".join(f"WHEN abs({count}) < {below} THEN {unit} " for below, unit in sizes)
    return f"{count} / CASE {cases}ELSE 1e9 END"


def from_compact(digits: str) -> str:
    """ISO text from the like of 20240701, or 20240701235959."""
    year, month, day, hour, minute, second = (
        f"substr({digits} || '000000', {span})"
        for span in ("1, 4", "5, 2", "7, 2", "9, 2", "11, 2", "13, 2")
    )
    date = f"{year} || '-' || {month} || '-' || {day}"
    return f"{date} || ' ' || {hour} || ':' || {minute} || ':' || {second}"


def two_digits(text: str) -> str:
    return f"substr('0' || {text}, length({text}))"


def month_digits(text: str) -> str:
    """From a month's number, or its name in capitals."""
    names = {name.upper(): number for name, number in MONTHS.items() if len(name) == 3}
    cases = "".join(f"WHEN '{name}' THEN '{number:0>2}' " for name, number in names.items())
    return f"CASE substr({text}, 1, 3) {cases}ELSE {two_digits(text)} END"


def _best_order(column: Column, held: Held, upper: arrow.Cells) -> tuple[str, Bools]:
    """The order of day, month and year that reads most cells as they were read, and those cells."""
    if column.clock:
        return "ymd", arrow.matches(upper, f"^({_CLOCK}|{_DOTTED})$")
    compact, fits = arrow.matches(upper, _COMPACT), {}
    if compact.any():  # ten or twelve digits may also count seconds
        day = pc.utf8_slice_codeunits(arrow.only(upper, compact), 0, 8)
        compact &= np.abs(read_times(day, column) + DAY / 2 - held.values) <= DAY / 2
    for order in dict.fromkeys([column.date_order or "dmy", *_DATES]):
        date = f"({_WEEKDAY})?({_YEAR_FIRST}|{_DATES[order]})"
        fits[order] = arrow.matches(upper, f"^{date}(([T ]|, |,? AT ){_CLOCK}| {_DOTTED})?$")
        fits[order] |= arrow.matches(upper, _SERVER_LOG) & (order == "dmy")
        fits[order] |= arrow.matches(upper, _DB2)
        fits[order] &= read_times(held.texts, replace(column, date_order=order)) == held.values
        fits[order] |= compact
        if fits[order][~np.isnan(held.values)].all():
            break
    order = max(fits, key=lambda order: np.count_nonzero(fits[order]))
    return order, fits[order]


def _is_misguessed(column: Column, held: Held, order: str) -> bool:
    """Whether an order that DuckDB tries earlier reads all the dates too, as other days."""
    dated = ~np.isnan(held.values)
    for other in list(_DATES)[: list(_DATES).index(order)]:
        read = read_times(held.texts, replace(column, date_order=other))[dated]
        if not np.isnan(read).any() and np.any(read != held.values[dated]):
            return True
    return False


class _Written:
    """Takes a time apart. `seen` has the cells in capitals, so that no step is spent in vain."""

    def __init__(self, source: Source, column: Column, seen: arrow.Cells) -> None:
        self._engine, self._steps = source.engine, source.steps
        self._column, self._seen = column, seen

    def _has(self, pattern: str) -> bool:
        return bool(arrow.matches(self._seen, pattern).any())

    def _let(self, part: str, expression: str) -> str:
        return self._steps.let(f"{self._column.name} {part}", expression)

    def seconds(self, text: str, order: str) -> str:
        text = self._regular(text)
        if self._column.clock:
            date, clock = "'1970-01-01'", text
        else:
            colon = f"{self._engine.find}('  ' || {text} || '  :', ':')"  # the clock is around it
            date = self._date(f"rtrim(substr('   ' || {text}, 1, {colon} - 2), ' ,AT')", order)
            clock = f"ltrim(substr('  ' || {text}, {colon} - 2), ' T')"
        plain = f"replace(replace({clock}, ',', '.'), ' ', '')"
        for half in ("AM", "PM") if self._has(r"\d ?[AP]M") else ():
            plain = f"replace({plain}, '{half}', '')"
        for zone, offset in self._zones().items():
            plain = f"replace({plain}, '{zone}', '{offset}')"
        clock = self._let("clock", plain)
        clock = f"CASE WHEN {clock} LIKE '_:%' THEN '0' ELSE '' END || {clock}"
        iso = self._let("iso", f"rtrim({date} || ' ' || {clock}, ' ')")
        seconds = self._engine.seconds(iso, self._column.name, self._steps)
        if self._column.clock:
            seconds = f"CASE WHEN {text} LIKE '%:%' THEN {seconds} END"
        if not self._has(r"\d ?[AP]M"):
            return seconds
        hour = f"substr({iso}, 12, 2)"
        return (
            f"{seconds} + CASE WHEN {text} LIKE '%PM%' AND {hour} < '12' THEN {DAY // 2} "
            f"WHEN {text} LIKE '%AM%' AND {hour} = '12' THEN -{DAY // 2} ELSE 0 END"
        )

    def _regular(self, text: str) -> str:
        """In capitals, with the date first, a space after it, and colons in the clock."""
        text = self._let("capitals", f"upper({text})") if self._has("[A-SU-Y]|\\dT") else text
        dots = f"{'' if self._column.clock else '% '}__.__.__"
        head, tail = (
            f"substr({text}, {at}length({text}) - {n})" for at, n in (("1, ", 8), ("", 7))
        )
        days = "'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT', 'SUN'"
        changes = {
            f"^{_WEEKDAY}": (
                f"substr({text}, 1, 3) IN ({days})",
                f"ltrim(ltrim({text}, '{_LETTERS}'), '., ')",
            ),
            _SERVER_LOG: (
                f"{text} LIKE '__/___/____:%'",
                f"substr({text}, 1, 11) || ' ' || substr({text}, 13)",
            ),
            f"{'^' if self._column.clock else '[0-9] '}{_DOTTED}$": (
                f"{text} LIKE '{dots}'",
                f"{head} || replace({tail}, '.', ':')",
            ),
            _DB2: (
                f"{text} LIKE '____-__-__-%'",
                f"substr({text}, 1, 10) || ' ' || replace(substr({text}, 12, 8), '.', ':') "
                f"|| substr({text}, 20)",
            ),
            _COMPACT: (f"ltrim({text}, '0123456789') = ''", from_compact(text)),
        }
        cases = [f"WHEN {if_} THEN {then} " for on, (if_, then) in changes.items() if self._has(on)]
        return self._let("regular", f"CASE {''.join(cases)}ELSE {text} END") if cases else text

    def _date(self, date: str, order: str) -> str:
        for mark in "-/.,":
            needed = mark == "-" or self._has(f"[{mark}]")
            date = f"replace({date}, '{mark}', ' ')" if needed else date
        date = self._let("date", f"replace(ltrim({date}, ' '), '  ', ' ') || '  '")
        space = f"{self._engine.find}({date}, ' ')"
        first = self._let("first", f"substr({date}, 1, {space} - 1)")
        rest = self._let("rest", f"substr({date}, {space} + 1)")
        space = f"{self._engine.find}({rest}, ' ')"
        second = self._let("second", f"substr({rest}, 1, {space} - 1)")
        third = self._let("third", f"trim(substr({rest}, {space}), ' ')")
        month = month_digits if self._has(rf"{_NAME}{_MARK}\d") else two_digits
        iso = f"{first} || '-' || {month(second)} || '-' || {two_digits(third)}"
        parts = dict(zip(order, (first, second, third), strict=True))
        century = f"WHEN length({parts['y']}) > 2 THEN '' WHEN {parts['y']} < '69' THEN '20'"
        year = f"CASE {century} ELSE '19' END || {parts['y']}"
        written = f"{year} || '-' || {month(parts['m'])} || '-' || {two_digits(parts['d'])}"
        digits = f"length({first}) = 4 AND ltrim({first}, '0123456789') = ''"
        return f"CASE WHEN {digits} THEN {iso} ELSE {written} END"

    def _zones(self) -> dict[str, str]:
        """The zones' names that were seen and those of their other season, the longest first."""
        found = pc.extract_regex(self._seen, r"(?P<zone>[A-Z]{2,3}[TC])$").flatten()[0]
        names = set(pc.unique(found.drop_null()).to_pylist())
        seasons = ("ST", "DT"), ("DT", "ST"), ("ET", "EST"), ("EST", "ET"), ("GMT", "BST")
        names |= {name.replace(*season) for name in names for season in seasons}
        ordered = sorted(names | {"GMT"} if "BST" in names else names, key=lambda n: (-len(n), n))
        midnights = arrow.from_texts([f"1970-01-01 00:00 {name}" for name in ordered])
        hours = read_times(midnights, Column("", Kind.TIME)) / -3600 if ordered else ()
        return {n: f"{int(h):+03}" for n, h in zip(ordered, hours, strict=True) if not np.isnan(h)}

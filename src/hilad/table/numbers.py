"""Numbers as people write them.

Most spellings have one reading: 12,5 and 1.234,5 and (12.50). Only those like 1,234 have two, and
the column's decimal mark settles them.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Floats, Ints
from hilad.table import arrow, durations
from hilad.table.arrow import Cells
from hilad.table.schema import Column
from hilad.table.words import by_distinct

LARGEST_EXACT = 2**53
_OTHER_MARK = {".": ",", ",": "."}
# Fewer decisive cells than this, per cell that they would settle, may be typing errors.
_DECISIVE_SHARE = 0.04

_CURRENCY = r"[A-Z]{0,2}[$£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
_SIGN_UNIT = re.compile(f"{_CURRENCY}|%")
_PARTS = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,400}[0-9])?\.?)(?P<power>[eE][-+]?[0-9]{1,4})?"
    rf" ?(?P<after>{_CURRENCY}|%|(?:[^\W\d_]|°)(?:[^\W\d_]|/){{0,5}}[23]?)? ?(?P<end>[-)]?)"
)
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{mark}]\d*)?"
    )
    for mark, group in _OTHER_MARK.items()
}


class Spelled(NamedTuple):
    """A number's value under each decimal mark that can read it, and the unit beside it."""

    values: dict[str, float]
    unit: str = ""


def spelled(text: str) -> Spelled | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = text.strip()
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return Spelled(dict.fromkeys(".,", -np.inf if text[0] == "-" else np.inf))
    parts = _PARTS.fullmatch(text)
    if not parts or (parts["before"] and parts["after"]):
        return None
    sign = _SIGNS.get(parts["sign"] + parts["inner"] + parts["end"])
    values = {}
    for mark, group in _OTHER_MARK.items():
        grouped_power = parts["power"] and group in parts["digits"]
        if sign and not grouped_power and _DIGITS[mark].fullmatch(parts["digits"]):
            whole, _, fraction = parts["digits"].partition(mark)
            digits = "".join(filter(str.isdigit, whole))
            values[mark] = sign * float(f"{digits}.{fraction}{parts['power'] or ''}")
    return Spelled(values, parts["before"] or parts["after"] or "") if values else None


def usual_unit(numbers: list[Spelled]) -> str:
    """The commonest currency, or a unit that most of the numbers carry."""
    for unit, count in Counter(n.unit for n in numbers if n.unit).most_common(1):
        if _SIGN_UNIT.fullmatch(unit) or count * 2 > len(numbers):
            return unit
    return ""


class Marks(NamedTuple):
    """The decimal mark that cells show and how many do, and a cell that has two readings."""

    shown: str | None
    votes: int
    open_cell: str | None


def marks(texts: Iterable[str | None]) -> Marks:
    votes: Counter[str] = Counter()
    open_cells = []
    for text in texts:
        if text and ("." in text or "," in text) and (number := spelled(text)):
            if len(number.values) == 1:
                votes.update(number.values.keys())
            else:
                open_cells.append(text)
    shown = max(".,", key=votes.__getitem__)
    decisive = votes[shown] > max(votes[_OTHER_MARK[shown]], _DECISIVE_SHARE * len(open_cells))
    return Marks(shown if decisive else None, votes[shown], open_cells[0] if open_cells else None)


def plain_numbers(texts: Cells) -> Floats | None:
    """The values, if every cell is empty or written as a program would."""
    try:
        return arrow.floats(arrow.without_empty(texts))
    except pa.ArrowInvalid:
        return None


def read_numbers(cells: Cells, column: Column, out: Floats) -> None:
    """Write the cells' values to `out`, with NaN for gaps and for cells that are no number."""
    if column.duration and arrow.is_text(cells):
        out[:] = by_distinct(cells, _duration)
    elif pa.types.is_decimal(cells.type):
        out[:] = arrow.floats(arrow.as_text(cells))
    elif (
        pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type) or cells.type == "bool"
    ):
        out[:] = arrow.floats(cells)
    else:
        _read_texts(arrow.as_text(cells), column, out)


def _duration(text: str) -> float:
    number = spelled(text)
    return number.values.get(".", np.nan) if number and not number.unit else durations.seconds(text)


def _read_texts(texts: Cells, column: Column, out: Floats) -> None:
    parts = arrow.chunks(texts)
    spans = np.split(out, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64))
    for part, span in zip(parts, spans, strict=False):
        values = plain_numbers(part) if column.decimal == "." and not column.unit else None
        span[:] = _written_numbers(part, column.decimal, column.unit) if values is None else values


def _written_numbers(texts: Cells, mark: str, unit: str) -> Floats:
    """The usual spellings in bulk, and the others one by one."""
    group = _OTHER_MARK[mark]
    texts = pc.ascii_trim_whitespace(texts)
    before = rf"(?:\Q{unit}\E)?" if re.fullmatch(_CURRENCY, unit) else ""
    after = rf"(?: ?\Q{unit}\E)?" if unit.isascii() and unit and not before else ""
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{mark}]\d+)?"
    number = rf"\d+(?:[{mark}]\d+)?" + ("" if unit else r"(?:[eE][-+]?\d{1,3})?")
    usual = arrow.matches(texts, f"^-?{before}(?:{number}|{grouped}){after}$")
    bulk = arrow.only(texts, usual)
    for old, new in ((unit, ""), (" ", ""), (group, ""), (mark, ".")):
        if old and old != new and arrow.mentions(bulk, old.encode()[:1]):
            bulk = pc.replace_substring(bulk, old, new)
    values = np.require(arrow.floats(bulk), requirements="W")

    def read(text: str) -> float:
        found = spelled(text)
        if not found:
            return np.nan
        # Bare amounts may gain a currency later. It leaves them as they are, which % does not.
        if found.unit not in ("", unit) and (unit or not re.fullmatch(_CURRENCY, found.unit)):
            return np.nan
        return found.values[mark if mark in found.values else group]

    if not usual.all():
        values[~usual] = by_distinct(texts.filter(arrow.from_numpy(~usual)), read)
    return values


def exact_integers(cells: Cells, values: Floats) -> Ints | None:
    """`as_integers` with the cells' own last digits, if `values` may have rounded some."""
    if not (pa.types.is_integer(cells.type) or arrow.is_text(cells)) or not len(values):
        return None
    if not (np.fmax.reduce(values) >= LARGEST_EXACT or np.fmin.reduce(values) <= -LARGEST_EXACT):
        return None
    long = np.abs(values) >= LARGEST_EXACT
    if arrow.is_text(cells):
        cells = pc.utf8_trim_whitespace(cells)
        long &= arrow.matches(cells, r"^-?\d{1,30}$")
    long &= np.abs(values) <= 2**63
    if not long.any():
        return None
    whole, cells = as_integers(values), cells.filter(arrow.from_numpy(long))
    try:
        whole[long] = arrow.to_numpy(pc.cast(cells, "int64"), np.int64, 0)
    except pa.ArrowInvalid:  # one lies just past the end of the range
        whole[long] = [n if -(2**63) <= n < 2**63 else 0 for n in map(int, cells.to_pylist())]
    return whole


def as_integers(values: Floats) -> Ints:
    """Each equals its value only if that is whole, and too short to have been rounded."""
    return np.where(np.abs(values) < LARGEST_EXACT, values, 0).astype(np.int64)

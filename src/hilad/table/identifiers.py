"""Tell columns that name things from columns that measure them.

Learning from an id adds a little noise, while dropping a measurement hides its anomalies. So in
doubt, a column is a measurement.
"""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa

from hilad.compute import Floats
from hilad.table import arrow, numbers
from hilad.table.arrow import Cells
from hilad.table.schema import Column, Kind, counted

# Among fewer rows than this, values differ or count up by chance.
ENOUGH_ROWS = 20
# Values seldom repeat if more than this share of them differ.
SELDOM = 0.9
COUNTER = "whole numbers that count the rows"
NAMED = "named as an id, and seldom repeats"

_THINGS = (
    "account|acct|card|case|claim|client|cust|customer|device|employee|event|invoice|item|member|"
    "merchant|order|patient|phone|policy|product|record|row|serial|session|store|ticket|trans|"
    "transaction|tx|txn|user"
)
ID_NAME = re.compile(
    rf"(^| )(({_THINGS})?id|uuid|guid|identifier)$|^id \D|^(unnamed 0|index level \d+)$"
)
_THING_NUMBER = re.compile(rf"(^| )({_THINGS}) ?(no|nr|num|number|key|ref)$|^(card|phone|ssn)$")
SERIAL_NAME = re.compile(
    rf"{_THING_NUMBER.pattern}|(^| )(no|nr|key|ref|serial)$|^(index|idx|row|number)$"
)
_TIME_NAME = re.compile(
    r"(^| )(t|time|timestamp|ts|epoch|date|at|ms|ns|(year|week|day|hour|minute|second)s?)( |$)"
)
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_INDEX_NAME = "column 1"  # what the unnamed first column of a file is called
# Ages, scores and temperatures may well fill a range below this, one row each.
_LARGEST_SCALE = 500


def says(pattern: re.Pattern[str], name: str) -> bool:
    """Whether a name matches, with `claimId` and `CLAIM_ID` both taken as `claim id`."""
    return bool(pattern.search(name_words(name)))


@lru_cache(maxsize=4096)
def name_words(name: str) -> str:
    return " ".join(_NAME_WORDS.findall(name)).lower()


def as_identifier(column: Column, cells: Cells, sample: Cells) -> Column | None:
    """A column of numbers as an id or category, if they are whole and name something."""
    name, some = column.name, _whole_numbers(sample, column)
    # An `order_num` of 3 may count orders, but one of 30412 names one.
    long = some is not None and some.min() >= 1000
    if says(ID_NAME, name) or (long and says(_THING_NUMBER, name)):
        return _named(column, cells)
    if some is None:
        return None
    if says(_TIME_NAME, name) or len(np.unique(some)) < len(some) or _has_fractions(sample):
        return None
    serial = says(SERIAL_NAME, name)
    if not (serial or name == _INDEX_NAME or np.ptp(some) < 2 * len(cells)):
        return None
    values = _whole_numbers(cells, column)
    if values is None or len(np.unique(values)) < len(values) or _is_epoch(values[0]):
        return None
    if name == _INDEX_NAME:
        return _identifier(name, "an index: it has no name, and never repeats")
    if len(values) < ENOUGH_ROWS:
        return None
    if serial and values.max() < 10 * values.min():  # a measurement would vary in length
        return _identifier(name, "named as a serial number, and never repeats")
    return _identifier(name, COUNTER) if len(values) == len(cells) and _counts(values) else None


def _identifier(name: str, why: str) -> Column:
    return Column(name, Kind.ID, numbered=True, why=why)


def _has_fractions(cells: Cells) -> bool:
    """Whether whole numbers are held or written as 7.0, which nobody does for an id."""
    if arrow.is_text(cells):
        return bool(arrow.matches(cells, r"[.,](00?|0000+) *$").any())
    return bool(pa.types.is_floating(cells.type))


def _whole_numbers(cells: Cells, column: Column) -> Floats | None:
    values = np.empty(len(cells))
    numbers.read_numbers(cells, column, values)
    values = values[np.isfinite(values)]
    return values if len(values) and (values == np.floor(values)).all() else None


def _named(column: Column, cells: Cells) -> Column | None:
    if (values := _whole_numbers(cells, column)) is None:
        return None
    distinct = len(arrow.encode(cells)[1])  # not of the values, as floats round long ids
    if distinct > SELDOM * len(values):
        return _identifier(column.name, NAMED)
    why = f"named as an id; {counted(len(np.unique(values)), 'level')}"
    return Column(column.name, Kind.CATEGORY, numbered=True, why=why)


def _counts(values: Floats) -> bool:
    """Whether distinct whole numbers fill a range, or rise through one from which some are gone."""
    low, high = values.min(), values.max()
    span = high - low + 1
    in_step = span == len(values) or (span <= 2 * len(values) and (np.diff(values) > 0).all())
    scale = high <= _LARGEST_SCALE and not (low in (0, 1) and span == len(values))
    return bool(in_step and low >= 0 and not scale)


def _is_epoch(count: float) -> bool:
    """Seconds, milli-, micro- or nanoseconds from 1970 to a time in this century."""
    return any(1e9 < count / 1000**power < 4e9 for power in range(4))

"""Work out what each column is, from a sample where that is enough."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hilad.errors import InputError
from hilad.table import arrow, numbers, times, words
from hilad.table.arrow import Cells
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, Schema, counted, listing, unknown_column
from hilad.table.spellings import SAMPLE, settle_spellings

# Among fewer rows than this, values differ or count up by chance.
_ENOUGH_ROWS = 20
# Up to this many levels are counted exactly, with spellings that look alike merged.
_FEW_LEVELS = 1000
_ID_NAME = re.compile(r"(^| )(id|uuid|guid|identifier)$|^id \D|^(unnamed 0|index level \d+)$")
_SERIAL_NAME = re.compile(r"(^| )(no|nr|number|key|ref|serial)$|^(index|idx|row|rowid)$")
_TIME_NAME = re.compile(r"(^| )(time|timestamp|ts|epoch|date|year|at|ms|ns)( |$)")
_TEXT_NAME = re.compile(r"(^| )(note|comment|description|remark|memo|narrative|text)s?$")
_IP_ADDRESS = re.compile(r"\d{1,3}(\.[0-2]?\d?\d){3}")
_COUNTER = "whole numbers that count the rows"
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def infer_schema(rows: Rows, options: ReadOptions = DEFAULTS) -> Schema:
    """Give each column a kind, and settle how its cells are spelled."""
    if not len(rows):
        raise InputError("the table has no rows; give it at least one")
    known, ignored = set(rows.names), set(options.ignore)
    for names, purpose in ((options.ignore, " to ignore"), (options.types, " to give a kind")):
        for name in names:
            if name not in known:
                raise unknown_column(name, rows.names, purpose)
    samples = arrow.sample(rows.data, SAMPLE).columns if rows.block is None else None
    columns = []
    for position, name in enumerate(rows.names):
        given = Kind(options.types[name]) if name in options.types else None
        if samples is None and not given and (rows.positional or not _says(_ID_NAME, name)):
            column = Column(name, Kind.NUMBER, why="stored as numbers")
        else:
            cells = rows.cells(position)
            sample = arrow.sample(cells, SAMPLE) if samples is None else samples[position]
            column = _column(name, cells, sample, given, rows.positional)
        columns.append(replace(column, ignored=True) if name in ignored else column)
    if not any(column.learned for column in columns):
        columns = [_counter_as_number(column) for column in columns]
    schema = Schema(
        tuple(settle_spellings(columns, rows, samples, options) if samples else columns)
    )
    if not schema.learned:
        raise InputError(
            f"nothing to learn from: each column is ignored, an id or free text "
            f"({listing(rows.names)}); ignore fewer, or set a kind with --type COLUMN=category"
        )
    return schema


def _counter_as_number(column: Column) -> Column:
    if column.why != _COUNTER:
        return column
    return replace(column, kind=Kind.NUMBER, why="whole numbers, and all there is to learn from")


def _says(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.search(" ".join(_NAME_WORDS.findall(name)).lower()))


def _column(name: str, cells: Cells, sample: Cells, given: Kind | None, bare: bool) -> Column:
    if arrow.is_text(cells):
        column = _from_text(name, cells, sample, given)
    elif cells.type == "bool":
        column = Column(name, Kind.BOOLEAN, why="stored as booleans")
    elif pa.types.is_temporal(cells.type):
        column = Column(name, Kind.TIME, clock=pa.types.is_time(cells.type), why="stored as times")
    elif pa.types.is_null(cells.type):
        column = Column(name, Kind.CATEGORY, why="has no values")
    else:
        column = Column(name, Kind.NUMBER, why="stored as numbers")
    if given:
        return replace(column, kind=given, why="set by the types option")
    if column.kind is Kind.NUMBER and not bare and not column.unit:
        return _as_identifier(column, cells, sample) or column
    return column


def _mostly(texts: list[str], fits: list[bool]) -> bool:
    """Whether the cells that do not fit are strays, rather than a sign of another kind."""
    strays = [text for text, fit in zip(texts, fits, strict=True) if not fit]
    if len(strays) * 2 >= len(texts):
        return False
    placeholders = len(set(strays)) <= 3 and len(set(texts)) > 15  # such as "pending"
    return len(strays) <= max(3, len(texts) // 10) or placeholders


def _from_text(name: str, cells: Cells, sample: Cells, given: Kind | None) -> Column:
    values = numbers.plain_numbers(sample)
    plain = values is not None and np.count_nonzero(~np.isnan(values)) * 8 > len(values)
    if plain and (given is Kind.NUMBER or not arrow.matches(sample, r"^0\d\d+$").any()):
        return Column(name, Kind.NUMBER, why="numbers")
    filled = sample.filter(arrow.from_numpy(~words.gaps(sample)))
    if len(filled) * 8 < len(sample) < len(cells):  # so sparse that the sample says little
        filled = arrow.sample(cells.filter(arrow.from_numpy(~words.gaps(cells))), SAMPLE)
    texts = [text.strip() for text in filled.to_pylist()]
    if not texts:
        return Column(name, Kind.CATEGORY, why="has no values")
    if given in (None, Kind.NUMBER) and (column := _as_number(name, texts, bool(given))):
        return column
    if given in (None, Kind.TIME) and (column := _as_time(name, texts, filled)):
        return column
    return _as_words(name, cells, texts)


def _as_number(name: str, texts: list[str], given: bool) -> Column | None:
    padded = len(texts[0]) > 2 and all(t.isdigit() and len(t) == len(texts[0]) for t in texts)
    if padded and not given and any(text[0] == "0" for text in texts):
        return None  # codes, such as 02134
    if not given and all(map(_IP_ADDRESS.fullmatch, texts)):
        return None
    found = {text: numbers.spelled(text) for text in set(texts)}
    read = [found[text] for text in texts]
    unit = numbers.usual_unit([number for number in read if number])
    if given or _mostly(texts, [bool(number and number.unit in ("", unit)) for number in read]):
        return Column(name, Kind.NUMBER, unit=unit, why=f"numbers in {unit}" if unit else "numbers")
    return None


def _as_time(name: str, texts: list[str], sample: Cells) -> Column | None:
    dated = arrow.matches(sample, r"\d.*[^\d].*\d")  # an epoch time is only a time on request
    if not _mostly(texts, dated.tolist()):
        return None
    for column in (
        *(
            Column(name, Kind.TIME, date_order=order, why="dates")
            for order in ("dmy", "mdy", "ymd")
        ),
        Column(name, Kind.TIME, clock=True, why="times of day"),
    ):
        if _mostly(texts, (dated & ~np.isnan(times.read_times(sample, column))).tolist()):
            return replace(column, date_order=None)
    return None


def _as_words(name: str, cells: Cells, texts: list[str]) -> Column:
    two_letter_codes = len(set(texts)) > 1 and all(re.fullmatch("[A-Z]{2}", t) for t in texts)
    column = Column(name, Kind.CATEGORY, keeps_na=two_letter_codes)
    length = np.mean([max(len(text.split()), len(text) / 20) for text in texts])
    if length >= 3 and _says(_TEXT_NAME, name):
        return replace(column, kind=Kind.TEXT, why="free text, by its name")
    codes, distinct = arrow.encode(cells)
    present = np.append(~words.level_gaps(distinct, column), False)
    filled, count = np.count_nonzero(present[codes]), int(np.count_nonzero(present))
    if count <= _FEW_LEVELS:
        levels = words.read_levels(distinct, column)[1]
        count = len(levels)
        if pair := _boolean_words(levels):
            return Column(name, Kind.BOOLEAN, words=pair, why=f"{pair[1]} or {pair[0]}")
    share, enough = count / filled, filled >= _ENOUGH_ROWS
    if share > 0.5 and length >= (3 if enough else 6):
        return replace(column, kind=Kind.TEXT, why="free text: several words that seldom repeat")
    if share > 0.5 and _says(_ID_NAME, name):
        return replace(column, kind=Kind.ID, why="named as an id, and seldom repeats")
    if share > 0.95 and (enough or _says(_SERIAL_NAME, name)):
        return replace(column, kind=Kind.ID, why="a different value in nearly every row")
    return replace(column, why=counted(count, "level"))


def _boolean_words(levels: list[str]) -> tuple[str, ...] | None:
    spelling = {level.lower(): level for level in reversed(levels) if not words.is_gap(level)}
    for pair in words.BOOLEAN_PAIRS:
        # A column of F alone may well go on with M.
        if spelling.keys() <= set(pair) and (len(spelling) == 2 or len(pair[0]) > 1):
            return tuple(spelling.get(word, word) for word in pair)
    return None


def _as_identifier(column: Column, cells: Cells, sample: Cells) -> Column | None:
    """Whole numbers that name a thing rather than measure it."""
    named = _says(_ID_NAME, column.name)
    serial = _says(_SERIAL_NAME, column.name)
    if not named and (pa.types.is_floating(cells.type) or _says(_TIME_NAME, column.name)):
        return None
    for part in (sample, cells):  # the sample rules most columns out
        values = np.empty(len(part))
        numbers.read_numbers(part, column, values)
        values = values[np.isfinite(values)]
        if not len(values) or (values != np.floor(values)).any():
            return None
        if not (named or serial) and np.ptp(values) >= 2 * len(cells):
            return None
        distinct = len(np.unique(values))
        if np.abs(values).max() >= numbers.LARGEST_EXACT:
            distinct = len(arrow.encode(part)[1])
        if not named and distinct < len(values):
            return None
    if named and distinct * 2 > len(values):
        return Column(column.name, Kind.ID, why="named as an id, and seldom repeats")
    if named:
        return Column(
            column.name, Kind.CATEGORY, why=f"named as an id; {counted(distinct, 'level')}"
        )
    if len(values) < _ENOUGH_ROWS:
        return None
    if serial and values.max() < 10 * values.min():  # a measurement would vary in length
        return Column(column.name, Kind.ID, why="named as a serial number, and never repeats")
    span = np.ptp(values) + 1
    in_step = span == len(values) or (span <= 2 * len(values) and (np.diff(values) > 0).all())
    epoch_seconds = 1e9 < values[0] < 4e9
    return Column(column.name, Kind.ID, why=_COUNTER) if in_step and not epoch_seconds else None

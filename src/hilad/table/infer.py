"""Work out what each column is, from a sample where that is enough."""

import math
import re
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from hilad.errors import InputError
from hilad.table import arrow, durations, lists, numbers, times, words
from hilad.table.arrow import Cells
from hilad.table.identifiers import (
    COUNTER,
    ENOUGH_ROWS,
    ID_NAME,
    NAMED,
    SELDOM,
    SERIAL_NAME,
    as_identifier,
    says,
)
from hilad.table.levels import with_levels
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.prose import Prose
from hilad.table.rows import INDEX, WORDS, Rows
from hilad.table.schema import (
    MOST_TEXTS,
    SET_BY_OPTION,
    Column,
    Kind,
    Schema,
    counted,
    listing,
    unknown_column,
)
from hilad.table.spellings import SAMPLE, settle_spellings, with_options
from hilad.verdicts import exported_columns

# Up to this many levels are counted exactly, with spellings that look alike merged.
_FEW_LEVELS = 1000
_TEXT_NAME = re.compile(r"(^| )(note|comment|description|remark|memo|narrative|text)s?$")
_IP_ADDRESS = re.compile(r"\d{1,3}(\.[0-2]?\d?\d){3}")
_ALL_DIFFERENT = "a different value in nearly every row"
_DECLARED = "declared by the file"
_UNNAMED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")  # as pandas and Dask save it
_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}  # beside which NA is North America
_PAST_A_DAY = r"^ *(2[5-9]|[3-9]\d|\d{3,}):[0-5]\d"


def infer_schema(rows: Rows, options: ReadOptions = DEFAULTS) -> Schema:
    """Give each column a kind, and settle how its cells are spelled."""
    if not len(rows):
        raise InputError("the table has no rows; give it at least one")
    if rows.block is not None and rows.positional and rows.names and options == DEFAULTS:
        return _all_numbers(rows.names)
    known, ignored = set(rows.names), set(options.ignore)
    ignored.update(exported_columns(rows.names))  # what a review made of rows is no evidence
    for names, purpose in ((options.ignore, " to ignore"), (options.types, " to give a kind")):
        for name in names:
            if name not in known:
                raise unknown_column(name, rows.names, purpose)
    samples = arrow.sample(rows.data, SAMPLE).columns if rows.block is None else None
    columns = []
    for position, name in enumerate(rows.names):
        given = Kind(options.types[name]) if name in options.types else None
        if samples is None and not given and (rows.positional or not says(ID_NAME, name)):
            column = _stored_number(name)
        elif samples and not given and (said := _declared(rows, position)):
            column = _as_declared(name, rows.cells(position), samples[position], said)
        else:
            cells = rows.cells(position)
            sample = arrow.sample(cells, SAMPLE) if samples is None else samples[position]
            column = _column(name, cells, sample, given, rows.positional)
        if column.kind is Kind.CATEGORY and column.why != _DECLARED:  # its levels are as written
            column = with_levels(column, rows.cells(position))
        columns.append(replace(column, ignored=True) if name in ignored else column)
    if not any(column.learned for column in columns):
        columns = [_counter_as_number(column) for column in columns]
    if samples:
        for kind in (Kind.TEXT, Kind.VECTOR):
            columns = _with_few(kind, columns, samples)
        columns = settle_spellings(columns, rows, samples, options)
    schema = Schema(tuple(with_options(column, options) for column in columns))
    if not schema.learned:
        raise InputError(
            f"nothing to learn from: each column is ignored or an id "
            f"({listing(rows.names)}); ignore fewer, or set a kind with --type COLUMN=category "
            "or --type COLUMN=text"
        )
    return schema


def _with_few(kind: Kind, columns: list[Column], samples: list[Cells]) -> list[Column]:
    """Each text or vector costs as much as many numbers, so only the longest are learned from."""
    sizes = {
        column.name: sample.nbytes
        for column, sample in zip(columns, samples, strict=True)
        if column.kind is kind and column.learned and column.why != SET_BY_OPTION
    }
    spare = set(sorted(sizes, key=lambda name: -sizes[name])[MOST_TEXTS:])
    why = f"only the {MOST_TEXTS} longest {kind} columns count; set its type to add it"
    return [replace(c, ignored=True, why=why) if c.name in spare else c for c in columns]


@lru_cache(maxsize=8)
def _all_numbers(names: tuple[str, ...]) -> Schema:
    return Schema(tuple(map(_stored_number, names)))


def _stored_number(name: str) -> Column:
    return Column(name, Kind.NUMBER, why="stored as numbers")


def _counter_as_number(column: Column) -> Column:
    if column.why != COUNTER:
        return column
    return Column(
        column.name,
        Kind.NUMBER,
        column.ignored,
        why="whole numbers, and all there is to learn from",
    )


def _declared(rows: Rows, position: int) -> str:
    return INDEX if _UNNAMED_INDEX.fullmatch(rows.names[position]) else rows.declared(position)


def _as_declared(name: str, cells: Cells, sample: Cells, said: str) -> Column:
    if said == INDEX:
        return _as_index(_column(name, cells, sample, None, False), cells)
    if not arrow.is_text(cells):
        if said == Kind.CATEGORY:
            return Column(name, Kind.CATEGORY, numbered=True, why="stored as a category")
        return _column(name, cells, sample, None, False)
    if said == WORDS:
        texts = _filled(cells, sample)[1]
        return _as_words(name, cells, texts) if texts else _without_values(name)
    if said == Kind.CATEGORY:
        return Column(name, Kind.CATEGORY, keeps_na=True, why=_DECLARED)
    column = replace(_column(name, cells, sample, Kind(said), False), why=_DECLARED)
    return (column.kind is Kind.NUMBER and as_identifier(column, cells, sample)) or column


def _as_index(column: Column, cells: Cells) -> Column:
    """Times and fractions are data even as an index, and so are values that repeat under a name."""
    if column.kind is Kind.TIME or pa.types.is_floating(cells.type):
        return column
    if not _UNNAMED_INDEX.fullmatch(column.name) and len(arrow.encode(cells)[1]) < len(cells):
        return column
    numbered = column.numbered or column.kind is Kind.NUMBER
    return Column(column.name, Kind.ID, numbered=numbered, why="the index of a data frame")


def _without_values(name: str) -> Column:
    return Column(name, Kind.CATEGORY, why="has no values")


def _column(name: str, cells: Cells, sample: Cells, given: Kind | None, bare: bool) -> Column:
    if given in (None, Kind.VECTOR) and (vector := _as_vector(name, cells, sample, bool(given))):
        return replace(vector, why=SET_BY_OPTION) if given else vector
    if arrow.is_list(cells):
        cells, sample = arrow.as_text(cells), arrow.as_text(sample)
    if arrow.is_text(cells):
        column = _from_text(name, cells, sample, given)
    elif cells.type == "bool":
        column = Column(name, Kind.BOOLEAN, why="stored as booleans")
    elif pa.types.is_temporal(cells.type):
        column = Column(name, Kind.TIME, clock=pa.types.is_time(cells.type), why="stored as times")
    elif pa.types.is_null(cells.type):
        column = _without_values(name)
    else:
        column = _stored_number(name)
    if given:
        numbered = column.kind is Kind.NUMBER and not given.numeric
        return replace(column, kind=given, numbered=numbered, why=SET_BY_OPTION)
    if column.kind is Kind.NUMBER and not (bare or column.unit or column.duration):
        return as_identifier(column, cells, sample) or column
    return column


def _as_vector(name: str, cells: Cells, sample: Cells, given: bool) -> Column | None:
    if not (
        given or arrow.is_list(cells) or (arrow.is_text(cells) and arrow.mentions(sample, b"["))
    ):
        return None
    if arrow.is_text(sample):
        sample = sample.filter(arrow.from_numpy(~words.gaps(sample)))
    return lists.as_vector(
        name, (sample if sample.null_count < len(sample) else cells).drop_null(), given
    )


def _mostly(texts: list[str], fits: list[bool]) -> bool:
    """Whether the cells that do not fit are strays, rather than a sign of another kind."""
    strays = [text for text, fit in zip(texts, fits, strict=True) if not fit]
    if len(strays) * 2 >= len(texts):
        return False
    placeholders = len(set(strays)) <= 3 and len(set(texts)) > 15  # such as "pending"
    return len(strays) <= max(3, len(texts) // 10) or placeholders


def _filled(cells: Cells, sample: Cells) -> tuple[Cells, list[str]]:
    """Some cells that are no gaps, and their texts."""
    filled = sample.filter(arrow.from_numpy(~words.gaps(sample)))
    if len(filled) * 8 < len(sample) < len(cells):  # so sparse that the sample says little
        filled = arrow.sample(cells.filter(arrow.from_numpy(~words.gaps(cells))), SAMPLE)
    return filled, [text.strip() for text in filled.to_pylist()]


def _from_text(name: str, cells: Cells, sample: Cells, given: Kind | None) -> Column:
    values = numbers.plain_numbers(sample)
    plain = values is not None and np.count_nonzero(~np.isnan(values)) * 8 > len(values)
    if plain and (given is Kind.NUMBER or not arrow.matches(sample, r"^0\d\d+$").any()):
        return Column(name, Kind.NUMBER, why="numbers")
    filled, texts = _filled(cells, sample)
    if not texts:
        return _without_values(name)
    if given in (None, Kind.NUMBER) and _are_durations(texts, cells, bool(given)):
        return Column(name, Kind.NUMBER, duration=True, why="durations, in seconds")
    if given in (None, Kind.NUMBER) and (column := _as_number(name, texts, bool(given))):
        return column
    if given in (None, Kind.TIME) and (column := _as_time(name, texts, filled)):
        return column
    column = _as_words(name, cells, texts)
    if column.why == _ALL_DIFFERENT and not says(SERIAL_NAME, name):
        return _as_measurement(column, texts)
    return column


def _are_durations(texts: list[str], cells: Cells, given: bool) -> bool:
    """Whether they are, and are neither numbers in one unit nor times of day."""
    read = {text for text in set(texts) if not math.isnan(durations.seconds(text))}
    if not _mostly(texts, [text in read for text in texts]):
        return False
    if all(re.fullmatch(r"[\d:.]+", text) for text in read):
        return given or bool(arrow.matches(cells, _PAST_A_DAY).any())
    units = {number and number.unit for number in map(numbers.spelled, read)}
    return len(units) > 1 or None in units


def _as_measurement(column: Column, texts: list[str]) -> Column:
    """Values that all differ are no id if most are numbers, however many are strays."""
    read = [number for number in map(numbers.spelled, texts) if number]
    codes = len(set(map(len, texts))) == 1 or all(map(_IP_ADDRESS.fullmatch, texts))
    if codes or len(read) * 2 <= len(texts):
        return column
    unit = numbers.usual_unit(read)
    if sum(number.unit in ("", unit) for number in read) * 2 > len(texts):
        return Column(column.name, Kind.NUMBER, unit=unit, why="numbers, with many other cells")
    why = "numbers in several units; give one to learn from them"
    return replace(column, kind=Kind.TEXT, ignored=True, why=why)


def _are_padded(texts: list[str]) -> bool:
    """Whether they are codes of one width, such as 02134, of which some may have lost zeros."""
    width = max(map(len, texts))
    led = [text for text in texts if text[0] == "0" and len(text) > 1]
    if width < 3 or not all(map(str.isdigit, texts)) or set(map(len, led)) != {width}:
        return False
    return sum(len(text) < width for text in texts) <= 3 * len(led)


def _as_number(name: str, texts: list[str], given: bool) -> Column | None:
    if not given and (_are_padded(texts) or all(map(_IP_ADDRESS.fullmatch, texts))):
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
    column = Column(
        name, Kind.CATEGORY, keeps_na=two_letter_codes or not _REGIONS.isdisjoint(texts)
    )
    prose = Prose.of(texts)
    if prose.length >= 3 and says(_TEXT_NAME, name):
        return replace(column, kind=Kind.TEXT, why="free text, by its name")
    codes, distinct = arrow.encode(cells)
    present = np.append(~words.level_gaps(distinct, column), False)
    filled, count = np.count_nonzero(present[codes]), int(np.count_nonzero(present))
    if count <= _FEW_LEVELS:
        levels = words.read_levels(distinct, column)[1]
        count = len(levels)
        if pair := _boolean_words(levels):
            return Column(name, Kind.BOOLEAN, words=pair, why=f"{pair[1]} or {pair[0]}")
    share, enough = count / filled, filled >= ENOUGH_ROWS
    long = share > 0.5 and prose.length >= (3 if enough and share > SELDOM else 6)
    if share > SELDOM and says(ID_NAME, name):
        return replace(column, kind=Kind.ID, why=NAMED)
    if long and prose.wordy:
        return replace(column, kind=Kind.TEXT, why="free text: several words that seldom repeat")
    if share > 0.5 and (enough or long) and prose.technical:
        why = "short texts, such as paths or commands, that seldom repeat"
        return replace(column, kind=Kind.TEXT, why=why)
    if long:
        return replace(column, kind=Kind.ID, why="long codes that seldom repeat")
    if share > 0.95 and (enough or says(SERIAL_NAME, name)):
        return replace(column, kind=Kind.ID, why=_ALL_DIFFERENT)
    return replace(column, why=counted(count, "level"))


def _boolean_words(levels: list[str]) -> tuple[str, ...] | None:
    spelling = {level.lower(): level for level in reversed(levels) if not words.is_gap(level)}
    for pair in words.BOOLEAN_PAIRS:
        # A column of F alone may well go on with M.
        if spelling.keys() <= set(pair) and (len(spelling) == 2 or len(pair[0]) > 1):
            return tuple(spelling.get(word, word) for word in pair)
    return None

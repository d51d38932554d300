"""Cells as words: gaps, levels of a category, and booleans."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hilad.compute import Bools, Floats
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.schema import Column

_SPREADSHEET_ERRORS = ("#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!")
_GAPS = frozenset(
    ("", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", r"\n", *_SPREADSHEET_ERRORS)
)
# Among numbers and times these are gaps too. In a category they may mean something.
_NUMERIC_GAPS = _GAPS | {"none", "nil", "nat", "missing", ".", "..", "-", "--", "---", "–", "—"}

_NO_FRACTION = r"^(-?[0-9]+)[.,]00?$"

FEW_CELLS = 32  # so many are read quicker one by one than by a dozen calls to Arrow
CASES: dict[str, Callable[[str], str]] = {
    "title": str.title,
    "lower": str.lower,
    "upper": str.upper,
}
BOOLEAN_PAIRS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))
_TRUTHS = {word: float(i) for pair in (*BOOLEAN_PAIRS, "01") for i, word in enumerate(pair)}


def is_gap(text: str | None) -> bool:
    """Whether a cell of a numeric column says that there is no value."""
    return text is None or text.strip().lower() in _NUMERIC_GAPS


@cache
def _value_set(words: frozenset[str]) -> Cells:
    return arrow.from_texts([None, *words])


def _among(trimmed: Cells, words: frozenset[str]) -> Bools:
    return arrow.flags(pc.is_in(pc.ascii_lower(trimmed), value_set=_value_set(words)))


def gaps(texts: Cells) -> Bools:
    """`is_gap` for each cell."""
    return _among(pc.utf8_trim_whitespace(texts), _NUMERIC_GAPS)


def _gap_words(column: Column) -> frozenset[str]:
    return _GAPS - {"na"} if column.keeps_na else _GAPS


def level_gaps(cells: Cells, column: Column) -> Bools:
    """Which cells of a category, id or text column are gaps."""
    return _among(pc.utf8_trim_whitespace(arrow.as_text(cells)), _gap_words(column))


def is_digits(text: str) -> bool:
    return text.isascii() and text.isdigit()


def as_typed(text: str | None, column: Column) -> str | None:
    """A cell without the differences that nobody can see, or None for a gap."""
    text = unicodedata.normalize("NFC", (text or "").strip().replace("\xa0", " "))
    if column.numbered:
        text = re.sub(_NO_FRACTION, r"\1", text)
    return None if text.lower() in _gap_words(column) else text


def level(text: str | None, column: Column) -> str | None:
    """A cell's level, or None for a gap. Spellings of one level give the same text in any table."""
    if (text := as_typed(text, column)) is None:
        return None
    if column.digits and is_digits(text):
        text = text.lstrip("0").zfill(column.digits)
    elif column.case:
        text = unicodedata.normalize("NFC", CASES[column.case](text.upper().casefold()))
    return column.names.get(text, text)


def levels(texts: Cells, column: Column) -> Cells:
    """`level` for each text of one chunk, with null for a gap."""
    found = pc.utf8_trim_whitespace(texts)
    if column.numbered and arrow.mentions(found, b".,"):
        found = pc.replace_substring_regex(found, _NO_FRACTION, r"\1")
    found = arrow.only(found, ~_among(found, _gap_words(column)))
    if column.digits and arrow.flags(digits := pc.ascii_is_decimal(found)).any():
        found = pc.if_else(
            digits, pc.ascii_lpad(pc.ascii_ltrim(found, "0"), column.digits, "0"), found
        )
    if column.case:
        found = pc.call_function(f"ascii_{column.case}", [found])
    if column.names:
        places = pc.index_in(found, value_set=arrow.from_texts(list(column.names)))
        found = pc.coalesce(arrow.from_texts(list(column.names.values())).take(places), found)
    if not bytes(arrow.text_bytes(texts)).isascii():
        wide = pc.invert(pc.string_is_ascii(texts))
        read = arrow.from_texts([level(text, column) for text in texts.filter(wide).to_pylist()])
        found = pc.replace_with_mask(found, wide, read)
    return found


def read_levels(cells: Cells, column: Column) -> tuple[NDArray[np.int32], list[str]]:
    """`level` for each cell, as codes (-1 for a gap) and levels in order of first appearance."""
    if len(cells) <= FEW_CELLS:
        places: dict[str | None, int] = {None: -1}
        each = (level(text, column) for text in arrow.as_text(cells).to_pylist())
        few = np.array([places.setdefault(one, len(places) - 1) for one in each], np.int32)
        return few, [one for one in places if one is not None]
    codes, found = read_texts(cells, column)
    return codes, found.to_pylist()


def read_texts(cells: Cells, column: Column) -> tuple[NDArray[np.int32], Cells]:
    """The same with the levels as one Arrow array, which is quicker where they are many."""
    codes, texts = distinct_texts(cells)
    found = levels(texts, column)
    if found.null_count or not found.equals(texts):
        merged, found = arrow.encode(found)
        codes = np.append(merged, np.int32(-1))[codes]
    return np.require(codes, requirements="W"), found


def distinct_texts(cells: Cells) -> tuple[NDArray[np.int32], Cells]:
    codes, distinct = arrow.encode(cells if cells.null_count < len(cells) else arrow.as_text(cells))
    return codes, arrow.as_text(distinct)


def by_distinct(texts: Cells, read: Callable[[str], float]) -> Floats:
    """Read each distinct text once. Null gives NaN."""
    codes, distinct = arrow.encode(texts)
    return np.array([*map(read, distinct.to_pylist()), np.nan])[codes]


def read_booleans(cells: Cells) -> Floats:
    if cells.type == "bool":
        return arrow.floats(cells)
    return by_distinct(arrow.as_text(cells), lambda text: _TRUTHS.get(text.strip().lower(), np.nan))

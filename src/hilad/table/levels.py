"""Settle which spellings of a category are one level, and what that level is called.

Letter case and leading zeros get lost on the way through spreadsheets and databases, so they tell
levels apart only where the first rows show that they are meant to.
"""

import re
from dataclasses import replace

import numpy as np

from hilad.table import arrow, words
from hilad.table.arrow import Cells
from hilad.table.schema import Column, counted

STUDIED = 16_384  # of the commonest spellings
MOST_NAMES = 4096  # a rarer level is named in the column's usual case
_FEW = 10
_KEYED_SHARE = 0.1
_SHORTEST_WORD = 2.5  # small letters in a row: 1.7 on average in base64, over 3 in camelCase


def with_levels(column: Column, cells: Cells) -> Column:
    """The category with its `case`, `digits` and `names`. A level keeps its commonest spelling."""
    codes, texts = words.read_texts(cells, column)
    counts = arrow.code_counts(codes, len(texts))
    order = np.argsort(-counts, kind="stable")[:STUDIED]
    common = texts.take(arrow.from_numpy(order))
    rows = dict(zip(common.to_pylist(), counts[order].tolist(), strict=True))
    column = replace(column, case=_case(rows), digits=_digits(rows))
    if column.digits > 1 and all(map(words.is_digits, rows)):
        column = replace(column, numbered=True)
    names: dict[str, str] = {}
    for text, folded in zip(rows, words.levels(common, column).to_pylist(), strict=True):
        names.setdefault(folded, text)
    unusual = [(folded, text) for folded, text in names.items() if folded != text]
    why = column.why
    if len(names) < len(rows) == len(texts):
        merged = f"{counted(len(names), 'level')} in {len(rows):,} spellings"
        why = why.replace(counted(len(rows), "level"), merged)
    return replace(column, names=dict(unusual[:MOST_NAMES]), why=why)


def _case(rows: dict[str, int]) -> str:
    fitting = {case: {t for t in rows if put(t) == t} for case, put in words.CASES.items()}
    regular = set().union(*fitting.values())
    if _are_keys(rows, [text for text in rows if text not in regular and " " not in text]):
        return ""
    if all(len(text) == 1 for text in rows) and len(rows) - len(set(map(str.lower, rows))) >= _FEW:
        return ""  # an alphabet of codes
    return max(fitting, key=lambda case: len(fitting[case]))


def _are_keys(rows: dict[str, int], mixed: list[str]) -> bool:
    """Whether capitals fall as in base64, or in units such as mW, and not as in words."""
    if sum(rows[text] for text in mixed) <= _KEYED_SHARE * sum(rows.values()):
        return False
    folded = set(map(str.lower, rows))
    if len(folded) < _FEW and all(text.isalpha() and len(text) > 3 for text in folded):
        return False
    runs = re.findall("[a-z]+", " ".join(mixed))
    return sum(map(len, runs)) < _SHORTEST_WORD * len(runs)


def _digits(rows: dict[str, int]) -> int:
    codes = {text: count for text, count in rows.items() if words.is_digits(text)}
    padded = {text for text in codes if text[0] == "0" and len(text) > 1}
    widths = set(map(len, padded))
    if len(widths) != 1:
        return 0 if widths else 1  # 01 beside 001 is a hierarchy
    (width,) = widths
    short = [text for text in codes if len(text) < width]
    twins = sum(text.zfill(width) in padded for text in short)
    full = sum(count for text, count in codes.items() if len(text) == width)
    # An export that loses zeros loses them all. One 007 among 1, 7 and 12 was typed on purpose.
    lost = 2 * twins > len(short) or full > 4 * sum(codes[text] for text in short)
    return width if lost or not twins else 0

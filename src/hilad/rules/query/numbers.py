"""SQL that reads a column of numbers, whether it was loaded as text or with a type.

The same replacements are made here on the cells held, and those that they misread are listed.
"""

import re

import numpy as np
import pyarrow.compute as pc

from hilad.compute import Floats
from hilad.rules.query.engines import PLAIN_NUMBER, Postgres
from hilad.rules.query.source import Held, Source
from hilad.table import Column, arrow

_SIGNS = {"−": "-", "–": "-", "(": "-", ")": ""}
_SPACERS = " \t\xa0\u202f\u2009'’"
_CURRENCIES = "$€£¥₹"
_NUMBER_LIKE = r"^[-+._eE\s]*[0-9][-+._eE\s0-9]*$"  # an engine might read these, or fail on them


def number_sql(source: Source, column: Column) -> str:
    """The name of a step that has the values, with NULL for gaps."""
    name, engine, values = column.name, source.engine, source.table.numbers(column.name)
    kind = engine.whole if values.dtype.kind == "i" else engine.double
    cell, text = source.cell(name), source.text(name)
    if not arrow.is_text(source.cells(name)):
        listed = _typed_spellings(source, values)
        number = engine.number(cell, kind)
        if name in source.ticks and not isinstance(engine, Postgres):
            number += f" / CASE typeof({cell}) WHEN 'BIGINT' THEN {source.ticks[name]} ELSE 1 END"
        return source.steps.read(name, source.listing(text, listed, number))

    held = source.held(name, values)
    plain, cleaned = _cleaned(source, column, held, text)
    readable = arrow.matches(plain, PLAIN_NUMBER)
    right = readable & (arrow.floats(arrow.only(plain, readable)) == held.values)
    right |= np.isnan(held.values) & ~arrow.matches(plain, _NUMBER_LIKE)
    odd = held.texts.filter(arrow.from_numpy(~right)).to_pylist()
    listed = dict(zip(odd, map(source.literal, held.values[~right].tolist()), strict=True))
    listed = _typed_spellings(source, values) | listed
    if cleaned == text:
        general = engine.number(text if source.may_be_json(name) else cell, kind)
        return source.steps.read(name, source.listing(text, listed, general))
    if column.decimal == ",":
        typed = _typed_among_commas(source, column, held)
        cleaned = f"CASE WHEN {engine.is_text(cell)} THEN {cleaned} ELSE {typed} END"
    general = engine.number(source.steps.read(f"{name} digits", cleaned), kind)
    text = source.steps.read(f"{name} text", text) if listed else text
    return source.steps.let(name, source.listing(text, listed, general))


def _cleaned(source: Source, column: Column, held: Held, text: str) -> tuple[arrow.Cells, str]:
    """The cells without units, grouping and odd signs, and the SQL that does the same."""
    plain, string = held.texts, source.engine.string
    numbers = plain.filter(arrow.from_numpy(~np.isnan(held.values)))
    if column.decimal == "." and arrow.matches(numbers, f"{PLAIN_NUMBER}|(?i)inf").all():
        return plain, text
    grouping = {".": "", ",": "."} if column.decimal == "," else {",": ""}
    changes = dict.fromkeys([column.unit, *_CURRENCIES, *_SPACERS], "") | _SIGNS | grouping
    for old, new in changes.items():
        if old in grouping or (old and arrow.mentions(numbers, (old.encode(),))):
            plain = pc.replace_substring(plain, old, new)
            text = f"replace({text}, {string(old)}, {string(new)})"
    if arrow.matches(plain, "[0-9]-$").any():  # as in ledgers
        plain = pc.replace_substring_regex(plain, "^(.*?)-+$", r"-\1")
        text = f"CASE WHEN {text} LIKE '%-' THEN '-' || rtrim({text}, '-') ELSE {text} END"
    return plain, text


def _typed_among_commas(source: Source, column: Column, held: Held) -> str:
    """The text of a typed cell. A loader that sees only the like of 1.250 reads a fraction."""
    text, numbers = source.text(column.name), ~np.isnan(held.values)
    grouped = arrow.matches(held.texts, r"^-?[0-9]+\.[0-9]{3}$")
    if not grouped.any() or not (grouped | arrow.matches(held.texts, "^-?[0-9]+$"))[numbers].all():
        return text
    thousands = held.values[grouped & (held.values % 1000 == 0)] / 1000
    if np.isin(thousands, held.values).any():  # 2 and 2.000
        return source.untyped(column.name, text)
    number = source.engine.number(source.cell(column.name), source.engine.double)
    misread = f"{number} <> round({number})"
    if len(thousands):
        misread += f" OR {number} IN ({', '.join(map(source.literal, thousands.tolist()))})"
    return f"CASE WHEN {misread} THEN CAST(round({number} * 1000) AS TEXT) ELSE {text} END"


def _typed_spellings(source: Source, values: Floats) -> dict[str, str]:
    """How typed columns print values that are no plain numbers."""
    listed = {}
    for extreme in np.unique(values[np.abs(values) >= 1e300]).tolist():
        digits = re.sub(r"\.0(?=e)", "", repr(extreme))
        for text in {digits, digits.title(), digits.replace("inf", "Infinity")}:
            listed[text] = source.literal(extreme)
    if isinstance(source.engine, Postgres) and np.isin(values[~np.isnan(values)], (0, 1)).all():
        listed |= {"false": "0", "true": "1"}
    return dict(sorted(listed.items()))

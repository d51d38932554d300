"""SQL that reads a column of levels in all their spellings, and in those that a type gives them."""

import json
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from hilad.expr.values import Level, fixed_levels
from hilad.io.formulas import guarded
from hilad.rules.query.engines import PLAIN_NUMBER
from hilad.rules.query.source import Source
from hilad.table import Column, Kind, arrow, words
from hilad.table.numbers import LARGEST_EXACT

_USUAL_GAPS = ("", "?", "n/a", "na", "null")


class Levels(NamedTuple):
    """A step, and what it has for each level. NULL is a gap too."""

    step: str
    spellings: dict[Level, list[str] | list[float]]

    def among(self, source: Source, levels: tuple[Level, ...]) -> str:
        """A test that is true for these levels, and false or NULL for others."""
        found = (each for level in levels for each in self.spellings.get(level, ()))
        literals = [_literal(source, each) for each in found]
        tests = [f"{self.step} IS NULL"] * (None in levels)
        if literals:
            tests.append(f"{self.step} IN ({', '.join(literals)})")
        return f"({' OR '.join(tests)})" if len(tests) > 1 else "".join(tests) or "1 = 0"

    def key(self, source: Source) -> str:
        """An expression with one value for each level, and NULL for gaps."""
        listed = {
            str(other): "NULL" if level is None else _literal(source, spellings[0])
            for level, spellings in self.spellings.items()
            for other in spellings[level is not None :]
        }
        return source.listing(self.step, listed, self.step)


def _literal(source: Source, spelling: str | float) -> str:
    return source.engine.string(spelling) if isinstance(spelling, str) else source.literal(spelling)


def levels_sql(source: Source, column: Column) -> Levels:
    name, engine = column.name, source.engine
    texts = words.distinct_texts(source.cells(name))[1].drop_null().to_pylist()
    levels = _levels(column, texts)
    filled = arrow.from_texts([t.strip(" ") for t, v in zip(texts, levels, strict=True) if v])
    named = [level for level in levels if level]
    text, numeric = source.text(name), arrow.matches(filled, PLAIN_NUMBER).all()
    if numeric and column.kind is not Kind.BOOLEAN:
        pairs = set(zip(named, arrow.floats(filled).tolist(), strict=True))
        numbers = {number for _, number in pairs}
        exact = max(map(abs, numbers), default=0) < LARGEST_EXACT
        if exact and len(pairs) == len(numbers) == len(set(named)):
            step = source.steps.read(name, engine.number(text, engine.double))
            return Levels(step, {level: [number] for level, number in pairs})
    if len(filled) and _may_be_retyped(filled, bool(numeric)):
        text = source.untyped(name, text)

    known = dict(zip(texts, levels, strict=True))
    known = _other_spellings(source, column, known) | known
    trimmed = pc.utf8_trim(arrow.from_texts(list(known)), " ")
    if column.case or column.kind is Kind.BOOLEAN:
        lowered = [lower(trimmed).to_pylist() for lower in engine.lowerings]
        pairs_of = {pair for each in lowered for pair in zip(each, known.values(), strict=True)}
        if len(dict(pairs_of)) == len(pairs_of):
            return Levels(source.steps.read(name, engine.lower(text)), _by_level(pairs_of))
    spelled = set(zip(trimmed.to_pylist(), known.values(), strict=True))
    return Levels(source.steps.read(name, text), _by_level(spelled))


def _levels(column: Column, texts: list[str]) -> list[Level]:
    if column.kind is not Kind.BOOLEAN:
        return list(words.levels(arrow.from_texts(texts), column).to_pylist())
    truths = words.read_booleans(arrow.from_texts(texts))
    return [None if np.isnan(truth) else fixed_levels(column)[int(truth)] for truth in truths]


def _by_level(pairs: set[tuple[str, Level]]) -> dict[Level, list[str] | list[float]]:
    spellings: dict[Level, list[str]] = {}
    for text, level in sorted(pairs, key=lambda pair: pair[0]):
        spellings.setdefault(level, []).append(text)
    return dict(spellings)


def _may_be_retyped(filled: arrow.Cells, numeric: bool) -> bool:
    """Whether a loader could take the cells for numbers or times, and print them otherwise."""
    if arrow.matches(filled, r"^-?[1-9][0-9]{0,17}$|^[0-9]{4}-[0-9]{2}-[0-9]{2}$").all():
        return False
    if numeric and arrow.matches(filled, "^-?[1-9][0-9]*$").all():
        return bool(np.abs(arrow.floats(filled)).max() >= 2.0**63)
    return numeric or bool(arrow.matches(filled, "^[0-9]+[-/:][0-9]+").all())


def _other_spellings(source: Source, column: Column, known: dict[str, Level]) -> dict[str, Level]:
    """What the database may hold in place of the cells as they were read."""
    others: dict[str, Level] = dict(zip(_USUAL_GAPS, _levels(column, [*_USUAL_GAPS]), strict=True))
    others = {text: None for text, level in others.items() if level is None}
    named = {text: level for text, level in known.items() if level is not None}
    texts = arrow.from_texts(list(named))
    truths = words.read_booleans(texts)
    if not np.isnan(truths).any() and len(set(named.values())) == len(set(truths)):
        for level, truth in zip(named.values(), truths.astype(int).tolist(), strict=True):
            typed = (*words.BOOLEAN_PAIRS[:1], ("0", "1"), ("0.0", "1.0"))
            others |= {pair[truth]: level for pair in typed}
    if source.delimited and not (raw := guarded(texts)).equals(texts):
        others |= zip(raw.to_pylist(), named.values(), strict=True)
    for text, level in () if source.delimited else named.items():
        if compact := _list_without_spaces(text):
            source.require_dialect()
            others[compact] = level
    return others


def _list_without_spaces(text: str) -> str | None:
    """As engines print a list within JSON."""
    try:
        found = json.loads(text) if text.startswith("[") else None
    except (ValueError, RecursionError):
        return None
    return None if found is None else json.dumps(found, ensure_ascii=False, separators=(",", ":"))

"""Pieces of SQL that mean the same in DuckDB and in SQLite."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from hilad.rules.measures import WEEKDAYS, Level, Measure, Part
from hilad.table import Kind, Table, arrow, words
from hilad.table.times import DAY

INFINITY = "1e999"


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def name(measure: Measure) -> str:
    return '"' + measure.column.name.replace('"', '""') + '"'


def _as_text(measure: Measure) -> str:
    return f"CAST({name(measure)} AS TEXT)"


def _one_of(expression: str, values: Iterable[str]) -> str:
    first, *others = map(text, dict.fromkeys(values))
    return (
        f"{expression} IN ({', '.join([first, *others])})" if others else f"{expression} = {first}"
    )


def any_of(tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def present(measure: Measure) -> str:
    """Both engines put what is no number above infinity: NaN in DuckDB, and text in SQLite."""
    return f"{name(measure)} {'IS NOT NULL' if measure.timed else f'<= {INFINITY}'}"


def absent(measure: Measure) -> str:
    null = f"{name(measure)} IS NULL"
    return null if measure.timed else any_of([null, f"{name(measure)} > {INFINITY}"])


def comparison(measure: Measure, operator: str, threshold: float) -> str:
    shown = measure.shown(threshold)
    if measure.timed:
        return f"{_time(measure, threshold)} {operator} {text(shown)}"
    # DuckDB rounds a plain literal to the precision of a FLOAT column, unless it has an exponent.
    plain = "e" in shown or (len(shown) < 8 and float(np.float32(threshold)) == threshold)
    test = f"{name(measure)} {operator} {shown}{'' if plain or type(threshold) is int else 'e0'}"
    return f"{test} AND {present(measure)}" if operator.startswith(">") else test


def _time(measure: Measure, threshold: float) -> str:
    """SQLite holds times as ISO text, so beyond the date they are compared as text."""
    if measure.part is Part.CLOCK:
        return f"substr({_as_text(measure)}, 12)"
    if measure.clock:
        return _as_text(measure)
    return f"replace({_as_text(measure)}, 'T', ' ')" if threshold % DAY else name(measure)


def membership(measure: Measure, levels: tuple[Level, ...], negated: bool, table: Table) -> str:
    """Whether the measure is one of these levels, in any spelling that `table` has for them."""
    cells = table.rows.cells(table.schema.position(measure.column.name))
    if measure.column.kind is Kind.CATEGORY:
        tests = _category_tests(measure, levels, cells)
    elif measure.part is Part.WEEKDAY:
        days = [str(WEEKDAYS.index(level)) for level in levels if level]
        tests = [_one_of(f"strftime('%w', date({name(measure)}))", days)] if days else []
        tests += [absent(measure)] * (None in levels)
    else:
        truths = dict(zip(measure.fixed_levels, _truth_tests(measure, cells), strict=True))
        tests = [truths[level] if level else _negation(list(truths.values())) for level in levels]
    return _negation(tests) if negated else any_of(tests)


def _negation(tests: list[str]) -> str:
    """True also where the tests give NULL."""
    return f"({' OR '.join(tests)}) IS NOT TRUE"


def _truth_tests(measure: Measure, cells: arrow.Cells) -> list[str]:
    """For false and for true."""
    if not arrow.is_text(cells):
        return [f"{name(measure)} = {truth}" for truth in (0, 1)]
    sides = zip(*words.BOOLEAN_PAIRS, "01", strict=True)
    return [_one_of(f"lower(trim({_as_text(measure)}))", spellings) for spellings in sides]


def _category_tests(measure: Measure, levels: tuple[Level, ...], cells: arrow.Cells) -> list[str]:
    distinct = arrow.encode(cells if cells.null_count < len(cells) else arrow.as_text(cells))[1]
    named = [level for level in levels if level]
    gaps = ["nan", "-nan"] * pa.types.is_floating(cells.type)
    for cell, spelling in zip(distinct, arrow.as_text(distinct).to_pylist(), strict=True):
        if spelling is None or (level := words.level(spelling, measure.column)) not in levels:
            continue
        (named if level else gaps).append(spelling)
        if cells.type in (pa.bool_(), pa.float32()):  # SQLite holds these as other numbers
            named.append(repr(cell.as_py() * 1))
    # Each engine converts quoted levels to the column's type, so they serve for numeric codes too.
    tests = [_one_of(name(measure), named)] if named else []
    if None in levels:
        tests.append(f"{name(measure)} IS NULL")
        tests += [_one_of(_as_text(measure), gaps)] if gaps else []
    return tests

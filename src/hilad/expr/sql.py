"""Write a condition as SQL over the source's own cells.

A test may give NULL where it fails, so negation is always written `IS NOT TRUE`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.expr import dialect
from hilad.expr.conditions import Among, And, Comparison, Condition, Like, Missing, Not, Or
from hilad.expr.values import exact_text, fixed_levels, is_ordered
from hilad.io.quoting import string
from hilad.table import Column, Kind, Table, arrow, words
from hilad.table.times import DAY

_TICK = 1e-6  # the finest step of a time, in seconds


def to_sql(condition: Condition, *tables: Table) -> str:
    """A `WHERE` condition. It lists each level in every spelling that the tables have for it."""
    return _Writer(tuple(dict.fromkeys(table.given for table in tables))).write(condition)


@dataclass(frozen=True)
class _Writer:
    tables: tuple[Table, ...]

    def write(self, condition: Condition) -> str:
        match condition:
            case Comparison(column, operator, threshold, or_gap):
                test = _comparison(column, operator, threshold)
                return _any([test, _absent(column)]) if or_gap else test
            case Missing(column, negated) if is_ordered(column):
                return _present(column) if negated else _absent(column)
            case Missing(column, negated):
                return self.write(Among(column, (None,), negated))
            case Among(column, values, negated):
                tests = self._membership(column, values)
                return _none(tests) if negated else _any(tests)
            case Like():
                return self._like(condition)
            case And(parts):
                return " AND ".join(map(self.write, parts)) or "TRUE"
            case Or(parts):
                return _any(list(map(self.write, parts))) if parts else "FALSE"
            case Not(part):
                return _none([self.write(part)])
        raise TypeError(f"{type(condition).__name__} has no SQL form")

    def _membership(self, column: Column, values: tuple[Any, ...]) -> list[str]:
        """Tests of which one holds if the column has one of these values."""
        if column.kind is Kind.BOOLEAN:
            truths = dict(zip(fixed_levels(column), self._truths(column), strict=True))
            return [truths[v] if v is not None else _none(list(truths.values())) for v in values]
        if not (is_ordered(column) or column.derivation):
            return self._spelled_tests(column, values)
        known = [value for value in values if value is not None]
        if column.kind is Kind.TIME:
            ends = ([_comparison(column, op, time) for op in (">=", "<=")] for time in known)
            tests = list(map(" AND ".join, ends))
        else:
            tests = _one_of(dialect.value(column), (_literal(column, v) for v in known))
        return tests + [_absent(column)] * (None in values)

    def _cells(self, column: Column) -> Iterator[arrow.Cells]:
        for table in () if column.derivation else self.tables:
            yield table.rows.cells(table.schema.position(column.name))

    def _truths(self, column: Column) -> list[str]:
        """The tests for false and for true."""
        if not any(map(arrow.is_text, self._cells(column))):
            return [f"{dialect.value(column)} = {truth}" for truth in (0, 1)]
        sides, folded = zip(*words.BOOLEAN_PAIRS, "01", strict=True), dialect.folded(column)
        return [test for side in sides for test in _one_of(folded, map(string, side))]

    def _spellings(self, column: Column) -> Iterator[tuple[arrow.Cells, arrow.Cells, arrow.Cells]]:
        """For each table, a column's distinct cells, their texts, and their levels or null."""
        for cells in self._cells(column):
            filled = cells.null_count < len(cells)
            distinct = arrow.encode(cells if filled else arrow.as_text(cells))[1]
            codes, levels = words.read_levels(distinct, column)
            read = arrow.from_texts(levels).take(arrow.from_numpy(codes, codes < 0))
            yield distinct, arrow.as_text(distinct), read

    def _spelled_tests(self, column: Column, levels: tuple[str | None, ...]) -> list[str]:
        named, gaps = [level for level in levels if level is not None], []
        for cells, texts, read in self._spellings(column):
            gaps += ["nan", "-nan"] * pa.types.is_floating(cells.type)
            listed = arrow.flags(pc.is_in(read, value_set=arrow.from_texts(list(levels))))
            for place in np.flatnonzero(listed).tolist():
                if texts[place].is_valid:
                    (named if read[place].is_valid else gaps).append(texts[place].as_py())
                    if cells.type in (pa.bool_(), pa.float32()):  # other numbers, in SQLite
                        named.append(repr(cells[place].as_py() * 1))
        # Each engine converts quoted levels to the column's type, so they serve for numbers too.
        tests = _one_of(dialect.value(column), map(string, named))
        if None in levels:
            tests += [_absent(column), *_one_of(dialect.text(column), map(string, gaps))]
        return tests

    def _like(self, like: Like) -> str:
        """Lists the spellings that an engine would misjudge: gaps, and capitals beyond ASCII."""
        column, missed, mistaken = like.column, [], []
        for _, texts, read in self._spellings(column):
            right, trimmed = like.fits(pc.utf8_lower(read)), pc.utf8_trim(texts, " ")
            wrong = like.fits(pc.utf8_lower(trimmed)) != right
            wrong |= like.fits(pc.ascii_lower(trimmed)) != right
            missed += texts.filter(arrow.from_numpy(wrong & right)).to_pylist()
            mistaken += texts.filter(arrow.from_numpy(wrong & ~right)).to_pylist()
        test = f"{dialect.folded(column)} LIKE {string(like.lowered)}"
        test += " ESCAPE '\\'" * ("\\" in like.pattern)
        if mistaken:
            test += f" AND {_none(_one_of(dialect.text(column), map(string, mistaken)))}"
        return _any([test, *_one_of(dialect.text(column), map(string, missed))])


def _present(column: Column) -> str:
    """Both engines put what is no number above infinity: NaN in DuckDB, and text in SQLite."""
    test = f"<= {dialect.INFINITY}" if column.kind is Kind.NUMBER else "IS NOT NULL"
    return f"{dialect.value(column)} {test}"


def _absent(column: Column) -> str:
    value = dialect.value(column)
    beyond = [f"{value} > {dialect.INFINITY}"] * (column.kind is Kind.NUMBER)
    return _any([f"{value} IS NULL", *beyond])


def _comparison(column: Column, operator: str, threshold: float) -> str:
    if not column.kind.numeric:  # an id that is a number
        return f"CAST({dialect.value(column)} AS DECIMAL(38, 4)) {operator} {threshold}"
    if column.kind is Kind.NUMBER:
        test = f"{dialect.value(column)} {operator} {_number(column, threshold)}"
        return f"{test} AND {_present(column)}" if operator.startswith(">") else test
    if operator in ("<=", ">"):  # as text, 10:00:00 sorts after 10:00, though it is no later
        operator, threshold = "<" if operator == "<=" else ">=", threshold + _TICK
    time = dialect.time(column, whole_days=threshold % DAY == 0)
    return f"{time} {operator} {string(exact_text(column, threshold))}"


def _number(column: Column, number: float) -> str:
    """DuckDB rounds a plain literal to a FLOAT column's precision, unless it has an exponent."""
    shown = exact_text(column, number)
    plain = "e" in shown or (len(shown) < 8 and float(np.float32(number)) == number)
    return shown if plain or type(number) is int else f"{shown}e0"


def _literal(column: Column, value: str | float) -> str:
    if not isinstance(value, str):
        return _number(column, value)
    levels = fixed_levels(column)
    return string(str(levels.index(value)) if levels else value)


def _one_of(expression: str, literals: Iterable[str]) -> list[str]:
    """One test, or none if there is no literal."""
    distinct = list(dict.fromkeys(literals))
    if len(distinct) > 1:
        return [f"{expression} IN ({', '.join(distinct)})"]
    return [f"{expression} = {literal}" for literal in distinct]


def _any(tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _none(tests: list[str]) -> str:
    return f"({' OR '.join(tests)}) IS NOT TRUE"

"""Put a finding about one column into words, in the table's own names and units."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hilad.compute import Floats
from hilad.explain import charts
from hilad.explain.explanation import Cause, Reason
from hilad.explain.norms import Levels, Norms
from hilad.explain.surprises import Expectation
from hilad.expr.values import Level, exact_text, is_ordered, levels_of
from hilad.table import Column, Kind, Table, format_value
from hilad.table.times import DAY

USUAL = 0.05, 0.95
LISTED_LEVELS = 3


class Finding(NamedTuple):
    column: int  # the place in `Norms.columns`
    cause: Cause
    strength: float
    expectation: Expectation | None
    anomalies: int  # the labelled rows with such a value
    nominals: int


@dataclass(frozen=True)
class Wording:
    norms: Norms
    row: Table

    @cached_property
    def _cells(self) -> dict[str, Any]:
        return self.row.row(0)

    def reason(self, finding: Finding) -> Reason:
        column = self.norms.columns[finding.column]
        describe = self._ordered if is_ordered(column) else self._levelled
        typical, distribution = describe(column, finding)
        if finding.cause == "labels":
            labelled = finding.anomalies + finding.nominals
            typical += f"; {finding.anomalies} of {labelled} labelled rows like this are anomalies"
        value, shown = self._cell(column)
        cause = "gap" if shown == "missing" and finding.cause == "value" else finding.cause
        return Reason(column.whole, value, shown, typical, cause, finding.strength, distribution)

    def _cell(self, column: Column) -> tuple[Any, str]:
        """A part is shown by its whole cell, and beside it if it is a level such as a weekday."""
        whole, value = self.row.schema[column.whole], self._cells[column.whole]
        if whole.kind.numeric:
            number = self.row.numbers(whole.name)[0].item()
            shown = (
                str(number)
                if isinstance(number, int)
                else format_value(whole, number, 3 if whole.gauge else 6)
            )
        else:
            shown = "missing" if value is None else value
        if whole != column and not is_ordered(column) and (level := self._level(column)):
            shown += f" ({level})"
        return value, shown

    def _level(self, column: Column) -> Level:
        codes, names = levels_of(column, self.row)
        return names[int(codes[0])]

    def _given(self, expectation: Expectation) -> str:
        if expectation.witness is None:
            return "in rows that are otherwise alike"
        witness = self.norms.columns[expectation.witness]
        return f"given that {witness.whole} is {self._cell(witness)[1]}"

    def _ordered(self, column: Column, finding: Finding) -> tuple[str, dict[str, Any]]:
        norms, place = self.norms, finding.column
        ordered = norms.tails.ordered[place, : norms.tails.counts[place]]
        value, gaps = (
            float(self.row.numbers(column.name)[0].item() - norms.origins[place]),
            float(norms.gaps[place]),
        )
        usual = np.quantile(ordered, USUAL, method="nearest") if len(ordered) else np.zeros(2)
        span, expected = float(usual[1] - usual[0]), None

        def shown(number: float) -> str:
            return _rounded(column, number, norms.origins[place], span)

        def between(ends: Floats) -> str:
            return " to ".join(dict.fromkeys(map(shown, ends.tolist())))

        if math.isnan(value):
            typical = f"in {_share(gaps)} of rows"
        elif gaps > 0.5 and not column.gauge:
            typical = f"missing in {_share(gaps)} of rows"
            typical += f", and otherwise usually {between(usual)}" if len(ordered) else ""
        elif finding.expectation and finding.expectation.scores is not None:
            expected = norms.tails.value_at(place, finding.expectation.scores)
            expected = np.clip(expected, ordered[0], ordered[-1])
            expected = expected if np.any(ordered % 1) else expected.round()
            span = float(expected[1] - expected[0])
            typical = f"usually {between(expected)} {self._given(finding.expectation)}"
        else:
            typical = f"usually {between(usual)}"
            if finding.cause == "value" and usual[0] < value < usual[1] and finding.strength > 2.5:
                typical += ", but seldom near this"
        return typical, charts.histogram(ordered, value, gaps, expected, shown)

    def _levelled(self, column: Column, finding: Finding) -> tuple[str, dict[str, Any]]:
        levels, own = (
            self.norms.levels[finding.column - len(self.norms.ordered)],
            self._level(column),
        )
        share = levels.share(own)
        typical = (
            f"in {_share(share)} of rows" if share else f"in none of {levels.rows:,} sampled rows"
        )
        if finding.expectation:
            typical += f", but unexpected {self._given(finding.expectation)}"
        elif finding.cause == "value" and (common := _commonest(levels)) and own not in common:
            typical += f"; usually {' or '.join(name or 'missing' for name in common)}"
        return typical, charts.categories(levels, own)


def _commonest(levels: Levels) -> list[Level]:
    """The few levels that hold most of the rows, if a few do."""
    enough = np.flatnonzero(np.cumsum(levels.shares[:LISTED_LEVELS]) > 0.5)
    return levels.names[: enough[0] + 1] if len(enough) else []


def _share(share: float) -> str:
    if share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if min(share, 1 - share) < 0.02 and share < 1 else f"{share:.0%}"


def _rounded(column: Column, number: float, origin: int, span: float) -> str:
    """With enough digits to tell apart the ends of a span, and no more."""
    if origin:
        return str(origin + round(number))
    if column.kind is Kind.TIME:
        step = next((step for step in (DAY, 60, 1) if span >= 10 * step), 0)
        return exact_text(column, number // step * step if step else number)
    if not (0 < span < math.inf and number):
        return format_value(column, number, 6)
    digits = 3 + max(0, math.floor(math.log10(abs(number)) - math.log10(span)))
    return format_value(column, number, min(digits, 15))

"""Tell the columns whose values pass, so that a rule on them describes one incident."""

import re
from functools import cached_property

import numpy as np

from hilad.compute import Floats
from hilad.evidence import Evidence
from hilad.expr import Missing, Predicate
from hilad.features.calendar import WEEKDAYS
from hilad.features.clock import SERIALS, time_columns
from hilad.table import Column, Kind
from hilad.table.identifiers import ENOUGH_ROWS, ID_NAME, SERIAL_NAME, says
from hilad.table.times import are_periods

STUDIED_ROWS = 256
_PERIOD_NAME = re.compile(r"^(year|yr|quarter|month|week|day|date)$|(^| )(date|timestamp|epoch)$")
_DAILY = ("time", "hour", "minute", "second")


class Incidents:
    """Dates and serial numbers move on. Times of day, weekdays and entities come round again."""

    def __init__(self, evidence: Evidence) -> None:
        self._table, self._clock = evidence.table, evidence.derivers.context.clock

    def marks(self, condition: Predicate) -> bool:
        return not isinstance(condition, Missing) and self.passes(condition.column)

    def passes(self, column: Column) -> bool:
        if column.derivation or column.kind is Kind.BOOLEAN:
            return False
        if column.kind is Kind.TIME:
            return not column.clock
        if how := dict(self._clock.parts if self._clock else ()).get(column.name):
            return how not in _DAILY
        if column.kind is not Kind.NUMBER:
            levels = self._table.categories(column.name)[1]
            return are_periods(levels) and levels[0][:3].title() not in WEEKDAYS
        values = self._table.numbers(column.name)[:: 1 + len(self._table) // STUDIED_ROWS]
        values = values[np.isfinite(values)].astype(np.float64)
        if len(values) and values.min() > SERIALS[0] and column.name in self._times:
            return True
        if np.any(values % 1):
            return False
        if says(_PERIOD_NAME, column.name):  # seven values or fewer may be weekdays
            return len(np.unique(values)) > 7 or values.max(initial=0) > 7
        return says(ID_NAME, column.name) or says(SERIAL_NAME, column.name) or _counts_up(values)

    @cached_property
    def _times(self) -> set[str]:
        return time_columns(self._table.given)


def _counts_up(values: Floats) -> bool:
    """Steadily, unlike a measurement by which the table is sorted."""
    if len(values) < ENOUGH_ROWS or np.mean(np.diff(values) > 0) < 0.95:
        return False
    return bool(np.corrcoef(values / np.abs(values).max(), np.arange(len(values)))[0, 1] > 0.99)

"""Tell the columns whose values pass, so that a rule on them describes one incident."""

import re
from functools import cached_property

import numpy as np

from hilad.compute import Floats
from hilad.evidence import Evidence
from hilad.expr import Missing, Predicate
from hilad.features.clock import EPOCHS
from hilad.table import Column, Kind
from hilad.table.identifiers import ENOUGH_ROWS, ID_NAME, SERIAL_NAME, says
from hilad.table.times import MONTHS, from_epoch

STUDIED_ROWS = 256
_PERIOD_NAME = re.compile(r"^(year|yr|quarter|month|week|day|date)$|(^| )(date|timestamp|epoch)$")
_PERIOD = re.compile(r"(19|20)\d\d[-/. ]?[qwm]?\d\d?\b.*|(q\d|\d\d?|[a-z]{3,9})[-/. ](19|20)\d\d")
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
            levels = [level.lower() for level in self._table.categories(column.name)[1][:12]]
            return bool(levels) and all(
                each in MONTHS or _PERIOD.fullmatch(each) for each in levels
            )
        values = self._table.numbers(column.name)[self._rows].astype(np.float64)
        values = values[np.isfinite(values)]
        if says(_PERIOD_NAME, column.name) and np.all(from_epoch(values) > EPOCHS[0]):
            return True
        if np.any(values % 1):
            return False
        if says(_PERIOD_NAME, column.name):  # seven values or fewer may be weekdays
            return len(np.unique(values)) > 7 or values.max(initial=0) > 7
        return says(ID_NAME, column.name) or says(SERIAL_NAME, column.name) or _counts_up(values)

    @cached_property
    def _rows(self) -> slice:
        return slice(None, None, 1 + len(self._table) // STUDIED_ROWS)


def _counts_up(values: Floats) -> bool:
    """Steadily, unlike a measurement by which the table is sorted."""
    if len(values) < ENOUGH_ROWS or np.mean(np.diff(values) > 0) < 0.95:
        return False
    return bool(np.corrcoef(values / np.abs(values).max(), np.arange(len(values)))[0, 1] > 0.99)

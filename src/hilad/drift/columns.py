"""Which columns differ between two tables, and how.

Each test compares the share of rows in some set: the gaps, a level, or the values above a cut.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats
from hilad.drift.significance import BLOCKS, correlation_time, g_test
from hilad.drift.watched import Watch
from hilad.table import Column, Kind, Table, format_value
from hilad.table.profile import LevelProfile, level_profile
from hilad.table.schema import quoted

CUTS = 32
LEAST_CHANGE = 0.05  # of a share; less is no news, however many rows show it
LEAST_EFFECT = 0.2  # Cohen's h, by which a share near a half must change by a tenth
UPHEAVAL, FITTED_BIAS = 0.4, 0.2  # of a share, and of a median, in a measure of texts or vectors
TREND = 0.9  # the rank correlation with the order of the rows, of a counter or a clock
LEAP = 10  # times the whole range, which no wander explains


@archived()
@dataclass(frozen=True)
class ColumnShift:
    column: str
    distance: float  # the largest change in the share of rows under a value, or in a category
    change: str  # how it moved, in the column's own terms

    def __str__(self) -> str:
        return f"{self.column}: {self.change}"


class Change(NamedTuple):
    """A shift with its p-value, and the one that it would have if rows were independent."""

    shift: ColumnShift
    p_value: float
    p_if_independent: float


class Usual:
    """A column of the reference rows. Of ids, texts and times, only the gaps are compared."""

    def __init__(self, table: Table, column: Column, watch: Watch) -> None:
        self._table, self._column, self._watch = table, column, watch

    @property
    def steady(self) -> bool:
        """Whether later rows should have values like these."""
        return False

    def changes(self, later: Table) -> Iterator[Change]:
        if not self._column.derivation:
            shares = self._gap_share, np.count_nonzero(later.gaps(self._column.name)) / len(later)
            if self._is_news(*shares):
                rows = len(self._table), len(later)
                yield self._change(self._shift("gaps", *shares), shares, rows, 1, self._gaps)

    @cached_property
    def _gaps(self) -> Floats:
        return self._table.gaps(self._column.name).astype(np.float32)

    @cached_property
    def _gap_share(self) -> float:
        return np.count_nonzero(self._gaps) / len(self._table)

    def _is_news(self, before: float, after: float) -> bool:
        least = UPHEAVAL if self._watch is Watch.UPHEAVAL else LEAST_CHANGE
        effect = 2 * abs(math.asin(before**0.5) - math.asin(after**0.5))
        return abs(after - before) >= least and effect >= LEAST_EFFECT

    def _shift(self, what: str, before: float, after: float, whole: bool = True) -> ColumnShift:
        way, among = "rose" if after > before else "fell", "rows" if whole else "filled cells"
        change = f"{what} {way} from {before:.0%} to {after:.0%} of {among}"
        return ColumnShift(self._column.name, abs(after - before), change)

    def _change(
        self,
        shift: ColumnShift,
        shares: tuple[float, float],
        rows: tuple[int, int],
        tried: int,
        *series: Floats,
    ) -> Change:
        """`series` show how much the reference wanders. As much again in later rows is no news."""
        times = max(map(correlation_time, series)), 1
        p_values = (tried * g_test(*shares, (rows[0] / t, rows[1] / t)) for t in times)
        return Change(shift, *p_values)


class _UsualLevels(Usual):
    @cached_property
    def _profile(self) -> LevelProfile:
        return level_profile(self._table, self._column.name)

    @property
    def _turns_over(self) -> bool:
        return self._watch is Watch.TAKEOVER or self._profile.turns_over

    @property
    def steady(self) -> bool:
        return self._watch is Watch.ALL and not self._turns_over

    def changes(self, later: Table) -> Iterator[Change]:
        yield from super().changes(later)
        old, new = map(_filled_counts, (self._profile, level_profile(later, self._column.name)))
        if not old or not new:
            return
        rows, commonest = (sum(old.values()), sum(new.values())), next(iter(old))
        codes, levels = self._table.categories(self._column.name)
        codes, most = codes[codes >= 0], old[commonest] / rows[0]
        for level in (both := old | new):
            shares = old.get(level, 0) / rows[0], new.get(level, 0) / rows[1]
            if self._is_news(*shares) and not (self._turns_over and shares[1] < 3 * most):
                series = (codes == levels.index(each) for each in {level, commonest} if each in old)
                shift = self._shift(quoted(level), *shares, rows == (len(self._table), len(later)))
                yield self._change(
                    shift, shares, rows, len(both), *(s.astype(float) for s in series)
                )


class _UsualNumbers(Usual):
    @cached_property
    def _ordered(self) -> Floats:
        return np.sort(_filled(self._table, self._column))

    @cached_property
    def _cuts(self) -> Floats:
        """Quantiles, each with the number just under it, so that a value's own share counts."""
        cuts = self._ordered[np.arange(CUTS + 1) * (len(self._ordered) - 1) // CUTS]
        return np.union1d(cuts, np.nextafter(cuts, -np.inf))

    def _shares_under(self, ordered: Floats) -> Floats:
        return ordered.searchsorted(self._cuts, "right") / len(ordered)

    @cached_property
    def _under(self) -> Floats:
        return self._shares_under(self._ordered)

    @cached_property
    def _ranks(self) -> Floats:
        return self._ordered.searchsorted(_filled(self._table, self._column)).astype(np.float64)

    @cached_property
    def _trends(self) -> bool:
        if len(ranks := self._ranks) < 2 or not np.ptp(ranks):
            return False
        return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > TREND)

    @property
    def steady(self) -> bool:
        ranks = self._ranks
        return self._watch is Watch.ALL and correlation_time(ranks) * BLOCKS <= len(ranks)

    def changes(self, later: Table) -> Iterator[Change]:
        yield from super().changes(later)
        old, new = self._ordered, np.sort(_filled(later, self._column))
        if not len(old) or not len(new):
            return
        under = self._shares_under(new)
        widest = int(np.abs(under - self._under).argmax())
        shares = 1 - float(self._under[widest]), 1 - float(under[widest])
        if not self._is_news(*shares) or (self._trends and self._goes_on(new)):
            return
        was, middle = float(old[len(old) // 2]), float(new[len(new) // 2])
        if self._watch is Watch.UPHEAVAL and abs(middle - was) < FITTED_BIAS * abs(was):
            return
        whole = (len(old), len(new)) == (len(self._table), len(later))
        shift = self._shift(self._above(float(self._cuts[widest])), *shares, whole)
        if self._column.kind is Kind.NUMBER and (moved := _quartile_change(self._column, old, new)):
            shift = replace(shift, change=moved)
        change = self._change(shift, shares, (len(old), len(new)), CUTS, self._ranks)
        low, high = float(old[0]), float(old[-1])  # Python's floats overflow without a warning
        leapt = max(middle - high, low - middle) > LEAP * (high - low)
        yield change._replace(p_value=change.p_if_independent) if leapt else change

    def _goes_on(self, new: Floats) -> bool:
        rises = self._ranks[-1] > self._ranks[0]
        return bool((new[len(new) // 2] > self._ordered[len(self._ordered) // 2]) == rises)

    def _above(self, cut: float) -> str:
        if self._column.kind is Kind.BOOLEAN:
            return format_value(self._column, 1)
        edge = float(self._ordered[self._ordered.searchsorted(cut)])
        shown = format_value(self._column, edge, 6)
        return f"values above {shown}" if cut == edge else f"values of {shown} or more"


def usual(table: Table, name: str, watch: Watch) -> Usual:
    column = table.schema[name]
    kind: Callable[..., Usual] = _UsualNumbers if column.kind.numeric else _UsualLevels
    return (Usual if watch is Watch.GAPS else kind)(table, column, watch)


def _filled_counts(profile: LevelProfile) -> dict[str, int]:
    return {level: count for level, count in profile.counts.items() if level is not None}


def _filled(table: Table, column: Column) -> Floats:
    values = table.numbers(column.name).astype(np.float64, copy=False)
    return values if (finite := np.isfinite(values)).all() else values[finite]


def _quartile_change(column: Column, old: Floats, new: Floats) -> str | None:
    """The move in the median or else the spread, unless a few repeated values hide both."""
    was, now = ([float(side[len(side) * q // 4]) for q in (1, 2, 3)] for side in (old, new))
    old_width, new_width = was[2] - was[0], now[2] - now[0]
    if not old_width and not new_width and was[1] == now[1]:
        return None
    if 2 * abs(now[1] - was[1]) >= abs(new_width - old_width):
        start, end = _shown(column, was[1]), _shown(column, now[1])
        way = "rose" if now[1] > was[1] else "fell"
        return f"median {way} from {start} to {end}" if start != end else None
    start, end = (f"{_shown(column, q[0])} to {_shown(column, q[2])}" for q in (was, now))
    way = "widened" if new_width > old_width else "narrowed"
    return f"middle half {way} from [{start}] to [{end}]"


def _shown(column: Column, value: float) -> str:
    rounded = float(f"{value:.4g}") if abs(value) < 1000 else float(np.round(value))
    return format_value(column, rounded)

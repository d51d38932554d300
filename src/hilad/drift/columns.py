"""Which columns differ between two tables, and how."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats
from hilad.table import Column, Kind, Table, format_value
from hilad.table.profile import level_profile

CRITICAL = 1.95  # of the Kolmogorov distribution, at one in a thousand


@archived()
@dataclass(frozen=True)
class ColumnShift:
    column: str
    distance: float  # the largest change in the share of rows under a value, or in a category
    change: str  # how it moved, in the column's own terms

    def __str__(self) -> str:
        return f"{self.column}: {self.change}"


def moved_columns(before: Table, after: Table, names: Iterable[str]) -> tuple[ColumnShift, ...]:
    """The columns that moved more than chance explains, most first."""
    shifts = []
    for name in names:
        column = before.schema[name]
        compare = _level_shift if column.kind is Kind.CATEGORY else _number_shift
        shifts.append(compare(column, before, after))
    least = CRITICAL * np.sqrt(1 / len(before) + 1 / len(after))
    moved = [shift for shift in shifts if shift.distance > least]
    return tuple(sorted(moved, key=lambda shift: -shift.distance))


def _share_shift(column: Column, what: str, before: float, after: float) -> ColumnShift:
    way = "rose" if after > before else "fell"
    change = f"{what} {way} from {before:.0%} to {after:.0%} of rows"
    return ColumnShift(column.name, float(abs(after - before)), change)


def _level_shift(column: Column, before: Table, after: Table) -> ColumnShift:
    old, new = (level_profile(table, column.name).counts for table in (before, after))
    shares = {
        level: (old.get(level, 0) / len(before), new.get(level, 0) / len(after))
        for level in old | new
    }
    level = max(shares, key=lambda level: abs(shares[level][0] - shares[level][1]))
    return _share_shift(column, "gaps" if level is None else repr(level), *shares[level])


def _number_shift(column: Column, before: Table, after: Table) -> ColumnShift:
    old, new = (table.numbers(column.name).astype(np.float64) for table in (before, after))
    gaps = _share_shift(column, "gaps", np.isnan(old).mean(), np.isnan(new).mean())
    old, new = np.sort(old[~np.isnan(old)]), np.sort(new[~np.isnan(new)])
    if not len(old) or not len(new):
        return gaps
    points = np.concatenate([old, new])
    old_under, new_under = (
        np.searchsorted(side, points, "right") / len(side) for side in (old, new)
    )
    widest = int(np.argmax(np.abs(old_under - new_under)))
    # A few filled cells are weak evidence, however they differ.
    filled = np.sqrt(min(len(old) / len(before), len(new) / len(after)))
    distance = float(abs(old_under[widest] - new_under[widest]) * filled)
    if gaps.distance >= distance:
        return gaps
    what = (
        "true" if column.kind is Kind.BOOLEAN else f"values above {_shown(column, points[widest])}"
    )
    by_share = _share_shift(column, what, 1 - old_under[widest], 1 - new_under[widest])
    change = None if column.kind is Kind.BOOLEAN else _quartile_change(column, old, new)
    return ColumnShift(column.name, distance, change or by_share.change)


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

"""Find where an event begins and ends, in the readings around one of its rows."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Floats

STANDS_OUT, LEVEL_STANDS_OUT = 3.0, 1.8  # in standard deviations, for a reading and for a median
HEIGHT = 0.4  # an event lasts while it keeps this share of its height
TALLEST = 25.0  # beyond this, the flanks of an event are events too
LEVEL = 9  # readings
WANDER = 8  # noise is how far a series moves in so many readings, as a smooth one steps little
BASELINES = (64, 256)  # how many earlier readings a level is set against, nearest first
SHORTEST_RUN = 5
ROUGH, SURE = 2.0, 7.0  # a step against the median step; the log odds that make a stretch
ODDS = (1.3, -0.85)  # the log odds of a rough stretch, from a rough step and from a smooth one
GIVE_UP = 8.0  # a search ends once it has lost this much


class Stretch(NamedTuple):
    first: int
    last: int
    strength: float = 0.0  # in standard deviations, roughly

    @property
    def rows(self) -> int:
        return self.last - self.first + 1


def stretch_of(readings: Floats, residuals: Floats, at: int) -> Stretch:
    """The event of one column that holds a row. `residuals` are free of its cycles."""
    if np.isnan(readings[at]):
        return _run(np.isnan(readings), np.isnan(readings), at)
    present = np.flatnonzero(np.isfinite(readings) & np.isfinite(residuals))
    own = int(present.searchsorted(at))
    if len(present) < 3 or at not in present[own : own + 1]:
        return Stretch(at, at)
    readings, residuals = readings[present], residuals[present]
    repeats = np.append(False, readings[1:] == readings[:-1])
    stuck = _run(readings == readings[own], repeats, own)
    found = [_level(residuals, own), stuck, raised(np.abs(np.diff(readings, prepend=np.nan)), own)]
    first, last, strength = widest(found)
    return Stretch(int(present[first]), int(present[last]), strength)


def widest(found: Collection[Stretch]) -> Stretch:
    """The longest of the strong ones. So a high reading gives way to a rough stretch."""
    strength = max(each.strength for each in found)
    strong = (each for each in found if not each.strength < strength / 2)
    return max(strong, key=lambda each: each.rows)._replace(strength=strength)


def raised(sizes: Floats, at: int) -> Stretch:
    """Where sizes are mostly well above their median."""
    known = sizes[np.isfinite(sizes)]
    odds = np.where(sizes > ROUGH * (np.median(known) if len(known) else np.inf), *ODDS)
    first, last = _extend(odds, at)
    total = odds[first : last + 1].sum()
    return Stretch(first, last, np.sqrt(2 * total)) if total >= SURE else Stretch(at, at)


def _run(same: Bools, alike: Bools, at: int) -> Stretch:
    """The run of `same` rows, unless the rows outside it are so often `alike` that it is usual."""
    first, last = _extend(np.where(same, 1, -2 * GIVE_UP - len(same)), at)
    others = np.concatenate([alike[:first], alike[last + 1 :]])
    odds = -(last - first + 1) * np.log((others.sum() + 1) / (len(others) + 1))
    sure = odds >= 2 * SURE and (last - first + 1 >= SHORTEST_RUN or alike[first])
    return (
        Stretch(first, last, np.sqrt(2 * odds)) if sure and others.mean() < 0.5 else Stretch(at, at)
    )


def _level(values: Floats, at: int) -> Stretch:
    """A spike or a shift, against the nearest baseline that the row stands out from."""
    lag = min(WANDER, len(values) // 2)
    steps = np.abs(values[lag:] - values[:-lag])
    noise = np.median(steps) or np.mean(np.sqrt(steps)) ** 2  # about a standard deviation
    if not noise:
        return Stretch(at, at)
    level = np.median(values[max(at - LEVEL + 1, 0) : at + 1])
    earlier = values[: max(at - LEVEL, 0)]
    baselines = [np.median(earlier[-rows:]) for rows in BASELINES if len(earlier) >= LEVEL]
    for baseline in (*baselines, np.median(values)):
        own, lasting = (values[at] - baseline) / noise, (level - baseline) / noise
        if abs(own) < STANDS_OUT and (abs(lasting) < LEVEL_STANDS_OUT or own * lasting <= 0):
            continue
        height = own if abs(own) > abs(lasting) or own * lasting <= 0 else lasting
        shares = (values - baseline) / (noise * np.clip(height, -TALLEST, TALLEST))
        first, last = _extend((shares / HEIGHT - 1).clip(-1, 1), at)
        # A trend is far from an old baseline too, but it has no edge.
        inside, edge = shares[first : last + 1], shares[max(first - LEVEL, 0) : first]
        if not first:
            inside, edge = inside[::-1], shares[last + 1 : last + 1 + LEVEL]
        if len(edge) and np.median(inside[: 4 * LEVEL]) - np.median(edge) >= HEIGHT:
            return Stretch(first, last, abs(height) * np.sqrt(1 + (last - first) / WANDER))
    return Stretch(at, at)


def _extend(gains: Floats, at: int) -> tuple[int, int]:
    """The ends of the stretch around a row whose gains add up to most."""

    def reach(onward: Floats) -> int:
        totals = np.cumsum(np.append(0, onward))
        lost = np.flatnonzero(totals < np.maximum.accumulate(totals) - GIVE_UP)
        return int(np.argmax(totals[: lost[0] if len(lost) else None]))

    return at - reach(gains[:at][::-1]), at + reach(gains[at + 1 :])

"""A column's distribution and a row's place in it, in a form that a page can draw as it is."""

from typing import Any

import numpy as np

from hilad.compute import Floats, top
from hilad.explain.scales import Scale, runs
from hilad.expr.values import Level

BARS, LEVEL_BARS = 28, 5
CLIPPED = 0.005  # of the values at each end
LOG_RATIO = 4  # how much longer the upper half of the axis is before a log scale pays
_WIDEST, _MOST_BEND = 1e307, 1e9


def histogram(
    scale: Scale, ordered: Floats, value: float, gaps: float, expected: tuple[float, float] | None
) -> dict[str, Any]:
    """`ordered` holds the values, ascending. Bars are meant to be equally wide."""
    ordered = ordered[ordered.searchsorted(-_WIDEST) : ordered.searchsorted(_WIDEST)]
    low, high, middle = _ends(ordered, value)
    # A log scale starts one typical step from the low end, so that it may hold zero.
    log = bool(high - middle > LOG_RATIO * (middle - low) > 0)
    bend = min((high - low) / (middle - low), _MOST_BEND) if log else 0.0

    def place(numbers: Any) -> Any:
        share = np.clip((numbers - low) / (high - low), 0, 1)
        return np.log1p(bend * share) / np.log1p(bend) if log else share

    steps = np.linspace(0, 1, BARS + 1)
    edges = low + (high - low) * (np.expm1(steps * np.log1p(bend)) / bend if log else steps)
    if (
        high - low < BARS
        and not (low % 1 or high % 1)
        and np.array_equal(ordered, np.rint(ordered))
    ):
        log, low, high = False, low - 0.5, high + 0.5  # a bar for each whole number
        edges, ends = np.arange(low, high + 1), (low + 0.5, high - 0.5)
    else:
        ends = low, high
    cuts = np.append(ordered.searchsorted(edges[:-1]), ordered.searchsorted(high, "right"))
    ends = scale.widened(*ends)
    return {
        "type": "histogram",
        "edges": edges.tolist(),
        "counts": np.diff(cuts).tolist(),
        "log": log,
        "low": scale.text(ends[0]),
        "high": scale.text(ends[1]),
        "below": int(cuts[0]),
        "above": int(len(ordered) - cuts[-1]),
        "place": None if np.isnan(value) else float(place(value)),
        "beyond": int(value > high) - int(value < low),
        "expected": None if expected is None else place(np.array(expected)).tolist(),
        "gaps": gaps,
    }


def _ends(ordered: Floats, value: float) -> tuple[float, float, float]:
    """The axis's ends and the median. It reaches out to the row's value if that is not far."""
    if not len(ordered):
        ordered = np.array([value if abs(value) < _WIDEST else 0.0])
    clipped = int(CLIPPED * len(ordered))
    low, middle, high = ordered[[clipped, len(ordered) // 2, -1 - clipped]].tolist()
    reach = high - low or np.inf
    if low - reach < value < high + reach and abs(value) < _WIDEST:
        low, high = min(low, value), max(high, value)
    return low, high if high > low else low + max(abs(low) / 8, 1), middle


def categories(
    scale: Scale, ordered: Floats, own: float, name: Level, gaps: float
) -> dict[str, Any]:
    """The commonest levels and the row's own, which has this name."""
    levels, counts = runs(ordered)
    shares = counts / max(len(ordered), 1) * (1 - gaps)
    drawn: list[dict[str, Any]] = [
        {
            "level": name if (mine := bool(levels[at] == own)) else scale.level(levels[at].item()),
            "share": float(shares[at]),
            "own": mine,
        }
        for at in top(shares, LEVEL_BARS)
    ]
    if name is not None and not any(level["own"] for level in drawn):
        drawn.append({"level": name, "share": float(shares[levels == own].sum()), "own": True})
    other = 1 - gaps - sum(level["share"] for level in drawn)
    return {
        "type": "categories",
        "levels": drawn,
        "other": max(0.0, round(other, 12)),
        "gaps": gaps,
    }

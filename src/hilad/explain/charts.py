"""A column's distribution and a row's place in it, in a form that a page can draw as it is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hilad.compute import Floats
from hilad.explain.norms import Levels
from hilad.expr.values import Level

BARS, LEVEL_BARS = 28, 5
CLIPPED = 0.005  # of the values at each end
LOG_RATIO = 4  # how much longer the upper half of the axis is before a log scale pays
_WIDEST, _MOST_BEND = 1e307, 1e9


def histogram(
    ordered: Floats,
    value: float,
    gaps: float,
    expected: Floats | None,
    shown: Callable[[float], str],
) -> dict[str, Any]:
    """`ordered` holds a sample's finite values, ascending. Bars are meant to be equally wide."""
    ordered = np.clip(ordered, -_WIDEST, _WIDEST)
    low, high, middle = _ends(ordered, value)
    # A log scale starts one typical step from the low end, so that it may hold zero.
    log = bool(high - middle > LOG_RATIO * (middle - low) > 0)
    bend = min((high - low) / (middle - low), _MOST_BEND) if log else 0.0

    def place(numbers: Any) -> Any:
        share = np.clip((numbers - low) / (high - low), 0, 1)
        return np.log1p(bend * share) / np.log1p(bend) if log else share

    steps = np.linspace(0, 1, BARS + 1)
    edges = low + (high - low) * (np.expm1(steps * np.log1p(bend)) / bend if log else steps)
    if high - low < BARS and not np.any(ordered % 1) and not (low % 1 or high % 1):
        log, low, high = False, low - 0.5, high + 0.5  # a bar for each whole number
        edges, ends = np.arange(low, high + 1), (low + 0.5, high - 0.5)
    else:
        ends = low, high
    inside = ordered[(ordered >= low) & (ordered <= high)]
    bars = len(edges) - 1
    counts = np.bincount(np.minimum(place(inside) * bars, bars - 1).astype(np.int64), None, bars)
    return {
        "type": "histogram",
        "edges": edges.tolist(),
        "counts": counts.tolist(),
        "log": log,
        "low": shown(ends[0]),
        "high": shown(ends[1]),
        "below": int(np.count_nonzero(ordered < low)),
        "above": int(np.count_nonzero(ordered > high)),
        "place": None if np.isnan(value) else float(place(value)),
        "beyond": int(value > high) - int(value < low),
        "expected": None if expected is None else place(expected).tolist(),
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


def categories(levels: Levels, own: Level) -> dict[str, Any]:
    """The commonest levels and the row's own."""
    drawn = [name for name in levels.names[: LEVEL_BARS + 1] if name is not None][:LEVEL_BARS]
    drawn += [own] if own is not None and own not in drawn else []
    shares, gaps = [levels.share(name) for name in drawn], levels.share(None)
    return {
        "type": "categories",
        "levels": [
            {"level": name, "share": share, "own": name == own}
            for name, share in zip(drawn, shares, strict=True)
        ],
        "other": max(0.0, round(1 - sum(shares) - gaps, 12)),
        "gaps": gaps,
    }

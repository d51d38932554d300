"""Count how one value stands beside those of a group of rows. Nothing here is estimated."""

import math
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from hilad.compute import Bools, Floats
from hilad.explain.scales import Scale, runs, same
from hilad.table import Kind

FEWEST_ROWS = 20  # that show what is usual
UNUSUAL = 0.05  # of the values, at each end
USUAL_SCORE = 1.645  # the normal score of that share
HOLE_BINS = 20  # in the usual range
ROWS_PER_CODE = 10  # whole numbers that repeat so often may be codes,
CODED = 2.0  # and one that is this rare is said to be, unless it is as high or low

Form = Literal["high", "low", "between", "level", "gap", "filled"]
_NORMAL = NormalDist()


class Contrast(NamedTuple):
    """Of the `counted` rows, the `hits` are as odd as the value.

    Attributes:
        strength: in standard deviations, and 0 if the value is among the usual ones.
        usual: the ends of a range that holds at least nine values in ten.
        near: of `between`, the ends of the thin stretch that the value lies in.
        commonest: of `level`, that level and its count.
    """

    form: Form
    strength: float
    counted: Bools
    hits: Bools
    usual: tuple[float, float] | None = None
    near: tuple[float, float] | None = None
    commonest: tuple[float, int] | None = None


def contrast(scale: Scale, values: Floats, own: float, ascending: Floats) -> Contrast:
    """`ascending` is `values` in order, without the gaps."""
    everyone = np.ones(len(values), bool)
    gaps = len(values) - len(ascending)
    if math.isnan(own) and scale.levels is None:
        found = Contrast("gap", _rarity(gaps, len(values)), everyone, np.isnan(values))
    elif not scale.ordered:
        found = _level(values, own, ascending)
    else:
        found = Contrast("filled", 0.0, everyone, ~np.isnan(values))
        # In a column that is mostly empty, having a value at all is what is odd.
        if len(ascending) < UNUSUAL * len(values) and not scale.column.gauge:
            found = found._replace(strength=_rarity(len(ascending), len(values)))
        if len(ascending) >= (FEWEST_ROWS if found.strength else 1):
            number = _number(scale, values, own, ascending)
            found = number if number.strength >= found.strength else found
        if found.strength < CODED and _may_be_code(scale, own, ascending):
            code = _level(values, own, ascending)
            found = code if code.strength > max(found.strength, CODED) else found
    enough = np.count_nonzero(found.counted) >= FEWEST_ROWS
    return found if enough else found._replace(strength=0.0)


def _score(share: float) -> float:
    """The normal score that this share of a normal column exceeds."""
    return max(-_NORMAL.inv_cdf(min(share, 0.5)), 0.0)


def _rarity(count: float, rows: int) -> float:
    """The normal score that is exceeded as seldom, up or down."""
    return _score(max(count - 0.5, 0.25) / max(rows, 1) / 2)


def _level(values: Floats, own: float, ascending: Floats) -> Contrast:
    """Being rare is ordinary where most levels are, and so is being the rarest of equals."""
    levels, counts = runs(ascending)
    levels, counts = np.append(levels, np.nan), np.append(counts, len(values) - len(ascending))
    hits = same(values, own)
    count, most = max(int(np.count_nonzero(hits)), 1), int(counts.max())
    rarity = _rarity(max(counts[counts <= count].sum(), 1), len(values))
    strength = min(rarity, math.sqrt(3 * math.log(max(most, 1) / count)))
    commonest = float(levels[counts.argmax()]), most
    return Contrast("level", strength, np.ones(len(values), bool), hits, commonest=commonest)


def _may_be_code(scale: Scale, own: float, ascending: Floats) -> bool:
    if own % 1 or scale.column.derivation or scale.column.kind is not Kind.NUMBER:
        return False
    distinct = 1 + np.count_nonzero(ascending[1:] != ascending[:-1])
    return bool(distinct * ROWS_PER_CODE <= len(ascending))


def _number(scale: Scale, values: Floats, own: float, ascending: Floats) -> Contrast:
    rows, counted = len(ascending), ~np.isnan(values)
    cut = int(UNUSUAL * rows)
    low, median, high = ascending[[cut, rows // 2, -1 - cut]].tolist()
    above, usual = own >= median, (low, high)
    hits = values >= own if above else values <= own
    found = Contrast("high" if above else "low", 0.0, counted, hits, usual)
    if low <= own <= high:
        between = _between(scale, values, own, ascending, found)
        return between if between.strength > USUAL_SCORE else found
    ranked = _score(max(np.count_nonzero(hits) - 0.5, 0.5) / rows)
    reach = abs((high if above else low) - median)
    # Ranks run out with the rows, and say too much of the last value of a column that just ends.
    distance = USUAL_SCORE * abs(own - median) / reach if reach else 1.5 * ranked
    distance = min(distance, 1e6) if distance > 0 else ranked
    far = ranked + math.log(distance / ranked) if distance > ranked > 0 else distance
    return found._replace(strength=far)


def _between(
    scale: Scale, values: Floats, own: float, ascending: Floats, plain: Contrast
) -> Contrast:
    """A value of middling rank may still lie in the space between two clusters."""
    assert plain.usual
    width = (plain.usual[1] - plain.usual[0]) / HOLE_BINS
    if not 0 < width < math.inf:
        return plain
    bins = np.diff(
        ascending.searchsorted(own + width * (np.arange(-HOLE_BINS, HOLE_BINS + 2) - 0.5))
    )
    crowd = min(bins[:HOLE_BINS].max(), bins[HOLE_BINS + 1 :].max())
    if crowd < 2 * bins[HOLE_BINS]:
        return plain
    hits = scale.within(values, near := scale.widened(own - width / 2, own + width / 2))
    count = max(int(np.count_nonzero(hits)), 1)
    strength = math.sqrt(2 * math.log(max(crowd / (count + 2), 1)))
    strength = min(strength, _rarity(count, len(ascending)))
    return plain._replace(form="between", strength=strength, hits=hits, near=near)

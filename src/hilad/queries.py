"""Choose a batch of rows to ask about, from a shortlist of the best."""

from collections.abc import Callable

import numpy as np

from hilad.compute import Floats, Ints, generator
from hilad.evidence import Evidence
from hilad.rules.cover import cheapest_cover
from hilad.rules.leaves import Regions

SHORTLIST = 10


def _top(evidence: Evidence, shortlist: Ints, count: int) -> Ints:
    return shortlist[:count]


def _top_random(evidence: Evidence, shortlist: Ints, count: int) -> Ints:
    rng = generator(evidence.pool.seed, "top-random", len(evidence.order))
    return shortlist[np.sort(rng.choice(len(shortlist), count, replace=False))]


def _euclidean(evidence: Evidence, shortlist: Ints, count: int) -> Ints:
    """Each next row is the farthest from those taken, by mean squared distance."""
    points = evidence.pool.features.take(shortlist).rows.astype(np.float64)
    return shortlist[_least_alike(lambda row: -np.sum((points - points[row]) ** 2, axis=1), count)]


def _diverse(evidence: Evidence, shortlist: Ints, count: int) -> Ints:
    """Each next row shares the fewest regions of the shortlist's description with those taken."""
    if count == 1:
        return shortlist[:1]
    regions = Regions.around(evidence, shortlist)
    coverage = regions.coverage(shortlist)
    inside = coverage[:, cheapest_cover(coverage, regions.log_volumes())]
    return shortlist[_least_alike(lambda row: np.sum(inside & inside[row], 1, np.float64), count)]


def _least_alike(likeness_to: Callable[[int], Floats], count: int) -> list[int]:
    """The best row, then each time the one least like those taken. Ties go to the better row."""
    taken, likeness = [0], likeness_to(0)
    while len(taken) < count:
        likeness[taken[-1]] = np.inf
        taken.append(int(np.argmin(likeness)))
        likeness += likeness_to(taken[-1])
    return taken


# A strategy takes the shortlist's positions, best first, and gives `count` of them.
STRATEGIES: dict[str, Callable[[Evidence, Ints, int], Ints]] = {
    "top": _top,
    "top-random": _top_random,
    "euclidean": _euclidean,
    "diverse": _diverse,
}

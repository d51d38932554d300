"""How far a row is from its neighbours among some reference rows."""

from typing import NamedTuple

import numpy as np

from hilad.compute import Singles, kernel
from hilad.lanes import LANES, Lanes, if_less, new_tile, spread, store
from hilad.learners.bayes.city_block import AT_ONCE, anchored, fill, gaps

PANELS = 8
WIDE = 16  # the first references of each panel: being few, their nearest make a wide circle
TOUCHING = 1e-2  # added to distances, which are 0 between copies


class Panels(NamedTuple):
    """The references are dealt into panels, and a point's neighbours are its nearest in each:
    nearly the k nearest, found without sorting. The very nearest is left out, as it may be the
    point."""

    anchors: Singles  # panel after panel
    radii: Singles  # a row for each panel
    weights: Singles

    @staticmethod
    def of(references: Singles, radii: Singles) -> "Panels":
        weights, panels = np.ones(len(references), np.float32), min(PANELS, len(radii))
        anchors = anchored(references, weights, panels * AT_ONCE)
        dealt = np.arange(len(anchors)).reshape(-1, panels).T.copy()
        return Panels(anchors[dealt.ravel()], radii.take(dealt, mode="clip"), weights)

    def search(self, points: Singles) -> Singles:
        """Three rows: each point's mean distance to its neighbours, that over the mean of their
        radii, and the distance to the wide circle over it."""
        out = np.empty((3, points.shape[1]), np.float32)
        _search(out, *self, points, new_tile(len(points)))
        return out


@kernel
def _nearer(best: Lanes, radius: Lanes, gap: Lanes, own: float) -> tuple[Lanes, Lanes]:
    return if_less(gap, best, gap, best), if_less(gap, best, own, radius)


@kernel
def _search(
    out: Singles, anchors: Singles, radii: Singles, weights: Singles, points: Singles, tile: Singles
) -> None:
    panels, size = radii.shape
    counted = max(panels - 1, 1)
    for start in range(0, points.shape[1], LANES):
        sums = fill(tile, points, weights, start)
        total = wide_total = usual = spread(0)
        least = wide_least = spread(np.inf)
        for panel in range(panels):
            best = wide = radius = spread(np.inf)
            for i in range(0, size, AT_ONCE):
                a, b, c, d = gaps(tile, sums, anchors, panel * size + i)
                best, radius = _nearer(best, radius, a, radii[panel, i])
                best, radius = _nearer(best, radius, b, radii[panel, i + 1])
                best, radius = _nearer(best, radius, c, radii[panel, i + 2])
                best, radius = _nearer(best, radius, d, radii[panel, i + 3])
                if i < WIDE:
                    wide = best
            total, wide_total, usual = total + best, wide_total + wide, usual + radius
            least = if_less(best, least, best, least)
            wide_least = if_less(wide, wide_least, wide, wide_least)
        distance = (total - least) / counted + TOUCHING
        store(out, 0, start, distance)
        store(out, 1, start, distance * panels / usual)
        store(out, 2, start, ((wide_total - wide_least) / counted + TOUCHING) / distance)

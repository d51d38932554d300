"""How far a row is from its neighbours among some reference rows."""

from typing import NamedTuple

import numpy as np

from hilad.compute import Singles, inline_kernel, kernel
from hilad.lanes import LANES, Lanes, add_twice, aligned, if_less, load, new_tile, spread, store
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
    columns: Singles  # the anchors, transposed

    @staticmethod
    def of(references: Singles, radii: Singles) -> "Panels":
        weights, panels = np.ones(len(references), np.float32), min(PANELS, len(radii))
        anchors = anchored(references, weights, panels * AT_ONCE)
        dealt = np.arange(len(anchors)).reshape(-1, panels).T.copy()
        anchors = anchors[dealt.ravel()]
        return Panels(anchors, radii.take(dealt, mode="clip"), weights, aligned(anchors.T))

    def search(self, points: Singles) -> Singles:
        """Three rows: each point's mean distance to its neighbours, that over the mean of their
        radii, and the distance to the wide circle over it."""
        out = np.empty((3, points.shape[1]), np.float32)
        if points.shape[1] == 1:
            apart = np.empty((1, len(self.anchors)), np.float32)
            _search_one(out, self.columns, self.radii, points, apart)
        else:
            _search(out, self.anchors, self.radii, self.weights, points, new_tile(len(points)))
        return out


@kernel
def _nearer(best: Lanes, radius: Lanes, gap: Lanes, own: float) -> tuple[Lanes, Lanes]:
    return if_less(gap, best, gap, best), if_less(gap, best, own, radius)


@kernel
def _search(
    out: Singles, anchors: Singles, radii: Singles, weights: Singles, points: Singles, tile: Singles
) -> None:
    panels, size = radii.shape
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
        _conclude(out, start, panels, total - least, wide_total - wide_least, usual)


@kernel
def _search_one(
    out: Singles, columns: Singles, radii: Singles, point: Singles, apart: Singles
) -> None:
    """The same to the bit. One point would leave the lanes empty, so anchors fill them."""
    for start in range(0, columns.shape[1], LANES):
        doubled, sums = spread(0), np.float32(0)
        for k in range(len(point)):
            x, p = point[k, 0], load(columns, k, start)
            doubled, sums = add_twice(doubled, if_less(p, x, x, p)), sums + x
        store(apart, 0, start, doubled - (load(columns, len(point), start) + sums))
    panels, size = radii.shape
    total = wide_total = usual = np.float32(0)
    least = wide_least = np.float32(np.inf)
    for panel in range(panels):
        own, at = apart[0, panel * size : (panel + 1) * size], 0
        best = wide = own[0]
        for i in range(size):
            if own[i] < best:
                best, at = own[i], i
                wide = best if i < WIDE else wide
        total, wide_total, usual = total + best, wide_total + wide, usual + radii[panel, at]
        least, wide_least = min(least, best), min(wide_least, wide)
    _conclude(out, 0, panels, spread(total - least), spread(wide_total - wide_least), spread(usual))


@inline_kernel
def _conclude(out: Singles, at: int, panels: int, near: Lanes, wide: Lanes, radii: Lanes) -> None:
    """From sums over the panels, of which the distances leave one out."""
    counted = max(panels - 1, 1)
    distance = near / counted + TOUCHING
    store(out, 0, at, distance)
    store(out, 1, at, distance * panels / radii)
    store(out, 2, at, (wide / counted + TOUCHING) / distance)

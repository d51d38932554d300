"""How far a verdict on one row speaks for another."""

from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Singles, fast_kernel, kernel
from hilad.learners.bayes.linalg import TILE, add_gaps, product, transposed
from hilad.learners.bayes.space import Space

# Before any evidence. Heights and rates are those of the ranked and the whitened view; slopes are
# the variances of a linear trend in each block of a point.
HEIGHTS = (5.0, 6.5)
RATES = (2.2, 1.2)
SLOPES = (1.0, 0.6, 1.0, 0.06, 0.1, 0.7)
SHARED = len(HEIGHTS) + len(RATES) + len(SLOPES)


@archived()
class Kernel(NamedTuple):
    """height / (1 + distance)^4, for a weighted city-block distance within one view."""

    view: slice
    height: float
    weights: Singles


@archived()
class Covariance:
    """A local kernel in each view, plus a linear trend.

    `stretch` holds the logarithms of factors on the heights, the rates, the slopes, and then on
    each feature's weight in the ranked view.
    """

    def __init__(self, space: Space, stretch: Floats | None = None) -> None:
        width, self._blocks = space.width, space.blocks
        self.stretch = np.zeros(SHARED + width) if stretch is None else stretch
        heights, rates, slopes, relevance = np.split(np.exp(self.stretch), [2, 4, SHARED])
        heights, rates = heights * HEIGHTS, rates * RATES / (4 * space.varying)
        self.kernels = (
            Kernel(slice(0, width), heights[0], (rates[0] * relevance).astype(np.float32)),
            Kernel(slice(width, 2 * width), heights[1], np.full(width, rates[1], np.float32)),
        )
        slopes = slopes * SLOPES
        slopes[:3] /= space.varying
        self.slopes = np.repeat(slopes, self._blocks).astype(np.float32)

    def __call__(self, some: Singles, others: Singles) -> Singles:
        out = product(transposed(some) * self.slopes, others)
        for view, height, weights in self.kernels:
            _add_kernels(out, transposed(some[view]), others[view], weights, height)
        return out

    def variances(self, points: Singles) -> Singles:
        heights = np.float32(sum(term.height for term in self.kernels))
        return np.asarray(product(self.slopes[None], points * points)[0] + heights)

    def trend(self, anchors: Singles, amounts: Singles) -> Singles:
        """The linear part of `amounts @ self(anchors, ...)`, as a row of weights on a point."""
        return product(amounts[None], transposed(anchors)) * self.slopes

    def local(self, some: Singles, others: Singles) -> Singles:
        """The covariance without its linear part."""
        out = np.zeros((some.shape[1], others.shape[1]), np.float32)
        for view, height, weights in self.kernels:
            _add_kernels(out, transposed(some[view]), others[view], weights, height)
        return out

    def add_local(self, into: Singles, anchors: Singles, amounts: Singles, points: Singles) -> None:
        """Add `amounts @ self.local(anchors, points)`, without holding that matrix."""
        for view, height, weights in self.kernels:
            scaled = amounts * np.float32(height)
            _sum_kernels(into, transposed(anchors[view]), points[view], weights, scaled)

    def gradient(self, points: Singles, pull: Singles) -> Floats:
        """The gradient of `sum(pull * self(points, points))` with respect to `stretch`."""
        heights, rates = zip(
            *(_kernel_gradient(points[view], w, height, pull) for view, height, w in self.kernels),
            strict=True,
        )
        each = (product(points, pull) * points).sum(axis=1) * self.slopes
        slopes = np.add.reduceat(each, np.cumsum([0, *self._blocks[:-1]]))
        return np.concatenate([heights, np.sum(rates, axis=1), slopes, rates[0]])


@kernel
def _add_kernel(into: Singles, gaps: Singles, height: float) -> None:
    """Also sets `gaps` back to zero."""
    one, top = np.float32(1), np.float32(height)
    for j in range(len(into)):
        square = (one + gaps[j]) * (one + gaps[j])
        into[j] += top / (square * square)
        gaps[j] = 0


@kernel
def _add_kernels(
    out: Singles, anchors: Singles, points: Singles, weights: Singles, height: float
) -> None:
    for start in range(0, points.shape[1], TILE):
        gaps = np.zeros(min(TILE, points.shape[1] - start), np.float32)
        for i in range(len(anchors)):
            add_gaps(gaps, anchors[i], weights, points, start)
            _add_kernel(out[i, start : start + TILE], gaps, height)


@kernel
def _sum_kernels(
    out: Singles, anchors: Singles, points: Singles, weights: Singles, heights: Singles
) -> None:
    for start in range(0, points.shape[1], TILE):
        into = out[start : start + TILE]
        gaps = np.zeros(len(into), np.float32)
        for i in range(len(anchors)):
            add_gaps(gaps, anchors[i], weights, points, start)
            _add_kernel(into, gaps, np.float64(heights[i]))


@fast_kernel
def _kernel_gradient(
    points: Singles, weights: Singles, height: float, pull: Singles
) -> tuple[float, Floats]:
    """With respect to the logarithms of the height and of each weight. `pull` is symmetric."""
    by_height, by_weight = 0.0, np.zeros(len(points))
    one = np.float32(1)
    for i in range(points.shape[1]):
        row, pulls, total = np.zeros(i, np.float32), pull[i], np.float32(0)
        add_gaps(row, points[:, i].copy(), weights, points, 0)
        for j in range(i):
            inverse = one / (one + row[j])
            term = pulls[j] * (inverse * inverse) * (inverse * inverse)
            total += term
            row[j] = term * inverse
        by_height += 2 * total + pulls[i]
        for k in range(len(points)):
            values, own, total = points[k], points[k, i], np.float32(0)
            for j in range(i):
                total += row[j] * abs(values[j] - own)
            by_weight[k] -= 8 * total * weights[k]
    return height * by_height, height * by_weight

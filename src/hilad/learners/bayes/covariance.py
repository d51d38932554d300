"""How far a verdict on one row speaks for another."""

from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles, fast_kernel, kernel
from hilad.lanes import LANES, Lanes, load, new_tile, store
from hilad.learners.bayes.city_block import AT_ONCE, anchored, distances, fill, gaps
from hilad.learners.bayes.linalg import product, transposed
from hilad.learners.bayes.space import Space

# Before any evidence. Heights and rates are those of the ranked and the whitened view; slopes are
# the variances of a linear trend in each block of a point.
HEIGHTS = (8.0, 8.0)
RATES = (2.5, 1.4)
SLOPES = (0.5, 0.6, 1.15, 0.15, 0.15, 1.0)
SHARED = len(HEIGHTS) + len(RATES) + len(SLOPES)
LINK = (4.0, 2.0)  # the height and rate of an entity's term
VECTOR = (4.0, 1.0, 12.0)  # those of a vector's kernel, and the slope of its trend
SHARED_DOUBT = 0.6  # prior standard deviations of the logarithms in `Covariance.stretch`
RELEVANCE_DOUBT = 1.7
SIDE_DOUBT = 0.8
VECTOR_DOUBT = 1.5


@archived()
class Kernel(NamedTuple):
    """height / (1 + distance)^4, for a weighted city-block distance within one view."""

    view: slice
    height: float
    weights: Singles


class Bumps(NamedTuple):
    """A sum of one kernel about many anchors, each with a height of its own."""

    view: slice
    weights: Singles
    anchors: Singles
    heights: Singles

    def add(self, into: Singles, points: Singles) -> None:
        """`into` is a matrix of one row."""
        view, weights, anchors, heights = self
        _sum_kernels(into, anchors, heights, points[view], weights, new_tile(len(weights)))


@archived()
class Link(NamedTuple):
    """height / (1 + rate * time apart)^2 between two rows of one entity, and else 0."""

    row: int  # of a point: the entity's code. Its time is in the next.
    height: float
    rate: float


@archived()
class Covariance:
    """A local kernel in each view and for each vector, a link for each entity, and a linear trend.

    `stretch` holds the logarithms of factors on the heights, the rates, the slopes, each feature's
    weight in the ranked view, and then on the constants of each link and each vector.
    """

    def __init__(self, space: Space, stretch: Floats | None = None) -> None:
        width, self._blocks, self._side = space.width, space.blocks, space.side
        sizes = [SHARED, width, len(LINK) * space.entities + len(VECTOR) * len(space.vectors)]
        self.doubts = np.repeat([SHARED_DOUBT, RELEVANCE_DOUBT, SIDE_DOUBT], sizes)
        self.doubts[len(self.doubts) - len(VECTOR) * len(space.vectors) :] = VECTOR_DOUBT
        self.stretch = np.zeros(sum(sizes)) if stretch is None else stretch
        edges = [2, 4, SHARED, SHARED + width, SHARED + width + len(LINK) * space.entities]
        heights, rates, slopes, relevance, links, vectors = np.split(np.exp(self.stretch), edges)
        heights, rates = heights * HEIGHTS, rates * RATES / (4 * space.varying)
        self.kernels = [
            Kernel(slice(0, width), heights[0], (rates[0] * relevance).astype(np.float32)),
            Kernel(slice(width, 2 * width), heights[1], np.full(width, rates[1], np.float32)),
        ]
        slopes = slopes * SLOPES
        slopes[:3] /= space.varying
        self.slopes = np.zeros(space.size, np.float32)
        self.slopes[self._own] = np.repeat(slopes, self._blocks)
        row = space.side.start
        self.links = [
            Link(row + 2 * entity, *factors * LINK)
            for entity, factors in enumerate(links.reshape(-1, len(LINK)))
        ]
        row += 2 * space.entities
        # A shorter vector has the same kernel and trend, only lower.
        vectors = vectors.reshape(-1, len(VECTOR)) * space.norms[:, None] ** [2, -1, 0]
        for size, factors in zip(space.vectors, vectors, strict=True):
            (height, rate, slope), view = factors * VECTOR, slice(row, row := row + size)
            self.kernels.append(Kernel(view, height, np.full(size, rate / size**0.5, np.float32)))
            self.slopes[view] = slope

    @property
    def _own(self) -> Ints:
        """The rows of a point that are not its side."""
        return np.delete(np.arange(len(self.slopes)), self._side)

    def __call__(self, some: Singles, others: Singles) -> Singles:
        out = product(transposed(some) * self.slopes, others)
        for view, height, weights in self.kernels:
            _add_kernel(out, distances(some[view], others[view], weights), height)
        for row, height, rate in self.links:
            _add_links(out, some[row : row + 2], others[row : row + 2], height, rate)
        return out

    def variances(self, points: Singles) -> Singles:
        heights = np.float32(
            sum([k.height for k in self.kernels] + [link.height for link in self.links])
        )
        return np.asarray(product(self.slopes[None], points * points)[0] + heights)

    def trend(self, anchors: Singles, amounts: Singles) -> Singles:
        """The linear part of `amounts @ self(anchors, ...)`, as a row of weights on a point."""
        return product(amounts[None], transposed(anchors)) * self.slopes

    def local(self, some: Singles, others: Singles) -> Singles:
        """The covariance without its linear part and its links."""
        out = np.zeros((some.shape[1], others.shape[1]), np.float32)
        for view, height, weights in self.kernels:
            _add_kernel(out, distances(some[view], others[view], weights), height)
        return out

    def bumps(self, anchors: Singles, amounts: Singles) -> list[Bumps]:
        """The terms of `amounts @ self.local(anchors, ...)`."""
        padded = np.append(amounts, np.zeros(-len(amounts) % AT_ONCE, np.float32))
        return [
            Bumps(view, weights, anchored(anchors[view], weights), padded * np.float32(height))
            for view, height, weights in self.kernels
        ]

    def add_linked(
        self, into: Singles, anchors: Singles, amounts: Singles, points: Singles
    ) -> None:
        """Add the links' part of `amounts @ self(anchors, points)`."""
        for row, height, rate in self.links:
            heights = amounts * np.float32(height)
            _sum_links(into, anchors[row : row + 2], points[row : row + 2], heights, rate)

    def gradient(self, points: Singles, pull: Singles) -> Floats:
        """The gradient of `sum(pull * self(points, points))` with respect to `stretch`."""
        heights, rates = zip(
            *(_kernel_gradient(each, points, pull) for each in self.kernels), strict=True
        )
        each = (product(points, pull) * points).sum(axis=1) * self.slopes
        slopes = np.add.reduceat(each[self._own], np.cumsum([0, *self._blocks[:-1]]))
        links = [
            _link_gradient(points[row : row + 2], h, rate, pull) for row, h, rate in self.links
        ]
        vectors = [
            (heights[k], rates[k].sum(), each[self.kernels[k].view].sum())
            for k in range(2, len(self.kernels))
        ]
        shared = heights[:2], np.sum(rates[:2], axis=1), slopes
        return np.concatenate([*shared, rates[0], *links, *vectors])


@kernel
def _add_link(
    into: Singles, code: float, time: float, others: Singles, height: float, rate: float
) -> None:
    codes, times = others[0], others[1]
    one, own, at = np.float32(1), np.float32(code), np.float32(time)
    top, pace = np.float32(height), np.float32(rate)
    for j in range(len(into)):
        apart = one + pace * abs(times[j] - at)
        into[j] += top / (apart * apart) if codes[j] == own else np.float32(0)


@kernel
def _add_links(out: Singles, some: Singles, others: Singles, height: float, rate: float) -> None:
    for i in range(len(out)):
        _add_link(out[i], some[0, i], some[1, i], others, height, rate)


@kernel
def _sum_links(out: Singles, some: Singles, others: Singles, heights: Singles, rate: float) -> None:
    for i in range(len(heights)):
        _add_link(out, some[0, i], some[1, i], others, np.float64(heights[i]), rate)


def _link_gradient(link: Singles, height: float, rate: float, pull: Singles) -> Floats:
    """With respect to the logarithms of the height and the rate."""
    some, others = np.nonzero(link[0][:, None] == link[0])
    apart = rate * np.abs(link[1, some] - link[1, others]).astype(np.float64)
    terms = pull[some, others] * height / (1 + apart) ** 2
    return np.array([terms.sum(), np.sum(terms * -2 * apart / (1 + apart))])


@kernel
def _bump(height: float, gap: Lanes) -> Lanes:
    square = (gap + 1) * (gap + 1)
    return height / (square * square)


@kernel
def _add_kernel(out: Singles, apart: Singles, height: float) -> None:
    for i in range(len(out)):
        for start in range(0, out.shape[1], LANES):
            bump = _bump(height, load(apart, i, start))
            store(out, i, start, load(out, i, start) + bump)


@kernel
def _sum_kernels(
    out: Singles,
    anchors: Singles,
    heights: Singles,
    points: Singles,
    weights: Singles,
    tile: Singles,
) -> None:
    for start in range(0, points.shape[1], LANES):
        sums, total = fill(tile, points, weights, start), load(out, 0, start)
        for i in range(0, len(anchors), AT_ONCE):
            a, b, c, d = gaps(tile, sums, anchors, i)
            first = _bump(heights[i], a) + _bump(heights[i + 1], b)
            total += first + (_bump(heights[i + 2], c) + _bump(heights[i + 3], d))
        store(out, 0, start, total)


def _kernel_gradient(of: Kernel, points: Singles, pull: Singles) -> tuple[float, Floats]:
    """With respect to the logarithms of the height and of each weight. `pull` is symmetric."""
    seen, by_weight = points[of.view], np.zeros(len(of.weights))
    by_height = _pull_on_gaps(by_weight, seen, distances(seen, seen, of.weights), pull)
    return of.height * by_height, -8 * of.height * by_weight * of.weights


@fast_kernel
def _pull_on_gaps(by_weight: Floats, points: Singles, apart: Singles, pull: Singles) -> float:
    by_height, one = 0.0, np.float32(1)
    for i in range(points.shape[1]):
        row, pulls, total = apart[i], pull[i], np.float32(0)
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
            by_weight[k] += total
    return by_height

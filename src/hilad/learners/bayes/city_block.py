"""Weighted city-block distances from a few anchors to many points: most of the cost of a score.

As |a - b| = 2 max(a, b) - a - b, a feature takes two instructions once both sides are weighted and
summed. All three sums run in one order, so a distance is symmetric, never negative, and exactly 0
between copies.
"""

import numpy as np

from hilad.compute import Singles, inline_kernel, kernel
from hilad.lanes import LANES, Lanes, add_twice, get, if_less, load, new_tile, put, spread, store

AT_ONCE = 4  # anchors


def anchored(points: Singles, weights: Singles, multiple: int = AT_ONCE) -> Singles:
    """A row for each point: its weighted features, and then their sum.

    Anchors that are infinitely far from everything make the rows up to a multiple.
    """
    count = points.shape[1]
    anchors = np.zeros((count + -count % multiple, len(weights) + 1), np.float32)
    _anchor(anchors, np.ascontiguousarray(points), weights)
    return anchors


def distances(some: Singles, others: Singles, weights: Singles) -> Singles:
    """From each column of `some` to each column of `others`."""
    anchors, others = anchored(some, weights), np.ascontiguousarray(others)
    if some.shape[1] == 1:
        out, sums = np.zeros((2, 1, others.shape[1]), np.float32)
        _distances_from_one(out[0], sums[0], anchors[0], others, weights)
        return np.asarray(out)
    out = np.empty((len(anchors), others.shape[1]), np.float32)
    _distances(out, anchors, others, weights, new_tile(len(weights)))
    return out[: some.shape[1]]


@kernel
def fill(tile: Singles, points: Singles, weights: Singles, start: int) -> Lanes:
    """Put the weighted points from column `start` on in the tile. Returns their sums."""
    sums = spread(0)
    for k in range(len(tile)):
        values = load(points, k, start) * weights[k]
        put(tile, k, values)
        sums += values
    return sums


@inline_kernel
def gaps(tile: Singles, sums: Lanes, anchors: Singles, i: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The distances to the tile's points from anchor `i`, and from the next three."""
    a = b = c = d = spread(0)
    i, last = max(i, 0), len(tile)  # or each index is tested for being negative
    for k in range(last):
        x, p, q = get(tile, k), anchors[i, k], anchors[i + 1, k]
        r, s = anchors[i + 2, k], anchors[i + 3, k]
        a, b = add_twice(a, if_less(p, x, x, p)), add_twice(b, if_less(q, x, x, q))
        c, d = add_twice(c, if_less(r, x, x, r)), add_twice(d, if_less(s, x, x, s))
    a, b = a - (sums + anchors[i, last]), b - (sums + anchors[i + 1, last])
    return a, b, c - (sums + anchors[i + 2, last]), d - (sums + anchors[i + 3, last])


@kernel
def _anchor(anchors: Singles, points: Singles, weights: Singles) -> None:
    last = len(weights)
    for i in range(points.shape[1]):
        total = np.float32(0)
        for k in range(last):
            anchors[i, k] = points[k, i] * weights[k]
            total += anchors[i, k]
        anchors[i, last] = total
    for i in range(points.shape[1], len(anchors)):
        anchors[i, last] = -np.inf


@kernel
def _distances(
    out: Singles, anchors: Singles, points: Singles, weights: Singles, tile: Singles
) -> None:
    for start in range(0, points.shape[1], LANES):
        sums = fill(tile, points, weights, start)
        for i in range(0, len(anchors), AT_ONCE):
            a, b, c, d = gaps(tile, sums, anchors, i)
            store(out, i, start, a)
            store(out, i + 1, start, b)
            store(out, i + 2, start, c)
            store(out, i + 3, start, d)


@kernel
def _distances_from_one(
    out: Singles, sums: Singles, anchor: Singles, points: Singles, weights: Singles
) -> None:
    """The same to the bit. With no anchor to share a tile, points are best read in their order."""
    for k in range(len(weights)):
        values, weight, own = points[k], weights[k], anchor[k]
        for j in range(len(out)):
            value = values[j] * weight
            sums[j] += value
            out[j] += np.float32(2) * (value if own < value else own)
    for j in range(len(out)):
        out[j] -= sums[j] + anchor[len(weights)]

"""Shorten vectors and find their neighbours, with every sum taken in one fixed order.

BLAS rounds differently as the thread count or the batch changes. Here a row's result depends on
that row alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Floats, Ints, Singles, generator, kernel

SPARE_AXES = 8
ROUNDS = 3
NEIGHBOURS = 8
TILE = 256


class Sparse(NamedTuple):
    """A matrix by rows: row `i` has the entries from `edges[i]` to `edges[i + 1]`."""

    values: Singles
    places: NDArray[np.int32]
    edges: Ints

    @classmethod
    def of(cls, dense: Singles) -> "Sparse":
        rows, width = dense.shape
        places = np.tile(np.arange(width, dtype=np.int32), rows)
        return cls(dense.ravel(), places, np.arange(rows + 1) * width)

    def times(self, right: Singles) -> Singles:
        return _times(*self, right)

    def transposed_times(self, right: Singles, width: int) -> Singles:
        return _transposed_times(*self, right, width)


def principal_axes(gram: Callable[[Singles], Singles], width: int, count: int) -> Singles:
    """(width, count): the leading right singular vectors of A, where `gram(x)` is AᵀAx.

    By subspace iteration from a fixed start. Axes beyond the rank of A are zero.
    """
    axes = generator(0, "axes").standard_normal((width, count + SPARE_AXES), np.float32)
    for _ in range(ROUNDS + 1):
        image = gram(axes).astype(np.float64)
        squares, turn = np.linalg.eigh(np.einsum("ki,kj->ij", image, image))
        real = squares > 1e-10 * squares[-1]
        turn = turn * real / np.sqrt(np.where(real, squares, 1))
        axes = np.einsum("ki,ij->kj", image, turn[:, ::-1].copy()).astype(np.float32)
    return np.ascontiguousarray(axes[:, :count])


def lengths(vectors: Singles) -> Singles:
    return _lengths(np.ascontiguousarray(vectors))


def unit(vectors: Singles) -> Singles:
    """Each row at length 1, unless it is zero."""
    return np.asarray(vectors / lengths(vectors).clip(min=1e-20)[:, None], np.float32)


@kernel
def _lengths(vectors: Singles) -> Singles:
    out = np.empty(len(vectors), np.float32)
    for row in range(len(vectors)):
        total = 0.0
        for value in vectors[row]:
            total += np.float64(value) * value
        out[row] = np.sqrt(total)
    return out


@kernel
def _times(values: Singles, places: NDArray[np.int32], edges: Ints, right: Singles) -> Singles:
    out = np.zeros((len(edges) - 1, right.shape[1]), np.float32)
    for row in range(len(out)):
        first, last = edges[row], edges[row + 1]
        bulk = first + (last - first) // 4 * 4
        for at in range(first, bulk, 4):
            a, b, c, d = places[at], places[at + 1], places[at + 2], places[at + 3]
            wa, wb, wc, wd = values[at], values[at + 1], values[at + 2], values[at + 3]
            for j in range(right.shape[1]):
                some = wa * right[a, j] + wb * right[b, j]
                out[row, j] += some + (wc * right[c, j] + wd * right[d, j])
        for at in range(bulk, last):
            a, wa = places[at], values[at]
            for j in range(right.shape[1]):
                out[row, j] += wa * right[a, j]
    return out


@kernel
def _transposed_times(
    values: Singles, places: NDArray[np.int32], edges: Ints, right: Singles, width: int
) -> Singles:
    out = np.zeros((width, right.shape[1]), np.float32)
    for row in range(len(right)):
        for at in range(edges[row], edges[row + 1]):
            place, value = places[at], values[at]
            for j in range(right.shape[1]):
                out[place, j] += value * right[row, j]
    return out


def neighbour_distances(vectors: Singles, references: Singles) -> Floats:
    """Each vector's mean distance to its nearest references, bar the first, which may be itself."""
    count = min(NEIGHBOURS + 1, len(references))
    squares = lengths(references) ** 2, lengths(vectors) ** 2
    columns, out = np.ascontiguousarray(-2 * references.T), np.empty(len(vectors))
    for start in range(0, len(vectors), TILE):
        block = slice(start, start + TILE)
        products = Sparse.of(vectors[block]).times(columns)
        out[block] = _mean_of_nearest(products, squares[0], squares[1][block], count)
    return out


@kernel
def _mean_of_nearest(products: Singles, theirs: Singles, own: Singles, count: int) -> Floats:
    out, nearest = np.zeros(len(products)), np.empty(count, np.float32)
    for row in range(len(products)):
        nearest[:] = np.inf
        for other in range(len(theirs)):
            square, at = products[row, other] + theirs[other], count - 1
            if square < nearest[at]:
                while at and nearest[at - 1] > square:
                    nearest[at] = nearest[at - 1]
                    at -= 1
                nearest[at] = square
        for at in range(1, count):
            out[row] += np.sqrt(max(nearest[at] + own[row], 0.0)) / (count - 1)
    return out

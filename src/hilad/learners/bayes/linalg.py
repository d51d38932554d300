"""Dense algebra on C-contiguous float32 arrays, with every sum taken in one fixed order.

BLAS rounds differently as the thread count or the batch changes, and one changed bit can change the
next question. Here a column's result depends on that column alone.
"""

import numpy as np

from hilad.compute import Singles, fast_kernel, kernel
from hilad.lanes import LANES, get, load, new_tile, put, store

BLOCK = 32  # rows of a triangle that take the rows before them in one product
FEW = 8  # rows, for which a product is not worth it


def product(left: Singles, right: Singles) -> Singles:
    """`left @ right`. Rows of `right` beyond the width of `left` are left out."""
    out = np.zeros((len(left), right.shape[1]), np.float32)
    add_product(out, left, right)
    return out


def add_product(
    out: Singles, left: Singles, right: Singles, first: int = 0, *, triangular: bool = False
) -> None:
    """Add `left @ right` from column `first` on. A `triangular` right is 0 above its diagonal."""
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    if len(left) == 1:
        subtract_rows(out[0, first:], -left[0], right)
    else:
        _add_product(out, left, right, first, triangular, new_tile(left.shape[1]))


@kernel
def _add_product(
    out: Singles, left: Singles, right: Singles, first: int, triangular: bool, tile: Singles
) -> None:
    last = len(out) - 1
    for start in range(first, out.shape[1], LANES):
        terms = range(start if triangular else 0, len(tile))
        for k in terms:
            put(tile, k, load(right, k, start))
        for i in range(0, len(out), 4):
            p, q, r = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            a, b = load(out, i, start), load(out, p, start)
            c, d = load(out, q, start), load(out, r, start)
            for k in terms:
                x = get(tile, k)
                a, b = a + x * left[i, k], b + x * left[p, k]
                c, d = c + x * left[q, k], d + x * left[r, k]
            store(out, i, start, a)
            store(out, p, start, b)
            store(out, q, start, c)
            store(out, r, start, d)


@kernel
def subtract_rows(into: Singles, weights: Singles, rows: Singles) -> None:
    """Take off the ends of the weighted first rows of `rows`, in the order of a product."""
    start, bulk = rows.shape[1] - len(into), len(weights) // 4 * 4
    for k in range(0, bulk, 4):
        a, b, c, d = rows[k, start:], rows[k + 1, start:], rows[k + 2, start:], rows[k + 3, start:]
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(into)):
            into[j] = into[j] - wa * a[j] - wb * b[j] - wc * c[j] - wd * d[j]
    for k in range(bulk, len(weights)):
        a, wa = rows[k, start:], weights[k]
        for j in range(len(into)):
            into[j] -= wa * a[j]


def substitute(
    lower: Singles, rows: Singles, first: int, last: int, *, triangular: bool = False
) -> None:
    """Solve `lower @ x = rows` in place for `rows[first:last]`, given the rows before them."""
    for start in range(first, last, BLOCK):
        stop = min(start + BLOCK, last)
        taken = start if stop - start >= FEW else 0
        if taken:
            add_product(rows[start:stop], -lower[start:stop, :start], rows, triangular=triangular)
        _substitute(lower, rows, taken, start, stop)


@kernel
def _substitute(lower: Singles, rows: Singles, taken: int, first: int, last: int) -> None:
    for i in range(first, last):
        into, pivot = rows[i], lower[i, i]
        subtract_rows(into, lower[i, taken:i], rows[taken:])
        for j in range(len(into)):
            into[j] /= pivot


@fast_kernel
def solve(lower: Singles, values: Singles) -> None:
    """Solve `lower @ x = values` in place, over as many rows as there are values."""
    for i in range(len(values)):
        known = np.float32(0)
        for k in range(i):
            known += lower[i, k] * values[k]
        values[i] = (values[i] - known) / lower[i, i]


def solve_transposed(lower: Singles, values: Singles) -> Singles:
    """`x` with `lower.T @ x = values`, over as many rows as there are values."""
    out = values.copy()
    _solve_transposed(np.ascontiguousarray(lower), out)
    return out


@kernel
def _solve_transposed(lower: Singles, values: Singles) -> None:
    for i in range(len(values) - 1, -1, -1):
        row = lower[i]
        value = values[i] = values[i] / row[i]
        for k in range(i):
            values[k] -= value * row[k]


def transposed(matrix: Singles) -> Singles:
    return np.ascontiguousarray(matrix.T)

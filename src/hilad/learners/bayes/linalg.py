"""Dense algebra on C-contiguous float32 arrays, with every sum taken in one fixed order.

BLAS rounds differently as the thread count or the batch changes, and one changed bit can change the
next question. Here a column's result depends on that column alone.
"""

import numpy as np

from hilad.compute import Singles, kernel

TILE = 512  # columns worked on at once, so that they stay in cache


@kernel
def add_rows(into: Singles, weights: Singles, rows: Singles, start: int) -> None:
    """Add to `into` the weighted first rows of `rows`, from column `start` on."""
    stop, bulk = start + len(into), len(weights) // 4 * 4
    for k in range(0, bulk, 4):
        a, b = rows[k, start:stop], rows[k + 1, start:stop]
        c, d = rows[k + 2, start:stop], rows[k + 3, start:stop]
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(into)):
            into[j] += (wa * a[j] + wb * b[j]) + (wc * c[j] + wd * d[j])
    for k in range(bulk, len(weights)):
        a, wa = rows[k, start:stop], weights[k]
        for j in range(len(into)):
            into[j] += wa * a[j]


@kernel
def product(left: Singles, right: Singles) -> Singles:
    """`left @ right`. Rows of `right` beyond the width of `left` are left out."""
    out = np.zeros((len(left), right.shape[1]), np.float32)
    for start in range(0, right.shape[1], TILE):
        for i in range(len(left)):
            add_rows(out[i, start : start + TILE], left[i], right, start)
    return out


@kernel
def substitute(lower: Singles, rows: Singles, first: int, last: int) -> None:
    """Solve `lower @ x = rows` in place for `rows[first:last]`, given the rows before them."""
    for start in range(0, rows.shape[1], TILE):
        for i in range(first, last):
            into = rows[i, start : start + TILE]
            add_rows(into, -lower[i, :i], rows, start)
            for j in range(len(into)):
                into[j] /= lower[i, i]


@kernel
def solve(lower: Singles, values: Singles) -> Singles:
    """`x` with `lower @ x = values`, over as many rows as there are values."""
    out = values.copy()
    for i in range(len(out)):
        out[i] = (out[i] - _dot(lower[i], out[:i])) / lower[i, i]
    return out


@kernel
def solve_transposed(lower: Singles, values: Singles) -> Singles:
    """`x` with `lower.T @ x = values`, over as many rows as there are values."""
    out = values.copy()
    for i in range(len(out) - 1, -1, -1):
        out[i] /= lower[i, i]
        add_rows(out[:i], -out[i : i + 1], lower[i:], 0)
    return out


@kernel
def _dot(a: Singles, b: Singles) -> float:
    # Four running sums, so that each addition need not wait for the last.
    s0 = s1 = s2 = s3 = np.float32(0)
    bulk = len(b) // 4 * 4
    for k in range(0, bulk, 4):
        s0 += a[k] * b[k]
        s1 += a[k + 1] * b[k + 1]
        s2 += a[k + 2] * b[k + 2]
        s3 += a[k + 3] * b[k + 3]
    for k in range(bulk, len(b)):
        s0 += a[k] * b[k]
    return float((s0 + s1) + (s2 + s3))


def transposed(matrix: Singles) -> Singles:
    return np.ascontiguousarray(matrix.T)

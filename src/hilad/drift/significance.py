"""How likely a difference between two sets of rows is, if nothing has changed."""

import math

import numpy as np

from hilad.compute import Floats
from hilad.drift.divergence import leaf_counts
from hilad.ensembles.forest import Forest, Leaves

BLOCKS = 16  # of successive rows, in each of two tables
SHUFFLES = 2000


def g_test(before: float, after: float, rows: tuple[float, float]) -> float:
    """The p-value of the G-test for two shares of so many independent rows."""
    pooled = (before * rows[0] + after * rows[1]) / sum(rows)
    half = sum(
        count * own * math.log(own / both)
        for share, count in zip((before, after), rows, strict=True)
        for own, both in ((share, pooled), (1 - share, 1 - pooled))
        if own > 0 and both > 0
    )
    return math.erfc(math.sqrt(max(half, 0)))


def correlation_time(values: Floats) -> float:
    """How many successive values tell as much as one independent value.

    Autocorrelations are summed in pairs until one is negative (Geyer, 1992). A series shows less
    than its true wander, the more so the fewer independent values it has, which is made up for.
    """
    rows = len(values)
    if rows < 2 or not np.ptp(values):
        return 1.0
    spectrum = np.fft.rfft(values - values.mean(), 2 * rows)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[: rows - rows % 2]
    pairs = covariances.reshape(-1, 2).sum(axis=1) / covariances[0]
    time = max(2 * float(pairs[np.logical_and.accumulate(pairs > 0)].sum()) - 1, 1)
    return time * (1 + 50 * (time - 1) / rows)


def permutation_test(
    forest: Forest, before: Leaves, after: Leaves, rng: np.random.Generator
) -> float:
    """The p-value that two tables fill the leaves alike. The forest must be grown on both.

    Whole blocks of rows are shuffled between them, as neighbours may be alike anyway.
    """
    blocks = [part for side in (before, after) for part in np.array_split(side, BLOCKS, axis=1)]
    sizes = np.array([block.shape[1] for block in blocks])
    counts = np.array([leaf_counts(forest, block.copy()) for block in blocks])
    expected = np.outer(sizes, counts.sum(axis=0)) / sizes.sum()
    residuals = (counts - expected) / np.sqrt(expected + 1)
    products = np.einsum("il,jl->ij", residuals, residuals)
    np.fill_diagonal(products, 0)
    sides = np.repeat([1.0, -1.0], BLOCKS)
    splits = np.vstack([sides, rng.permuted(np.tile(sides, (SHUFFLES, 1)), axis=1)])
    apart = np.einsum("si,ij,sj->s", splits, products, splits)
    return float(np.mean(apart >= apart[0]))

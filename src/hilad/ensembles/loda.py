"""LODA (Pevný, 2016): histograms of sparse random projections. Each projection is a member."""

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles, in_parallel, kernel
from hilad.ensembles.forest import THREAD_ROWS, Leaves
from hilad.ensembles.votes import CellEnsemble, Costs, Votes
from hilad.features.encoder import Features

FEWEST_PROJECTIONS = 301
MOST_PROJECTIONS = 500
FIT_ROWS = 16_384
MOST_BINS = 256  # so that a row's bin fits in one byte
LEAST_DENSITY = 1e-8


@archived()
class Loda(CellEnsemble):
    costs = Costs(anomaly=100.0, pairwise=0.001)
    fixed_prior = True

    def __init__(self, features: Features, rng: np.random.Generator) -> None:
        sample = features.take(rng.choice(len(features), min(len(features), FIT_ROWS), False))
        width = len(features.columns)
        used = width - int(width - np.sqrt(width))
        self._axes = np.array([rng.choice(width, used, False) for _ in range(MOST_PROJECTIONS)])
        self._slopes = rng.standard_normal(self._axes.shape)
        self._slopes /= np.linalg.norm(self._slopes, axis=1, keepdims=True)
        self._grids = np.zeros((MOST_PROJECTIONS, 3))
        surprises: list[Floats] = []
        changes: list[float] = []
        mean = np.zeros(len(sample))
        for member in range(MOST_PROJECTIONS):
            projected = _project(
                sample.columns, self._axes[member], self._slopes[member], 0, len(mean)
            )
            surprise, of_rows = self._fit_histogram(member, projected)
            surprises.append(surprise)
            step = (of_rows - mean) / (member + 1)
            mean += step
            changes.append(float(np.abs(step).mean()) if member else np.inf)
            if member >= FEWEST_PROJECTIONS and changes[-1] <= 0.01 * changes[1]:
                break
        self.size = max(FEWEST_PROJECTIONS, int(np.argmin(changes)))
        bins = [len(surprise) for surprise in surprises[: self.size]]
        self.starts = np.concatenate([[0], np.cumsum(bins)])
        self.values = np.concatenate(surprises[: self.size])
        self.owners = np.repeat(np.arange(self.size), bins)

    def _fit_histogram(self, member: int, projected: Floats) -> tuple[Floats, Floats]:
        """-ln density of each bin, and of each projected row."""
        ordered = np.sort(projected)
        low, span = ordered[0], ordered[-1] - ordered[0]
        bins = best_bin_count(ordered) if span else 1
        width = span / bins or 1.0
        self._grids[member] = low, width, bins
        held = np.minimum((projected - low) / width, bins - 1).astype(np.int64)
        density = np.bincount(held, minlength=bins) / (len(held) * width)
        surprise = -np.log(np.maximum(density, LEAST_DENSITY))
        return surprise, surprise[held]

    def vote(self, features: Features) -> Votes:
        cells = np.empty((self.size, len(features)), np.uint8)
        model = (features.columns, self._axes, self._slopes, self._grids)
        in_parallel(
            lambda first, last: _bin(*model, cells, first, last), len(features), THREAD_ROWS
        )
        return Votes(cells, np.ones(len(features)))


def best_bin_count(ordered: Floats) -> int:
    """The count of equal bins with the best penalised likelihood (Birgé and Rozenholc, 2006)."""
    rows = len(ordered)
    options = np.arange(1, max(1, min(MOST_BINS, int(rows / np.log(max(rows, 2))))) + 1)
    options = options[(options <= 32) | (options % 4 == 0)]  # near counts fit alike
    fits = np.array(_likelihoods(ordered, options))
    return int(options[np.argmax(fits - options - np.log(options) ** 2.5)])


@kernel
def _likelihoods(ordered: Floats, options: Ints) -> Floats:
    fits = np.zeros(len(options))
    for option, bins in enumerate(options):
        width, start = (ordered[-1] - ordered[0]) / bins, 0
        for edge in range(1, bins + 1):
            stop, beyond = len(ordered) if edge == bins else start, len(ordered)
            while stop < beyond:
                middle = (stop + beyond) // 2
                if ordered[middle] < ordered[0] + edge * width:
                    stop = middle + 1
                else:
                    beyond = middle
            if stop > start:
                fits[option] += (stop - start) * np.log((stop - start) / (len(ordered) * width))
            start = stop
    return fits


@kernel
def _project(columns: Singles, axes: Ints, slopes: Floats, first: int, last: int) -> Floats:
    projected = np.zeros(last - first)
    for term in range(len(axes)):
        values, slope = columns[axes[term], first:last], slopes[term]
        for row in range(len(projected)):
            projected[row] += slope * values[row]
    return projected


@kernel
def _bin(
    columns: Singles,
    axes: Ints,
    slopes: Floats,
    grids: Floats,
    cells: Leaves,
    first: int,
    last: int,
) -> None:
    for start in range(first, last, THREAD_ROWS):
        stop = min(start + THREAD_ROWS, last)
        for member in range(len(cells)):
            projected = _project(columns, axes[member], slopes[member], start, stop)
            low, width, bins = grids[member, 0], grids[member, 1], grids[member, 2]
            into = cells[member, start:stop]
            for row in range(len(into)):
                into[row] = int(min(max((projected[row] - low) / width, 0.0), bins - 1))

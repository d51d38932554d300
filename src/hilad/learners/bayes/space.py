"""Turn rows into the points that the Gaussian process compares."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints, Singles, generator, in_parallel, kernel, thread_count
from hilad.ensembles.forest import THREAD_ROWS, Leaves
from hilad.features import Features
from hilad.lanes import aligned
from hilad.learners.base import Pool
from hilad.learners.bayes.detectors import COUNT, Detectors
from hilad.learners.bayes.views import Seen, Views

SAMPLE_ROWS = 4096
BLOCK_ROWS = THREAD_ROWS  # so few that routing them starts no threads of its own
LEAST_BLOCK_ROWS = 1024  # that are worth a thread
FARTHEST_WHITE = 12.0  # whitened values level off towards this
LOUDEST = 30.0  # of an alarm, in standard deviations
USUAL_SIZE = 0.8  # of a normal score
FLOOR, SLOPE = -3.2, 0.9  # the prior mean of the latent score, as a line in the suspicion


@archived()
class Space:
    """A point is a column of these blocks: the ranked view, the whitened view, the sizes of the
    ranked view, any `Side` of the features, the detectors' scores, the suspicion that they add up
    to, and a 1."""

    def __init__(self, pool: Pool) -> None:
        rows, side = len(pool.background), pool.background.side
        picks = generator(pool.seed, "bayes").choice(rows, min(rows, SAMPLE_ROWS), replace=False)
        sample = pool.background.columns.take(picks, axis=1)
        self._views = Views(sample)
        self._detectors = Detectors(sample, self._views, pool.forest, pool.population or rows)
        self._alarms = np.array([feature.alarm for feature in pool.background.layout], np.float32)
        self.width, self.varying = len(sample), self._views.varying
        self.blocks = (self.width, self.width, self.width, COUNT - 1, 1, 1)
        self.entities, self.vectors = (side.entities, side.vectors) if side else (0, ())
        self.norms = side.norms(picks) if side else np.empty(0)
        self.side = slice(3 * self.width, 3 * self.width + 2 * self.entities + sum(self.vectors))
        self.size = self.side.stop + COUNT + 1

    def oddness(self, columns: Singles, leaves: Leaves | None = None) -> Singles:
        """The detectors' scores. They are the costly part of a point, so callers keep them.

        `leaves` are those of the rows in the pool's forest, if they are known.
        """
        out = np.empty((COUNT, columns.shape[1]), np.float32)

        def fill(block: slice) -> None:
            some = aligned(columns[:, block])
            routed = None if leaves is None else np.ascontiguousarray(leaves[:, block])
            out[:, block] = self._oddness(some, self._views(some), routed)

        in_blocks(fill, columns.shape[1])
        return out

    def points(self, columns: Singles, oddness: Singles | None, side: Singles | None) -> Singles:
        """Of one block of rows. Their oddness is worked out here unless it is given."""
        columns = aligned(columns)
        seen, out = self._views(columns), np.empty((self.size, columns.shape[1]), np.float32)
        oddness = self._oddness(columns, seen) if oddness is None else np.ascontiguousarray(oddness)
        _assemble(out, seen.ranked, seen.white, oddness)
        if side is not None:
            out[self.side] = side
        return out

    def _oddness(self, columns: Singles, seen: Seen, leaves: Leaves | None = None) -> Singles:
        out = self._detectors(columns, seen, leaves)
        if len(self._alarming):
            share = self._alarms.max()
            alarm = columns[self._alarming].max(axis=0).clip(-LOUDEST, LOUDEST)
            out[-1] = (1 - share) * out[-1] + share * alarm
        return out

    @cached_property
    def _alarming(self) -> Ints:
        return np.flatnonzero(self._alarms > 0)


@kernel
def _assemble(out: Singles, ranked: Singles, white: Singles, oddness: Singles) -> None:
    """All blocks of the points but their side."""
    width, rows = ranked.shape
    one, farthest, usual = np.float32(1), np.float32(FARTHEST_WHITE), np.float32(USUAL_SIZE)
    for k in range(width):
        for j in range(rows):
            out[k, j] = ranked[k, j]
            out[width + k, j] = white[k, j] / (one + abs(white[k, j]) / farthest)
            out[2 * width + k, j] = abs(ranked[k, j]) - usual
    first, half = len(out) - 1 - len(oddness), np.float32(0.5)
    for k in range(len(oddness) - 1):
        for j in range(rows):
            out[first + k, j] = oddness[k, j]
    for j in range(rows):
        # A smooth max(vote, 0): of two ordinary rows, the duller is no less likely an anomaly.
        vote = oddness[-1, j]
        out[-2, j], out[-1, j] = (vote + np.sqrt(vote * vote + half)) * half, one


def side_of(features: Features, rows: slice) -> Singles | None:
    return features.side.values[:, rows] if features.side else None


def prior_mean(points: Singles) -> Singles:
    return np.asarray(FLOOR + SLOPE * points[-2], np.float32)


def in_blocks(work: Callable[[slice], None], rows: int) -> None:
    """Call `work` on slices that cover the rows, on all threads."""

    if 0 < rows <= LEAST_BLOCK_ROWS:
        work(slice(0, rows))
        return
    size = min(max(-(-rows // thread_count()), LEAST_BLOCK_ROWS), BLOCK_ROWS)

    def span(first: int, last: int) -> None:
        for start in range(first * size, last * size, size):
            work(slice(start, min(start + size, rows)))

    in_parallel(span, -(-rows // size), 1)

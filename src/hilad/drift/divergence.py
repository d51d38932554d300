"""The paper's test: each tree is a histogram, and drift shows as KL divergence in many trees."""

import numpy as np

from hilad.compute import Floats, Ints
from hilad.ensembles.forest import Forest, Leaves, weigh_leaves

ALPHA = 0.05
CALIBRATION_SPLITS = 10
SMOOTHING = 1e-16


def leaf_counts(forest: Forest, leaves: Leaves) -> Floats:
    return weigh_leaves(forest.starts, leaves, np.ones(leaves.shape[1]))


def divergences(forest: Forest, reference: Floats, observed: Floats) -> Floats:
    """Per tree, KL(reference ‖ observed) between two sets of leaf counts."""
    p, q = _shares(forest, reference), _shares(forest, observed)
    return np.add.reduceat(p * np.log(p / q), forest.starts[:-1])


def _shares(forest: Forest, counts: Floats) -> Floats:
    rows = counts.sum() / forest.trees
    return np.asarray((counts + SMOOTHING / rows) / rows)


def threshold(forest: Forest, leaves: Leaves, window_rows: int, rng: np.random.Generator) -> float:
    """The divergence that one tree in twenty reaches between two parts of the reference.

    The reference is split both at random and in order, and the higher figure counts: ordered data
    wanders within a window, and as much again in the next is no news. Fewer rows leave more leaves
    empty, so for a short window the part is short too.
    """
    rows = leaves.shape[1]
    size = min(window_rows, rows) // 2
    everything = leaf_counts(forest, leaves)

    def against_rest(picks: Ints) -> Floats:
        part = leaf_counts(forest, leaves.take(picks, axis=1))
        return divergences(forest, everything - part, part)

    shuffled = [against_rest(rng.choice(rows, size, False)) for _ in range(CALIBRATION_SPLITS)]
    return max(_critical(np.mean(shuffled, axis=0)), ordered_threshold(forest, leaves, rows - size))


def ordered_threshold(forest: Forest, leaves: Leaves, split: int) -> float:
    """The divergence that one tree in twenty reaches from the first `split` rows to the rest."""
    earlier, later = (leaf_counts(forest, part.copy()) for part in np.hsplit(leaves, [split]))
    return _critical(divergences(forest, earlier, later))


def _critical(per_tree: Floats) -> float:
    return float(np.quantile(per_tree, 1 - ALPHA))


def drifted_trees(per_tree: Floats, limit: float) -> Ints:
    """The trees over the limit, or none if chance could explain that many."""
    flagged = np.flatnonzero(per_tree > limit + 1e-12)
    return flagged if len(flagged) >= int(2 * ALPHA * len(per_tree)) else flagged[:0]

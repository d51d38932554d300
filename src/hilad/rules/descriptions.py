"""The paper's three ways to describe the labelled anomalies with leaves of the forest."""

from collections.abc import Collection

import numpy as np

from hilad.compute import Bools, Ints, generator
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.expr import Predicate
from hilad.rules.annealing import most_probable_rules
from hilad.rules.cover import cheapest_cover
from hilad.rules.leaves import Regions

LEAST_PRECISION = 0.4
LONGEST_PRICED = 10
LEAST_SUPPORT = 0.05  # of the anomalies


def compact_rules(evidence: Evidence, without: Collection[str] = ()) -> list[list[Predicate]]:
    """The cover of least volume."""
    regions, positives = _candidates(evidence, without)
    return regions.phrased(cheapest_cover(positives, regions.log_volumes()))


def interpretable_rules(evidence: Evidence, without: Collection[str] = ()) -> list[list[Predicate]]:
    """A cover that also pays for nominals and for length, less its imprecise rules."""
    regions, positives = _candidates(evidence, without)
    right, wrong = positives.sum(axis=0), regions.coverage(_negatives(evidence)).sum(axis=0)
    logs = regions.log_volumes()
    volumes = np.exp(logs - np.logaddexp.reduce(logs))
    costs = volumes * (1 + wrong) + 2.0 ** (np.minimum(regions.lengths, LONGEST_PRICED) - 1)
    chosen = cheapest_cover(positives, np.log(costs))
    precision = (right / (right + wrong))[chosen]
    return regions.phrased(chosen[precision >= min(LEAST_PRECISION, precision.max())])


def bayesian_rules(evidence: Evidence, without: Collection[str] = ()) -> list[list[Predicate]]:
    """Bayesian rule sets (Wang et al., 2016) over the same candidates. It may choose none."""
    regions, positives = _candidates(evidence, without)
    supported = np.flatnonzero(positives.mean(axis=0) >= LEAST_SUPPORT)
    coverage = np.vstack([positives, regions.coverage(_negatives(evidence))])
    chosen = most_probable_rules(
        coverage[:, supported],
        np.arange(len(coverage)) < len(positives),
        regions.lengths[supported],
        len(evidence.pool.features.layout),
        generator(evidence.pool.seed, "annealing", len(evidence.order)),
    )
    return regions.phrased(supported[chosen])


def _candidates(evidence: Evidence, without: Collection[str]) -> tuple[Regions, Bools]:
    """The regions, and which anomalies each covers."""
    anomalies = np.flatnonzero(evidence.verdicts == ANOMALY)
    regions = Regions.around(evidence, anomalies, without)
    return regions, regions.coverage(anomalies)


def _negatives(evidence: Evidence) -> Ints:
    """The labelled nominals, and as many unlabelled rows as there are labels, presumed nominal."""
    unlabelled, labels = np.flatnonzero(evidence.verdicts == UNLABELLED), len(evidence.order)
    rng = generator(evidence.pool.seed, "presumed nominal", labels)
    drawn = rng.choice(unlabelled, min(labels, len(unlabelled)), replace=False)
    return np.concatenate([np.flatnonzero(evidence.verdicts == NOMINAL), drawn])

"""From any learner's scores to probabilities and forecasts, by the review's own answers.

A review asks about the top of the ranking alone, so its answers cannot trace the whole curve. They
say how high the finds score and how often the top is right, and a logistic model turns that into a
curve. Its weights hold for all tables; `python -m benchmarks.fit_calibration` fits them. Labels
that the ranking did not choose, as an audit's, then correct the curve directly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats

# Each for scores that are probits, as the default learner's, and for any others.
ROW_WEIGHTS = {
    True: (-4.0, 0.74, 1.74, -0.1, 0.02, -0.44, 0.35),
    False: (-3.59, 0.62, 0.56, -0.13, 0.05, -0.33, 0.54),
}
QUEUE_WEIGHTS = {
    True: (-3.48, 0.36, 5.03, -1.81, 5.78, -1.77, 0.21),
    False: (-2.03, 0.8, 2.54, -1.08, 4.09, -2.47, 0.0),
}

LOWEST, HIGHEST = -2.0, 8.0  # standard scores, beyond which a score says no more
LEAST_HEIGHT = 2.0  # of the finds, in standard scores
MEMORY = 0.9  # of the hit rate
FIRST_HITS, FIRST_MISSES = 0.1, 0.3
KNOTS = 81
SUREST = 5.3  # log-odds; analysts themselves err about once in two hundred
DOUBTS = np.array([0.7, 0.3])  # of the log-odds at an even chance, and of their slope


def logistic(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


class Standing(NamedTuple):
    """What a review has shown so far."""

    usual: float  # the median score of all rows
    spread: float  # and their standard deviation
    height: float  # how far the finds' median lies above `usual`; infinite before the first
    finds: int
    answers: int  # to rows from the queue
    hit_log_odds: float  # among the latest of those
    drought: int  # how many have missed since the last find
    probit: bool

    @classmethod
    def of(cls, typical: Floats, found: Floats, hits: Bools, probit: bool) -> "Standing":
        """From the scores of a uniform sample and of the finds, and the answers in order."""
        usual, spread = float(np.median(typical)), float(np.std(typical)) or 1.0
        height = float(np.median(found)) - usual if len(found) else np.inf
        weights = MEMORY ** np.arange(len(hits))[::-1]
        odds = (weights @ hits + FIRST_HITS) / (weights @ ~hits + FIRST_MISSES)
        height = max(height, LEAST_HEIGHT * spread)
        lately = float(np.log(odds)), int(np.argmax(np.append(hits[::-1], True)))
        return cls(usual, spread, height, len(found), len(hits), *lately, probit)

    def _likeness(self, scores: Floats) -> Floats:
        """0 at the usual score, and 1 at that of the finds."""
        return np.asarray(np.clip((scores - self.usual) / self.height, -1, 1.5))

    def row_terms(self, scores: Floats) -> Floats:
        """Shape (rows, terms), for `ROW_WEIGHTS`."""
        standard = np.clip((scores - self.usual) / self.spread, LOWEST, HIGHEST)
        like = self._likeness(scores)
        asked, found, dry = np.log1p([self.answers, self.finds, self.drought])
        return _columns(1.0, standard, like, asked, self.hit_log_odds, dry, like * found)

    def queue_terms(self, scores: Floats, lead: float) -> Floats:
        """For `QUEUE_WEIGHTS`: of the answer that will take each of these places in the queue.

        It will be another row's, as the learner goes on learning, and most of all while it is
        young and has few finds, unless those stay away. `lead` is the mean of the ten best scores.
        """
        young, few = np.exp(-self.answers / 40), 1 / (1 + self.finds / 5)
        like, barren = self._likeness(scores), few * np.log1p(self.drought)
        return _columns(1.0, self.hit_log_odds, like, young, few, barren, lead)

    def forecast(self, scores: Floats, lead: float) -> Floats:
        """The chance of a find in each of the next answers."""
        return logistic(self.queue_terms(scores, lead) @ QUEUE_WEIGHTS[self.probit])


def _columns(*terms: Floats | float) -> Floats:
    return np.column_stack(np.broadcast_arrays(*terms))


@archived()
@dataclass(frozen=True)
class Calibration:
    """A curve that never falls.

    Attributes:
        wild: the probability of a row beyond the fences.
        new_level: the score with that probability, once there are finds to scale the curve by.
    """

    scores: Floats
    log_odds: Floats
    wild: float
    new_level: float | None

    @classmethod
    def of(cls, standing: Standing, wild: float, scores: Floats, anomaly: Bools) -> "Calibration":
        """The last two are of rows that the ranking did not choose, scored without their labels."""
        highest = max(HIGHEST * standing.spread, 1.5 * standing.height if standing.finds else 0)
        knots = standing.usual + np.linspace(LOWEST * standing.spread, highest, KNOTS)
        log_odds = standing.row_terms(knots) @ ROW_WEIGHTS[standing.probit]
        if len(scores):
            shift, slope = _platt(np.interp(scores, knots, log_odds), anomaly)
            log_odds = shift + slope * log_odds
        log_odds = np.maximum.accumulate(log_odds).clip(max=SUREST)
        new_level = float(np.interp(wild, logistic(log_odds), knots)) if standing.finds else None
        return cls(knots, log_odds, wild, new_level)

    def __call__(self, scores: Floats, wild: Bools | bool = False) -> Floats:
        return np.where(wild, self.wild, logistic(np.interp(scores, self.scores, self.log_odds)))


def _platt(log_odds: Floats, anomaly: Bools) -> Floats:
    """The most probable shift and slope, by Newton's method with bounded steps."""
    terms, unchanged, stiffness = _columns(1.0, log_odds), np.array([0.0, 1.0]), DOUBTS**-2
    fitted = unchanged
    for _ in range(30):
        chances = logistic(terms @ fitted)
        slope = (anomaly - chances) @ terms - stiffness * (fitted - unchanged)
        curvature = (terms.T * chances * (1 - chances)) @ terms + np.diag(stiffness)
        step = np.linalg.solve(curvature, slope)
        fitted = fitted + step / max(1, float(np.abs(step / DOUBTS).max()))
        if fitted[1] < 0:  # a higher score is never less likely
            stiffness, unchanged, fitted = stiffness * [1, 1e9], unchanged * 0, fitted * [1, 0]
        elif np.abs(step).max() < 1e-9:
            break
    return fitted

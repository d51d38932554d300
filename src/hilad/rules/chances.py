"""The chance that an unreviewed row is an anomaly, from any learner's scores and the verdicts.

Rules that took every unreviewed row for nominal would cut out the anomalies yet to be found. The
estimate is the least of four, as reaching too far costs an analyst more than stopping short. The
constants were fitted once, over reviews of many tables.
"""

import numpy as np

from hilad.compute import Floats
from hilad.evidence import ANOMALY, Evidence

RECENT_SHARE, FEWEST_RECENT = 0.25, 10  # the labels that give the hit rate
UNASKED_WORTH = 3  # in labels
OUTSCORING = 1.15  # a likeness that a review from the top does not leave behind

HEAD_SHARE = 0.03  # of the rows: the top of the ranking, where the rank tells nothing more
HEAD_LOG_ODDS, HIT_RATE_WEIGHT, DEPTH_WEIGHT = -1.35, 1.2, 1.25
FADING = 1.5
NEEDED_LIKENESS, LIKENESS_WEIGHT, SHORT_REVIEW = 0.8, 8.0, 200
MOST_CROWDING = 1.2


def unreviewed_chances(
    evidence: Evidence, scores: Floats, ranks: Floats, usual: float, rows: float
) -> Floats:
    """For unreviewed rows in order of falling score, among `rows` whose median score is `usual`."""
    found = evidence.learner.scores()[evidence.verdicts == ANOMALY]
    height = np.median(found) - usual
    if not len(scores) or not height > 0:  # the scores do not tell anomalies from other rows
        return np.zeros(len(scores))
    likeness = np.clip((scores - usual) / height, 0, 1.25)
    labels = len(evidence.order)
    depth = np.log(np.maximum((labels + ranks) / (HEAD_SHARE * rows), 1))
    # Anomalies that were known beforehand promise no more. They were imported, or show by
    # scoring below rows that a review would have reached first.
    if evidence.imported or likeness[0] > OUTSCORING:
        labels = min(labels, UNASKED_WORTH)
    lately = _hit_log_odds(evidence, min(labels, max(int(RECENT_SHARE * labels), FEWEST_RECENT)))

    log_odds = HEAD_LOG_ODDS + HIT_RATE_WEIGHT * lately * likeness - DEPTH_WEIGHT * depth
    # The hit rate falls as a review goes on.
    log_odds = np.minimum(log_odds, lately - FADING * np.log1p(ranks / labels))
    # A short review cannot show how far a family reaches.
    needed = NEEDED_LIKENESS * SHORT_REVIEW / (SHORT_REVIEW + labels)
    log_odds = np.minimum(log_odds, LIKENESS_WEIGHT * (likeness - needed))
    # Where scores crowd, the ranking has left the anomalies for the tail of the bulk.
    most = MOST_CROWDING / np.maximum(_crowding(found, scores, ranks), 1)
    return np.asarray(np.minimum(1 / (1 + np.exp(-log_odds)), most))


def _hit_log_odds(evidence: Evidence, count: int) -> float:
    recent = evidence.verdicts[np.searchsorted(evidence.ids, evidence.order[-count:])]
    hits = np.count_nonzero(recent == ANOMALY)
    return float(np.log((hits + 0.5) / (count - hits + 0.5)))


def _crowding(found: Floats, scores: Floats, ranks: Floats) -> Floats:
    """How many times denser than the anomalies found the unreviewed rows lie, around each score."""
    first, last = ranks / 2, np.minimum(2 * ranks + len(found), ranks[-1])
    span = np.interp(first, ranks, scores) - np.interp(last, ranks, scores)
    middle_half = np.subtract(*np.quantile(found, [0.75, 0.25]))
    crowding = (last - first) * middle_half / (len(found) / 2)
    return np.asarray(np.divide(crowding, span, out=np.ones_like(span), where=span > 0))

"""What the labels say of a row: which labelled rows it resembles, and in which values."""

from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Floats, Ints, top
from hilad.evidence import ANOMALY, Evidence
from hilad.explain.explanation import Similar
from hilad.explain.norms import Norms, Points

SIMILAR_ROWS = 3
ALIKE, ALIKE_SHARE = 0.5, 0.2  # two scores are alike within this much, plus this share of them
MOST_TAUGHT = 3.5  # a value that is wild by itself stays ahead
LEAD = 2.5
FEWEST_DISMISSALS = 3


class Lessons(NamedTuple):
    """Each array has one entry per column, about the labelled rows with a like value."""

    anomalies: Ints
    nominals: Ints
    strengths: Floats  # how far such values mark the anomalies found
    similar: tuple[Similar, ...]

    @classmethod
    def about(
        cls, evidence: Evidence, norms: Norms, row_id: int, point: Points, usual_distance: float
    ) -> "Lessons":
        ids, labelled = np.array(evidence.order, np.int64), norms.labelled(evidence)
        anomaly, other = (
            evidence.verdicts[np.searchsorted(evidence.ids, ids)] == ANOMALY,
            ids != row_id,
        )
        distances = labelled.distances(point)
        closeness = np.clip(1 - distances / (usual_distance or 1), 0, 1)
        similar = tuple(
            Similar(int(ids[place]), bool(anomaly[place]), float(closeness[place]))
            for place in top(-distances, SIMILAR_ROWS, other)
        )
        alike = _alike(labelled, point) & other
        anomalies = np.count_nonzero(alike & anomaly, axis=1)
        nominals = np.count_nonzero(alike, axis=1) - anomalies
        strengths = np.zeros(len(alike))
        # Among many columns some match by chance, so the row as a whole must be like an anomaly.
        if kin := sum(row.closeness for row in similar if row.anomaly):
            usual = _alike(norms.sample, point).mean(axis=1) + 1 / norms.sample.scores.shape[1]
            strengths = _enrichment(anomalies, int(np.sum(anomaly & other)), usual)
            precision = anomalies / np.maximum(anomalies + nominals, 1)
            strengths *= np.sqrt(precision * kin / sum(row.closeness for row in similar))
        # A find at the same card or terminal counts, however unlike the two rows are.
        led = norms.entities & (anomalies > 0)
        strengths[led] = np.maximum(
            strengths, LEAD * anomalies / np.maximum(anomalies + nominals / 4, 1)
        )[led]
        strengths[: len(norms.gauges)][norms.gauges & np.isnan(point.scores[:, 0])] = 0
        return cls(anomalies, nominals, strengths, similar)

    @property
    def dismissed(self) -> Bools:
        """Where such values have time and again turned out harmless."""
        return self.nominals >= FEWEST_DISMISSALS * (1 + 2 * self.anomalies)


def _alike(points: Points, point: Points) -> Bools:
    """(columns, rows): whether the value is like the row's."""
    close = abs(points.scores - point.scores) <= ALIKE + ALIKE_SHARE * abs(point.scores)
    gaps = np.isnan(point.scores[:, 0])
    close[gaps] = np.isnan(points.scores[gaps])
    return np.vstack([close, (points.codes == point.codes) & (point.codes >= 0)])


def _enrichment(hits: Ints, anomalies: int, usual: Floats) -> Floats:
    """How much commoner a value is among the anomalies than among all rows, less what chance
    gives, on a scale that nears `MOST_TAUGHT`."""
    excess = (hits - 1) * np.log(np.maximum(hits / (anomalies * usual), 1)) - np.log(len(hits))
    per_anomaly = np.maximum(excess, 0) / np.maximum(hits, 1)
    return np.asarray(MOST_TAUGHT * np.tanh(1.2 * np.sqrt(per_anomaly)))

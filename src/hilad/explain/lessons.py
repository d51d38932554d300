"""What the labels say of a row: which labelled rows it resembles, and in which values."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Ints, Singles, top
from hilad.evidence import ANOMALY, UNLABELLED
from hilad.explain.case import Case
from hilad.explain.explanation import Similar

SIMILAR_ROWS = 3
LIKE = 0.3  # the least closeness at which a row is said to be like another
WINDOWS = 0.05, 0.15, 0.25  # of a column's values on each side of the row's
FEWEST_FINDS, FEWEST_AT_ENTITY = 3, 2
FEWEST_OTHERS = 5
LEAST_LIFT = 0.15  # by which the share of anomalies must exceed that of the other labelled rows


class Lesson(NamedTuple):
    """The labelled rows with a value like the row's hold more anomalies than the others do."""

    strength: float  # of the difference, in standard deviations
    alike: Bools
    ends: tuple[float, float] | None  # if the values need not equal the row's


class Lessons:
    """`positions` are those of the labelled rows other than this one."""

    def __init__(self, case: Case) -> None:
        self._case, verdicts = case, case.evidence.verdicts
        labelled = np.flatnonzero(verdicts != UNLABELLED)
        self.positions = labelled[case.evidence.ids[labelled] != case.id]
        self.besides = len(self.positions) < len(labelled)
        # An episode's many rows are little more evidence than the few that the learner is taught.
        self._independent = min(len(case.evidence.order) / max(len(labelled), 1), 1)
        self.anomaly: Bools = verdicts[self.positions] == ANOMALY

    @cached_property
    def _taught(self) -> tuple[Ints, Bools, Singles]:
        """Of the other rows that the learner knows: the id, the verdict and the distance."""
        case, evidence = self._case, self._case.evidence
        ids = np.array(evidence.order, np.int64)
        positions = evidence.ids.searchsorted(ids := ids[ids != case.id])
        others = evidence.pool.features.take(positions)
        distances = case.census.likeness.distances(case.features, others)
        return ids, evidence.verdicts[positions] == ANOMALY, distances

    def _nearest(self, count: int, allowed: Bools | None = None) -> tuple[Similar, ...]:
        (ids, anomaly, distances), sampled = self._taught, self._case.distances
        usual = float(np.sort(sampled)[len(sampled) // 2]) or 1.0
        return tuple(
            Similar(int(ids[at]), bool(anomaly[at]), max(1 - float(distances[at]) / usual, 0.0))
            for at in top(-distances, count, allowed)
        )

    @property
    def similar(self) -> tuple[Similar, ...]:
        return self._nearest(SIMILAR_ROWS) if len(self.positions) else ()

    def like_find(self) -> int | None:
        """The id of the nearest anomaly, if it is near."""
        nearest = self._nearest(1, self._taught[1])
        return next((find.id for find in nearest if find.closeness >= LIKE), None)

    def about(self, place: int) -> Lesson | None:
        case, census = self._case, self._case.census
        if self.anomaly.all() or not self.anomaly.any():
            return None
        scale, own = census.scales[place], case.values[place]
        if math.isnan(own) and census.mute[place]:
            return None  # a gap names no entity
        if not scale.ordered or math.isnan(own):
            fewest = FEWEST_AT_ENTITY if census.mute[place] else FEWEST_FINDS
            return self._tested(case.sharing(place, self.positions), None, fewest)
        if census.mute[place] or not (filled := int(census.filled[place])):
            return None
        values, (below, ties) = scale.read(case.evidence.table, self.positions), case.ranks
        middle, ascending = below[place] + ties[place] / 2, census.ascending[place]
        found = []
        for window in WINDOWS:
            first, last = int(middle - window * filled), int(middle + window * filled)
            # At a column's end, the window takes in all the labelled rows beyond.
            low = ascending[first] if first > 0 else np.fmin.reduce(values, initial=own)
            high = ascending[last] if last < filled - 1 else np.fmax.reduce(values, initial=own)
            ends = float(min(low, own)), float(max(high, own))
            if lesson := self._tested(scale.within(values, ends), ends):
                found.append((lesson.strength, ends))
        if not found:
            return None
        ends = scale.widened(*max(found)[1])
        return self._tested(scale.within(values, ends), ends)

    def find_at_entity(self) -> tuple[str, int] | None:
        """An entity column, and the id of an anomaly that has the row's value in it."""
        case, finds = self._case, self.positions[self.anomaly]
        for name in case.evidence.derivers.context.entities:
            place = case.census.places[name]
            if not math.isnan(case.values[place]) and len(at := finds[case.sharing(place, finds)]):
                ids = case.evidence.ids[at]
                return name, int(ids[np.abs(ids - case.id).argmin()])
        return None

    def _tested(
        self, alike: Bools, ends: tuple[float, float] | None, fewest: int = FEWEST_FINDS
    ) -> Lesson | None:
        rows, finds = len(alike), np.count_nonzero(self.anomaly)
        inside, hits = np.count_nonzero(alike), np.count_nonzero(alike & self.anomaly)
        if hits < fewest or rows - inside < FEWEST_OTHERS:
            return None
        lift, overall = hits / inside - (finds - hits) / (rows - inside), finds / rows
        error = math.sqrt(overall * (1 - overall) * (1 / inside + 1 / (rows - inside)))
        strength = float(lift / error * math.sqrt(self._independent))
        return Lesson(strength, alike, ends) if lift >= LEAST_LIFT else None

"""Follow a find to the rows of its entities that are near it in time.

They may look ordinary, so no screening of the pool by its features would list them. And the
covariance's link is too mild for a find that nothing else explains, such as an ordinary payment at
a terminal that was tampered with. So each such find is also a *lead*, which is either true, and
then much around it is anomalous too, or false.
"""

import numpy as np

from hilad.compute import Bools, Floats, Ints, top
from hilad.features.side import Side

NEAREST = 16  # rows for each find and entity
MOST_LEADS = 48
EXPLAINED = 0.4  # a find to which the other verdicts gave this chance is no lead
SHARE = 0.7  # of the rows at a true lead that are anomalous
FADING = 2.0  # of that share with time, as in the covariance's link
TRUST = (1.0, 1.5)  # true and false leads that an entity column is credited with at first
ROUNDS = 4
RECENT = 0.85  # the memory of the model's own hit rate


class Leads:
    def __init__(self, side: Side | None) -> None:
        links = side.values[: 2 * side.entities] if side else np.empty((0, 0), np.float32)
        self._codes, self._times = links[::2], links[1::2]
        self._known: dict[int, list[Ints]] = {}

    def __bool__(self) -> bool:
        return bool(len(self._codes))

    def near(self, finds: Ints) -> Ints:
        """Positions, ascending."""
        if not (self and len(finds)):
            return np.empty(0, np.int64)
        return np.unique(np.concatenate([r for find in finds.tolist() for r in self._near(find)]))

    def _near(self, find: int) -> list[Ints]:
        """For each entity column, nearest first."""
        if find not in self._known:
            self._known[find] = []
            for codes, times in zip(self._codes, self._times, strict=True):
                own = np.flatnonzero(codes == codes[find])
                self._known[find].append(own[top(-np.abs(times[own] - times[find]), NEAREST + 1)])
        return self._known[find]

    def propose(self, rows: Ints, anomaly: Bools, chances: Floats, allowed: Bools) -> Ints:
        """The likeliest row at any lead, if it beats what the model has been finding; or none.

        `chances` are those that each labelled row had of being an anomaly, given the others.
        """
        surprise = np.where(anomaly, 1 - chances / EXPLAINED, 0).clip(0)
        finds = np.flatnonzero(surprise)[-MOST_LEADS:]
        best, found = 0.0, rows[:0]
        at_leads = np.zeros(len(rows), bool)
        for column, (codes, times) in enumerate(zip(self._codes, self._times, strict=True)):
            lead, other = np.nonzero(codes[rows[finds], None] == codes[rows])
            at_leads[other[other > finds[lead]]] = True
            shares = _share(times[rows[finds[lead]]] - times[rows[other]]) * (finds[lead] != other)
            ratios = np.where(anomaly[other], 1 + shares * (1 / chances[other] - 1), 1 - shares)
            evidence = np.bincount(lead, np.log(ratios), len(finds)).astype(np.float64)
            for find, truth in zip(rows[finds], _truths(surprise[finds], evidence), strict=True):
                if truth * SHARE > best and len(
                    near := (own := self._near(find)[column])[allowed[own]]
                ):
                    chance = truth * _share(times[near[0]] - times[find])
                    best, found = (chance, near[:1]) if chance > best else (best, found)
        return found if best > _hit_rate(anomaly[~at_leads]) else rows[:0]


def _share(apart: Floats) -> Floats:
    return SHARE / (1 + FADING * np.abs(apart)) ** 2


def _truths(surprise: Floats, evidence: Floats) -> Floats:
    """Each lead's chance of being true, with how often this column's are learned from them all."""
    (true, false), ratios = TRUST, np.exp(evidence.clip(-30, 30))
    trust = true / (true + false)
    for _ in range(ROUNDS):
        prior = trust * surprise
        truths = prior * ratios / (prior * ratios + 1 - prior)
        trust = min((true + truths.sum()) / (true + false + surprise.sum()), 0.9)
    return np.asarray(truths)


def _hit_rate(anomaly: Bools) -> float:
    weights = RECENT ** np.arange(len(anomaly))[::-1]
    return float(weights @ anomaly / weights.sum()) if len(anomaly) else 0.0

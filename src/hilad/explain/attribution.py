"""Ask the model which columns carry a row's score: put typical values in each, and score again."""

from typing import NamedTuple

import numpy as np

from hilad.compute import Singles, top
from hilad.explain.case import Case
from hilad.explain.likeness import tamed, vector_slices
from hilad.features import Features

MOST_TRIED = 128  # subjects: those in which the row lies farthest from what is typical
NO_ENTITY = -1.0


class Share(NamedTuple):
    """A subject of the census."""

    drop: float  # by how much the learner's score falls without it
    excess: float  # how far it lies beyond its fence, which outranks any score
    columns: list[int]  # those that lower the score most by themselves come first


def shares(case: Case) -> list[Share]:
    """The largest first. Subjects in which the row is typical are left out."""
    census, own, background = case.census, case.features, case.evidence.pool.background
    typical = background.columns[np.arange(len(census.owners)), census.typical[census.owners]]
    apart = np.abs(tamed(typical) - tamed(own.columns[:, 0]))
    apart = np.bincount(census.subject_of[census.owners], apart, len(census.subjects))
    names, excess = list(census.subjects), _excess(case)
    always = np.array([name in excess or name in census.sided for name in names])
    tried = [names[at] for at in top(apart + 1e9 * always, MOST_TRIED, always | (apart > 0))]
    groups = [census.subjects[name] for name in tried]
    singles = [place for group in groups if len(group) > 1 for place in group]
    changed = np.zeros((len(census.scales), 1 + len(groups) + len(singles)), bool)
    for trial, places in enumerate([*groups, *([place] for place in singles)], 1):
        changed[places, trial] = True
    columns = np.where(changed[census.owners], typical[:, None], own.columns)
    side = own.side and own.side._replace(values=_sides(case, tried, changed.shape[1]))
    scores = case.evidence.learner.score(Features(columns, own.layout, side))
    drops = (scores[0] - scores[1:]).tolist()
    alone = dict(zip(singles, drops[len(groups) :], strict=True))
    found = [
        Share(drop, excess.get(name, 0.0), sorted(group, key=lambda at: -alone.get(at, 0)))
        for name, group, drop in zip(tried, groups, drops, strict=False)
    ]
    return sorted(found, key=lambda share: (-share.excess, -share.drop))


def _sides(case: Case, subjects: list[str], trials: int) -> Singles:
    """An entity becomes one that no verdict is linked to, and a vector that of a typical row."""
    census, own, others = case.census, case.features.side, case.evidence.pool.background.side
    assert own and others
    values = np.repeat(own.values, trials, axis=1)
    trial_of = {name: trial for trial, name in enumerate(subjects, 1)}
    for at, name in enumerate(census.sided[: own.entities]):
        values[2 * at, trial_of[name]] = NO_ENTITY
    for name, vector in zip(
        census.sided[own.entities :], vector_slices(case.features), strict=True
    ):
        donor = census.typical[census.subjects[name][0]]
        values[vector, trial_of[name]] = others.values[vector, donor]
    return values


def _excess(case: Case) -> dict[str, float]:
    """By column. A row that is held can lie only beyond a fence that has been breached."""
    fences = (f for f in case.evidence.fences.fences if f.breaches or case.position is None)
    return {f.name: far for f in fences if (far := float(f.excess(case.row.given)[0])) > 0}

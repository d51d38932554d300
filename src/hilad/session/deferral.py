"""After an episode's verdict, the rows that its card drew wait while other incidents go first."""

from itertools import islice

import numpy as np

from hilad.compute import Bools, Ints
from hilad.session.episodes import MARGIN, Episodes
from hilad.session.labels import Labels

REMEMBERED = 256  # answers
# A waiting row goes first if it is so many times as novel as the next open row: at once, and after
# PATIENCE answers or when that row is DULL.
AT_ONCE, IN_TIME = 3.0, 1.1
PATIENCE = 40
DULL = 3.7


class Deferral:
    """A function of the rows held and the verdicts that stand, with a cache of extents."""

    def __init__(self, episodes: Episodes, ids: Ints, labels: Labels) -> None:
        self._episodes, self._ids, self._labels = episodes, ids, labels
        self._drawn: dict[tuple[int, ...], list[tuple[Ints, Ints]]] = {}

    def ages(self, unlabelled: Bools) -> Ints:
        """For each row, how many answers ago a card first drew it beside its episode, or -1."""
        ages = np.full(len(self._ids), -1)
        answers = list(islice(self._labels.latest_answers(), REMEMBERED))
        self._drawn = {ids: self._drawn.get(ids) or self._draw(ids) for ids in answers}
        for age, ids in enumerate(answers):
            for episode, drawn in self._drawn[ids]:
                if not unlabelled[episode].any():
                    ages[drawn] = age
        return ages

    def _draw(self, ids: tuple[int, ...]) -> list[tuple[Ints, Ints]]:
        """A run of rows is an episode as the analyst set it. One row may be only part of one."""
        episodes, runs = self._episodes, self._episodes.runs(self._ids.searchsorted(ids))
        if len(runs) > 1:
            runs = [run for run in runs if len(run) > 1]
        wholes = (run if len(run) > 1 else episodes.extent(run[0]) for run in runs)
        return [(rows, episodes.around(rows[0], rows[-1], MARGIN)) for rows in wholes]

    def separate(self, waiting: Ints, ages: Ints, rival: int) -> Ints:
        """Those of the waiting rows that are clear events beside the row that would be next."""
        novelty = self._episodes.novelty
        fresh = (1 - ages[waiting] / PATIENCE).clip(min=0) * (novelty[rival] > DULL)
        lead = IN_TIME + (AT_ONCE - IN_TIME) * fresh
        return np.asarray(waiting[novelty[waiting] > lead * novelty[rival]])

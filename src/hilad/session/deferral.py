"""After an episode's verdict, the rows that its card drew wait while other incidents go first."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Ints
from hilad.evidence import ANOMALY, UNLABELLED
from hilad.session.episodes import DULL, MARGIN, Episodes
from hilad.session.labels import Labels

REMEMBERED = 256  # answers
# A waiting peak goes first if it is so many times as novel as the next open row: at once, and after
# PATIENCE answers. Beside a DULL row it need only be more novel.
AT_ONCE, IN_TIME = 3.0, 1.5
PATIENCE = 40
SCATTERED = 5  # so many lone anomalies in a series show that its readings go wrong one by one
CLEAR = 5.0  # a lone reading that is less novel was judged for something else than its series
PROMINENCE = 1.0  # of a peak's novelty, over the median of its card
FLANK = 2  # readings beside an episode, which are no event of their own


class _Card(NamedTuple):
    series: int
    episode: Ints
    drawn: Ints
    plain: Ints  # those of the rows drawn that are no peak of their own


class Waiting(NamedTuple):
    """Each array has an entry for every row held."""

    ages: Ints  # how many answers ago a card first drew the row, or -1
    peaks: Bools


class Deferral:
    """A function of the rows held and the verdicts that stand, with a cache of their cards."""

    def __init__(self, episodes: Episodes, ids: Ints, labels: Labels) -> None:
        self._episodes, self._ids, self._labels = episodes, ids, labels
        self._cards: dict[tuple[int, ...], list[_Card]] = {}

    def waiting(self, verdicts: NDArray[np.int8]) -> Waiting:
        ages, peaks = np.full(len(self._ids), -1), np.ones(len(self._ids), bool)
        answers, known = list(islice(self._labels.latest_answers(), REMEMBERED)), self._cards
        self._cards = {ids: known[ids] if ids in known else self._draw(ids) for ids in answers}
        cards = [(age, card) for age, ids in enumerate(answers) for card in self._cards[ids]]
        lone = Counter(c.series for _, c in cards if verdicts[c.episode].tolist() == [ANOMALY])
        for age, card in cards:
            scattered = len(card.episode) == 1 and lone[card.series] >= SCATTERED
            if not scattered and UNLABELLED not in verdicts[card.episode]:
                ages[card.drawn], peaks[card.plain] = age, False
        return Waiting(ages, peaks)

    def _draw(self, ids: tuple[int, ...]) -> list[_Card]:
        """A run of rows is an episode as the analyst set it. One row may be only part of one."""
        episodes, runs = self._episodes, self._episodes.runs(self._ids.searchsorted(ids))
        if len(runs) > 1:
            runs = [run for run in runs if len(run) > 1]
        wholes = (run if len(run) > 1 else episodes.extent(run[0]) for run in runs)
        events = (rows for rows in wholes if len(rows) > 1 or episodes.novelty[rows].max() > CLEAR)
        return list(map(self._card, events))

    def _card(self, episode: Ints) -> _Card:
        drawn, flanks = (self._episodes.around(episode[0], episode[-1], n) for n in (MARGIN, FLANK))
        novelty = self._episodes.novelty[drawn]
        outside = novelty[~np.isin(drawn, episode)]
        plain = drawn[novelty < (np.median(outside) if len(outside) else 0) + PROMINENCE]
        return _Card(
            self._episodes.series_of(episode[0]), episode, drawn, np.concatenate([plain, flanks])
        )

    def separate(self, waiting: Waiting, rows: Ints, rival: int) -> Ints:
        """Those of these waiting rows that are clear events beside the row that would be next."""
        novelty, rows = self._episodes.novelty, rows[waiting.peaks[rows]]
        lead = np.interp(waiting.ages[rows], [0, PATIENCE], [AT_ONCE, IN_TIME])
        lead[:] = lead if novelty[rival] > DULL else 1
        return np.asarray(rows[novelty[rows] > lead * novelty[rival]])

"""Keep a learner in step with the labels, as late as possible, and take it back on undo."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from hilad import archive
from hilad.archive import ArchiveError
from hilad.compute import Ints, generator
from hilad.learners.base import Arrival, Learner, Lesson, Pool, StreamLearner
from hilad.learners.registry import Factory
from hilad.session.events import How
from hilad.session.labels import Labels
from hilad.session.ranking import Fitted

RECENT_SNAPSHOTS = 4
SNAPSHOT_SPACING = 64
TAUGHT_OF_A_GROUP = 5

Saved = tuple[list[tuple[int, int]], bytes]  # each snapshot's `Progress`, and their archive


class Progress(NamedTuple):
    lesson: int = 0  # the number of the last one taught
    lessons: int = 0


class LearnerCache:
    """It is handed the rows held at each call. A way back to their memory would be a cycle, which
    keeps a dropped session's arrays until Python next collects."""

    def __init__(self, factory: Factory, labels: Labels) -> None:
        self._factory, self._labels, self.unsaved_lessons = factory, labels, 0
        self.clear()

    def clear(self) -> None:
        """The rows held have changed, so the learner is to be fitted anew."""
        self._learner: Learner | None = None
        self._taught = Progress()
        self._lessons: dict[int, list[int]] = {}  # the ids that each lesson teaches
        self._marks: list[Progress] = []
        self._snapshots: list[Learner] = []  # one for each mark, unless they are still `_stored`
        self._stored: bytes | None = None

    def learner(self, held: Fitted) -> Learner:
        """The learner after every lesson that stands."""
        if self._learner is not None and self._taught.lesson >= self._labels.last_lesson:
            return self._learner
        # Taken out while it works, so that a failure leaves no half-taught learner behind.
        learner, self._learner = self._learner or self._restart(held.pool), None
        lessons = self._labels.lessons_after(self._taught.lesson, partial(_to_teach, held))
        for number, verdicts, answers in lessons:
            if next(reversed(self._lessons), 0) == self._taught.lesson:
                self._lessons[number] = [verdict.id for verdict in verdicts]
            if verdicts:
                rows = held.ids.searchsorted([verdict.id for verdict in verdicts])
                learner.study(Lesson(rows, np.array([v.anomaly for v in verdicts]), answers))
            self._taught = Progress(number, self._taught.lessons + 1)
            self.unsaved_lessons += 1
            self._snapshot(learner)
        self._learner = learner
        return learner

    def taught(self, held: Fitted) -> list[int]:
        """The labelled rows that a learner is told of, in order."""
        known = next(reversed(self._lessons), 0)
        for number, verdicts, _ in self._labels.lessons_after(known, partial(_to_teach, held)):
            self._lessons[number] = [verdict.id for verdict in verdicts]
        return list(chain.from_iterable(self._lessons.values()))

    def rewind(self, lesson: int) -> None:
        """A lesson changed or went. With no snapshot before it, the learner is fitted anew."""
        self._marks = [mark for mark in self._marks if mark.lesson < lesson]
        self._lessons = {at: ids for at, ids in self._lessons.items() if at < lesson}
        del self._snapshots[len(self._marks) :]
        if lesson <= self._taught.lesson or not self._marks:
            self._learner = None

    def admit(self, arrival: Arrival) -> None:
        """Follow a stream's pool as it grows. Call `learner` before it does."""
        self._marks, self._snapshots = [], []
        if isinstance(self._learner, StreamLearner):
            self._learner.admit(arrival)
        else:
            self._learner = None

    def retain(self, pool: Pool, kept: Ints) -> None:
        self._marks, self._snapshots = [], []
        if isinstance(self._learner, StreamLearner):
            self._learner.retain(pool, kept)
            self._snapshot(self._learner)
        else:
            self._learner = None

    def _restart(self, pool: Pool) -> Learner:
        if self._stored is not None and self._marks:
            self._snapshots = archive.loads(self._stored, _given(pool))[: len(self._marks)]
        self._stored = None
        if self._marks and (learner := self._snapshots[-1].snapshot()):
            self._taught = self._marks[-1]
            return learner
        learner, self._taught = self.untaught(pool), Progress()
        self._snapshot(learner)
        return learner

    def untaught(self, pool: Pool) -> Learner:
        """A new learner, fitted to the rows held."""
        learner = self._factory()
        learner.pool = pool  # also for a `fit` that does not call its base
        learner.fit(learner.pool)
        return learner

    def _snapshot(self, learner: Learner) -> None:
        if (snapshot := learner.snapshot()) is None:
            return
        self._marks.append(self._taught)
        self._snapshots.append(snapshot)
        aged = len(self._marks) - RECENT_SNAPSHOTS - 1
        if aged > 0 and self._marks[aged].lessons % SNAPSHOT_SPACING:
            del self._marks[aged], self._snapshots[aged]

    def save(self, pool: Callable[[], Pool]) -> Saved | None:
        """The first snapshot and the last few, or None if fitting anew would give the same.

        Raises `ArchiveError` for a user's learner that has carried its model through a stream.
        """
        self.unsaved_lessons = 0
        if self._stored is not None:
            return [(mark.lesson, mark.lessons) for mark in self._marks], self._stored
        count = len(self._marks)
        kept = [at for at in range(count) if at == 0 or at >= count - RECENT_SNAPSHOTS]
        learners = [self._snapshots[at] for at in kept]
        try:
            if learners:
                marks = [(self._marks[at].lesson, self._marks[at].lessons) for at in kept]
                return marks, archive.dumps(learners, _given(pool()))
        except ArchiveError:
            pass
        if any(isinstance(x, StreamLearner) and x.pool.stream for x in (self._learner, *learners)):
            raise ArchiveError("the learner's model cannot be stored")
        return None

    def restore(self, saved: Saved | None) -> None:
        """The archive is read only once a ranking is asked for."""
        self.clear()
        if saved:
            self._marks, self._stored = [Progress(*mark) for mark in saved[0]], saved[1]


def _given(pool: Pool) -> dict[str, object]:
    return {"pool": pool, "forest": pool.forest}


def _to_teach(held: Fitted, ids: list[int], how: How) -> list[int]:
    """Most rows of an episode look ordinary, and would only mislead the learner. All that a
    condition covers would drown the rows that were judged one by one."""
    if how is How.CONDITION:
        rng = generator(held.pool.seed, "taught", ids[0])
        chosen = rng.choice(len(ids), min(len(ids), TAUGHT_OF_A_GROUP), replace=False)
        return [ids[place] for place in chosen]
    if not (episodes := held.episodes):
        return ids
    return list(held.ids[episodes.most_novel(held.ids.searchsorted(ids))].tolist())

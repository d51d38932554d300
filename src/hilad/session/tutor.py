"""Keep a learner in step with the history, as late as possible, and take it back on undo."""

import numpy as np

from hilad.compute import Ints
from hilad.learners.base import Arrival, Learner, StreamLearner
from hilad.learners.registry import Factory
from hilad.session.history import History
from hilad.session.holding import Holding

RECENT_CHECKPOINTS = 4
CHECKPOINT_SPACING = 64


class Tutor:
    def __init__(self, factory: Factory, history: History, holding: Holding) -> None:
        self._factory, self._history, self._holding = factory, history, holding
        self._learner: Learner | None = None
        self._taught = 0
        self._checkpoints: list[tuple[int, Learner]] = []  # by the number of lessons taught

    def learner(self) -> Learner:
        """The learner after every lesson that stands."""
        lessons = self._history.lessons
        if self._learner is not None and self._taught == len(lessons):
            return self._learner
        # Taken out while it works, so that a failure leaves no half-taught learner behind.
        learner, self._learner = self._learner or self._restart(), None
        for lesson in lessons[self._taught :]:
            rows = self._holding.positions(list(lesson))
            learner.learn(rows, np.array(list(lesson.values())))
            self._taught += 1
            self._checkpoint(learner)
        self._learner = learner
        return learner

    def rewind(self, lesson: int) -> None:
        """A lesson changed or went. With no checkpoint before it, the learner is fitted anew."""
        self._checkpoints = [entry for entry in self._checkpoints if entry[0] <= lesson]
        if lesson < self._taught or not self._checkpoints:
            self._learner = None

    def admit(self, arrival: Arrival) -> None:
        """Follow the holding as it grows. Call `learner` before it does."""
        self._checkpoints = []
        if isinstance(self._learner, StreamLearner):
            self._learner.admit(arrival)
        else:
            self._learner = None

    def retain(self, kept: Ints) -> None:
        self._checkpoints = []
        if isinstance(self._learner, StreamLearner):
            self._learner.retain(self._holding.pool, kept)
            self._checkpoint(self._learner)
        else:
            self._learner = None

    def _restart(self) -> Learner:
        if self._checkpoints and (learner := self._checkpoints[-1][1].snapshot()):
            self._taught = self._checkpoints[-1][0]
            return learner
        learner, self._taught = self._factory(), 0
        learner.pool = self._holding.pool  # also for a `fit` that does not call its base
        learner.fit(self._holding.pool)
        self._checkpoint(learner)
        return learner

    def _checkpoint(self, learner: Learner) -> None:
        if (snapshot := learner.snapshot()) is None:
            return
        self._checkpoints.append((self._taught, snapshot))
        if len(self._checkpoints) > RECENT_CHECKPOINTS + 1:
            aged = -RECENT_CHECKPOINTS - 1
            if self._checkpoints[aged][0] % CHECKPOINT_SPACING:
                del self._checkpoints[aged]

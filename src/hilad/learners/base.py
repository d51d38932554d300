"""The learner protocol. It is public: subclass `Learner` to put your own through the same loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Floats, Ints, top
from hilad.ensembles.forest import Forest, Leaves
from hilad.features.encoder import Features

Memo = Callable[[str, Callable[[], NDArray[Any]]], NDArray[Any]]


def no_memo(name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    return compute()


@dataclass(frozen=True)
class Pool:
    """All that a learner is told about the rows held. It holds no labels."""

    features: Features
    """The rows held, labelled ones too, in order of id. Learners name them by position."""
    background: Features
    """What rows are like in general: `features` itself, or a uniform sample of a stream or scan."""
    forest: Forest
    """The paper's isolation forest, which the drift test watches and renews."""
    seed: int
    stream: bool = False
    memo: Memo = no_memo
    """`memo(name, compute)` gives `compute()`, kept in the session file if there is one. It is for
    costly arrays that depend on this pool alone."""
    population: int | None = None
    """How many rows a scan scores in each pass, which a learner may want to budget for."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"memo": no_memo}  # a session file does not travel


@dataclass(frozen=True)
class Arrival:
    """Rows that join a stream's pool."""

    pool: Pool
    """The rows held before, followed by the new ones; the background and forest are up to date."""
    window: Features
    """The new rows alone."""
    leaves: Leaves
    """Where they fall in `pool.forest`."""
    replaced: tuple[int, ...]
    """The trees that the drift policy just replaced. Empty means: keep the model."""
    number: int
    """How many windows came before. Use it to seed any new randomness."""


class Answer(NamedTuple):
    """One human decision."""

    rows: int  # how many it covers
    finds: int  # 1 or 0, or for imported labels the number of anomalies among them
    drawn: bool = False  # at random, for an audit, so that a miss is not the learner's


class Lesson(NamedTuple):
    """The verdicts of one update, and the answers that they came from."""

    rows: Ints
    anomaly: Bools
    answers: list[Answer]


class Round(NamedTuple):
    """What the loop asks a learner to propose."""

    size: int
    allowed: Bools
    scope: Bools | None = None
    """The rows that the review keeps to, which include all that are allowed. It is the same object
    for as long as it holds, so that a shortlist can be kept for it."""
    pending: Ints = np.empty(0, np.int64)
    """Rows that are being asked already, as of other reviewers."""
    jointly: bool = True
    """Whether the rows will be answered together. If not, they are candidates to choose from."""


class Learner(ABC):
    """Ranks rows, and learns from verdicts, whether it asked for them or not.

    The loop builds one with no arguments, calls `fit` once, then `learn` once per answer or batch.
    Results must depend only on those calls, never on which reading methods ran in between. On a
    stream, the loop fits a new one for each window and repeats the lessons; see `StreamLearner`.
    """

    pool: Pool
    probit: ClassVar[bool] = False
    """Whether a score is the probit of the row's chance, so that its level tells something."""

    def fit(self, pool: Pool) -> None:
        """Study the unlabelled rows."""
        self.pool = pool

    @abstractmethod
    def learn(self, rows: Ints, anomaly: Bools) -> None:
        """Take verdicts on the rows at these positions. No row is told twice."""

    def study(self, lesson: Lesson) -> None:
        """What the loop calls. Override it to know that one answer covered many rows."""
        self.learn(lesson.rows, lesson.anomaly)

    @abstractmethod
    def score(self, features: Features) -> Floats:
        """One score for each of any rows, whatever the others. Higher is more anomalous."""

    def scores(self) -> Floats:
        """The scores of the pool's rows. The loop does not change the array."""
        return self.score(self.pool.features)

    def scores_at(self, rows: Ints) -> Floats:
        """The scores of a few of the pool's rows."""
        return self.scores()[rows]

    def held_out_scores(self, rows: Ints) -> Floats:
        """What each of these labelled rows would score without its own verdict, or nearly."""
        return self.scores_at(rows)

    def propose(self, count: int, allowed: Bools) -> Ints:
        """Positions of the next `count` rows to ask about, best first, or all that are allowed."""
        return top(self.scores(), count, allowed)

    def propose_round(self, asked: Round) -> Ints:
        """What the loop calls. Override it to know more than `propose` is told."""
        return self.propose(asked.size, asked.allowed)

    def priorities(self) -> Floats:
        """How much each of the pool's rows deserves a place in a stream's memory."""
        return self.scores()

    def scorer(self) -> Callable[[Features], Floats]:
        """`score` as it is now, whatever is learned later. A scan pickles it for each task."""
        return (self.snapshot() or deepcopy(self)).score

    def relevance(self) -> Floats | None:
        """How much each leaf of `pool.forest` speaks for an anomaly, if leaves are weighed."""
        return None

    def snapshot(self) -> Self | None:
        """A copy that later lessons leave as it is. With None, undo fits anew and replays.

        The loop takes one after every lesson, and keeps the last few and every 64th, so it must be
        quick and small. Once the loop goes back to a snapshot, it drops all later ones.
        """
        return None


class StreamLearner(Learner):
    """A learner that carries its model from window to window."""

    @abstractmethod
    def admit(self, arrival: Arrival) -> None:
        """Take `arrival.pool` as the pool. The loop drops all earlier snapshots."""

    @abstractmethod
    def retain(self, pool: Pool, kept: Ints) -> None:
        """Take `pool` as the pool: row i was at `kept[i]`. It follows each `admit`, and keeps
        every labelled row."""

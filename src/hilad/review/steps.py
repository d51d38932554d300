"""What a reviewer sends, and a step as their desk tells of it and keeps it in the session file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from hilad.session.events import Request
from hilad.session.steps import Action
from hilad.session.team import Seat


@dataclass(frozen=True)
class Answer:
    """A note of None keeps the one that the row has, and so does a tag, unless the verdict changes.

    Attributes:
        copies_up_to: also answer for the row's exact copies up to this id, which is the last that
            its card told of.
        ends: also answer for the readings from the first of these ids to the second.
        group: whether to change all the rows that the row's standing verdict covers. By default,
            only if it is an episode's.
        seen: its card's. By default, that of the desk's last card for this row.
    """

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    id: int
    verdict: Literal["anomaly", "nominal", "skip"]
    note: str | None = None
    tag: str | None = None
    copies_up_to: int | None = None
    ends: tuple[int, int] | None = None
    group: bool | None = None
    seen: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Mark:
    """A verdict on one row of a list, or one that settles a disagreement."""

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    id: int
    verdict: Literal["anomaly", "nominal"]
    note: str | None = None
    tag: str | None = None
    seen: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Step:
    """What was saved at once, and is undone at once: an answer, or marks that begin with it."""

    action: int
    answer: Answer
    text: str
    marks: tuple[Mark, ...] = ()
    where: str | None = None  # the condition that chose the rows; the answer's is the first
    event: int = field(default=0, compare=False)  # `action`, or the number of its undo

    def memo(self, seat: str) -> dict[str, Any]:
        answer, marks = _given(self.answer), list(map(_given, self.marks))
        kept = {"seat": seat, "text": self.text, "answer": answer, "marks": marks}
        return {name: value for name, value in (kept | {"where": self.where}).items() if value}

    @classmethod
    def recalled(cls, number: int, action: Action, event: int) -> "Step":
        memo = memo_of(action)
        assert memo
        ends, marks = memo["answer"].get("ends"), tuple(Mark(**m) for m in memo.get("marks", ()))
        answer, text = Answer(**memo["answer"] | {"ends": ends and tuple(ends)}), memo["text"]
        if marks and (more := len(action.ids) - len({mark.id for mark in marks})):
            text += f", covering {more:,} more"
        return cls(number, answer, text, marks, memo.get("where"), event)


def memo_of(action: Action) -> dict[str, Any] | None:
    """None for a step that was taken at no desk."""
    return action.request and action.request.memo


def _given(sent: Answer | Mark) -> dict[str, Any]:
    return {name: v for name, v in vars(sent).items() if v is not None and name != "seen"}


@dataclass(frozen=True)
class OwnSteps:
    """The steps that a seat can undo and redo: those that its reviewer took at a desk.

    Attributes:
        launch: the session's version at the launch, if the name is only a login's. Several people
            may share that, so later steps are one's own only if they were taken at this seat.
    """

    seat: Seat
    launch: int | None

    def to_undo(self) -> Step | None:
        return self._first(self.seat.team.steps.undoable(self.seat.who))

    def to_redo(self) -> Step | None:
        return self._first(self.seat.team.steps.redoable(self.seat.who))

    def _first(self, steps: Iterable[tuple[int, Action]]) -> Step | None:
        for number, action in steps:
            if (memo := memo_of(action)) and action.who == self.seat.who:
                earlier = self.launch is None or self._first_taken(number, action) <= self.launch
                if earlier or memo.get("seat") == self.seat.holder.seat:
                    return self.at(number)
        return None

    def _first_taken(self, number: int, action: Action) -> int:
        while action.redoes:
            number, action = self.seat.team.steps.concerned(action.redoes)
        return number

    def at(self, event: int) -> Step:
        """The step that an event gave or took back."""
        return Step.recalled(*self.seat.team.steps.concerned(event), event)

    def requested(self, key: str | None) -> Step | None:
        event = self.seat.team.steps.carried_out(self.seat.who, key)
        return self.at(event) if event else None

    def request(self, step: Step, key: str | None) -> Request:
        return Request(key, step.memo(self.seat.holder.seat))

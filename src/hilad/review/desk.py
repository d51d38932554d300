"""One analyst's place at a session that others may be writing to as well."""

from dataclasses import dataclass
from typing import Any, Literal

from hilad.errors import InputError
from hilad.review.cards import Card, CardMaker
from hilad.review.history import by_id
from hilad.review.progress import progress
from hilad.review.series import covered
from hilad.session import Session
from hilad.table.schema import unknown_column
from hilad.verdicts import word


@dataclass(frozen=True)
class Answer:
    """A note or tag of None keeps the one that the row has.

    Attributes:
        copies_up_to: also answer for the row's exact copies up to this id, which is the last that
            its card told of.
        ends: also answer for the readings from the first of these ids to the second. Without
            them, a new verdict on an episode's row covers what the one before it did.
    """

    id: int
    verdict: Literal["anomaly", "nominal", "skip"]
    note: str | None = None
    tag: str | None = None
    copies_up_to: int | None = None
    ends: tuple[int, int] | None = None


@dataclass(frozen=True)
class Step:
    """An answer that was saved."""

    action: int
    answer: Answer
    text: str


class Desk:
    """Like its session, it serves one thread at a time."""

    def __init__(self, session: Session, *, name: str, entity: str | None = None) -> None:
        if entity is not None and len(session.ids) and entity not in session.schema:
            raise unknown_column(entity, session.schema.names, " for --entity")
        self.session, self.name = session, name
        self._cards = CardMaker(session, entity)
        self._steps: list[Step] = []

    def card(self, row: int | None = None) -> Card | None:
        """This row's card, or that of the next in the queue if there is one."""
        rows = self.session.next() if row is None else [row]
        return self._cards.card(rows[0], by_id(self.session)) if rows else None

    def progress(self) -> dict[str, Any]:
        # The version is read first, so that a change made meanwhile shows as a newer one.
        own = {"version": self.session.version, "name": self.name, "undo": self.last_step}
        return progress(self.session) | own

    @property
    def last_step(self) -> Step | None:
        return self._steps[-1] if self._steps else None

    def answer(self, answer: Answer) -> Step:
        """Save an answer. Sent twice running, as after a lost reply, it counts once."""
        session, row, last = self.session, answer.id, self.last_step
        if last and last.answer == answer and self._stands(last):
            return last
        copies = []
        if answer.copies_up_to is not None:
            copies = [copy for copy in session.copies(row) if copy <= answer.copies_up_to]
        verdicts = by_id(session)
        earlier, rows, episode = verdicts.get(row), f"row {row}", []
        if answer.ends:
            episode = covered(session, row, answer.ends, verdicts)
        elif earlier and earlier.lead == row:
            episode = [other for other in session.episode(row) if other != row]
        if episode:
            rows += f" and its episode of {len(episode) + 1:,} readings"
        if copies:
            rows += f" and its {len(copies):,} copies" if copies[1:] else " and its copy"
        ids = list(dict.fromkeys([row, *copies, *episode]))
        if answer.verdict == "skip":
            if earlier:
                raise InputError(f"row {row} is already labelled {word(earlier.anomaly)}")
            action, text = session.skip(ids), f"{rows} skipped"
        else:
            action = session.label(ids, answer.verdict, note=answer.note, tag=answer.tag)
            text = f"{rows} as {answer.verdict}"
            if earlier and word(earlier.anomaly) != answer.verdict:
                text += f" ({earlier.who} had said {word(earlier.anomaly)})"
        self._steps.append(Step(action, answer, text))
        return self._steps[-1]

    def _stands(self, step: Step) -> bool:
        if step.answer.verdict == "skip":
            return step.answer.id in self.session.skipped
        verdict = by_id(self.session).get(step.answer.id)
        return verdict is not None and verdict.action == step.action

    def undo(self, action: int | None = None) -> Step:
        """Take back this desk's last answer, never another's. Given `action`, only that one."""
        step = self.last_step
        if step is None:
            raise InputError("nothing has been answered here yet, so there is nothing to undo")
        if action not in (None, step.action):
            raise InputError(f"the last answer is now {step.text}; undo again to take that back")
        try:
            self.session.undo(step.action)
        except InputError:
            self._steps.pop()
            raise InputError(f"{step.text} was already undone elsewhere") from None
        return self._steps.pop()

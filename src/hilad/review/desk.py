"""One analyst's place at a session that others may be writing to as well."""

import hashlib
import shlex
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from hilad.errors import InputError
from hilad.review.cards import Card, CardMaker, Copies
from hilad.review.entity import Timeline
from hilad.review.entity_index import EntityIndex
from hilad.review.history import by_id, full_standing, group
from hilad.review.progress import progress
from hilad.review.rulebook import Rulebook
from hilad.review.series import covered
from hilad.session import Session
from hilad.session.answers import MOST_ASKED
from hilad.session.slices import Where
from hilad.table.schema import counted, unknown_column
from hilad.verdicts import word

KEPT_REQUESTS = 1024


@dataclass(frozen=True)
class Answer:
    """A note of None keeps the one that the row has, and so does a tag, unless the verdict changes.

    Attributes:
        copies_up_to: also answer for the row's exact copies up to this id, which is the last that
            its card told of.
        ends: also answer for the readings from the first of these ids to the second.
        group: whether to change all the rows that the row's standing verdict covers. By default,
            only if it is an episode's.
    """

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    id: int
    verdict: Literal["anomaly", "nominal", "skip"]
    note: str | None = None
    tag: str | None = None
    copies_up_to: int | None = None
    ends: tuple[int, int] | None = None
    group: bool | None = None


@dataclass(frozen=True)
class Mark:
    """A verdict on one row of a list."""

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    id: int
    verdict: Literal["anomaly", "nominal"]
    note: str | None = None
    tag: str | None = None


@dataclass(frozen=True)
class Step:
    """What was saved at once, and is undone at once: an answer, or marks that begin with it."""

    action: int
    answer: Answer
    text: str
    marks: tuple[Mark, ...] = ()
    where: str | None = (
        None  # the condition that chose the rows, of which the answer's is the first
    )


class Desk:
    """Like its session, it serves one thread at a time: whichever holds `turn`.

    `rulebook` and `timeline` can take long, so they take `turn` themselves, and only for moments.
    """

    def __init__(
        self, session: Session, *, name: str, entity: str | None = None, where: Where | None = None
    ) -> None:
        self.session, self.name, self._entity = session, name, entity
        if error := self._unknown_entity():
            raise error
        self.turn = threading.RLock()
        self.rulebook = Rulebook(session, self.turn)
        self._cards, self._entities = CardMaker(session, entity), EntityIndex(session, self.turn)
        self._steps: list[Step] = []
        self._done: dict[str, Step] = {}  # by the key of the request
        self.keep_to(where)

    def _unknown_entity(self) -> InputError | None:
        """A stream has no columns to check the name against until its first row comes."""
        session = self.session
        if self._entity is None or not session.arrived:
            return None
        names = (session.schema if session.has_schema else next(session.arrivals())[1].schema).names
        return (
            None if self._entity in names else unknown_column(self._entity, names, " for --entity")
        )

    def keep_to(self, where: Where | None) -> None:
        """Deal only the rows that meet a condition, or with None all."""
        if where is not None:
            self.session.next(0, where=where)  # which refuses a bad one
        self.where = where

    # Looking

    def queue(self, count: int = 1, where: Where | None = None) -> list[int]:
        """An audit's rows go first, unless `where` asks for others than the desk's own."""
        if where is None and (drawn := self.session.audit_queue):
            return drawn[:count]
        return self.session.next(count, where=self.where if where is None else where)

    def card(self, row: int | None = None, *, wait: bool = True) -> Card | None:
        """This row's card, or that of the next in the queue if there is one.

        When a scan's queue is empty it searches on. Unless to `wait`, it has no card meanwhile.
        """
        session = self.session
        if not (rows := self.queue() if row is None else [row]):
            if self.where is None:  # a slice is searched when it is asked for
                session.scanner.replenish()
            session.scanner.take_in(wait=wait)
            if not (rows := self.queue()):
                return None
        card = self._cards.card(rows[0], by_id(session))
        copies = self._copies(card.id) if card.copies.count else []
        return replace(
            card,
            standing=full_standing(session, card.id),
            copies=Copies(len(copies), max(copies, default=None)),
            entity=self._widened(card, wait=False),
        )

    def timeline(self, row: int) -> Timeline | None:
        """A card's `entity` where that was `pending`."""
        with self.turn:
            card = self._cards.card(row, by_id(self.session))
        return self._widened(card, wait=True)

    def _widened(self, card: Card, *, wait: bool) -> Timeline | None:
        telling = [cell.name for cell in card.columns if cell.telling]
        return card.entity and self._entities.widened(card.entity, card.id, telling, wait=wait)

    def _copies(self, row: int) -> list[int]:
        """One that was skipped stays so."""
        return sorted(set(self.session.copies(row)).difference(self.session.skipped))

    def progress(self) -> dict[str, Any]:
        session, path, unknown = self.session, self.session.path, self._unknown_entity()
        own = {  # read first, so that a change made meanwhile shows as a newer version
            "version": session.version,
            "activity": self.activity,
            "name": self.name,
            "identity": _digest(path.resolve() if path else id(session)),
            "resume": path and f"hilad review {shlex.quote(str(path.absolute()))}",
            "undo": self.last_step,
            "where": self.where and str(self.where),
            "searching": session.scanner.searching,
            "troubles": [
                *session.scanner.notices,
                *([str(unknown)] if unknown else []),
            ],
        }
        return progress(session, self.where) | own

    @property
    def activity(self) -> str:
        """Changes with those parts of `progress` that the session's version does not cover."""
        scanner = self.session.scanner
        return _digest((scanner.searching, scanner.notices, str(self.where)))

    @property
    def last_step(self) -> Step | None:
        return self._steps[-1] if self._steps else None

    # Telling

    def once(self, key: str | None, act: Callable[[], Step]) -> Step:
        """Act, unless the request with this key has been carried out and its reply was lost."""
        if key is None:
            return act()
        if key not in self._done:
            self._done[key] = act()
            if len(self._done) > KEPT_REQUESTS:
                del self._done[next(iter(self._done))]
        return self._done[key]

    def saved(self, step: Step) -> Step:
        """Make a step the one that `undo` takes back."""
        self._steps.append(step)
        return step

    def answer(self, answer: Answer) -> Step:
        """Save an answer. Sent twice running, it counts once."""
        session, row, last = self.session, answer.id, self.last_step
        if last and last.answer == answer and not (last.marks or last.where) and self._stands(last):
            return last
        copies = []
        if answer.copies_up_to is not None:
            copies = [copy for copy in self._copies(row) if copy <= answer.copies_up_to]
        verdicts = by_id(session)
        earlier, rows, others = verdicts.get(row), f"row {row}", []
        if answer.ends:
            others = covered(session, row, answer.ends, verdicts)
        elif earlier and answer.group:
            others = group(earlier, verdicts)
        elif earlier and answer.group is None and earlier.lead == row:
            others = [other for other in session.episode(row) if other != row]
        if others and answer.group and not answer.ends:
            rows += f" and the {counted(len(others), 'row')} answered with it"
        elif others:
            rows += f" and its episode of {len(others) + 1:,} readings"
        if copies:
            rows += f" and its {len(copies):,} copies" if copies[1:] else " and its copy"
        ids = list(dict.fromkeys([row, *copies, *others]))
        if answer.verdict == "skip":
            if earlier:
                raise InputError(f"row {row} is already labelled {word(earlier.anomaly)}")
            return self.saved(Step(session.skip(ids), answer, f"{rows} skipped"))
        action = session.label(ids, answer.verdict, note=answer.note, tag=answer.tag)
        text = f"{rows} as {answer.verdict}"
        if earlier and word(earlier.anomaly) != answer.verdict:
            text += f" ({earlier.who} had said {word(earlier.anomaly)})"
        return self.saved(Step(action, answer, text))

    def answer_each(self, marks: Sequence[Mark], *, cover: bool = False) -> Step:
        """Save a list's verdicts as one step. With `cover`, each covers its copies and episode."""
        if not 0 < len(marks) <= 10 * MOST_ASKED:
            raise InputError(f"give from 1 to {10 * MOST_ASKED:,} verdicts at once")
        session, ids = self.session, [mark.id for mark in marks]
        remarks = {
            mark.id: {n: text for n in ("note", "tag") if (text := getattr(mark, n)) is not None}
            for mark in marks
        }
        verdicts = [mark.verdict for mark in marks]
        action = session.label(
            ids, verdicts, copies=cover, episodes=cover, how="asked", remarks=remarks
        )
        kinds = (v for v in ("anomaly", "nominal") if v in verdicts)
        text = " and ".join(f"{counted(verdicts.count(v), 'row')} as {v}" for v in kinds)
        if more := sum(verdict.action == action for verdict in session.labels) - len(set(ids)):
            text += f", covering {more:,} more"
        return self.saved(Step(action, Answer(**vars(marks[0])), text, tuple(marks)))

    def answer_all(
        self,
        where: Where,
        verdict: Literal["anomaly", "nominal"],
        expected: int,
        **remarks: str | None,
    ) -> Step:
        """One verdict for the unlabelled rows that meet a condition, if they are still so many."""
        if not (covered := self.session.matching(where)):
            raise InputError("no unlabelled row meets that condition")
        action = self.session.label_where(where, verdict, expected=expected, **remarks)
        text = f"{counted(expected, 'row')} as {verdict}, where {covered.text}"
        return self.saved(
            Step(action, Answer(int(covered.ids[0]), verdict), text, where=covered.text)
        )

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

    def bring_more(self) -> None:
        """Queue the rows of a stream's partly filled window, or search a scan's other rows."""
        if self.session.waiting:
            self.session.flush()
        self.session.scanner.replenish(asked=True)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]

"""One analyst's place at a session that others may be writing to as well."""

import hashlib
import shlex
import threading
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self, TypeVar

from hilad.errors import InputError
from hilad.review.cards import Card, CardMaker
from hilad.review.cells import ListedRow
from hilad.review.entity import Timeline
from hilad.review.entity_index import EntityIndex
from hilad.review.history import Entry, Page, standing
from hilad.review.progress import progress
from hilad.review.reach import answered_rows, changed_rows
from hilad.review.rulebook import Rulebook
from hilad.review.steps import Answer, Mark, OwnSteps, Step
from hilad.session import Session
from hilad.session.answers import MOST_ASKED, login_name
from hilad.session.claims import Purpose
from hilad.session.events import Request
from hilad.session.slices import Where
from hilad.session.team import among
from hilad.table.schema import counted, unknown_column
from hilad.verdicts import word

Rows = TypeVar("Rows", bound=Page[ListedRow] | Timeline)


@dataclass(frozen=True)
class Dealt(Card):
    """A card as one reviewer is shown it."""

    seen: int  # the session's version, which the answer brings back
    open_for: str | None  # who else has the row open


class Desk:
    """Like its session, it serves one thread at a time: whichever holds `turn`.

    `once` takes `turn` itself. So do `rulebook` and `timeline`, which can take long, for moments.
    """

    def __init__(
        self,
        session: Session,
        *,
        name: str,
        entity: str | None = None,
        where: Where | None = None,
        who: str | None = None,
    ) -> None:
        self.session, self.name, self._entity = session, name, entity
        if error := self._unknown_entity():
            raise error
        self.turn, self._launch = threading.RLock(), session.version
        self.rulebook = Rulebook(session, self.turn)
        self._cards, self._entities = CardMaker(session, entity), EntityIndex(session, self.turn)
        self.keep_to(where)
        self._sit(who, None)

    def beside(self, seat: str, invited: str | None = None) -> Self:
        """The desk of another page, or of an invited reviewer. It takes turns with this one."""
        other = copy(self)
        other._sit(invited or (self.who if self.named else None), seat)
        other.invited = invited is not None
        return other

    def _sit(self, who: str | None, seat: str | None) -> None:
        self.seat = self.session.team.seat(login_name() if who is None else who, seat)
        self.who, self.named, self.invited = self.seat.who, who is not None, False
        self._own = OwnSteps(self.seat, None if self.named else self._launch)
        self._shown: dict[int, int] = {}  # by row, the version at which it was last on a card

    def _unknown_entity(self) -> InputError | None:
        """A stream has no columns to check the name against until its first row comes."""
        session = self.session
        if self._entity is None or not session.arrived:
            return None
        names = (session.schema if session.has_schema else next(session.arrivals())[1].schema).names
        if self._entity in names:
            return None
        return unknown_column(self._entity, names, " for --entity")

    def keep_to(self, where: Where | None) -> None:
        """Deal only the rows that meet a condition, or with None all."""
        if where is not None:
            self.session.next(0, where=where)  # which refuses a bad one
        self.where = where

    # Looking

    def warm_up(self) -> None:
        """Compile and fit now, with no claim on a row."""
        for row in self.session.next(where=self.where):
            self._cards.card(row)

    def queue(
        self,
        count: int = 1,
        where: Where | None = None,
        purpose: Purpose = "card",
        after: Step | None = None,
    ) -> list[int]:
        """Claim the next rows. An audit's go first, unless `where` asks for others."""
        usual = self.seat.queue(self.where if where is None else where)

        def rows(count: int, without: list[int]) -> list[int]:
            drawn = among(self.session.audit_queue if where is None else [])
            return drawn(count, without) or usual(count, without)

        return self.seat.deal(count, rows, purpose, after.event if after else None)

    def card(
        self, row: int | None = None, *, wait: bool = True, after: Step | None = None
    ) -> Dealt | None:
        """This row's card, or that of the next in the queue if there is one.

        When a scan's queue is empty it searches on. Unless to `wait`, it has no card meanwhile.
        """
        session = self.session
        if row is not None:
            self.seat.hold(self.seat.reach(row), after.event if after else None)
            return self._dealt(row)
        if not (rows := self.queue(after=after)):
            if self.where is None:  # a slice is searched when it is asked for
                session.scanner.replenish()
            session.scanner.take_in(wait=wait)
            rows = self.queue(after=after)
        return self._dealt(rows[0]) if rows else None

    def _dealt(self, row: int) -> Dealt:
        with self.session.steady():
            seen, withheld = self.session.version, self.seat.withheld()
            card = self._cards.card(row, withheld)
            card = replace(card, entity=self._widened(card, withheld, wait=False))
        self._shown[row] = seen
        return Dealt(**vars(card), seen=seen, open_for=self.open_for(row))

    def blinded(self, make: Callable[[], Rows]) -> Rows:
        """Rows, with no trace of the verdicts that await this reviewer's second one."""
        with self.session.steady(), self.session.blind_to(withheld := self.seat.withheld()):
            return _without(withheld, make())

    def standing(self, row: int) -> Entry | None:
        """What a card's row has by now. Once told, that counts as seen."""
        session, version = self.session, self.session.version
        if row in session.team.steps.changed_since(self._shown.get(row, version)):
            self._shown[row] = version
        return None if row in self.seat.withheld() else standing(session, row)

    def open_for(self, row: int) -> str | None:
        return self.session.team.claims.of_others(self.seat.holder).get(row)

    def timeline(self, row: int) -> Timeline | None:
        """A card's `entity` where that was `pending`."""
        with self.turn:
            card = self._cards.card(row, withheld := self.seat.withheld())
        return self._widened(card, withheld, wait=True)

    def _widened(self, card: Card, withheld: set[int], *, wait: bool) -> Timeline | None:
        telling = [cell.name for cell in card.columns if cell.telling]
        whole = card.entity and self._entities.widened(card.entity, card.id, telling, wait=wait)
        return whole and _without(withheld, whole)

    def progress(self) -> dict[str, Any]:
        with self.session.steady():
            return self._own_progress() | progress(self.session, self.where, self.seat.withheld())

    def _own_progress(self) -> dict[str, Any]:
        session, path, unknown = self.session, self.session.path, self._unknown_entity()
        # Read first, so that a change made meanwhile shows as newer.
        activity, others = self.activity, self.seat.others()
        again = path and [
            "hilad",
            "review",
            str(path.absolute()),
            *["--who", self.who] * self.named,
        ]
        return {
            "version": session.version,
            "activity": activity,
            "name": self.name,
            "identity": _digest((path.resolve() if path else id(session), self.who)),
            "resume": again and shlex.join(again),
            "who": self.who,
            "named": self.named,
            "invited": self.invited,
            "colleagues": sorted({who for who, _ in others} - {self.who}),
            "open_elsewhere": bool(others),
            "undo": self._own.to_undo(),
            "redo": self._own.to_redo(),
            "where": self.where and str(self.where),
            "searching": session.scanner.searching,
            "troubles": [*session.scanner.notices, *([str(unknown)] if unknown else [])],
        }

    @property
    def activity(self) -> str:
        """Changes with those parts of `progress` that the session's version does not cover."""
        scanner, team = self.session.scanner, self.session.team
        claims = sorted(
            (c.holder, c.since) for c in team.claims.live() if c.holder != self.seat.holder
        )
        return _digest(
            (scanner.searching, scanner.notices, str(self.where), claims, team.second_review)
        )

    # Telling. Each step takes its request's key last.

    def once(self, key: str | None, act: Callable[[str | None], Step]) -> Step:
        """Act, unless the request with this key has been carried out, by whichever server."""
        with self.turn:
            try:
                return self._own.requested(key) or act(key)
            except InputError:
                if done := self._own.requested(key):  # just now, which is why the rows had changed
                    return done
                raise

    def _saved(self, event: int) -> Step:
        for row in self.session.team.steps.concerned(event)[1].ids:
            self._shown.pop(row, None)
        return self._own.at(event)

    def _seen(self, sent: Answer | Mark, second: bool = False) -> int:
        """Nothing can have changed for one who was to see no verdict, or who was shown no card."""
        now = self.session.version
        return now if second else self._shown.get(sent.id, now) if sent.seen is None else sent.seen

    def answer(self, answer: Answer, key: str | None = None) -> Step:
        """Save an answer, or raise `HeldBackError`. Sent twice running, it counts once."""
        session, row, last = self.session, answer.id, self._own.to_undo()
        if last and last.answer == answer and not (last.marks or last.where) and self._stands(last):
            return last
        second = row in self.seat.withheld()
        version, earlier = self._seen(answer, second), None if second else session.verdicts.get(row)
        ids, rows = answered_rows(session, answer, earlier, second)
        seen = dict.fromkeys([*ids, *changed_rows(session, answer, version)], version)
        session.team.hold_back(seen)
        text = f"{rows} skipped" if answer.verdict == "skip" else f"{rows} as {answer.verdict}"
        if earlier and answer.verdict == "skip":
            raise InputError(f"row {row} is already labelled {word(earlier.anomaly)}")
        if earlier and word(earlier.anomaly) != answer.verdict:
            text += f" ({earlier.who} had said {word(earlier.anomaly)})"
        terms: dict[str, Any] = {"who": self.who, "seen": seen}
        terms["request"] = self._own.request(Step(0, answer, text), key)
        if answer.verdict == "skip":
            return self._saved(session.skip(ids, **terms))
        terms |= {"note": answer.note, "tag": answer.tag, "blind": [row] * second}
        return self._saved(session.label(ids, answer.verdict, **terms))

    def answer_each(
        self, marks: Sequence[Mark], key: str | None = None, *, cover: bool = False
    ) -> Step:
        """Save a list's verdicts as one step. With `cover`, each covers its copies and episode."""
        if not 0 < len(marks) <= 10 * MOST_ASKED:
            raise InputError(f"give from 1 to {10 * MOST_ASKED:,} verdicts at once")
        ids, verdicts = [mark.id for mark in marks], [mark.verdict for mark in marks]
        remarks = {
            mark.id: {n: text for n in ("note", "tag") if (text := getattr(mark, n)) is not None}
            for mark in marks
        }
        kinds, withheld = (v for v in ("anomaly", "nominal") if v in verdicts), self.seat.withheld()
        text = " and ".join(f"{counted(verdicts.count(v), 'row')} as {v}" for v in kinds)
        event = self.session.label(
            ids,
            verdicts,
            copies=cover,
            episodes=cover,
            how="asked",
            remarks=remarks,
            who=self.who,
            seen={mark.id: self._seen(mark, mark.id in withheld) for mark in marks},
            blind=sorted(withheld.intersection(ids)),
            request=self._own.request(Step(0, Answer(**vars(marks[0])), text, tuple(marks)), key),
        )
        return self._saved(event)

    def answer_all(
        self,
        where: Where,
        verdict: Literal["anomaly", "nominal"],
        expected: int,
        key: str | None = None,
        **remarks: Any,
    ) -> Step:
        """One verdict for the unlabelled rows that meet a condition, if they are still so many."""
        if not (found := self.session.matching(where)):
            raise InputError("no unlabelled row meets that condition")
        text = f"{counted(expected, 'row')} as {verdict}, where {found.text}"
        step = Step(0, Answer(int(found.ids[0]), verdict), text, where=found.text)
        label = partial(
            self.session.label_where, who=self.who, request=self._own.request(step, key)
        )
        return self._saved(label(where, verdict, expected=expected, **remarks))

    def settle(self, mark: Mark, key: str | None = None) -> Step:
        step = Step(0, Answer(**vars(mark)), f"row {mark.id} settled as {mark.verdict}")
        settle = partial(
            self.session.team.settle, who=self.who, request=self._own.request(step, key)
        )
        return self._saved(
            settle(mark.id, mark.verdict, note=mark.note, tag=mark.tag, seen=mark.seen)
        )

    def _stands(self, step: Step) -> bool:
        if step.answer.verdict == "skip":
            return step.answer.id in self.session.skipped
        given = self.session.verdicts.get(step.answer.id)
        return given is not None and given.action == step.action

    def undo(self, action: int | None = None, key: str | None = None) -> Step:
        """Take back this reviewer's last answer, never another's. Given `action`, only that one."""
        if (step := self._own.to_undo()) is None:
            raise InputError("no answer of yours stands, so there is nothing to undo")
        if action not in (None, step.action):
            raise InputError(f"the last answer is now {step.text}; undo again to take that back")
        if not step.where:  # first, so that nobody is dealt its rows in between
            self.seat.hold(self.session.team.steps.concerned(step.action)[1].ids)
        self.session.undo(step.action, who=self.who, request=Request(key))
        return self._saved(self.session.team.steps.undone_at(step.action))

    def redo(self, action: int | None = None, key: str | None = None) -> Step:
        """Give again the answer that was undone last. Given `action`, only that one."""
        if (step := self._own.to_redo()) is None or action not in (None, step.action):
            raise InputError("you have answered since, or undone nothing; there is nothing to redo")
        event = self.session.redo(step.action, who=self.who, request=Request(key))
        return self._saved(event)

    def bring_more(self) -> None:
        """Queue the rows of a stream's partly filled window, or search a scan's other rows."""
        if self.session.waiting:
            self.session.flush()
        self.session.scanner.replenish(asked=True)


def _without(withheld: set[int], shown: Rows) -> Rows:
    rows = [replace(r, verdict=None, tag=None) if r.id in withheld else r for r in shown.rows]
    return replace(shown, rows=rows)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]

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
from hilad.review.cards import Card, CardMaker, Copies
from hilad.review.cells import ListedRow
from hilad.review.entity import Timeline
from hilad.review.entity_index import EntityIndex
from hilad.review.history import Entry, Page, by_id, full_standing
from hilad.review.progress import progress
from hilad.review.rulebook import Rulebook
from hilad.review.series import covered
from hilad.review.steps import Answer, Mark, OwnSteps, Step
from hilad.session import Session, Verdict
from hilad.session.answers import MOST_ASKED, login_name
from hilad.session.claims import Purpose
from hilad.session.events import Request
from hilad.session.slices import Where
from hilad.session.team import among
from hilad.table.schema import counted, unknown_column
from hilad.verdicts import word

PLAIN = "Nothing stands out."

Rows = TypeVar("Rows", bound=Page[ListedRow] | Timeline)


@dataclass(frozen=True)
class Dealt(Card):
    """A card as one reviewer is shown it."""

    seen: int  # the session's version, which the answer brings back
    second: bool  # another reviewer's verdict on it is withheld
    open_for: str | None  # who else has the row open


class Desk:
    """Like its session, it serves one thread at a time: whichever holds `turn`.

    `rulebook` and `timeline` can take long, so they take `turn` themselves, and only for moments.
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
        return (
            None if self._entity in names else unknown_column(self._entity, names, " for --entity")
        )

    def keep_to(self, where: Where | None) -> None:
        """Deal only the rows that meet a condition, or with None all."""
        if where is not None:
            self.session.next(0, where=where)  # which refuses a bad one
        self.where = where

    # Looking

    def warm_up(self) -> None:
        """Compile and fit now, with no claim on a row."""
        for row in self.session.next(where=self.where):
            self._cards.card(row, by_id(self.session))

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
        session, seen, withheld = self.session, self.session.version, self.seat.withheld()
        second, verdicts = (
            row in withheld,
            {v.id: v for v in session.labels if v.id not in withheld},
        )
        with session.blind_to(withheld):
            card = self._cards.card(row, verdicts)
        copies = self._copies(row, second) if card.copies.count or second else []
        similar = [other for other in card.similar if other.id not in withheld]
        card = replace(
            card,
            standing=None if second else full_standing(session, row),
            copies=Copies(len(copies), max(copies, default=None)),
            similar=similar,
            entity=self._widened(card, withheld, wait=False),
            probability=None if second else card.probability,
            # It may name a similar row's verdict.
            why=PLAIN if card.why and (second or similar != card.similar) else card.why,
        )
        self._shown[row] = seen
        return Dealt(**vars(card), seen=seen, second=second, open_for=self.open_for(row))

    def blinded(self, make: Callable[[], Rows]) -> Rows:
        """Rows, with no trace of the verdicts that await this reviewer's second one."""
        with self.session.blind_to(withheld := self.seat.withheld()):
            return _without(withheld, make())

    def standing(self, row: int) -> Entry | None:
        """What a card's row has by now. Once told, that counts as seen."""
        session, version = self.session, self.session.version
        if row in session.team.steps.changed_since(self._shown.get(row, version)):
            self._shown[row] = version
        return None if row in self.seat.withheld() else full_standing(session, row)

    def open_for(self, row: int) -> str | None:
        return self.session.team.claims.of_others(self.seat.holder).get(row)

    def timeline(self, row: int) -> Timeline | None:
        """A card's `entity` where that was `pending`."""
        with self.turn, self.session.blind_to(withheld := self.seat.withheld()):
            card = self._cards.card(row, by_id(self.session))
        return self._widened(card, withheld, wait=True)

    def _widened(self, card: Card, withheld: set[int], *, wait: bool) -> Timeline | None:
        telling = [cell.name for cell in card.columns if cell.telling]
        whole = card.entity and self._entities.widened(card.entity, card.id, telling, wait=wait)
        return whole and _without(withheld, whole)

    def _copies(self, row: int, second: bool) -> list[int]:
        """One that was skipped stays so."""
        return sorted(set(self.session.team.copies(row, second)).difference(self.session.skipped))

    def progress(self) -> dict[str, Any]:
        session, path, unknown = self.session, self.session.path, self._unknown_entity()
        again = [
            "hilad",
            "review",
            str(path and path.absolute()),
            *["--who", self.who] * self.named,
        ]
        own = {  # read first, so that a change made meanwhile shows as a newer version
            "version": session.version,
            "activity": self.activity,
            "name": self.name,
            "identity": _digest((path.resolve() if path else id(session), self.who)),
            "resume": path and shlex.join(again),
            "who": self.who,
            "named": self.named,
            "invited": self.invited,
            "colleagues": sorted({who for who, _ in self.seat.others()} - {self.who}),
            "open_elsewhere": bool(self.seat.others()),
            "undo": self._own.to_undo(),
            "redo": self._own.to_redo(),
            "where": self.where and str(self.where),
            "searching": session.scanner.searching,
            "troubles": [
                *session.scanner.notices,
                *([str(unknown)] if unknown else []),
            ],
        }
        return progress(session, self.where, self.seat.withheld()) | own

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
        version, earlier = self._seen(answer, second), None if second else by_id(session).get(row)
        ids, rows = self._cover(answer, earlier, second)
        seen = dict.fromkeys([*ids, *self._dropped(answer, version)], version)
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

    def _cover(
        self, answer: Answer, earlier: Verdict | None, second: bool
    ) -> tuple[list[int], str]:
        """The ids that an answer is for, and the same in words."""
        session, row = self.session, answer.id
        rows, copies, others = f"row {row}", [], []
        if answer.copies_up_to is not None:
            copies = [copy for copy in self._copies(row, second) if copy <= answer.copies_up_to]
        if answer.ends:
            others = covered(session, row, answer.ends, by_id(session))
        elif earlier and answer.group:
            others = session.team.answered_with(row)
        elif second or (earlier and answer.group is None and earlier.lead == row):
            others = [other for other in session.episode(row) if other != row]
        if others and answer.group and not answer.ends:
            rows += f" and the {counted(len(others), 'row')} answered with it"
        elif others:
            rows += f" and its episode of {len(others) + 1:,} readings"
        if copies:
            rows += f" and its {len(copies):,} copies" if copies[1:] else " and its copy"
        return list(dict.fromkeys([row, *copies, *others])), rows

    def _dropped(self, answer: Answer, seen: int) -> list[int]:
        """The rows that an answer's card promised to cover, and that have changed since."""
        session, row, promised = self.session, answer.id, set[int]()
        if not (changed := session.team.steps.changed_since(seen)):
            return []
        if (last := answer.copies_up_to) is not None:
            promised.update(copy for copy in session.copies(row, labelled=True) if copy <= last)
        if answer.ends:
            promised.update(covered(session, row, answer.ends, {}))
        if answer.group and (given := session.history(row)):
            group = given[-1].answer
            promised.update(r for r in changed if group in (v.answer for v in session.history(r)))
        return sorted(promised & changed)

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
        terms: dict[str, Any] = {
            "note": mark.note,
            "tag": mark.tag,
            "request": self._own.request(step, key),
        }
        event = self.session.team.settle(
            mark.id, mark.verdict, who=self.who, seen=mark.seen, **terms
        )
        return self._saved(event)

    def _stands(self, step: Step) -> bool:
        if step.answer.verdict == "skip":
            return step.answer.id in self.session.skipped
        return [given.action for given in self.session.history(step.answer.id)[-1:]] == [
            step.action
        ]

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

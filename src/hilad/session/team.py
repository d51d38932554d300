"""Several reviewers on one session: who gets which rows, second reviews and disagreements."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import takewhile
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hilad.compute import generator
from hilad.errors import InputError, SettingsError
from hilad.evidence import UNLABELLED, Evidence
from hilad.learners.base import Learner
from hilad.session import covering, opinions, telling
from hilad.session.answers import as_id, as_name, as_verdict
from hilad.session.claims import Claims, Holder, Purpose
from hilad.session.events import How, Request, Skipped
from hilad.session.invitations import Invitations
from hilad.session.opinions import Agreement, Disagreement
from hilad.session.roster import Roster
from hilad.session.slices import Where
from hilad.session.state import State
from hilad.session.steps import Steps

if TYPE_CHECKING:
    from hilad.session.session import Session

# Gives up to so many ids, in order, and none of these.
Queue = Callable[[int, list[int]], list[int]]


class Reviewer(NamedTuple):
    who: str
    answers: int  # that are not undone, corrections included
    open_rows: int
    invited: str | None  # when


class Team:
    """`session.team`. All that it knows is in the session file, if there is one."""

    def __init__(self, session: "Session", state: State) -> None:
        self.session, self._state, self.roster = session, state, Roster(state.log.location)
        self.invitations, self.claims = Invitations(self.roster), Claims(self.roster)
        seed = session.settings.seed
        self._lot = cache(lambda row: generator(seed, "second review", row).random())
        self._awaiting: tuple[object, list[int]] = None, []
        self._disputed: tuple[int, list[Disagreement]] = 0, []
        self._untaught: Learner | None = None

    def seat(self, who: str, name: str | None = None) -> "Seat":
        """A place at which a reviewer is dealt rows. Give its `name` to return to it."""
        name = secrets.token_hex(8) if name is None else name
        return Seat(self, Holder(as_name(who), name))

    @property
    def steps(self) -> Steps:
        return self._state.current().labels.steps

    def reviewers(self) -> list[Reviewer]:
        """All who have answered, have rows open or are invited, by name."""
        labels, invited = self._state.current().labels, self.invitations.all()
        given = {(v.who, v.answer) for row in labels.verdicts for v in labels.history(row)}
        answers, rows = Counter(who for who, _ in given), defaultdict[str, set[int]](set)
        for claim in self.claims.live():
            rows[claim.holder.who].update(claim.ids)
        names = sorted({*answers, *invited, *rows}, key=str.casefold)
        return [Reviewer(who, answers[who], len(rows[who]), invited.get(who)) for who in names]

    def hold_back(self, seen: Mapping[int, int]) -> None:
        """Raise `HeldBackError` if one of these rows has changed since its version."""
        telling.hold_back(self._state.current().labels, seen)

    def untouched(self, ids: list[int], version: int) -> bool:
        """Whether nobody has answered or skipped one of these rows since this version."""
        steps = self._state.latest().labels.steps.standing
        later = takewhile(lambda number: number > version, reversed(steps))
        return all(set(ids).isdisjoint(steps[number].ids) for number in later)

    # Second reviews

    @property
    def second_review(self) -> float:
        """The share of answers that go to another reviewer too, who is not shown the first."""
        return float(self.roster.option("second review") or 0)

    @second_review.setter
    def second_review(self, share: float) -> None:
        if not isinstance(share, Real) or not 0 <= share <= 1:
            raise SettingsError(f"the share for second review is from 0 to 1, not {share!r}")
        self.roster.set_option("second review", float(share))

    def awaiting_second(self, who: str | None = None) -> list[int]:
        """The rows that only one reviewer has judged and the lot fell on. With `who`, those that
        this reviewer could judge: another's, unless they have skipped it."""
        if not (share := self.second_review):
            return []
        labels = self._state.current().labels
        if self._awaiting[0] != (known := (self._state.applied, share)):
            judged = (v.id for v in labels.verdicts.values() if v.how in (How.ASKED, How.AUDIT))
            drawn = (row for row in judged if self._lot(row) < share)
            once = [row for row in drawn if len({v.who for v in labels.history(row)}) < 2]
            self._awaiting = known, once
        if who is None:
            return list(self._awaiting[1])
        skips = (step for _, step in labels.steps.undoable(who) if isinstance(step, Skipped))
        skipped = {row for step in skips for row in step.ids}
        return [r for r in self._awaiting[1] if labels.verdicts[r].who != who and r not in skipped]

    def answered_with(self, row: int) -> list[int]:
        """The other rows on which this row's answer still stands."""
        return sorted(self.answered_together([row]) - {row})

    def answered_together(self, rows: list[int]) -> set[int]:
        """All the rows on which the answers to these still stand."""
        return self._state.current().labels.answered_together(rows)

    def copies(self, row: int, second: bool) -> list[int]:
        """Those that a verdict on a row covers, or a blind `second` one."""
        state = self._state.whole()
        cover = covering.of_copies(state.memory, state.labels, [row] * second)
        return cover(*state.memory.check([row]))[0]

    def untaught(self) -> Evidence:
        """The session's evidence as it would be with no verdict."""
        held = self.session.evidence()
        if (learner := self._untaught) is None or learner.pool is not held.pool:
            learner = self._state.memory.learners.untaught(held.pool)
        self._untaught, fences = learner, self._state.memory.fitted.fences
        verdicts = np.full_like(held.verdicts, UNLABELLED)
        return replace(held, verdicts=verdicts, learner=learner, order=(), fences=fences)

    def agreement(self) -> Agreement | None:
        """Of first and blind second verdicts. None until there is a pair."""
        return opinions.agreement(self._state.current().labels)

    # Disagreements

    def disagreements(self) -> list[Disagreement]:
        """The rows on which reviewers' latest verdicts differ, the oldest first."""
        if self._disputed[0] != (labels := self._state.current().labels).contested_at:
            self._disputed = labels.contested_at, opinions.disagreements(labels)
        return list(self._disputed[1])

    def disagreement(self, row: int) -> Disagreement:
        row = as_id(row)
        for found in self.disagreements():
            if row in found.ids:
                return found
        raise InputError(f"no reviewers disagree on row {row}; label it to change its verdict")

    def settle(
        self,
        row: int,
        anomaly: bool | str,
        *,
        note: str | None = None,
        tag: str | None = None,
        who: str | None = None,
        seen: int | None = None,
        request: Request | None = None,
    ) -> int:
        """Close a disagreement with a verdict on all its rows. Returns the step's number."""
        seen = self.session.version if seen is None else seen
        self.hold_back({row: seen})  # first, since another may have settled it meanwhile
        found, anomaly = self.disagreement(row), as_verdict(anomaly)
        if tag is None:
            tag = next(
                (v.tag for v in found.verdicts[::-1] if v.tag and v.anomaly == anomaly), None
            )
        label = partial(self.session.label, note=note, tag=tag, who=who, request=request)
        return label(found.ids, anomaly, seen=seen, settles=True)


@dataclass(frozen=True)
class Seat:
    """No row is open at two seats, of whichever program, nor any that its verdict would cover."""

    team: Team
    holder: Holder

    @property
    def who(self) -> str:
        return self.holder.who

    def next(self, count: int = 1, *, where: Where | None = None) -> list[int]:
        """`Session.next`, of the rows that are open for nobody else. Second reviews come first.

        They are this seat's until it asks again or leaves, or its lease runs out.
        """
        return self.deal(count, self.queue(where), "card")

    def queue(self, where: Where | None = None) -> Queue:
        """Second reviews are no part of a slice."""
        session = self.team.session

        def rows(count: int, without: list[int]) -> list[int]:
            due = self.team.awaiting_second(self.who) if where is None else []
            first = among(due)(count, without)
            return first + session.next(count - len(first), where=where, without=without)

        return rows

    def deal(
        self, count: int, queue: Queue, purpose: Purpose, step: int | None = None
    ) -> list[int]:
        """Claim the first free rows of a queue. `step` is the seat's own that led to this."""
        team, claims = self.team, self.team.claims
        while True:
            if dealt := claims.overtaking(self.holder, step):
                return dealt.ids[:1]
            with team.session.steady():
                version, (rows, covered) = team.session.version, self._free(count, queue)
            ids = list(dict.fromkeys([*rows, *covered]))
            # Another may have answered one of them and moved on while they were being chosen.
            if claims.take(self.holder, purpose, ids, step, partial(team.untouched, ids, version)):
                return rows

    def _free(self, count: int, queue: Queue) -> tuple[list[int], list[int]]:
        taken = self.team.claims.of_others(self.holder).keys()
        without = list(taken)
        while True:
            covers = {row: self.reach(row) for row in queue(count, without)}
            if not (clashing := [r for r, ids in covers.items() if not taken.isdisjoint(ids)]):
                return list(covers), [row for ids in covers.values() for row in ids]
            without += [other for row in clashing for other in covers[row]]

    def reach(self, row: int) -> list[int]:
        """A row, and all that its verdict could cover."""
        session = self.team.session
        return [row, *session.copies(row), *session.episode(row), *self.team.answered_with(row)]

    def hold(self, ids: Iterable[int], step: int | None = None) -> None:
        """Claim rows that were not dealt, as far as they are free."""
        claims, ids = self.team.claims, list(dict.fromkeys(ids))
        while not claims.overtaking(self.holder, step):
            taken = claims.of_others(self.holder)
            if claims.take(self.holder, "visit", [row for row in ids if row not in taken], step):
                return

    def withheld(self) -> set[int]:
        """The rows whose verdict this reviewer is not to see, as they could give the second."""
        return self.team.answered_together(self.team.awaiting_second(self.who))

    def others(self) -> set[Holder]:
        """The other seats that have rows open."""
        return {claim.holder for claim in self.team.claims.live() if claim.ids} - {self.holder}

    def renew(self) -> None:
        self.team.claims.renew(self.holder)

    def leave(self, after: float = 0) -> None:
        """Give the open rows back, after so many seconds."""
        self.team.claims.release([self.holder], after)


def among(ids: list[int]) -> Queue:
    """A queue of just these rows."""

    def rows(count: int, without: list[int]) -> list[int]:
        taken = set(without)
        return [row for row in ids if row not in taken][:count]

    return rows

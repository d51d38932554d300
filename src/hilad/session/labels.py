"""The verdicts that stand, who gave each and how, and the lessons that they make."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from hilad.learners.base import Answer
from hilad.session.events import Decision, Drawn, How, Labelled, Late, Skipped, Undone
from hilad.session.steps import Steps

_IN_BULK = (How.IMPORTED, How.CONDITION)


@dataclass
class Verdict:
    id: int
    anomaly: bool
    who: str
    at: str  # ISO 8601, in UTC
    note: str | None  # this reviewer's own
    tag: str | None
    action: int  # what `Session.undo` takes
    how: How = How.ASKED
    covered_by: int | None = None  # the row whose verdict covers this one
    other_notes: tuple[tuple[str, str], ...] = ()  # earlier reviewers' names and notes
    blind: bool = False  # its author was not shown the verdict before it
    settles: bool = False  # it closed a disagreement

    @property
    def answer(self) -> tuple[int, int]:
        """What the verdicts of one human decision have in common."""
        return self.action, -1 if self.how is How.CONDITION else self.lead

    @property
    def lead(self) -> int:
        """The row that was judged: this one, or the one that covers it."""
        return self.id if self.covered_by is None else self.covered_by

    @property
    def all_notes(self) -> str | None:
        """The reviewer's own note, and below it each earlier one under its author's name."""
        others = [f"{who}: {note}" for who, note in self.other_notes]
        return "\n".join(filter(None, [self.note, *others])) or self.note


class Tally(NamedTuple):
    """One answer, by the verdicts that stand on the rows that it was the first to label."""

    action: int
    how: How
    row: int | None  # the row that was judged, unless many were in bulk
    rows: int
    finds: int
    where: str | None  # the condition that chose its rows


def hits(answers: Iterable[Tally]) -> list[bool]:
    """For each answer to a row of the queue, whether it found an anomaly."""
    return [answer.finds > 0 for answer in answers if answer.how is How.ASKED]


# Picks the ids worth teaching from those that one verdict covers.
Representatives = Callable[[list[int], How], list[int]]
Place = tuple[int, int]  # an action's number, and a position among its rows


class Labels:
    """A pure fold of decisions. Each costs only as much as the rows that it names.

    A row belongs to the lesson of the first action that labelled it, with the verdict that stands
    now. So a correction makes the model what the corrected history would have given.
    """

    def __init__(self) -> None:
        self.steps = Steps()
        self.actions = self.steps.standing
        self.verdicts: dict[int, Verdict] = {}  # in the order first given
        self.draws: dict[int, Drawn] = {}
        self.conditions: dict[int, Labelled] = {}  # those of the actions that a condition chose
        self.contested: dict[int, None] = {}  # the rows that have had both verdicts
        self.contested_at = 0  # the number of the last event that concerned one of those
        self._late: dict[int, list[Verdict]] = {}
        self._tallies: list[Tally] | None = None  # until they are asked for
        self._places: dict[int, list[Place]] = {}
        self._lessons: list[int] = []
        self._skips: Counter[int] = Counter()

    @property
    def skipped(self) -> list[int]:
        return [row for row in self._skips if row not in self.verdicts]

    @property
    def last_lesson(self) -> int:
        return self._lessons[-1] if self._lessons else 0

    def apply(self, number: int, decision: Decision) -> int | None:
        """Returns the first earlier lesson that changed or went, if any."""
        if isinstance(decision, Drawn):
            self.draws[number] = decision
            return None
        stood = isinstance(decision, Undone) and decision.action in self.actions
        self.steps.apply(number, decision)
        if isinstance(decision, Undone):
            if stood:
                return self._undo(decision.action, number)
            # An add was taken back, and the ids of a later draw may come to name other rows.
            self.draws = {at: draw for at, draw in self.draws.items() if at < decision.action}
            return None
        if isinstance(decision, Skipped):
            self._skips.update(decision.ids)
            return None
        self._lessons.append(number)
        if decision.condition:
            self.conditions[number] = decision
        changed = []
        for index, row in enumerate(decision.ids):
            earlier = self.verdicts.get(row)
            verdict = self.verdicts[row] = _verdict(decision, number, index, earlier)
            self._places.setdefault(row, []).append((number, index))
            if earlier and earlier.anomaly != verdict.anomaly:
                changed.append(self._places[row][0][0])
                self.contested[row] = None
        for late in decision.late:
            self._late.setdefault(late.id, []).append(_late_verdict(late, number))
            self.contested[late.id] = None
        self._follow_up(decision, number)
        if changed:
            self._tallies = None
        elif self._tallies is not None:
            self._tallies += self._tallied(number)
        return min(changed, default=None)

    def _undo(self, number: int, undo: int) -> int | None:
        action = self.steps.undone[number]
        if isinstance(action, Skipped):
            self._skips -= Counter(action.ids)
            return None
        del self._lessons[bisect_left(self._lessons, number)]
        self.conditions.pop(number, None)
        for late in action.late:
            self._late[late.id] = [v for v in self._late[late.id] if v.action != number]
        changed, moved = [], False
        for index, row in enumerate(action.ids):
            places, before = self._places[row], self.verdicts[row]
            first = places[0][0]
            places.remove((number, index))
            if places:
                self.verdicts[row] = self._replayed(row, places)[-1]
                moved |= first == number
            else:
                del self._places[row], self.verdicts[row]
            if first == number or self.verdicts[row].anomaly != before.anomaly:
                changed.append(first)
        self._follow_up(action, undo)
        if self._tallies is not None and not moved and set(changed) <= {number}:
            self._tallies = [tally for tally in self._tallies if tally.action != number]
        else:
            self._tallies = None
        if moved:
            order = sorted(self._places, key=self._places.__getitem__)
            self.verdicts = {row: self.verdicts[row] for row in order}
        return min(changed, default=None)

    def history(self, row: int) -> list[Verdict]:
        """Each verdict on a row that has not been undone, the one that stands last."""
        if len(places := self._places.get(row, [])) == 1 and row not in self._late:
            return [self.verdicts[row]]
        return self._replayed(row, places)

    def _replayed(self, row: int, places: list[Place]) -> list[Verdict]:
        given: list[Verdict] = []
        for number, index in places:
            given.append(
                _verdict(self._action(number), number, index, given[-1] if given else None)
            )
        if not (given and (late := self._late.get(row))):
            return given
        *earlier, last = given
        notes = {v.who: v.note for v in late if v.note and v.who != last.who}
        last = replace(last, other_notes=tuple((notes | dict(last.other_notes)).items()))
        return [*sorted([*earlier, *late], key=lambda verdict: verdict.at), last]

    def _follow_up(self, action: Labelled, event: int) -> None:
        """After an action, or its undo. A standing verdict carries the notes that came late."""
        for row in self.contested.keys() & [*action.ids, *(late.id for late in action.late)]:
            self.contested_at = event
            if row in self._late and row in self.verdicts:
                self.verdicts[row] = self.history(row)[-1]

    def labelled_before(self, number: int) -> int:
        """How many of `verdicts`, from the first, had one before the event with this number."""
        return bisect_left(list(self.verdicts), number, key=lambda row: self._places[row][0][0])

    def answered_together(self, rows: Iterable[int]) -> set[int]:
        """All the rows on which the answers to these still stand."""
        given = [self.verdicts[row] for row in rows if row in self.verdicts]
        answers = {verdict.answer for verdict in given}
        found = {verdict.id for verdict in given}
        for number in {verdict.action for verdict in given}:
            if (step := self._action(number)).condition:
                found.update(row for row in step.ids if self.verdicts[row].action == number)
            elif step.covered_by:
                found.update(row for row in step.ids if self.verdicts[row].answer in answers)
        return found

    def lessons_after(
        self, number: int, pick: Representatives = lambda ids, how: ids
    ) -> Iterator[tuple[int, list[Verdict], list[Answer]]]:
        """Each later lesson's number, verdicts and answers. One that only corrects has none."""
        for lesson in self._lessons[bisect_right(self._lessons, number) :]:
            action = self._action(lesson)
            own = self._worth_teaching(action, self._own(lesson), pick)
            verdicts = [self.verdicts[action.ids[index]] for index in own]
            finds, drawn = sum if action.how is How.IMPORTED else any, action.how is How.AUDIT
            groups = self._by_answer(action, own).values()
            yield lesson, verdicts, [Answer(len(g), int(finds(g)), drawn) for g in groups]

    def _own(self, lesson: int) -> list[int]:
        """The places of the rows that an action was the first to label."""
        ids = self._action(lesson).ids
        return [index for index, row in enumerate(ids) if self._places[row][0][0] == lesson]

    def _by_answer(self, action: Labelled, own: list[int]) -> dict[int | None, list[bool]]:
        anomaly = [self.verdicts[action.ids[index]].anomaly for index in own]
        if action.how in _IN_BULK:
            return {None: anomaly} if own else {}
        groups: dict[int | None, list[bool]] = {}
        for index, verdict in zip(own, anomaly, strict=True):
            groups.setdefault(_answer_of(action, index), []).append(verdict)
        return groups

    def _worth_teaching(self, action: Labelled, own: list[int], pick: Representatives) -> list[int]:
        if not (action.covered_by or action.condition):
            return own
        covers: dict[object, list[int]] = {}
        for index in own:
            verdict = self.verdicts[action.ids[index]]  # one corrected since stands apart
            covers.setdefault((_answer_of(action, index), verdict.anomaly), []).append(verdict.id)
        chosen = {row for ids in covers.values() for row in pick(ids, action.how)}
        return [index for index in own if action.ids[index] in chosen]

    def latest_answers(self) -> Iterator[tuple[int, ...]]:
        """The ids of each answer to a row that was shown, from the last one back."""
        for lesson in reversed(self._lessons):
            action = self._action(lesson)
            groups: dict[int | None, list[int]] = {}
            for index, row in enumerate(action.ids if _answer_of(action, 0) is not None else ()):
                groups.setdefault(_answer_of(action, index), []).append(row)
            yield from map(tuple, reversed(groups.values()))

    def answers(self) -> list[Tally]:
        """In order. The list is not to be changed."""
        if self._tallies is None:
            self._tallies = [tally for lesson in self._lessons for tally in self._tallied(lesson)]
        return self._tallies

    def _tallied(self, lesson: int) -> list[Tally]:
        action = self._action(lesson)
        groups = self._by_answer(action, self._own(lesson))
        where = action.condition.text if action.condition else None
        return [Tally(lesson, action.how, row, len(g), sum(g), where) for row, g in groups.items()]

    def _action(self, number: int) -> Labelled:
        action = self.actions[number]
        assert isinstance(action, Labelled)
        return action


def _answer_of(action: Labelled, index: int) -> int | None:
    """What the rows of one answer have in common: the row that was judged, if one was."""
    if action.how in _IN_BULK:
        return None
    lead = action.covered_by[index] if action.covered_by else None
    return action.ids[index] if lead is None else lead


def _verdict(action: Labelled, number: int, index: int, earlier: Verdict | None) -> Verdict:
    who, at, note, tag = action.who, action.at, action.note, action.tag
    if action.remarks and (own := action.remarks[index]):
        who, at = own.get("who", who), own.get("at", at)
        note, tag = own.get("note", note), own.get("tag", tag)
    anomaly, others = action.anomaly[index], {}
    if earlier:
        others = dict(earlier.other_notes) | {earlier.who: earlier.note or ""}
        former = others.pop(who, None)
        note = former or None if note is None else note
        tag = earlier.tag if tag is None and earlier.anomaly == anomaly else tag
    lead = action.covered_by[index] if action.covered_by else None
    how = action.how if lead is None else How.COVERED
    notes = tuple((name, text) for name, text in others.items() if text) if others else ()
    row = action.ids[index]
    standing = row in action.blind, action.settles
    return Verdict(row, anomaly, who, at, note, tag, number, how, lead, notes, *standing)


def _late_verdict(late: Late, number: int) -> Verdict:
    return Verdict(*late, number, How.IMPORTED)

"""The verdicts that stand, and the lessons that they make for the learner."""

from dataclasses import dataclass
from itertools import zip_longest

from hilad.session.events import Labelled, Skipped

Lesson = dict[int, bool]  # id to verdict: the rows of one update


@dataclass(frozen=True)
class Verdict:
    id: int
    anomaly: bool
    who: str
    at: str  # ISO 8601, in UTC
    note: str | None
    tag: str | None
    action: int  # what `Session.undo` takes


class History:
    """A changed verdict rewrites the lesson that first held it, as if it had always been so."""

    def __init__(self) -> None:
        self.actions: dict[int, Labelled | Skipped] = {}
        self._clear()

    def _clear(self) -> None:
        self.lessons: list[Lesson] = []
        self.verdicts: dict[int, Verdict] = {}  # in the order first given
        self.skipped: dict[int, None] = {}
        self._lesson_of: dict[int, int] = {}

    def apply(self, number: int, action: Labelled | Skipped) -> int | None:
        """Take an action. Returns the first earlier lesson that it changed, if any."""
        self.actions[number] = action
        if isinstance(action, Skipped):
            self.skipped.update({row: None for row in action.ids if row not in self.verdicts})
            return None
        fresh: Lesson = {}
        changed = []
        for row, anomaly, own in zip_longest(action.ids, action.anomaly, action.remarks):
            said = vars(action) | (own or {})
            note, tag = said["note"], said["tag"]
            if earlier := self.verdicts.get(row):
                note = earlier.note if note is None else note
                tag = earlier.tag if tag is None and earlier.anomaly == anomaly else tag
                if earlier.anomaly != anomaly:
                    self.lessons[self._lesson_of[row]][row] = anomaly
                    changed.append(self._lesson_of[row])
            else:
                fresh[row], self._lesson_of[row] = anomaly, len(self.lessons)
            self.verdicts[row] = Verdict(row, anomaly, said["who"], said["at"], note, tag, number)
            self.skipped.pop(row, None)
        if fresh:
            self.lessons.append(fresh)
        return min(changed, default=None)

    def undo(self, number: int) -> int | None:
        """Forget an action. Returns the first lesson that changed or went, if any."""
        del self.actions[number]
        before = self.lessons
        self._clear()
        for kept, action in list(self.actions.items()):
            self.apply(kept, action)
        for index, lesson in enumerate(before):
            if index == len(self.lessons) or [*lesson.items()] != [*self.lessons[index].items()]:
                return index
        return None

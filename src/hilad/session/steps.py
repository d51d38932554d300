"""Each reviewer's steps: which they can undo and redo, and which requests were carried out."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from hilad.session.events import Labelled, Skipped, Undone

Action = Labelled | Skipped


class Steps:
    """A pure fold. A step's number is that of its event."""

    def __init__(self) -> None:
        self.standing: dict[int, Action] = {}  # ascending
        self.undone: dict[int, Action] = {}
        self._undos: dict[int, int] = {}  # by an undo's number, the step that it took back
        self._redoable: defaultdict[str, dict[int, None]] = defaultdict(dict)  # by who undid them
        self._requests: dict[tuple[str, str], int] = {}

    def apply(self, number: int, event: Action | Undone) -> None:
        if event.request and event.request.key is not None:
            self._requests[event.who, event.request.key] = number
        if not isinstance(event, Undone):
            self.standing[number] = event
            if event.redoes is None:
                self._redoable.pop(event.who, None)
            else:
                for steps in self._redoable.values():
                    steps.pop(event.redoes, None)
        elif event.action in self.standing:
            self.undone[event.action] = self.standing.pop(event.action)
            self._undos[number], self._redoable[event.who][event.action] = event.action, None
        else:  # an add was taken back, and its ids may come to name other rows
            self._redoable.clear()

    def carried_out(self, who: str, key: str | None) -> int | None:
        """The number of the event that this reviewer's request with this key led to."""
        return None if key is None else self._requests.get((who, key))

    def concerned(self, number: int) -> tuple[int, Action]:
        """The step with this number, or the one that this undo took back."""
        number = self._undos.get(number, number)
        return number, self.standing.get(number) or self.undone[number]

    def undoable(self, who: str) -> Iterator[tuple[int, Action]]:
        """A reviewer's own steps that stand, from the last one back."""
        return ((n, step) for n, step in reversed(self.standing.items()) if step.who == who)

    def redoable(self, who: str) -> Iterator[tuple[int, Action]]:
        """What a reviewer has undone since their last answer, from the last one back."""
        return ((n, self.undone[n]) for n in reversed(self._redoable.get(who, ())))

    def undone_at(self, number: int) -> int:
        return next(undo for undo, step in reversed(self._undos.items()) if step == number)

    def changed_since(self, version: int, *, unless_by: str | None = None) -> set[int]:
        """The rows that have gained a verdict since then, or lost one that they had."""
        given = takewhile(lambda number: number > version, reversed(self.standing))
        undos = takewhile(lambda number: number > version, reversed(self._undos))
        lost = (number for undo in undos if (number := self._undos[undo]) <= version)
        steps = (self.concerned(number)[1] for number in (*given, *lost))
        labels = (s for s in steps if isinstance(s, Labelled) and s.who != unless_by)
        return {row for step in labels for row in step.ids}

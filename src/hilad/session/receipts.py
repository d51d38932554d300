"""What a session has taken in from where: each feed's cursor, and callers' own names."""

from collections.abc import Iterator
from dataclasses import dataclass

from hilad.archive import archived
from hilad.io.feeds import Cursor, supersedes
from hilad.session.events import Added


@archived()
@dataclass(frozen=True)
class Receipt:
    """A feed was read up to a cursor."""

    number: int  # of the event
    source: str
    cursor: Cursor | None
    spans: tuple[tuple[int, int], ...]  # the ids of all the rows taken before that cursor
    left_out: int  # how many more lay before it

    @property
    def ids(self) -> list[range]:
        return [range(*span) for span in self.spans]

    @property
    def rows(self) -> int:
        return sum(map(len, self.ids)) + self.left_out


@archived()
class Receipts:
    def __init__(self) -> None:
        self.origins: dict[str, int] = {}  # each with the number of its event
        self.changed = 0  # the number of the last event that added or took back anything
        self.starts: list[int] = []  # the first id of each file or undoable add
        self._receipts: dict[int, Receipt] = {}

    def __iter__(self) -> Iterator[Receipt]:
        return iter(self._receipts.values())

    def note(self, number: int, event: Added, first: int) -> None:
        self.changed = number
        if event.origin is not None:
            self.origins[event.origin] = number
        if event.undoable or (event.source and event.rows and not event.continues):
            self.starts.append(first)
        if event.source is None:
            return
        earlier = self._receipts.get(event.continues or 0)
        spans, stop = list(earlier.spans if earlier else ()), first + len(event.rows)
        if first < stop:
            spans.append((spans.pop()[0] if spans and spans[-1][1] == first else first, stop))
        left_out = event.left_out + (earlier.left_out if earlier else 0)
        self._receipts[number] = Receipt(number, event.source, event.cursor, tuple(spans), left_out)
        # A log that is followed keeps one cursor. Others may be undone, or met again in a copy.
        followed = event.watched and event.cursor
        if earlier and earlier.cursor and followed and supersedes(followed, earlier.cursor):
            del self._receipts[earlier.number]

    def take_back(self, add: int, first: int, number: int) -> None:
        """Forget the add of the rows from `first` on, and any file passed over because of it."""

        def stands(receipt: Receipt) -> bool:
            ends = [stop for _, stop in receipt.spans]
            return receipt.number < add or bool(ends and ends[-1] <= first and not receipt.left_out)

        self.changed, self.starts = number, [start for start in self.starts if start < first]
        self.origins = {origin: at for origin, at in self.origins.items() if at < add}
        self._receipts = {receipt.number: receipt for receipt in self if stands(receipt)}

"""The index that each pandas frame came with. The session file keeps none of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hilad.compute import Ints
from hilad.session.events import Undone
from hilad.session.reports import Report
from hilad.session.state import State
from hilad.table import Rows
from hilad.table.hashing import key_hashes, twins

RECENT_ROWS = 1_000_000  # whose labels a stream keeps, besides those of the rows that it holds
MOST_PIECES = 1024


class _Piece(NamedTuple):
    event: int  # that added the rows
    ids: range | Ints
    labels: Any  # a pandas index


class Indexes:
    """What this program knows of the tables that it gave a session.

    Attributes:
        libraries: those that the tables were of, such as `polars`.
        inherited: how many rows the session had when it was opened.
    """

    def __init__(self, state: State) -> None:
        self._state, self.inherited = state, state.memory.arrived
        self.libraries: set[str] = set()
        self._pieces: list[_Piece] = []
        self._uncompacted = 0  # rows

    def note(self, table: object, rows: Rows | None, report: Report, key: Sequence[str]) -> None:
        """`table` was read as these rows, which have just been added."""
        if not report.ids:
            return
        self.libraries.add(library_of(table))
        while self._pieces and self._pieces[-1].ids[0] >= report.ids.start:  # that add was undone
            self._pieces.pop()
        if (labels := index_of(table)) is None:
            return
        memory, ids = self._state.memory, report.ids
        piece = _Piece(self._state.receipts.changed, ids, labels.copy(deep=True))
        if report.known:  # the key tells which rows were taken
            assert rows is not None
            if not (taken := list(memory.arrivals(ids.start))):
                return
            keys = np.concatenate([key_hashes(part, key) for _, part in taken])
            places = twins(keys[None], key_hashes(memory.typed(rows), key)[None])
            found = np.concatenate([some for some, _ in taken])[places >= 0]
            piece = piece._replace(ids=found, labels=labels.take(places[places >= 0]))
        if len(piece.ids):
            self._pieces.append(piece)
        self._uncompacted += len(piece.ids)
        crowded = self._uncompacted > RECENT_ROWS or len(self._pieces) > MOST_PIECES
        if crowded and memory.settings.window:
            self._compact()

    def _compact(self) -> None:
        memory, (ids, labels) = self._state.memory, _joined(self._pieces)
        first = memory.arrived - memory.waiting - RECENT_ROWS
        kept = (ids >= first) | np.isin(ids, memory.ids)
        self._pieces, self._uncompacted = [_Piece(0, ids[kept], labels[kept])], 0

    def known(self) -> tuple[Ints, Any] | None:
        """The ids, ascending, of the rows whose labels are known, and those labels."""
        # After an add is undone, its ids may go to the rows of a file or of another program.
        state = self._state.current()
        decisions = state.log.decisions(state.applied) if self._pieces else ()
        undone = {event.action for _, event in decisions if isinstance(event, Undone)}
        filed = [span for receipt in state.receipts for span in receipt.ids]
        standing = [
            piece
            for piece in self._pieces
            if piece.event not in undone
            and (first := int(piece.ids[0])) < state.memory.arrived
            and not any(first in span for span in filed)
        ]
        return _joined(standing) if standing else None


def _joined(pieces: list[_Piece]) -> tuple[Ints, Any]:
    spans = (piece.ids for piece in pieces)
    ids = [np.arange(s.start, s.stop) if isinstance(s, range) else s for s in spans]
    first, *later = (piece.labels for piece in pieces)
    return np.concatenate(ids), first.append(later) if later else first


def library_of(table: object) -> str:
    return type(table).__module__.partition(".")[0]


def index_of(table: Any) -> Any | None:
    """That of a pandas frame or series."""
    return table.index if hasattr(table, "iloc") and hasattr(table, "to_numpy") else None

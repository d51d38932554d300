"""From what a feed delivers to the event that adds it, less the rows that the session has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hilad.io.feeds import Delivery
from hilad.session.events import Added
from hilad.session.receipts import Receipt
from hilad.session.repeats import Repeats, Sifted, by_cells, by_key
from hilad.session.reports import Report
from hilad.session.state import State
from hilad.table import Rows

NO_ROWS = Rows((), np.empty((0, 0)))


class Read(NamedTuple):
    """A file that has been read already."""

    source: str | None
    delivery: Delivery


@dataclass(kw_only=True, slots=True)
class Terms:
    """How rows are to be taken in.

    Attributes:
        after: the receipt whose cursor the feed went on from.
        seen: `Receipts.changed` when that was looked up. If it has moved since, nothing is taken.
        key: the columns that name a record. With none, `repeats` decides.
    """

    origin: str | None = None
    source: str | None = None
    after: Receipt | None = None
    seen: int | None = None
    key: Sequence[str] = ()
    repeats: Repeats = Repeats.TAKE
    undoable: bool = False
    watched: bool = False


def receive(state: State, delivery: Delivery, terms: Terms) -> Report | None:
    """Returns None if another program has added rows meanwhile, perhaps these."""
    planned: list[Report] = []

    def added(state: State) -> Added | None:
        if terms.seen not in (None, state.receipts.changed):
            return None
        if terms.origin in state.receipts.origins:
            planned.append(Report([], []))
            return None
        event, report = plan(state, delivery, terms)
        planned.append(report)
        return event if report.ids or event.cursor or event.origin is not None else None

    closed = state.record(added)[1]
    return planned[0].closing(closed) if planned else None


def plan(state: State, delivery: Delivery, terms: Terms) -> tuple[Added, Report]:
    """The event, and what it would do but for its windows. It changes nothing."""
    memory, after = state.memory, terms.after
    rows = kept = NO_ROWS if delivery.rows is None else delivery.rows
    if not (count := len(rows)):
        keep, replaces, alike = Sifted(None, [])
    elif terms.key:
        keep, replaces, alike = by_key(memory, rows, terms.key, once=not terms.watched)
    else:
        keep, replaces, alike = by_cells(memory, rows, terms.repeats, after.ids if after else ())
        if delivery.mends_last and after and after.spans:
            replaces = [after.ids[-1][-1]]
    left_out = 0 if keep is None else count - int(np.count_nonzero(keep))
    if keep is not None and left_out:
        kept = replace(rows.take(keep), notes=rows.notes)
    ids = range(memory.arrived, memory.arrived + count - left_out)
    event = Added(
        kept,
        terms.origin,
        terms.source,
        delivery.cursor,
        continues=after.number if after else None,
        left_out=left_out,
        replaces=replaces,
        undoable=terms.undoable and bool(ids),
        watched=terms.watched and delivery.cursor is not None,
    )
    return event, Report([], [], ids, left_out, len(replaces), alike)

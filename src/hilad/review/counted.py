"""The rows that a reason was counted from, for an analyst to check it by."""

import numpy as np

from hilad.errors import InputError
from hilad.review.cells import ListedRow, leading, listed
from hilad.review.history import PAGE_SIZE, Page, by_id
from hilad.session import Session
from hilad.table.schema import counted

NO_ID = -1  # of a sampled row, where the evidence lacks their ids


def counted_rows(session: Session, row: int, index: int, offset: int = 0) -> Page[ListedRow]:
    """Of a row's reason number `index`, from 0. The rows with a value like its own come first."""
    behind, held = session.explain(row).counted, session.evidence()
    if not 0 <= index < len(behind):
        raise InputError(f"row {row} has {counted(len(behind), 'reason')}; ask for one of those")
    rows = behind[index]
    shown = rows.positions[np.argsort(~rows.alike, kind="stable")[offset : offset + PAGE_SIZE]]
    table = held.table if rows.labelled else held.typical
    ids = held.ids if table is held.table else held.typical_ids
    names = leading(rows.columns, table.given.schema.names)
    numbers = [NO_ID] * len(shown) if ids is None else ids[shown].tolist()
    return Page(len(rows), listed(numbers, table.take(shown), names, by_id(session)), names)

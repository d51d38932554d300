"""The rows that a reason was counted from, for an analyst to check it by."""

import numpy as np

from hilad.errors import InputError
from hilad.review.cells import ListedRow, leading, listed
from hilad.review.history import PAGE_SIZE, Page
from hilad.session import Session
from hilad.table.schema import counted


def counted_rows(session: Session, row: int, index: int, offset: int = 0) -> Page[ListedRow]:
    """Of a row's reason number `index`, from 0. The rows with a value like its own come first."""
    with session.steady():
        behind, held, verdicts = session.explain(row).counted, session.evidence(), session.verdicts
    if not 0 <= index < len(behind):
        raise InputError(f"row {row} has {counted(len(behind), 'reason')}; ask for one of those")
    rows = behind[index]
    shown = rows.positions[np.argsort(~rows.alike, kind="stable")[offset : offset + PAGE_SIZE]]
    ids, table = (held.ids, held.table) if rows.labelled else (held.typical_ids, held.typical)
    names = leading(rows.columns, table.given.schema.names)
    page = listed(ids[shown].tolist(), table.take(shown), names, verdicts)
    return Page(len(rows), page, names)

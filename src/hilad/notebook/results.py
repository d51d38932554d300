"""A session's results as a frame whose rows line up with the user's own."""

import sys
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from hilad.compute import Ints
from hilad.errors import InputError, SettingsError
from hilad.exchange.ranks import ranks_of
from hilad.io import Source, read_rows
from hilad.io.extras import library
from hilad.session import Session
from hilad.session.indexes import Indexes, index_of, library_of
from hilad.session.records import Fingerprinter
from hilad.table import apply_schema, arrow
from hilad.table.hashing import Hashes, key_hashes
from hilad.table.schema import counted
from hilad.verdicts import free_name, word

_BY_ID = "or results(by_id=True) to go by row id"


def results(session: Session, indexes: Indexes, table: Source | None, by_id: bool) -> Any:
    """See `Session.results`."""
    if table is not None and by_id:
        raise SettingsError("give either a table to line the results up with, or by_id=True")
    with session.steady():
        if table is not None:
            places, index = _places(session, table), index_of(table)
        else:
            places = _current(session)
            index = None if by_id else _remembered(session, indexes, session.ids[places])
        columns = _columns(session).take(arrow.from_numpy(places, places < 0))
    taken = [*(session.schema.names if session.has_schema else ())]
    taken += map(str, getattr(index, "names", ()))
    if hasattr(table, "iloc") or library_of(table) == "polars":  # it may have gained columns
        taken += map(str, getattr(table, "columns", ()))
    columns = columns.rename_columns([free_name(name, taken) for name in columns.column_names])
    if (indexes.libraries if table is None else {library_of(table)}) == {"polars"}:
        return sys.modules["polars"].from_arrow(columns)
    return _pandas(columns, index, by_id=table is None)


def _columns(session: Session) -> pa.Table:
    """A row for each one held."""
    ids, scores, verdicts = session.ids, session.scores(), session.labels
    slots = np.full(len(ids), -1)
    slots[ids.searchsorted([verdict.id for verdict in verdicts])] = np.arange(len(verdicts))
    numbers = {
        "row_id": ids,
        "score": scores,
        "probability": session.probabilities(),
        "rank": ranks_of(scores),
    }
    texts: dict[str, list[str | None]] = {
        "verdict": [word(verdict.anomaly) for verdict in verdicts],
        "tag": [verdict.tag for verdict in verdicts],
        "note": [verdict.all_notes for verdict in verdicts],
        "reviewer": [verdict.who for verdict in verdicts],
    }
    given = arrow.from_numpy(slots, slots < 0)
    return pa.table(
        {name: arrow.from_numpy(values) for name, values in numbers.items()}
        | {name: arrow.from_texts(values).take(given) for name, values in texts.items()}
    )


def _pandas(columns: pa.Table, index: Any | None, *, by_id: bool) -> Any:
    pandas = library("pandas", "notebook", "a frame of results")
    whole = {pa.int64(): pandas.Int64Dtype()}.get if columns[0].null_count else None
    frame = columns.to_pandas(types_mapper=whole)
    if index is not None:
        return frame.set_axis(index.copy())
    return frame.set_index(frame.columns[0]) if by_id else frame


def _current(session: Session) -> Ints:
    """The positions of the rows held, but for those that a newer version replaced."""
    return np.flatnonzero(~np.isin(session.ids, session.replaced))


def _remembered(session: Session, indexes: Indexes, ids: Ints) -> Any | None:
    """These rows' labels, or None if they never had any."""
    if known := indexes.known():
        labelled, labels = known
        if not (missing := int(np.count_nonzero(~np.isin(ids, labelled)))):
            return labels if len(ids) == len(labels) else labels.take(labelled.searchsorted(ids))
        why = f"no pandas index is known for {missing:,} of the {counted(len(ids), 'row')}"
    elif "dask" in indexes.libraries:
        why = "a Dask frame's index is not kept"
    elif indexes.inherited and not _all_from_files(session):
        why = "a session file does not keep a frame's index"
    else:
        return None
    raise InputError(f"{why}; call results(frame) to line up with a frame, {_BY_ID}")


def _all_from_files(session: Session) -> bool:
    filed = sum(len(span) for receipt in session.receipts for span in receipt.ids)
    return bool(session.source) or filed == session.arrived


def _places(session: Session, table: Source) -> Ints:
    """For each row of a table, its position among the rows held, or -1 if its key is not there."""
    settings = session.settings
    if not settings.key and (settings.window or session.source):
        raise InputError(
            "a stream or a scan holds only some rows, so it takes a key to find a table's among "
            f"them; start the session with key=, or call results(), {_BY_ID}"
        )
    if not session.has_schema:
        return np.full(len(read_rows(table, settings.reading)), -1)
    schema = session.schema
    given = apply_schema(schema, read_rows(table, settings.reading, schema))
    if settings.key:
        current = _current(session)
        held, sought = (key_hashes(rows, settings.key) for rows in (session.table, given))
        current = current[held[current] != 0]  # a gap is no key
        return np.append(current, -1)[_only_twins(sought[None], held[None, current])]
    of = Fingerprinter((), schema.names)
    held, sought = of(session.table)[1:], of(given)[1:]
    if (places := _as_added(session, sought, held)) is None:
        places = _only_twins(sought, held)
    if len(lost := np.flatnonzero(places < 0)):
        raise InputError(
            f"the session has no row like {len(lost):,} of these {len(given):,}, first the one at "
            f"position {lost[0]}; give the rows with their cells as they were"
        )
    return places


def _as_added(session: Session, sought: Hashes, held: Hashes) -> Ints | None:
    """If these are all the rows, or just those of one add, their order tells copies apart."""
    edges = sorted({0, *session.receipts.starts, session.arrived})
    found = [
        (start, stop)
        for start, stop in {(0, session.arrived), *pairwise(edges)}
        if stop - start == sought.shape[1] and (held[:, start:stop] == sought).any(axis=0).all()
    ]
    return np.arange(*found[0]) if len(found) == 1 else None


def _only_twins(sought: Hashes, held: Hashes) -> Ints:
    """The one held row that shares any of its hashes with each sought row, or -1."""
    places, doubtful = np.full(sought.shape[1], -1), np.zeros(sought.shape[1], bool)
    for ours, theirs in zip(sought, held, strict=True):
        rising = theirs[order := np.argsort(theirs)]
        first, stop = rising.searchsorted(ours), rising.searchsorted(ours, "right")
        places[stop > first] = order[first[stop > first]]
        doubtful |= stop - first > 1
    if doubtful.any():
        raise InputError(
            f"the session has more than one row like {doubtful.sum():,} of these "
            f"{len(places):,}, first the one at position {doubtful.argmax()}; give the whole "
            "frame in its first order, or start the session with a key that names each row"
        )
    return places

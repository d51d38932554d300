"""Verdicts from a table's own column, or from another table matched by an id column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.session import Session
from hilad.table import (
    Column,
    Kind,
    ReadOptions,
    Rows,
    Schema,
    Source,
    Table,
    apply_schema,
    arrow,
    read_rows,
)
from hilad.table.schema import counted, listing, quoted, unknown_column
from hilad.table.words import is_gap
from hilad.verdicts import PLAIN_VALUES, spelling
from hilad.workflow.export import free_name
from hilad.workflow.matching import row_keys, telling_columns

_USUAL_NAMES = ("hilad_verdict", "verdict", "label", "anomaly", "is_anomaly")


@dataclass(frozen=True, kw_only=True)
class LabelColumns:
    """Where the verdicts stand, and how they are spelled. `None` means: work it out.

    With both `anomaly` and `nominal` given, cells with any other value are passed over.
    """

    label_column: str | None = None
    id_column: str | None = None
    anomaly: Sequence[str] = ()
    nominal: Sequence[str] = ()


@dataclass(frozen=True)
class Imported:
    labels: dict[int, bool] = field(repr=False)  # by row id
    label_column: str
    id_column: str | None
    passed_over: int  # cells with a value that is neither verdict
    unchanged: int = 0  # rows that had this verdict already
    changed: int = 0  # rows that had the other one

    def to_dict(self) -> dict[str, Any]:
        anomalies = sum(self.labels.values())
        counts = {"anomalies": anomalies, "nominals": len(self.labels) - anomalies}
        return vars(self) | {"labels": len(self.labels)} | counts


def import_labels(
    session: Session,
    source: Source | None = None,
    *,
    label_column: str | None = None,
    id_column: str | None = None,
    anomaly: object = (),
    nominal: object = (),
    note: str | None = None,
    tag: str | None = None,
    who: str | None = None,
    **reading: Any,
) -> Imported:
    """Label many rows as one step: all of them, or on any error none.

    Args:
        source: a file or frame of labels. Without one, they are in the session's own rows.
        id_column: a column of both tables, or `row_id` for the session's ids.
        anomaly: the value or values that mean an anomaly, unless they are plain: anomaly, true,
            yes or 1. Likewise `nominal`.
    """
    columns = LabelColumns(
        label_column=label_column,
        id_column=id_column,
        anomaly=_texts(anomaly),
        nominal=_texts(nominal),
    )
    table, ids = _within_reach(session)
    if source is None:
        found = labels_in(table.rows, columns)
        found = replace(found, labels={int(ids[at]): said for at, said in found.labels.items()})
    else:
        found = labels_for(table, ids, read_rows(source, ReadOptions(**reading)), columns)
    standing = {verdict.id: verdict.anomaly for verdict in session.labels}
    fresh = {row: said for row, said in found.labels.items() if standing.get(row) != said}
    session.label(list(fresh), list(fresh.values()), note=note, tag=tag, who=who)
    changed = sum(row in standing for row in fresh)
    return replace(found, unchanged=len(found.labels) - len(fresh), changed=changed)


def _within_reach(session: Session) -> tuple[Table, Ints]:
    """The rows that can be labelled, and their ids. A stream's file has those that it let go."""
    table, ids = session.table, session.ids
    closed = session.arrived - session.waiting
    if len(ids) < closed <= len(rows := Rows.concat(list(session.arrivals()))) - session.waiting:
        return apply_schema(table.schema, rows.slice(0, closed)), np.arange(closed)
    return table, ids


def _texts(values: object) -> list[str]:
    return list(map(str, values if isinstance(values, list | tuple | set) else [values]))


def labels_in(rows: Rows, columns: LabelColumns) -> Imported:
    """The verdicts in one of these rows' columns, by position."""
    name = columns.label_column or _usual_label_column(rows)
    if name not in rows.names:
        raise unknown_column(name, rows.names, " to take the labels from")
    codes, distinct = arrow.encode(arrow.as_text(rows.cells(rows.names.index(name))))
    values: list[str] = distinct.to_pylist()
    meanings = _meanings(name, values, columns)
    # Per value: 1 or 0 for a verdict, -1 for none. The last entry serves empty cells.
    said = np.array([*(meanings.get(spelling(value), -1) for value in values), -1], np.int8)[codes]
    filled = np.array([*(not is_gap(value) for value in values), False])[codes]
    positions = np.flatnonzero(said >= 0)
    labels = dict(zip(positions.tolist(), (said[positions] == 1).tolist(), strict=True))
    return Imported(labels, name, None, int(np.count_nonzero(filled & (said < 0))))


def _usual_label_column(rows: Rows) -> str:
    by_folded = {name.casefold(): name for name in rows.names}
    for name in _USUAL_NAMES:
        if name in by_folded:
            return by_folded[name]
    raise InputError(
        f"say which column holds the labels with --label-column; there are {listing(rows.names)}"
    )


def _meanings(name: str, values: list[str], columns: LabelColumns) -> dict[str | float, bool]:
    present = {spelling(value): value.strip() for value in values if not is_gap(value)}
    told = dict.fromkeys(map(spelling, columns.anomaly), True)
    if any(spelling(value) in told for value in columns.nominal):
        raise InputError("--anomaly and --nominal name the same value; give each its own")
    told |= dict.fromkeys(map(spelling, columns.nominal), False)
    rest = [value for value in present if value not in told]
    if columns.anomaly and columns.nominal:
        return told
    if not told and all(value in PLAIN_VALUES for value in rest):
        return PLAIN_VALUES
    # One value beside those named is the other verdict, unless it plainly says otherwise.
    other = not columns.anomaly
    named_occurs = len(rest) < len(present)
    if told and all(PLAIN_VALUES.get(value) == other for value in rest):
        return told | dict.fromkeys(rest, other)
    if told and len(rest) == 1 and named_occurs:
        return told | {rest[0]: other}
    raise InputError(
        f"column {quoted(name)} holds {listing(list(present.values()))}; "
        "say which is which with --anomaly VALUE and --nominal VALUE"
    )


def labels_for(table: Table, ids: Ints, given: Rows, columns: LabelColumns) -> Imported:
    """The verdicts in `given`, by the id of the row of `table` that each one names."""
    found = labels_in(given, columns)
    given = given.take(np.array(list(found.labels), np.int64))
    names = [columns.id_column] if columns.id_column else _usual_id_columns(table, given)
    positions, *others = (_positions(table, ids, given, name) for name in names)
    if any((other != positions).any() for other in others):
        raise InputError(f"{listing(names)} name different rows; choose one with --id-column")
    labels = dict(zip(ids[positions].tolist(), found.labels.values(), strict=True))
    return replace(found, labels=labels, id_column=names[0])


def _usual_id_columns(table: Table, given: Rows) -> list[str]:
    """The id columns of both tables in which no id repeats, or else the session's own ids."""
    shared = [c.name for c in table.schema.columns if c.kind is Kind.ID and c.name in given.names]
    unique = [name for name in shared if len(table.categories(name)[1]) == len(table)]
    own = [name for name in given.names if name == free_name("row_id", table.schema.names)]
    if names := unique or own or shared[:1]:
        return names
    raise InputError(
        "say which column matches the labels to the rows with --id-column; "
        f"the labels have {listing(given.names)}"
    )


def _positions(table: Table, ids: Ints, given: Rows, name: str) -> Ints:
    if name not in given.names:
        raise unknown_column(name, given.names, " among the labels")
    if name in table.schema:
        return _by_column(table, given, table.schema[name])
    if name in (free_name("row_id", table.schema.names), "id"):
        return _by_row_id(table, ids, given, name)
    raise unknown_column(name, table.schema.names, " in the session to match the labels by")


def _id_texts(rows: Rows, column: Column) -> arrow.Cells:
    """One spelling for each id, whether it was stored as text or as a number."""
    alone = pa.Table.from_arrays([rows.cells(rows.names.index(column.name))], [column.name])
    typed = apply_schema(Schema((column,)), Rows((column.name,), alone)).to_arrow().column(0)
    return pc.replace_substring_regex(arrow.as_text(typed), r"^(\d+)\.0$", r"\1")


def _once_each(name: str, ids: list[str | None]) -> list[str]:
    if None in ids:
        raise InputError(
            f"{counted(ids.count(None), 'label')} without a readable {quoted(name)}; "
            "fill in each id or clear the label"
        )
    counts = Counter(map(str, ids))
    repeated = [text for text, count in counts.items() if count > 1]
    _refuse(name, repeated, "the labels hold more than one verdict for", "keep one for each")
    return list(counts)


def _refuse(name: str, ids: list[str], problem: str, mend: str) -> None:
    if ids:
        raise InputError(
            f"{problem} {quoted(name)} {listing(ids, 5)}; nothing was imported: {mend}"
        )


def _by_column(table: Table, given: Rows, column: Column) -> Ints:
    name = column.name
    wanted = _once_each(name, _id_texts(given, column).to_pylist())
    slots = pc.index_in(_id_texts(table.rows, column), value_set=arrow.from_texts(wanted))
    slot = arrow.to_numpy(slots, np.int32, -1)
    named = np.flatnonzero(slot >= 0)
    matches = np.bincount(slot[named], minlength=len(wanted))
    unknown, shared = ([wanted[i] for i in np.flatnonzero(m)] for m in (matches == 0, matches > 1))
    _refuse(name, unknown, "no row has", "correct or remove those labels")
    _refuse(name, shared, "several rows have", "match by a unique column, or by row_id")
    return named[np.argsort(slot[named])]


def _by_row_id(table: Table, ids: Ints, given: Rows, name: str) -> Ints:
    wanted = _once_each(name, _id_texts(given, Column(name, Kind.ID)).to_pylist())
    valid = re.compile("0|[1-9][0-9]{0,17}")
    numbers = np.array([int(text) if valid.fullmatch(text) else -1 for text in wanted], np.int64)
    unknown = [wanted[i] for i in np.flatnonzero(~np.isin(numbers, ids))]
    _refuse(name, unknown, "no row has", f"ids run from {ids[0]} to {ids[-1]}")
    positions = ids.searchsorted(numbers)
    # Another session numbers its rows otherwise. The cells, where given, give that away.
    if all(column.name in given.names for column in table.schema.learned):
        columns = telling_columns(table.schema, given.names)
        theirs = row_keys(apply_schema(table.schema, given), columns)
        differ = (theirs != row_keys(table.take(positions), columns)).all(axis=0)
        moved = [wanted[i] for i in np.flatnonzero(differ)]
        _refuse(name, moved, "the session has other cells in", "match by an id column instead")
    return positions

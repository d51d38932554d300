"""Verdicts from a table's own column, or from another table matched by an id column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io import Source, read_rows
from hilad.session import Session
from hilad.table import ReadOptions, Rows, Schema, arrow
from hilad.table.schema import listing, quoted, unknown_column
from hilad.table.words import gaps, is_gap
from hilad.verdicts import PLAIN_VALUES, spelling
from hilad.workflow.lookup import Batch, find_rows, joined, labellable
from hilad.workflow.remarks import added_columns, remarks_in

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
    remarks: dict[int, dict[str, str]] = field(repr=False)  # likewise: note, tag, who and at
    label_column: str
    id_column: str | None
    passed_over: int  # cells with a value that is neither verdict
    unchanged: int = 0  # rows that had this verdict, note and tag already
    changed: int = 0  # rows that had the other one

    def to_dict(self) -> dict[str, Any]:
        anomalies = sum(self.labels.values())
        counts = {"anomalies": anomalies, "nominals": len(self.labels) - anomalies}
        remarked = sum("note" in own or "tag" in own for own in self.remarks.values())
        return vars(self) | {"labels": len(self.labels), "remarks": remarked} | counts

    def under(self, ids: Iterable[int]) -> "Imported":
        """The same labels, in their order, for the rows with these ids."""
        moved = dict(zip(self.labels, ids, strict=True))
        return replace(
            self,
            labels={moved[row]: said for row, said in self.labels.items()},
            remarks={moved[row]: own for row, own in self.remarks.items()},
        )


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
        note: for the rows that have none in the source. Likewise `tag` and `who`.
    """
    columns = LabelColumns(
        label_column=label_column,
        id_column=id_column,
        anomaly=_texts(anomaly),
        nominal=_texts(nominal),
    )
    if source is None:
        found = _own_labels(session, columns)
    else:
        given = read_rows(source, ReadOptions(**reading))
        found = labels_for(session.schema, labellable(session), given, columns)
    return give(session, found, note=note, tag=tag, who=who)


def give(session: Session, found: Imported, **shared: Any) -> Imported:
    """Label the rows whose verdict, note or tag is news, in the order of any times given."""
    standing, own = {v.id: v for v in session.labels}, found.remarks
    changed = {row for row, v in standing.items() if found.labels.get(row, v.anomaly) != v.anomaly}

    def is_news(row: int) -> bool:
        if row not in standing or row in changed:
            return True
        held = vars(standing[row])
        return any(own[row].get(name, held[name]) != held[name] for name in ("note", "tag"))

    fresh = sorted(filter(is_news, found.labels), key=lambda row: own[row].get("at", ""))
    remarks = {row: own[row] for row in fresh if own[row]}
    session.label(fresh, [found.labels[row] for row in fresh], remarks=remarks, **shared)
    return replace(found, unchanged=len(found.labels) - len(fresh), changed=len(changed))


def _own_labels(session: Session, columns: LabelColumns) -> Imported:
    name = _label_column(session.schema.names, columns)
    position = session.schema.position(name)

    def filled(ids: Ints, rows: Rows) -> Batch:
        keep = ~gaps(arrow.as_text(rows.cells(position)))
        return ids[keep], rows.take(keep)

    ids, rows = joined(starmap(filled, labellable(session)))
    found = labels_in(rows, columns)
    return found.under(ids[list(found.labels)].tolist())


def _texts(values: object) -> list[str]:
    return list(map(str, values if isinstance(values, list | tuple | set) else [values]))


def labels_in(rows: Rows, columns: LabelColumns, data: Schema | None = None) -> Imported:
    """The verdicts in one of these rows' columns, by position.

    `data` is the table that they speak of, unless these rows are that table.
    """
    name = _label_column(rows.names, columns)
    codes, distinct = arrow.encode(arrow.as_text(rows.cells(rows.names.index(name))))
    values: list[str] = distinct.to_pylist()
    meanings = _meanings(name, values, columns)
    # Per value: 1 or 0 for a verdict, -1 for none. The last entry serves empty cells.
    said = np.array([*(meanings.get(spelling(value), -1) for value in values), -1], np.int8)[codes]
    filled = np.array([*(not is_gap(value) for value in values), False])[codes]
    positions = np.flatnonzero(said >= 0)
    labels = dict(zip(positions.tolist(), (said[positions] == 1).tolist(), strict=True))
    data_columns = data.names if data else set(rows.names) - set(added_columns(rows.names))
    remarks = dict(zip(labels, remarks_in(rows.take(positions), data_columns), strict=True))
    return Imported(labels, remarks, name, None, int(np.count_nonzero(filled & (said < 0))))


def _label_column(names: Sequence[str], columns: LabelColumns) -> str:
    if columns.label_column is not None:
        if columns.label_column not in names:
            raise unknown_column(columns.label_column, names, " to take the labels from")
        return columns.label_column
    by_folded = {name.casefold(): name for name in names}
    for name in _USUAL_NAMES:
        if name in by_folded:
            return by_folded[name]
    raise InputError(
        f"say which column holds the labels with --label-column; there are {listing(names)}"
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


def labels_for(
    schema: Schema, batches: Iterable[Batch], given: Rows, columns: LabelColumns
) -> Imported:
    """The verdicts in `given`, by the id of the row in `batches` that each one names."""
    found = labels_in(given, columns, schema)
    if not found.labels:
        return found
    given = given.take(np.array(list(found.labels), np.int64))
    ids, name = find_rows(schema, batches, given, columns.id_column)
    return replace(found.under(ids.tolist()), id_column=name)

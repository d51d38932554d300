"""Verdicts from a table's own column, or from another table matched by an id column."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.exchange.lookup import UNKNOWN, find_rows, joined, labellable
from hilad.io import Source, read_rows
from hilad.session import Session, Verdict
from hilad.session.answers import as_remarks, now
from hilad.session.events import Late
from hilad.table import ReadOptions, Rows, Table, arrow
from hilad.table.schema import listing, quoted, unknown_column
from hilad.table.words import gaps, is_gap
from hilad.verdicts import (
    PLAIN_VALUES,
    REMARKS,
    exported_columns,
    exported_sets,
    free_name,
    our_name,
    spelling,
)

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
    skip_unknown: bool = False


@dataclass(frozen=True)
class Imported:
    labels: dict[int, bool] = field(repr=False)  # by row id
    remarks: dict[int, dict[str, str]] = field(repr=False)  # likewise: note, tag, who and at
    label_column: str
    id_column: str | None
    passed_over: int  # cells with a value that is neither verdict
    unchanged: int = 0  # rows that had this verdict, note and tag already
    changed: int = 0  # rows that had the other one
    outdated: tuple[int, ...] = ()  # rows that differ, and whose verdict in the session is newer
    disagreements: tuple[int, ...] = ()  # rows on which reviewers now disagree
    unknown: int = 0  # labels for which there is no row

    def to_dict(self) -> dict[str, Any]:
        anomalies = sum(self.labels.values())
        counts = {"anomalies": anomalies, "nominals": len(self.labels) - anomalies}
        remarked = sum("note" in own or "tag" in own for own in self.remarks.values())
        return vars(self) | {"labels": len(self.labels), "remarks": remarked} | counts

    def under(self, ids: Iterable[int]) -> "Imported":
        """The same labels, in their order, for the rows with these ids."""
        moved = {old: new for old, new in zip(self.labels, ids, strict=True) if new != UNKNOWN}
        return replace(
            self,
            labels={new: self.labels[old] for old, new in moved.items()},
            remarks={new: self.remarks[old] for old, new in moved.items()},
            unknown=len(self.labels) - len(moved),
        )


def import_labels(
    session: Session,
    source: Source | None = None,
    *,
    label_column: str | None = None,
    id_column: str | None = None,
    anomaly: object = (),
    nominal: object = (),
    skip_unknown: bool = False,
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
        skip_unknown: pass over labels whose id names no row.
        note: for the rows that have none in the source. Likewise `tag` and `who`.
    """
    columns = LabelColumns(
        label_column=label_column,
        id_column=id_column,
        anomaly=_texts(anomaly),
        nominal=_texts(nominal),
        skip_unknown=skip_unknown,
    )
    given = None if source is None else read_rows(source, ReadOptions(**reading))
    return import_rows(session, given, columns, note=note, tag=tag, who=who)


def import_rows(
    session: Session, given: Rows | None, columns: LabelColumns, **shared: Any
) -> Imported:
    """Label the rows whose verdict, note or tag is news, in the order of any times given.

    A colleague's verdict that agrees, or that is older, only joins its row's history.
    """
    found = _own_labels(session, columns) if given is None else _labels_for(session, given, columns)
    with session.steady():
        version, standing = session.version, dict(session.verdicts)
        past = {row: session.history(row) for row in found.labels if row in standing}
    signed = {row: _as_written(found, row, history) for row, history in past.items()}
    dated, found = found, replace(found, remarks=found.remarks | signed)
    own, who = found.remarks, shared.get("who")
    differing = [row for row in found.labels if _is_news(found, row, standing.get(row))]
    outdated = {row for row in differing if row in past and _is_outdated(dated, row, past[row])}
    fresh = sorted((r for r in differing if r not in outdated), key=lambda r: own[r].get("at", ""))
    verdicts, remarks = [found.labels[r] for r in fresh], {r: own[r] for r in fresh if own[r]}
    others = (_late(found, row, past[row], who) for row in sorted(past.keys() - set(fresh)))
    late = list(filter(None, others))
    session.label(
        fresh, verdicts, how="imported", remarks=remarks, late=late, seen=version, **shared
    )
    disputed = {row for each in session.team.disagreements() for row in each.ids}
    return replace(
        found,
        unchanged=len(found.labels) - len(differing),
        changed=sum(r in standing and standing[r].anomaly != found.labels[r] for r in fresh),
        outdated=tuple(sorted(outdated)),
        disagreements=tuple(sorted(disputed.intersection(found.labels))),
    )


def _as_written(found: Imported, row: int, history: list[Verdict]) -> dict[str, str]:
    """A row's remarks, less what their author did not write.

    An export quotes the others' notes below the author's. And a line that was edited since
    still bears the name and time of the verdict that was exported.
    """
    own = dict(found.remarks[row])
    note = f"\n{own.pop('note', '')}\n"
    for verdict in history:
        if verdict.note and verdict.who != own.get("who"):
            note = note.replace(f"\n{verdict.who}: {verdict.note}\n", "\n")
    own |= {"note": note[1:-1]} if note[1:-1] else {}
    exported = [v for v in history if (v.who, v.at) == (own.get("who"), own.get("at"))]
    if exported and all(_differs(found.labels[row], own, verdict) for verdict in exported):
        theirs = ("who", "at", "note") if own.get("note") == exported[-1].note else ("who", "at")
        return {name: text for name, text in own.items() if name not in theirs}
    return own


def _late(found: Imported, row: int, history: list[Verdict], who: str | None) -> Late | None:
    """None if the verdict has no author, or is in the history already."""
    own, anomaly = found.remarks[row], found.labels[row]
    known = (v for v in history if v.who == own.get("who", who) and v.at >= own.get("at", ""))
    if not (who := own.get("who", who)) or any(not _differs(anomaly, own, v) for v in known):
        return None
    as_remarks(own)
    return Late(row, anomaly, who, own.get("at") or now(), own.get("note"), own.get("tag"))


def _is_news(found: Imported, row: int, held: Verdict | None) -> bool:
    return held is None or _differs(found.labels[row], found.remarks[row], held)


def _differs(anomaly: bool, own: dict[str, str], held: Verdict) -> bool:
    same_note = own.get("note", held.note) in (held.note, held.all_notes)
    return anomaly != held.anomaly or not same_note or own.get("tag", held.tag) != held.tag


def _is_outdated(found: Imported, row: int, history: list[Verdict]) -> bool:
    """Times go by seconds. At the same second, a label is older if the row once had just that."""
    at, (*earlier, held) = found.remarks[row].get("at"), history
    if at is None or at > held.at:
        return False
    return at < held.at or any(v.at == at and not _is_news(found, row, v) for v in earlier)


def _own_labels(session: Session, columns: LabelColumns) -> Imported:
    position = session.schema.position(label_column(session.schema.names, columns))

    def filled(piece: tuple[Ints, Table]) -> tuple[Ints, Table]:
        keep = ~gaps(arrow.as_text(piece[1].rows.cells(position)))
        return piece[0][keep], piece[1].take(keep)

    ids, table = joined(map(filled, labellable(session)))
    found = _labels_in(table.rows, columns, table.schema.names)
    return found.under(ids[list(found.labels)].tolist())


def _labels_for(session: Session, given: Rows, columns: LabelColumns) -> Imported:
    """The verdicts in `given`, by the id of the row that each one names."""
    found = _labels_in(given, columns, session.schema.names)
    if not found.labels:
        return found
    given = given.take(np.array(list(found.labels), np.int64))
    ids, name = find_rows(session, given, columns.id_column, columns.skip_unknown)
    return replace(found.under(ids.tolist()), id_column=name)


def _texts(values: object) -> list[str]:
    return list(map(str, values if isinstance(values, list | tuple | set) else [values]))


def _labels_in(rows: Rows, columns: LabelColumns, data: Sequence[str]) -> Imported:
    """The verdicts in one of these rows' columns, by position. `data` has the table's names."""
    name = label_column(rows.names, columns)
    codes, distinct = arrow.encode(arrow.as_text(rows.cells(rows.names.index(name))))
    values: list[str] = distinct.to_pylist()
    meanings = _meanings(name, values, columns)
    # Per value: 1 or 0 for a verdict, -1 for none. The last entry serves empty cells.
    said = np.array([*(meanings.get(spelling(value), -1) for value in values), -1], np.int8)[codes]
    filled = np.array([*(not is_gap(value) for value in values), False])[codes]
    positions = np.flatnonzero(said >= 0)
    labels = dict(zip(positions.tolist(), (said[positions] == 1).tolist(), strict=True))
    own = set(data).difference(exported_columns(data))
    remarks = dict(zip(labels, _remarks_in(rows.take(positions), own), strict=True))
    return Imported(labels, remarks, name, None, int(np.count_nonzero(filled & (said < 0))))


def _remarks_in(rows: Rows, data_columns: Iterable[str]) -> list[dict[str, str]]:
    """Each row's note, tag, author and time. A column of the data is never taken for one."""
    remarks: list[dict[str, str]] = [{} for _ in range(len(rows))]
    for column, remark in REMARKS.items():
        name = our_name(free_name(column, data_columns), rows.names)
        cells = arrow.as_text(rows.cells(rows.names.index(name))).to_pylist() if name else []
        for own, cell in zip(remarks, cells, strict=False):
            if text := _moment(cell) if remark == "at" else cell:
                own[remark] = text
    return remarks


def _moment(text: str | None) -> str | None:
    with suppress(ValueError, OverflowError):
        if (moment := datetime.fromisoformat(text or "")).tzinfo:
            return moment.astimezone(UTC).isoformat(timespec="seconds")
    return None


def label_column(names: Sequence[str], columns: LabelColumns) -> str:
    """In an export of an export, it is the latest verdicts that count."""
    verdicts = [ours["verdict"] for ours in exported_sets(names)]
    if verdicts and columns.label_column in (None, *verdicts):
        return verdicts[0]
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

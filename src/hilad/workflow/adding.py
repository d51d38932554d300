"""Add a file to a session without repeating the rows that it already has."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hilad.compute import Bools
from hilad.errors import InputError
from hilad.session import Report, Session
from hilad.table import Kind, ReadOptions, Rows, apply_schema, infer_schema, read_rows
from hilad.workflow.matching import Keys, paired, row_keys, telling_columns
from hilad.workflow.origins import Origin, file_origins

# With no more repeats than this among the rows held, an equal row in a later file is no chance.
_RARE_REPEATS = 0.001


@dataclass(frozen=True)
class Difference:
    """A file's rows, set against those that a session has."""

    new: Rows
    known: int = 0  # left out
    edited: int = 0  # among the new: rows with a known id and other values


@dataclass(frozen=True)
class Addition:
    ids: range
    known: int
    edited: int
    report: Report


def read_with_origin(path: Path, options: ReadOptions) -> tuple[Rows, Origin | None]:
    """A pipe has no origin."""
    if not path.is_file():
        return read_rows(path, options), None
    origin, rows = Origin.of(path), read_rows(path, options)
    if path.stat().st_size != origin.size:
        raise InputError(f"{path} is still being written; try again once it is complete")
    return rows, origin


def is_known(session: Session, path: Path) -> bool:
    """Whether the session has taken in these very bytes, under whatever name."""
    return bool(_same_bytes(session, path))


def _same_bytes(session: Session, path: Path) -> list[Origin]:
    size = path.stat().st_size if path.is_file() else None
    alike = [origin for origin in file_origins(session.origins) if origin.size == size]
    crc = Origin.of(path).crc if alike else None
    return [origin for origin in alike if origin.crc == crc]


def difference(session: Session, rows: Rows, path: Path) -> Difference:
    """Which of a file's rows are new. Equal rows count as known unless chance explains them."""
    if not session.arrived or not len(rows):
        return Difference(rows)
    reading = session.settings.reading
    schema = session.schema if len(session.ids) else infer_schema(rows, reading)
    table, columns = apply_schema(schema, rows), telling_columns(schema, rows.names)
    naming = [column for column in columns if column.kind is Kind.ID][:1]
    held = (
        [session.table]
        if session.settings.window is None
        else (apply_schema(schema, piece) for piece in session.arrivals())
    )
    keys = [(row_keys(piece, columns), row_keys(piece, naming)) for piece in held]
    old, old_names = (np.concatenate(side, axis=1) for side in zip(*keys, strict=True))
    own = np.zeros(old.shape[1], bool)
    paths = {str(path.resolve()), *(origin.path for origin in _same_bytes(session, path))}
    for origin in file_origins(session.origins):
        own[origin.first_id : origin.first_id + origin.rows] = origin.path in paths
    known = _known(row_keys(table, columns), old, own)
    edited = np.isin(row_keys(table, naming)[0][~known], old_names[0]).sum() if naming else 0
    new = rows.take(~known).noting(*rows.notes) if known.any() else rows
    return Difference(new, int(known.sum()), int(edited))


def _known(new: Keys, old: Keys, own: Bools) -> Bools:
    """Where rows repeat anyway, equal ones are known only in a version of what was read before.

    `own` marks the old rows that came from this file, or from a copy of it.
    """
    if len(np.unique(old[0])) >= (1 - _RARE_REPEATS) * old.shape[1]:
        return paired(new, old)
    for earlier in (old, old[:, own]):
        if earlier.size and _is_version(new, earlier):
            return paired(new, earlier)
    return np.zeros(new.shape[1], bool)


def _is_version(new: Keys, old: Keys) -> bool:
    """A version has the old rows that occurred just once; another week's file seldom has."""
    kept = paired(old, new)
    _, first, counts = np.unique(old[0], return_index=True, return_counts=True)
    lone = first[counts == 1]
    return bool(kept[lone].mean() >= 0.75 if len(lone) >= 20 else kept.mean() >= 0.98)


def add_file(
    session: Session,
    path: str | os.PathLike[str],
    *,
    everything: bool = False,
    reading: Mapping[str, Any] | None = None,
) -> Addition:
    """Add a file's new rows, or with `everything` all of them. No held row or label changes.

    Args:
        reading: where this file is to be read otherwise than the first, such as its `sheet`.
    """
    if session.source:
        raise InputError("a scan grows by Parquet files; give them to `hilad rescan`")
    path, options = Path(path).expanduser(), replace(session.settings.reading, **reading or {})
    rows, origin = read_with_origin(path, options)
    while True:  # again, if another program adds rows meanwhile
        first = session.arrived
        found = Difference(rows) if everything else difference(session, rows, path)
        ids = range(first, first + len(found.new))
        if not ids and is_known(session, path):
            return Addition(ids, found.known, 0, Report([], []))
        # Unique, so that it tells whether these rows went in.
        mark = str(origin.bringing(first, len(ids))) if origin else os.urandom(8).hex()
        report = session.add(found.new, origin=mark, first_id=first)
        if mark in session.origins:
            return Addition(ids, found.known, found.edited, report)

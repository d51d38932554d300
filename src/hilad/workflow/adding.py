"""Add a file to a session without repeating the rows that it already has."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hilad.errors import InputError
from hilad.io import read_rows
from hilad.session import Report, Session
from hilad.table import ReadOptions, Rows
from hilad.workflow.origins import Origin, file_origins
from hilad.workflow.overlap import Difference, difference


@dataclass(frozen=True)
class Addition:
    ids: range
    found: Difference
    report: Report


def read_with_origin(path: Path, options: ReadOptions) -> tuple[Rows, Origin | None]:
    """A pipe has no origin."""
    if not path.is_file():
        return read_rows(path, options), None
    origin, rows = Origin.of(path, options.sheet), read_rows(path, options)
    if path.stat().st_size != origin.size:
        raise InputError(f"{path} is still being written; try again once it is complete")
    return rows, origin


def is_known(session: Session, origin: Origin | None) -> bool:
    """Whether the session has taken in these very bytes, under whatever name."""
    return origin is not None and any(map(origin.has_the_bytes_of, file_origins(session.origins)))


def changes(session: Session, path: Path) -> Difference | None:
    """What `add_file` would find, or None if the file is as the session read it."""
    options = session.settings.reading
    if path.is_file() and is_known(session, Origin.of(path, options.sheet)):
        return None
    return difference(session, *read_with_origin(path, options))


def add_file(
    session: Session,
    path: str | os.PathLike[str],
    *,
    everything: bool | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Addition:
    """Add a file's new rows. No held row or label changes.

    Args:
        everything: True adds every row, and False none that equals a held one. By default equal
            rows are left out only where the file plainly repeats what was read.
        reading: where this file is to be read otherwise than the first, such as its `sheet`.
    """
    if session.source:
        raise InputError("a scan grows by Parquet files; give them to `hilad rescan`")
    path, options = Path(path).expanduser(), replace(session.settings.reading, **reading or {})
    rows, origin = read_with_origin(path, options)
    while True:  # again, if another program adds rows meanwhile
        first, sure = session.arrived, everything is False
        found = Difference(rows) if everything else difference(session, rows, origin, sure)
        ids = range(first, first + len(found.new))
        if not ids and is_known(session, origin):
            return Addition(ids, found, Report([], []))
        # Unique, so that it tells whether these rows went in.
        mark = str(origin.bringing(first, len(ids))) if origin else os.urandom(8).hex()
        report = session.add(found.new, origin=mark, first_id=first)
        if mark in session.origins:
            return Addition(ids, found, report)

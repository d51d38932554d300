"""Start a session for a file, or find and resume the one that it has."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hilad.errors import InputError, SettingsError
from hilad.io import read_rows
from hilad.scan import names_many, to_scan
from hilad.scan.source import plain_name
from hilad.session import Report, Session
from hilad.session.store import already_exists, is_session_file
from hilad.table import ReadOptions, Rows, infer_schema
from hilad.workflow.adding import read_with_origin
from hilad.workflow.backlog import Backlog
from hilad.workflow.labels import Imported, LabelColumns, give, labels_for, labels_in
from hilad.workflow.remarks import added_columns

SUFFIX = ".hilad"


def names_a_session(path: Path) -> bool:
    return path.suffix == SUFFIX or (path.is_file() and is_session_file(path))


def session_path(data: Path) -> Path:
    """Beside the data: claims.csv and claims.csv.gz have claims.hilad."""
    if names_many(data):
        return Path(f"{plain_name(data)}{SUFFIX}")
    return data.parent / (Path(data.name.removesuffix(".gz")).stem + SUFFIX)


def start(
    data: Path,
    path: Path,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    columns: LabelColumns | None = None,
    label_file: Path | None = None,
    executor: Executor | None = None,
) -> tuple[Session, Imported | None]:
    """A new session file, with any labels known beforehand. On an error, no file is left."""
    if path.exists():
        raise already_exists(path)
    if to_scan(data, **{k: settings[k] for k in ("scan", "candidates", "window") if k in settings}):
        if columns is not None:
            raise SettingsError("a scan starts without labels; give them to `hilad import` after")
        return Session(data, path=path, executor=executor, **settings, **reading), None
    options = ReadOptions(**reading)
    rows, origin = read_with_origin(data, options)
    # A verdict is no evidence for itself, and nor is what an earlier review made of it.
    unlearned, imported = added_columns(rows.names), None
    if columns is not None:
        if label_file is None:
            imported = labels_in(rows, columns)
        else:
            schema, batch = infer_schema(rows, options), (np.arange(len(rows)), rows)
            imported = labels_for(schema, [batch], _read_labels(label_file), columns)
        if imported.label_column in rows.names:
            unlearned.append(imported.label_column)
    options = replace(options, ignore=tuple(dict.fromkeys([*options.ignore, *unlearned])))
    mark = str(origin.bringing(0, len(rows))) if origin else None
    session = Session(rows, path=path, origin=mark, **settings, **vars(options))
    try:
        return session, imported and give(session, imported)
    except BaseException:
        session.close()
        path.unlink()
        raise


def _read_labels(path: Path) -> Rows:
    try:
        return read_rows(path)
    except InputError as error:
        raise InputError(f"{error} (reading flags reach labels through `hilad import`)") from error


def resume(
    path: Path,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    backlog: Backlog | None = None,
) -> Session:
    """Open a session, unless what is asked for contradicts what it was made with."""
    wanted, method = ReadOptions(**reading), settings.get("method", "")
    own = method if ":" in method else None  # only the user names code to import, never the file
    session = Session.open(path, method=own, replayed=backlog.replayed if backlog else None)
    if conflict := _conflict(session, settings, {name: vars(wanted)[name] for name in reading}):
        session.close()
        raise SettingsError(
            f"{path} was not made with {conflict}, and a session keeps its settings; "
            "leave that out to resume, or name a new session with --session"
        )
    return session


def open_stream(
    path: Path | None, settings: Mapping[str, Any], reading: Mapping[str, Any], window: int
) -> tuple[Session, Iterable[Report]]:
    """The session at `path`, or a new one with by default this window; and its backlog."""
    if path and path.exists():
        return resume(path, settings, reading, backlog := Backlog()), backlog.reports.values()
    return Session(path=path, **{"window": window, **settings}, **reading), ()


def _conflict(session: Session, settings: Mapping[str, Any], reading: dict[str, Any]) -> str | None:
    made = session.settings
    columns = {c.name: c for c in session.schema.columns} if len(session.ids) else {}
    ignored = {*made.reading.ignore, *(name for name, c in columns.items() if not c.learned)}
    kinds = {**made.reading.types, **{name: c.kind.value for name, c in columns.items()}}
    for name in reading.pop("ignore", ()):
        if name not in ignored:
            return f"--ignore {name}"
    for name, kind in reading.pop("types", {}).items():
        if kinds.get(name) != kind:
            return f"--type {name}={kind}"
    stored = vars(made) | vars(made.reading)
    for name, value in {**settings, **reading}.items():
        if stored[name] != value:
            return f"--{name.replace('_', '-')} {value}"
    return None

"""Start a session for a file, or find and resume the one that it has."""

import re
import shlex
import zlib
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

from hilad.errors import InputError, SettingsError
from hilad.exchange.labels import Imported, LabelColumns, import_rows, label_column
from hilad.io import read_rows
from hilad.io.addresses import Address
from hilad.io.databases import Database
from hilad.io.delta_dataset import is_delta
from hilad.io.parquet_dataset import names_many, plain_name
from hilad.io.registry import read_all, to_scan, whole_feed
from hilad.session import Session
from hilad.session.receiving import Read
from hilad.session.store import check_free, is_session_file
from hilad.table import ReadOptions, Rows

SUFFIX = ".hilad"

Data = Path | Address | Database


def names_a_session(path: Data) -> bool:
    if not isinstance(path, Path):
        return False
    return path.suffix == SUFFIX or (path.is_file() and is_session_file(path))


def session_path(data: Data) -> Path:
    """Beside the data: claims.csv and claims.csv.gz have claims.hilad. For a URL, it is here."""
    if isinstance(data, Database):
        place, query = data.place, data.sql and f"query-{zlib.crc32(data.sql.encode()):08x}"
        if isinstance(place, Path):
            return place.parent / _file_name(place.stem, data.table or query)
        return Path(_file_name(place.name if "/" in place.path else "", data.table or query))
    if isinstance(data, Address):
        words = [part.removesuffix(".parquet") for part in data.path.split("/")]
        return Path(_file_name(*[word for word in words if re.search(r"\w", word)][-2:]))
    if names_many(data):
        return Path(f"{plain_name(data)}{SUFFIX}")
    return data.parent / (Path(data.name.removesuffix(".gz")).stem + SUFFIX)


def _file_name(*words: str | None) -> str:
    return ("-".join(re.findall(r"\w+", " ".join(filter(None, words)))) or "data") + SUFFIX


def start(
    data: Data,
    path: Path,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    columns: LabelColumns | None = None,
    label_file: Path | None = None,
    executor: Executor | None = None,
) -> tuple[Session, Imported | None]:
    """A new session file, with any labels known beforehand. On an error, no file is left."""
    check_free(path)
    scanning = {k: settings[k] for k in ("scan", "candidates", "window") if k in settings}
    if (columns or settings.get("key")) and not (scanning or _has_many_files(data)):
        scanning = {"scan": False}  # a scan takes neither, and one table may well fit
    if dataset := to_scan(data, **scanning):
        if columns:
            raise SettingsError("a scan starts without labels; give them to `hilad import` after")
        return Session(dataset, path=path, executor=executor, **settings, **reading), None
    options, given = ReadOptions(**reading), _read_labels(label_file) if label_file else None
    feed = whole_feed(data, options)
    read = Read(feed.source, delivery := read_all(feed))
    if columns is None:
        return Session(read, path=path, executor=executor, **settings, **reading), None
    names = delivery.rows.names if delivery.rows else ()
    # A verdict is no evidence for itself.
    if (name := label_column(names if given is None else given.names, columns)) in names:
        options = replace(options, ignore=(*options.ignore, name))
    imported = []

    def labelling(session: Session) -> None:
        imported.append(import_rows(session, given, columns))

    return Session(read, path=path, starting=labelling, **settings, **vars(options)), imported[0]


def _has_many_files(data: Data) -> bool:
    return isinstance(data, Path) and names_many(data) and not is_delta(data)


def _read_labels(path: Path) -> Rows:
    try:
        return read_rows(path)
    except InputError as error:
        raise InputError(f"{error} (reading flags reach labels through `hilad import`)") from error


def resume(
    path: Path,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
) -> Session:
    """Open a session, unless what is asked for contradicts what it was made with."""
    wanted, method = ReadOptions(**reading), settings.get("method", "")
    own = method if ":" in method else None  # only the user names code to import, never the file
    session = Session.open(path, method=own)
    if conflict := _conflict(session, settings, {name: vars(wanted)[name] for name in reading}):
        session.close()
        if conflict.startswith(("--ignore ", "--type ", "--value ")):
            change = shlex.join(["hilad", "columns", str(path), *conflict.split(" ", 1)])
            raise SettingsError(f"{path} was not made with {conflict}; change it with: {change}")
        raise SettingsError(
            f"{path} was not made with {conflict}, and a session keeps its settings; "
            "leave that out to resume, or name a new session with --session"
        )
    return session


def open_stream(
    path: Path | None, settings: Mapping[str, Any], reading: Mapping[str, Any], window: int
) -> Session:
    """The session at `path`, or a new one with by default this window."""
    if path and path.exists():
        return resume(path, settings, reading)
    return Session(path=path, **{"window": window, **settings}, **reading)


def _conflict(session: Session, settings: Mapping[str, Any], reading: dict[str, Any]) -> str | None:
    made = session.settings
    columns = {c.name: c for c in session.schema.columns} if session.held else {}
    ignored = (
        {name for name, c in columns.items() if not c.learned} if columns else made.reading.ignore
    )
    kinds = {**made.reading.types, **{name: c.kind.value for name, c in columns.items()}}
    for name in reading.pop("ignore", ()):
        if name not in ignored:
            return f"--ignore {name}"
    for name, kind in reading.pop("types", {}).items():
        if kinds.get(name) != kind:
            return f"--type {name}={kind}"
    stored = made.to_json() | vars(made.reading)
    for name, value in {**settings, **reading}.items():
        if stored[name] != value:
            if isinstance(value, bool):
                return f"--{'no-' * (not value)}{name}"
            flag = f"--{name.replace('_', '-')}"
            return " ".join(
                f"{flag} {each}" for each in (value if isinstance(value, list) else [value])
            )
    return None

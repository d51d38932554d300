"""Keep an output from replacing what a review stands on."""

from contextlib import suppress
from pathlib import Path

from hilad.errors import InputError, StorageError
from hilad.io import FileFeed
from hilad.io.addresses import S3, Address, is_url
from hilad.io.databases.database import Database, has_database_suffix, names_a_database
from hilad.io.paths import expanded
from hilad.session import Session
from hilad.session.store import is_session_file


def destination_at(text: str, table: str | None) -> Path | Database:
    """A file that is yet to be made is a database by its suffix."""
    if is_url(text) and Address.of(text).scheme == S3:
        raise InputError("nothing is written to S3; export a file, and upload that")
    is_database = is_url(text) or has_database_suffix(Path(text)) or names_a_database(text)
    return Database(text, table) if is_database else Path(text)


def check_destination(session: Session | None, path: Path, *inputs: Path) -> None:
    """Refuse to write over a session, a file that this one was read from, or one of `inputs`."""
    path = expanded(path)
    if not path.is_file():
        return
    check_no_session(path)
    sources = {*(expanded(each) for each in inputs), *(session.sources if session else ())}
    if any(source.exists() and source.samefile(path) for source in sources) or (
        session and not _is_traced(session, sources) and _has_only_the_columns(session, path)
    ):
        raise StorageError(f"{path} is a source of rows and is never overwritten; name another")


def check_no_session(path: Path) -> None:
    if is_session_file(path):
        raise StorageError(f"{path} is a session file and is never overwritten; name another")


def _is_traced(session: Session, sources: set[Path]) -> bool:
    """A source that was moved, or given in Python, is known only by its columns."""
    began_with_file = any(receipt.ids[:1] and 0 in receipt.ids[0] for receipt in session.receipts)
    return bool(began_with_file or session.source) and all(map(Path.exists, sources))


def _has_only_the_columns(session: Session, path: Path) -> bool:
    with suppress(InputError):
        feed = FileFeed(path, session.settings.reading, resumable=False)
        first = next((rows for rows, *_ in feed.read() if rows is not None), None)
        return first is not None and set(first.names) == set(session.schema.names)
    return False


def guarded_by(session: Session | None, *inputs: Path) -> list[Path]:
    """The files whose permissions an output must not exceed."""
    if session is None:
        return list(inputs)
    return [*inputs, *([session.path] if session.path else session.sources)]

"""Keep an output from replacing what a review stands on."""

from contextlib import suppress
from pathlib import Path

from hilad.errors import InputError, StorageError
from hilad.io import read_rows
from hilad.session import Session
from hilad.session.store import is_session_file
from hilad.workflow.origins import file_origins


def check_destination(session: Session, path: Path, *inputs: Path) -> None:
    """Refuse to write over a session, a file that this one was read from, or one of `inputs`."""
    path = path.expanduser()
    if not path.is_file():
        return
    if is_session_file(path):
        raise StorageError(f"{path} is a session file and is never overwritten; name another")
    origins = file_origins(session.origins)
    scanned = session.source.files if session.source else ()
    sources = {*inputs, *(Path(o.path) for o in origins), *(Path(file.path) for file in scanned)}
    # A source that was moved, or given in Python, is known by its columns.
    from_files = bool(scanned or (origins and origins[0].first_id == 0))
    traced = from_files and all(map(Path.exists, sources))
    if any(source.exists() and source.samefile(path) for source in sources) or (
        not traced and _has_only_the_columns(session, path)
    ):
        raise StorageError(f"{path} is a source of rows and is never overwritten; name another")


def _has_only_the_columns(session: Session, path: Path) -> bool:
    with suppress(InputError):
        return set(read_rows(path, session.settings.reading).names) == set(session.schema.names)
    return False

"""Hand on a review: its rows with scores and verdicts, and its rules as SQL."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from hilad.compute import Ints
from hilad.errors import InputError, StorageError, choose
from hilad.session import Session, Verdict
from hilad.session.store import is_session_file
from hilad.table import Table, arrow, read_rows, write_table
from hilad.table.write import replacing
from hilad.verdicts import word
from hilad.workflow.origins import file_origins

if TYPE_CHECKING:
    from hilad.rules import Rule

Destination = str | os.PathLike[str] | IO[Any]

# Which ids to write, given all that are held and the verdicts.
SELECTIONS: dict[str, Callable[[Ints, list[Verdict]], Any]] = {
    "all": lambda held, verdicts: held,
    "labelled": lambda held, verdicts: [v.id for v in verdicts],
    "anomalies": lambda held, verdicts: [v.id for v in verdicts if v.anomaly],
    "unlabelled": lambda held, verdicts: np.setdiff1d(held, [v.id for v in verdicts], True),
}
_REMARKS: dict[str, Callable[[Verdict], str | None]] = {
    "verdict": lambda verdict: word(verdict.anomaly),
    "tag": lambda verdict: verdict.tag,
    "note": lambda verdict: verdict.note,
    "labelled_by": lambda verdict: verdict.who,
    "labelled_at": lambda verdict: verdict.at,
}


def export_rows(
    session: Session, destination: Destination, *, rows: str = "all", format: str | None = None
) -> int:
    """Write rows with their scores and verdicts, and return how many.

    Args:
        destination: a path, whose suffix gives the format, or a stream.
        rows: `all` or `unlabelled`, by id; `labelled` or `anomalies`, in the order labelled.
        format: for a stream, `csv` (the default) or `parquet`.
    """
    select = choose("choice of rows", rows, SELECTIONS)
    if isinstance(destination, str | os.PathLike):
        check_destination(session, Path(destination))
        write_table(table := _reviewed(session, select, is_parquet(destination)), destination)
    elif choose("format", format or "csv", {"csv": False, "parquet": True}):
        from pyarrow import parquet

        parquet.write_table(table := _reviewed(session, select, typed=True), destination)
    else:
        write_table(table := _reviewed(session, select, typed=False), destination)
    return len(table)


def is_parquet(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".parquet"


def _reviewed(
    session: Session, select: Callable[[Ints, list[Verdict]], Any], typed: bool
) -> pa.Table:
    version = None
    while version != session.version:  # another program may be adding rows
        version = session.version
        held, table, scores, verdicts = session.ids, session.table, session.scores(), session.labels
    chosen = np.asarray(select(held, verdicts), np.int64)
    positions = held.searchsorted(chosen)
    slots = np.full(len(held), -1)
    slots[held.searchsorted([verdict.id for verdict in verdicts])] = np.arange(len(verdicts))
    slot = arrow.from_numpy(slots[positions], slots[positions] < 0)
    ours = {"row_id": arrow.from_numpy(chosen), "score": arrow.from_numpy(scores[positions])}
    ours |= session.source.whereabouts(chosen) if session.source else {}
    for name, remark in _REMARKS.items():
        ours[name] = arrow.from_texts(list(map(remark, verdicts))).take(slot)
    return beside(ours, table if chosen is held else table.take(positions), typed)


def beside(ours: Mapping[str, arrow.Cells], table: Table, typed: bool) -> pa.Table:
    """Our columns, then the table's. One of ours gives way to a namesake by a `hilad_` prefix.

    Cells stay as they were given. With `typed`, text that is all numbers, booleans or times is
    written as such.
    """
    names, columns = table.schema.names, table.rows.to_arrow().columns
    texts = [n for n in table.schema.numeric if arrow.is_text(columns[names.index(n)])]
    if typed and texts:
        values = table.to_arrow().columns
        for position in map(table.schema.position, texts):
            if not len(table.strays(names[position])[0]):
                columns[position] = values[position]
    return pa.Table.from_arrays(
        [*ours.values(), *columns], [*(free_name(name, names) for name in ours), *names]
    )


def free_name(name: str, taken: Iterable[str]) -> str:
    folded = {other.casefold() for other in taken}
    while name in folded:
        name = f"hilad_{name}"
    return name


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


def why_no_rules(session: Session) -> str:
    if not any(verdict.anomaly for verdict in session.labels):
        from hilad.rules import NO_RULES

        return NO_RULES
    return "no short rule sets the labelled anomalies apart from the other rows; label more rows"


def rules_sql(session: Session, rules: "Sequence[Rule] | None" = None, table: str = "data") -> str:
    """One SELECT, for DuckDB and SQLite, of the rows of `table` that any rule covers."""
    rules = session.rules() if rules is None else rules
    conditions = "\n   OR ".join(f"({rule.sql()})" for rule in rules)
    remark = "" if rules else f"-- No rules: {why_no_rules(session)}.\n"
    name = table.replace('"', '""')
    return f'{remark}SELECT * FROM "{name}"\nWHERE {conditions or "1 = 0"};\n'


def export_rules(session: Session, path: Path, table: str = "data") -> int:
    """Write `rules_sql` to a file, and return how many rules it holds."""
    check_destination(session, path)
    rules = session.rules()
    with replacing(path.expanduser()) as file:
        file.write(rules_sql(session, rules, table).encode())
    return len(rules)

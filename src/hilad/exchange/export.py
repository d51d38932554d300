"""Hand on a review: its rows with scores and verdicts, and its rules as SQL."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from hilad.compute import Ints
from hilad.errors import choose
from hilad.exchange.destination import check_destination, guarded_by
from hilad.exchange.rules import rules_sql
from hilad.io import write_table
from hilad.io.write import replacing
from hilad.session import Session, Verdict
from hilad.table import Table, arrow
from hilad.verdicts import DERIVED, REMARKS, exported_columns, free_name, word

Destination = str | os.PathLike[str] | IO[Any]

# Which ids to write, given all that are held and the verdicts.
SELECTIONS: dict[str, Callable[[Ints, list[Verdict]], Any]] = {
    "all": lambda held, verdicts: held,
    "labelled": lambda held, verdicts: [v.id for v in verdicts],
    "anomalies": lambda held, verdicts: [v.id for v in verdicts if v.anomaly],
    "unlabelled": lambda held, verdicts: np.setdiff1d(held, [v.id for v in verdicts], True),
}


def export_file(session: Session, path: Path, rows: str, table: str = "data") -> tuple[int, str]:
    """Write rules to .sql, the model to .model, and else rows. Returns how many, and of what."""
    if path.suffix.lower() not in (".sql", ".model"):
        return export_rows(session, path, rows=rows), "row"
    check_destination(session, path)
    if path.suffix.lower() == ".model":
        session.model().save(path, no_wider_than=guarded_by(session))
        return 1, "model"
    rules = session.rules(sql=True)
    with replacing(path.expanduser(), guarded_by(session)) as file:
        file.write(rules_sql(session, rules, table).encode())
    return len(rules), "rule"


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
        table = _reviewed(session, select, is_parquet(destination))
        write_table(table, destination, no_wider_than=guarded_by(session))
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
        held, table = session.ids, session.derived_table
        scores, verdicts = session.scores(), session.labels
    chosen = np.asarray(select(held, verdicts), np.int64)
    if select is SELECTIONS["unlabelled"]:
        chosen = np.setdiff1d(chosen, session.replaced)
    positions = held.searchsorted(chosen)
    slots = np.full(len(held), -1)
    slots[held.searchsorted([verdict.id for verdict in verdicts])] = np.arange(len(verdicts))
    slot = arrow.from_numpy(slots[positions], slots[positions] < 0)
    ours = {"row_id": arrow.from_numpy(chosen), "score": arrow.from_numpy(scores[positions])}
    ours |= session.source.whereabouts(chosen) if session.source else {}
    ours["verdict"] = arrow.from_texts([word(v.anomaly) for v in verdicts]).take(slot)
    for name, field in (REMARKS | {"note": "all_notes"}).items():
        ours[name] = arrow.from_texts([getattr(v, field) for v in verdicts]).take(slot)
    table = table if chosen is held else table.take(positions)
    written = beside(ours, table.given, typed)
    for name, cells in _derived(table):
        written = written.append_column(free_name(name + DERIVED, written.column_names), cells)
    return written


def _derived(table: Table) -> Iterator[tuple[str, arrow.Cells]]:
    """The derived columns that cannot be read off a row's own cells."""
    for column in table.schema.columns:
        if column.derivation is None or column.derivation.part:
            continue
        if column.kind.numeric:
            numbers = table.numbers(column.name).astype(np.float32)
            yield column.name, arrow.from_numpy(numbers, np.isnan(numbers))
        else:
            codes, levels = table.categories(column.name)
            yield column.name, arrow.from_texts(levels).take(arrow.from_numpy(codes, codes < 0))


def beside(ours: Mapping[str, arrow.Cells], table: Table, typed: bool) -> pa.Table:
    """Our columns, then the table's. If it is an export, they replace the earlier ones.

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
    stale = exported_columns(names)
    own = {name: cells for name, cells in zip(names, columns, strict=True) if name not in stale}
    return pa.Table.from_arrays(
        [*ours.values(), *own.values()], [*(free_name(name, own) for name in ours), *own]
    )

"""Hand on a review: its rows with scores and verdicts, and its rules as SQL."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from hilad.compute import Ints
from hilad.errors import choose
from hilad.exchange.column_types import Types, open_types, settled_types, typed_columns
from hilad.exchange.destination import check_destination, guarded_by
from hilad.exchange.rules import rules_sql
from hilad.features.spill import Spill
from hilad.io import write_table
from hilad.io.write import replacing, write_parquet
from hilad.model.model import Scored
from hilad.session import Session, Verdict
from hilad.table import Table, arrow
from hilad.verdicts import DERIVED, REMARKS, exported_columns, free_name, word

Destination = str | os.PathLike[str] | IO[Any]


class Choice(NamedTuple):
    """`pick` gives positions among ascending ids, from the verdicts and the replaced ids."""

    pick: Callable[[Ints, list[Verdict], Ints], Ints | None]  # None stands for all
    beyond_held: bool = False


def _unlabelled(ids: Ints, verdicts: list[Verdict], replaced: Ints) -> Ints:
    return np.flatnonzero(~np.isin(ids, [v.id for v in verdicts]) & ~np.isin(ids, replaced))


CHOICES = {
    "all": Choice(lambda *_: None, beyond_held=True),
    "labelled": Choice(lambda ids, given, _: ids.searchsorted([v.id for v in given])),
    "anomalies": Choice(lambda ids, given, _: ids.searchsorted([v.id for v in given if v.anomaly])),
    "unlabelled": Choice(_unlabelled, beyond_held=True),
    "held": Choice(lambda *_: None),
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
        rows: `all`, `unlabelled` or `held`, by id; `labelled` or `anomalies`, in the order
            labelled. The first two include the rows that a scan or a stream's file does not hold.
        format: for a stream, `csv` (the default) or `parquet`.
    """
    return Export(session, rows).write(destination, format)


def is_parquet(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".parquet"


class Export:
    """Some rows of a review as it stands now. Only a stream's file is read while writing."""

    def __init__(self, session: Session, rows: str = "all") -> None:
        self._session, self._choice = session, choose("choice of rows", rows, CHOICES)
        version = None
        while version != session.version:  # another program may be adding rows
            version = session.version
            self._held = Scored(session.ids, session.derived_table, session.scores())
            self._verdicts, self._replaced = session.labels, session.replaced
            self._arrived, self._source = session.arrived, session.source
        beyond = self._choice.beyond_held and len(self._held.ids) < self._arrived
        self._model = session.model() if beyond else None

    @property
    def reads_session(self) -> bool:
        """Whether the session must be left alone during `write`."""
        return self._model is not None and self._source is None

    def write(self, destination: Destination, format: str | None = None) -> int:
        sizes = []

        def tables(typed: bool) -> Iterator[pa.Table]:
            for table in self._tables(typed):
                sizes.append(len(table))
                yield table

        if isinstance(destination, str | os.PathLike):
            check_destination(self._session, Path(destination))
            pieces = tables(is_parquet(destination))
            write_table(pieces, destination, no_wider_than=guarded_by(self._session))
        elif choose("format", format or "csv", {"csv": False, "parquet": True}):
            write_parquet(tables(typed=True), destination)
        else:
            write_table(tables(typed=False), destination)
        return sum(sizes)

    def _tables(self, typed: bool) -> Iterator[pa.Table]:
        verdicts, types = self._verdicts, None
        labelled = np.array([verdict.id for verdict in verdicts], np.int64)
        remarks = {"verdict": arrow.from_texts([word(v.anomaly) for v in verdicts])}
        for name, field in (REMARKS | {"note": "all_notes"}).items():
            remarks[name] = arrow.from_texts([getattr(v, field) for v in verdicts])
        if typed:  # a scan's files have types already
            given = (t for _, t in self._arrivals()) if self._model else [self._held.table.given]
            types = settled_types(given, parse=self._source is None)
        for piece in self._pieces():
            positions = self._choice.pick(piece.ids, verdicts, self._replaced)
            ids, table, scores = piece if positions is None else piece.take(positions)
            ours = {"row_id": arrow.from_numpy(ids), "score": arrow.from_numpy(scores)}
            ours |= self._source.whereabouts(ids) if self._source else {}
            slots = _places(ids, labelled)
            ours |= {n: c.take(arrow.from_numpy(slots, slots < 0)) for n, c in remarks.items()}
            written = beside(ours, table.given, typed, types)
            for name, cells in _derived(table):
                name = free_name(name + DERIVED, written.column_names)
                written = written.append_column(name, cells)
            yield written

    def _arrivals(self) -> Iterator[tuple[Ints, Table]]:
        schema = self._held.table.given.schema
        scanned = self._source and (p for t in self._source.partitions() for p in t.tables(schema))
        for ids, table in scanned or self._session.arrivals():
            if (known := ids < self._arrived).any():
                yield ids[known], table if known.all() else table.take(known)

    def _pieces(self) -> Iterator[Scored]:
        if (model := self._model) is None:
            yield self._held
            return
        derivers, first = model.derivers.knowing(None), 0
        trails = ([h.trail(table) for h in derivers.histories] for _, table in self._arrivals())
        spill = Spill(derivers.histories, trails) if derivers.histories else None
        for ids, table in self._arrivals():
            history = spill.read(first, first := first + len(table)) if spill else None
            scores = model(table := derivers.applied(table, history))
            places = _places(ids, self._held.ids)  # those held keep the queue's own scores
            yield Scored(ids, table, np.where(places < 0, scores, self._held.scores[places]))


def _places(ids: Ints, among: Ints) -> Ints:
    """Where each id is among others, or -1."""
    places = np.full(len(ids), -1)
    _, ours, theirs = np.intersect1d(ids, among, assume_unique=True, return_indices=True)
    places[ours] = theirs
    return places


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


def beside(
    ours: Mapping[str, arrow.Cells], table: Table, typed: bool, types: Types | None = None
) -> pa.Table:
    """Our columns, then the table's. If it is an export, they replace the earlier ones.

    Cells stay as they were given. With `typed`, text that is all numbers, booleans or times is
    written as such: in `types`, or else in types that later rows fit too.
    """
    names = table.schema.names
    if typed:
        columns = typed_columns(table, types or open_types(table))
    else:
        columns = table.rows.to_arrow().columns
    stale = exported_columns(names)
    own = {name: cells for name, cells in zip(names, columns, strict=True) if name not in stale}
    return pa.Table.from_arrays(
        [*ours.values(), *own.values()], [*(free_name(name, own) for name in ours), *own]
    )

"""Hand on a review: its rows with scores and verdicts, its rules as SQL, or its model."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hilad.compute import Floats, Ints, top
from hilad.errors import choose
from hilad.exchange.column_types import Types, settled_types, typed_columns
from hilad.exchange.destination import check_destination, check_no_session, guarded_by
from hilad.exchange.ranks import ranked, ranks_of
from hilad.exchange.rules import rules_query
from hilad.features.spill import Spill
from hilad.io import write_table, xlsx
from hilad.io.databases import Database
from hilad.io.databases.writing import write_new_table
from hilad.io.paths import expanded
from hilad.io.write import Target, format_of, replacing
from hilad.model import Model
from hilad.session import How, Session, Verdict
from hilad.table import Table, arrow
from hilad.verdicts import DERIVED, REMARKS, exported_columns, free_name, word

# Reasons take milliseconds a row.
EXPLAINED_ANOMALIES = 1000
EXPLAINED_AHEAD = 100
_JUDGED = (How.ASKED, How.AUDIT)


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


def export_file(
    session: Session,
    path: Path | Database,
    rows: str,
    table: str = "data",
    remark: Callable[[str], None] = lambda text: None,
    dialect: str | None = None,
) -> tuple[int, str]:
    """Write rules to .sql, the model to .model, and else rows. Returns how many, and of what.

    `remark` is told of anything that the file lacks.
    """
    if isinstance(path, Database) or path.suffix.lower() not in (".model", ".sql"):
        return export_rows(session, path, rows=rows, remark=remark), "row"
    check_destination(session, path)
    if path.suffix.lower() == ".model":
        session.model().save(path)
        return 1, "model"
    sql, rules, why_none = rules_query(session, None, table, dialect)
    if why_none:
        remark(why_none)
    with replacing(expanded(path), guarded_by(session)) as file:
        file.write(sql.encode())
    return len(rules), "rule"


def export_rows(
    session: Session,
    destination: Target | Database,
    *,
    rows: str = "all",
    format: str | None = None,
    remark: Callable[[str], None] = lambda text: None,
) -> int:
    """Write rows with their scores and verdicts, and return how many.

    Args:
        destination: a path, whose suffix gives the format, a stream, or a new table.
        rows: `all`, `unlabelled` or `held`, by id; `labelled` or `anomalies`, in the order
            labelled. The first two include the rows that a scan or a stream's file does not hold.
        format: for a stream that is to hold a file: `csv`, `parquet` or `xlsx`. Without it a
            stream is taken for a pipe, and gets CSV with no byte order mark.
        remark: is told of anything that the export lacks.
    """
    if isinstance(destination, Database) and isinstance(destination.place, Path):
        check_no_session(destination.place)
    elif isinstance(destination, str | os.PathLike):
        check_destination(session, Path(destination))
        format = format or format_of(destination)
    count = (export := Export(session, rows)).write(destination, format)
    for text in export.remarks:
        remark(text)
    return count


class _Piece(NamedTuple):
    ids: Ints
    table: Table
    scores: Floats
    ranks: Ints
    probabilities: Floats

    def take(self, positions: Ints | None) -> "_Piece":
        return self if positions is None else _Piece._make(part.take(positions) for part in self)


class Export:
    """Some rows of a review as it stands now. Only a stream's file is read while writing.

    Attributes:
        remarks: on what the export lacks. Writing may add some.
    """

    def __init__(self, session: Session, rows: str = "all") -> None:
        self._session, self._choice = session, choose("choice of rows", rows, CHOICES)
        with session.steady():
            ids, table, scores = session.ids, session.derived_table, session.scores()
            self._held = _Piece(ids, table, scores, ranks_of(scores), session.probabilities())
            self._verdicts, self._replaced = session.labels, session.replaced
            self._arrived, self._source = session.arrived, session.source
        beyond = self._choice.beyond_held and len(ids) < self._arrived
        self._model = session.model() if beyond else None
        picked = self._choice.pick(ids, self._verdicts, self._replaced)
        chosen = ids if picked is None else ids[picked]
        self._size = len(chosen) + (self._arrived - len(ids)) * beyond
        self.remarks: list[str] = []
        self._reasons = {
            row: "; ".join(session.explain(row).statements) for row in self._to_explain(chosen)
        }
        self._rules = session.rules()

    def _to_explain(self, chosen: Ints) -> list[int]:
        """The ids that get reasons: anomalies, those judged on their own first, and the next."""
        verdicts, held = self._verdicts, self._held
        finds = sorted((v for v in verdicts if v.anomaly), key=lambda v: v.how not in _JUDGED)
        ids = np.array([verdict.id for verdict in finds], np.int64)
        if len(ids := ids[np.isin(ids, chosen)]) > EXPLAINED_ANOMALIES:
            self.remarks.append(
                f"{EXPLAINED_ANOMALIES:,} of the {len(ids):,} anomalies have their reasons; "
                "hilad explain gives any other's"
            )
        wanted: list[int] = ids[:EXPLAINED_ANOMALIES].tolist()
        if len(open_ := _unlabelled(held.ids, verdicts, self._replaced)) and (
            held.ids[open_[0]] in chosen
        ):
            highest = held.ids[open_[top(held.scores[open_], EXPLAINED_AHEAD)]].tolist()
            wanted += {*self._session.next(EXPLAINED_AHEAD), *highest}
        return wanted

    @property
    def reads_session(self) -> bool:
        """Whether the session must be left alone during `write`."""
        return self._model is not None and self._source is None

    def write(self, destination: Target | Database, format: str | None = None) -> int:
        """See `export_rows`, which first checks that the destination may be written."""
        if isinstance(destination, Database):
            write_new_table(self._tables(typed=True), destination, guarded_by(self._session))
            return self._size
        named = isinstance(destination, str | os.PathLike)
        bom, format = named or format is not None, format or format_of(destination)
        if format == "xlsx":
            xlsx.check_rows(self._size)
        guards = guarded_by(self._session) if named else ()
        tables = self._tables(typed=format in ("parquet", "xlsx"))
        self.remarks += write_table(
            tables, destination, format=format, bom=bom, no_wider_than=guards
        )
        return self._size

    def _tables(self, typed: bool) -> Iterator[pa.Table]:
        verdicts, types = self._verdicts, None
        labelled = np.array([verdict.id for verdict in verdicts], np.int64)
        explained = np.array(list(self._reasons), np.int64)
        reasons = arrow.from_texts(list(self._reasons.values()))
        remarks = {"verdict": arrow.from_texts([word(v.anomaly) for v in verdicts])}
        for name, field in (REMARKS | {"note": "all_notes"}).items():
            remarks[name] = arrow.from_texts([getattr(v, field) for v in verdicts])
        if typed:
            given = (t for _, t in self._arrivals()) if self._model else [self._held.table.given]
            types = settled_types(given, parse=not (self._source and self._source.typed))
        for piece in self._pieces(self._model) if self._model else [self._held]:
            piece = piece.take(self._choice.pick(piece.ids, verdicts, self._replaced))
            ids, slots = piece.ids, _places(piece.ids, labelled)
            ours = {"row_id": arrow.from_numpy(ids), "score": arrow.from_numpy(piece.scores)}
            ours |= self._source.whereabouts(ids) if self._source else {}
            ours |= {name: _at(cells, slots) for name, cells in remarks.items()}
            ours |= {
                "rank": arrow.from_numpy(piece.ranks),
                "probability": arrow.from_numpy(piece.probabilities),
                "reasons": _at(reasons, _places(ids, explained)),
                "rule": self._first_rules(piece.table),
            }
            written = beside(ours, piece.table.given, types)
            for name, cells in _derived(piece.table):
                name = free_name(name + DERIVED, written.column_names)
                written = written.append_column(name, cells)
            yield written

    def _first_rules(self, table: Table) -> arrow.Cells:
        first = np.full(len(table), -1)
        for place, rule in enumerate(self._rules if len(table) else ()):
            first[(first < 0) & rule.matches(table)] = place
        return _at(arrow.from_texts(list(map(str, self._rules))), first)

    def _arrivals(self) -> Iterator[tuple[Ints, Table]]:
        schema = self._held.table.given.schema
        scanned = self._source and (p for t in self._source.partitions() for p in t.tables(schema))
        for ids, table in scanned or self._session.arrivals():
            if (known := ids < self._arrived).any():
                yield ids[known], table if known.all() else table.take(known)

    def _pieces(self, model: Model) -> Iterator[_Piece]:
        """All rows. Those held keep the queue's own scores. A rank needs them all, so this takes
        two passes."""
        derivers, held = model.derivers.knowing(None), self._held
        trails = ([h.trail(table) for h in derivers.histories] for _, table in self._arrivals())
        spill = Spill(derivers.histories, trails) if derivers.histories else None

        def derived() -> Iterator[tuple[Ints, Table]]:
            first = 0
            for ids, table in self._arrivals():
                history = spill.read(first, first := first + len(table)) if spill else None
                yield ids, derivers.applied(table, history)

        def unless_held(ids: Ints, own: Floats, theirs: Floats) -> Floats:
            places = _places(ids, held.ids)
            return np.where(places < 0, own, theirs[places])

        scored = (unless_held(ids, model(table), held.scores) for ids, table in derived())
        for (scores, ranks), (ids, table) in zip(ranked(scored), derived(), strict=True):
            chances = unless_held(ids, model.calibrated(scores), held.probabilities)
            yield _Piece(ids, table, scores, ranks, chances)


def _at(cells: arrow.Cells, places: Ints) -> arrow.Cells:
    """A place of -1 gives a gap."""
    return cells.take(arrow.from_numpy(places, places < 0))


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
            yield column.name, _at(arrow.from_texts(levels), codes.astype(np.int64))


def beside(ours: Mapping[str, arrow.Cells], table: Table, types: Types | None) -> pa.Table:
    """Our columns, then the table's. If it is an export, they replace the earlier ones.

    Without `types`, cells stay as they were given.
    """
    names = table.schema.names
    columns = table.rows.to_arrow().columns if types is None else typed_columns(table, types)
    stale = exported_columns(names)
    own = {name: cells for name, cells in zip(names, columns, strict=True) if name not in stale}
    return pa.Table.from_arrays(
        [*ours.values(), *own.values()], [*(free_name(name, own) for name in ours), *own]
    )

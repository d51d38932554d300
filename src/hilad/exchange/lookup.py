"""Find the rows that another table names, by an id column or by the session's own ids."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Bools, Ints
from hilad.errors import InputError
from hilad.session import Session
from hilad.session.records import Fingerprinter
from hilad.table import Column, Kind, Rows, Schema, Table, apply_schema, arrow
from hilad.table.schema import counted, listing, quoted, unknown_column
from hilad.verdicts import exported_columns, free_name

UNKNOWN = -1


class _Vague(InputError):
    """A column that does not single out rows. Another one may."""


def labellable(session: Session) -> Iterator[tuple[Ints, Table]]:
    """Every row that can take a label, with its id, in bounded pieces."""
    _, closed = session.schema, session.arrived - session.waiting
    return ((ids, table) for ids, table in session.arrivals() if ids[0] < closed)


def joined(pieces: Iterator[tuple[Ints, Table]]) -> tuple[Ints, Table]:
    ids, tables = zip(*pieces, strict=True)
    return np.concatenate(ids), Table.concat(tables)


def find_rows(
    session: Session, given: Rows, id_column: str | None, skip_unknown: bool
) -> tuple[Ints, str]:
    """The id of the row that each of `given` names, or `UNKNOWN`, and the column that told.

    Without `id_column`, all the id columns of both tables must agree.
    """
    stale = exported_columns(session.schema.names)
    schema = Schema(tuple(c for c in session.schema.columns if c.name not in stale))
    spelled = dict(zip(given.names, given.names_like(schema.names), strict=True))
    names = tuple(spelled.values())
    given = replace(given, names=names, data=given.to_arrow().rename_columns(names))
    columns = _candidates(schema, given, id_column and spelled.get(id_column, id_column))
    wanted = {column: _id_texts(given, column) for column in columns}
    ids, table = joined(_named(schema, piece, wanted) for piece in labellable(session))
    near = _Near(session, ids, table, _fingerprints(schema, given, table))
    found: dict[str, Ints] = {}
    problems = []
    for column, texts in wanted.items():
        try:
            if column.name in schema or not found:
                found[column.name] = near.matched(
                    column, column.name in schema, texts, skip_unknown
                )
        except _Vague as problem:
            problems.append(problem)
    if not found:
        raise InputError(str(problems[0]))
    (name, ids), *others = found.items()
    if any((other != ids).any() for _, other in others):
        raise InputError(f"{listing(list(found))} name different rows; choose one with --id-column")
    return ids, name


def _candidates(schema: Schema, given: Rows, name: str | None) -> list[Column]:
    """The columns to match by. One that the schema lacks holds the session's own ids."""
    own = free_name("row_id", schema.names)
    if name is None:
        columns = [*(c for c in schema.columns if c.kind is Kind.ID), Column(own, Kind.ID)]
        if shared := [column for column in columns if column.name in given.names]:
            return shared
        raise InputError(
            "say which column matches the labels to the rows with --id-column; "
            f"the labels have {listing(given.names)}"
        )
    if name not in given.names:
        raise unknown_column(name, given.names, " among the labels")
    if name not in (*schema.names, own):
        raise InputError(
            f"there is no column {quoted(name)} in the session to match the labels by; name one of "
            f"{listing(schema.names)}, or call it {own} if it holds the session's own ids"
        )
    return [schema[name] if name in schema else Column(name, Kind.ID)]


def _id_texts(rows: Rows, column: Column) -> arrow.Cells:
    """One spelling for each id, whether it was stored as text or as a number."""
    alone = pa.Table.from_arrays([rows.cells(rows.names.index(column.name))], [column.name])
    typed = apply_schema(Schema((column,)), Rows((column.name,), alone)).to_arrow().column(0)
    return pc.replace_substring_regex(arrow.as_text(typed), r"^(\d+)\.0$", r"\1")


def _our_texts(ids: Ints, table: Table, column: Column, in_table: bool) -> arrow.Cells:
    return _id_texts(table.rows, column) if in_table else arrow.as_text(arrow.from_numpy(ids))


def _named(
    schema: Schema, piece: tuple[Ints, Table], wanted: dict[Column, arrow.Cells]
) -> tuple[Ints, Table]:
    """Only the rows that some wanted id names."""
    (ids, table), keep = piece, np.zeros(len(piece[0]), bool)
    for column, texts in wanted.items():
        ours = _our_texts(ids, table, column, column.name in schema)
        keep |= arrow.flags(pc.is_in(ours, value_set=arrow.whole(texts), skip_nulls=True))
    return ids[keep], table.take(keep)


def _fingerprints(schema: Schema, given: Rows, near: Table) -> tuple[Ints, Ints] | None:
    """Of the labels' cells and of ours, if the labels come with their rows, as an export does."""
    if not all(column.name in given.names for column in schema.needed):
        return None
    telling = (c.name for c in schema.columns if c.kind is Kind.ID or c.learned)
    of = Fingerprinter((), tuple(name for name in telling if name in given.names))
    return of(apply_schema(schema, given))[1:].view(np.int64), of(near)[1:].view(np.int64)


class _Near(NamedTuple):
    """The rows that the labels may mean."""

    session: Session
    ids: Ints
    table: Table
    cells: tuple[Ints, Ints] | None

    def matched(self, column: Column, in_table: bool, wanted: arrow.Cells, lenient: bool) -> Ints:
        name, texts = column.name, wanted.to_pylist()
        if None in texts:
            raise _Vague(
                f"{counted(texts.count(None), 'label')} without a readable {quoted(name)}; "
                "fill in each id or clear the label"
            )
        places: dict[str, list[int]] = {}
        for place, text in enumerate(
            _our_texts(self.ids, self.table, column, in_table).to_pylist()
        ):
            places.setdefault(text, []).append(place)
        if not lenient and (unknown := [text for text in texts if text not in places]):
            mend = "correct those labels, or pass over them with --skip-unknown"
            raise InputError(_refusal("no row has", name, unknown, mend))
        chosen = [self._version(column, label, places.get(t, [])) for label, t in enumerate(texts)]
        if shared := [text for text, place in zip(texts, chosen, strict=True) if place is None]:
            raise _Vague(_refusal("several rows have", name, shared, "match by a unique column"))
        counts = Counter(place for place in chosen if place != UNKNOWN)
        if twice := {t: None for t, place in zip(texts, chosen, strict=True) if counts[place] > 1}:
            problem = "there is more than one verdict for"
            raise _Vague(_refusal(problem, name, list(twice), "keep one each"))
        found = np.array(chosen, np.int64)
        known = np.flatnonzero(found != UNKNOWN)
        # Another session numbers its rows otherwise. The cells, where given, give that away.
        if not in_table and (moved := known[~self._same(known, found[known])].tolist()):
            mend = "match by an id column instead"
            others = [texts[label] for label in moved]
            raise InputError(_refusal("the session has other cells in", name, others, mend))
        return np.append(self.ids, UNKNOWN)[found]

    def _same(self, labels: Ints | list[int], places: Ints | list[int]) -> Bools:
        if self.cells is None:
            return np.ones(len(places), bool)
        return np.asarray((self.cells[0][:, labels] == self.cells[1][:, places]).any(axis=0))

    def _version(self, column: Column, label: int, places: list[int]) -> int | None:
        """Of a record's versions, the one with the label's own cells, or else the latest."""
        if len(places) < 2:
            return places[0] if places else UNKNOWN
        if not self._are_versions(column, self.ids[places]):
            return None
        same = np.array(places)[self._same([label], places)]
        return int(same[-1]) if len(same) else places[-1]

    def _are_versions(self, column: Column, ids: Ints) -> bool:
        """A key said so, or the column names records and each add brought this one once."""
        if np.isin(ids[:-1], self.session.replaced).all():
            return True
        adds = np.searchsorted(self.session.receipts.starts, ids, "right")
        return column.kind is Kind.ID and len(set(adds.tolist())) == len(ids)


def _refusal(problem: str, name: str, ids: list[str], mend: str) -> str:
    return f"{problem} {quoted(name)} {listing(ids, 5)}; nothing was imported: {mend}"

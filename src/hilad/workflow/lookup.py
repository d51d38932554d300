"""Find the rows that another table names, by an id column or by the session's own ids."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.scan.pieces import pieces
from hilad.session import Session
from hilad.table import Column, Kind, Rows, Schema, apply_schema, arrow
from hilad.table.schema import counted, listing, quoted, unknown_column
from hilad.workflow.matching import row_keys, telling_columns
from hilad.workflow.remarks import free_name

Batch = tuple[Ints, Rows]  # rows with their ids, ascending


class _Vague(InputError):
    """A column that does not single out rows. Another one may."""


def labellable(session: Session) -> Iterator[Batch]:
    """Every row that can take a label, in bounded pieces. Scans and streams hold only some."""
    schema, closed = session.schema, session.arrived - session.waiting
    if session.source:
        for piece in pieces(session.source):
            yield from ((ids, rows.conform(schema)) for ids, rows, _ in piece.rows())
    elif len(session.ids) == closed or sum(map(len, session.arrivals())) < session.arrived:
        yield session.ids, session.table.rows
    else:
        first = 0
        for rows in session.arrivals():
            ids = np.arange(first, min(first + len(rows), closed))
            first += len(rows)
            yield ids, rows.slice(0, len(ids)).conform(schema)


def joined(batches: Iterable[Batch]) -> Batch:
    ids, rows = zip(*batches, strict=True)
    return np.concatenate(ids), Rows.concat(rows)


def find_rows(
    schema: Schema, batches: Iterable[Batch], given: Rows, id_column: str | None
) -> tuple[Ints, str]:
    """The id of the row that each of `given` names, and the column that told.

    Without `id_column`, all the id columns of both tables must agree.
    """
    spelled = dict(zip(given.names, given.names_like(schema.names), strict=True))
    names = tuple(spelled.values())
    given = replace(given, names=names, data=given.to_arrow().rename_columns(names))
    columns = _candidates(schema, given, id_column and spelled.get(id_column, id_column))
    wanted = {column: _id_texts(given, column) for column in columns}
    near = joined(_named(schema, batch, wanted) for batch in batches)
    found: dict[str, Ints] = {}
    problems = []
    for column, texts in wanted.items():
        try:
            if column.name in schema:
                found[column.name] = _matched(column, texts, _id_texts(near[1], column), near[0])
            elif not found:
                found[column.name] = _matched(column, texts, _as_texts(near[0]), near[0])
                _check_cells(schema, near, given, found[column.name], column.name)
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
    if name not in (*schema.names, own, "id"):
        raise unknown_column(name, schema.names, " in the session to match the labels by")
    return [schema[name] if name in schema else Column(name, Kind.ID)]


def _id_texts(rows: Rows, column: Column) -> arrow.Cells:
    """One spelling for each id, whether it was stored as text or as a number."""
    alone = pa.Table.from_arrays([rows.cells(rows.names.index(column.name))], [column.name])
    typed = apply_schema(Schema((column,)), Rows((column.name,), alone)).to_arrow().column(0)
    return pc.replace_substring_regex(arrow.as_text(typed), r"^(\d+)\.0$", r"\1")


def _as_texts(ids: Ints) -> arrow.Cells:
    return arrow.as_text(arrow.from_numpy(ids))


def _named(schema: Schema, batch: Batch, wanted: dict[Column, arrow.Cells]) -> Batch:
    """Only the rows that some wanted id names."""
    (ids, rows), keep = batch, np.zeros(len(batch[0]), bool)
    for column, texts in wanted.items():
        ours = _id_texts(rows, column) if column.name in schema else _as_texts(ids)
        keep |= arrow.flags(pc.is_in(ours, value_set=arrow.whole(texts), skip_nulls=True))
    return ids[keep], rows.take(keep)


def _matched(column: Column, wanted: arrow.Cells, ours: arrow.Cells, ids: Ints) -> Ints:
    name, texts, held = column.name, wanted.to_pylist(), ours.to_pylist()
    if None in texts:
        raise _Vague(
            f"{counted(texts.count(None), 'label')} without a readable {quoted(name)}; "
            "fill in each id or clear the label"
        )
    rows = Counter(held)
    if unknown := [text for text in texts if not rows[text]]:
        raise InputError(_refusal("no row has", name, unknown, "correct or remove those labels"))
    if twice := [text for text, count in Counter(texts).items() if count > 1]:
        raise _Vague(_refusal("there is more than one verdict for", name, twice, "keep one each"))
    if shared := [text for text in texts if rows[text] > 1]:
        raise _Vague(_refusal("several rows have", name, shared, "match by a unique column"))
    by_text = dict(zip(held, ids.tolist(), strict=True))
    return np.array([by_text[text] for text in texts], np.int64)


def _check_cells(schema: Schema, near: Batch, given: Rows, ids: Ints, name: str) -> None:
    """Another session numbers its rows otherwise. The cells, where given, give that away."""
    if all(column.name in given.names for column in schema.learned):
        columns = telling_columns(schema, given.names)
        sides = (given, near[1].take(near[0].searchsorted(ids)))
        theirs, ours = (row_keys(apply_schema(schema, rows), columns) for rows in sides)
        if moved := list(map(str, ids[(theirs != ours).all(axis=0)])):
            mend = "match by an id column instead"
            raise InputError(_refusal("the session has other cells in", name, moved, mend))


def _refusal(problem: str, name: str, ids: list[str], mend: str) -> str:
    return f"{problem} {quoted(name)} {listing(ids, 5)}; nothing was imported: {mend}"

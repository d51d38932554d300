"""Score input of any size with a session's model, a batch at a time."""

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hilad.compute import Floats, Ints, highest, top
from hilad.errors import InputError, SettingsError
from hilad.io import read_lines, read_table
from hilad.scan import ParquetSource, scored, to_scan
from hilad.scan.files import blamed_on
from hilad.scan.source import SUFFIXES
from hilad.session import Session
from hilad.table import ReadOptions, Rows, Table, apply_schema, arrow
from hilad.workflow.export import beside

WHOLE_BYTES = 32 << 20  # a file up to this size is read whole
GZIP_RATIO = 8
LINE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson")


class Batch(NamedTuple):
    ids: Ints
    table: Table
    scores: Floats

    def take(self, positions: Ints) -> "Batch":
        return Batch(self.ids[positions], self.table.take(positions), self.scores[positions])


def source_of(session: Session, data: Path | None) -> ParquetSource | None:
    """The Parquet files that are to be scored piece by piece, if that is the way."""
    remote = session.scanner.executor is not None
    if data is None:
        source = session.source
    else:
        parquet = data.name.lower().endswith(SUFFIXES)
        source = to_scan(data, (parquet and (remote or _size(data) > WHOLE_BYTES)) or None)
    if remote and source is None:
        raise SettingsError("a scheduler's workers score Parquet only; leave out --scheduler")
    return source


def score_batches(
    session: Session, data: ParquetSource | Path | None, options: ReadOptions
) -> Iterator[Batch]:
    """Rows in their own order, with their positions as ids. With no `data`, the rows held."""
    if data is None:
        yield Batch(session.ids, session.table, session.scores())
    elif isinstance(data, ParquetSource):
        yield from map(Batch._make, scored(data, session.scorer(), session.scanner.executor))
    elif _size(data) > WHOLE_BYTES and data.name.lower().removesuffix(".gz").endswith(
        LINE_SUFFIXES
    ):
        scorer, first = session.scorer(), 0
        with blamed_on(str(data)):
            for rows in _lines(data, options):
                table = apply_schema(scorer.schema, rows)
                yield Batch(np.arange(first, first := first + len(rows)), table, scorer(table))
    else:
        table = read_table(data, options, session.schema)
        yield Batch(np.arange(len(table)), table, session.score(table))


def _size(path: Path) -> int:
    size = path.stat().st_size if path.is_file() else 0
    return size * GZIP_RATIO if _gzipped(path) else size


def _gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _lines(path: Path, options: ReadOptions) -> Iterator[Rows]:
    parts: list[Rows] = []
    with gzip.open(path) if _gzipped(path) else path.open("rb") as stream:
        for rows, malformed in read_lines(stream, options):  # type: ignore[arg-type]
            if malformed:  # passing over it would shift the id of every later row
                raise InputError(f"line {malformed[0].number} has {malformed[0].reason}; mend it")
            parts += [rows] if rows else []
            if sum(part.data.nbytes for part in parts) > WHOLE_BYTES:
                yield Rows.concat(parts)
                parts = []
    if parts:
        yield Rows.concat(parts)


def best(batches: Iterable[Batch], count: int) -> Iterator[Batch]:
    """One batch of the highest scores, highest first, or none if there are no batches."""
    kept: list[Batch] = []
    for batch in batches:
        ids, tables, scores = zip(*kept, batch.take(highest(batch.scores, count)), strict=True)
        joined = Batch(np.concatenate(ids), Table.concat(tables), np.concatenate(scores))
        kept = [joined.take(highest(joined.scores, count))]
    for batch in kept:
        yield batch.take(top(batch.scores, count))


def as_tables(
    batches: Iterable[Batch], source: ParquetSource | None, typed: bool
) -> Iterator[pa.Table]:
    """What is written. With `typed`, a column that the first batch had as numbers stays so."""
    first = None
    for ids, table, scores in batches:
        ours = {"row_id": arrow.from_numpy(ids), "score": arrow.from_numpy(scores)}
        out = beside(ours | (source.whereabouts(ids) if source else {}), table, typed)
        first = first or out.schema
        if typed and out.schema != first:
            given, values = table.rows.to_arrow(), table.to_arrow()
            for name in table.schema.numeric:
                if (kind := first.field(name).type) != out.schema.field(name).type:
                    cells = (given if kind == pa.string() else values).column(name)
                    out = out.set_column(first.get_field_index(name), name, cells)
        yield out

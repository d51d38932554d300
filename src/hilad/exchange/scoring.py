"""Score input of any size with a session's model, a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from hilad.compute import highest, top
from hilad.errors import SettingsError
from hilad.exchange.export import beside
from hilad.io.datasets import Dataset
from hilad.io.formats import is_parquet
from hilad.io.parquet_dataset import to_scan
from hilad.model.model import Scored
from hilad.session import Session
from hilad.table import ReadOptions, Table, arrow


def dataset_of(session: Session, data: Path | None) -> Dataset | None:
    """The files that are to be scored partition by partition, if that is the way."""
    remote = session.scanner.executor is not None
    dataset = (
        session.source if data is None else to_scan(data, (remote and is_parquet(data)) or None)
    )
    if remote and dataset is None:
        raise SettingsError("a scheduler's workers score Parquet only; leave out --scheduler")
    return dataset


def score_batches(
    session: Session, data: Dataset | Path | None, options: ReadOptions
) -> Iterator[Scored]:
    """Rows in their own order, with their positions as ids. With no `data`, the rows held."""
    if data is None:
        return iter([Scored(session.ids, session.table, session.scores())])
    return session.model(frozen=isinstance(data, Dataset)).batches(
        data, session.scanner.executor, options
    )


def best(batches: Iterable[Scored], count: int) -> Iterator[Scored]:
    """One batch of the highest scores, highest first, or none if there are no batches."""
    kept: list[Scored] = []
    for batch in batches:
        ids, tables, scores = zip(*kept, batch.take(highest(batch.scores, count)), strict=True)
        joined = Scored(np.concatenate(ids), Table.concat(tables), np.concatenate(scores))
        kept = [joined.take(highest(joined.scores, count))]
    for batch in kept:
        yield batch.take(top(batch.scores, count))


def as_tables(batches: Iterable[Scored], source: Dataset | None, typed: bool) -> Iterator[pa.Table]:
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

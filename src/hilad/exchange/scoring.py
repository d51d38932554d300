"""Score input of any size with a model, a batch at a time."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import pyarrow as pa

from hilad.compute import highest, top
from hilad.errors import SettingsError
from hilad.exchange.column_types import piece_types
from hilad.exchange.export import beside
from hilad.io.databases import Database
from hilad.io.datasets import Dataset, Place
from hilad.io.formats import is_parquet
from hilad.io.registry import partitioned, to_scan
from hilad.model.model import Model, Scored
from hilad.session import Session
from hilad.table import Table, arrow


def dataset_of(
    session: Session | None, data: "Place | None", executor: Executor | None
) -> Dataset | None:
    """The files that are to be scored partition by partition, if that is the way."""
    if data is not None:
        divisible = isinstance(data, Database) or (isinstance(data, Path) and is_parquet(data))
        dataset = to_scan(data, True) if executor and divisible else partitioned(data)
        dataset = (
            dataset.sealed() if dataset and executor and isinstance(data, Database) else dataset
        )
    elif session:
        dataset = session.source
    else:
        raise SettingsError("a model holds no rows to score; name a table after it")
    if executor is not None and dataset is None:
        raise SettingsError(
            "a scheduler's workers score Parquet and databases only; leave out --scheduler"
        )
    return dataset


def files_of(source: Dataset | None, data: "Place | None") -> list[Path]:
    """The local files that the rows to be scored come from."""
    place = data.place if isinstance(data, Database) else data
    return list(source.paths) if source else [place] if isinstance(place, Path) else []


class Notes:
    """What a reader should know of the rows scored. A column's new levels are told of once."""

    def __init__(self, model: Model) -> None:
        self._encoder, self._told = model.encoder, set[str]()

    def __call__(self, table: Table, first_id: int) -> list[str]:
        new = {
            n: text for n, text in self._encoder.unfamiliar(table).items() if n not in self._told
        }
        self._told.update(new)
        return [*table.notes_from(first_id), *new.values()]


def best(batches: Iterable[Scored], count: int) -> Iterator[Scored]:
    """One batch of the highest scores, highest first, or none if there are no batches."""
    kept: list[Scored] = []
    for batch in batches:
        ids, tables, scores = zip(*kept, batch.take(highest(batch.scores, count)), strict=True)
        joined = Scored(np.concatenate(ids), Table.concat(tables), np.concatenate(scores))
        kept = [joined.take(highest(joined.scores, count))]
    for batch in kept:
        yield batch.take(top(batch.scores, count))


def as_tables(
    batches: Iterable[Scored], model: Model, source: Dataset | None, format: str
) -> Iterator[pa.Table]:
    """What is written. In Parquet, a column that the first rows had as numbers stays so."""
    first = empty = None
    for ids, table, scores in batches:
        numbers = {"row_id": ids, "score": scores, "probability": model.calibrated(scores)}
        ours = {name: arrow.from_numpy(values) for name, values in numbers.items()}
        ours |= source.whereabouts(ids) if source else {}
        out = beside(ours, table, piece_types(table, format))
        if not len(out):  # it shows no types
            empty = out
            continue
        first = first or out.schema
        if format == "parquet" and out.schema != first:
            given, values = table.rows.to_arrow(), table.to_arrow()
            for name in table.schema.numeric:
                if name in first.names and (kind := first.field(name).type) != out[name].type:
                    cells = (given if kind == pa.string() else values).column(name)
                    out = out.set_column(first.get_field_index(name), name, cells)
        yield out
    if first is None and empty is not None:
        yield empty

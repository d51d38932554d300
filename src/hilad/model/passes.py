"""The passes of a model over a dataset: search for the best rows, or score them all."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hilad.compute import Bools, Floats, Ints, top
from hilad.io.datasets import Dataset, Partition
from hilad.table import Rows, Table
from hilad.tasks import Progress, run

if TYPE_CHECKING:
    from hilad.model.model import Model

# Of the places for candidates. Wild rows and copies of one row must not crowd out the others.
WILD_SHARE = 1 / 32
TIED_SHARE = 1 / 8


class Found(NamedTuple):
    ids: Ints  # ascending
    rows: Rows
    merits: Floats  # as `Model.merits` gives them

    def take(self, positions: Ints) -> "Found":
        return Found(self.ids[positions], self.rows.take(positions), self.merits[:, positions])


def search(
    source: Dataset,
    model: "Model",
    count: int,
    answered: Ints,
    executor: Executor | None = None,
    stop: Event | None = None,
) -> Found:
    """Up to `count` of the highest-scoring rows that are not `answered`, and the wildest few."""
    cut, progress = (
        source.partitions(),
        Progress(f"scanning {source.rows:,} rows", source.rows, stop),
    )
    # Here each batch reports, as one row group may be the whole source.
    work = partial(_search, model, count, answered, None if executor else progress)
    best: list[Found] = []
    for partition, found in zip(cut, run([partial(work, p) for p in cut], executor), strict=True):
        best = _best([*best, *found], count)
        if executor:
            progress.reached(partition.ids.stop)
    return best[0]


def _search(
    model: "Model", count: int, answered: Ints, progress: Progress | None, partition: Partition
) -> list[Found]:
    best: list[Found] = []
    for ids, table in partition.tables(model.schema):
        merits = model.merits(table)
        chosen = _choice(merits, count, ~np.isin(ids, answered))
        best = _best([*best, Found(ids, table.rows, merits).take(chosen)], count)
        if progress:
            progress.reached(int(ids[-1]) + 1)
    return best


def _best(parts: list[Found], count: int) -> list[Found]:
    """None or one, as a partition may hold no row group."""
    if len(parts) < 2:
        return parts
    found = _joined(parts)
    return [found.take(_choice(found.merits, count, np.ones(len(found.ids), bool)))]


def _choice(merits: Floats, count: int, allowed: Bools) -> Ints:
    """Positions, ascending. Choosing among the choices of parts equals choosing from the whole."""
    scores, excess = merits
    most_tied, wanted = max(1, int(TIED_SHARE * count)), count
    while True:
        ranked = top(scores, wanted, allowed)
        rising = -scores[ranked]
        kept = ranked[np.arange(len(ranked)) - np.searchsorted(rising, rising) < most_tied]
        if len(kept) >= count or len(ranked) < wanted:
            wild = top(excess, max(1, int(WILD_SHARE * count)), allowed & (excess > 0))
            return np.union1d(kept[:count], wild)
        wanted *= 4


def _joined(parts: Iterable[Found]) -> Found:
    ids, rows, merits = zip(*parts, strict=True)
    return Found(np.concatenate(ids), Rows.concat(rows), np.concatenate(merits, axis=1))


def scored(
    source: Dataset, model: "Model", executor: Executor | None = None
) -> Iterator[tuple[Ints, Table, Floats]]:
    """Every row with its id and score, in order, a batch at a time. Workers send scores only."""
    cut, progress = source.partitions(), Progress(f"scoring {source.rows:,} rows", source.rows)
    sent = executor and run([partial(_scores, partition, model) for partition in cut], executor)
    for partition in cut:
        scores = iter(next(sent)) if sent else None
        for ids, table in partition.tables(model.schema):
            yield ids, table, next(scores) if scores else model(table)
            progress.reached(int(ids[-1]) + 1)


def _scores(partition: Partition, model: "Model") -> list[Floats]:
    return [model(table) for _, table in partition.tables(model.schema)]

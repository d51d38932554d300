"""The passes of a model over a dataset: search for the best rows, or score them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from hilad.compute import Bools, Floats, Ints, Singles, top
from hilad.expr import Condition
from hilad.features.spill import TASKS_AHEAD, Spill
from hilad.features.trails import History, Trail
from hilad.io.datasets import Dataset
from hilad.io.parts import Partition
from hilad.table import Rows, Schema, Table
from hilad.tasks import Progress, run

if TYPE_CHECKING:
    from hilad.model.model import Model

T = TypeVar("T")

# Of the places for candidates. Wild rows and copies of one row must not crowd out the others.
WILD_SHARE = 1 / 32
TIED_SHARE = 1 / 8


class Found(NamedTuple):
    ids: Ints  # ascending
    rows: Rows
    merits: Floats  # (2, rows), from `Model.merits`

    def take(self, positions: Ints) -> "Found":
        return Found(self.ids[positions], self.rows.take(positions), self.merits[:, positions])


class Wanted(NamedTuple):
    """The rows that a search may bring."""

    answered: Ints
    within: Condition | None = None
    dismissed: tuple[tuple[Condition, int], ...] = ()  # each holds for the rows below an id

    def allows(self, ids: Ints, table: Table) -> Bools:
        allowed = ~np.isin(ids, self.answered)
        for condition, below in self.dismissed:
            allowed &= ~(condition.holds(table) & (ids < below))
        return allowed & self.within.holds(table) if self.within else allowed


Reader = Callable[[int, int], Singles]  # the values of history columns, from one id up to another


class DatasetHistory:
    """The history columns of every row of a dataset. It takes one pass to work them out."""

    def __init__(
        self,
        source: Dataset,
        schema: Schema,
        histories: Sequence[History],
        executor: Executor | None,
    ) -> None:
        self._edges = [0]  # of the partitions' rows
        bare = [replace(history, past=None) for history in histories]
        tasks = [partial(_trails, schema, bare, each) for each in source.partitions()]
        progress = Progress("reading history", len(tasks))

        def batches() -> Iterator[list[Trail]]:
            for found in run(tasks, executor, progress, TASKS_AHEAD):
                self._edges.append(self._edges[-1] + sum(trails[0].rows for trails in found))
                yield from found

        self.spill = Spill(histories, batches(), executor)

    def reader(self, partition: int, travels: bool) -> Reader:
        """One that `travels` to a worker takes its partition's values along."""
        first, stop = self._edges[partition : partition + 2]
        return partial(_part, self.spill.read(first, stop), first) if travels else self.spill.read


def _trails(schema: Schema, histories: list[History], partition: Partition) -> list[list[Trail]]:
    return [[each.trail(table) for each in histories] for _, table in partition.tables(schema)]


def _part(values: Singles, offset: int, first: int, stop: int) -> Singles:
    return values[:, first - offset : stop - offset]


def _tables(
    model: "Model", partition: Partition, read: Reader | None
) -> Iterator[tuple[Ints, Table]]:
    for ids, table in partition.tables(model.schema):
        yield (
            ids,
            model.derivers.applied(table, read(int(ids[0]), int(ids[-1]) + 1)) if read else table,
        )


def _each(
    work: Callable[["Model", Partition, Reader | None], T],
    source: Dataset,
    model: "Model",
    history: DatasetHistory | None,
    executor: Executor | None,
) -> Iterator[T]:
    model = replace(model, derivers=model.derivers.knowing(None))  # `history` has taken that in
    tasks = (
        partial(work, model, partition, history.reader(at, bool(executor)) if history else None)
        for at, partition in enumerate(source.partitions())
    )
    return run(tasks, executor, ahead=TASKS_AHEAD) if history else run(tasks, executor)


def search(
    source: Dataset,
    model: "Model",
    count: int,
    wanted: Wanted,
    executor: Executor | None = None,
    stop: Event | None = None,
    history: DatasetHistory | None = None,
) -> Found:
    """Up to `count` of the highest-scoring rows that are wanted, and the wildest few."""
    progress = Progress(f"scanning {source.rows:,} rows", source.rows, stop)
    # Here each batch reports, as one row group may be the whole source.
    work = partial(_search, count, wanted, None if executor else progress)
    best: list[Found] = []
    results = _each(work, source, model, history, executor)
    for partition, found in zip(source.partitions(), results, strict=True):
        best = _best([*best, *found], count)
        if executor:
            progress.reached(partition.ids.stop)
    return best[0]


def _search(
    count: int,
    wanted: Wanted,
    progress: Progress | None,
    model: "Model",
    partition: Partition,
    read: Reader | None,
) -> list[Found]:
    best: list[Found] = []
    for ids, table in _tables(model, partition, read):
        end, allowed = int(ids[-1]) + 1, wanted.allows(ids, table := model.derivers.applied(table))
        if 2 * np.count_nonzero(allowed) < len(ids):
            ids, table, allowed = ids[allowed], table.take(allowed), allowed[allowed]
        merits = np.array(model.merits(table))
        chosen = _choice(merits, count, allowed)
        best = _best([*best, Found(ids, table.rows, merits).take(chosen)], count)
        if progress:
            progress.reached(end)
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


def meeting(
    source: Dataset,
    model: "Model",
    condition: Condition,
    executor: Executor | None,
    history: DatasetHistory | None,
) -> Ints:
    """The ids of all the rows that meet a condition, ascending."""
    progress, found = Progress(f"searching {source.rows:,} rows", source.rows), []
    results = _each(partial(_meeting, condition), source, model, history, executor)
    for partition, ids in zip(source.partitions(), results, strict=True):
        found += ids
        progress.reached(partition.ids.stop)
    return np.concatenate(found)


def _meeting(
    condition: Condition, model: "Model", partition: Partition, read: Reader | None
) -> list[Ints]:
    derived = any(column.derivation for column in condition.columns)
    return [
        ids[condition.holds(model.derivers.applied(table) if derived else table)]
        for ids, table in _tables(model, partition, read)
    ]


def scored(
    source: Dataset, model: "Model", executor: Executor | None = None
) -> Iterator[tuple[Ints, Table, Floats]]:
    """Every row with its id and score, in order, a batch at a time. Workers send scores only."""
    histories = model.derivers.histories
    history = DatasetHistory(source, model.schema, histories, executor) if histories else None
    progress = Progress(f"scoring {source.rows:,} rows", source.rows)
    sent = executor and _each(_scores, source, model, history, executor)
    for at, partition in enumerate(source.partitions()):
        scores = iter(next(sent)) if sent else None
        read = history.reader(at, False) if history and not sent else None
        for ids, table in _tables(model, partition, read):
            yield ids, table.given, next(scores) if scores else model(table)
            progress.reached(int(ids[-1]) + 1)


def _scores(model: "Model", partition: Partition, read: Reader | None) -> list[Floats]:
    return [model(table) for _, table in _tables(model, partition, read)]

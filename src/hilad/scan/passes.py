"""The passes over a source: fetch rows by id, search for the best ones, or score them all."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hilad.compute import Bools, Floats, Ints, top
from hilad.scan.pieces import Piece, Progress, pieces, run
from hilad.scan.scorer import Scorer
from hilad.scan.source import ParquetSource
from hilad.table import Rows, Table
from hilad.table.schema import unknown_column

# Of the places for candidates. Wild rows and copies of one row must not crowd out the others.
WILD_SHARE = 1 / 32
TIED_SHARE = 1 / 8


class Found(NamedTuple):
    ids: Ints  # ascending
    rows: Rows
    merits: Floats  # as `Scorer.merits` gives them, if they were sought

    def take(self, positions: Ints) -> "Found":
        return Found(self.ids[positions], self.rows.take(positions), self.merits[:, positions])


def sealed(source: ParquetSource, executor: Executor | None) -> ParquetSource:
    """The source with a checksum for each file."""
    tasks = [file.sealed for file in source.files]
    return ParquetSource(tuple(run(tasks, executor, Progress("reading", len(tasks)))))


def read_column(source: ParquetSource, name: str | None) -> Rows:
    """One column of every row. With no name, gaps that stand for the rows."""
    if name is None or not source.rows:
        return Rows.from_arrow(pa.Table.from_arrays([pa.nulls(source.rows)], ["row"]))
    if name not in (names := gather(source, np.zeros(1, np.int64)).rows.names):
        raise unknown_column(name, names)
    return Rows.concat([rows for file in source.files for _, rows in file.batches(bool, [name])])


def gather(source: ParquetSource, ids: Ints, executor: Executor | None = None) -> Found:
    """The rows with these ids, of which there is at least one."""
    wanted = np.unique(ids)
    tasks = [partial(_gather, piece, wanted) for piece in pieces(source)]
    found = run(tasks, executor, Progress("fetching rows", len(tasks)))
    return _joined([part for parts in found for part in parts])


def _gather(piece: Piece, wanted: Ints) -> list[Found]:
    parts = []
    for ids, rows, _ in piece.rows(wanted):
        first, last = np.searchsorted(wanted, [ids[0], ids[-1] + 1])
        if first < last:
            chosen = wanted[first:last]
            parts.append(Found(chosen, rows.take(chosen - ids[0]), np.empty((0, len(chosen)))))
    return parts


def search(
    source: ParquetSource,
    scorer: Scorer,
    count: int,
    answered: Ints,
    executor: Executor | None = None,
    stop: Event | None = None,
) -> Found:
    """Up to `count` of the highest-scoring rows that are not `answered`, and the wildest few."""
    cut, progress = pieces(source), Progress(f"scanning {source.rows:,} rows", source.rows, stop)
    # Here each batch reports, as one row group may be the whole source.
    work = partial(_search, scorer, count, answered, None if executor else progress)
    best: list[Found] = []
    for piece, found in zip(cut, run([partial(work, p) for p in cut], executor), strict=True):
        best = _best([*best, *found], count)
        if executor:
            progress.reached(piece.ids.stop)
    return best[0]


def _search(
    scorer: Scorer, count: int, answered: Ints, progress: Progress | None, piece: Piece
) -> list[Found]:
    best: list[Found] = []
    for ids, table in piece.tables(scorer.schema):
        merits = scorer.merits(table)
        chosen = _choice(merits, count, ~np.isin(ids, answered))
        best = _best([*best, Found(ids, table.rows, merits).take(chosen)], count)
        if progress:
            progress.reached(int(ids[-1]) + 1)
    return best


def _best(parts: list[Found], count: int) -> list[Found]:
    """None or one, as a piece may hold no row group."""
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
    source: ParquetSource, scorer: Scorer, executor: Executor | None = None
) -> Iterator[tuple[Ints, Table, Floats]]:
    """Every row with its id and score, in order, a batch at a time. Workers send scores only."""
    cut, progress = pieces(source), Progress(f"scoring {source.rows:,} rows", source.rows)
    sent = executor and run([partial(_scores, piece, scorer) for piece in cut], executor)
    for piece in cut:
        scores = iter(next(sent)) if sent else None
        for ids, table in piece.tables(scorer.schema):
            yield ids, table, next(scores) if scores else scorer(table)
            progress.reached(int(ids[-1]) + 1)


def _scores(piece: Piece, scorer: Scorer) -> list[Floats]:
    return [scorer(table) for _, table in piece.tables(scorer.schema)]

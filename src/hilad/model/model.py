"""A frozen model. Sessions, scans, `hilad score` and the estimator all score through one."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hilad.archive import ArchiveError, archived
from hilad.compute import Floats, Ints
from hilad.features import Derivers, Encoder, Features
from hilad.features.spill import Spill
from hilad.io import Database, Source, read_table
from hilad.io.addresses import Address
from hilad.io.datasets import Dataset
from hilad.io.file_feed import FileFeed
from hilad.io.paths import expanded
from hilad.io.registry import partitioned, place_of
from hilad.learners import registry as registry  # makes the learners' classes known to archives
from hilad.model import file as model_file
from hilad.model import soundness
from hilad.model.calibration import Calibration
from hilad.model.fences import Fences
from hilad.model.passes import scored
from hilad.model.score_range import ScoreRange
from hilad.table import ReadOptions, Schema, Table, apply_schema

WHOLE_BYTES = 16 << 20
_PLACES = (str, os.PathLike, Address, Database, Dataset)  # that may be too large to read whole


class Scored(NamedTuple):
    ids: Ints
    table: Table
    scores: Floats

    def take(self, positions: Ints) -> "Scored":
        return Scored(self.ids[positions], self.table.take(positions), self.scores[positions])


class Alerts(NamedTuple):
    """What to expect of alerting on the rows at or above a probability."""

    share: float  # of all rows
    precision: float | None  # the anomalies among the alerts; None if no row would alert


@archived("guards")
@dataclass(frozen=True, repr=False)
class Model:
    """From a file's cells to scores. Later labels leave it alone, and it holds no session."""

    reading: ReadOptions
    schema: Schema
    derivers: Derivers
    encoder: Encoder
    fences: Fences
    scorer: Callable[[Features], Floats]
    score_range: ScoreRange
    calibration: Calibration
    guards: tuple[Path, ...] | None = None  # files whose permissions a saved one must not exceed

    def __repr__(self) -> str:
        return f"<Model: {len(self.schema.learned):,} columns>"

    def __call__(self, table: Table) -> Floats:
        """The scores of rows that are typed by `schema`."""
        scores, excess = self.merits(table)
        if np.count_nonzero(excess):
            return self.score_range.raised(scores, excess, self.calibration.new_level)
        return scores

    def merits(self, table: Table) -> tuple[Floats, Floats]:
        """The learner's score of each row, and how far the row lies beyond the fences."""
        if not len(table):
            return np.empty(0), np.empty(0)
        features = self.encoder.encode(self.derivers.applied(table))
        return np.array(self.scorer(features), np.float64), self.fences.excess(table)

    def score(self, table: Source, *, executor: Executor | None = None) -> Floats:
        """One score per row, with columns matched by name. Higher is more anomalous."""
        if not isinstance(table, _PLACES):
            return self(self._table(table, self.reading))
        batches = self.batches(partitioned(table) or table, executor)
        return np.concatenate([np.empty(0), *(batch.scores for batch in batches)])

    def probability(self, table: Source, *, executor: Executor | None = None) -> Floats:
        """Each row's probability of being an anomaly."""
        return self.calibrated(self.score(table, executor=executor))

    def calibrated(self, scores: Floats) -> Floats:
        """The probabilities that this model's scores stand for."""
        return self.calibration(scores, self.score_range.are_wild(scores))

    def alerts(self, min_probability: float) -> Alerts:
        """On rows like those of the review."""
        scores, shares = self.score_range.settled().typical
        chances = self.calibrated(scores)
        alerting = shares * (chances >= min_probability)
        share = float(alerting.sum())
        return Alerts(share, float(alerting @ chances) / share if share else None)

    def batches(
        self,
        source: Source | Dataset,
        executor: Executor | None = None,
        reading: ReadOptions | None = None,
    ) -> Iterator[Scored]:
        """Rows in their own order, with their positions as ids. Files take bounded memory."""
        if isinstance(source, str | os.PathLike):
            source = place_of(source)
        if isinstance(source, Dataset):
            yield from map(Scored._make, scored(source, self, executor))
            return
        first = 0
        for table in self._tables(source, reading or self.reading):
            yield Scored(np.arange(first, first := first + len(table)), table.given, self(table))

    def _table(self, source: Source, reading: ReadOptions) -> Table:
        if isinstance(source, Table) and source.given.schema == self.schema:
            return source
        return read_table(source, reading, self.schema)

    def _tables(self, source: Source, reading: ReadOptions) -> Iterator[Table]:
        histories = self.derivers.histories
        if not isinstance(source, str | os.PathLike) or (histories and not _is_large(source)):
            yield self._table(source, reading)
        elif not histories:
            yield from self._read(source, reading)
        else:  # a row's history may lie anywhere in the file, so that is read twice
            trails = ([h.trail(t) for h in histories] for t in self._read(source, reading))
            spill, first = Spill(histories, trails), 0
            for table in self._read(source, reading):
                yield self.derivers.applied(table, spill.read(first, first := first + len(table)))

    def _read(self, path: str | os.PathLike[str], reading: ReadOptions) -> Iterator[Table]:
        deliveries = FileFeed(path, reading, self.schema, resumable=False).read()
        return (apply_schema(self.schema, d.rows) for d in deliveries if d.rows is not None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that holds numbers and names, and no code."""
        self.score_range.settled()
        model_file.write(self, Path(path), self.guards or ())

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Raises `HiladError` if the file is damaged, or is of another version."""
        with model_file.read(Path(path)) as model:
            if not isinstance(model, Model):
                raise ArchiveError("it holds no model")
            soundness.check(model)
            return model


def _is_large(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(file := expanded(path)) and file.stat().st_size > WHOLE_BYTES  # noqa: PTH113

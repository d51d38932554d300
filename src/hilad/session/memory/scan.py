"""A scan holds, of a dataset that is too large to hold, a uniform sample and each pass's best."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hilad import archive
from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles, generator
from hilad.ensembles.growing import grow_isolation
from hilad.errors import InputError
from hilad.features import Encoder
from hilad.io.datasets import Dataset
from hilad.learners.base import Pool
from hilad.learners.registry import Factory
from hilad.model import Fences
from hilad.session.events import Added, Revised, RowEvent, Scanned
from hilad.session.labels import Labels
from hilad.session.log import Log
from hilad.session.memory.base import Memory, Prepared
from hilad.session.ranking import Fitted
from hilad.session.reports import Report
from hilad.session.scan_history import Plan, split_history
from hilad.session.settings import Settings
from hilad.table import Kind, Rows, Schema, Table, infer_schema
from hilad.table.profile import profile_of
from hilad.table.schema import counted, quoted

HEAD_ROWS = 1024


@archived()
@dataclass(frozen=True)
class Pass:
    """A `Scanned` event, with the position of its rows in the log."""

    position: int
    ids: Ints
    dataset: Dataset
    labels: int | None  # how many the latest search knew
    cause: int | None
    sampled: Ints
    slice: tuple[str, int] | None  # if it searched one, that and how many labels it knew


class Scan(Memory):
    """Rows only ever join, so one that was offered can be labelled without the dataset.

    The encoding and the forest come from the sample alone: a learner that is fitted anew after a
    pass sees the same space, with more rows in it.
    """

    _saved = ("_passes", "_logged", "_plan", "_history")
    _cached = ("ids", "plan", "_all_joined", "fitted")

    def __init__(self, settings: Settings, factory: Factory, labels: Labels, log: Log) -> None:
        super().__init__(settings, factory, labels, log)
        self._passes: list[Pass] = []
        self._rows: list[list[Rows]] = []  # of each pass
        self._logged = 0
        self._plan: bytes | None = None
        self._history: tuple[Ints, Singles] | None = None  # of the rows held at the last revision

    @property
    def dataset(self) -> Dataset:
        return self._passes[-1].dataset

    @property
    def searched(self) -> int | None:
        """The number of labels that the latest search knew."""
        return self._passes[-1].labels

    def searched_within(self, where: str) -> int | None:
        """The same for a slice of the files as they are now."""
        same = (p.slice for p in reversed(self._passes) if p.dataset.rows == self.dataset.rows)
        return next((labels for text, labels in filter(None, same) if text == where), None)

    @property
    def stand_ins(self) -> Ints:
        """The sampled ids that no pass has chosen: a uniform sample of all the rows not chosen."""
        chosen = np.concatenate([each.sampled for each in self._passes])
        return np.setdiff1d(self._passes[0].ids, chosen)

    @cached_property
    def ids(self) -> Ints:
        return np.sort(np.concatenate([each.ids for each in self._passes]))

    @cached_property
    def plan(self) -> Plan:
        return Plan.from_bytes(self._plan)

    @property
    def plan_checksum(self) -> int:
        return zlib.crc32(self._plan or b"")

    def _joined(self, passes: int | None = None) -> tuple[Table, Singles]:
        """The rows of the first passes or of all, in order of id, and their history."""
        assert self.schema
        pieces = [split_history(piece) for each in self._rows[:passes] for piece in each]
        order = np.argsort(np.concatenate([each.ids for each in self._passes[:passes]]))
        rows = Rows.concat([given.conform(self.schema) for given, _ in pieces])
        # Rows that were logged under another plan have other columns.
        width = sum(len(history.columns) for history in self.plan.histories)
        history = np.hstack([_with_rows(values, width) for _, values in pieces])[:, order]
        if self._history:
            ids = np.sort(np.concatenate([each.ids for each in self._passes[:passes]]))
            _, ours, theirs = np.intersect1d(ids, self._history[0], return_indices=True)
            history[:, ours] = self._history[1][:width, theirs]
        return self.typed(rows.take(order)), history

    @cached_property
    def _all_joined(self) -> tuple[Table, Singles]:
        return self._joined()

    @property
    def table(self) -> Table:
        return self._all_joined[0]

    @cached_property
    def fitted(self) -> Fitted:
        (sample, history), seed = self._joined(1), self._settings.seed
        derivers = self.plan.derivers(sample)
        table, typical = derivers.applied(*self._all_joined), derivers.applied(sample, history)
        encoder = Encoder(profile_of(typical), derivers)
        features, background = map(encoder.encode, (table, typical))
        forest = grow_isolation(background.columns, generator(seed, "forest"))
        pool = Pool(features, background, forest, seed, population=self.arrived)
        # With the wildest rows among those held, the fences stand as for the whole dataset.
        fences = Fences.around(table.given, profile_of(table.given)).without(derivers.unfenced)
        rows = self.ids, table, typical, np.sort(self._passes[0].ids)
        return Fitted(*rows, derivers, encoder, fences, pool, self._weights())

    def _weights(self) -> Floats:
        weights, stand_ins = np.ones(len(self.ids)), self.stand_ins
        absent = self.arrived - len(self.ids)
        weights[np.searchsorted(self.ids, stand_ins)] += absent / max(len(stand_ins), 1)
        return weights

    def _fetch(self, ids: list[int]) -> Table:
        return self.typed(self.dataset.take(np.array(ids)))

    def arrivals(self, first: int = 0) -> Iterator[tuple[Ints, Table]]:
        assert self.schema
        for partition in self.dataset.partitions():
            for ids, table in partition.tables(self.schema):
                if ids[-1] >= first:
                    later = ids >= first
                    yield ids[later], table if later.all() else table.take(later)

    def _prepare(self, event: RowEvent) -> Prepared:
        if isinstance(event, Added):
            raise InputError("a scan grows by Parquet files; give them to `hilad rescan`")
        if self.schema or not isinstance(event, Scanned):
            return Prepared(self.schema)
        assert event.source
        return Prepared(self.inferred(split_history(event.rows)[0], event.source))

    def inferred(self, sample: Rows, dataset: Dataset) -> Schema:
        schema = infer_schema(sample, self._settings.reading)
        if len(sample) == dataset.rows:
            return schema
        # A row counter shows only in rows that follow each other.
        head = dataset.take(np.arange(min(HEAD_ROWS, dataset.rows)))
        head = Rows.concat([sample.slice(0, 0), head])  # the first file may lack a column
        pairs = zip(schema.columns, infer_schema(head, self._settings.reading).columns, strict=True)
        counters = [b if (a.kind, b.kind) == (Kind.NUMBER, Kind.ID) else a for a, b in pairs]
        return Schema(tuple(counters)) if any(c.learned for c in counters) else schema

    def _apply(self, number: int, event: RowEvent, prepared: Prepared) -> Report:
        if not isinstance(event, Scanned):
            return Report([], [])
        first, self.schema = not self._passes, prepared.schema
        self._plan = event.plan if first else self._plan
        whole = first or (event.labels is not None and event.where is None)
        labels = event.labels if whole else self.searched
        within = (event.where, event.labels or 0) if event.where else None
        ids, sampled = (np.array(some, np.int64) for some in (event.ids, event.sampled))
        dataset = event.source or self.dataset
        self._passes.append(Pass(self._logged, ids, dataset, labels, event.cause, sampled, within))
        self._rows.append([event.rows] if event.ids else [])
        self._logged, self.arrived = self._logged + len(ids), dataset.rows
        self._refit()
        return Report([], [*event.rows.notes, *self._strays()] if first else [])

    def _revise(self, event: Revised) -> None:
        assert event.history
        self._plan, *history = archive.loads(event.history)
        self._history = tuple(history)

    def _strays(self) -> Iterator[str]:
        for column in (c for c in self.table.schema.learned if c.kind.numeric):
            positions, texts = self.table.strays(column.name)
            if len(positions):
                yield (
                    f"column {quoted(column.name)}: {counted(len(positions), 'sampled cell')} read "
                    f"as missing, being no {column.kind}, such as "
                    f"row {self.ids[positions[0]]} {quoted(texts[0].as_py())}"
                )

    def _take_back(self, action: int) -> None:
        if self._passes[-1].cause == action == max(self._labels.actions):
            del self._passes[-1], self._rows[-1]
            self.arrived = self.dataset.rows
            self._refit()

    def restore(self, saved: bytes) -> None:
        super().restore(saved)
        self._rows = [list(self.log.rows(each.position, len(each.ids))) for each in self._passes]


def _with_rows(values: Singles, count: int) -> Singles:
    return np.pad(values[:count], ((0, max(count - len(values), 0)), (0, 0)))

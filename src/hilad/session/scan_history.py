"""History for a scan, whose rows held are too few to have any of their own.

The derivers are planned on whole entities. A pass works out their columns for every row, and the
rows that the session takes are logged with their values, so they can be reviewed without the files.
"""

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hilad import archive
from hilad.archive import MODEL_VERSION, ArchiveError
from hilad.compute import Singles
from hilad.features import Context, Derivers
from hilad.features.context import STUDIED_ROWS
from hilad.features.derivers import PLANNERS, Deriver
from hilad.features.entities import is_studied
from hilad.features.trails import History
from hilad.io.datasets import Dataset
from hilad.io.parts import Partition
from hilad.session.settings import Settings
from hilad.table import Rows, Schema, Table, apply_schema, arrow
from hilad.table.hashing import key_hashes
from hilad.tasks import Progress, run

HEAD_CELLS = 4_000_000
_PREFIX = "\x1fhistory "  # of the columns that hold a logged row's values


class Plan(NamedTuple):
    context: Context
    histories: tuple[History, ...] = ()

    def to_bytes(self) -> bytes | None:
        return None if self == NO_PLAN else archive.dumps((MODEL_VERSION, *self))

    @staticmethod
    def from_bytes(stored: bytes | None) -> "Plan":
        """Under a model version that derives otherwise, the scan goes on without history."""
        with suppress(ArchiveError):
            version, *parts = archive.loads(stored) if stored else (None,)
            if version == MODEL_VERSION:
                return Plan(*parts)
        return NO_PLAN

    def derivers(self, sample: Table) -> Derivers:
        """In the order that a table in memory has them, so that the same rows are asked."""
        members: list[Deriver] = []
        later = list(self.histories)
        for plan in PLANNERS:
            members += plan(sample.given, Context(self.context.clock), False)
            while later and type(later[0]).__module__ == plan.__module__:
                members.append(later.pop(0))
        return replace(Derivers.of([*members, *later], sample.schema), context=self.context)


NO_PLAN = Plan(Context())


def plan_for(source: Dataset, sample: Table, settings: Settings, executor: Executor | None) -> Plan:
    if not settings.context:
        return NO_PLAN
    size = min(source.rows, STUDIED_ROWS, HEAD_CELLS // source.columns)
    head = Rows.concat([sample.rows.slice(0, 0), source.take(np.arange(size))])
    table = apply_schema(sample.schema, head)
    context = replace(settings.context_of(table), rows=source.rows)
    if not context.entities and context.series is None:
        return Plan(Context(context.clock))
    if context.clock:
        context = replace(context, span=settings.context_of(sample).span or context.span)
    if context.entities and size < source.rows:
        tasks = [partial(_studied, sample.schema, context, each) for each in source.partitions()]
        found = run(tasks, executor, Progress("studying entities", len(tasks)))
        studied = Table.concat([part for parts in found for part in parts])
        table = studied if len(studied) else table
    members = Derivers.plan(table, context).members
    return Plan(context, tuple(member for member in members if isinstance(member, History)))


def _studied(schema: Schema, context: Context, partition: Partition) -> list[Table]:
    parts = []
    for _, table in partition.tables(schema):
        entities = (key_hashes(table, [name]) for name in context.entities)
        chosen = [is_studied(hashes, context.rows) & (hashes != 0) for hashes in entities]
        parts.append(table.take(np.any(chosen, axis=0)))
    return parts


def with_history(rows: Rows, values: Singles) -> Rows:
    names = (*rows.names, *(f"{_PREFIX}{number}" for number in range(len(values))))
    columns = [*rows.to_arrow().columns, *map(arrow.from_numpy, values)]
    return replace(rows, names=names, data=pa.Table.from_arrays(columns, names))


def split_history(rows: Rows) -> tuple[Rows, Singles]:
    """The given columns of logged rows, and (columns, rows) of their history."""
    given = sum(not name.startswith(_PREFIX) for name in rows.names)
    values = [arrow.floats(rows.cells(at)) for at in range(given, len(rows.names))]
    if values:
        rows = replace(rows, names=rows.names[:given], data=rows.data.select(range(given)))
    return rows, np.array(values, np.float32).reshape(len(values), len(rows))

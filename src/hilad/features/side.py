"""What a learner may compare two rows by, though it says nothing of one row alone."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles
from hilad.features.clock import Clock
from hilad.features.derivers import Derivers
from hilad.table import Table
from hilad.table.derived import DerivedTable
from hilad.table.hashing import key_hashes, stirred

STREAM_SPANS = 30  # a stream's first window shows only this small a part of its time


@archived()
class Side(NamedTuple):
    """`values` is (numbers, rows). Each entity column has two: a code, which two rows of one entity
    share, and the time, of which 1 is long. Then come the vectors, of these lengths."""

    values: Singles
    entities: int
    vectors: tuple[int, ...]

    def norms(self, rows: Ints) -> Floats:
        """The longest of each vector among some rows, or 1 if they have none."""
        edges = len(self.values) - sum(self.vectors) + np.cumsum([0, *self.vectors])
        squares = (
            np.square(self.values[slice(*ends), rows]).sum(axis=0) for ends in pairwise(edges)
        )
        return np.sqrt([float(each.max()) or 1.0 for each in squares])


@archived()
@dataclass(frozen=True)
class SidePlan:
    entities: tuple[str, ...]
    clock: Clock | None
    span: float
    vectors: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, derivers: Derivers, stream: bool) -> "SidePlan | None":
        context = derivers.context
        sizes = ((c.name, c.derivation.dimensions) for c in derivers.derived if c.derivation)
        vectors = tuple((name, size) for name, size in sizes if size)
        span = (context.span or 1.0) * (STREAM_SPANS if stream else 1)
        return (
            cls(context.entities, context.clock, span, vectors)
            if context.entities or vectors
            else None
        )

    def encode(self, table: Table) -> Side:
        sizes = tuple(size for _, size in self.vectors)
        values = np.empty((2 * len(self.entities) + sum(sizes), len(table)), np.float32)
        if self.entities:
            times = self.clock.times(table) if self.clock else np.zeros(len(table))
            # Counted from the start of a long cycle, so that a float32 keeps small differences.
            values[1 : 2 * len(self.entities) : 2] = np.nan_to_num(times) / self.span % 4096
        for place, name in enumerate(self.entities):
            hashes = key_hashes(table, [name])
            # A gap names no entity, so it must match no other row's.
            hashes[hashes == 0] = stirred(np.nan_to_num(times[hashes == 0]).view(np.uint64))
            values[2 * place] = hashes >> np.uint64(40)
        row = 2 * len(self.entities)
        for name, size in self.vectors:
            assert isinstance(table, DerivedTable)
            values[row : (row := row + size)] = np.asarray(table.values(name)).T
        return Side(values, len(self.entities), sizes)

"""What rules, explanations and query strategies are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Floats, Ints
from hilad.features import Derivers, Encoder
from hilad.learners.base import Learner, Pool
from hilad.table import Column, ReadOptions, Table

ANOMALY, NOMINAL, UNLABELLED = 1, 0, -1


class Fence(Protocol):
    @property
    def name(self) -> str:
        """Of its column."""

    @property
    def breaches(self) -> int:
        """0 if no row held lies beyond it."""

    def excess(self, table: Table) -> Floats:
        """How far each row lies outside all others. Rows above 0 outrank every score."""


class Fenced(Protocol):
    @property
    def fences(self) -> Sequence[Fence]: ...


@dataclass(frozen=True)
class Evidence:
    """A read-only view of a session. Its arrays have one entry per row held, in order of id."""

    ids: Ints
    table: Table  # with the derived columns, as is `typical`
    verdicts: NDArray[np.int8]  # ANOMALY, NOMINAL or UNLABELLED
    typical: Table  # `table` itself, or a uniform sample of a stream; encoded as `pool.background`
    typical_ids: Ints
    pool: Pool
    learner: Learner
    order: tuple[int, ...]  # the ids that the learner was taught, in order
    calibration: Callable[[], Callable[[Floats], Floats]]  # gives the curve from score to chance
    reading: ReadOptions
    derivers: Derivers
    encoder: Encoder
    fences: Fenced  # as the verdicts have moved them
    weights: Floats | None = None  # of a scan: how many of the source's rows each one stands for

    @property
    def columns(self) -> list[Column]:
        """Those that the learner sees, in the order of its features, and those they stand for."""
        names = dict.fromkeys(feature.column for feature in self.pool.features.layout)
        hidden = self.derivers.stands_for
        names |= dict.fromkeys(c.name for c in self.table.schema.encoded if c.name in hidden)
        return [self.table.schema[name] for name in names]

"""Learn from lists of numbers, such as embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Singles, generator, in_parallel
from hilad.features.context import Context
from hilad.features.reduction import Sparse, lengths, neighbour_distances, principal_axes
from hilad.table import Column, Kind, Table
from hilad.table.derived import Values
from hilad.table.schema import Derivation

AXES = 32  # principal components
SKETCH = 16  # random directions through what those leave out
ROWS_PER_AXIS = 16
STUDIED_ROWS = 4096
REFERENCES = 512
BLOCK_ROWS = 1024
SOFT = 0.5  # vectors shorter than this, in usual lengths, are not stretched to length 1
FARTHEST = 1e6  # in usual lengths, so that squares stay finite


@archived()
@dataclass(frozen=True, eq=False)
class Embedding:
    """Lists of one length as short vectors. Distances are in the lists' own unit."""

    source: str
    centre: Singles
    scale: float  # the usual distance from the centre
    basis: Singles  # (length, dimensions)
    axes: int  # so many of those are orthonormal, and the rest are the sketch
    references: Singles

    @classmethod
    def fit(cls, name: str, sample: Singles) -> "Embedding":
        """`sample` is (rows, length), in random order."""
        (rows, length), centre = sample.shape, np.median(sample[:BLOCK_ROWS], axis=0)
        distances = np.linalg.norm(sample.astype(np.float64) - centre, axis=1)
        scale = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        basis = np.eye(length, min(length, AXES + SKETCH), dtype=np.float32)
        plain = cls(name, centre, scale, basis, length, sample[:0])
        centred = plain._centred(sample)
        if length > AXES + SKETCH:
            # A wild row must not take an axis to itself.
            matrix = Sparse.of(centred / lengths(centred).clip(min=1)[:, None])
            count = min(AXES, 1 + rows // ROWS_PER_AXIS)
            axes = principal_axes(
                lambda some: matrix.transposed_times(matrix.times(some), length), length, count
            )
            sketch = generator(0, "sketch").standard_normal((length, SKETCH), np.float32)
            sketch -= np.einsum("ka,as->ks", axes, np.einsum("ka,ks->as", axes, sketch))
            plain = replace(plain, basis=np.hstack([axes, sketch / (2 * SKETCH**0.5)]), axes=count)
        return replace(plain, references=Sparse.of(centred[:REFERENCES]).times(plain.basis))

    @property
    def columns(self) -> tuple[Column, ...]:
        plain, shortened = Derivation((self.source,)), self.axes < len(self.centre)
        vector = replace(plain, dimensions=self.basis.shape[1])
        far = "the main axes of the others" if shortened else "the centre"
        return (
            Column(f"distance of {self.source} from its nearest", Kind.NUMBER, derivation=plain),
            Column(f"distance of {self.source} from {far}", Kind.NUMBER, derivation=plain),
            Column(f"vector of {self.source}", Kind.NUMBER, derivation=vector),
        )

    def _centred(self, matrix: Singles) -> Singles:
        with np.errstate(over="ignore"):
            return ((matrix - self.centre) / np.float32(self.scale)).clip(-FARTHEST, FARTHEST)

    def derive(self, table: Table) -> tuple[list[Values], Self]:
        lists = table.lists(self.source)
        good, distances = np.flatnonzero(lists.good), np.full((2, len(table)), np.nan)
        vectors = np.zeros((len(table), self.basis.shape[1]), np.float32)

        def fill(first: int, last: int) -> None:
            for start in range(first, last, BLOCK_ROWS):
                rows = good[start : min(start + BLOCK_ROWS, last)]
                centred = self._centred(lists.matrix(rows, len(self.centre)))
                short, far = Sparse.of(centred).times(self.basis), lengths(centred)
                if self.axes < len(self.centre):
                    far = np.sqrt(np.fmax(far**2 - lengths(short[:, : self.axes]) ** 2, 0))
                distances[:, rows] = neighbour_distances(short, self.references), far
                vectors[rows] = short / np.hypot(lengths(short), np.float32(SOFT))[:, None]

        in_parallel(fill, len(good), BLOCK_ROWS)
        return [*(distances.round(4) * self.scale), vectors], self


@archived()
@dataclass(frozen=True)
class ListSummary:
    """Of lists that differ in length, so that a place in them means nothing."""

    source: str

    @property
    def columns(self) -> tuple[Column, ...]:
        derivation = Derivation((self.source,))
        names = (f"{what} of {self.source}" for what in ("length", "mean", "least", "greatest"))
        return tuple(Column(name, Kind.NUMBER, derivation=derivation) for name in names)

    def derive(self, table: Table) -> tuple[list[Floats], Self]:
        numbers, edges, good, _ = table.lists(self.source)
        sizes, found = np.diff(edges), np.full((4, len(table)), np.nan)
        starts, filled = edges[:-1][sizes > 0], sizes > 0
        with np.errstate(invalid="ignore"):
            total, least, most = (
                each.reduceat(numbers, starts, dtype=np.float64)
                for each in (np.add, np.minimum, np.maximum)
            )
        found[:, filled] = sizes[filled], total / sizes[filled], least, most
        return list(np.where(good, found, np.nan)), self


def plan_vectors(table: Table, context: Context, stream: bool) -> Iterator[Embedding | ListSummary]:
    for column in table.schema.learned:
        if column.kind is Kind.VECTOR:
            lists = table.lists(column.name)
            rows = generator(0, "vectors").permutation(np.flatnonzero(lists.good))[:STUDIED_ROWS]
            if column.length and len(rows):
                yield Embedding.fit(column.name, lists.matrix(rows, column.length))
            else:
                yield ListSummary(column.name)

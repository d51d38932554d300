"""A dataset whose rows lie in parts, such as files, each of which is read a block at a time."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io.datasets import Dataset
from hilad.io.formats import blamed_on
from hilad.table import Rows, Schema, Table, apply_schema, arrow

PARTITIONS = 64  # enough for a small cluster, if the rows allow
PARTITION_ROWS = (1 << 16, 1 << 20)

Wanted = Callable[[range], bool]  # whether to read the block that has these rows of a part


class Part(Protocol):
    @property
    def path(self) -> str:
        """Its name in messages and exports."""

    @property
    def rows(self) -> int: ...

    @property
    def columns(self) -> int: ...

    def batches(self, wanted: Wanted) -> Iterator[tuple[int, Rows]]:
        """The rows of the wanted blocks, each batch with its first row's position.

        Raises rather than give other rows than those that were first seen there.
        """

    def problem(self) -> str | None:
        """What has happened to it since it was first seen, if anything."""


def changed(name: str) -> str:
    return f"{name} has changed, so its ids may name other rows; restore it, or start anew"


def wanted_blocks(sizes: Iterable[int], wanted: Wanted) -> Iterator[tuple[int, int]]:
    """The number and first row of each."""
    start = 0
    for number, size in enumerate(sizes):
        if size and wanted(range(start, start + size)):
            yield number, start
        start += size


@dataclass(frozen=True)
class Blocks:
    """A partition: the blocks that begin at these ids."""

    ids: range
    parts: tuple[tuple[int, Part], ...]  # each with the id of its first row

    def rows(self, wanted: Ints | None = None) -> Iterator[tuple[Ints, Rows]]:
        return ((ids, rows) for ids, rows, _ in self._batches(wanted))

    def tables(self, schema: Schema) -> Iterator[tuple[Ints, Table]]:
        for ids, rows, part in self._batches(None):
            with blamed_on(part.path):
                table = apply_schema(schema, rows)
            yield ids, table

    def _batches(self, wanted: Ints | None) -> Iterator[tuple[Ints, Rows, Part]]:
        def needed(first: int, rows: range) -> bool:
            edges = first + rows.start, first + rows.stop
            return wanted is None or bool(np.diff(np.searchsorted(wanted, edges)))

        def ours(first: int, block: range) -> bool:
            return first + block.start in self.ids and needed(first, block)

        for first, part in self.parts:
            if needed(first, range(part.rows)):
                for start, rows in part.batches(partial(ours, first)):
                    yield np.arange(len(rows)) + (first + start), rows, part


class PartedDataset(Dataset):
    """A row's id is its position among the rows of all the parts."""

    @property
    @abstractmethod
    def parts(self) -> Sequence[Part]: ...

    @cached_property
    def starts(self) -> Ints:
        """The id of each part's first row, and last the number of rows."""
        return np.cumsum([0, *(part.rows for part in self.parts)])

    @property
    def rows(self) -> int:
        return int(self.starts[-1])

    @property
    def columns(self) -> int:
        return max(part.columns for part in self.parts)

    def partitions(self) -> list[Blocks]:
        step, cut = int(np.clip(self.rows // PARTITIONS, *PARTITION_ROWS)), []
        for start in range(0, self.rows, step):
            ids = range(start, min(start + step, self.rows))
            first, last = self.places(np.array([ids[0], ids[-1]]))[0].tolist()
            parts = ((int(self.starts[n]), self.parts[n]) for n in range(first, last + 1))
            cut.append(Blocks(ids, tuple(parts)))
        return cut

    def column(self, name: str) -> Rows:
        like = Rows((name,), np.empty((1, 0)))
        batches = (rows for part in self.parts for _, rows in part.batches(bool))
        return Rows.concat([rows.conform(like).take(np.arange(len(rows))) for rows in batches])

    def locate(self, row: int) -> tuple[str, int]:
        if not 0 <= row < self.rows:
            raise InputError(f"there is no row {row}; ids run from 0 to {self.rows - 1}")
        numbers, rows = self.places(np.array([row]))
        return self.parts[numbers[0]].path, int(rows[0])

    def places(self, ids: Ints) -> tuple[Ints, Ints]:
        """`locate` for many ids, with each part as its position in `parts`."""
        numbers = np.searchsorted(self.starts, ids, "right") - 1
        return numbers, ids - self.starts[numbers]

    def whereabouts(self, ids: Ints) -> dict[str, arrow.Cells]:
        if len(self.parts) == 1:
            return {}
        numbers, rows = self.places(ids)
        paths = self._paths.take(arrow.from_numpy(numbers))
        return {"source_file": paths, "source_row": arrow.from_numpy(rows)}

    @cached_property
    def _paths(self) -> arrow.Cells:
        return arrow.from_texts([part.path for part in self.parts])

    def problems(self) -> Iterator[str]:
        return filter(None, (part.problem() for part in self.parts))

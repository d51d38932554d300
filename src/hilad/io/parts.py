"""The parts of a dataset, such as files, each of which is read a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io.content import blamed_on
from hilad.table import Rows, Schema, Table, apply_schema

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


def unreadable(name: str, error: OSError) -> str:
    return f"{name} cannot be read ({error.strerror}); if it moved, rescan it there"


def check(part: Part) -> None:
    if problem := part.problem():
        raise InputError(problem)


def partition_rows(rows: int) -> int:
    return int(np.clip(rows // PARTITIONS, *PARTITION_ROWS))


def wanted_blocks(sizes: Iterable[int], wanted: Wanted) -> Iterator[tuple[int, int]]:
    """The number and first row of each."""
    start = 0
    for number, size in enumerate(sizes):
        if size and wanted(range(start, start + size)):
            yield number, start
        start += size


@dataclass(frozen=True)
class Partition:
    """One task's share: the blocks that begin at these ids. No result may depend on the cuts."""

    ids: range
    parts: tuple[tuple[int, Part], ...]  # each with the id of its first row

    def rows(self, wanted: Ints | None = None) -> Iterator[tuple[Ints, Rows]]:
        """Bounded batches with their ids. Any that hold none of the sorted `wanted` may be left."""
        return ((ids, rows) for ids, rows, _ in self._batches(wanted))

    def tables(self, schema: Schema) -> Iterator[tuple[Ints, Table]]:
        """Every batch, typed. An error names the part that it came from."""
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

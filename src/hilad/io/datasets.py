"""Whatever is scanned: rows that stay where they are, each with a fixed id from 0."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io.addresses import Address
from hilad.io.paths import expanded
from hilad.table import ReadOptions, Rows, Schema, Table, arrow, limits
from hilad.tasks import Progress, run

if TYPE_CHECKING:
    from hilad.io.databases import Database

Place: TypeAlias = "str | os.PathLike[str] | Address | Database"


def local(place: Place) -> Path:
    if not isinstance(place, str | os.PathLike):
        raise InputError(f"the scan is of files on disk, and {place} is none; name a path")
    return expanded(place)


class Partition(Protocol):
    """One task's share. It can be pickled, and no result may depend on how a dataset is cut."""

    @property
    def ids(self) -> range:
        """About where it lies: every row of a later partition follows every row of this one."""

    def rows(self, wanted: Ints | None = None) -> Iterator[tuple[Ints, Rows]]:
        """Bounded batches with their ids. Any that hold none of the sorted `wanted` may be left."""

    def tables(self, schema: Schema) -> Iterator[tuple[Ints, Table]]:
        """Every batch, typed. An error names the place that it came from."""


class Dataset(ABC):
    kind: ClassVar[str]  # its name in a session file
    typed: ClassVar[bool] = True  # whether its cells have types of their own, as text has not

    @abstractmethod
    def __str__(self) -> str:
        """Where the rows are, as in "they stay in …"."""

    def read_as(self, reading: ReadOptions) -> Self:
        """Before it is sealed."""
        return self

    @property
    def notes(self) -> Sequence[str]:
        """What the reader has to tell of the whole, such as skipped title rows."""
        return ()

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @property
    @abstractmethod
    def columns(self) -> int: ...

    @property
    @abstractmethod
    def paths(self) -> Sequence[Path]:
        """The local files that hold it."""

    @abstractmethod
    def partitions(self) -> Sequence[Partition]: ...

    def take(self, ids: Ints, executor: Executor | None = None) -> Rows:
        """The rows with these ids, which ascend, and of which there is at least one."""
        tasks = [partial(_take, partition, ids) for partition in self.partitions()]
        taken = run(tasks, executor, Progress("fetching rows", len(tasks)))
        return Rows.concat([rows for parts in taken for rows in parts])

    def whole(self) -> Rows:
        """Every row, if they are within the limits of a table in memory."""
        limits.check_shape(self.rows, self.columns)
        parts = [rows for partition in self.partitions() for _, rows in partition.rows()]
        return Rows.concat(parts or [Rows((), np.empty((0, 0)))])

    @abstractmethod
    def column(self, name: str) -> Rows:
        """One column of every row."""

    @abstractmethod
    def sealed(self, executor: Executor | None = None) -> Self:
        """With what it takes to notice later that the rows have changed.

        Text and a database's table have no rows until then: they must be read once to be cut.
        """

    @abstractmethod
    def problems(self) -> Iterator[str]:
        """One line for each part that has changed or gone."""

    @abstractmethod
    def news_at(self, place: Place) -> str | None:
        """What a place has that this dataset has not, such as "3 files"."""

    @abstractmethod
    def joined(self, place: Place, executor: Executor | None = None) -> Self:
        """With the parts at a place. One that moved keeps its ids, and new ones follow."""

    @abstractmethod
    def locate(self, row: int) -> tuple[str, int]:
        """The part that holds an id's row, and the row's position there, from 0."""

    @abstractmethod
    def whereabouts(self, ids: Ints) -> dict[str, arrow.Cells]:
        """Columns that lead back to the rows, unless the ids say it all."""

    @abstractmethod
    def to_json(self) -> Any: ...

    @classmethod
    @abstractmethod
    def from_json(cls, stored: Any) -> Self: ...

    def archive_state(self) -> Any:
        return self.to_json()

    @classmethod
    def from_archive_state(cls, stored: Any) -> Self:
        return cls.from_json(stored)


def _take(partition: Partition, wanted: Ints) -> list[Rows]:
    parts = []
    for ids, rows in partition.rows(wanted):
        first, last = np.searchsorted(wanted, [ids[0], ids[-1] + 1])
        if first < last:
            parts.append(rows.take(wanted[first:last] - ids[0]))
    return parts

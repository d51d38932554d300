"""Whatever is scanned: rows that stay where they are, each with a fixed id from 0."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io.addresses import Address
from hilad.io.parts import Part, Partition, partition_rows
from hilad.io.paths import expanded
from hilad.table import ReadOptions, Rows, arrow, limits
from hilad.tasks import Progress, run

if TYPE_CHECKING:
    from hilad.io.databases import Database

Place: TypeAlias = "str | os.PathLike[str] | Address | Database"


def local(place: Place) -> Path:
    if not isinstance(place, str | os.PathLike):
        raise InputError(f"the scan is of files on disk, and {place} is none; name a path")
    return expanded(place)


class Dataset(ABC):
    """A row's id is its position among the rows of all the parts."""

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
    def parts(self) -> Sequence[Part]: ...

    @property
    @abstractmethod
    def paths(self) -> Sequence[Path]:
        """The local files that hold it."""

    @cached_property
    def _starts(self) -> Ints:
        """The id of each part's first row, and last the number of rows."""
        return np.cumsum([0, *(part.rows for part in self.parts)])

    @property
    def rows(self) -> int:
        return int(self._starts[-1])

    @property
    def columns(self) -> int:
        return max(part.columns for part in self.parts)

    def partitions(self) -> list[Partition]:
        step, cut = partition_rows(self.rows), []
        for start in range(0, self.rows, step):
            ids = range(start, min(start + step, self.rows))
            first, last = self._places(np.array([ids[0], ids[-1]]))[0].tolist()
            parts = ((int(self._starts[n]), self.parts[n]) for n in range(first, last + 1))
            cut.append(Partition(ids, tuple(parts)))
        return cut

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

    def column(self, name: str) -> Rows:
        """One column of every row."""
        like = Rows((name,), np.empty((1, 0)))
        batches = (rows for part in self.parts for _, rows in part.batches(bool))
        return Rows.concat([rows.conform(like).take(np.arange(len(rows))) for rows in batches])

    def sealed(self, executor: Executor | None = None) -> Self:
        """With what it takes to notice later that the rows have changed.

        Text and a database's table have no rows until then: they must be read once to be cut.
        """
        return self

    def problems(self) -> Iterator[str]:
        """One line for each part that has changed or gone."""
        return filter(None, (part.problem() for part in self.parts))

    @abstractmethod
    def news_at(self, place: Place) -> str | None:
        """What a place has that this dataset has not, such as "3 files"."""

    @abstractmethod
    def joined(self, place: Place, executor: Executor | None = None) -> Self:
        """With the parts at a place. One that moved keeps its ids, and new ones follow."""

    def locate(self, row: int) -> tuple[str, int]:
        """The part that holds an id's row, and the row's position there, from 0."""
        if not 0 <= row < self.rows:
            raise InputError(f"there is no row {row}; ids run from 0 to {self.rows - 1}")
        numbers, rows = self._places(np.array([row]))
        return self.parts[numbers[0]].path, int(rows[0])

    def _places(self, ids: Ints) -> tuple[Ints, Ints]:
        """`locate` for many ids, with each part as its position in `parts`."""
        numbers = np.searchsorted(self._starts, ids, "right") - 1
        return numbers, ids - self._starts[numbers]

    def whereabouts(self, ids: Ints) -> dict[str, arrow.Cells]:
        """Columns that lead back to the rows, unless the ids say it all."""
        if len(self.parts) == 1:
            return {}
        numbers, rows = self._places(ids)
        paths = self._paths.take(arrow.from_numpy(numbers))
        return {"source_file": paths, "source_row": arrow.from_numpy(rows)}

    @cached_property
    def _paths(self) -> arrow.Cells:
        return arrow.from_texts([part.path for part in self.parts])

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

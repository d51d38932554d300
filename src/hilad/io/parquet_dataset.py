"""Parquet files in a fixed order. A row's id is its position among all their rows."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints
from hilad.errors import InputError, SettingsError
from hilad.io.datasets import Dataset, Place
from hilad.io.formats import PARQUET_NAMES, blamed_on
from hilad.io.parquet_file import File
from hilad.table import Rows, Schema, Table, apply_schema, arrow
from hilad.tasks import Progress, run

SCANNED_CELLS = 100_000_000  # a single file with more is scanned unasked
HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"
PARTITIONS = 64  # enough for a small cluster, if the rows allow
PARTITION_ROWS = (1 << 16, 1 << 20)


@dataclass(frozen=True)
class RowGroups:
    """A partition: the row groups that begin at these ids."""

    ids: range
    files: tuple[tuple[int, File], ...]  # each with the id of its first row

    def rows(self, wanted: Ints | None = None) -> Iterator[tuple[Ints, Rows]]:
        return ((ids, rows) for ids, rows, _ in self._batches(wanted))

    def tables(self, schema: Schema) -> Iterator[tuple[Ints, Table]]:
        for ids, rows, file in self._batches(None):
            with blamed_on(file.path):
                table = apply_schema(schema, rows)
            yield ids, table

    def _batches(self, wanted: Ints | None) -> Iterator[tuple[Ints, Rows, File]]:
        def needed(first: int, rows: range) -> bool:
            edges = first + rows.start, first + rows.stop
            return wanted is None or bool(np.diff(np.searchsorted(wanted, edges)))

        def ours(first: int, group: range) -> bool:
            return first + group.start in self.ids and needed(first, group)

        for first, file in self.files:
            if needed(first, range(file.rows)):
                for start, rows in file.batches(partial(ours, first)):
                    yield np.arange(len(rows)) + (first + start), rows, file


@archived()
@dataclass(frozen=True)
class ParquetDataset(Dataset):
    kind = "parquet"

    files: tuple[File, ...]

    @classmethod
    def at(cls, place: Place) -> "ParquetDataset":
        """A file, the files under a folder, or a glob's matches, with part-2 before part-10."""
        given = Path(place).expanduser().absolute()
        root, paths = _matches(given)
        if not paths:
            raise InputError(f"there is no Parquet file at {str(place)!r}; check the path")
        paths.sort(key=_natural_order)
        return cls(tuple(File.at(p.resolve(), _partition(p.relative_to(root))) for p in paths))

    @cached_property
    def starts(self) -> Ints:
        """The id of each file's first row, and last the number of rows."""
        return np.cumsum([0, *(file.rows for file in self.files)])

    @property
    def rows(self) -> int:
        return int(self.starts[-1])

    @property
    def columns(self) -> int:
        return max(file.columns for file in self.files)

    @property
    def paths(self) -> list[Path]:
        return [Path(file.path) for file in self.files]

    def partitions(self) -> list[RowGroups]:
        step, cut = int(np.clip(self.rows // PARTITIONS, *PARTITION_ROWS)), []
        for start in range(0, self.rows, step):
            ids = range(start, min(start + step, self.rows))
            first, last = self.places(np.array([ids[0], ids[-1]]))[0].tolist()
            files = ((int(self.starts[n]), self.files[n]) for n in range(first, last + 1))
            cut.append(RowGroups(ids, tuple(files)))
        return cut

    def column(self, name: str) -> Rows:
        return Rows.concat([rows for file in self.files for _, rows in file.batches(bool, [name])])

    def sealed(self, executor: Executor | None = None) -> "ParquetDataset":
        tasks = [file.sealed for file in self.files]
        return ParquetDataset(tuple(run(tasks, executor, Progress("reading", len(tasks)))))

    def locate(self, row: int) -> tuple[str, int]:
        if not 0 <= row < self.rows:
            raise InputError(f"there is no row {row}; ids run from 0 to {self.rows - 1}")
        numbers, rows = self.places(np.array([row]))
        return self.files[numbers[0]].path, int(rows[0])

    def places(self, ids: Ints) -> tuple[Ints, Ints]:
        """`locate` for many ids, with each file as its position in `files`."""
        numbers = np.searchsorted(self.starts, ids, "right") - 1
        return numbers, ids - self.starts[numbers]

    def whereabouts(self, ids: Ints) -> dict[str, arrow.Cells]:
        if len(self.files) == 1:
            return {}
        numbers, rows = self.places(ids)
        paths = self._paths.take(arrow.from_numpy(numbers))
        return {"source_file": paths, "source_row": arrow.from_numpy(rows)}

    @cached_property
    def _paths(self) -> arrow.Cells:
        return arrow.from_texts([file.path for file in self.files])

    def unknown_at(self, place: Place) -> int:
        return len(self._unknown(ParquetDataset.at(place)).files)

    def _unknown(self, other: "ParquetDataset") -> "ParquetDataset":
        """The files that stand where none of ours did."""
        known = {file.path for file in self.files}
        return ParquetDataset(tuple(file for file in other.files if file.path not in known))

    def joined(self, place: Place, executor: Executor | None = None) -> "ParquetDataset":
        other = ParquetDataset.at(place)
        files, staying = list(self.files), {file.path for file in other.files}
        vacant: dict[object, list[int]] = {}
        for number, file in enumerate(files):
            if file.path not in staying:
                vacant.setdefault(_identity(file), []).append(number)
        for file in self._unknown(other).sealed(executor).files:
            if places := vacant.get(_identity(file)):
                number = places.pop(0)
                files[number] = replace(file, partition=files[number].partition)
            else:
                files.append(file)
        return ParquetDataset(tuple(files))

    def problems(self) -> Iterator[str]:
        return filter(None, map(File.problem, self.files))

    def to_json(self) -> list[dict[str, Any]]:
        return [file.to_json() for file in self.files]

    @classmethod
    def from_json(cls, stored: Sequence[Mapping[str, Any]]) -> "ParquetDataset":
        return cls(tuple(map(File.from_json, stored)))


def names_many(place: Place) -> bool:
    """Whether this is a folder or a glob. A file with a `*` or `[` in its name is neither."""
    path = Path(place).expanduser()
    with suppress(OSError, ValueError):
        return path.is_dir() or (_is_glob(str(path)) and not path.exists())
    return False


def plain_name(place: Path) -> Path:
    """A path beside a folder or glob: logs/ and logs/*.parquet give logs, logs/2024* logs-2024."""
    root = next(
        path for path in (place, *place.parents) if not _is_glob(str(path)) or path.is_dir()
    )
    words = re.findall(r"\w+", str(place.relative_to(root)).removesuffix(".parquet"))
    if root.name in ("", ".."):
        return root / ("-".join(words) or "scan")
    return root.with_name("-".join([root.name.removesuffix(".parquet"), *words]))


def to_scan(
    table: object,
    scan: bool | None = None,
    candidates: int | None = None,
    window: int | None = None,
) -> Dataset | None:
    """The files to scan under a session's options, or None for a table that is read whole."""
    if scan is None and (candidates is not None or window is not None):
        scan = candidates is not None
    if scan is False:
        return None
    if not isinstance(table, str | os.PathLike):
        if scan:
            raise SettingsError("only Parquet on disk can be scanned; give a file, folder or glob")
        return None
    if scan or names_many(table):
        return ParquetDataset.at(table)
    if str(table).lower().endswith(PARQUET_NAMES):
        with suppress(InputError):  # the reader of whole files has its own words for these
            source = ParquetDataset.at(table)
            return source if source.rows * source.columns > SCANNED_CELLS else None
    return None


def _is_glob(text: str) -> bool:
    return bool(re.search(r"[*?[]", text))


def _matches(place: Path) -> tuple[Path, list[Path]]:
    """The folder under which partitions are named, and the files."""
    if not names_many(place):
        return place.parent, [place] if os.path.isfile(place) else []  # noqa: PTH113 never raises
    root = next(path for path in (place, *place.parents) if path.is_dir())
    pattern = str(place.relative_to(root))
    found: dict[Path, None] = {}
    for match in glob.glob(pattern, root_dir=root, recursive=True):  # noqa: PTH207 skips dotfiles
        path = root / match
        found |= dict.fromkeys(path.rglob("*") if path.is_dir() else [path])
    # Writers keep their logs and unfinished files under names such as _temporary.
    return root, [
        path
        for path in found
        if path.name.lower().endswith(PARQUET_NAMES)
        and not any(part[0] in "._" for part in path.relative_to(root).parts if "=" not in part)
        and path.is_file()
    ]


def _natural_order(path: Path) -> tuple[list[Any], str]:
    runs = re.split(r"([0-9]+)", str(path))
    return [int(run) if place % 2 else run for place, run in enumerate(runs)], str(path)


def _partition(relative: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in relative.parent.parts if "=" in part)
    return {unquote(name): None if value == HIVE_GAP else unquote(value) for name, value in pairs}


def _identity(file: File) -> object:
    return file.rows, file.size, file.crc

"""Parquet files in a fixed order. A row's id is its position among all their rows."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hilad.archive import archived
from hilad.errors import InputError
from hilad.io import lake_layout as layout
from hilad.io.datasets import Dataset, Place, local
from hilad.io.formats import is_parquet
from hilad.io.parquet_file import File
from hilad.io.paths import expanded
from hilad.table import Rows
from hilad.table.schema import counted
from hilad.tasks import Progress, run


@archived()
@dataclass(frozen=True)
class ParquetDataset(Dataset):
    kind = "parquet"

    files: tuple[File, ...]

    @classmethod
    def at(cls, place: Place) -> "ParquetDataset":
        """A file, the files under a folder, or a glob's matches, with part-2 before part-10."""
        given = local(place).absolute()
        root, paths = _matches(given)
        if not paths:
            raise InputError(f"there is no Parquet file at {str(place)!r}; check the path")
        paths.sort(key=layout.natural_order)
        partitions = (layout.partition_of(path.relative_to(root)) for path in paths)
        return cls(tuple(map(File.at, map(Path.resolve, paths), partitions)))

    def __str__(self) -> str:
        return counted(len(self.files), "Parquet file")

    @property
    def parts(self) -> Sequence[File]:
        return self.files

    @property
    def paths(self) -> list[Path]:
        return [Path(file.path) for file in self.files]

    def column(self, name: str) -> Rows:
        return Rows.concat([rows for file in self.files for _, rows in file.batches(bool, [name])])

    def sealed(self, executor: Executor | None = None) -> "ParquetDataset":
        tasks = [file.sealed for file in self.files]
        return ParquetDataset(tuple(run(tasks, executor, Progress("reading", len(tasks)))))

    def news_at(self, place: Place) -> str | None:
        count = len(self._unknown(ParquetDataset.at(place)).files)
        return counted(count, "file") if count else None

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

    def to_json(self) -> list[dict[str, Any]]:
        return [file.to_json() for file in self.files]

    @classmethod
    def from_json(cls, stored: Sequence[Mapping[str, Any]]) -> "ParquetDataset":
        return cls(tuple(map(File.from_json, stored)))


def names_many(place: str | os.PathLike[str]) -> bool:
    """Whether this is a folder or a glob. A file with a `*` or `[` in its name is neither."""
    path = expanded(place)
    with suppress(OSError, ValueError):
        return path.is_dir() or (layout.is_glob(str(path)) and not path.exists())
    return False


def plain_name(place: Path) -> Path:
    """A path beside a folder or glob: logs/ and logs/*.parquet give logs, logs/2024* logs-2024."""
    root = next(
        path for path in (place, *place.parents) if not layout.is_glob(str(path)) or path.is_dir()
    )
    words = re.findall(r"\w+", str(place.relative_to(root)).removesuffix(".parquet"))
    if root.name in ("", ".."):
        return root / ("-".join(words) or "scan")
    return root.with_name("-".join([root.name.removesuffix(".parquet"), *words]))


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
    paths = [
        path
        for path in found
        if (layout.has_parquet_name(path) or layout.may_be_parquet(path))
        and not layout.is_hidden(path.relative_to(root))
        and path.is_file()
        and is_parquet(path)
    ]
    layout.check_no_table_holds(map(Path.resolve, paths), _names_in)
    return root, paths


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return [path.name for path in folder.iterdir()]
    return []


def _identity(file: File) -> object:
    return file.rows, file.size, file.crc

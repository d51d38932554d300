"""Parquet files in a fixed order. A row's id is its position among all their rows."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError, SettingsError
from hilad.scan.files import File
from hilad.table import arrow

SCANNED_CELLS = 100_000_000  # a single file with more is scanned unasked
SUFFIXES = (".parquet", ".parq", ".pq")
HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class ParquetSource:
    files: tuple[File, ...]

    @classmethod
    def at(cls, place: Place) -> "ParquetSource":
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

    def locate(self, row: int) -> tuple[str, int]:
        """The file that holds an id's row, and the row's position in that file, from 0."""
        if not 0 <= row < self.rows:
            raise InputError(f"there is no row {row}; ids run from 0 to {self.rows - 1}")
        numbers, rows = self.places(np.array([row]))
        return self.files[numbers[0]].path, int(rows[0])

    def places(self, ids: Ints) -> tuple[Ints, Ints]:
        """`locate` for many ids, with each file as its position in `files`."""
        numbers = np.searchsorted(self.starts, ids, "right") - 1
        return numbers, ids - self.starts[numbers]

    def whereabouts(self, ids: Ints) -> dict[str, arrow.Cells]:
        """Columns that lead back to the rows. With one file, the id says it all."""
        if len(self.files) == 1:
            return {}
        numbers, rows = self.places(ids)
        paths = self._paths.take(arrow.from_numpy(numbers))
        return {"source_file": paths, "source_row": arrow.from_numpy(rows)}

    @cached_property
    def _paths(self) -> arrow.Cells:
        return arrow.from_texts([file.path for file in self.files])

    def strangers(self, other: "ParquetSource") -> "ParquetSource":
        """The files of another source that stand where none of ours did."""
        known = {file.path for file in self.files}
        return ParquetSource(tuple(file for file in other.files if file.path not in known))

    def joined(self, other: "ParquetSource", strangers: Sequence[File]) -> "ParquetSource":
        """With `other`'s strangers, sealed. A file that moved keeps its ids; new ones follow."""
        files, staying = list(self.files), {file.path for file in other.files}
        vacant: dict[object, list[int]] = {}
        for number, file in enumerate(files):
            if file.path not in staying:
                vacant.setdefault(_identity(file), []).append(number)
        for file in strangers:
            if places := vacant.get(_identity(file)):
                number = places.pop(0)
                files[number] = replace(file, partition=files[number].partition)
            else:
                files.append(file)
        return ParquetSource(tuple(files))

    def problems(self) -> Iterator[str]:
        """One line for each file that has changed or gone."""
        return filter(None, map(File.problem, self.files))

    def to_json(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.files))

    @classmethod
    def from_json(cls, stored: Sequence[Mapping[str, Any]]) -> "ParquetSource":
        return cls(tuple(File(**file) for file in stored))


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
) -> ParquetSource | None:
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
        return ParquetSource.at(table)
    if str(table).lower().endswith(SUFFIXES):
        with suppress(InputError):  # the reader of whole files has its own words for these
            source = ParquetSource.at(table)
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
        if path.name.lower().endswith(SUFFIXES)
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

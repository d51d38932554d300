"""Parquet files on an S3-compatible store, in a fixed order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from hilad.archive import archived
from hilad.errors import InputError
from hilad.io import lake_layout as layout
from hilad.io.addresses import Address
from hilad.io.datasets import Dataset, Place
from hilad.io.formats import Format, detect
from hilad.io.lake_file import LakeFile, measured
from hilad.io.stores import file_system, reaching
from hilad.table.schema import counted


@archived()
@dataclass(frozen=True)
class BucketDataset(Dataset):
    kind = "s3"

    files: tuple[LakeFile, ...]

    @classmethod
    def at(cls, place: Place) -> "BucketDataset":
        """An object, those under a prefix, or a glob's matches."""
        return cls(measured(_listed(place)))

    def __str__(self) -> str:
        return f"{counted(len(self.files), 'Parquet file')} on S3"

    @property
    def parts(self) -> Sequence[LakeFile]:
        return self.files

    @property
    def paths(self) -> list[Path]:
        return []

    def news_at(self, place: Place) -> str | None:
        count = len({file.key for file in _listed(place)} - {file.key for file in self.files})
        return counted(count, "file") if count else None

    def joined(self, place: Place, executor: Executor | None = None) -> "BucketDataset":
        there, known = {f.key: f for f in _listed(place)}, {file.key for file in self.files}
        new = list(measured([file for key, file in there.items() if key not in known]))
        files = []
        for file in self.files:
            now = there.get(file.key) or next((f for f in new if f.tag == file.tag), file)
            if now in new:  # it moved
                new.remove(now)
            files.append(replace(file, root=now.root, key=now.key))
        return BucketDataset((*files, *new))

    def to_json(self) -> list[dict[str, Any]]:
        return [{"url": str(file.root), **file.to_json()} for file in self.files]

    @classmethod
    def from_json(cls, stored: Sequence[Mapping[str, Any]]) -> "BucketDataset":
        return cls(tuple(LakeFile.from_json(file, Address(file["url"])) for file in stored))


def _listed(place: Place) -> list[LakeFile]:
    from pyarrow import fs

    if not isinstance(place, Address):
        raise InputError(f"the scan is of a bucket, and {place} is none; give s3://…")
    given = PurePosixPath(place.path)
    root = PurePosixPath(*takewhile(lambda part: not layout.is_glob(part), given.parts))
    with reaching(str(place)):
        store = file_system(place)
        if root == given and store.get_file_info(str(root)).type == fs.FileType.File:
            if not _is_parquet(store, root):
                raise InputError("only Parquet is read from S3; download other formats")
            return [LakeFile(place, str(root))]
        found = store.get_file_info(fs.FileSelector(str(root), True, recursive=True))
        pattern = given.relative_to(root).parts
        paths = [
            path
            for path in (PurePosixPath(info.path) for info in found if info.size)
            if _matches(path.relative_to(root).parts, pattern)
            and not layout.is_hidden(path.relative_to(root))
            and (layout.has_parquet_name(path) or layout.may_be_parquet(path))
            and _is_parquet(store, path)
        ]
        if not paths:
            raise InputError("there is no Parquet object there; check the URL")
        names = defaultdict(list)
        for path in (PurePosixPath(info.path) for info in found):
            names[path.parent].append(path.name)

        def names_in(folder: PurePosixPath) -> list[str]:
            if folder.is_relative_to(root) or len(folder.parts) == 1:
                return names[folder]
            return objects_in(store, str(folder))

        layout.check_no_table_holds(paths, names_in)
    paths.sort(key=layout.natural_order)
    return [LakeFile(place, str(p), layout.partition_of(p.relative_to(root))) for p in paths]


def objects_in(store: Any, folder: str) -> list[str]:
    """None, also where the user may not look."""
    from pyarrow import fs

    with suppress(OSError):
        return [info.base_name for info in store.get_file_info(fs.FileSelector(folder, True))]
    return []


def _is_parquet(store: Any, path: PurePosixPath) -> bool:
    if layout.has_parquet_name(path):
        return True
    with store.open_input_file(str(path)) as file:
        return detect(path.name, file.read(5)) is Format.PARQUET


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """As on disk, a folder that matches brings all that it holds."""
    if not (pattern and parts):
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])

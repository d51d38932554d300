"""One Parquet file of a bucket or of a Delta table."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io import frames
from hilad.io.addresses import Address
from hilad.io.packing import packed, unpacked
from hilad.io.parquet_file import batch_rows, with_partition
from hilad.io.parts import Wanted, changed, check, wanted_blocks
from hilad.io.stores import Root, file_system, reaching
from hilad.table import Rows, arrow, limits

NONE_DELETED = packed(np.empty(0, np.int64))


@dataclass(frozen=True)
class LakeFile:
    """Attributes:
    key: its full path in the root's file system.
    tag: its size and, in a bucket, its ETag.
    deleted: the packed positions of rows that its table no longer has. They are not counted.
    schema: its table's, which may have gained columns since it was written.
    """

    root: Root
    key: str
    partition: Mapping[str, str | None] = field(default_factory=dict)
    deleted: str = NONE_DELETED
    schema: Any = field(default=None, compare=False)
    rows: int = 0
    columns: int = 0
    tag: str = ""

    @property
    def path(self) -> str:
        return f"s3://{self.key}" if isinstance(self.root, Address) else self.key

    def measured(self) -> "LakeFile":
        with self._opened() as file:
            about = _fragment(file).metadata
            limits.check_shape(0, about.num_columns)
            rows = about.num_rows - len(self._deleted)
            return replace(self, rows=rows, columns=about.num_columns, tag=_tag(file))

    @cached_property
    def _deleted(self) -> Ints:
        return unpacked(self.deleted)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with reaching(self.path), file_system(self.root).open_input_file(self.key) as file:
            yield file

    def problem(self) -> str | None:
        try:
            with self._opened() as file:
                return None if _tag(file) == self.tag else changed(self.path)
        except InputError as error:
            return str(error)

    def batches(self, wanted: Wanted) -> Iterator[tuple[int, Rows]]:
        check(self)
        with self._opened() as file:
            fragment = _fragment(file)
            groups = fragment.row_groups
            edges = np.cumsum([0, *(group.num_rows for group in groups)])
            sizes = np.diff(edges - np.searchsorted(self._deleted, edges)).tolist()
            for number, at in wanted_blocks(sizes, wanted):
                for table in self._group(fragment, groups[number], int(edges[number])):
                    yield at, frames.from_arrow(with_partition(table, self.partition, self.schema))
                    at += len(table)
        check(self)

    def _group(self, fragment: Any, group: Any, first: int) -> Iterator[pa.Table]:
        size = batch_rows(group, self.columns)
        chosen = fragment.subset(row_group_ids=[group.id])
        for batch in chosen.to_batches(schema=self.schema, batch_size=size, batch_readahead=1):
            gone = np.isin(np.arange(first, first := first + len(batch)), self._deleted)
            if not gone.all():
                table = pa.Table.from_batches([batch])
                yield table.filter(arrow.from_numpy(~gone)) if gone.any() else table

    def to_json(self) -> dict[str, Any]:
        deleted = {} if self.deleted == NONE_DELETED else {"deleted": self.deleted}
        counts = {"rows": self.rows, "columns": self.columns}
        return {
            "key": self.key,
            "partition": dict(self.partition),
            "tag": self.tag,
            **counts,
        } | deleted

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], root: Root, schema: Any = None) -> "LakeFile":
        about = stored["key"], stored["partition"], stored.get("deleted", NONE_DELETED)
        return cls(root, *about, schema, stored["rows"], stored["columns"], stored["tag"])


def measured(files: list[LakeFile]) -> tuple[LakeFile, ...]:
    """Each takes a few requests, which mostly wait."""
    with ThreadPoolExecutor(16) as threads:
        return tuple(threads.map(LakeFile.measured, files))


def _fragment(file: Any) -> Any:
    from pyarrow import dataset

    return dataset.ParquetFileFormat().make_fragment(file)


def _tag(file: Any) -> str:
    return f"{file.size()} {file.metadata().get('ETag', b'').decode()}".strip()

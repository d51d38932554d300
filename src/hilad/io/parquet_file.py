"""One Parquet file of a source: what it was when first seen, and its rows in batches."""

import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from hilad.errors import InputError
from hilad.io import frames
from hilad.io.formats import blamed_on
from hilad.table import Rows, arrow, limits

BATCH_CELLS = 2_000_000
BATCH_BYTES = 32 << 20
BUFFER_BYTES = 1 << 16  # per column, so that a row group of any size is never read whole


@dataclass(frozen=True)
class File:
    path: str
    rows: int
    columns: int
    size: int
    modified: int  # in nanoseconds
    crc: int | None = None  # with one, a copy that has another date counts as the same file
    partition: Mapping[str, str | None] = field(default_factory=dict)  # from name=value folders

    @classmethod
    def at(cls, path: Path, partition: Mapping[str, str | None]) -> "File":
        with _opened(str(path)) as file:
            status, rows, columns = path.stat(), file.metadata.num_rows, file.metadata.num_columns
            limits.check_shape(0, columns)
        return cls(str(path), rows, columns, status.st_size, status.st_mtime_ns, None, partition)

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "rows": self.rows,
            "columns": self.columns,
            "size": self.size,
            "modified": self.modified,
            "crc": self.crc,
            "partition": dict(self.partition),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "File":
        keys = ("path", "rows", "columns", "size", "modified", "crc", "partition")
        return cls(*(stored[key] for key in keys))

    def sealed(self) -> "File":
        with blamed_on(self.path):
            return replace(self, crc=_checksum(self.path, self.size, self.modified))

    def problem(self) -> str | None:
        """What has happened to the file since it was first seen, if anything."""
        try:
            status = Path(self.path).stat()
            size, modified = status.st_size, status.st_mtime_ns
            if size == self.size and (
                modified == self.modified or self.crc == _checksum(self.path, size, modified)
            ):
                return None
        except OSError as error:
            return f"{self.path} cannot be read ({error.strerror}); if it moved, rescan it there"
        return f"{self.path} has changed, so its ids may name other rows; restore it, or start anew"

    def check(self) -> None:
        if problem := self.problem():
            raise InputError(problem)

    def batches(
        self, wanted: Callable[[range], bool], columns: list[str] | None = None
    ) -> Iterator[tuple[int, Rows]]:
        """The rows of the wanted row groups, each batch with its first row's position."""
        self.check()
        with _opened(self.path) as file:
            start = 0
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                if group.num_rows and wanted(range(start, start + group.num_rows)):
                    by_bytes = BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
                    size, at = max(1, min(BATCH_CELLS // max(self.columns, 1), by_bytes)), start
                    for batch in file.iter_batches(size, [number], columns):
                        yield at, frames.from_arrow(self._with_partition(batch))
                        at += len(batch)
                start += group.num_rows
        self.check()

    def _with_partition(self, batch: pa.RecordBatch) -> pa.Table:
        table = pa.Table.from_batches([batch])
        for name, value in self.partition.items():
            if name not in table.column_names:
                table = table.append_column(
                    name, pa.repeat(arrow.from_texts([value])[0], len(table))
                )
        return table


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    from pyarrow import parquet

    with blamed_on(path), pa.OSFile(os.fsencode(path)) as stream:
        yield parquet.ParquetFile(stream, buffer_size=BUFFER_BYTES, pre_buffer=False)


@lru_cache(maxsize=65_536)
def _checksum(path: str, size: int, modified: int) -> int:
    """The size and date only key the cache."""
    crc = 0
    with Path(path).open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc

"""One Parquet file of a source: what it was when first seen, and its rows in batches."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from hilad.io import frames
from hilad.io.content import blamed_on
from hilad.io.cursors import Prefix
from hilad.io.parts import Wanted, changed, check, unreadable, wanted_blocks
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
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "File":
        return cls(**stored)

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
            return unreadable(self.path, error)
        return changed(self.path)

    def batches(
        self, wanted: Wanted, columns: list[str] | None = None
    ) -> Iterator[tuple[int, Rows]]:
        """The rows of the wanted row groups, each batch with its first row's position."""
        check(self)
        with _opened(self.path) as file:
            groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
            for number, at in wanted_blocks((group.num_rows for group in groups), wanted):
                size = batch_rows(groups[number], self.columns)
                for batch in file.iter_batches(size, [number], columns):
                    table = with_partition(pa.Table.from_batches([batch]), self.partition)
                    yield at, frames.from_arrow(table)
                    at += len(batch)
        check(self)


def batch_rows(group: Any, columns: int) -> int:
    """How many rows of a row group to read at once."""
    by_bytes: int = BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
    return max(1, min(BATCH_CELLS // max(columns, 1), by_bytes))


def with_partition(
    table: pa.Table, partition: Mapping[str, str | None], schema: pa.Schema | None = None
) -> pa.Table:
    """With the columns that folders name. A `schema` gives their places and types."""
    for name, value in partition.items():
        cells = pa.repeat(arrow.from_texts([value])[0], len(table))
        if schema:
            at = schema.get_field_index(name)
            table = table.set_column(at, name, cells.cast(schema.types[at]))
        elif name not in table.column_names:
            table = table.append_column(name, cells)
    return table


def reader(stream: pa.NativeFile) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(stream, buffer_size=BUFFER_BYTES, pre_buffer=False)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    with blamed_on(path), pa.OSFile(os.fsencode(path)) as stream:
        yield reader(stream)


@lru_cache(maxsize=65_536)
def _checksum(path: str, size: int, modified: int) -> int:
    """The size and date only key the cache."""
    return Prefix.of_file(path).crc

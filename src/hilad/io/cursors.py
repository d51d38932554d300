"""How far a file was read, and how those bytes are known again under any name.

A cursor has the `size` and `crc` of the unpacked bytes that were used, the `path` and `sheet` that
they came from, and `cut`: where the last row begins, if its line had no end. It may also have:

    stamp       the file's size and date on disk, if nothing in it was left to read
    start       the checksum of the first bytes, which tells most files apart without opening them
    lineage     the same in all the cursors that went on from one another in one file
    exact       it counts only for a file of exactly these bytes
    rows        how many rows of a Parquet file were read, if not all
    lines, head, spellings      what reading needs in order to go on alike
"""

import os
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hilad.errors import InputError
from hilad.io.content import Content, blamed_on, opened
from hilad.io.feeds import Cursor

_START_BYTES = 1 << 10
_TAIL_BYTES = 16 << 10


class Prefix(NamedTuple):
    """The first `size` bytes of a file. Their `tail` is the quick test that it has only grown."""

    size: int = 0
    crc: int = 0
    tail: bytes = b""

    @classmethod
    def of_file(cls, path: str) -> "Prefix":
        """All its bytes, as they lie on disk."""
        with Path(path).open("rb") as file:
            return cls().after(iter(partial(file.read, 1 << 20), b""))

    def after(self, blocks: Iterable[bytes]) -> "Prefix":
        size, crc, tail = self
        for block in blocks:
            size, crc = size + len(block), zlib.crc32(block, crc)
            tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        return Prefix(size, crc, tail)

    def is_at(self, cursor: Cursor) -> bool:
        return bool(self.size == cursor["size"] and self.crc == cursor["crc"])

    def ends_as(self, content: Content) -> bool:
        return content.read(self.size - len(self.tail), len(self.tail)) == self.tail


def stamp(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns]


def start_checksum(content: Content) -> int | None:
    start = content.read(0, _START_BYTES)
    return zlib.crc32(start) if len(start) == _START_BYTES else None


def longest_prefix(
    content: Content, known: list[Cursor], path: str, prefix: Prefix
) -> tuple[Cursor, Prefix] | None:
    """The cursor that has most of these bytes, in one pass from the end of a `prefix`.

    Of equal ones, that which read the most rows, and then that of this `path`.
    """
    if content.packed and (found := _of_packed_bytes(content, known)):
        return found, prefix.after(content.blocks(prefix.size))
    best = None
    ranked = sorted(
        known, key=lambda c: (c["size"], c.get("rows", float("inf")), c["path"] == path)
    )
    for cursor in ranked:
        if not content.packed and cursor["size"] > content.status.st_size:
            break
        prefix = prefix.after(content.blocks(prefix.size, cursor["size"]))
        exact = cursor.get("exact") or not content.format.has_lines
        if prefix.is_at(cursor) and not (exact and content.read(prefix.size, 1)):
            best = cursor, prefix
    return best


def _of_packed_bytes(content: Content, known: list[Cursor]) -> Cursor | None:
    """Sessions of format 1 know a gzipped file by its bytes on disk."""
    alike = [c for c in known if "lineage" not in c and c["size"] == content.status.st_size]
    if not alike:
        return None
    return next(filter(Prefix.of_file(content.raw.name).is_at, alike), None)


def begins(content: Content, source: Cursor, encoding: str | None) -> bool:
    """Whether these bytes are the first of a source that still lies on disk as it was read."""
    path = Path(source["path"])
    if not path.is_file():
        return False
    try:
        with blamed_on(path.name), opened(path, encoding) as other:
            size = 0
            for block in content.blocks(size=_TAIL_BYTES):
                if size + len(block) > source["size"] or block != other.read(size, len(block)):
                    return False
                size += len(block)
            unchanged = source.get("stamp") == stamp(other.status)
            return unchanged or Prefix().after(other.blocks(0, source["size"])).is_at(source)
    except InputError:
        return False

"""Which files, and how much of each, a session has taken in. Kept in the rows' `origin`."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from hilad.table import Rows

NO_ROWS = Rows((), np.empty((0, 0)))  # to record an origin alone
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Origin:
    """The first `size` bytes of a file."""

    path: str
    inode: int
    size: int
    crc: int
    first_id: int = 0  # of the rows that its latest bytes brought
    rows: int = 0
    sheet: str | None = None
    watched: bool = False  # a watch took them, and notes in the session once it has told of them
    cut: int | None = None  # where the one row begins, if its line had no end yet
    replaces: int | None = None  # the id of such a row, whose line went on in these bytes

    def __str__(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def of(cls, path: Path, sheet: str | None) -> "Origin":
        """A whole file, as it is now."""
        status = path.stat()
        with path.open("rb") as file:
            crc = checksum(file, status.st_size)
        return cls(str(path.resolve()), status.st_ino, status.st_size, crc, sheet=sheet)

    def has_the_bytes_of(self, other: "Origin") -> bool:
        return (self.size, self.crc, self.sheet) == (other.size, other.crc, other.sheet)

    def bringing(self, first_id: int, rows: int) -> "Origin":
        return replace(self, first_id=first_id, rows=rows)


def file_origins(texts: Iterable[str]) -> list[Origin]:
    """From `Session.origins`. Those that other callers worded their own way are left out."""
    found = []
    for text in texts:
        with suppress(ValueError, TypeError):
            found.append(Origin(**json.loads(text)))
    return found


def blocks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The first `size` bytes of a file, or as many as it has."""
    file.seek(0)
    while block := file.read(min(size, _BLOCK_BYTES)):
        size -= len(block)
        yield block


def checksum(file: IO[bytes], size: int) -> int:
    crc = 0
    for block in blocks(file, size):
        crc = zlib.crc32(block, crc)
    return crc

"""What was read from each file, by the session's own record, and what has become of the file."""

import hashlib
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hilad.errors import InputError
from hilad.io.content import blamed_on, opened
from hilad.io.cursors import Prefix
from hilad.io.feeds import lineage
from hilad.io.parquet_dataset import ParquetDataset
from hilad.io.text_dataset import TextDataset
from hilad.session import Session

REREAD_BYTES = 2 << 30  # over all files


class Source(NamedTuple):
    """`crc` is the CRC-32 of the first `size` unpacked bytes. A file that was written anew and read
    again is two sources."""

    path: str
    sheet: str | None
    rows: int  # that the session took from it
    size: int
    crc: int | None
    packed: bool = False  # sessions of format 1 know a gzipped file by its bytes on disk instead

    @property
    def is_file(self) -> bool:
        """A database or a lake is not known by its bytes."""
        return bool(self.size) or self.crc is not None


class Present(NamedTuple):
    state: str
    sha256: str | None = None  # of the file as it lies on disk, if it is as it was read


def sources_of(session: Session) -> list[Source]:
    if isinstance(dataset := session.source, ParquetDataset):
        return [Source(file.path, None, file.rows, file.size, file.crc) for file in dataset.files]
    if isinstance(dataset, TextDataset):
        return [
            Source(dataset.path, None, dataset.rows, dataset.cuts[-1].size, dataset.cuts[-1].crc)
        ]
    if dataset:
        return [Source(str(dataset), None, dataset.rows, 0, None)]
    found: dict[object, Source] = {}
    taken = 0
    for receipt in session.receipts:
        if not (cursor := receipt.cursor):
            continue
        # A receipt also names the rows of those that it went on from, perhaps under another name.
        rows = sum(len(range(max(ids.start, taken), ids.stop)) for ids in receipt.ids)
        taken = max([taken, *(ids.stop for ids in receipt.ids)])
        key = receipt.source, cursor["sheet"], *lineage(cursor)
        rows += found[key].rows if key in found else 0
        packed = "lineage" not in cursor and receipt.source.lower().endswith(".gz")
        read = cursor["size"], cursor["crc"], packed
        found[key] = Source(receipt.source, cursor["sheet"], rows, *read)
    return list(found.values())


def presents(sources: list[Source], encoding: str | None) -> Iterator[Present]:
    room = REREAD_BYTES
    for source in sources:
        if not source.is_file:
            yield Present("not checked")
        elif not Path(source.path).is_file():
            yield Present("gone")
        elif source.crc is None or source.size > room:
            yield Present("not checked")
        else:
            room -= source.size
            yield _present(source, encoding)


def _present(source: Source, encoding: str | None) -> Present:
    try:
        with blamed_on(source.path), opened(Path(source.path), encoding) as content:
            read = Prefix().after(content.blocks(0, source.size))
            same = (read.size, read.crc) == (source.size, source.crc)
            if same and content.read(source.size, 1):
                return Present("has grown")
            with Path(source.path).open("rb") as file:
                digest, crc = hashlib.sha256(), 0
                for block in iter(partial(file.read, 1 << 20), b""):
                    digest.update(block)
                    crc = zlib.crc32(block, crc)
                same |= (file.tell(), crc) == (source.size, source.crc)
    except InputError:
        return Present("cannot be read")
    return Present("unchanged", digest.hexdigest()) if same else Present("has changed")

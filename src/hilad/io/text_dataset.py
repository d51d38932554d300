"""CSV or JSON Lines that is larger than memory.

The file is read once as a feed, which settles its layout and cuts it at the ends of rows. The same
reader can then begin at any of those cuts.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hilad.archive import archived
from hilad.errors import InputError
from hilad.io import cursors
from hilad.io.content import Content, blamed_on, opened
from hilad.io.datasets import Dataset, Place, local
from hilad.io.file_feed import FileFeed
from hilad.io.lines import LineReader, Next
from hilad.io.parts import Part, Partition, Wanted, changed, check, unreadable, wanted_blocks
from hilad.io.text import POLICIES
from hilad.table import ReadOptions, Rows
from hilad.table.options import DEFAULTS
from hilad.tasks import Progress

MOST_NOTES = 20


class Cut(NamedTuple):
    """The end of a block: its own rows, and the bytes, lines and checksum of all up to there."""

    rows: int = 0
    size: int = 0
    lines: int = 0
    crc: int = 0
    header: str = ""  # in force there, if a log has declared other columns since its head


@archived()
@dataclass(frozen=True)
class TextDataset(Dataset):
    """It is its own only part."""

    kind = "text"
    typed = False

    path: str
    reading: ReadOptions = DEFAULTS
    cuts: tuple[Cut, ...] = ()
    head: int = 0  # the bytes that show the layout
    width: int = 0
    packed: bool = False
    stamp: tuple[int, ...] = ()
    remarks: tuple[str, ...] = ()

    @classmethod
    def at(cls, place: Place) -> "TextDataset":
        return cls(str(local(place).resolve()))

    def __str__(self) -> str:
        return Path(self.path).name

    def read_as(self, reading: ReadOptions) -> "TextDataset":
        return replace(self, reading=reading)

    def sealed(self, executor: Executor | None = None) -> "TextDataset":
        with blamed_on(self.path), opened(Path(self.path), self.reading.encoding) as content:
            packed, stamp = content.packed, tuple(cursors.stamp(content.status))
        progress = Progress(f"reading {self}", 0 if packed else stamp[0])
        cuts, head = [], 0
        names: set[str] = set()
        notes: dict[str, None] = {}
        for rows, _, cursor, _ in FileFeed(self.path, self.reading).read():
            assert cursor
            notes |= dict.fromkeys(rows.notes if rows is not None else ())
            if rows:
                place = cursor["size"], cursor["lines"], cursor["crc"], cursor.get("header", "")
                cuts.append(Cut(len(rows), *place))
                head, names = cursor["head"], names.union(rows.names)
            progress.reached(cursor["size"])
        remarks = tuple(notes)[-MOST_NOTES:]
        found = tuple(cuts), head, len(names), packed, stamp, remarks
        return TextDataset(self.path, self.reading, *found)

    @property
    def parts(self) -> Sequence[Part]:
        return [self]

    @property
    def rows(self) -> int:
        return sum(cut.rows for cut in self.cuts)

    @property
    def columns(self) -> int:
        return self.width

    @property
    def paths(self) -> list[Path]:
        return [Path(self.path)]

    @property
    def notes(self) -> Sequence[str]:
        return self.remarks

    def partitions(self) -> list[Partition]:
        """A packed file can only be read from its start."""
        return [Partition(range(self.rows), ((0, self),))] if self.packed else super().partitions()

    def batches(self, wanted: Wanted) -> Iterator[tuple[int, Rows]]:
        if not (blocks := list(wanted_blocks((cut.rows for cut in self.cuts), wanted))):
            return
        check(self)
        with blamed_on(self.path), opened(Path(self.path), self.reading.encoding) as content:
            head = content.read(0, self.head)
            for number, start in blocks:
                if (rows := self._block(content, head, number)) is None:
                    break
                yield start, rows
            else:
                return
        raise InputError(changed(self.path))

    def _block(self, content: Content, head: bytes, number: int) -> Rows | None:
        """None if it is not what it was."""
        before, cut = self.cuts[number - 1] if number else Cut(), self.cuts[number]
        data = content.read(before.size, cut.size - before.size)
        if zlib.crc32(data, before.crc) != cut.crc:
            return None
        # Whether the last rows are totals was settled on the whole file.
        reading = replace(self.reading, keep_totals=True)
        reader = LineReader(str(self), reading, POLICIES["refuse"])
        reader.resume(head, before.lines, b"\r", before.header)  # the cut may lie between CR and LF
        rows = reader.push(data, Next.END, tuple).rows
        return (
            replace(rows.slice(0, cut.rows), notes=()) if rows and len(rows) >= cut.rows else None
        )

    def problem(self) -> str | None:
        """Lines that were appended move no row."""
        try:
            return None if self._begins(self.path) else changed(self.path)
        except OSError as error:
            return unreadable(self.path, error)

    def _begins(self, path: str) -> bool:
        stamp, end = tuple(cursors.stamp(Path(path).stat())), self.cuts[-1]
        if (path, stamp) == (self.path, self.stamp):
            return True
        return _checksum(path, self.reading.encoding, end.size, stamp) == end.crc

    def news_at(self, place: Place) -> str | None:
        path = local(place).resolve()
        with blamed_on(str(place)):
            grown = path.stat().st_size > self.stamp[0] and self._begins(str(path))
        return "later lines" if grown else None

    def joined(self, place: Place, executor: Executor | None = None) -> "TextDataset":
        other = TextDataset.at(place).read_as(self.reading)
        with blamed_on(str(place)):
            if not self._begins(other.path):
                raise InputError(
                    f"it does not begin as {self} did, and a scan of text is of one file; "
                    "start another session"
                )
        return other.sealed()

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "reading": self.reading.to_json(),
            "cuts": list(map(list, self.cuts)),
            "head": self.head,
            "columns": self.width,
            "packed": self.packed,
            "stamp": list(self.stamp),
            "notes": list(self.remarks),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "TextDataset":
        return cls(
            stored["path"],
            ReadOptions.from_json(stored["reading"]),
            tuple(Cut(*cut) for cut in stored["cuts"]),
            stored["head"],
            stored["columns"],
            stored["packed"],
            tuple(stored["stamp"]),
            tuple(stored["notes"]),
        )


@lru_cache(maxsize=16)
def _checksum(path: str, encoding: str | None, size: int, stamp: tuple[int, ...]) -> int | None:
    """Of the first bytes, or None if they cannot be unpacked. The stamp only keys the cache."""
    try:
        with opened(Path(path), encoding) as content:
            return cursors.Prefix().after(content.blocks(0, size)).crc
    except (InputError, EOFError, UnicodeError, zlib.error):
        return None

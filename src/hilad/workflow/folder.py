"""Follow the files in a folder. Rows enter the session in one step with how far their file was
read, so a restart neither loses nor repeats one."""

import os
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from hilad.errors import InputError
from hilad.session import Report
from hilad.table import ReadOptions
from hilad.table.schema import counted
from hilad.workflow.backlog import mark_told
from hilad.workflow.origins import NO_ROWS, Origin, blocks, file_origins
from hilad.workflow.overlap import difference
from hilad.workflow.pieces import PIECE_BYTES, Piece, can_grow, next_piece, whole_piece
from hilad.workflow.watch import Event, Watcher, notice

T = TypeVar("T")

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")
POLL_SECONDS = 0.25
_DRAFTS = (".tmp", ".part", ".crdownload", "~", ".hilad", "-journal")
_TAIL_BYTES = 256


class Stamp(NamedTuple):
    inode: int
    size: int
    modified: float


@dataclass(frozen=True)
class Place:
    """How far a file has been read."""

    size: int = 0
    crc: int = 0
    lines: int = 0
    tail: bytes = b""  # the last bytes read: the quick test that a file has only grown

    def after(self, data: bytes) -> "Place":
        tail = (self.tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        crc = zlib.crc32(data, self.crc)
        return Place(self.size + len(data), crc, self.lines + data.count(b"\n"), tail)


class Folder:
    """Feeds a watcher from the files in one folder.

    Args:
        pattern: which names to read. Default: those that end as tables do.
        settle: the seconds without change after which a file counts as complete.
        output: the status of a file that is never read, as the events go there.
    """

    def __init__(
        self,
        watcher: Watcher,
        path: Path,
        options: ReadOptions,
        pattern: str | None = None,
        settle: float = 5.0,
        output: os.stat_result | None = None,
    ) -> None:
        self._watcher, self._session, self._path = watcher, watcher.session, path.resolve()
        self._options, self._pattern, self._settle, self._output = options, pattern, settle, output
        self._latest: dict[str | int, Origin] = {}  # by file name, and by inode for renamed files
        self._origins_read = 0
        self._places: dict[Path, Place] = {}
        self._done: dict[Path, Stamp] = {}
        self._waiting: dict[Path, tuple[Stamp, float]] = {}  # unfinished, and since when

    def follow(self, once: bool = False, backlog: Iterable[Report] = ()) -> Iterator[Event]:
        """Take in rows for ever or, with `once`, until nothing is left that could yet finish."""
        self._read_origins()
        for report in backlog:
            yield from self._tell(0, report)
        yield from self.look()
        # A single pass waits only for files that keep still, or a busy one would never end it.
        unfinished = set(self._waiting.items())
        while not once or unfinished & set(self._waiting.items()):
            time.sleep(POLL_SECONDS)
            yield from self.look()

    def look(self) -> Iterator[Event]:
        """Take in what is finished, file by file in order of name."""
        files = self._files()
        self._waiting, self._done, self._places = (
            _among(files, self._waiting),
            _among(files, self._done),
            _among(files, self._places),
        )
        for path, stamp in files.items():
            if self._done.get(path) != stamp:
                yield from self._visit(path, stamp)

    def _files(self) -> dict[Path, Stamp]:
        files = {}
        for path in sorted(filter(self._is_wanted, self._path.iterdir())):
            try:
                status = path.stat()
            except FileNotFoundError:
                continue
            if path.is_file() and not (self._output and os.path.samestat(status, self._output)):
                files[path] = Stamp(status.st_ino, status.st_size, status.st_mtime)
        return files

    def _is_wanted(self, path: Path) -> bool:
        name = path.name.lower()
        if name.startswith((".", "_", "~$")) or name.endswith(_DRAFTS):
            return False
        if self._pattern:
            return fnmatch(path.name, self._pattern)
        return name.removesuffix(".gz").endswith(SUFFIXES)

    def _visit(self, path: Path, stamp: Stamp) -> Iterator[Event]:
        earlier, since = self._waiting.pop(path, (None, 0.0))
        since = since if earlier == stamp else time.monotonic()
        # The second clock serves a file server whose own runs ahead.
        settled = max(time.time() - stamp.modified, time.monotonic() - since) >= self._settle
        finished = False
        try:
            if settled or earlier != stamp:
                with path.open("rb") as file:
                    yield from self._take(path, file, stamp, settled)
                finished = self._places[path].size >= stamp.size
        except FileNotFoundError:
            return
        except (InputError, OSError) as error:
            if settled:
                yield self._watcher.error(path.name, getattr(error, "strerror", None) or error)
        if finished or settled:
            self._done[path] = stamp
        else:
            self._waiting[path] = (stamp, since)

    def _take(self, path: Path, file: IO[bytes], stamp: Stamp, settled: bool) -> Iterator[Event]:
        while True:
            version, first = self._session.version, self._session.arrived
            place, record, rewritten = self._place(path, file, stamp)
            self._places[path] = place
            if place.size >= stamp.size or (rewritten and not settled):
                return
            # It may have grown since it was found quiet.
            quiet = settled and os.fstat(file.fileno()).st_size == stamp.size
            origin = Origin(str(path), stamp.inode, 0, 0, sheet=self._options.sheet, watched=True)
            if not can_grow(file, self._options):
                if self._options.encoding and not quiet:
                    return
                place, rewritten = Place(), rewritten or place.size > 0
                piece = whole_piece(path, file, self._options)
            elif rewritten:
                piece = next_piece(file, 0, 0, self._options, quiet, stamp.size)
            else:
                piece, origin = self._read_on(file, place, record, origin, quiet)
            if not piece.data:
                yield from self._watcher.malformed(piece.unfinished if quiet else [], path.name)
                return
            reached = place.after(piece.data)
            origin = replace(origin, size=reached.size, crc=reached.crc)
            yield from self._add(piece, origin, first, rewritten)
            self._places[path] = reached
            if self._session.version == version:  # rewritten to bytes that it had before
                return

    def _read_on(
        self, file: IO[bytes], place: Place, record: Origin | None, origin: Origin, quiet: bool
    ) -> tuple[Piece, Origin]:
        """A last line with no end is a piece of its own, to be read anew should it go on."""
        start = place.size
        file.seek(start)
        if record and record.cut is not None and file.read(1) not in b"\r\n":
            start, origin = record.cut, replace(origin, replaces=record.first_id)
        piece = next_piece(file, start, place.lines, self._options, False, PIECE_BYTES)
        if quiet and len(piece.data) <= place.size - start:
            piece = next_piece(file, start, place.lines, self._options, True, PIECE_BYTES)
            if len(piece.rows or ()) == 1 and not piece.data.endswith(b"\n"):
                origin = replace(origin, cut=start)
        return replace(piece, data=piece.data[place.size - start :]), origin

    def _add(self, piece: Piece, origin: Origin, first: int, rewritten: bool) -> Iterator[Event]:
        name, watcher = Path(origin.path).name, self._watcher
        rows = piece.rows and watcher.fitted(piece.rows, sparse=piece.is_json_lines)
        found = difference(self._session, rows, origin) if rows and rewritten else None
        rows = (found.new if found else rows) or NO_ROWS
        yield from watcher.malformed(piece.malformed, name)  # first, so that a kill hides none
        mark = str(origin.bringing(first, len(rows)))
        report = self._session.add(rows, origin=mark, first_id=first)
        if mark not in self._read_origins():
            return  # another program added rows first, perhaps these
        if found:
            yield notice(
                f"{name} was rewritten; left out {counted(found.known, 'row')} read before"
            )
        if origin.replaces is not None:
            cut = f"row {origin.replaces} of {name} was taken before its line was finished"
            yield notice(f"{cut}; it is skipped, and the whole line was read")
        yield from self._tell(len(rows), report)

    def _tell(self, rows: int, report: Report) -> Iterator[Event]:
        yield from self._watcher.added(rows, report)
        mark_told(self._session, report)

    def _read_origins(self) -> list[str]:
        """Take note of those that are new."""
        texts = self._session.origins[self._origins_read :]
        self._origins_read += len(texts)
        for origin in file_origins(texts):
            self._latest[Path(origin.path).name] = self._latest[origin.inode] = origin
            if origin.replaces is not None:
                self._watcher.withdraw(origin.replaces)
        return texts

    def _place(
        self, path: Path, file: IO[bytes], stamp: Stamp
    ) -> tuple[Place, Origin | None, bool]:
        """Where the session's record leaves off, that record, and whether it is of other bytes."""
        self._read_origins()
        records = [self._latest[key] for key in (path.name, stamp.inode) if key in self._latest]
        for origin in sorted(set(records), key=lambda record: -record.size):
            place = self._places.get(path, Place())
            file.seek(place.size - len(place.tail))
            if place.size != origin.size or file.read(len(place.tail)) != place.tail:
                place = Place()
                for block in blocks(file, origin.size):
                    place = place.after(block)
            if (place.size, place.crc) == (origin.size, origin.crc):
                return place, origin, False
        return Place(), None, any(origin.path == str(path) for origin in records)


def _among(files: dict[Path, Stamp], facts: dict[Path, T]) -> dict[Path, T]:
    return {path: fact for path, fact in facts.items() if path in files}

"""Files and streams as feeds."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from hilad.errors import InputError, choose
from hilad.io import cursors, frames, parquet_file, text
from hilad.io.content import Content, blamed_on, codec, opened
from hilad.io.cursors import Prefix
from hilad.io.feeds import Cursor, Delivery, joined, lineage
from hilad.io.formats import Format, is_parquet
from hilad.io.jsonl import read_json_document
from hilad.io.lines import LineReader, Next, marked
from hilad.io.paths import expanded
from hilad.io.workbook import read_workbook
from hilad.table import limits
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Malformed, Rows
from hilad.table.schema import Schema, listing
from hilad.table.spellings import file_spellings, spelled

BATCH_BYTES = 16 << 20


class _Step(NamedTuple):
    """A batch, the prefix that it ends, and what else its cursor is to hold."""

    rows: Rows | None
    malformed: list[Malformed]
    prefix: Prefix
    facts: dict[str, Any]
    ended: bool  # nothing is left to read while the file stays as it is
    mends_last: bool = False


class FileFeed:
    """A file of any format, which may grow. Keep one for as long as the file is polled.

    A delivery's rows are None or empty if it only moves the cursor, or only has notes.

    Args:
        bad_lines: `refuse` raises `InputError`, but fills a short row with gaps. `report` goes on.
        resumable: without it there are no cursors, which saves their checksums.

    Attributes:
        schema: of the rows before. With one, the file's own spellings are settled.
        settled: if not, a writer may be in mid-line, so only finished lines and whole packed files
            are taken.
        batch_bytes: about how much of the file goes into a delivery.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: ReadOptions = DEFAULTS,
        schema: Schema | None = None,
        *,
        bad_lines: Literal["refuse", "report"] = "refuse",
        resumable: bool = True,
    ) -> None:
        self.name, self.schema, self.settled = os.fspath(path), schema, True
        self.batch_bytes = BATCH_BYTES
        self._options, self._policy = options, choose("policy", bad_lines, text.POLICIES)
        with blamed_on(self.name):
            self.path = expanded(path)
            self._resumable = resumable and (self.path.is_file() or not self.path.exists())
            self._key = str(self.path.resolve())
        self._prefix = Prefix()  # these bytes were there when the file was last seen
        self._seen: os.stat_result | None = None
        self._reader: LineReader | None = None  # stands at their end
        self._unlike: set[tuple[str, int]] = set()  # sources that do not begin with those bytes

    @property
    def source(self) -> str | None:
        """The file's full path, unless it is a pipe."""
        return self._key if self._resumable else None

    def has_ended(self, known: Iterable[Cursor]) -> bool:
        """Whether one of these cursors has all of the file as it is now."""
        with suppress(OSError):
            return self._unchanged(list(known)) is not None
        return True

    def resume(self, known: Iterable[Cursor]) -> Cursor | None:
        """The known cursor that has most of the file's bytes.

        If the file is only the beginning of a known one, a cursor of its own that reads nothing.
        """
        known = [cursor for cursor in known if cursor["size"] or cursor.get("exact")]
        if not (known and self._resumable):
            return None
        with blamed_on(self.name, self._options.encoding):
            if unchanged := self._unchanged(known):
                return unchanged
            with opened(self.path, self._options.encoding) as content:
                found = self._find(content, known)
                if content.format.has_lines and self._begins_another(content, known):
                    whole = self._prefix.after(content.blocks(self._prefix.size))
                    return self._cursor(content, whole, None) | {"exact": True}
                return found

    def read(self, cursor: Cursor | None = None) -> Iterator[Delivery]:
        with blamed_on(self.name, self._options.encoding):
            if cursor and self._unchanged([cursor]):
                return
            with opened(self.path, self._options.encoding) as content:
                if cursor is None:
                    self._move(Prefix())
                elif not self._find(content, [cursor]):
                    if not self.settled:
                        return
                    raise InputError("it changed while it was read; try again once it is complete")
                yield from self._deliveries(content, cursor)

    def _unchanged(self, known: list[Cursor]) -> Cursor | None:
        own = cursors.stamp(self.path.stat()), self._key
        same = (c for c in known if (c.get("stamp"), c["path"]) == own)
        fitting = (c for c in same if c["sheet"] == self._options.sheet)
        return max(fitting, key=lambda cursor: cursor["size"], default=None)

    def _move(self, prefix: Prefix) -> None:
        if prefix != self._prefix:
            self._prefix, self._reader = prefix, None

    def _find(self, content: Content, known: list[Cursor]) -> Cursor | None:
        """The known cursor that has most of the content. The feed then stands there."""
        if content.format is Format.WORKBOOK:
            known = [cursor for cursor in known if cursor["sheet"] == self._options.sheet]
        found = None
        if self._has_only_grown(content):
            found = cursors.longest_prefix(content, known, self._key, self._prefix)
        else:
            self._unlike.clear()
            self._move(Prefix())
        found = found or cursors.longest_prefix(content, known, self._key, Prefix())
        self._seen = content.status
        self._move(found[1] if found else Prefix())
        return found[0] if found else None

    def _has_only_grown(self, content: Content) -> bool:
        before, now = self._seen, content.status
        if before is None or not self._prefix.size or not os.path.samestat(before, now):
            return False
        if cursors.stamp(before) == cursors.stamp(now):
            return True
        appended = content.format.has_lines and not content.packed and now.st_size > before.st_size
        return appended and self._prefix.ends_as(content)

    def _begins_another(self, content: Content, known: list[Cursor]) -> bool:
        """Whether the file is a copy in progress or an older backup, and so has no new rows."""
        if not content.read(self._prefix.size, 1):
            return False
        start = cursors.start_checksum(content)
        least = self._prefix.size + 1 if content.packed else content.status.st_size
        for source in known:
            key = source["path"], source["crc"]
            if source["size"] < least or source.get("exact") or key in self._unlike:
                continue
            alike = start is None or source.get("start", start) == start
            if alike and cursors.begins(content, source, self._options.encoding):
                return True
            self._unlike.add(key)
        return False

    def _cursor(self, content: Content, prefix: Prefix, parent: Cursor | None) -> dict[str, Any]:
        if parent and (parent["path"], parent["sheet"]) == (self._key, self._options.sheet):
            line = lineage(parent)
        else:
            line = [prefix.size, prefix.crc, content.status.st_mtime_ns]
        where = {"path": self._key, "sheet": self._options.sheet, "lineage": line}
        return where | {"size": prefix.size, "crc": prefix.crc, "cut": None}

    def _deliveries(self, content: Content, cursor: Cursor | None) -> Iterator[Delivery]:
        self._seen = content.status
        start = cursors.start_checksum(content) if self._resumable else None
        spellings = cursor.get("spellings", {}) if cursor else {}
        if (
            cursor
            and "rows" not in cursor
            and (cursor.get("exact") or not content.format.has_lines)
        ):
            exact = bool(cursor.get("exact"))
            own = exact and content.format.has_lines
            steps = iter([_Step(None, [], self._prefix, {"exact": exact}, self.settled or not own)])
        elif content.format.has_lines:
            steps = self._lines(content, cursor)
        else:
            steps = self._whole(content, cursor.get("rows", 0) if cursor else 0)
        for rows, malformed, prefix, facts, ended, mends_last in steps:
            if rows and self.schema:
                spellings = file_spellings(rows, self.schema, self._options, spellings)
                rows = spelled(rows, self.schema, spellings)
                if ended and not cursor:
                    rows = _noting_absent_keys(rows, self.schema)
            if rows is None and not (malformed or ended or prefix.size > self._prefix.size):
                continue
            made = self._cursor(content, prefix, cursor) | facts | {"start": start}
            made |= {"spellings": spellings} if spellings else {}
            made |= {"stamp": cursors.stamp(content.status)} if ended else {}
            cursor, self._prefix = made, prefix
            yield Delivery(rows, malformed, made if self._resumable else None, mends_last)

    def _after(self, prefix: Prefix, blocks: Iterable[bytes]) -> Prefix:
        return (
            prefix.after(blocks) if self._resumable else Prefix(prefix.size + sum(map(len, blocks)))
        )

    def _whole(self, content: Content, done: int) -> Iterator[_Step]:
        prefix = self._prefix
        if self._resumable and not prefix.size:
            prefix = prefix.after(content.blocks())
        if content.format is Format.PARQUET:
            for rows, left in _parquet_batches(content, done, self.batch_bytes):
                done += len(rows)
                facts = {"exact": True} | ({"rows": done} if left else {})
                yield _Step(rows, [], prefix, facts, not left)
            return
        data = io.BytesIO()
        for block in content.blocks():
            data.write(block)
            limits.check_bytes(data.tell(), limits.MAX_TEXT_BYTES)
        if content.format is Format.WORKBOOK:
            yield _Step(read_workbook(data, self._options), [], prefix, {"exact": True}, True)
        else:  # one object may turn out to be the first of JSON Lines
            rows = read_json_document(data.getvalue().decode(codec(self._options.encoding)))
            yield _Step(rows, [], prefix, {}, True)

    def _lines(self, content: Content, cursor: Cursor | None) -> Iterator[_Step]:
        if content.gzipped and not self.settled:
            sum(map(len, content.blocks()))  # raises while it is incomplete
        prefix, cut = self._prefix, cursor["cut"] if cursor else None
        reader, at = self._reader_at(content, cursor)
        self._reader = None  # until it stands at a prefix's end again
        after = Next.END if self.settled or content.gzipped else Next.UNKNOWN
        mending = at < prefix.size
        for block, following in marked(content.blocks(at, size=self.batch_bytes), after):
            found = reader.push(block, following, partial(content.blocks, 0, at, self.batch_bytes))
            new = found.used[prefix.size - at :]
            if new:
                prefix, cut = (
                    self._after(prefix, [new]),
                    None if found.cut is None else at + found.cut,
                )
            at += len(found.used)
            facts: dict[str, Any] = {"cut": cut, "lines": reader.lines, "head": len(reader.head)}
            facts |= {"header": reader.changed_header} if reader.changed_header else {}
            if at < prefix.size:  # the cut line goes on, and is not finished
                facts["lines"] = reader.lines + text.count_lines(content.read(at, prefix.size - at))
            ended = following is Next.END
            if not prefix.size and ended:
                if found.rows is None and self._policy.refuses:
                    raise InputError("the file is empty; give one with a header and rows")
                # With no row, a header says nothing about the files that begin with it.
                whole = self._after(prefix, content.blocks())
                yield _Step(found.rows, found.malformed, whole, {"exact": True}, True)
                return
            ended |= following is Next.UNKNOWN and at > 0 and not content.read(at, 1)
            yield _Step(found.rows, found.malformed, prefix, facts, ended, mending and bool(new))
            mending &= not new
        self._reader = reader if at == prefix.size else None

    def _reader_at(self, content: Content, cursor: Cursor | None) -> tuple[LineReader, int]:
        """A reader and its offset: the cursor's, or that of a cut row whose line has gone on."""
        reader = LineReader(self.path.name, self._options, self._policy)
        if cursor is None:
            return reader, 0
        at, previous = self._prefix.size, self._prefix.tail[-1:]
        lines, header = cursor.get("lines"), cursor.get("header", "")
        if lines is None:
            ends = sum(block.count(b"\n") for block in content.blocks(0, at))
            lines = ends + (previous != b"\n")
        if previous not in text.LINE_ENDS and content.read(at, 1) not in (b"", *text.LINE_ENDS):
            cut = cursor["cut"]
            if cut is None:
                near = max(0, at - limits.MAX_LINE_BYTES)
                cut = near + text.finished(content.read(near, at - near))
            lines -= text.count_lines(content.read(cut, at - cut))
            at, previous = cut, b"\n"
        elif self._reader:
            self._reader.resume(self._reader.head, lines, previous, header)
            return self._reader, at
        if "head" in cursor:
            head = content.read(0, cursor["head"])
        else:
            head = reader.head_of(content.read(0, min(self._prefix.size, limits.MAX_LINE_BYTES)))[0]
        reader.resume(head, lines, previous, header)
        return reader, at if lines else 0


def _noting_absent_keys(rows: Rows, schema: Schema) -> Rows:
    names = set(rows.names_like(schema.names)) if rows.sparse else set(schema.names)
    absent = [column.name for column in schema.learned if column.name not in names]
    return rows.noting(f"no line has {listing(absent)}; read as gaps") if absent else rows


def _parquet_batches(content: Content, done: int, batch_bytes: int) -> Iterator[tuple[Rows, int]]:
    """The rows after the first `done`, each batch with the number that follow it."""
    with pa.OSFile(os.fsencode(content.file.name)) as stream:
        if not os.path.sameopenfile(stream.fileno(), content.file.fileno()):
            raise InputError("it was replaced while it was read; try again")
        file = parquet_file.reader(stream)
        about = file.metadata
        limits.check_shape(0, about.num_columns)
        if not about.num_rows:
            yield frames.from_arrow(file.read()), 0
            return
        groups = [about.row_group(number) for number in range(about.num_row_groups)]
        size = max(
            sum(g.total_byte_size for g in groups), about.num_rows * about.num_columns * 8, 1
        )
        first = at = 0
        while at + groups[first].num_rows <= done:
            first, at = first + 1, at + groups[first].num_rows
        rows = min(max(1, 2 * batch_bytes * about.num_rows // size), about.num_rows)
        limits.check_shape(rows, about.num_columns)
        for batch in file.iter_batches(rows, range(first, len(groups))):
            wanted, at = batch[max(0, done - at) :], at + len(batch)
            if len(wanted):
                yield frames.from_arrow(pa.Table.from_batches([wanted])), about.num_rows - at


def read_file(path: str | os.PathLike[str], options: ReadOptions, schema: Schema | None) -> Rows:
    rows = read_whole(FileFeed(path, options, schema, resumable=False)).rows
    assert rows is not None, "a settled file gives rows or is refused"
    return rows


def read_whole(feed: FileFeed, cursor: Cursor | None = None) -> Delivery:
    """All that follows the cursor, if it is within the limits of a table in memory."""
    with blamed_on(feed.name):
        if not is_parquet(feed.path):
            limits.check_bytes(feed.path.stat().st_size, limits.MAX_TEXT_BYTES)
        elif feed.schema is None:
            feed.batch_bytes = sys.maxsize  # joining batches would copy them
    deliveries, rows, size = [], 0, 0
    for delivery in feed.read(cursor):
        deliveries.append(delivery)
        if part := delivery.rows:
            rows += len(part)
            with blamed_on(feed.name):
                limits.check_shape(rows, len(part.names))
                if part.delimiter or part.sparse:
                    size += part.data.nbytes
                    limits.check_bytes(size, limits.MAX_TEXT_BYTES)
    with blamed_on(feed.name):
        return joined(deliveries)

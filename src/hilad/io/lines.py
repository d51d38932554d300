"""The one reader of text formats: bytes go in as they come, and batches of rows come out.

A file, a growing file and a stream differ only in what they say about the bytes still to come.
"""

import codecs
import zlib
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import partial
from typing import IO, NamedTuple

import pyarrow as pa

from hilad.errors import InputError
from hilad.io import declared, formats, text
from hilad.io.arff import Arff
from hilad.io.content import gunzipped, transcoded, wrong_encoding
from hilad.io.declared import Declared, Header
from hilad.io.delimited import Delimited, shows_layout
from hilad.io.formats import Format
from hilad.io.jsonl import JsonLines
from hilad.io.layout import HEAD_ROWS, TITLE_ROWS
from hilad.io.text import LINE_ENDS, POLICIES, Policy
from hilad.io.toa5 import Toa5
from hilad.io.w3c import W3c
from hilad.io.zeek import Zeek
from hilad.table import limits
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Chunk, Malformed, Rows

_READ_BYTES = 1 << 20
# A head of long lines ends early.
_HEAD_BYTES, _FEWEST_HEAD_LINES = 1 << 16, 8

_HEADERS: dict[Format | None, type[Header]] = {
    Format.ZEEK: Zeek,
    Format.W3C: W3c,
    Format.TOA5: Toa5,
    Format.ARFF: Arff,
}

Parser = Delimited | JsonLines | Declared
Before = Callable[[], Iterable[bytes]]  # the bytes that a reader has used so far, once more


class Next(Enum):
    """What follows some bytes."""

    MORE = auto()
    UNKNOWN = auto()
    END = auto()


class Lines(NamedTuple):
    """What lay in the bytes `used`. `cut` is where a last row with no line end begins."""

    rows: Rows | None
    malformed: list[Malformed]
    used: bytes = b""
    cut: int | None = None


class LineReader:
    """Holds back what later bytes may yet change: half a line, an open quote, a possible total.

    Attributes:
        head: the first lines, once they have shown the format and the layout.
        lines: how many lines were used.
    """

    def __init__(self, name: str, options: ReadOptions, policy: Policy) -> None:
        self._name, self._options, self._policy = name, options, policy
        self._parser: Parser | None = None
        self._held = b""
        self._previous = b"\n"  # the last byte used
        self._tried = 0  # this many first lines showed no layout
        self.head = b""
        self.lines = 0

    @property
    def changed_header(self) -> str:
        """The header in force, if it declares other than the head does. `resume` needs it."""
        return self._parser.changed if isinstance(self._parser, Declared) else ""

    def resume(self, head: bytes, lines: int, previous: bytes, changed_header: str = "") -> None:
        """Go on after some lines, whose last byte is `previous`. What was held is forgotten."""
        if self._parser is None and lines:
            self._parser = self._parser_for(head)
            if isinstance(self._parser, Delimited):
                self._parser.resume()
        if isinstance(self._parser, Declared):
            self._parser.resume(changed_header)
        self._held, self.lines, self._previous = b"", lines, previous

    def push(self, block: bytes, following: Next, before: Before | None = None) -> Lines:
        """Take the next bytes. A stream has no `before`, and so no totals to prove."""
        last = following is Next.END
        data = self._held = self._held + block
        start, stop = self._start(data), len(data) if last else text.finished(data)
        if len(data) - stop > limits.MAX_LINE_BYTES:
            raise InputError(
                f"a line is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MiB; "
                "write one row to a line"
            )
        if stop == 0 and not last:
            return Lines(None, [])
        parser = self._parser or self._first_parser(data[:stop], following, live=before is None)
        if parser is None:
            return Lines(None, [])
        body, earlier = data[start:stop], before and partial(self._earlier, before)
        rows, malformed, held, end, last_row = parser.parse(body, self.lines + 1, last, earlier)
        if not (self._parser or len(rows) or any(line.number < held for line in malformed)):
            return Lines(rows if last else None, malformed)  # a header alone may yet be a title
        used = data[: start + text.last_lines(body, end - held)]
        self._parser, self._held, self.lines = parser, data[len(used) :], held - 1
        self._previous, cut = used[-1:] or self._previous, None
        if len(used) > start and last_row and not used.endswith(LINE_ENDS):
            cut = start + text.last_lines(body, end - last_row)
        return Lines(rows if len(rows) or rows.notes else None, malformed, used, cut)

    def _start(self, data: bytes) -> int:
        """Past a byte-order mark, or the end of a line that was used without it."""
        if not self.lines:
            return len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        if self._previous == b"\r":
            return int(data.startswith(b"\n"))
        return (
            len(text.line_at(data, 0)) if self._previous != b"\n" and data[:1] in LINE_ENDS else 0
        )

    def _first_parser(self, data: bytes, following: Next, live: bool) -> Parser | None:
        """None while the lines leave the layout open.

        A stream goes by the fewest lines that show it, so that it reads alike in any chunks.
        """
        blank = len(data) - len(data.lstrip(codecs.BOM_UTF8 + b",; \t\r\n"))
        if blank == len(data):
            return None
        if form := self._header_form(data):
            size = declared.header_lines(form, data[self._start(data) :], following is Next.END)
            return self._parser_for(data[: text.skip_lines(data, size)]) if size else None
        if following is not Next.END and len(data) < _READ_BYTES and formats.is_preamble(data):
            return None
        head, full = self.head_of(data, blank)
        if live or not (full or following is Next.END):
            shown = None if following is Next.MORE else self._showing(head, blank)
            if not (shown or full or following is Next.END):
                return None
            head = shown if shown and live else head
        return self._parser_for(head)

    def head_of(self, data: bytes, start: int = 0) -> tuple[bytes, bool]:
        """The lines that a layout is found from, and whether no more would be."""
        above = self._options.header_row or 0
        end = start
        for count in range(1, above + HEAD_ROWS + 1):
            if end == len(data):
                return data, False
            end += len(text.line_at(data, end))
            if end > _HEAD_BYTES and count >= above + _FEWEST_HEAD_LINES:
                break
        return data[:end], True

    def _showing(self, head: bytes, start: int) -> bytes | None:
        """The fewest first lines that show the format and the layout."""
        end, above = start, self._options.header_row or 0
        for count, line in enumerate(head[start:].splitlines(keepends=True), 1):
            end += len(line)
            if count > self._tried and text.count_lines(head[:end]) >= above:
                lines = head[:end].removeprefix(codecs.BOM_UTF8)
                if count > above + 2 * TITLE_ROWS or self._format(lines) is not Format.DELIMITED:
                    return head[:end]
                if shows_layout(lines, self._options):
                    return head[:end]
                self._tried = count
        return None

    def _format(self, head: bytes) -> Format:
        found = formats.detect(self._name, head, alone=False)
        return Format.DELIMITED if found in _HEADERS else found

    def _header_form(self, head: bytes) -> type[Header] | None:
        """With a header row from the user, any file is read as plain CSV."""
        stated = self._options.header_row is not None
        return None if stated else _HEADERS.get(formats.declaring_format(head))

    def _parser_for(self, head: bytes) -> Parser:
        self.head, found = head, self._format(head)
        if form := self._header_form(head):
            return Declared(form, head.removeprefix(codecs.BOM_UTF8), self._options, self._policy)
        if found is Format.DELIMITED:
            return Delimited(head.removeprefix(codecs.BOM_UTF8), self._options, self._policy)
        if found is Format.JSON_LINES:
            return JsonLines(self._options, self._policy)
        if found is Format.JSON:
            raise InputError("a JSON array is no stream; write one object to a line")
        raise InputError("Parquet or a workbook is no stream; give the file's path")

    def _earlier(self, before: Before) -> Iterator[pa.Table]:
        again = LineReader(self._name, self._options, self._policy._replace(refuses=False))
        again._parser = again._parser_for(self.head)
        for block, following in marked(before(), Next.END):
            if (rows := again.push(block, following).rows) is not None:
                yield rows.to_arrow()


def marked(blocks: Iterable[bytes], after: Next) -> Iterator[tuple[bytes, Next]]:
    """Each block with what follows it, and one even if there are no bytes."""
    blocks = iter(blocks)
    block = next(blocks, b"")
    for following in blocks:
        yield block, Next.MORE
        block = following
    yield block, after


def read_lines(stream: IO[bytes], options: ReadOptions = DEFAULTS) -> Iterator[Chunk]:
    """Read until the stream ends. Its first bytes show the format."""
    reader = LineReader("", options, POLICIES["report"])
    read = partial(getattr(stream, "read1", stream.read), _READ_BYTES)
    blocks = gunzipped(iter(read, b""))
    try:
        for block, following in _whole_lines(transcoded(blocks, options.encoding)):
            rows, malformed, _, _ = reader.push(block, following)
            if rows or malformed:
                yield Chunk(rows or None, malformed)
    except UnicodeError as error:
        raise InputError(f"the stream is {wrong_encoding(options.encoding)}") from error
    except zlib.error as error:
        raise InputError("the gzipped stream is damaged or cut short; send it again") from error


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, Next]]:
    """The lines that each read completes. An endless line is cut, so that memory is bounded."""
    unfinished = bytearray()
    for block in blocks:
        if end := text.finished(block):
            yield bytes(unfinished) + block[:end], Next.UNKNOWN
            unfinished.clear()
        if len(unfinished) <= limits.MAX_LINE_BYTES:
            unfinished += block[end:]
    yield bytes(unfinished), Next.END

"""A text file that can be read more than once, gzipped or not."""

import codecs
import io
from collections.abc import Callable, Iterator

import pyarrow as pa

from hilad.errors import InputError
from hilad.table import limits
from hilad.table.options import ReadOptions

_HEAD_CHARACTERS = 1 << 16
_FEWEST_HEAD_LINES, _MOST_HEAD_LINES = 8, 200
_TAIL_BYTES = 1 << 14
_TAIL_LINES = 16


def codec(encoding: str | None) -> str:
    """The codec for the `encoding` option. UTF-8 may start with a byte-order mark."""
    name = codecs.lookup(encoding or "utf-8").name
    return "utf-8-sig" if name == "utf-8" else name


class TextFile:
    """`head` holds the first lines, from which the layout is worked out."""

    def __init__(
        self, opened: Callable[[], pa.NativeFile], gzipped: bool, options: ReadOptions
    ) -> None:
        self._opened = opened
        self.gzipped = gzipped
        self.codec = codec(options.encoding)
        with opened() as stream:
            limits.check_bytes(stream.size(), limits.MAX_TEXT_BYTES)
        lines, size = [], 0
        for line in self.lines():
            lines.append(line)
            size += len(line)
            wanted = _MOST_HEAD_LINES if size < _HEAD_CHARACTERS else _FEWEST_HEAD_LINES
            if len(lines) >= wanted + (options.header_row or 0):
                break
        self.head = "".join(lines)
        if self.head.count("\0") * 4 > len(self.head):
            raise UnicodeError  # UTF-16 without a byte-order mark is valid UTF-8

    def stream(self) -> pa.NativeFile:
        return pa.CompressedInputStream(self._opened(), "gzip") if self.gzipped else self._opened()

    def last_lines(self) -> list[str]:
        """A few lines from far below the head, or none if they cannot be read on their own."""
        with self._opened() as file:
            start = file.size() - _TAIL_BYTES
            if self.gzipped or b"\0" in "\n".encode(self.codec) or start < 4 * len(self.head):
                return []
            lines = file.read_at(_TAIL_BYTES, start).splitlines(keepends=True)[1:]
        return [line.decode(self.codec.removesuffix("-sig")) for line in lines[-_TAIL_LINES:]]

    def lines(self) -> Iterator[str]:
        size = 0
        with io.TextIOWrapper(self.stream(), self.codec, newline="") as text:
            while line := text.readline(limits.MAX_LINE_BYTES):
                size += len(line)
                if size > limits.MAX_TEXT_BYTES or len(line) == limits.MAX_LINE_BYTES:
                    limits.check_bytes(size, limits.MAX_TEXT_BYTES)
                    raise InputError(
                        f"a line is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MiB; "
                        "write one row to a line"
                    )
                yield line

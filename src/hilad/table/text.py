"""A text file that can be read more than once, gzipped or not."""

import codecs
import io
from collections.abc import Callable, Iterator

import pyarrow as pa

from hilad.errors import InputError
from hilad.table import limits

_HEAD_CHARACTERS = 1 << 16
_HEAD_LINES = (8, 200)


def codec(encoding: str | None) -> str:
    """The codec for the `encoding` option. UTF-8 may start with a byte-order mark."""
    name = codecs.lookup(encoding or "utf-8").name
    return "utf-8-sig" if name == "utf-8" else name


class TextFile:
    """`head` holds the first lines, from which the layout is worked out."""

    def __init__(
        self, opened: Callable[[], pa.NativeFile], gzipped: bool, encoding: str | None
    ) -> None:
        self._opened = opened
        self.gzipped = gzipped
        self.codec = codec(encoding)
        with opened() as stream:
            limits.check_bytes(stream.size(), limits.MAX_TEXT_BYTES)
        lines, size = [], 0
        for line in self.lines():
            lines.append(line)
            size += len(line)
            if len(lines) >= _HEAD_LINES[size < _HEAD_CHARACTERS]:
                break
        self.head = "".join(lines)
        if self.head.count("\0") * 4 > len(self.head):
            raise UnicodeError  # UTF-16 without a byte-order mark is valid UTF-8

    def stream(self) -> pa.NativeFile:
        return pa.CompressedInputStream(self._opened(), "gzip") if self.gzipped else self._opened()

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

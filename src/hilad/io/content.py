"""A file's bytes once they are unpacked and decoded, and the words for a failure to read them."""

import codecs
import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from hilad.errors import HiladError, InputError
from hilad.io.formats import Format, detect, suffix_of
from hilad.table import limits

_GZIP = b"\x1f\x8b"
_GZIP_BITS = 16 + zlib.MAX_WBITS
_START_BYTES = 4096
_BLOCK_BYTES = 1 << 20


def codec(encoding: str | None) -> str:
    """The codec of unpacked text, in which a line end or a comma is one byte."""
    name = codecs.lookup(encoding or "utf-8").name
    return name if "\n,".encode(name) == b"\n," else "utf-8"


def _is_wide(encoding: str | None) -> bool:
    return codecs.lookup(encoding or "utf-8").name not in (codec(encoding), "utf-8-sig")


def transcoded(blocks: Iterable[bytes], encoding: str | None) -> Iterable[bytes]:
    """Text such as UTF-16 as UTF-8, and any other as it is."""
    if encoding is None or not _is_wide(encoding):
        return blocks
    return (text.encode() for text in map(codecs.getincrementaldecoder(encoding)().decode, blocks))


def gunzipped(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A stream's bytes, unpacked as they come if it is gzipped. `gzip` would wait for more."""
    blocks = iter(blocks)
    start = next(blocks, b"")
    start += next(blocks, b"") if start == _GZIP[:1] else b""
    if not start.startswith(_GZIP):
        yield from chain([start], blocks)
        return
    member = zlib.decompressobj(_GZIP_BITS)
    for block in chain([start], blocks):
        rest, unpacked = block, b""
        while rest or (unpacked and not member.eof):
            member = zlib.decompressobj(_GZIP_BITS) if member.eof else member
            yield (unpacked := member.decompress(rest, _BLOCK_BYTES))
            rest = member.unused_data if member.eof else member.unconsumed_tail
    if not member.eof:
        raise zlib.error("it ends early")


class Content:
    """A file's unpacked bytes, as far as they reached when it was opened.

    Attributes:
        raw: the file as it lies on disk, with its `status`.
        file: the unpacked bytes. They are `raw` unless that is gzipped, UTF-16 or a pipe.
    """

    def __init__(self, path: Path, encoding: str | None, stack: ExitStack) -> None:
        self._stack = stack
        self.raw: IO[bytes] = stack.enter_context(path.open("rb"))
        self.status = os.fstat(self.raw.fileno())
        self.file: Any = self.raw
        if not self.raw.seekable():
            self._spool(iter(partial(self.raw.read, _BLOCK_BYTES), b""))
        self.gzipped = self.read(0, 2) == _GZIP
        if self.gzipped:
            self.file.seek(0)
            self.file = stack.enter_context(gzip.GzipFile(fileobj=self.file))
        start = self.read(0, _START_BYTES)
        if detect(path.name, start) in (Format.PARQUET, Format.WORKBOOK):
            if self.gzipped:  # these are read from the end
                self._spool(self.blocks())
        elif _is_wide(encoding):
            self._spool(transcoded(self.blocks(), encoding))
            start = self.read(0, _START_BYTES)
        if suffix_of(path.name) == ".json":  # one long line may be a document
            start = self.read(0, _START_BYTES) + self.file.readline() + self.file.read(_START_BYTES)
        self.format = detect(path.name, start)

    def _spool(self, blocks: Iterable[bytes]) -> None:
        copy = self._stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        for block in blocks:
            copy.write(block)
            limits.check_bytes(copy.tell(), limits.MAX_TEXT_BYTES)
        copy.flush()
        self.file = copy

    @property
    def packed(self) -> bool:
        return self.file is not self.raw

    def read(self, start: int, size: int) -> bytes:
        size = size if self.packed else min(size, self.status.st_size - start)
        self.file.seek(start)
        return self.file.read(size) if size > 0 else b""

    def blocks(
        self, start: int = 0, stop: int | None = None, size: int = _BLOCK_BYTES
    ) -> Iterator[bytes]:
        while block := self.read(start, size if stop is None else min(size, stop - start)):
            start += len(block)
            yield block


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[Content]:
    with ExitStack() as stack:
        yield Content(path, encoding, stack)


@contextmanager
def blamed_on(name: str, encoding: str | None = None) -> Iterator[None]:
    """Turn whatever goes wrong in reading into one line that starts with the source's name."""
    name = name if name.isprintable() and len(name) < 300 else repr(name[:60])
    try:
        yield
    except HiladError as error:
        raise InputError(f"{name}: {error}") from error
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file; check the path") from error
    except IsADirectoryError as error:
        raise InputError(f"{name}: this is a folder; name a file in it") from error
    except UnicodeError as error:
        raise InputError(f"{name}: the text is {wrong_encoding(encoding)}") from error
    except (
        OSError, EOFError, ValueError, OverflowError, RuntimeError, zlib.error, pa.ArrowException
    ) as error:  # fmt: skip
        cause = getattr(error, "strerror", None) or ascii(str(error).partition("\n")[0][:120])
        raise InputError(
            f"{name}: cannot be read ({cause}); check that it is readable and complete"
        ) from error


def wrong_encoding(encoding: str | None) -> str:
    return (
        f"not {encoding or 'UTF-8'}; name its encoding with --encoding (encoding= in Python), "
        "such as cp1252 or utf-16"
    )

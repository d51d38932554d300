"""What a file holds, whatever it is called, and its bytes once they are unpacked."""

import codecs
import gzip
import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from hilad.errors import HiladError, InputError
from hilad.table import limits

_DELIMITED_NAMES = (".csv", ".tsv", ".txt")
_JSON_NAMES = (".json", ".jsonl", ".ndjson")
PARQUET_NAMES = (".parquet", ".pq", ".parq")
_TABLE_NAMES = (".csv", ".tsv", *_JSON_NAMES, *PARQUET_NAMES, ".xlsx", ".arff")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"
_GZIP_BITS = 16 + zlib.MAX_WBITS
_START_BYTES = 4096
_BLOCK_BYTES = 1 << 20


class Format(Enum):
    DELIMITED = auto()
    JSON_LINES = auto()
    JSON = auto()
    PARQUET = auto()
    WORKBOOK = auto()
    ZEEK = auto()
    W3C = auto()
    TOA5 = auto()
    ARFF = auto()

    @property
    def has_lines(self) -> bool:
        """Whether any number of lines at its start can be read, so that it may grow."""
        return self in (Format.DELIMITED, Format.JSON_LINES, *_DECLARING)


# How the formats begin that declare their columns.
_DECLARING = {
    Format.ZEEK: re.compile(rb"(#[^\r\n]*[\r\n]+)*?#(separator \S|fields\t)"),
    Format.W3C: re.compile(rb"(#[^\r\n]*[\r\n]+)*?#Fields:", re.IGNORECASE),
    # A spreadsheet's user may have put a title above the station and the names.
    Format.TOA5: re.compile(
        rb'[ "]*TOA5[ "]*[,;\t]|([^\r\n]++\s++){1,8}?[ "]*TOA5\b[^\r\n]*+[\s"]++TIMESTAMP'
    ),
    Format.ARFF: re.compile(rb"(%[^\r\n]*+\s*+)*+@relation\s", re.IGNORECASE),
}
_PREAMBLE = re.compile(rb"\s*+((%|#[A-Za-z][\w -]*:)[^\r\n]*+\s*+)++")


def is_preamble(start: bytes) -> bool:
    """Whether these are only comments or directives, so that the format is yet to show."""
    return bool(_PREAMBLE.fullmatch(start.removeprefix(codecs.BOM_UTF8)))


def declaring_format(start: bytes) -> Format | None:
    text = start.removeprefix(codecs.BOM_UTF8).lstrip()
    return next((found for found, begins in _DECLARING.items() if begins.match(text)), None)


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def is_table_name(name: str) -> bool:
    return _suffix(name) in _TABLE_NAMES


def is_parquet(path: Path) -> bool:
    """By its name or its first bytes. A pipe is left unread."""
    if path.suffix.lower() in PARQUET_NAMES:
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _starts_as_parquet(file.read(5))


def _starts_as_parquet(start: bytes) -> bool:
    return start[:4] == b"PAR1" and start[4:5] not in b"\t\r\n" and start[4:5] < b" "


def detect(name: str, start: bytes, alone: bool = True) -> Format:
    """The format of a file or stream that begins with these unpacked bytes.

    `alone`: if they hold only one line, no other follows.
    """
    suffix = _suffix(name)
    if start.startswith(b"SQLite format 3"):
        raise InputError("this is a database or a session, not a table; export the table from it")
    if suffix in PARQUET_NAMES or _starts_as_parquet(start):
        return Format.PARQUET
    if start.startswith(_WORKBOOKS):
        return Format.WORKBOOK
    if declaring := declaring_format(start):
        return declaring
    text = start.removeprefix(codecs.BOM_UTF8).strip()
    first, _, rest = text.partition(b"\n")
    if re.match(rb"\[\s*(\{|$)", text) or (suffix in _JSON_NAMES and first[:1] == b"["):
        return Format.JSON
    if suffix == ".json" and first[:1] == b"{" and (first.strip() == b"{" or (alone and not rest)):
        return Format.JSON
    if re.match(rb'\{\s*"', first) or (suffix in _JSON_NAMES and first[:1] in (b"{", b"/", b"`")):
        return Format.JSON_LINES
    # The first line may be broken, or the tail of one.
    if suffix not in _DELIMITED_NAMES and (first[:1] == b"{" or rest.lstrip()[:2] == b'{"'):
        return Format.JSON_LINES
    return Format.DELIMITED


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
        if _suffix(path.name) == ".json":  # one long line may be a document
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

"""Read on in a file that may still be growing, and take only what its writer has finished."""

import gzip
import io
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from hilad.errors import InputError
from hilad.io import read_lines, read_rows
from hilad.table import Malformed, ReadOptions, Rows

PIECE_BYTES = 4 << 20
_LEAD_BYTES = 16 << 10
_WHOLE = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"[")  # Parquet, workbooks, a JSON array
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Piece:
    """Finished lines, or a whole file. `unfinished` lines follow them, and are no row yet."""

    data: bytes = b""
    rows: Rows | None = None
    malformed: list[Malformed] = field(default_factory=list)
    unfinished: list[Malformed] = field(default_factory=list)

    @property
    def is_json_lines(self) -> bool:
        return bool(self.rows and not self.rows.delimiter and not self.data.startswith(_WHOLE))


def can_grow(file: IO[bytes], options: ReadOptions) -> bool:
    """Whether the file is plain lines, of which any number at its start can be read."""
    file.seek(0)
    one_byte_newline = b"\0" not in "\n".encode(options.encoding or "utf-8")
    return one_byte_newline and not file.read(4).startswith((*_WHOLE, _GZIP))


def whole_piece(path: Path, file: IO[bytes], options: ReadOptions) -> Piece:
    """A file that has to be complete. Raises `InputError` while it is not."""
    file.seek(0)
    data = file.read()
    if data.startswith(_WHOLE):
        return Piece(data, read_rows(path, options))
    stream: IO[bytes] = io.BytesIO(data)
    if data.startswith(_GZIP):
        stream = gzip.GzipFile(fileobj=stream)  # type: ignore[assignment]
    try:
        return Piece(data, *_parsed(stream, options))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("the gzip file is cut short or damaged; write it again") from error


def next_piece(
    file: IO[bytes], start: int, lines: int, options: ReadOptions, settled: bool, size: int
) -> Piece:
    """About `size` bytes from `start`, which `lines` lines precede.

    A last line with no line end counts only if the file has `settled`.
    """
    # The file's first lines go in front again, so that the reader finds the same header.
    lead = _finished(_lines_at(file, 0, _LEAD_BYTES)[:start].rstrip() + b"\n", options)
    lead = lead if start else Piece()
    data = _lines_at(file, start, size)
    at_end = not file.read(1)
    if not settled:
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
    both = _finished(lead.data + data, options)
    skipped = len(lead.data.splitlines())

    def own(found: list[Malformed]) -> list[Malformed]:
        later = [line for line in found if line.number > skipped]
        return [line._replace(number=line.number - skipped + lines) for line in later]

    rows = both.rows and both.rows.slice(len(lead.rows or ()))
    piece = Piece(
        both.data[len(lead.data) :], rows or None, own(both.malformed), own(both.unfinished)
    )
    if not at_end and not piece.data:  # a quote that stays open for a whole piece never closes
        return Piece(data, None, piece.unfinished)
    if not (piece.rows or piece.malformed or piece.data.endswith(b"\n")):
        return replace(piece, data=b"")  # perhaps half a header
    return piece if at_end else replace(piece, unfinished=[])


def _lines_at(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size) + file.readline()


def _parsed(stream: IO[bytes], options: ReadOptions) -> tuple[Rows | None, list[Malformed]]:
    chunks = list(read_lines(stream, options))
    parts = [chunk.rows for chunk in chunks if chunk.rows is not None]
    return Rows.concat(parts) if parts else None, [m for chunk in chunks for m in chunk.malformed]


def _finished(data: bytes, options: ReadOptions) -> Piece:
    """Set apart the last lines if more bytes could yet make a row of them."""
    rows, malformed = _parsed(io.BytesIO(data), options)
    if not malformed:
        return Piece(data, rows)
    lines, bad = data.splitlines(keepends=True), {line.number for line in malformed}
    keep = len(lines)
    for number in range(len(lines), 0, -1):
        line = lines[number - 1]
        if number in bad and (line.count(b'"') % 2 or not line.endswith((b"\n", b"\r"))):
            keep = number - 1
        elif number not in bad and line.strip():
            break
    return Piece(
        b"".join(lines[:keep]),
        rows,
        [line for line in malformed if line.number <= keep],
        [line for line in malformed if line.number > keep],
    )

"""CSV or JSON Lines from a live stream: rows as soon as they arrive, going on past bad lines."""

import codecs
import io
from collections.abc import Iterator
from itertools import islice
from typing import IO

from hilad.errors import InputError
from hilad.io.csv_lines import CsvLines
from hilad.io.jsonl import parse_json_lines
from hilad.io.text import codec
from hilad.table import limits
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Chunk, Malformed, Rows

_READ_BYTES = 1 << 20
# One limit for lines and cells, so that no line can end the stream.
_LONGEST_LINE = limits.MAX_CELL_BYTES
_REMEMBERED_KEYS = 5000


def read_lines(stream: IO[bytes], options: ReadOptions = DEFAULTS) -> Iterator[Chunk]:
    """Read until the stream ends. It is JSON Lines if it starts with `{`, and else CSV."""
    table, objects = CsvLines(options), _JsonLines()
    is_json: bool | None = None
    number = 1
    for lines in _batches(stream, options.encoding):
        unreadable = _blank_unreadable(lines, number, options.encoding)
        if is_json is None and (first := list(islice(filter(None, map(str.strip, lines)), 2))):
            if first[0] == "[" or first[0].startswith("[{"):
                raise InputError("a JSON array is no stream; write one object to a line")
            # The first line may be the tail of one, or broken.
            is_json = first[0][0] == "{" or first[0][-1] == "}" or first[-1].startswith('{"')
        if unreadable and is_json is None:
            raise InputError(f"line {unreadable[0].number} is {unreadable[0].reason}")
        chunk = (objects if is_json else table).parse(lines, number, unreadable)
        number += len(lines)
        if chunk.rows is not None or chunk.malformed:
            yield chunk
    if not is_json and ((rest := table.finish()).rows is not None or rest.malformed):
        yield rest


class _JsonLines:
    """Remembers the keys so far: one that some lines leave out is a gap, not a missing column."""

    def __init__(self) -> None:
        self._keys: list[Rows] = []

    def parse(self, lines: list[str], first_number: int, unreadable: list[Malformed]) -> Chunk:
        rows, malformed = parse_json_lines(lines, first_number)
        if rows is not None:
            rows = Rows.concat([*self._keys, rows])
            if sum(len(keys.names) for keys in self._keys) < len(rows.names) <= _REMEMBERED_KEYS:
                self._keys = [rows.take([])]
        return Chunk(rows, sorted(malformed + unreadable))


def _batches(stream: IO[bytes], encoding: str | None) -> Iterator[list[str]]:
    """The whole lines that each read completes. An endless line is cut, so memory is bounded."""
    read = getattr(stream, "read1", stream.read)
    decoder = codecs.getincrementaldecoder(codec(encoding))("surrogateescape")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    unfinished = ""
    while True:
        data = read(_READ_BYTES)
        try:
            lines = newlines.decode(data, final=not data).split("\n")
        except UnicodeError as error:
            raise InputError(f"the stream is not {encoding}; set --encoding") from error
        lines[0] = (unfinished + lines[0])[: _LONGEST_LINE + 1]
        unfinished = lines.pop()
        if not data:
            yield [*lines, unfinished]
            return
        if lines:
            yield lines


def _blank_unreadable(lines: list[str], first_number: int, encoding: str | None) -> list[Malformed]:
    """Blank the lines that are too long or no text, and report them."""
    found = []
    for index, line in enumerate(lines):
        if line.isascii() and len(line) <= _LONGEST_LINE:
            continue
        try:
            if len(line.encode()) <= _LONGEST_LINE:
                continue
            reason = f"longer than the limit of {_LONGEST_LINE:,} bytes"
        except UnicodeError:
            reason = f"not {encoding or 'UTF-8'} text; set --encoding"
        shown = line[:200].encode(errors="replace").decode()
        found.append(Malformed(first_number + index, shown, reason))
        lines[index] = ""
    return found

"""JSON Lines, with one object to a line, and whole JSON documents."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from hilad.errors import InputError
from hilad.io import frames
from hilad.io.content import codec, wrong_encoding
from hilad.io.text import LINE_ENDS, LONG_CELL, Parsed, Policy
from hilad.io.totals import Earlier
from hilad.io.values import from_records
from hilad.table import limits
from hilad.table.options import ReadOptions
from hilad.table.rows import Malformed, Rows
from hilad.table.schema import quoted

_BATCH_LINES = 32_768
# Arrow is told the types that this many lines show, and refuses lines that differ.
_TYPED_LINES = 32


class JsonLines:
    """Parses lines that each hold an object. Blank lines are passed over."""

    def __init__(self, options: ReadOptions, policy: Policy) -> None:
        self._encoding, self._policy = options.encoding, policy
        self._codec = codec(options.encoding)

    def parse(self, data: bytes, first: int, last: bool, earlier: Earlier | None) -> Parsed:
        lines, parts = data.splitlines(), []
        malformed: list[Malformed] = []
        for start in range(0, len(lines), _BATCH_LINES):
            batch = lines[start : start + _BATCH_LINES]
            parts.append(self._regular(batch) or self._irregular(batch, first + start, malformed))
        rows = replace(Rows.concat(parts or [frames.from_arrow(from_records([]))]), sparse=True)
        end = first + len(lines)
        if not lines or data.endswith(LINE_ENDS):
            return Parsed(rows, malformed, end, end, None)
        is_row = bool(lines[-1].strip()) and not (malformed and malformed[-1].number == end - 1)
        return Parsed(rows, malformed, end if is_row else end - 1, end, end - 1)

    def _regular(self, lines: list[bytes]) -> Rows | None:
        """Arrow's far quicker reader, for flat objects that all have the types of the first few."""
        if len(lines) <= 4 * _TYPED_LINES or not all(line[:2] == b'{"' for line in lines):
            return None
        try:
            first = [_record(line.decode(self._codec)) for line in lines[:_TYPED_LINES]]
            data = b"\n".join(lines).decode(self._codec).encode()
            table = arrow_json.read_json(
                pa.BufferReader(data),
                arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                arrow_json.ParseOptions(
                    explicit_schema=from_records(first).schema, unexpected_field_behavior="error"
                ),
            )
            return frames.from_arrow(table) if len(table) == len(lines) else None
        except (ValueError, RecursionError, OverflowError, pa.ArrowException, InputError):
            return None

    def _irregular(self, lines: list[bytes], first: int, malformed: list[Malformed]) -> Rows:
        records = []
        for number, line in enumerate(lines, first):
            try:
                if line.strip():
                    records.append(_record(line.decode(self._codec)))
            except (ValueError, RecursionError) as error:
                reason = f"not JSON: {error.msg}" if hasattr(error, "msg") else str(error)
                reason = (
                    wrong_encoding(self._encoding) if isinstance(error, UnicodeError) else reason
                )
                text = line[: limits.MAX_CELL_BYTES].decode(self._codec, "replace")
                if self._policy.refuses:
                    raise InputError(
                        f"line {number} is {reason} ({quoted(text)}); mend or remove it"
                    ) from None
                malformed.append(Malformed(number, text, reason))
        return frames.from_arrow(from_records(records))


def _record(line: str) -> dict[str, Any]:
    record = json.loads(line)
    if not isinstance(record, dict) or not record:
        raise ValueError("not a JSON object with fields")
    if len(line) * 4 > limits.MAX_CELL_BYTES:
        try:
            limits.check_cells(from_records([record]))
        except InputError:
            raise ValueError(f"an object with {LONG_CELL}") from None
    return record


def read_json_document(text: str) -> Rows:
    """An array of objects, an object that holds one such array, or an object of columns."""
    try:
        found = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not JSON: {error.msg}; mend it") from None
    if _are_records(found):
        return frames.from_arrow(from_records(found))
    if isinstance(found, dict):
        arrays = [key for key, value in found.items() if value and _are_records(value)]
        if len(arrays) == 1:
            rows = frames.from_arrow(from_records(found[arrays[0]]))
            return rows.noting(f"read the rows under {quoted(arrays[0])}")
        if not arrays and all(isinstance(value, list | dict) for value in found.values()):
            return frames.from_columns(found)
        if not arrays:
            return frames.from_arrow(from_records([found]))
    raise InputError("the JSON holds no one array of objects; write one object for each row")


def _are_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)

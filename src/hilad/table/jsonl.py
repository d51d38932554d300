"""JSON Lines: one object to a line."""

import json
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import json as arrow_json

from hilad.errors import InputError
from hilad.table import frames, limits
from hilad.table.rows import Rows
from hilad.table.schema import quoted
from hilad.table.text import TextFile
from hilad.table.values import from_records

_BATCH_LINES = 32_768
# Arrow is told the types that this many lines show, and refuses lines that differ.
_TYPED_LINES = 32


class Malformed(NamedTuple):
    """A line that is no row: its number from 1, its text and what is wrong with it."""

    number: int
    text: str
    reason: str


def parse_json_lines(lines: list[str], first_number: int) -> tuple[Rows | None, list[Malformed]]:
    """The rows in some lines, and the lines that hold none. Blank lines are neither."""
    if len(lines) > 4 * _TYPED_LINES and (rows := _parse_regular(lines)) is not None:
        return rows, []
    records, malformed = [], []
    for number, line in enumerate(lines, first_number):
        if line.strip():
            try:
                records.append(_record(line))
            except (ValueError, RecursionError) as error:
                reason = f"not JSON: {error.msg}" if hasattr(error, "msg") else str(error)
                malformed.append(Malformed(number, line.rstrip("\r\n"), reason))
    return (frames.from_arrow(from_records(records)) if records else None), malformed


def _record(line: str) -> dict[str, Any]:
    record = json.loads(line)
    if not isinstance(record, dict) or not record:
        raise ValueError("not a JSON object with fields")
    return record


def _parse_regular(lines: list[str]) -> Rows | None:
    """Arrow's far quicker reader, for flat objects that all have the types of the first few."""
    try:
        schema = from_records([_record(line) for line in lines[:_TYPED_LINES]]).schema
        data = "\n".join(lines).encode()
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except (ValueError, RecursionError, OverflowError, pa.ArrowException):
        return None
    objects = sum(1 for line in lines if line[:2] == '{"')
    return frames.from_arrow(table) if len(table) == objects == len(lines) else None


def read_json(text: TextFile) -> Rows:
    lines = text.lines()
    if text.head.lstrip().startswith("["):
        return _read_array("".join(lines))
    parts, number = [], 1
    while batch := list(islice(lines, _BATCH_LINES)):
        rows, malformed = parse_json_lines(batch, number)
        for line in malformed:
            raise InputError(
                f"line {line.number} is {line.reason} ({quoted(line.text)}); mend or remove it"
            )
        number += len(batch)
        if rows is not None:
            parts.append(rows)
            limits.check_shape(number, len(set(chain.from_iterable(p.names for p in parts))))
    return Rows.concat(parts)


def _read_array(text: str) -> Rows:
    try:
        records = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not JSON: {error.msg}; mend it") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError("the JSON array holds more than objects; write one object for each row")
    return frames.from_arrow(from_records(records))

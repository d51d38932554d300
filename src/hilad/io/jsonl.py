"""JSON Lines, with one object to a line, and whole JSON documents."""

import json
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from hilad.errors import InputError
from hilad.io import frames
from hilad.io.text import TextFile
from hilad.io.values import from_records
from hilad.table import limits
from hilad.table.rows import Chunk, Malformed, Rows
from hilad.table.schema import quoted

_BATCH_LINES = 32_768
# Arrow is told the types that this many lines show, and refuses lines that differ.
_TYPED_LINES = 32


def parse_json_lines(lines: list[str], first_number: int) -> Chunk:
    """The rows in some lines, and the lines that hold none. Blank lines are neither."""
    if len(lines) > 4 * _TYPED_LINES and (rows := _parse_regular(lines)) is not None:
        return Chunk(replace(rows, sparse=True), [])
    records, malformed = [], []
    for number, line in enumerate(lines, first_number):
        if line.strip():
            try:
                records.append(_record(line))
            except (ValueError, RecursionError) as error:
                reason = f"not JSON: {error.msg}" if hasattr(error, "msg") else str(error)
                malformed.append(Malformed(number, line.rstrip("\r\n"), reason))
    return Chunk(
        replace(frames.from_arrow(from_records(records)), sparse=True) if records else None,
        malformed,
    )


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


def read_json_lines(text: TextFile) -> Rows:
    lines = text.lines()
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


def read_json_document(text: TextFile) -> Rows:
    """An array of objects, an object that holds one such array, or an object of columns."""
    try:
        found = json.loads("".join(text.lines()))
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

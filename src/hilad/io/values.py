"""Python's own values as columns: lists of records, JSON and spreadsheet cells."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from hilad.table import arrow, limits
from hilad.table.arrow import Cells
from hilad.table.lists import LONG
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.schema import listing

_LISTS = (list, tuple, np.ndarray)
_NOTHING = type(None)
_MISSING_TYPES = ("NAType", "NaTType", "MaskedConstant")


def from_values(values: Sequence[Any]) -> Cells:
    """One column: booleans, whole numbers or floats if all its values are, and else text.

    Long lists of numbers stay lists.
    """
    types = set(map(type, values))
    if types == {float}:
        return arrow.from_numpy(np.array(values))
    if not types.isdisjoint(_LISTS) and (lists := _number_lists(values)) is not None:
        return lists
    if not types <= {_NOTHING, str, bool, int, float}:
        values = list(map(_plain, values))
        types = set(map(type, values))
    gaps = np.array([value is None for value in values], np.bool_) if _NOTHING in types else None
    types.discard(_NOTHING)
    if not types:
        return pa.nulls(len(values))
    if types == {str}:
        return arrow.from_texts(values)
    if types == {bool} or types <= {int, float}:
        filled = values if gaps is None else [0 if v is None else v for v in values]
        dtype = np.bool_ if bool in types else np.float64 if float in types else np.int64
        try:
            numbers = np.array(filled, dtype)
        except OverflowError:
            return arrow.from_texts(list(map(as_text, values)))
        if len(types) == 1 or not (np.abs(numbers) >= LARGEST_EXACT).any():
            return arrow.from_numpy(numbers, gaps)
    fractions = [value if type(value) is float else None for value in values]
    padded = arrow.among_texts(from_values(fractions)).to_pylist()
    return arrow.from_texts([p or as_text(value) for p, value in zip(padded, values, strict=True)])


def _number_lists(values: Sequence[Any]) -> Cells | None:
    gaps = np.array([type(value) not in _LISTS for value in values], np.bool_)
    if any(as_text(values[at]) is not None for at in np.flatnonzero(gaps).tolist()):
        return None
    try:
        sizes = np.array([len(v) if type(v) in _LISTS else 0 for v in values], np.int64)
        if sizes.sum() < LONG * np.count_nonzero(~gaps):
            return None
        arrays = [np.asarray(values[at]) for at in np.flatnonzero(sizes).tolist()]
    except (TypeError, ValueError):  # an array with no length, or lists within lists
        return None
    if any(array.ndim != 1 or array.dtype.kind not in "fi" for array in arrays):
        return None
    numbers = np.concatenate(arrays)
    if numbers.dtype.kind == "f":
        numbers = numbers.astype(np.float32 if numbers.itemsize <= 4 else np.float64, copy=False)
    return arrow.from_lists(arrow.from_numpy(numbers), sizes, gaps)


def _plain(value: Any) -> Any:
    if value is None or type(value).__name__ in _MISSING_TYPES:
        return None
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)  # as text, 1.234 could be taken for a thousand
    if isinstance(value, np.number | np.bool_):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if type(value) in (str, bool, int, float):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, np.ndarray):
        value = (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=_described, skipkeys=True)
    return _described(value)


def _described(value: Any) -> str:
    """Where an object lies in memory says nothing about its row."""
    text = str(value)
    return re.sub(r" at 0x[0-9a-fA-F]+>", ">", text) if text.startswith("<") else text


def as_text(value: Any) -> str | None:
    value = _plain(value)
    if value is None or value != value:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


def from_records(records: Sequence[Mapping[Any, Any]]) -> pa.Table:
    """A column for each key of any record. Nested records give columns such as `user.age`."""
    columns = list(_fields(records, ""))
    limits.check_shape(len(records), len(columns))
    return pa.Table.from_arrays([cells for _, cells in columns], [name for name, _ in columns])


def _fields(records: Sequence[Mapping[Any, Any]], prefix: str) -> Iterator[tuple[str, Cells]]:
    keys: dict[Any, Any] = {}
    for record in records:
        keys.update(record)
    limits.check_shape(len(records), len(keys))
    limits.check_fill(len(records), len(keys), sum(map(len, records)))
    for key in keys:
        yield from named_columns(f"{prefix}{key}", [record.get(key) for record in records])


def named_columns(name: str, values: Sequence[Any]) -> Iterator[tuple[str, Cells]]:
    """One column or, where values are dicts, one for each of their keys."""
    if dict not in map(type, values):
        yield name, from_values(values)
        return
    others = [None if type(value) is dict else value for value in values]
    if any(as_text(value) for value in others if value is not None):
        yield name, from_values(others)
    yield from _fields([value if type(value) is dict else {} for value in values], f"{name}.")


def distinct_names(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """A name of its own for each column, and notes on those that had to change."""
    given = list(names)
    taken, used, renamed = set(given), {}, []
    for position, name in enumerate(given):
        if not name or name in used:
            new = f"{name} ({position + 1})" if name else f"column {position + 1}"
            while new in taken:
                new += "_"
            taken.add(new)
            if name:
                renamed.append(new)
            name = new
        used[name] = position
    return list(used), [f"columns that repeat a name are called {listing(renamed)}"] * bool(renamed)

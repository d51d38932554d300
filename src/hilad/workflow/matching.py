"""Recognise rows by their values, wherever they stand in a file and however it was saved."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools
from hilad.table import Column, Kind, Schema, Table

Keys = NDArray[np.uint64]

# Spreadsheets and pandas change a number's last digits on saving, so keys keep 34 bits of it.
_DROPPED_BITS = 18
_LARGE = 2.0**32  # from here on, those bits would blur whole numbers
_GRIDS = (1 << _DROPPED_BITS - 1, 1 << _DROPPED_BITS - 3)


def telling_columns(schema: Schema, present: Sequence[str]) -> list[Column]:
    """What makes a row that row. Editing a comment or an ignored column does not."""
    return [c for c in schema.columns if c.learned or (c.kind is Kind.ID and c.name in present)]


def row_keys(table: Table, columns: Sequence[Column]) -> Keys:
    """Hashes of shape (grids, rows). Numbers that straddle an edge of one grid meet on the next."""
    keys = np.zeros((len(_GRIDS), len(table)), np.uint64)
    for column in columns:
        keys ^= _number_keys(table, column) if column.kind.numeric else _level_keys(table, column)
        _stir(keys)
    return keys


def _stir(keys: Keys) -> None:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)


def _level_keys(table: Table, column: Column) -> Keys:
    codes, levels = table.categories(column.name)
    return np.array([*map(hash, levels), 1], np.int64).view(np.uint64)[codes]


def _number_keys(table: Table, column: Column) -> Keys:
    numbers = table.numbers(column.name)
    values = np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero
    bits = values.view(np.uint64)
    if column.kind is Kind.TIME:
        return bits
    keys: Keys = (bits + np.array(_GRIDS, np.uint64)[:, None]) >> np.uint64(_DROPPED_BITS)
    large = np.flatnonzero((np.abs(values) >= _LARGE) & (np.abs(values) < 2.0**63))
    keys[:, large] = numbers[large].astype(np.int64).view(np.uint64)
    return keys


def paired(new: Keys, old: Keys) -> Bools:
    """Which new rows have an old one of their own. Of three copies of two, one is left over."""
    new_left, old_left = np.arange(new.shape[1]), np.arange(old.shape[1])
    for new_keys, old_keys in zip(new, old, strict=True):
        ours, theirs = new_keys[new_left], old_keys[old_left]
        new_left, old_left = new_left[_surplus(ours, theirs)], old_left[_surplus(theirs, ours)]
    found = np.ones(new.shape[1], bool)
    found[new_left] = False
    return found


def _surplus(keys: Keys, others: Keys) -> Bools:
    order, others = np.argsort(keys, kind="stable"), np.sort(others)
    rising = keys[order]
    earlier_copies = np.arange(len(keys)) - rising.searchsorted(rising)
    available = others.searchsorted(rising, "right") - others.searchsorted(rising)
    surplus = np.empty(len(keys), bool)
    surplus[order] = earlier_copies >= available
    return surplus

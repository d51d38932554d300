"""Hash cells by their values, the same in every process and however a file was saved."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Ints, kernel
from hilad.table import arrow
from hilad.table.schema import Kind
from hilad.table.table import Table

Hashes = NDArray[np.uint64]

_DROPPED_BITS = 18
_GRIDS = np.array([[1 << _DROPPED_BITS - 1], [1 << _DROPPED_BITS - 3]], np.uint64)
_LARGE = 2.0**24  # from here on those bits would blur the cents, so thousandths are compared


def key_hashes(table: Table, key: Sequence[str]) -> Hashes:
    """One hash a row of some columns' exact values, or 0 if one of them has a gap."""
    if len(key) == 1 and table.schema[key[0]].kind is Kind.CATEGORY:  # once for each level
        codes, levels = table.categories(key[0])
        once = stirred(text_hashes(arrow.from_texts(levels)) ^ np.uint64(1))
        return np.append(once, np.uint64(0)).take(codes)
    hashes = np.ones(len(table), np.uint64)
    for name in key:
        hashes = stirred(hashes ^ column_hashes(table, name, exact=True).ravel())
    hashes[keyless(table, key)] = 0
    return hashes


def keyless(table: Table, key: Sequence[str]) -> Bools:
    """The rows in which a column of the key has a gap."""
    gaps = np.zeros(len(table), bool)
    for name in key:
        numeric = table.schema[name].kind.numeric
        gaps |= np.isnan(table.numbers(name)) if numeric else table.categories(name)[0] < 0
    return gaps


def stirred(hashes: Hashes) -> Hashes:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    return hashes


def column_hashes(table: Table, name: str, exact: bool) -> Hashes:
    """Spreadsheets and pandas change a number's last digits on saving. Unless `exact`, numbers are
    rounded to 34 bits on two grids: those that straddle an edge of one meet on the other."""
    column = table.schema[name]
    if column.kind is Kind.VECTOR:
        lists = table.lists(name)
        return _fnv((lists.numbers + np.float32(0)).view(np.uint8), 4 * lists.edges)
    if not column.kind.numeric:
        codes, levels = table.categories(name)
        return np.append(text_hashes(arrow.from_texts(levels)), np.uint64(1))[codes]
    numbers = table.numbers(name)
    values = np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero
    hashes: Hashes = values.view(np.uint64)[None]
    if column.kind is Kind.NUMBER:
        large = np.flatnonzero((np.abs(values) >= _LARGE) & (np.abs(values) < 2.0**63))
        thousandths = np.rint(values[large] % 1 * 1000).astype(np.int64)
        hashes = hashes if exact else (hashes + _GRIDS) >> np.uint64(_DROPPED_BITS)
        whole = (values[large] // 1).astype(np.int64)
        if name in table.exact:
            whole = np.where((digits := table.exact[name][large]) == values[large], digits, whole)
        hashes[:, large] = (whole * 1000 + thousandths).view(np.uint64)
    if len((strays := table.strays(name))[0]):
        hashes[:, strays[0]] = text_hashes(arrow.whole(strays[1]))
    return hashes


def text_hashes(texts: arrow.Cells) -> Hashes:
    """Python's own hash differs from one process to the next, and these are cached."""
    return _fnv(*arrow.utf8(texts))


@kernel
def _fnv(data: NDArray[np.uint8], edges: Ints) -> Hashes:
    hashes = np.empty(len(edges) - 1, np.uint64)
    for text in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for at in range(edges[text], edges[text + 1]):
            state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
            state ^= state >> np.uint64(29)
        hashes[text] = state
    return hashes


def twins(new: Hashes, old: Hashes) -> Ints:
    """For each new row, an equal old row of its own, or -1. So of 3 copies of 2, one has none."""
    found, free = np.full(new.shape[1], -1), np.ones(old.shape[1], bool)
    for new_hashes, old_hashes in zip(new, old, strict=True):
        ours, theirs = np.flatnonzero(found < 0), np.flatnonzero(free)
        ours = ours[np.argsort(new_hashes[ours], kind="stable")]
        theirs = theirs[np.argsort(old_hashes[theirs], kind="stable")]
        rising, others = new_hashes[ours], old_hashes[theirs]
        places = others.searchsorted(rising) + np.arange(len(ours)) - rising.searchsorted(rising)
        matched = places < others.searchsorted(rising, "right")
        found[ours[matched]] = theirs[places[matched]]
        free[theirs[places[matched]]] = False
    return found

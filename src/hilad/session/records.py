"""Recognise rows by their values, wherever they stand in a file and however it was saved."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Ints, kernel
from hilad.session.log import CacheKey, Log
from hilad.table import Kind, Table, arrow

Hashes = NDArray[np.uint64]
Fingerprints = Hashes
"""Shape (3, rows): a hash of the key, or 0 for none, and two of the cells.

Spreadsheets and pandas change a number's last digits on saving, so numbers are rounded to 34 bits,
on two grids: those that straddle an edge of one meet on the other.
"""

_DROPPED_BITS = 18
_GRIDS = np.array([[1 << _DROPPED_BITS - 1], [1 << _DROPPED_BITS - 3]], np.uint64)
_LARGE = 2.0**24  # from here on those bits would blur the cents, so thousandths are compared
_SIEVE_BITS = 22


class Fingerprinter(NamedTuple):
    key: tuple[str, ...]
    cells: tuple[str, ...]

    def __call__(self, table: Table) -> Fingerprints:
        found = np.zeros((3, len(table)), np.uint64)
        for name in self.key:
            found[:1] = _stirred(found[:1] ^ _hashes(table, name, exact=True))
        found[0, keyless(table, self.key)] = 0
        for name in self.cells:
            found[1:] = _stirred(found[1:] ^ _hashes(table, name, exact=False))
        return found


def keyless(table: Table, key: Sequence[str]) -> Bools:
    """The rows in which a column of the key has a gap."""
    gaps = np.zeros(len(table), bool)
    for name in key:
        numeric = table.schema[name].kind.numeric
        gaps |= np.isnan(table.numbers(name)) if numeric else table.categories(name)[0] < 0
    return gaps


def _stirred(hashes: Hashes) -> Hashes:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    return hashes


def _hashes(table: Table, name: str, exact: bool) -> Hashes:
    column = table.schema[name]
    if not column.kind.numeric:
        codes, levels = table.categories(name)
        return np.append(_text_hashes(arrow.from_texts(levels)), np.uint64(1))[codes]
    numbers = table.numbers(name)
    values = np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero
    hashes: Hashes = values.view(np.uint64)[None]
    if column.kind is Kind.NUMBER:
        large = np.flatnonzero((np.abs(values) >= _LARGE) & (np.abs(values) < 2.0**63))
        thousandths = np.rint(values[large] % 1 * 1000).astype(np.int64)
        hashes = hashes if exact else (hashes + _GRIDS) >> np.uint64(_DROPPED_BITS)
        hashes[:, large] = ((numbers[large] // 1).astype(np.int64) * 1000 + thousandths).view(
            np.uint64
        )
    if len((strays := table.strays(name))[0]):
        hashes[:, strays[0]] = _text_hashes(arrow.whole(strays[1]))
    return hashes


def _text_hashes(texts: arrow.Cells) -> Hashes:
    """Python's own hash differs from one process to the next, and these are cached."""
    if not len(texts):
        return np.empty(0, np.uint64)
    edges = np.frombuffer(texts.buffers()[1], np.int32, texts.offset + len(texts) + 1)
    data = np.array(arrow.text_bytes(texts), np.uint8)
    return _fnv(data, edges[texts.offset :].astype(np.int64) - edges[texts.offset])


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


def sieved(
    blocks: Iterable[tuple[Ints, Fingerprints]], new: Fingerprints, by: slice
) -> tuple[Ints, Fingerprints]:
    """Of many earlier rows, those that may share one of these hashes with a new row."""
    shift = np.uint64(64 - _SIEVE_BITS)
    sieve = np.zeros(1 << _SIEVE_BITS, bool)
    sieve[new[by] >> shift] = True
    ids, prints = [np.empty(0, np.int64)], [new[:, :0]]
    for some, block in blocks:
        passed = sieve[block[by] >> shift].any(axis=0)
        ids.append(some[passed])
        prints.append(block[:, passed])
    return np.concatenate(ids), np.concatenate(prints, axis=1)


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


def earlier_versions(prints: Fingerprints) -> Ints:
    """For each row, the position of the latest one before it that has its key, or -1."""
    order = np.argsort(prints[0], kind="stable")
    keys = prints[0, order]
    same = (keys[1:] == keys[:-1]) & (keys[1:] != 0)
    earlier = np.full(len(order), -1)
    earlier[order[1:][same]] = order[:-1][same]
    return earlier


class FingerprintCache:
    """Those of a stream's closed windows, so that a new row is compared without reading them."""

    def __init__(self) -> None:
        self._unsaved: list[tuple[int, Fingerprints]] = []  # each with its first id

    def note(self, first: int, prints: Fingerprints) -> None:
        start, last = self._unsaved[-1] if self._unsaved else (-1, prints[:, :0])
        if start + last.shape[1] == first and last.shape[1] <= prints.shape[1]:
            self._unsaved.pop()  # joined, so that there are only ever a few blocks
            return self.note(start, np.hstack([last, prints]))
        return self._unsaved.append((first, prints))

    def forget(self, first: int) -> None:
        self._unsaved = [(at, block[:, : first - at]) for at, block in self._unsaved if at < first]

    def save(self, log: Log, generation: int) -> None:
        def saved(first: int, block: Fingerprints) -> bool:
            return log.cache(self._key(generation, first), block.tobytes())

        self._unsaved = [entry for entry in self._unsaved if not saved(*entry)]

    def blocks(self, log: Log, generation: int) -> Iterator[tuple[Ints, Fingerprints]]:
        """From the first row on, for as long as none is missing."""
        first, unsaved = 0, dict(self._unsaved)
        while True:
            if (block := unsaved.get(first)) is None:
                if not (stored := log.cached(self._key(generation, first))):
                    return
                block = np.frombuffer(stored, np.uint64).reshape(3, -1)
            yield np.arange(first, first := first + block.shape[1]), block

    @staticmethod
    def _key(generation: int, first: int) -> CacheKey:
        return CacheKey("fingerprints", str(generation), str(first))

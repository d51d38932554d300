"""Recognise rows by their values, wherever they stand in a file and however it was saved."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hilad.compute import Ints
from hilad.session.log import CacheKey, Log
from hilad.table import Schema, Table, apply_schema
from hilad.table.hashing import Hashes, column_hashes, key_hashes, stirred

Fingerprints = Hashes
"""Shape (3, rows): a hash of the key, or 0 for none, and two of the cells."""

_SIEVE_BITS = 22


class Fingerprinter(NamedTuple):
    key: tuple[str, ...]
    cells: tuple[str, ...]
    kinds: Schema | None = None  # a session's first, so that a retyped record is still known

    def __call__(self, table: Table) -> Fingerprints:
        kinds = self.kinds
        if kinds and any(c.kind is not table.schema[c.name].kind for c in kinds.columns):
            table = apply_schema(kinds, table.rows)
        found = np.zeros((3, len(table)), np.uint64)
        found[0] = key_hashes(table, self.key) if self.key else 0
        for name in self.cells:
            found[1:] = stirred(found[1:] ^ column_hashes(table, name, exact=False))
        return found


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

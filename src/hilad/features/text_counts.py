"""How many rows hold each word or template, in bounded space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles, highest, kernel
from hilad.table.hashing import Hashes

MOST_KEYS = 1 << 15  # the rarest beyond these count as never seen
MEMORY = 4  # a stream's counts fade over this many times its first rows
MOVE, NOISE = 2.0, 3.0  # a count stands until it is off by this factor, with so many rows added


@archived()
@dataclass(frozen=True, eq=False)
class Counts:
    """`counts` are always out of as many `rows` as there were at first, so rarities keep a scale.

    On a stream they follow the `recent` ones, but only in large steps: if the common words' counts
    wavered, every window would look like drift.
    """

    keys: Hashes  # ascending
    counts: Singles
    rows: float
    recent: Singles
    recent_rows: float

    @classmethod
    def of(cls, keys: Hashes, counts: Floats, rows: float) -> "Counts":
        """Keys may repeat."""
        keys, totals = _summed(keys, counts)
        kept, rows = highest(totals, MOST_KEYS), max(float(rows), 1.0)
        return cls(keys[kept], totals := totals[kept], rows, totals, rows)

    def after(self, keys: Hashes, counts: Floats, rows: int) -> "Counts":
        fading = float(np.exp(-rows / (MEMORY * self.rows)))
        counts = np.concatenate([self.recent * fading, counts], dtype=np.float64)
        keys, recent = _summed(np.concatenate([self.keys, keys]), counts)
        kept, recent_rows = highest(recent, MOST_KEYS), self.recent_rows * fading + rows
        keys, recent = keys[kept], recent[kept]
        old, new = self[keys], recent * (self.rows / recent_rows)
        moved = np.abs(np.log((new + NOISE) / (old + NOISE))) > np.log(MOVE)
        counts = np.where(moved, new, old)
        return Counts(keys, counts.astype(np.float32), self.rows, recent, recent_rows)

    @cached_property
    def _starts(self) -> Ints:
        return self.keys.searchsorted(np.arange(1 << 16, dtype=np.uint64) << np.uint64(48))

    def __getitem__(self, keys: Hashes) -> Floats:
        _look_up(self.keys, self._starts, self.counts, keys, found := np.zeros(len(keys)))
        return found

    def rarity(self, counts: Floats) -> Floats:
        """In bits: 0 for what every row holds, and 1 more each time that half as many do."""
        return np.asarray(np.log2((self.rows + 1) / (np.maximum(counts, 0) + 1)))


def _summed(keys: Hashes, counts: Floats) -> tuple[Hashes, Singles]:
    keys, places = np.unique(keys, return_inverse=True)
    return keys, np.bincount(places, counts, len(keys)).astype(np.float32)


@kernel
def _look_up(keys: Hashes, starts: Ints, counts: Singles, wanted: Hashes, found: Floats) -> None:
    for place in range(len(wanted)):
        key = wanted[place]
        at = starts[key >> np.uint64(48)]
        while at < len(keys) and keys[at] < key:
            at += 1
        if at < len(keys) and keys[at] == key:
            found[place] = counts[at]

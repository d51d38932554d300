"""How many rows hold each word or template, in bounded space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints, Singles, highest, kernel
from hilad.table.hashing import Hashes

MOST_KEYS = 1 << 15  # the rarest beyond these count as never seen
MEMORY = 4  # a stream's counts fade over this many times its first rows


@archived()
@dataclass(frozen=True, eq=False)
class Counts:
    """`unit` is the share of one of the first rows. It stays, so that rarities keep their scale."""

    keys: Hashes  # ascending
    counts: Singles
    rows: float
    unit: float

    @classmethod
    def of(cls, keys: Hashes, counts: Floats, rows: float, unit: float = 0.0) -> "Counts":
        """Keys may repeat."""
        keys, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, counts, len(keys)).astype(np.float32)
        kept = highest(totals, MOST_KEYS)
        return cls(keys[kept], totals[kept], float(rows), unit or 1 / max(float(rows), 1.0))

    def after(self, keys: Hashes, counts: Floats, rows: int) -> "Counts":
        kept = float(np.exp(-rows * self.unit / MEMORY))
        counts = np.concatenate([self.counts * kept, counts], dtype=np.float64)
        return Counts.of(
            np.concatenate([self.keys, keys]), counts, self.rows * kept + rows, self.unit
        )

    @cached_property
    def _starts(self) -> Ints:
        return self.keys.searchsorted(np.arange(1 << 16, dtype=np.uint64) << np.uint64(48))

    def __getitem__(self, keys: Hashes) -> Floats:
        return _look_up(self.keys, self._starts, self.counts, keys)

    def rarity(self, counts: Floats) -> Floats:
        """In bits: 0 for what every row holds, and 1 more each time that half as many do."""
        shares = np.maximum(counts, 0) / max(self.rows, 1.0)
        return np.asarray(np.log2((1 + self.unit) / (shares + self.unit)))


@kernel
def _look_up(keys: Hashes, starts: Ints, counts: Singles, wanted: Hashes) -> Floats:
    found = np.zeros(len(wanted))
    for place, key in enumerate(wanted):
        at = starts[key >> np.uint64(48)]
        while at < len(keys) and keys[at] < key:
            at += 1
        if at < len(keys) and keys[at] == key:
            found[place] = counts[at]
    return found

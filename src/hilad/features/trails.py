"""Each entity's rows in order of time: what all derivers with history are built on.

A `Trail` holds only the few cells that history needs. So it can be kept for a stream, stored in a
model, and divided by entity where a table is larger than memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, in_parallel, kernel
from hilad.features.clock import Clock
from hilad.table import Column, Table
from hilad.table.hashing import Hashes, key_hashes, stirred, twins

STREAM_ROWS = 1 << 17  # that a stream remembers, over all the entities of one deriver
FEWEST_KEPT = 16


@archived()
class Trail(NamedTuple):
    entity: Hashes  # 0 for a row that has none, or no time
    time: Floats
    numbers: Floats  # (columns, rows)
    levels: Hashes  # (columns, rows), with 0 for a gap

    @property
    def rows(self) -> int:
        return len(self.entity)

    def take(self, rows: Ints) -> "Trail":
        taken = Trail._make(np.empty((*p.shape[:-1], len(rows)), p.dtype) for p in self)

        def fill(first: int, last: int) -> None:
            for part, into in zip(self, taken, strict=True):
                for source, out in zip(np.atleast_2d(part), np.atleast_2d(into), strict=True):
                    source.take(rows[first:last], out=out[first:last], mode="wrap")  # unbuffered

        in_parallel(fill, len(rows), 100_000)
        return taken

    @staticmethod
    def concat(parts: Sequence["Trail"]) -> "Trail":
        if len(parts) == 1:
            return parts[0]
        return Trail._make(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))

    def fingerprints(self) -> Hashes:
        hashes = self.entity.copy()
        for cells in (self.time, *self.numbers, *self.levels):
            hashes = stirred(hashes ^ cells.view(np.uint64))
        return hashes


@dataclass(frozen=True, kw_only=True, eq=False)
class History(ABC):
    """A deriver that sees each entity's rows together.

    Attributes:
        key: the columns that name an entity. With none, all rows are one.
        numbers, levels: the other columns that the trail holds.
        causal: a row's values rest only on the rows up to it, and the past is bounded.
        past: the rows seen so far.
    """

    kept: ClassVar[int]  # how many rows of an entity a stream remembers

    key: tuple[str, ...]
    clock: Clock | None
    numbers: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    causal: bool = False
    past: Trail | None = None

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]: ...

    @abstractmethod
    def compute(self, trail: Trail, starts: Ints, wanted: Bools) -> Floats:
        """(columns, rows) for an arranged trail, in which entity e has `starts[e]:starts[e + 1]`.

        An entity's values depend on its own rows alone. Only the `wanted` rows' are read.
        """

    @property
    def sources(self) -> tuple[str, ...]:
        return (*self.key, *(self.clock.sources if self.clock else ()), *self.numbers, *self.levels)

    def trail(self, table: Table) -> Trail:
        rows, entity = len(table), key_hashes(table, self.key)
        time = self.clock.times(table) if self.clock else np.zeros(rows)
        entity[np.isnan(time)] = 0
        numbers = np.empty((len(self.numbers), rows))
        for into, name in zip(numbers, self.numbers, strict=True):
            into[:] = table.numbers(name)
        numbers[~np.isfinite(numbers)] = np.nan
        levels = np.empty((len(self.levels), rows), np.uint64)
        for hashes, name in zip(levels, self.levels, strict=True):
            hashes[:] = key_hashes(table, [name])
        return Trail(entity, time, numbers, levels)

    def derive(self, table: Table) -> tuple[list[Floats], Self]:
        new = self.trail(table)
        past = self.past or new.take(np.empty(0, np.int64))
        near = among(past.entity, new.entity)
        both = Trail.concat([past.take(np.flatnonzero(near)), new]) if near.any() else new
        order, starts = arrange(both.entity, both.time)
        values = self._values(both, order, starts, np.arange(both.rows - new.rows, both.rows))
        if not self.causal:
            return list(values), replace(self, past=Trail.concat([past, new]) if past.rows else new)
        room = max(FEWEST_KEPT, min(self.kept, STREAM_ROWS // len(starts)))
        latest = order[np.repeat(starts[1:], np.diff(starts)) - np.arange(len(order)) <= room]
        # The entities that have been quiet for longest give way.
        quiet = np.flatnonzero(~near)[::-1][: max(0, STREAM_ROWS - len(latest))][::-1]
        return list(values), replace(self, past=Trail.concat([past.take(quiet), both.take(latest)]))

    @cached_property
    def _past_index(self) -> "_EntityIndex":
        assert self.past
        return _EntityIndex(self.past.entity)

    def applied(self, new: Trail) -> Floats:
        """The values of rows that are only scored. One that the past has is that row itself."""
        both, rows = new, np.arange(new.rows)
        if self.past and len(near := self._past_index.rows_of(new.entity)):
            past = self.past.take(near)
            rows = twins(new.fingerprints()[None], past.fingerprints()[None])
            fresh = np.flatnonzero(rows < 0)
            both, rows[fresh] = (
                Trail.concat([past, new.take(fresh)]),
                past.rows + np.arange(len(fresh)),
            )
        return self._values(both, *arrange(both.entity, both.time), rows)

    def _values(self, trail: Trail, order: Ints, starts: Ints, rows: Ints) -> Floats:
        places = np.full(trail.rows, -1)
        places[order] = np.arange(len(order))
        places = places[rows]
        wanted = np.zeros(len(order), bool)
        wanted[places[places >= 0]] = True
        values = np.empty((len(self.columns), len(rows)))
        found = self.compute(trail.take(order), starts, wanted) if len(order) else values[:, :0]

        def gather(first: int, last: int) -> None:
            _gather(found[first:last], places, values[first:last])

        in_parallel(gather, len(values), 1 + 200_000 // max(len(rows), 1))
        return values


class _EntityIndex:
    """Finds some entities' rows without reading all the others."""

    def __init__(self, entities: Hashes) -> None:
        self._rows, self._starts = _counting_sort(*group(entities), np.arange(len(entities)))
        keys = entities[self._rows[self._starts[:-1]]]
        self._order = np.argsort(keys)
        self._keys = keys[self._order]

    def rows_of(self, entities: Hashes) -> Ints:
        """Ascending."""
        if not len(self._keys):
            return self._rows
        wanted = np.unique(entities)
        places = np.minimum(self._keys.searchsorted(wanted), len(self._keys) - 1)
        found = self._order[places[self._keys[places] == wanted]]
        starts = self._starts[found]
        sizes = self._starts[found + 1] - starts
        shifts = (starts - sizes.cumsum() + sizes).repeat(sizes)
        return np.sort(self._rows[shifts + np.arange(len(shifts))])


def among(hashes: Hashes, others: Hashes) -> Bools:
    if not len(hashes):
        return np.zeros(0, bool)
    codes, _ = group(np.concatenate([others, hashes]))
    known: Bools = codes[len(others) :] <= codes[: len(others)].max(initial=-1)
    known[hashes == 0] = False
    return known


def arrange(entity: Hashes, time: Floats) -> tuple[Ints, Ints]:
    """The positions of the rows by entity, time and arrival, and where each entity starts."""
    in_order = not np.any(time[1:] < time[:-1]) and not np.isnan(time).any()
    by_time = np.arange(len(time)) if in_order else np.argsort(time, kind="stable")
    return _counting_sort(*group(entity), by_time)


def group(hashes: Hashes) -> tuple[Ints, int]:
    """Each hash's number in order of first appearance, or -1 for 0, and how many there are."""
    codes, size = np.empty(len(hashes), np.int64), 1 << min(len(hashes).bit_length() + 1, 16)
    while (count := _number(hashes, np.zeros((size, 2), np.uint64), codes)) < 0:
        size = min(16 * size, 2 << len(hashes).bit_length())
    return codes, count


@kernel
def _number(hashes: Hashes, slots: Hashes, codes: Ints) -> int:
    """`slots` is a hash table of keys and numbers. Gives -1 if it would be over half full."""
    count, last = 0, len(slots) - 1
    for row in range(len(hashes)):
        key = hashes[row]
        slot = np.int64(key >> np.uint64(20)) & last
        while slots[slot, 0] != key and slots[slot, 0] != 0:
            slot = (slot + 1) & last
        if key != slots[slot, 0]:
            slots[slot, 0], slots[slot, 1] = key, count
            count += 1
            if 2 * count > last:
                return -1
        codes[row] = np.int64(slots[slot, 1]) if key else np.int64(-1)
    return count


@kernel
def _counting_sort(codes: Ints, count: int, by_time: Ints) -> tuple[Ints, Ints]:
    starts = np.zeros(count + 1, np.int64)
    for code in codes:
        if code >= 0:
            starts[code + 1] += 1
    for entity in range(count):
        starts[entity + 1] += starts[entity]
    order, filled = np.empty(starts[count], np.int64), starts.copy()
    for row in by_time:
        code = codes[row]
        if code >= 0:
            order[filled[code]] = row
            filled[code] += 1
    return order, starts


@kernel
def _gather(found: Floats, places: Ints, out: Floats) -> None:
    for column in range(len(out)):
        source, into = found[column], out[column]
        for row in range(len(places)):
            into[row] = source[places[row]] if places[row] >= 0 else np.nan

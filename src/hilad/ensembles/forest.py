"""One flat layout and one traversal for every kind of tree.

A tree is a list of leaves. Leaf 0 starts out as all of space, and each later leaf is cut off an
earlier one: it takes that leaf's rows whose feature exceeds a threshold. Routing replays the cuts
over a block of rows, each as one branch-free vector compare-and-select, and a row's leaf fits in
one byte. The loops over rows count unsigned, or each index would be tested for being negative.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, Singles, in_parallel, kernel, thread_count

Leaves = NDArray[np.unsignedinteger[Any]]  # (trees, rows): each row's leaf within each tree
Int32s = NDArray[np.int32]

BLOCK_ROWS = 1024
THREAD_ROWS = 4 * BLOCK_ROWS
FEW_ROWS = 8  # that fill no vector, and are quicker one by one


@archived()
class Forest(NamedTuple):
    """Arrays with one entry per leaf. Tree t owns the entries `starts[t]:starts[t + 1]`."""

    starts: Ints
    parent: Int32s  # the leaf, within the tree, that this one was cut off
    feature: Int32s
    threshold: Singles
    cut_depth: Int32s  # the depth of the node that the cut divided
    depth: Int32s
    sampled: Int32s  # how many of the tree's sample rows fell here
    log_share: Floats  # ln of the leaf's share of the root's volume; space trees only

    @property
    def trees(self) -> int:
        return len(self.starts) - 1

    @property
    def size(self) -> int:
        """The number of leaves in all trees."""
        return len(self.parent)

    def route(self, columns: Singles, grain: int = THREAD_ROWS) -> Leaves:
        """The leaves of rows that are given as a C-contiguous (features, rows) array.

        Each thread takes at least `grain` rows.
        """
        narrow, rows = (self.starts[1:] - self.starts[:-1]).max() <= 256, columns.shape[1]
        leaves = np.zeros((self.trees, rows), np.uint8 if narrow else np.uint16)
        given = (self.starts, self.parent, self.feature, self.threshold, columns, leaves)

        def span(first: int, last: int) -> None:
            ceilings, reached = np.empty(len(columns), np.float32), np.ones(self.size, bool)
            for start in range(first, last, BLOCK_ROWS):
                stop = min(start + BLOCK_ROWS, last)
                _ceilings(ceilings.view(np.int32), columns.view(np.int32), start, stop)
                _route(*given, ceilings, reached, start, stop)

        if rows < FEW_ROWS:
            _route_singly(*given)
        else:
            in_parallel(span, rows, max(grain, rows // thread_count() // 64 * 64))  # even shares
        return leaves

    def members(self, leaves: Leaves) -> Ints:
        """Leaves numbered through the whole forest, as (rows, trees). Meant for a few rows."""
        return number_leaves(self.starts, leaves)

    def replaced(self, trees: Sequence[int], fresh: "Forest") -> "Forest":
        """This forest with `fresh`'s trees in the given places."""
        order = np.arange(self.trees)
        order[list(trees)] = self.trees + np.arange(fresh.trees)
        bounds = np.concatenate([self.starts, self.size + fresh.starts[1:]])
        entries = np.concatenate([np.arange(bounds[tree], bounds[tree + 1]) for tree in order])
        starts = np.concatenate([[0], np.cumsum(np.diff(bounds)[order])])
        pairs: Any = zip(self[1:], fresh[1:], strict=True)
        return Forest(starts, *(np.concatenate(pair)[entries] for pair in pairs))

    def origins(self, earlier: "Forest", replaced: Sequence[int]) -> Ints:
        """Each leaf's number in the forest that this one came from, or -1 in a replaced tree."""
        tree = np.repeat(np.arange(self.trees), np.diff(self.starts))
        numbers = np.arange(self.size) + (earlier.starts - self.starts)[tree]
        return np.where(np.isin(tree, replaced), -1, numbers)

    def boxes(self, members: Ints, features: int) -> tuple[Singles, Singles]:
        """(leaves, features) bounds of the given leaves: a row is inside if lower < x <= upper."""
        lower = np.full((len(members), features), -np.inf, np.float32)
        upper = np.full((len(members), features), np.inf, np.float32)
        firsts = self.starts[np.searchsorted(self.starts, members, side="right") - 1]
        lasts = self.starts[np.searchsorted(self.starts, members, side="right")]
        _bound(self.parent, self.feature, self.threshold, members, firsts, lasts, lower, upper)
        return lower, upper


def number_leaves(starts: Ints, leaves: Leaves) -> Ints:
    """(rows, trees) places in an array that has one entry per leaf."""
    return np.ascontiguousarray(leaves.T) + starts[:-1]


def sum_leaves(starts: Ints, leaves: Leaves, values: Floats) -> Floats:
    """For each row, the sum over trees of its leaf's value. `values` has one entry per leaf."""
    sums = np.zeros(leaves.shape[1])
    in_parallel(lambda a, b: _sum(starts, leaves, values, sums, a, b), len(sums), 4 * THREAD_ROWS)
    return sums


@kernel
def weigh_leaves(starts: Ints, leaves: Leaves, weights: Floats) -> Floats:
    """For each leaf, the sum of its rows' weights."""
    totals = np.zeros(starts[-1])
    for tree in range(len(leaves)):
        into, held = totals[starts[tree] :], leaves[tree]
        for row in range(len(held)):
            into[held[row]] += weights[row]
    return totals


@kernel
def _ceilings(out: Int32s, bits: Int32s, start: int, stop: int) -> None:
    """Positive floats order as their bits do, and only an integer maximum vectorises."""
    for axis in range(len(bits)):
        highest, block = np.int32(0), bits[axis, start:stop]
        for row in range(len(block)):
            highest = max(highest, block[row])
        out[axis] = highest


@kernel
def _route(
    starts: Ints,
    parent: Int32s,
    feature: Int32s,
    threshold: Singles,
    columns: Singles,
    leaves: Leaves,
    ceilings: Singles,
    reached: Bools,
    start: int,
    stop: int,
) -> None:
    """Cuts that no row of the block can pass are skipped, which is most of those on rare flags."""
    narrow, rows = leaves.dtype.type, range(np.uint64(start), np.uint64(stop))
    for tree in range(len(starts) - 1):
        root = starts[tree]
        for entry in range(root + 1, starts[tree + 1]):
            axis, limit = feature[entry], threshold[entry]
            reached[entry] = reached[root + parent[entry]] & (ceilings[axis] > limit)
            if reached[entry]:
                old, new = narrow(parent[entry]), narrow(entry - root)
                for row in rows:
                    at = leaves[tree, row]
                    leaves[tree, row] = new if (at == old) & (columns[axis, row] > limit) else at


@kernel
def _route_singly(
    starts: Ints,
    parent: Int32s,
    feature: Int32s,
    threshold: Singles,
    columns: Singles,
    leaves: Leaves,
) -> None:
    for row in range(columns.shape[1]):
        for tree in range(len(starts) - 1):
            at, root = 0, starts[tree]
            parents = parent[root : starts[tree + 1]]
            for leaf in range(1, len(parents)):
                if (
                    parents[leaf] == at
                    and columns[feature[root + leaf], row] > threshold[root + leaf]
                ):
                    at = leaf
            leaves[tree, row] = at


@kernel
def _sum(starts: Ints, leaves: Leaves, values: Floats, sums: Floats, first: int, last: int) -> None:
    trees, place = len(leaves), np.uint64
    for start in range(first, last, THREAD_ROWS):
        rows = range(place(start), place(min(start + THREAD_ROWS, last)))
        # Four trees a sweep: the running sums are then loaded and stored a quarter as often.
        for tree in range(0, trees - 3, 4):
            a, b = place(starts[tree]), place(starts[tree + 1])
            c, d = place(starts[tree + 2]), place(starts[tree + 3])
            for row in rows:
                pair = values[a + leaves[tree, row]] + values[b + leaves[tree + 1, row]]
                other = values[c + leaves[tree + 2, row]] + values[d + leaves[tree + 3, row]]
                sums[row] += pair + other
        for tree in range(trees - trees % 4, trees):
            a = place(starts[tree])
            for row in rows:
                sums[row] += values[a + leaves[tree, row]]


@kernel
def _bound(
    parent: Int32s,
    feature: Int32s,
    threshold: Singles,
    members: Ints,
    firsts: Ints,
    lasts: Ints,
    lower: Singles,
    upper: Singles,
) -> None:
    for box in range(len(members)):
        # Undo the cuts, last first, following the leaf back to the root.
        leaf = members[box] - firsts[box]
        for entry in range(lasts[box] - 1, firsts[box], -1):
            axis = feature[entry]
            if entry - firsts[box] == leaf:
                lower[box, axis] = max(lower[box, axis], threshold[entry])
                leaf = parent[entry]
            elif parent[entry] == leaf:
                upper[box, axis] = min(upper[box, axis], threshold[entry])

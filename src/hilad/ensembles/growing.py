"""Grow isolation trees and space trees. Each tree has its own sample and its own random stream."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Floats, Ints, Singles, in_parallel, kernel
from hilad.ensembles.forest import Forest

SAMPLE_ROWS = 256
PAPER_TREES = 100
PAPER_DEPTH = 8

State = NDArray[np.uint64]


def grow_isolation(
    columns: Singles,
    rng: np.random.Generator,
    trees: int = PAPER_TREES,
    max_depth: int = PAPER_DEPTH,
) -> Forest:
    """Isolation trees: cut a feature that varies in the node, uniformly within its range there.

    The cuts through a tree's bulk decide most depths, so their draws are spread evenly over the
    trees, as a Latin hypercube. Each tree is as random as ever, and forests differ less by seed.
    """
    states = _states(rng, trees)
    strata = rng.permuted(np.tile(np.arange(trees), (PAPER_DEPTH, 2, 1)), axis=2)
    draws = (strata + rng.random(strata.shape)) / trees

    def grow(room: Forest, sizes: Ints, first: int, last: int) -> None:
        picks = np.empty(min(columns.shape[1], SAMPLE_ROWS), np.int64)
        scratch = picks, np.empty(len(columns), np.int64), *np.empty((3, SAMPLE_ROWS), np.int64)
        _isolate(columns, states, draws, max_depth, room, sizes, scratch, first, last)

    return _grown(grow, trees, SAMPLE_ROWS)


def grow_space(
    columns: Singles, rng: np.random.Generator, trees: int, depth: int, *, halves: bool
) -> Forest:
    """HS-Trees (`halves`) or RS-Forest: cut random intervals, whatever the rows in them.

    Trees deeper than the paper's feedback depth leave empty nodes uncut, as all below are empty.
    """
    states = _states(rng, trees)

    def grow(room: Forest, sizes: Ints, first: int, last: int) -> None:
        _partition(columns, states, depth, halves, room, sizes, first, last)

    return _grown(grow, trees, min(2**depth, SAMPLE_ROWS * depth))


def _states(rng: np.random.Generator, trees: int) -> State:
    return rng.integers(0, 2**64, (trees, 1), dtype=np.uint64)


def _grown(grow: Callable[[Forest, Ints, int, int], None], trees: int, most_leaves: int) -> Forest:
    """Give each tree room for `most_leaves`, grow, and close up the unused room."""
    kinds = (np.int32, np.int32, np.float32, np.int32, np.int32, np.int32, np.float64)
    arrays: list[Any] = [np.zeros(trees * most_leaves, kind) for kind in kinds]
    room = Forest(np.arange(trees + 1) * most_leaves, *arrays)
    sizes = np.zeros(trees, np.int64)
    in_parallel(lambda first, last: grow(room, sizes, first, last), trees, 25)
    used = (np.arange(most_leaves) < sizes[:, None]).ravel()
    return Forest(np.concatenate([[0], np.cumsum(sizes)]), *(array[used] for array in arrays))


@kernel
def _uniform(state: State) -> float:
    """The next number in [0, 1) from a SplitMix64 generator."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@kernel
def _sample(rows: int, state: State, picks: Ints) -> None:
    """Distinct rows, by Floyd's algorithm."""
    for drawn in range(len(picks)):
        highest = rows - len(picks) + drawn
        pick, repeats = int(_uniform(state) * (highest + 1)), 0
        for earlier in range(drawn):
            repeats += picks[earlier] == pick
        picks[drawn] = highest if repeats else pick


@kernel
def _cut(
    room: Forest,
    old: int,
    new: int,
    base: int,
    axis: int,
    threshold: np.float32,
    rows: Ints,
    values: Singles,
) -> None:
    """Cut leaf `new` off leaf `old`, moving its share of `rows` to their end."""
    staying = 0
    for index in range(len(rows)):
        row = rows[index]
        rows[index], rows[staying] = rows[staying], row
        staying += values[row] <= threshold
    room.parent[new], room.feature[new], room.threshold[new] = old - base, axis, threshold
    room.cut_depth[new] = room.depth[old]
    room.depth[old] += 1
    room.depth[new] = room.depth[old]
    room.sampled[old], room.sampled[new] = staying, len(rows) - staying


@kernel
def _isolate(
    columns: Singles,
    states: State,
    draws: Floats,
    max_depth: int,
    room: Forest,
    sizes: Ints,
    scratch: tuple[Ints, ...],
    first: int,
    last: int,
) -> None:
    # The first `flat[leaf]` axes are known not to vary in that leaf.
    width, (picks, axes, begins, flat, pending) = len(columns), scratch
    for tree in range(first, last):
        state, base = states[tree], room.starts[tree]
        _sample(columns.shape[1], state, picks)
        for axis in range(width):
            axes[axis] = axis
        begins[0] = flat[0] = pending[0] = 0
        room.sampled[base], leaves, waiting = len(picks), 1, 1
        drawn = 0
        while waiting:
            waiting -= 1
            leaf = pending[waiting]
            old, ruled_out = base + leaf, flat[leaf]
            while room.sampled[old] > 1 and room.depth[old] < max_depth and ruled_out < width:
                rows = picks[begins[leaf] : begins[leaf] + room.sampled[old]]
                which, where = _uniform(state), _uniform(state)
                if drawn <= room.depth[old] < len(draws) and 2 * len(rows) > len(picks):
                    which, where = draws[room.depth[old], 0, tree], draws[room.depth[old], 1, tree]
                    drawn = room.depth[old] + 1
                place = min(ruled_out + int(which * (width - ruled_out)), width - 1)
                axis = axes[place]
                values = columns[axis]
                low = high = values[rows[0]]
                for row in rows:
                    low, high = min(low, values[row]), max(high, values[row])
                if low == high:
                    axes[place], axes[ruled_out] = axes[ruled_out], axis
                    ruled_out += 1
                    continue
                limit = np.float32(low + where * (np.float64(high) - low))
                _cut(
                    room,
                    old,
                    base + leaves,
                    base,
                    axis,
                    limit if limit < high else low,
                    rows,
                    values,
                )
                begins[leaves], flat[leaves] = begins[leaf] + room.sampled[old], ruled_out
                pending[waiting] = leaves
                waiting, leaves = waiting + 1, leaves + 1
        sizes[tree] = leaves


@kernel
def _root_intervals(columns: Singles, picks: Ints, halves: bool, state: State) -> Floats:
    bounds = np.empty((len(columns), 2))
    for axis in range(len(columns)):
        values = columns[axis][picks]
        values.sort()
        trim = 0 if halves else len(values) // 20
        low = np.float64(values[trim])
        span = values[len(values) - 1 - trim] - low
        middle = _uniform(state) if halves else 0.5
        radius = 2 * max(middle, 1 - middle) if halves else 3.5
        bounds[axis, 0] = low + span * (middle - radius)
        bounds[axis, 1] = low + span * (middle + radius)
    return bounds


@kernel
def _partition(
    columns: Singles,
    states: State,
    depth: int,
    halves: bool,
    room: Forest,
    sizes: Ints,
    first: int,
    last: int,
) -> None:
    picks = np.empty(min(columns.shape[1], SAMPLE_ROWS), np.int64)
    for tree in range(first, last):
        state, base = states[tree], room.starts[tree]
        _sample(columns.shape[1], state, picks)
        pending = [(0, 0, _root_intervals(columns, picks, halves, state))]
        room.sampled[base], leaves = len(picks), 1
        while len(pending):
            leaf, begin, bounds = pending.pop()
            old = base + leaf
            while room.depth[old] < depth and (room.sampled[old] or depth <= PAPER_DEPTH):
                axis, new = int(_uniform(state) * len(columns)), base + leaves
                share = 0.5 if halves else max(_uniform(state), 1e-12)
                limit = np.float32(bounds[axis, 0] + share * (bounds[axis, 1] - bounds[axis, 0]))
                rows = picks[begin : begin + room.sampled[old]]
                _cut(room, old, new, base, axis, limit, rows, columns[axis])
                room.log_share[new] = room.log_share[old] + np.log1p(-share)
                room.log_share[old] += np.log(share)
                above = bounds.copy()
                above[axis, 0] = bounds[axis, 1] = limit
                pending.append((leaves, begin + room.sampled[old], above))
                leaves += 1
        sizes[tree] = leaves

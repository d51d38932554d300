import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hilad.compute import kernel
from hilad.lanes import LANES, TILE_WIDTH, add_twice, get, if_less, load, put, spread, store


def every_operation(out, given, tile):
    for start in range(0, given.shape[1], LANES):
        put(tile, 0, load(given, 0, start))
        put(tile, 1, load(given, 1, start) * 3)
        a, b, total = get(tile, 0), get(tile, 1), spread(0.25)
        total += add_twice(if_less(a, b, a - 1, 2.5), b) / (a * a + 1)
        store(out, 0, start, total)


compiled = kernel(every_operation)


@pytest.mark.parametrize("width", [1, LANES - 1, LANES, 2 * LANES + 5])
def test_compiled_lanes_equal_numpy_to_the_bit_and_stay_inside_their_arrays(width):
    given = np.random.default_rng(width).normal(size=(2, width)).astype(np.float32)
    given[1, 0] = np.inf
    expected = np.zeros((2, width), np.float32)
    every_operation(expected, given, np.empty((2, TILE_WIDTH), np.float32))
    for offset in range(1, 17):  # every place in a cache line
        out, room = np.zeros_like(expected), np.zeros(2 * TILE_WIDTH + 32, np.float32)
        compiled(out, given, room[offset:][: 2 * TILE_WIDTH].reshape(2, -1))
        assert_array_equal(out, expected)
        assert not room[:offset].any() and not room[offset + 2 * TILE_WIDTH :].any()

"""One float32 for each of a few rows, which a kernel can hold in vector registers.

Numba vectorises only an innermost loop, so a sum over features goes through memory at each step.
Lanes keep it in registers. They take `+ - * /` with each other and with numbers. Each lane is
worked on alone, in IEEE arithmetic, so results are the same on any processor.

Those functions here that kernels call say in NumPy what `lowering.py` has the compiler emit.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Lanes = NDArray[np.floating[Any]]  # always float32


def _has_avx512() -> bool:
    simd: Any = np.show_config(mode="dicts").get("SIMD Extensions", {})
    names = (*simd.get("baseline", ()), *simd.get("found", ()))
    return any(name.startswith(("AVX512", "X86_V4")) for name in names)


LANES = 32 if _has_avx512() else 16  # so that four running sums fit in the registers
CACHE_LINE = 64
TILE_WIDTH = LANES + CACHE_LINE // 4  # with room to start at a cache line


def spread(number: float | np.float32) -> Lanes:
    return np.full(LANES, number, np.float32)


def load(array: NDArray[np.float32], row: int, start: int) -> Lanes:
    """From a C-contiguous matrix. Lanes beyond the row's end are 0."""
    values = array[row, start : start + LANES]
    return np.pad(values, (0, LANES - len(values)))


def store(array: NDArray[np.float32], row: int, start: int, lanes: Lanes) -> None:
    """Lanes beyond the row's end are dropped."""
    array[row, start : start + LANES] = lanes[: array.shape[1] - start]


def aligned(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """C-contiguous, and from the start of a cache line, so that no vector straddles two."""
    if matrix.shape[1] < LANES:
        return np.ascontiguousarray(matrix)
    room = np.empty(matrix.size + CACHE_LINE // 4, np.float32)
    copy = room[-room.ctypes.data % CACHE_LINE // 4 :][: matrix.size].reshape(matrix.shape)
    copy[:] = matrix
    return copy


def new_tile(rows: int) -> NDArray[np.float32]:
    """Scratch room for lanes that a kernel reads many times. It is made outside the kernel."""
    return np.empty((rows, TILE_WIDTH), np.float32)


def put(tile: NDArray[np.float32], row: int, lanes: Lanes) -> None:
    tile[row, :LANES] = lanes


def get(tile: NDArray[np.float32], row: int) -> Lanes:
    return tile[row, :LANES].copy()


def if_less(a: Lanes | float, b: Lanes | float, then: Lanes | float, other: Lanes | float) -> Lanes:
    return np.where(np.less(a, b), then, other).astype(np.float32)


def add_twice(total: Lanes, lanes: Lanes) -> Lanes:
    """One instruction where there is a fused multiply-add. Doubling is exact either way."""
    return total + 2 * lanes

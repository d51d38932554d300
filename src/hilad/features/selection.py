"""Quickselect for kernels, as `np.partition` takes Numba many seconds to compile."""

from hilad.compute import Floats, kernel


@kernel
def select(values: Floats, count: int, rank: int) -> float:
    """The value of this rank among the first `count`. It moves there, after all smaller ones."""
    low, high = 0, count - 1
    while low < high:
        pivot, smaller = values[(low + high) // 2], low
        for at in range(low, high + 1):  # without branches, which would be mispredicted
            value = values[at]
            values[at] = values[smaller]
            values[smaller] = value
            smaller += value < pivot
        if rank < smaller:
            high = smaller - 1
            continue
        equal = smaller
        for at in range(smaller, high + 1):
            value = values[at]
            values[at] = values[equal]
            values[equal] = value
            equal += not value > pivot  # so that a NaN cannot stall it
        if rank < equal:
            break
        low = equal
    return float(values[rank])

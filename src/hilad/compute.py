"""Compiled kernels, threads and seeds: what keeps results the same on any thread count.

Kernels release the GIL and run on an ordinary thread pool. Numba's own `parallel=True` is avoided:
its portable backend aborts when two threads enter it, as a web server's or Dask worker's do.
"""

import logging
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def kernel(function: F) -> F:
    """Compile a function with IEEE arithmetic, and cache it on disk."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def fast_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered and so vectorised. NaN and infinity still work."""
    flags = {"reassoc", "contract", "nsz"}
    return cast(
        F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function)
    )


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait. Numba sends this event only for a kernel that is not in its cache."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith("hilad."):
            self.told = True
            logging.getLogger("hilad").warning("hilad: compiling kernels, once per install...")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def thread_count() -> int:
    """All usable cores, or `NUMBA_NUM_THREADS`."""
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="hilad")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.cache_clear)  # a child inherits no threads


def in_parallel(work: Callable[[int, int], object], size: int, grain: int) -> None:
    """Call `work(start, stop)` on spans that cover `range(size)`. It must not call this again.

    Spans start at multiples of `grain`, the least work that is worth a thread. An item's result
    must not depend on the span that it falls in.
    """
    grains = -(-size // grain)
    spans = min(thread_count(), size // grain)
    if spans < 2:
        work(0, size)
        return
    edges = [min(size, grains * span // spans * grain) for span in range(spans + 1)]
    others = [_workers().submit(work, *edges[span : span + 2]) for span in range(1, spans)]
    work(edges[0], edges[1])
    for other in others:
        other.result()


def generator(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """Random numbers that depend on the seed and their purpose, never on earlier draws."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *counters])


def top(scores: NDArray[np.floating[Any]], count: int, allowed: Bools | None = None) -> Ints:
    """Positions of the `count` highest allowed scores, best first. Ties go to the earlier."""
    among = None if allowed is None else np.flatnonzero(allowed)
    values = scores if among is None else scores[among]
    if count <= 0 or not len(values):
        return np.empty(0, np.int64)
    if count == 1:
        best = np.argmax(values, keepdims=True)
    else:
        rank = max(len(values) - count, 0)
        contenders = np.flatnonzero(values >= np.partition(values, rank)[rank])
        best = contenders[np.argsort(-values[contenders], kind="stable")[:count]]
    return best if among is None else among[best]


def positions_in(kept: Ints, wanted: Ints) -> Ints:
    """Where each wanted number stands in `kept`, which holds them all."""
    positions = np.empty(kept.max(initial=0) + 1, np.int64)
    positions[kept] = np.arange(len(kept))
    return positions[wanted]

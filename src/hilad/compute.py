"""Compiled kernels, threads and seeds: what keeps results the same on any thread count.

Kernels release the GIL and run on an ordinary thread pool. Numba's own `parallel=True` is avoided:
its portable backend aborts when two threads enter it, as a web server's or Dask worker's do.
"""

import gc
import logging
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


class _Kernel:
    """Hands a function to Numba on first use, as importing Numba is most of a command's start."""

    def __init__(self, function: Callable[..., Any], **options: object) -> None:
        self._function, self._options = function, options
        update_wrapper(self, function)

    @cached_property
    def dispatcher(self) -> Any:
        from hilad.kernel_cache import KernelCache

        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        # Said outright, or a kernel would take it from whichever caller is compiled first.
        options["fastmath"] = False
        dispatcher = _numba().njit(self._function, **options | self._options)
        with suppress(RuntimeError):
            dispatcher._cache = KernelCache(self._function)  # as `cache=True` sets Numba's own
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks for when one kernel calls another."""
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: object) -> Any:
        return self.dispatcher(*arguments)


def kernel(function: F) -> F:
    """Compile a function with IEEE arithmetic, and cache it on disk."""
    return cast(F, _Kernel(function))


def fast_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered and so vectorised. NaN and infinity still work."""
    # A cached caller holds its own copy, whose sums can be in another order than the one that a
    # newly compiled caller links to. Inlined, both run the same code.
    return cast(F, _Kernel(function, fastmath={"reassoc", "contract", "nsz"}, forceinline=True))


def inline_kernel(function: F) -> F:
    """Like `kernel`, but always compiled into its callers, so that lanes stay in registers."""
    return cast(F, _Kernel(function, forceinline=True))


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    import hilad.lowering  # noqa: F401

    class Compiling(event.Listener):  # type: ignore[misc]
        """Explains the wait, and spares it the garbage collector, which would add a tenth.

        Numba sends this event under its compiler lock, and only for a kernel not in its cache.
        """

        paused_for: Any = None

        def on_start(self, started: Any) -> None:
            dispatcher = started.data["dispatcher"]
            if str(dispatcher.__module__).startswith("hilad."):
                _say_compiling(kept=dispatcher.stats.cache_path is not None)
                if gc.isenabled():
                    gc.disable()
                    self.paused_for = started.data

        def on_end(self, ended: Any) -> None:
            if ended.data is self.paused_for:
                gc.enable()

    event.register("numba:compile", Compiling())
    return numba


@cache
def _say_compiling(kept: bool) -> None:
    when = "once per install" if kept else "at each start until NUMBA_CACHE_DIR can be written to"
    logging.getLogger("hilad").warning("hilad: compiling kernels, %s...", when)


def thread_count() -> int:
    """`NUMBA_NUM_THREADS`, or else all usable cores."""
    if chosen := os.environ.get("NUMBA_NUM_THREADS"):
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    spans = min(thread_count(), size // grain) if size >= 2 * grain else 1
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


def highest(scores: NDArray[np.floating[Any]], count: int, allowed: Bools | None = None) -> Ints:
    """Positions of the `count` highest allowed scores, ascending. Ties go to the earlier."""
    among = None if allowed is None else np.flatnonzero(allowed)
    values = scores if among is None else scores[among]
    if count <= 0 or count >= len(values):
        best = np.arange(len(values) if count > 0 else 0)
    elif count == 1:
        best = np.argmax(values, keepdims=True)
    else:
        least = np.partition(values, -count)[-count]
        chosen = values > least
        chosen[np.flatnonzero(values == least)[: count - np.count_nonzero(chosen)]] = True
        best = np.flatnonzero(chosen)
    return best if among is None else among[best]


def top(scores: NDArray[np.floating[Any]], count: int, allowed: Bools | None = None) -> Ints:
    """The same positions as `highest`, best first."""
    best = highest(scores, count, allowed)
    return best[np.argsort(-scores[best], kind="stable")]


def positions_in(kept: Ints, wanted: Ints) -> Ints:
    """Where each wanted number stands in `kept`, which holds them all."""
    positions = np.empty(kept.max(initial=0) + 1, np.int64)
    positions[kept] = np.arange(len(kept))
    return positions[wanted]

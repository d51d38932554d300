"""Run independent tasks here, in local processes, or on any other executor.

A task takes no arguments and carries all that it needs, and its result comes back as a value: a
worker may not share this file system.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import TypeVar

from hilad.errors import HiladError

T = TypeVar("T")


def run_grid(
    tasks: Sequence[Callable[[], T]], executor: Executor | None = None
) -> Iterator[tuple[int, T]]:
    """Each task's position and result, as they finish. With no executor they run here, in turn."""
    if executor is None:
        yield from ((position, task()) for position, task in enumerate(tasks))
        return
    pending = {executor.submit(task): position for position, task in enumerate(tasks)}
    try:
        for future in as_completed(pending):
            yield pending.pop(future), future.result()
    except BrokenExecutor as error:
        raise HiladError("a worker died, perhaps for lack of memory; try fewer --jobs") from error
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def local_processes(jobs: int) -> Iterator[Executor | None]:
    """Workers with one thread each. One job needs no executor."""
    if jobs == 1:
        yield None
        return
    with ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker) as executor:
        yield executor


def _start_worker() -> None:
    # This module imports neither NumPy nor Numba, so that a new worker sets these in time.
    for library in ("NUMBA", "OMP", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    sys.stdout = sys.stderr  # standard output is for results, and a user's learner may print
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, and quietly
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)

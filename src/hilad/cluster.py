"""Dask as an ordinary `Executor`, so that scans and grids need no second copy of their logic."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from hilad.errors import SettingsError

CONNECT_SECONDS = 10.0


@contextmanager
def connect(address: str, *, timeout: float = CONNECT_SECONDS) -> Iterator[Executor]:
    """Run tasks on the workers of the Dask scheduler at `address`, such as `tcp://host:8786`.

    The scheduler gives a lost worker's tasks to the others. Leaving cancels what has not finished.
    """
    try:
        import dask
        from distributed import Client
        from distributed.comm import resolve_address
    except ImportError as error:
        raise SettingsError(
            "a scheduler needs Dask; install hilad with its extra, hilad[dask]"
        ) from error
    try:
        resolve_address(address)  # a client would never give up on a malformed one
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"no Dask scheduler answers at {address!r}; start one with `dask scheduler`, "
            "and give the address that it prints"
        ) from error
    # A task carries its model or data set on purpose, so Dask's advice against that is noise.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        if not client.nthreads():
            logging.getLogger("hilad").warning(
                "hilad: the scheduler has no workers yet; waiting for `dask worker %s`", address
            )
        # Not pure: Dask would otherwise hash every argument, and these hold whole models.
        yield client.get_executor(pure=False)

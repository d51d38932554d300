"""Dask as an ordinary `Executor`, so that scans and grids need no second copy of their logic."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from hilad.errors import HiladError, SettingsError

CONNECT_SECONDS = 10.0


def _is_news(record: logging.LogRecord) -> bool:
    """A lost scheduler is told below, with what to do about it."""
    return "Failed to reconnect" not in str(record.msg)


@contextmanager
def connect(address: str, *, timeout: float = CONNECT_SECONDS) -> Iterator[Executor]:
    """Run tasks on the workers of the Dask scheduler at `address`, such as `tcp://host:8786`.

    The scheduler gives a lost worker's tasks to the others. Leaving cancels what has not finished.
    """
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError, resolve_address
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
    logging.getLogger("distributed.client").addFilter(_is_news)
    # A task carries its model or data set on purpose, so Dask's advice against that is noise.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        if not client.nthreads():
            logging.getLogger("hilad").warning(
                "hilad: the scheduler has no workers yet; waiting for `dask worker %s`", address
            )
        # Not pure: Dask would otherwise hash every argument, and these hold whole models.
        try:
            yield client.get_executor(pure=False)
        except (
            HiladError,
            CancelledError,
            ClosedClientError,
            CommClosedError,
            KilledWorker,
        ) as error:
            cause = error.__cause__ if isinstance(error, HiladError) else error
            if isinstance(cause, KilledWorker):
                raise HiladError(
                    "one task killed several workers, perhaps for lack of memory; give them more"
                ) from error
            if isinstance(cause, CancelledError | ClosedClientError | CommClosedError):
                raise HiladError(
                    f"lost the Dask scheduler at {address!r}; start it and run this again"
                ) from error
            raise

"""What `evaluate` and `reproduce` share: where their runs execute, and the progress bar."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, Any

from hilad.cli.options import cluster_at, flag
from hilad.cli.output import warn
from hilad.errors import SettingsError

DataDir = Annotated[
    Path | None,
    flag(
        "--data-dir",
        "DIR",
        "The folder of the paper's data sets. Default: $HILAD_DATA, or else download them once.",
        "Data",
    ),
]


def workers(jobs: int, scheduler: str | None) -> AbstractContextManager[Executor | None]:
    from hilad.evaluation.grid import local_processes

    if jobs < 1:
        raise SettingsError(f"--jobs must be at least 1, not {jobs}")
    return local_processes(jobs) if scheduler is None else cluster_at(scheduler)


@contextmanager
def progress_bar(total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Gives `advance(steps)`. Off a terminal, a long job reports each tenth on a line instead."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns: Any = (*Progress.get_default_columns()[1:], MofNCompleteColumn(), unit)
    live = sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not live) as bar:
        job = bar.add_task(unit, total=total)

        def advance(steps: int) -> None:
            task = bar.tasks[0]
            tenths = 10 * task.completed // max(total, 1)
            bar.advance(job, steps)
            if not live and (task.elapsed or 0) > 5 and 10 * task.completed // total > tenths:
                warn(f"{task.completed:,.0f} of {total:,} {unit}")

        yield advance

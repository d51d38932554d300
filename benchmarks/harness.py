"""Timing, test tables and the report that all benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from hilad import Session
from hilad.compute import Bools, Floats, thread_count

_PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def planted(rows: int, columns: int, seed: int = 0) -> tuple[Floats, Bools]:
    """Six normal clusters, with three families of anomaly in 0.3% of the rows."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    x += np.random.default_rng(0).normal(0, 2, (6, columns))[rng.integers(6, size=rows)]
    truth = rng.random(rows) < 0.003
    odd = np.flatnonzero(truth)
    family = rng.integers(3, size=len(odd))
    for step in range(2):
        x[odd, (2 * family + step) % columns] += 6
    return x, truth


def planted_table(rows: int, columns: int) -> tuple[pa.Table, Bools]:
    """`planted`, with named columns and as few digits as a file would have."""
    x, truth = planted(rows, columns)
    return pa.table({f"x{i}": values for i, values in enumerate(x.T.round(4))}), truth


@dataclass
class Bench:
    data_dir: Path | None  # of the public data sets

    def paper_set(self, name: str) -> tuple[Floats, Bools]:
        """One of the paper's sets, as an array and its truth."""
        from hilad.evaluation.datasets import load_paper_set

        data = load_paper_set(name, self.data_dir and self.data_dir / "paper")
        columns = [data.table.numbers(column.name) for column in data.table.schema.learned]
        return np.column_stack(columns), data.truth

    def time(self, job: Callable[[], object], repeats: int = 5) -> float:
        """The median seconds of several runs, after one that warms caches if there are several."""
        if repeats > 1:
            job()
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            job()
            seconds.append(time.perf_counter() - start)
        return float(np.median(seconds))

    def peer_pass(self, x: Floats) -> float:
        """Seconds for coniferest's isolation forest to score a table once."""
        from coniferest.isoforest import IsolationForest

        forest = IsolationForest(random_seed=0, n_jobs=thread_count()).fit(x)
        return self.time(lambda: forest.score_samples(x), 3)

    @cached_property
    def million(self) -> tuple[Floats, Bools]:
        return planted(1_000_000, 20)

    def peak_megabytes(self, command: Sequence[object]) -> float:
        """The largest resident size of a command, run apart from this process's own memory."""
        line = [sys.executable, "-c", _PEAK, *map(str, command)]
        peak = int(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
        return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)

    def show(self, what: str, value: float, unit: str = "s", target: str = "") -> None:
        print(f"{what:<68}{value:>10.4g} {unit:<4}{target and f'target: {target}'}", flush=True)

    def compare(self, what: str, ours: float, peer: float, at_least: float) -> None:
        """Show how many times quicker we are than a peer."""
        verdict = "met" if peer / ours >= at_least else "MISSED"
        self.show(
            f"{what} ({ours:.3g} s, peer {peer:.3g} s)",
            peer / ours,
            "x",
            f"{at_least:.3g}x, {verdict}",
        )


def review(session: Session, truth: Bools, labels: int) -> Floats:
    """Answer the queue from the truth. Returns the seconds of each `label` with its `next`."""
    seconds, ids = np.empty(labels), session.next()
    for step in range(labels):
        start = time.perf_counter()
        session.label(ids, truth[ids])
        ids = session.next()
        seconds[step] = time.perf_counter() - start
    return seconds

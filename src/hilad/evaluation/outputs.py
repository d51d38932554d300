"""The files that an evaluation leaves."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hilad.errors import StorageError
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.run import Run
from hilad.evaluation.summary import summarise
from hilad.io.write import replacing, write_table
from hilad.table import arrow


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"cannot make the folder {folder}: {error.strerror}; name another with --out"
        ) from error


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def columns_table(columns: Mapping[str, Any]) -> pa.Table:
    """Arrays or lists as columns. A single value stands for a whole column."""
    arrays: Sequence[NDArray[Any]] = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    cells = [
        arrow.from_texts(array.tolist()) if array.dtype.kind == "U" else arrow.from_numpy(array)
        for array in arrays
    ]
    return pa.Table.from_arrays(cells, list(columns))


def write_outputs(folder: Path, datasets: Sequence[Labelled], runs: Sequence[Run]) -> list[str]:
    """The curves as CSV, PDF and PNG, and the final scores of each data set. Returns the names."""
    from hilad.evaluation.plots import discovery_figure  # Matplotlib takes a second to import

    write_table(_curves(runs), folder / "curves.csv")
    for suffix, content in discovery_figure(summarise(runs), ("pdf", "png")).items():
        write_bytes(folder / f"curves.{suffix}", content)
    for data in datasets:
        scores = {f"{r.method} seed {r.seed}": r.scores for r in runs if r.dataset == data.name}
        table = columns_table({"row": data.ids, "anomaly": data.truth} | scores)
        write_table(table, folder / f"final-scores-{data.name}.csv")
    which = datasets[0].name if len(datasets) == 1 else "*"
    return ["curves.csv", "curves.pdf", "curves.png", f"final-scores-{which}.csv"]


def _curves(runs: Sequence[Run]) -> Iterator[pa.Table]:
    for run in runs:
        queries = np.arange(1, run.budget + 1)
        names = {"dataset": run.dataset, "method": run.method, "seed": run.seed}
        rows = np.pad(run.queried, (0, run.budget - len(run.queried)))
        table = columns_table(names | {"query": queries, "discovery_rate": run.discovery_rate})
        yield table.append_column("row", arrow.from_numpy(rows, queries > len(run.queried)))

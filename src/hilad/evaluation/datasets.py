"""The paper's ten data sets, by name: from a folder, or downloaded once."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from platformdirs import user_cache_path
from pyarrow import csv

from hilad.compute import Ints
from hilad.errors import InputError, choose
from hilad.evaluation.download import download
from hilad.evaluation.facts import PaperSet, paper_sets
from hilad.evaluation.labelled import Labelled
from hilad.table import Rows, arrow

UPSTREAM = (
    "https://raw.githubusercontent.com/shubhomoydas/ad_examples/"
    "4f20369f5ab7c9f67b1e6ee1b079dd1ee3c9ecc3/ad_examples/datasets/anomaly"
)

Folder = str | os.PathLike[str] | None


def load_paper_set(name: str, data_dir: Folder = None) -> Labelled:
    """One of the ten, from `data_dir`, else from `$HILAD_DATA`, else from the user's cache."""
    facts = choose("data set", name, paper_sets())
    path = _locate(facts, "_1.csv", facts.data_blob, data_dir)
    names = ["label", *(f"x{column}" for column in range(facts.features))]
    types = dict.fromkeys(names, pa.float64()) | {"label": pa.string()}
    block, truth = np.empty((facts.features, facts.rows)), np.empty(facts.rows, bool)
    rows = 0
    try:
        header = csv.open_csv(path).schema.names
        layout = csv.ReadOptions(column_names=names, skip_rows=1)
        # Piece by piece, so that the largest set is never in memory twice.
        for piece in csv.open_csv(path, layout, None, csv.ConvertOptions(column_types=types)):
            span, rows = slice(rows, rows + len(piece)), rows + len(piece)
            if rows <= facts.rows:
                truth[span] = arrow.flags(pc.starts_with(piece.column(0), "anomaly"))
                for values, cells in zip(block, piece.columns[1:], strict=True):
                    values[span] = arrow.to_numpy(cells, np.float64, np.nan)
    except (pa.ArrowException, OSError) as error:
        raise _not_the_set(path, facts) from error
    if rows != facts.rows or np.count_nonzero(truth) != facts.anomalies:
        raise _not_the_set(path, facts)
    table = Rows(tuple(header[1:]), block)
    return Labelled(name, table, truth, paper_budget=facts.budget, window=facts.window)


def load_classes(name: str, data_dir: Folder = None) -> Ints:
    """A number for each row's class in the original data, nominal classes included."""
    facts = choose("data set", name, paper_sets())
    path = _locate(facts, "_1_orig_labels.csv", facts.classes_blob, data_dir)
    try:
        classes = csv.read_csv(path).columns[-1]
    except (pa.ArrowException, OSError) as error:
        raise _not_the_set(path, facts) from error
    if len(classes) != facts.rows:
        raise _not_the_set(path, facts)
    return arrow.encode(classes)[0].astype(np.int64)


def _locate(facts: PaperSet, ending: str, blob_id: str, data_dir: Folder) -> Path:
    name, given = facts.stem + ending, data_dir or os.environ.get("HILAD_DATA")
    folder = Path(given) if given else user_cache_path("hilad")
    for path in (folder / name, folder / f"{name}.gz"):
        if path.is_file():
            return path
    url = f"{UPSTREAM}/{facts.stem}/fullsamples/{name}"
    if given:
        raise InputError(
            f"there is no {name} or {name}.gz in {folder}; put it there from {url}, "
            "or leave out --data-dir and HILAD_DATA to download it"
        )
    download(url, blob_id, folder / name)
    return folder / name


def _not_the_set(path: Path, facts: PaperSet) -> InputError:
    return InputError(
        f"{path} is not the paper's {facts.name} ({facts.rows:,} rows, {facts.features} features, "
        f"{facts.anomalies:,} anomalies); replace or delete it"
    )

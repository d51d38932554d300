"""Facts about the experiments of Das, Islam, Jayakodi and Doppa (JAIR 80, 2024).

All come from the authors' repository, github.com/shubhomoydas/ad_examples (MIT). The curves
and drift counts were read from its vector plots.
"""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class PaperSet(NamedTuple):
    name: str
    stem: str  # of its files
    rows: int
    features: int
    anomalies: int
    budget: int
    window: int
    data_blob: str  # the git blob ids of its two files
    classes_blob: str


def _records(name: str) -> list[list[str]]:
    return list(csv.reader(files(__name__).joinpath(name).read_text().splitlines()))


@cache
def paper_sets() -> dict[str, PaperSet]:
    return {
        record[0]: PaperSet._make([*record[:2], *map(int, record[2:7]), *record[7:]])
        for record in _records("paper_sets.csv")[1:]
    }


@cache
def published_curves() -> dict[tuple[str, str, str], dict[int, float]]:
    """By experiment, data set and variant: the percent found at some budgets, mean of ten runs."""
    header, *records = _records("curves.csv")
    return {
        (experiment, dataset, variant): {
            int(queries): float(rate)
            for queries, rate in zip(header[3:], rates, strict=True)
            if rate
        }
        for experiment, dataset, variant, *rates in records
    }


@cache
def published_drift() -> dict[str, list[int]]:
    """By data set: the trees replaced in each window after the first, in one run."""
    return {name: list(map(int, trees.split())) for name, trees in _records("drift.csv")[1:]}

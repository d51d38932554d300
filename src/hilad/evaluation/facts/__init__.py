"""Facts about the experiments of Das, Islam, Jayakodi and Doppa (JAIR 80, 2024).

All come from the authors' repository, github.com/shubhomoydas/ad_examples (MIT).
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
    return list(csv.reader(files(__name__).joinpath(name).read_text().splitlines()))[1:]


@cache
def paper_sets() -> dict[str, PaperSet]:
    return {
        record[0]: PaperSet._make([*record[:2], *map(int, record[2:7]), *record[7:]])
        for record in _records("paper_sets.csv")
    }

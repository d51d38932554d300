"""Run a plan's cells. Each result is saved as it arrives, so that an interrupted run resumes."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from hilad.evaluation.datasets import Folder, load_classes, load_paper_set
from hilad.evaluation.grid import run_grid
from hilad.evaluation.labelled import Labelled, Supply
from hilad.evaluation.outputs import make_folder, write_bytes
from hilad.evaluation.reproduction import angles, curves, diversity, drift, rule_quality
from hilad.evaluation.reproduction.plan import Cell
from hilad.evaluation.reproduction.section import Measured, Section
from hilad.evaluation.summary import grouped

EXPERIMENTS = {
    "batch": curves.BATCH,
    "stream": curves.STREAM,
    "drift": drift.DRIFT,
    "angles": angles.ANGLES,
    "diversity": diversity.DIVERSITY,
    "rules": rule_quality.RULES,
}


class Reproduction:
    def __init__(self, cells: Sequence[Cell], folder: Path) -> None:
        self._cells = cells
        self._folder = folder / "runs" / version("hilad")  # another release may rank differently
        make_folder(self._folder)
        self._results = {cell: found for cell in cells if (found := self._saved(cell))}

    @property
    def pending(self) -> list[Cell]:
        return [cell for cell in self._cells if cell not in self._results]

    def run(
        self, data_dir: Folder, executor: Executor | None, progress: Callable[[int], object]
    ) -> None:
        cells = self.pending
        supplies = {
            name: _load(name, group, data_dir).supply(packed=executor is not None)
            for name, group in grouped(cells, lambda cell: cell.dataset).items()
        }
        tasks = [partial(_measure, cell, supplies[cell.dataset]) for cell in cells]
        for position, measured in run_grid(tasks, executor):
            write_bytes(self._path(cells[position]), gzip.compress(json.dumps(measured).encode()))
            self._results[cells[position]] = measured
            progress(1)

    def sections(self) -> list[Section]:
        cells = grouped(self._cells, lambda cell: cell.experiment)
        return [
            section
            for name, experiment in EXPERIMENTS.items()
            if name in cells
            for section in experiment.sections([(c, self._results[c]) for c in cells[name]])
        ]

    def _path(self, cell: Cell) -> Path:
        terms = hashlib.sha256(repr(cell.protocol).encode()).hexdigest()[:12]
        name = f"{cell.experiment}-{cell.dataset}-{cell.protocol.method}-{terms}"
        return self._folder / f"{name}.json.gz"

    def _saved(self, cell: Cell) -> Measured | None:
        try:
            measured: Measured = json.loads(gzip.decompress(self._path(cell).read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):  # missing or damaged: run it again
            return None
        return measured


def _load(name: str, cells: Sequence[Cell], data_dir: Folder) -> Labelled:
    data = load_paper_set(name, data_dir)
    if any(cell.experiment == "diversity" for cell in cells):
        return replace(data, classes=load_classes(name, data_dir))
    return data


def _measure(cell: Cell, supply: Supply) -> Measured:
    return EXPERIMENTS[cell.experiment].measure(supply(), cell.protocol)

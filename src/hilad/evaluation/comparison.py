"""Several methods, on several data sets, over several seeds."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hilad.errors import InputError, SettingsError
from hilad.evaluation.analyst import simulate
from hilad.evaluation.datasets import Folder, load_paper_set
from hilad.evaluation.demo import demo_table
from hilad.evaluation.facts import paper_sets
from hilad.evaluation.grid import run_grid
from hilad.evaluation.labelled import Labelled, Supply, labelled
from hilad.evaluation.protocol import BUDGET, WINDOW, Protocol
from hilad.evaluation.run import Run
from hilad.io import read_rows
from hilad.io.parquet_dataset import names_many, plain_name
from hilad.learners.registry import WITH_ENSEMBLE
from hilad.session.settings import whole_number
from hilad.table import ReadOptions

DEMO_METHODS = ("bayes", "hilad", "online", "unsupervised")
DEMO_SEEDS = 10


@dataclass(frozen=True, kw_only=True)
class Sources:
    """How to turn a name or a path into labelled data."""

    label: str
    anomaly: str | None
    reading: ReadOptions
    scores: Path | None
    downsample: float | None
    data_dir: Folder
    incident: str | None = None

    def load(self, given: Sequence[str]) -> list[Labelled]:
        """With nothing given: the file of scores, if there is one, or else the demo table."""
        sources = [s for name in given for s in (paper_sets() if name == "paper" else [name])]
        if self.scores and len(sources) > 1:
            raise SettingsError("--scores belongs to one table; give a single data set with it")
        loaded: dict[str, Labelled] = {}
        for source in dict.fromkeys(sources or [str(self.scores or "demo")]):
            data = self._load(source, self.scores if sources else None)
            name, copy = data.name, 1
            while name in loaded:  # files of the same name, in different folders
                name = f"{data.name}-{(copy := copy + 1)}"
            data = replace(data, name=name)
            loaded[name] = data if self.downsample is None else data.downsampled(self.downsample)
        return list(loaded.values())

    def _load(self, source: str, scores: Path | None) -> Labelled:
        if self.incident and source in (*paper_sets(), "demo"):
            raise SettingsError(f"{source} has no incidents; leave out --incident")
        if source in paper_sets():
            data = replace(load_paper_set(source, self.data_dir), reading=self.reading)
        elif source == "demo":
            demo = demo_table()
            data = Labelled("demo", read_rows(demo.table), demo.truth, self.reading)
        else:
            name = _name_of(source)
            data = labelled(name, source, self.label, self.anomaly, self.reading, self.incident)
        return data.scored_by(scores, self.reading, self.label, self.incident) if scores else data


def _name_of(path: str) -> str:
    if names_many(path):
        return plain_name(Path(path)).name
    if Path(path).suffix or Path(path).exists():
        return Path(path.removesuffix(".gz")).stem
    raise InputError(
        f"there is no file or data set {path!r}; give a file's path, or one of: "
        f"paper, demo, {', '.join(paper_sets())}"
    )


@dataclass(frozen=True, kw_only=True)
class Comparison:
    methods: Sequence[str]
    seeds: int
    budget: int | Literal["paper"] | None
    ensemble: str | None
    precomputed: bool
    stream: bool
    window: int | None
    terms: dict[str, Any]
    """The other fields of `Protocol`."""

    def __post_init__(self) -> None:
        whole_number("the number of seeds", self.seeds, least=1)
        if self.precomputed and self.ensemble not in (None, "precomputed"):
            raise SettingsError("--scores is an ensemble of its own; leave out --ensemble")
        # Before any data are read or downloaded.
        self._protocols(self.budget if isinstance(self.budget, int) else BUDGET, self.window)

    def protocols(self, data: Labelled) -> list[Protocol]:
        budget, window = self.budget, self.window
        if budget is None:
            budget = (self.stream and data.paper_budget) or BUDGET
        elif budget == "paper":
            if data.paper_budget is None:
                raise SettingsError(f"the paper has no budget for {data.name}; give a number")
            budget = data.paper_budget
        if self.stream and window is None:
            window = data.window or WINDOW
        return self._protocols(budget, window)

    def _protocols(self, budget: int, window: int | None) -> list[Protocol]:
        ensemble = "precomputed" if self.precomputed else self.ensemble or "iforest"
        methods = dict.fromkeys(self.methods or ["bayes" if ensemble == "iforest" else "hilad"])
        # Methods with a model of their own keep it. If none can use --ensemble, that is refused.
        usable = self.precomputed or any(method in WITH_ENSEMBLE for method in methods)
        return [
            Protocol(
                method=method,
                seed=seed,
                budget=budget,
                window=window,
                ensemble="iforest" if usable and method not in WITH_ENSEMBLE else ensemble,
                **self.terms,
            )
            for method in methods
            for seed in range(self.seeds)
        ]


def run_all(
    plan: Sequence[tuple[Labelled, Protocol]],
    executor: Executor | None,
    progress: Callable[[int], object],
    *,
    scores: bool,
) -> list[Run]:
    """The plan's runs, in its order. `progress` is told of the budget as it is spent."""
    if executor is None:
        return [_followed(data, protocol, progress, scores) for data, protocol in plan]
    packed = {data: data.supply(packed=True) for data in dict(plan)}
    tasks = [partial(_supplied, packed[data], protocol, scores) for data, protocol in plan]
    runs = {}
    for position, run in run_grid(tasks, executor):
        runs[position] = run
        progress(run.budget)
    return [runs[position] for position in range(len(plan))]


def _followed(
    data: Labelled, protocol: Protocol, progress: Callable[[int], object], scores: bool
) -> Run:
    run = simulate(data, protocol, lambda _, ids: progress(len(ids)), scores=scores)
    progress(run.budget - len(run.queried))
    return run


def _supplied(supply: Supply, protocol: Protocol, scores: bool) -> Run:
    return simulate(supply(), protocol, scores=scores)

"""One method's runs on one data set, taken together, and the table of such summaries."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hilad.compute import Floats
from hilad.evaluation.run import Run

T = TypeVar("T")
K = TypeVar("K")

CHECKPOINTS = (10, 25, 50, 100, 200, 1000, 10_000)


def margin_of_error(values: ArrayLike) -> Floats:
    """Half of Student's 95% interval for the mean of two or more seeds, along the first axis."""
    from scipy.special import stdtrit  # slow to import, and a single seed has no use for it

    runs = np.asarray(values, np.float64)
    return np.asarray(stdtrit(len(runs) - 1, 0.975) * runs.std(axis=0, ddof=1) / len(runs) ** 0.5)


def with_interval(values: Sequence[float] | Floats, sign: str = "") -> str:
    mean = f"{np.mean(values):{sign}.1f}"
    return mean if len(values) == 1 else f"{mean} ± {margin_of_error(values):4.1f}"


@dataclass(frozen=True)
class Summary:
    label: str
    runs: list[Run]

    @property
    def first(self) -> Run:
        """For what all the runs share: the data set, the budget and the settings."""
        return self.runs[0]

    @cached_property
    def rates(self) -> Floats:
        """Shape (seeds, budget)."""
        return np.array([run.discovery_rate for run in self.runs])

    @property
    def areas(self) -> list[float]:
        return [run.area for run in self.runs]

    @property
    def area(self) -> float:
        return float(np.mean(self.areas))

    def rate(self, queries: int) -> float:
        return float(self.rates[:, queries - 1].mean())

    def found(self, queries: int) -> str:
        """The rate with its interval, or nothing if that is beyond the budget."""
        within = queries <= self.first.budget
        return with_interval(self.rates[:, queries - 1]) if within else ""

    def drifts(self) -> dict[int, float]:
        """The queries made before each window that drifted, and the share of seeds that saw it.

        The surest come first.
        """
        seen = Counter(w.queries for run in self.runs for w in run.windows if w.drifted)
        return {queries: count / len(self.runs) for queries, count in seen.most_common()}


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def summarise(runs: Iterable[Run]) -> list[Summary]:
    groups = grouped(runs, lambda run: (run.dataset, run.method, run.settings["ensemble"]))
    return [
        Summary(method if ensemble == "iforest" else f"{method} ({ensemble})", group)
        for (_, method, ensemble), group in groups.items()
    ]


def by_dataset(summaries: Iterable[Summary]) -> dict[str, list[Summary]]:
    return grouped(summaries, lambda summary: summary.first.dataset)


class Listing(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, records: Sequence[dict[str, str]]) -> "Listing":
        header = list(dict.fromkeys(name for record in records for name in record))
        return cls(header, [[record.get(name, "") for name in header] for record in records])


def summary_table(summaries: Sequence[Summary]) -> Listing:
    """The rate at a few budgets, the area and the time; then each method's mean area."""
    budgets = {summary.first.budget for summary in summaries}
    checkpoints = [queries for queries in CHECKPOINTS if queries < max(budgets)][-3:]
    records = [_record(summary, checkpoints, len(budgets) > 1) for summary in summaries]
    if len(by_dataset(summaries)) > 1:
        area = _area_heading(summaries[0].first)
        for label in dict.fromkeys(summary.label for summary in summaries):
            areas = np.mean([each.areas for each in summaries if each.label == label], axis=0)
            records.append({"data set": "mean", "method": label, area: with_interval(areas)})
    return Listing.of(records)


def _area_heading(run: Run) -> str:
    return "incident area" if run.incidents else "area"


def _record(summary: Summary, checkpoints: list[int], budgets_differ: bool) -> dict[str, str]:
    run = summary.first
    record = {"data set": run.dataset, "method": summary.label, run.unit: f"{run.sought:,}"}
    if budgets_differ:
        record["budget"] = f"{run.budget:,}"
    for queries in checkpoints:
        record[f"@{queries}"] = f"{summary.rate(queries):.1f}" if queries <= run.budget else ""
    if run.stream_queries:
        record["@stream end"] = summary.found(run.stream_queries)
    record["@budget" if budgets_differ else f"@{run.budget}"] = summary.found(run.budget)
    seconds = np.median([each.seconds for each in summary.runs])
    return record | {_area_heading(run): with_interval(summary.areas), "seconds": f"{seconds:.2f}"}

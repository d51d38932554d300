"""What an experiment gives to the report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from hilad.evaluation.facts import published_curves
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.protocol import Protocol
from hilad.evaluation.reproduction.plan import Cell
from hilad.evaluation.run import Run
from hilad.evaluation.summary import Listing, Summary, grouped

FORMATS = ("png", "pdf")

Measured = dict[str, Any]  # plain values, as JSON holds them
Results = Sequence[tuple[Cell, Measured]]


class Finding(NamedTuple):
    claim: str
    held: bool | None  # None: the runs cannot tell
    evidence: str


@dataclass(frozen=True, kw_only=True)
class Section:
    name: str  # of its files
    title: str
    text: str
    figure: dict[str, bytes]
    listing: Listing
    data: pa.Table
    findings: list[Finding] = field(default_factory=list)


class Experiment(NamedTuple):
    measure: Callable[[Labelled, Protocol], Measured]
    sections: Callable[[Results], list[Section]]


def by_variant(results: Results) -> dict[tuple[str, str], list[Measured]]:
    """The seeds' results, by data set and variant."""
    groups = grouped(results, lambda result: (result[0].dataset, result[0].variant))
    return {key: [measured for _, measured in group] for key, group in groups.items()}


def summaries_of(results: Results) -> list[Summary]:
    """For results that each hold a run."""
    return [
        Summary(variant, [Run.from_dict(measured) for measured in seeds])
        for (_, variant), seeds in by_variant(results).items()
    ]


def published_curve(summary: Summary) -> dict[int, float]:
    """The percent found at some budgets, or nothing if the paper has no such curve."""
    return published_curves().get((mode_of(summary), summary.first.dataset, summary.label), {})


def mode_of(summary: Summary) -> str:
    return "stream" if summary.first.stream_queries else "batch"


def tally(claim: str, cases: Iterable[tuple[bool | None, str]]) -> list[Finding]:
    """A claim holds if it does in every case, and fails with any one. No cases, no finding."""
    outcomes = grouped(cases, lambda case: case[0])
    if not outcomes:
        return []
    evidence = f"Holds in {len(outcomes.get(True, ()))} of {sum(map(len, outcomes.values()))} cases"
    for outcome, words in ((False, "not"), (None, "undecided")):
        if outcome in outcomes:
            evidence += f"; {words} in: {'; '.join(text for _, text in outcomes[outcome])}"
    held = next(outcome for outcome in (False, None, True) if outcome in outcomes)
    return [Finding(claim, held, f"{evidence}.")]

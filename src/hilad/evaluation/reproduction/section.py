"""What an experiment gives to the report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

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
    held: bool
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


def tally(claim: str, cases: Iterable[tuple[bool, str]]) -> list[Finding]:
    """A claim holds if it does in every case. With no cases there is no finding."""
    outcomes = list(cases)
    misses = [text for held, text in outcomes if not held]
    evidence = f"Holds in {len(outcomes) - len(misses)} of {len(outcomes)} cases"
    evidence += f"; not in: {'; '.join(misses)}." if misses else "."
    return [Finding(claim, not misses, evidence)] if outcomes else []

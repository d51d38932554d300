"""Where reviewers disagree, and how often a blind second verdict agrees with the first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hilad.session.events import Labelled
from hilad.session.labels import Labels, Verdict
from hilad.verdicts import word


@dataclass(frozen=True)
class Disagreement:
    ids: list[int]  # the row that was judged, and those that the same answers cover
    verdicts: list[Verdict]  # each reviewer's latest; the last stands

    @property
    def id(self) -> int:
        return self.ids[0]

    def __str__(self) -> str:
        return ", ".join(f"{v.who} says {word(v.anomaly)}" for v in self.verdicts)


def opinions(history: list[Verdict]) -> list[Verdict]:
    """Each reviewer's latest verdict on a row, since it was last settled."""
    latest: dict[str, Verdict] = {}
    for verdict in history:
        latest = {} if verdict.settles else {w: v for w, v in latest.items() if w != verdict.who}
        latest[verdict.who] = verdict
    return list(latest.values())


def disagreements(labels: Labels) -> list[Disagreement]:
    found: dict[object, Disagreement] = {}
    for row in labels.contested:
        given = opinions(labels.history(row))
        if len({verdict.anomaly for verdict in given}) > 1:
            answers = tuple(verdict.answer for verdict in given)
            found.setdefault(answers, Disagreement([], given)).ids.append(row)
    return list(found.values())


@dataclass(frozen=True)
class Agreement:
    """Rows by their first verdict and their blind second one, as those were given."""

    both_anomaly: int
    only_first: int  # called it an anomaly
    only_second: int
    both_nominal: int

    @property
    def rows(self) -> int:
        return self.both_anomaly + self.only_first + self.only_second + self.both_nominal

    @property
    def share(self) -> float:
        return (self.both_anomaly + self.both_nominal) / self.rows

    @property
    def kappa(self) -> float | None:
        """Cohen's. It is undefined while all verdicts are the same."""
        first = (self.both_anomaly + self.only_first) / self.rows
        second = (self.both_anomaly + self.only_second) / self.rows
        chance = first * second + (1 - first) * (1 - second)
        return None if chance == 1 else (self.share - chance) / (1 - chance)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"rows": self.rows, "share": self.share, "kappa": self.kappa}

    def __str__(self) -> str:
        kappa = "undefined, as all verdicts are alike"
        if self.kappa is not None:
            kappa = f"{self.kappa:.2f}"
        agreed = f"{self.both_anomaly + self.both_nominal:,} of {self.rows:,}"
        return (
            f"Blind second verdicts that agree with the first: {agreed} ({self.share:.0%}). "
            f"Cohen's kappa is {kappa}."
        )


def agreement(labels: Labels) -> Agreement | None:
    pairs = Counter(_pairs(labels))
    cells = (pairs[first, second] for first in (True, False) for second in (True, False))
    return Agreement(*cells) if pairs else None


def _pairs(labels: Labels) -> Iterator[tuple[bool, bool]]:
    steps = (step for step in labels.actions.values() if isinstance(step, Labelled))
    for row in {row for step in steps for row in step.blind}:
        history = labels.history(row)
        second = next(verdict for verdict in history if verdict.blind)
        earlier = [v for v in history if v.action < second.action and v.who != second.who]
        if earlier:  # or else the first was taken back
            yield earlier[-1].anomaly, second.anomaly

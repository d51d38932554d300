"""How well the rules learned so far pick out the anomalies of the whole table."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hilad.evaluation.analyst import simulate
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.outputs import columns_table
from hilad.evaluation.plots import panels, pens_for
from hilad.evaluation.protocol import Protocol
from hilad.evaluation.reproduction.section import (
    FORMATS,
    Experiment,
    Finding,
    Measured,
    Results,
    Section,
)
from hilad.evaluation.summary import Listing, grouped
from hilad.session import Session

LABELS_BETWEEN = 20
MEASURES = ("precision", "recall", "f1", "rules", "rule_length")
SIMILAR_F1 = 0.05

Checkpoint = dict[str, Any]


def measure(data: Labelled, protocol: Protocol) -> Measured:
    """Checkpoints with no rules are left out. The paper's two kinds go with its own learner."""
    kinds = ("interpretable", "bayesian", "best") if protocol.method == "hilad" else ("best",)
    checkpoints: list[Checkpoint] = []

    def check(session: Session, _: list[int]) -> None:
        labels = len(session.labels)
        for kind in () if labels % LABELS_BETWEEN else kinds:
            if rules := session.rules(kind):
                flagged = np.any([rule.matches(session.table) for rule in rules], axis=0)
                right, matched = int(np.sum(flagged & data.truth)), int(flagged.sum())
                checkpoints.append(
                    {
                        "kind": kind,
                        "labels": labels,
                        "precision": right / max(matched, 1),
                        "recall": right / data.anomalies,
                        "f1": 2 * right / (matched + data.anomalies),
                        "rules": len(rules),
                        "rule_length": sum(len(rule.conditions) for rule in rules) / len(rules),
                    }
                )

    simulate(data, protocol, check, scores=False)
    return {"checkpoints": checkpoints}


def sections(results: Results) -> list[Section]:
    points = [
        {"dataset": cell.dataset, "method": cell.variant, "seed": cell.protocol.seed} | point
        for cell, measured in results
        for point in measured["checkpoints"]
    ]
    means = {label: _means(group) for label, group in grouped(points, _label).items()}
    records = [
        {"rules from": label} | {name.replace("_", " "): f"{mean[name]:.2f}" for name in MEASURES}
        for label, mean in means.items()
    ]
    pens = pens_for(means)

    def draw(axes: Axes, of_dataset: list[Checkpoint]) -> None:
        for label, group in grouped(of_dataset, _label).items():
            steps = sorted(grouped(group, lambda point: int(point["labels"])).items())
            f1 = [np.mean([point["f1"] for point in seeds]) for _, seeds in steps]
            axes.plot([labels for labels, _ in steps], f1, label=label, **pens[label])
        axes.set(xlim=(0, None), ylim=(0, 1.02))

    by_name = grouped(points, lambda point: str(point["dataset"]))
    return [
        Section(
            name="rules",
            title="Rule quality",
            text=f"Rules are built after every {LABELS_BETWEEN} labels and judged on the whole "
            "table. Interpretable descriptions and Bayesian rule sets are the paper's; best is "
            "what rules() gives. The table averages over checkpoints, then over data sets.",
            figure=panels(by_name, draw, "Labels", "F1 on the whole table", FORMATS),
            listing=Listing.of(records),
            data=columns_table({name: [point[name] for point in points] for name in points[0]}),
            findings=_findings(means.get("hilad, interpretable"), means.get("hilad, bayesian")),
        )
    ]


def _label(point: Checkpoint) -> str:
    return f"{point['method']}, {point['kind']}"


def _means(points: list[Checkpoint]) -> dict[str, float]:
    groups = grouped(points, lambda point: point["dataset"]).values()
    return {
        name: float(np.mean([np.mean([point[name] for point in group]) for group in groups]))
        for name in MEASURES
    }


def _findings(ours: dict[str, float] | None, other: dict[str, float] | None) -> list[Finding]:
    if not (ours and other):
        return []
    claims = {
        "f1": (f"a similar F1 (within {SIMILAR_F1})", abs(ours["f1"] - other["f1"]) <= SIMILAR_F1),
        "rule_length": ("shorter rules", ours["rule_length"] < other["rule_length"]),
        "recall": ("higher recall", ours["recall"] > other["recall"]),
        "precision": ("lower precision", ours["precision"] < other["precision"]),
    }
    return [
        Finding(
            f"Against Bayesian rule sets, interpretable descriptions have {what}.",
            held,
            f"{ours[name]:.2f} against {other[name]:.2f}.",
        )
        for name, (what, held) in claims.items()
    ]


RULES = Experiment(measure, sections)

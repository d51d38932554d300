"""How many of the original classes a batch of three queries shows the analyst."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from hilad.compute import Floats
from hilad.evaluation.analyst import simulate
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.outputs import columns_table
from hilad.evaluation.plots import INK, panels, pens_for
from hilad.evaluation.protocol import Protocol
from hilad.evaluation.reproduction.plan import DIVERSITY_BATCHES
from hilad.evaluation.reproduction.section import (
    FORMATS,
    Experiment,
    Finding,
    Measured,
    Results,
    Section,
    by_variant,
)
from hilad.evaluation.summary import Listing, grouped

TOLERANCE = 2.0  # points of area


def measure(data: Labelled, protocol: Protocol) -> Measured:
    classes, counts = np.asarray(data.classes), []
    run = simulate(
        data, protocol, lambda _, ids: counts.append(len(set(classes[ids]))), scores=False
    )
    return {"classes": counts[:DIVERSITY_BATCHES], "area": run.area}


def sections(results: Results) -> list[Section]:
    groups = by_variant(results)
    classes = {key: np.mean([m["classes"] for m in seeds], axis=0) for key, seeds in groups.items()}
    records, means, gains = [], {}, {}
    for variant, keys in grouped(groups, lambda key: key[1]).items():
        shown = {name: classes[name, variant].mean() for name, _ in keys}
        area = np.mean([measured["area"] for key in keys for measured in groups[key]])
        means[variant] = float(np.mean(list(shown.values()))), float(area)
        record = {"batches of 3": variant, "seeds": str(len(groups[keys[0]]))}
        record |= {name: f"{count:.2f}" for name, count in shown.items()}
        records.append(record | {"mean": f"{means[variant][0]:.3f}", "mean area": f"{area:.1f}"})
    for (name, variant), counts in classes.items():
        method, _, query = variant.partition(": ")
        if query != "diverse":
            gain = np.cumsum(classes[name, f"{method}: diverse"] - counts)
            gains[name, f"{method}, over {query}"] = gain / np.arange(1, len(gain) + 1)
    pens = pens_for(label for _, label in gains)

    def draw(axes: Axes, lines: list[tuple[tuple[str, str], Floats]]) -> None:
        axes.axhline(0, color=INK, linewidth=0.7)
        for (_, label), gain in lines:
            axes.plot(np.arange(1, len(gain) + 1), gain, label=label, linewidth=1.2, **pens[label])

    tables = [
        columns_table({"dataset": n, "variant": v, "batch": range(1, len(c) + 1), "classes": c})
        for (n, v), c in classes.items()
    ]
    by_name = grouped(gains.items(), lambda line: line[0][0])
    return [
        Section(
            name="diversity",
            title="Class diversity",
            text="Distinct original classes in a batch of three, nominal classes included, over "
            "the first 100 batches. The figure shows the running mean of what description-diverse "
            "batches gain over each other strategy.",
            figure=panels(by_name, draw, "Batches", "More classes per batch", FORMATS),
            listing=Listing.of(records),
            data=pa.concat_tables(tables),
            findings=_findings(means),
        )
    ]


def _findings(means: dict[str, tuple[float, float]]) -> list[Finding]:
    findings = []
    for variant, (classes, area) in means.items():
        method, _, query = variant.partition(": ")
        if query in ("top", "top-random"):
            diverse, diverse_area = means[f"{method}: diverse"]
            findings.append(
                Finding(
                    f"With {method}, diverse batches show more classes than {query} batches, "
                    f"and lose at most {TOLERANCE:g} points of area.",
                    diverse > classes and diverse_area >= area - TOLERANCE,
                    f"{diverse:.3f} classes against {classes:.3f}; "
                    f"area {diverse_area:.1f} against {area:.1f}.",
                )
            )
    return findings


DIVERSITY = Experiment(measure, sections)

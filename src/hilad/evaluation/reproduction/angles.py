"""The angle between each row's leaf vector and the uniform weights."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from hilad.evaluation.labelled import Labelled
from hilad.evaluation.outputs import columns_table
from hilad.evaluation.plots import BLUE, RED, panels
from hilad.evaluation.protocol import Protocol
from hilad.evaluation.reproduction.section import (
    FORMATS,
    Experiment,
    Measured,
    Results,
    Section,
    tally,
)
from hilad.evaluation.summary import Listing
from hilad.session import Session

BINS = 50


def measure(data: Labelled, protocol: Protocol) -> Measured:
    session = Session(data.rows, method=protocol.method, seed=protocol.seed)
    # The learner's own scores are the cosines; the session's would lift wild rows above them.
    angles = np.degrees(np.arccos(session.evidence().learner.scores()))
    anomalies, nominals = angles[data.truth], np.sort(angles[~data.truth])
    edges = np.histogram_bin_edges(angles, BINS)
    return {
        "edges": edges.tolist(),
        "anomaly": np.histogram(anomalies, edges, density=True)[0].tolist(),
        "nominal": np.histogram(nominals, edges, density=True)[0].tolist(),
        "medians": [float(np.median(anomalies)), float(np.median(nominals))],
        "smaller": float(1 - np.searchsorted(nominals, anomalies, "right").mean() / len(nominals)),
    }


def sections(results: Results) -> list[Section]:
    by_name = {cell.dataset: measured for cell, measured in results}
    records, tables = [], []
    for name, measured in by_name.items():
        anomaly, nominal = measured["medians"]
        records.append(
            {
                "data set": name,
                "median, anomalies": f"{anomaly:.2f}°",
                "median, nominals": f"{nominal:.2f}°",
                "pairs with the anomaly at the smaller angle": f"{measured['smaller']:.1%}",
            }
        )
        bins = {"dataset": name, "from": measured["edges"][:-1], "to": measured["edges"][1:]}
        densities = {f"{kind}_density": measured[kind] for kind in ("anomaly", "nominal")}
        tables.append(columns_table(bins | densities))
    cases = [(m["medians"][0] < m["medians"][1], name) for name, m in by_name.items()]
    return [
        Section(
            name="angles",
            title="Angles",
            text="The angle between the uniform weights and each row's vector of leaves, for one "
            "isolation forest. Where anomalies lie at smaller angles, uniform weights are a good "
            "prior.",
            figure=panels(by_name, _draw, "Angle (degrees)", "Density", FORMATS),
            listing=Listing.of(records),
            data=pa.concat_tables(tables),
            findings=tally("Anomalies lie at smaller angles to the uniform weights.", cases),
        )
    ]


def _draw(axes: Axes, measured: Measured) -> None:
    for kind, colour in (("nominal", BLUE), ("anomaly", RED)):
        axes.stairs(
            measured[kind], measured["edges"], fill=True, color=colour, alpha=0.5, label=kind
        )
    axes.locator_params(axis="x", integer=False, nbins=4)


ANGLES = Experiment(measure, sections)

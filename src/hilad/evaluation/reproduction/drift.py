"""Trees replaced in each window, with no labels."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from hilad.evaluation.facts import published_drift
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.outputs import columns_table
from hilad.evaluation.plots import BLUE, INK, RING, panels
from hilad.evaluation.protocol import Protocol
from hilad.evaluation.reproduction.plan import DRIFTING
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

REPEATEDLY = 3  # alarms


def measure(data: Labelled, protocol: Protocol) -> Measured:
    session = Session(method=protocol.method, seed=protocol.seed, window=protocol.window)
    tested = (session.add(data.rows).windows + session.flush().windows)[1:]
    trees = [len(w.trees) for w in tested]
    # The paper's alarm is its KL test alone, which shows in the trees that it replaces.
    return {"trees": trees, "drifted": [count > 0 for count in trees]}


def sections(results: Results) -> list[Section]:
    records, tables, cases, series = [], [], [], {}
    for cell, measured in results:
        name, alarms = cell.dataset, sum(measured["drifted"])
        ours, theirs = series[name] = measured["trees"], published_drift()[name]
        records.append(
            {
                "data set": name,
                "windows tested": str(len(ours)),
                "alarms": str(alarms),
                "published": str(np.count_nonzero(theirs)),
                "published, without the last window": str(np.count_nonzero(theirs[:-1])),
            }
        )
        windows = {"dataset": name, "window": range(1, len(ours) + 1)}
        counts = {"drifted": measured["drifted"], "trees": ours, "published_trees": theirs}
        tables.append(columns_table(windows | counts))
        held = alarms >= REPEATEDLY if name in DRIFTING else alarms <= len(ours) / 4
        cases.append((held, f"{name} ({alarms} alarms in {len(ours)} windows)"))
    claim = (
        f"Covtype, Electricity and Weather drift {REPEATEDLY} times or more, "
        "and the others in at most a quarter of their windows."
    )
    return [
        Section(
            name="drift",
            title="Drift",
            text="Trees replaced by the KL test in each window, in one run with no labels. The "
            "published test nearly always raises a false alarm on the short last window; ours "
            "allows for a window's length.",
            figure=panels(series, _draw, "Window", "Trees replaced, of 100", FORMATS),
            listing=Listing.of(records),
            data=pa.concat_tables(tables),
            findings=tally(claim, cases),
        )
    ]


def _draw(axes: Axes, series: tuple[list[int], list[int]]) -> None:
    ours, theirs = series
    windows = np.arange(1, len(ours) + 1)
    axes.bar(windows, ours, color=BLUE, label="ours")
    axes.plot(windows, theirs, color=INK, label="published", **RING)
    axes.set(xlim=(0.4, len(ours) + 0.6), ylim=(0, 103))


DRIFT = Experiment(measure, sections)

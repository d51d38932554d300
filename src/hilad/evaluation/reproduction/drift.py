"""The trees that each KL test flags, window by window, with no labels."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from hilad.compute import Ints
from hilad.evaluation.facts import published_drift
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.outputs import columns_table
from hilad.evaluation.plots import INK, RING, panels, pens_for
from hilad.evaluation.protocol import Protocol
from hilad.evaluation.reproduction.plan import DRIFTING, KL_TESTS, RELEASED
from hilad.evaluation.reproduction.section import (
    FORMATS,
    Experiment,
    Finding,
    Measured,
    Results,
    Section,
    by_variant,
    tally,
)
from hilad.evaluation.summary import Listing
from hilad.session import Session

REPEATEDLY = 3  # alarms
TOLERANCE = 0.1  # of a data set's windows

Flagged = dict[str, Ints]  # by test, the number of trees as (seeds, windows)


def measure(data: Labelled, protocol: Protocol) -> Measured:
    session = Session(
        method=protocol.method, seed=protocol.seed, window=protocol.window, drift=protocol.drift
    )
    tested = (session.add(data.rows).windows + session.flush().windows)[1:]
    return {"trees": [window.drift.flagged for window in tested]}


def sections(results: Results) -> list[Section]:
    flagged: dict[str, Flagged] = {}
    for (name, test), seeds in by_variant(results).items():
        flagged.setdefault(name, {})[test] = np.array([measured["trees"] for measured in seeds])
    pens = pens_for(KL_TESTS)

    def draw(axes: Axes, name: str) -> None:
        published = published_drift()[name]
        windows = np.arange(1, len(published) + 1)
        for shift, (test, trees) in zip((-0.2, 0.2), flagged[name].items(), strict=True):
            colour = pens[test]["color"]
            axes.bar(windows + shift, trees.mean(axis=0), 0.4, color=colour, label=test)
        axes.plot(windows, published, color=INK, label="published", clip_on=False, **RING)
        axes.set(xlim=(0.4, len(windows) + 0.6), ylim=(0, 103))

    names = {name: name for name in flagged}
    return [
        Section(
            name="drift",
            title="Drift",
            text="Ten flagged trees make an alarm. kl-released is the authors' test, which gave "
            "the published counts in a single run: it sees each window's later half alone, and "
            "takes a short last window for drift. kl, this package's default, sees every row and "
            "allows for a window's length. The table gives the mean number of alarms, with the "
            "range over seeds; the bars are means too.",
            figure=panels(names, draw, "Window", "Trees flagged, of 100", FORMATS),
            listing=Listing.of([_record(name, tests) for name, tests in flagged.items()]),
            data=pa.concat_tables(_data(name, tests) for name, tests in flagged.items()),
            findings=_findings(flagged),
        )
    ]


def _alarms(trees: Ints) -> Ints:
    return np.asarray(np.count_nonzero(trees, axis=-1))


def _record(name: str, tests: Flagged) -> dict[str, str]:
    published = np.array(published_drift()[name])
    record = {"data set": name, "seeds": str(len(tests[RELEASED]))}
    record["windows tested"] = str(len(published))
    for span, windows in {"": slice(None), ", without the last window": slice(-1)}.items():
        record[f"published{span}"] = str(_alarms(published[windows]))
        for test, trees in tests.items():
            alarms = _alarms(trees[:, windows])
            extent = f" ({alarms.min()} to {alarms.max()})" if np.ptp(alarms) else ""
            record[f"{test}{span}"] = f"{alarms.mean():.1f}{extent}"
    return record


def _data(name: str, tests: Flagged) -> pa.Table:
    published = published_drift()[name]
    windows = {"window": range(1, len(published) + 1), "published_trees": published}
    return pa.concat_tables(
        columns_table({"dataset": name, "test": test, "seed": seed, **windows, "trees": trees})
        for test, seeds in tests.items()
        for seed, trees in enumerate(seeds)
    )


def _findings(flagged: dict[str, Flagged]) -> list[Finding]:
    counts, patterns = [], []
    for name, tests in flagged.items():
        published = np.array(published_drift()[name])
        theirs, windows = _alarms(published), len(published)
        released, ours = (float(_alarms(tests[test]).mean()) for test in KL_TESTS)
        near = abs(released - int(theirs)) <= max(1, TOLERANCE * windows)
        counts.append((near, f"{name} ({released:.1f} against {theirs})"))
        held = ours >= REPEATEDLY if name in DRIFTING else ours <= windows / 4
        patterns.append((held, f"{name} ({ours:.1f} alarms in {windows} windows)"))
    return tally(
        f"{RELEASED} raises the published number of alarms, "
        f"to within one or {TOLERANCE:.0%} of the windows.",
        counts,
    ) + tally(
        f"By kl, Covtype, Electricity and Weather drift {REPEATEDLY} times or more, "
        "and the others in at most a quarter of their windows.",
        patterns,
    )


DRIFT = Experiment(measure, sections)

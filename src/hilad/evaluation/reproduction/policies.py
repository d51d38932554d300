"""Whether replacing trees by KL divergence finds the most, as the paper claims."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from hilad.compute import Floats
from hilad.evaluation.outputs import columns_table
from hilad.evaluation.plots import INK, panels, pens_for
from hilad.evaluation.reproduction.plan import DRIFTING, KL_TESTS, RELEASED, RIVAL_POLICIES
from hilad.evaluation.reproduction.section import FORMATS, Section, published_curve, tally
from hilad.evaluation.summary import Listing, Summary, grouped, margin_of_error, with_interval


class Pair(NamedTuple):
    """Two policies' runs on one data set. Runs of the same seed begin with the same forest."""

    test: str
    rival: str
    runs: Summary
    rival_runs: Summary

    @property
    def dataset(self) -> str:
        return self.runs.first.dataset

    @property
    def label(self) -> str:
        return f"{self.test} over {self.rival}"

    @property
    def leads(self) -> Floats:
        """In points of the anomalies found, as (seeds, budget)."""
        return self.runs.rates - self.rival_runs.rates

    @property
    def area_leads(self) -> Floats:
        return np.asarray(np.subtract(self.runs.areas, self.rival_runs.areas))


def is_ahead(leads: Floats) -> bool | None:
    """None if the 95% interval of the seeds' mean lead holds zero, or one seed gives none."""
    if len(leads) < 2 or abs(leads.mean()) <= margin_of_error(leads):
        return None
    return bool(leads.mean() > 0)


def sections(summaries: list[Summary]) -> list[Section]:
    runs = {(summary.first.dataset, summary.label): summary for summary in summaries}
    pairs = [
        Pair(test, rival, runs[name, f"hilad {test}"], runs[name, f"hilad {rival}"])
        for name in DRIFTING
        for test in KL_TESTS
        for rival in RIVAL_POLICIES
        if (name, f"hilad {test}") in runs
    ]
    if not pairs:
        return []
    pens = pens_for(pair.label for pair in pairs)

    def draw(axes: Axes, group: list[Pair]) -> None:
        axes.axhline(0, color=INK, linewidth=0.7)
        for pair in group:
            mean = pair.leads.mean(axis=0)
            axes.plot(np.arange(1, len(mean) + 1), mean, label=pair.label, **pens[pair.label])

    by_name = grouped(pairs, lambda pair: pair.dataset)
    return [
        Section(
            name="policies",
            title="Replacement policies",
            text="How many more points of the anomalies hilad finds with each KL test than with "
            "the other policies. Runs are paired by seed. A lead counts if its 95% interval at the "
            "end of the budget lies above zero, and is undecided if that holds zero. The "
            "intervals are not widened for the number of comparisons.",
            figure=panels(by_name, draw, "Queries", "Mean lead (points)", FORMATS),
            listing=Listing.of(list(map(_record, pairs))),
            data=pa.concat_tables(map(_data, pairs)),
            findings=[
                finding
                for test, group in grouped(pairs, lambda pair: pair.test).items()
                for finding in tally(
                    f"On drifting data, {test} finds more than both other policies.",
                    map(_case, group),
                )
            ],
        )
    ]


def _case(pair: Pair) -> tuple[bool | None, str]:
    ends = pair.leads[:, -1]
    return is_ahead(ends), f"{pair.dataset} ({with_interval(ends, '+')} over {pair.rival})"


def _record(pair: Pair) -> dict[str, str]:
    ends, budget = pair.leads[:, -1], pair.runs.first.budget
    record = {"data set": pair.dataset, "lead of": pair.label}
    record["seeds ahead"] = f"{np.count_nonzero(ends > 0)} of {len(ends)}"
    record |= {"area": with_interval(pair.area_leads, "+"), "found": with_interval(ends, "+")}
    if pair.test == RELEASED:
        ours, rival = (published_curve(runs)[budget] for runs in (pair.runs, pair.rival_runs))
        record["published"] = f"{ours - rival:+.1f}"
    return record


def _data(pair: Pair) -> pa.Table:
    names = {"dataset": pair.dataset, "test": pair.test, "rival": pair.rival}
    leads = {"lead_in_found": pair.leads[:, -1], "lead_in_area": pair.area_leads}
    return columns_table({**names, "seed": [run.seed for run in pair.runs.runs], **leads})

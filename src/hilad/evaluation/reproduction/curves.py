"""Discovery curves, in batch and on streams, beside the published ones."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from hilad.evaluation.analyst import simulate
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.outputs import columns_table
from hilad.evaluation.plots import GREY, INK, RING, Pens, draw_discovery, panels, pens_for
from hilad.evaluation.protocol import BUDGET, Protocol
from hilad.evaluation.reproduction import policies
from hilad.evaluation.reproduction.plan import VARIANTS
from hilad.evaluation.reproduction.section import (
    FORMATS,
    Experiment,
    Finding,
    Measured,
    Results,
    Section,
    mode_of,
    published_curve,
    summaries_of,
    tally,
)
from hilad.evaluation.run import area_of
from hilad.evaluation.summary import Listing, Summary, by_dataset, with_interval

TOLERANCE = 3.0  # points; one run varies by 2 to 5 with its seed
BASELINE_DASHES = {"HS-Trees": "--", "RS-Forest": "-."}


def measure(data: Labelled, protocol: Protocol) -> Measured:
    return simulate(data, protocol, scores=False).to_dict()


def batch_sections(results: Results) -> list[Section]:
    summaries = summaries_of(results)
    main = [s for s in summaries if VARIANTS["batch"][s.label].tier == "main"]
    sections = []
    if main:
        text = (
            "Percent of all anomalies found against queries, up to the paper's budget. Lines are "
            "our means over seeds, bands their 95% confidence intervals, rings the published means."
        )
        claim = "Feedback finds anomalies sooner than the unsupervised forest (by area)."
        findings = _matches(main) + _ahead(claim, main, "hilad", ["unsupervised"])
        sections.append(_beside_published("batch", "Batch discovery", text, main, findings))
    if len(main) < len(summaries):
        sections.append(_variants([s for s in summaries if s not in main or s.label == "hilad"]))
    return sections


def stream_sections(results: Results) -> list[Section]:
    summaries = summaries_of(results)
    text = (
        "Twenty queries follow each window, and the leftover budget goes to the rows retained at "
        "the stream's end. On drift, kl-released and kl replace the trees that diverged, by the "
        "authors' test and by this package's; fixed replaces the oldest fifth in every window; "
        "none keeps the first forest."
    )
    curves = _beside_published("stream", "Stream discovery", text, summaries, _matches(summaries))
    return [curves, *policies.sections(summaries)]


def _matches(summaries: Sequence[Summary]) -> list[Finding]:
    """The baseline should match its published figure; a learner may also do better."""
    findings, where = [], mode_of(summaries[0])
    for label in dict.fromkeys(summary.label for summary in summaries):
        both_ways, cases = label == "unsupervised", []
        for summary in summaries:
            if summary.label == label and (published := published_curve(summary)):
                budget = summary.first.budget
                ours, theirs = summary.rate(budget), published[budget]
                gap = abs(theirs - ours) if both_ways else theirs - ours
                said = f"{summary.first.dataset} ({ours:.1f} against {theirs:.1f})"
                cases.append((gap <= TOLERANCE, said))
        near = (
            f"within {TOLERANCE:g} points of"
            if both_ways
            else f"at most {TOLERANCE:g} points below"
        )
        findings += tally(f"{label} ({where}) ends {near} its published curve.", cases)
    return findings


def _ahead(
    claim: str, summaries: Sequence[Summary], first: str, others: list[str]
) -> list[Finding]:
    cases = []
    for name, group in by_dataset(summaries).items():
        budget = min(summary.first.budget for summary in group)
        areas = {summary.label: np.mean(_areas(summary, budget)) for summary in group}
        if {first, *others} <= areas.keys():
            rival = max(others, key=areas.__getitem__)
            said = f"{name} ({areas[first]:.1f} against {areas[rival]:.1f})"
            cases.append((bool(areas[first] > areas[rival]), said))
    return tally(claim, cases)


def _areas(summary: Summary, budget: int) -> list[float]:
    anomalies = summary.first.anomalies
    return [area_of(rates[:budget] * anomalies / 100, anomalies) for rates in summary.rates]


def _beside_published(
    name: str, title: str, text: str, summaries: Sequence[Summary], findings: list[Finding]
) -> Section:
    records = []
    for summary in summaries:
        run, published = summary.first, published_curve(summary)
        record = {"data set": run.dataset, "method": summary.label}
        record |= {"seeds": str(len(summary.runs)), "budget": f"{run.budget:,}"}
        if run.stream_queries:
            record["at stream end"] = summary.found(run.stream_queries)
        record |= {"area": with_interval(summary.areas), "found": summary.found(run.budget)}
        if published:
            gaps = {queries: summary.rate(queries) - rate for queries, rate in published.items()}
            lowest = min(gaps, key=gaps.__getitem__)
            record["published"] = f"{published[run.budget]:.1f}"
            record["difference"] = f"{gaps[run.budget]:+.1f}"
            record["lowest on the way"] = f"{gaps[lowest]:+.1f} @{lowest}"
        records.append(record)
    pens = pens_for(summary.label for summary in summaries)
    return Section(
        name=name,
        title=title,
        text=text,
        figure=panels(
            by_dataset(summaries),
            lambda axes, group: _draw_with_published(axes, group, pens),
            "Queries",
            "Anomalies found (%)",
            FORMATS,
        ),
        listing=Listing.of(records),
        data=_data(summaries),
        findings=findings,
    )


def _draw_with_published(axes: Axes, summaries: Sequence[Summary], pens: Pens) -> None:
    draw_discovery(axes, summaries, pens)
    for summary in summaries:
        if published := published_curve(summary):
            colour = pens[summary.label]["color"]
            queries, rates = zip(*published.items(), strict=True)
            axes.plot(queries, rates, color=colour, clip_on=False, zorder=4, **RING)
            axes.plot([], [], color=INK, label="published", **RING)


def _variants(summaries: Sequence[Summary]) -> Section:
    groups = by_dataset(summaries)
    groups = {
        name: group for name, group in groups.items() if [s.label for s in group] != ["hilad"]
    }
    summaries = [summary for group in groups.values() for summary in group]
    pens = pens_for(summary.label for summary in summaries)
    pens |= {name: {"color": GREY, "linestyle": dash} for name, dash in BASELINE_DASHES.items()}
    records: dict[str, dict[str, str]] = {}
    for summary in summaries:
        record = records.setdefault(summary.label, {"variant": summary.label})
        record.setdefault("seeds", str(len(summary.runs)))
        record[summary.first.dataset] = f"{np.mean(_areas(summary, BUDGET)):.1f}"

    def draw(axes: Axes, group: Sequence[Summary]) -> None:
        budget = min(summary.first.budget for summary in group)
        draw_discovery(axes, group, pens, bands=False, budget=budget)

    claim = "The uniform prior beats learning with no prior, from either start (by area)."
    no_prior = ["no prior, uniform start", "no prior, random start"]
    return Section(
        name="variants",
        title="Other variants",
        text=f"No prior, and other ensembles. The table gives the area at {BUDGET} queries.",
        figure=panels(groups, draw, "Queries", "Anomalies found (%)", FORMATS),
        listing=Listing.of(list(records.values())),
        data=_data(summaries),
        findings=_ahead(claim, summaries, "hilad", no_prior),
    )


def _data(summaries: Sequence[Summary]) -> pa.Table:
    tables = []
    for summary in summaries:
        queries, published = range(1, summary.first.budget + 1), published_curve(summary)
        names = {"dataset": summary.first.dataset, "variant": summary.label}
        curve = {"seeds": len(summary.runs), "query": queries, "mean": summary.rates.mean(axis=0)}
        curve |= {"lowest": summary.rates.min(axis=0), "highest": summary.rates.max(axis=0)}
        curve["published"] = [published.get(query, np.nan) for query in queries]
        tables.append(columns_table(names | curve))
    return pa.concat_tables(tables)


BATCH = Experiment(measure, batch_sections)
STREAM = Experiment(measure, stream_sections)

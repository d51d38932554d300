"""How many anomalies the default learner finds: in 300 queries, in batches, at the paper's budgets,
with wrong labels, and on streams."""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench
from hilad.evaluation.analyst import simulate
from hilad.evaluation.datasets import load_paper_set
from hilad.evaluation.facts import paper_sets, published_curves
from hilad.evaluation.labelled import Labelled, labelled
from hilad.evaluation.protocol import Protocol
from hilad.evaluation.run import Run
from hilad.table import ReadOptions

SEEDS = 10
WRONG = 0.05
BATCH = 10
EXTRA = ("ai4i2020.csv", "annthyroid", "letter", "optdigits", "pageblocks", "sick.csv", "wilt")
WIDE = ("ads", "donors", "fault", "landsat", "magic", "satellite", "skin", "spambase")
CHECK = ("celeba", "satimage2", "smtp")
# The column of the truth, the value that marks an anomaly, and the columns that give it away.
TRUTHS = {
    "ai4i2020.csv": ("Machine_failure", 1, ("TWF", "HDF", "PWF", "OSF", "RNF")),
    "sick.csv": ("Class", "sick", ()),
    "kddcup_raw": ("label", "anomaly", ("class",)),
}
BATCH_TARGETS = {
    "mammography": 89,
    "weather": 45,
    "electricity": 46,
    "shuttle": 99.5,
    "covtype": 99.5,
    "kddcup": 97,
}
STREAM_TARGETS = {"weather": 40, "electricity": 40, "covtype": 97}


def run(bench: Bench) -> None:
    if bench.data_dir is None:
        print("skipped: give --data-dir")
        return
    folder = bench.data_dir
    losses = areas(bench, folder / "paper", tuple(paper_sets()), "84")
    losses += areas(bench, folder / "extra", EXTRA, "85")
    losses += areas(bench, folder / "wide", WIDE, "70")
    bench.show("area lost to wrong labels, mean", np.mean(losses), "", "at most 3")
    bench.show("area lost to wrong labels, worst", max(losses), "", "at most 10")
    areas(bench, folder / "extra", ("kddcup_raw",), "97")
    areas(bench, folder / "check", CHECK, "")
    for name in CHECK:
        runs = reviews(load(folder / "check", name), method="hilad")
        bench.show(f"{name}: area of the paper's learner", np.mean([r.area for r in runs]), "%")
    for name, target in BATCH_TARGETS.items():
        data = load(folder / "paper", name)
        found = np.mean([each.final_rate for each in reviews(data, budget=data.paper_budget)])
        bench.show(f"{name}: found in {data.paper_budget:,} queries", found, "%", str(target))
    for name, target in STREAM_TARGETS.items():
        stream(bench, load(folder / "paper", name), target)


def areas(bench: Bench, folder: Path, names: tuple[str, ...], target: str) -> list[float]:
    """Show each set's area and their mean, and give what each loses to wrong labels."""
    means = []
    for name in names:
        right, wrong, batched = (
            [run.area for run in reviews(load(folder, name), **terms)]
            for terms in ({}, {"flip": WRONG}, {"batch": BATCH})
        )
        means.append(np.mean([right, wrong, batched], axis=1))
        notes = (
            f"sd {np.std(right, ddof=1):.1f}; {np.mean(wrong):.1f} with {WRONG:.0%} wrong labels; "
            f"{np.mean(batched):.1f} with {BATCH} a round"
        )
        bench.show(f"{name}: area ({notes})", np.mean(right), "%")
    right, wrong, batched = np.transpose(means)
    bench.show(f"mean area of these {len(names)}", right.mean(), "%", target)
    bench.show(f"area lost with {BATCH} rows a round", np.mean(right - batched), "", "at most 4")
    return (right - wrong).tolist()


def stream(bench: Bench, data: Labelled, target: float) -> None:
    runs = reviews(data, budget=data.paper_budget, window=data.window)
    curve, end = np.mean([each.discovery_rate for each in runs], axis=0), runs[0].stream_queries
    published = published_curves()["stream", data.name, "hilad kl-released"]
    lead = min(curve[queries - 1] - rate for queries, rate in published.items() if queries <= end)
    then = np.interp(end, list(published), list(published.values()))
    what = f"{data.name} as a stream"
    bench.show(f"{what}: least lead on the published curve", lead, "", "at least -1")
    bench.show(f"{what}: found by its end, query {end:,}", curve[end - 1], "%", f"over {then:.1f}")
    bench.show(f"{what}: found in {len(curve):,} queries", curve[-1], "%", str(target))


def reviews(data: Labelled, **terms) -> list[Run]:
    return [simulate(data, Protocol(seed=seed, **terms), scores=False) for seed in range(SEEDS)]


@cache
def load(folder: Path, name: str) -> Labelled:
    if folder.name == "paper":
        return load_paper_set(name, folder)
    truth, anomaly, ignore = TRUTHS.get(name, ("label", "anomaly", ()))
    path = folder / (name if "." in name else f"{name}.parquet")
    return labelled(name, path, truth, anomaly, ReadOptions(ignore=ignore))

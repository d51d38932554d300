"""Fitting, scoring and a whole review, beside coniferest."""

import sys
import tempfile
from functools import partial

import numpy as np
from coniferest.aadforest import AADForest
from coniferest.isoforest import IsolationForest
from coniferest.label import Label
from coniferest.session import Session as PeerSession
from coniferest.session.callback import TerminateAfter

from benchmarks.harness import Bench, planted, review
from hilad import Session
from hilad.compute import Bools, Floats, thread_count

LABELS = 300


def our_scores(x: Floats) -> None:
    Session(x, method="unsupervised").scores()


def peer_scores(x: Floats) -> None:
    IsolationForest(random_seed=0, n_jobs=thread_count()).fit(x).score_samples(x)


def our_review(x: Floats, truth: Bools, method: str) -> None:
    review(Session(x, method=method), truth, LABELS)


def peer_review(x: Floats, truth: Bools) -> None:
    PeerSession(
        x,
        np.arange(len(x)),
        decision_callback=lambda row, *_: Label.ANOMALY if truth[row] else Label.REGULAR,
        on_decision_callbacks=[TerminateAfter(LABELS)],
        model=AADForest(random_seed=0, n_jobs=thread_count()),
    ).run()


def run(bench: Bench) -> None:
    for name, x, target in (
        ("Covtype", bench.paper_set("covtype")[0], 4),
        ("5,000 x 10", planted(5000, 10)[0], 2),
        ("1,000,000 x 20", bench.million[0], 2),
        ("20,000 x 1,000", planted(20_000, 1000)[0], 2),
    ):
        ours, peer = (bench.time(partial(job, x), 9) for job in (our_scores, peer_scores))
        bench.compare(f"fit and score {name}", ours, peer, target)
    for name in ("mammography", "electricity"):
        x, truth = bench.paper_set(name)
        peer = bench.time(partial(peer_review, x, truth), 1)
        for method, target in (("bayes", 50), ("hilad", 20), ("online", 20)):
            ours = bench.time(partial(our_review, x, truth, method))
            bench.compare(f"{method}: build and {LABELS} labels, {name}", ours, peer, target)
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "hilad",
            "evaluate",
            "covtype",
            "--budget",
            3000,
            "--out",
            out,
        ]
        if bench.data_dir:
            command += ["--data-dir", bench.data_dir / "paper"]
        peak = bench.peak_megabytes([*command, "--seeds", 1])
    bench.show("peak memory of evaluate covtype --budget 3000", peak, "MB", "under 1000")

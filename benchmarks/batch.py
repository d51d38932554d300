"""Fitting, scoring and a whole review, beside coniferest."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from coniferest.aadforest import AADForest
from coniferest.isoforest import IsolationForest
from coniferest.label import Label
from coniferest.session import Session as PeerSession
from coniferest.session.callback import TerminateAfter

from benchmarks.harness import Bench, planted, review
from hilad import Model, Session
from hilad.compute import Bools, Floats, thread_count

LABELS = 300
CALLS = 500  # of one row each, in one timing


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


def loaded_model(table: Floats | pd.DataFrame, truth: Bools) -> Model:
    review(session := Session(table), truth, LABELS)
    with tempfile.TemporaryDirectory() as folder:
        session.model().save(path := Path(folder) / "batch.model")
        return Model.load(path)


def with_levels_and_times(frame: pd.DataFrame) -> pd.DataFrame:
    """Four of the numbers give way to three categories and a time."""
    rng, rows = np.random.default_rng(0), len(frame)
    levels = {
        f"of {n}": np.char.add("level ", rng.integers(n, size=rows).astype(str)) for n in (3, 8, 15)
    }
    times = pd.Timestamp("2025") + pd.to_timedelta(rng.integers(10**7, size=rows), "s")
    return frame.iloc[:, :-4].assign(**levels, at=times)


def one_row(bench: Bench) -> None:
    """The peer always gets an array of numbers, as it takes nothing else."""

    def each_call(job: Callable[[object], object], row: object) -> float:
        return bench.time(lambda: [job(row) for _ in range(CALLS)]) / CALLS

    x, truth = planted(20_000, 20)
    peer = each_call(IsolationForest(random_seed=0, n_jobs=1).fit(x).score_samples, x[:1])
    frame = pd.DataFrame(x).add_prefix("x")
    model = loaded_model(frame, truth)
    bench.compare(
        "score one row: an array", each_call(loaded_model(x, truth).score, x[:1]), peer, 0.1
    )
    mixed = with_levels_and_times(frame)
    other, records = loaded_model(mixed, truth), frame[:1].to_dict("records")
    for name, job, row in (
        ("a dict", model.score, records),
        ("a dict's probability", model.probability, records),
        ("a frame", model.score, frame[:1]),
        ("a dict with categories and a time", other.score, mixed[:1].to_dict("records")),
        ("a frame with categories and a time", other.score, mixed[:1]),
    ):
        ours = each_call(job, row)
        bench.show(f"score one row: {name} ({ours:.3g} s)", peer / ours, "x")


def run(bench: Bench) -> None:
    for name, x, target in (
        ("Covtype", bench.paper_set("covtype")[0], 4),
        ("5,000 x 10", planted(5000, 10)[0], 2),
        ("1,000,000 x 20", bench.million[0], 2),
        ("20,000 x 1,000", planted(20_000, 1000)[0], 1.5),
    ):
        ours, peer = (bench.time(partial(job, x), 9) for job in (our_scores, peer_scores))
        bench.compare(f"fit and score {name}", ours, peer, target)
    one_row(bench)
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

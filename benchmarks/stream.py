"""Taking in rows, beside river's HalfSpaceTrees, and a stream's memory."""

import sys
from functools import partial

import numpy as np
from river.anomaly import HalfSpaceTrees

from benchmarks.harness import Bench, review
from hilad import Session
from hilad.compute import Floats

WINDOW, COLUMNS, WINDOWS = 4096, 10, 10
LONG_RUN = """
import sys, numpy as np, hilad
rng, session = np.random.default_rng(0), hilad.Session(window=4096, method=sys.argv[1])
for _ in range(int(sys.argv[2])):
    session.add(rng.random((4096, 10)))
"""


def peer_intake(model: HalfSpaceTrees, rows: list[dict[int, float]]) -> None:
    for row in rows:
        model.score_one(row)
        model.learn_one(row)


def our_intake(session: Session, rng: np.random.Generator, chunk: int) -> None:
    x: Floats = rng.random((WINDOW * WINDOWS, COLUMNS))
    for start in range(0, len(x), chunk):
        session.add(x[start : start + chunk])


def run(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    first = rng.random((WINDOW, COLUMNS))
    rows = [dict(enumerate(row)) for row in first.tolist()]
    peer = bench.time(partial(peer_intake, HalfSpaceTrees(seed=0), rows)) / WINDOW
    for method, labels, chunk, target in (
        ("hilad", 0, WINDOW, 15),
        ("bayes", 0, WINDOW, 3),
        ("bayes", 1000, WINDOW, 8),
        ("bayes", 0, 1, 1),
    ):
        session = Session(first, method=method, window=WINDOW)
        if labels:
            review(session, first[:, 0] > 0.9, labels)
        what = f"{method}, {labels} labels, chunks of {chunk}: a row"
        # `bayes` refits at windows 16, 32 and so on: in most of the first runs, and in few later.
        for when in ("", ", later on") if labels else ("",):
            ours = bench.time(partial(our_intake, session, rng, chunk), 3) / (WINDOW * WINDOWS)
            bench.compare(what + when, ours, peer, target)
    for method in ("hilad", "bayes"):
        early, late = (
            bench.peak_megabytes([sys.executable, "-c", LONG_RUN, method, windows])
            for windows in (100, 1000)
        )
        bench.show(f"{method}: peak memory, 1,000 windows over 100", late / early, "x", "under 1.1")

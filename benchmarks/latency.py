"""How long the analyst waits: for the next row, for undo, and for a session to reopen."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, planted, review
from hilad import Session

MILLION_RUN = (
    "from benchmarks.harness import *;"
    "x, truth = planted(1_000_000, 20);"
    "review(Session(x), truth, 1000)"
)


def run(bench: Bench) -> None:
    x, truth = bench.million
    peer = bench.peer_pass(x)
    bench.show("fit 1,000,000 x 20", bench.time(lambda: Session(x), 3))
    session = Session(x)
    waits = review(session, truth, 1000)
    bench.compare("label and next, 95th percentile", np.quantile(waits, 0.95), peer, 50)
    bench.compare("the slowest of 1,000 labels", waits.max(), peer, 1)
    bench.show("undo and next", bench.time(lambda: (session.undo(), session.next())))
    bench.show("score every row after 1,000 labels", bench.time(session.scores, 1))
    peak = bench.peak_megabytes([sys.executable, "-c", MILLION_RUN])
    bench.show("peak memory of that review", peak, "MB", "under 1500")
    reopening(bench)
    scoring(bench, peer)
    for rows, columns, labels in ((100_000, 20, 10_000), (20_000, 1000, 1000)):
        x, truth = planted(rows, columns)
        waits = review(Session(x), truth, labels)[-1000:]
        what = f"{rows:,} x {columns:,}: labels {labels - 999:,} to {labels:,}"
        bench.show(f"{what}, 95th percentile", np.quantile(waits, 0.95))
        bench.show(f"{what}, slowest", waits.max())


def scoring(bench: Bench, peer: float) -> None:
    """A smaller table is searched for more neighbours, so its model is the slower."""
    (x, truth), (new, _) = bench.million, planted(1_000_000, 20, seed=1)
    for rows in (100_000, 1_000_000):
        session = Session(x[:rows])
        review(session, truth, 300)
        ours = bench.time(partial(session.score, new), 3)
        bench.compare(f"score 1,000,000 new rows after 300 labels of {rows:,}", ours, peer, 2)


def reopening(bench: Bench) -> None:
    x, truth = bench.million
    asked = Session(x)
    review(asked, truth, 1000)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder) / "million.hilad", time.perf_counter()
        with Session(x, path=path) as session:
            for verdict in asked.labels:
                session.label(verdict.id, verdict.anomaly)
            session.next()
        created = time.perf_counter() - start
        reopened = bench.time(lambda: Session.open(path).next(), 3)
    bench.compare("reopen, against create and replay", reopened, created, 2)

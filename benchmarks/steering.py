"""The speed of slices, verdicts on conditions, forecasts and audits on 1,000,000 rows."""

import time

import numpy as np

from benchmarks.harness import Bench, review
from hilad import Session


def run(bench: Bench) -> None:
    x, truth = bench.million
    peer, session = bench.peer_pass(x), Session(x)
    review(session, truth, 30)
    for share in (0.3, 0.001):
        where, seconds = f"x7 < {np.quantile(x[:, 7], share):.6f}", []
        ids = session.next(where=where)
        for _ in range(100):
            started = time.perf_counter()
            session.label(ids, truth[ids].tolist())
            ids = session.next(where=where)
            seconds.append(time.perf_counter() - started)
        for what, at in (("median", 50), ("95th percentile", 95)):
            what = f"A verdict and next in {share:.1%} of rows, {what}"
            bench.compare(what, np.percentile(seconds, at), peer, 10)

    def timed(job) -> float:
        ids = session.next()
        session.label(ids, truth[ids].tolist())  # so that nothing is left in a cache
        return bench.time(job, 1)

    def dismiss() -> None:
        session.label_where(f"x9 > {np.quantile(x[:, 9], 0.9):.6f}", anomaly=False)
        session.explain(session.next()[0])

    session.explain(0)
    bench.compare("A verdict on 100,000 rows, and the next card", timed(dismiss), peer, 1)
    bench.compare("... and each verdict after it", np.median(review(session, truth, 50)), peer, 10)
    bench.show("A forecast", timed(session.forecast) * 1e3, "ms")
    bench.show("All probabilities", timed(session.probabilities))
    bench.show("Draw an audit", timed(session.audit) * 1e3, "ms")
    ids = session.audit()
    session.label(ids, truth[ids].tolist())
    bench.show("What is left", timed(session.remaining) * 1e3, "ms")
    session = Session(x, value="x0")
    bench.compare("A verdict and next, by value", np.median(review(session, truth, 50)), peer, 10)

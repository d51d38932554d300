"""A saved model on unseen rows: its scores against its session's, and what it said to expect."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpus import answer, every_table, halves
from benchmarks.harness import Bench
from hilad import Model, Session
from hilad.exchange.thresholds import USUAL_THRESHOLDS

SEEDS = 10
ANSWERS = 50
MOST_ROWS = 20_000  # of each half


def run(bench: Bench) -> None:
    if bench.data_dir is None:
        print("skipped: give --data-dir")
        return
    with TemporaryDirectory() as folder:
        path = Path(folder) / "saved.model"
        trials = [
            _trial(data, seed, path)
            for data in every_table(bench.data_dir)
            for seed in range(SEEDS)
        ]
    equal, alerts = map(np.array, zip(*trials, strict=True))
    what = f"Of {len(equal)} loaded models, those that score every row as their session"
    bench.show(what, equal.sum(), "", "all")
    for least, each in zip(USUAL_THRESHOLDS, alerts.transpose(1, 2, 0), strict=True):
        told, came, said, true = each[:, (each[0] > 0) & (each[1] > 0)]
        bench.show(f"At {least}: alerts over those expected, median", np.median(came / told), "x")
        bench.show(f"... precision, said to be {said.mean():.2f} on average", true.mean(), "")
        bench.show("... its mean absolute error", np.abs(said - true).mean(), "")


def _trial(data, seed: int, path: Path) -> tuple[bool, list[tuple[float, ...]]]:
    """For each threshold: the alerts expected and given, and the precision said and true."""
    seen, unseen = halves(data, seed)
    seen, unseen = seen[-MOST_ROWS:], unseen[:MOST_ROWS]
    rows, later = data.rows.take(seen), data.rows.take(unseen)
    session = Session(rows, seed=seed, **vars(data.reading))
    answer(session, data.truth[seen], ANSWERS)
    session.model().save(path)
    model = Model.load(path)
    scores = model.score(later)
    equal = np.array_equal(scores, session.score(later))
    equal &= np.array_equal(model.score(rows), session.scores())
    alerts = []
    for least in USUAL_THRESHOLDS:
        share, precision = model.alerts(least)
        hits = data.truth[unseen][model.calibrated(scores) >= least]
        alerts.append(
            (share * len(scores), len(hits), precision or 0, hits.sum() / (len(hits) or 1))
        )
    return equal, alerts

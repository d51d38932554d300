"""The end of a review: the audit's interval, probabilities, the forecast, and the value found."""

from bisect import bisect_left

import numpy as np
from scipy.stats import hypergeom

from benchmarks.corpus import answer, event_table, every_table, halves
from benchmarks.discovery import CHECK
from benchmarks.harness import Bench
from hilad import Session

SEEDS = 10
MARKS = (20, 50, 100, 150, 200, 250)  # the answers after which a forecast is made
BANDS = ((0.2, 0.5), (0.5, 0.8), (0.8, 1.0))
LOOKS = 6


def run(bench: Bench) -> None:
    if bench.data_dir is None:
        print("skipped: give --data-dir")
        return
    audits, forecasts, bands = {}, {}, {}
    for data in every_table(bench.data_dir):
        audits[data.name] = np.array([_audit(data, seed) for seed in range(SEEDS)])
        forecasts[data.name] = np.vstack([_forecasts(data, seed) for seed in range(SEEDS)])
        bands[data.name] = sum(_bands(data, seed) for seed in range(SEEDS))
        print(data.name, end=" ", flush=True)
    print()

    first, always, two_sided, one_sided = np.vstack(list(audits.values())).T
    bench.show("The interval after 100 audit rows holds the count", 100 * first.mean(), "%", "93")
    bench.show(f"... and at all of {LOOKS + 1} looks", 100 * always.mean(), "%", "93")
    bench.show("... and at all looks on cards", 100 * audits["cards"][:, 1].mean(), "%", "93")
    bench.show("Upper end over an exact interval's, median", np.median(two_sided), "x", "1.25")
    bench.show("... over an exact one-sided bound", np.median(one_sided), "x", "1.25")

    for title, names in (("all tables", forecasts), ("check/", CHECK)):
        ours, plain = np.vstack([forecasts[name] for name in names]).T
        what = f"{title}: forecast's error ({abs(ours).mean():.1f} finds) over the hit rate's"
        bench.show(what, abs(ours).mean() / abs(plain).mean(), "x", "0.7")
        bench.show("... as roots of mean squares", np.sqrt(ours @ ours / (plain @ plain)), "x")
        for band, (rows, said, true) in zip(BANDS, sum(bands[n] for n in names), strict=True):
            what = f"{title}: {rows:,.0f} unseen rows given {band}, {said / rows:.2f} on average"
            bench.show(f"{what}, are", true / rows, "", "within 0.1")

    cards = event_table(bench.data_dir, "cards")
    for value in (None, "TX_AMOUNT"):
        found = np.mean([_value_found(cards, seed, value) for seed in range(SEEDS)])
        bench.show(
            f"cards: value found in 100 answers, {'by value' if value else 'plain'}", found, ""
        )


def _session(data, seed, rows=None, **settings) -> Session:
    table = data.rows if rows is None else data.rows.take(rows)
    return Session(table, seed=seed, **settings, **vars(data.reading))


def _audit(data, seed) -> tuple[bool, bool, float, float]:
    """After 100 answers. Each later look follows 20 more answers and 50 more audit rows."""
    session, truth, holds = _session(data, seed), data.truth, []
    for answers, drawn in [(100, 100), *[(20, 50)] * LOOKS]:
        answer(session, truth, answers)
        ids = session.audit(drawn)
        session.label(ids, truth[ids].tolist())
        left = session.remaining()
        holds.append(left.low <= truth.sum() - left.found <= left.high)
        if len(holds) == 1:
            ratios = [left.high / max(_exact_bound(left, risk), 1) for risk in (0.025, 0.05)]
    return holds[0], all(holds), *ratios


def _exact_bound(left, risk: float) -> int:
    """For one look at a plain random sample."""
    rows = left.unlabelled + left.sampled

    def refuted(more: int) -> bool:
        return hypergeom.cdf(left.finds, rows, left.finds + more, left.sampled) <= risk

    return bisect_left(range(left.unlabelled + 1), True, key=refuted) - 1


def _forecasts(data, seed):
    """The errors of the forecast, and of the hit rate of the last 20 answers."""
    session, asked, said = _session(data, seed), [], []
    for mark in MARKS:
        asked += answer(session, data.truth, mark - len(asked))
        said.append((session.forecast(50), 50 * data.truth[asked[-20:]].mean()))
    hits = data.truth[asked + answer(session, data.truth, 50)]
    return np.array(said) - [[hits[mark : mark + 50].sum()] for mark in MARKS]


def _bands(data, seed):
    """After 100 answers: each band's rows, the sum of their probabilities, and their anomalies."""
    ours, others = halves(data, seed)
    session = _session(data, seed, ours)
    answer(session, data.truth[ours], 100)
    chances, truth = session.model().probability(data.rows.take(others)), data.truth[others]
    bands = [(low < chances) & (chances <= high) for low, high in BANDS]
    return np.array([(band.sum(), chances[band].sum(), truth[band].sum()) for band in bands])


def _value_found(cards, seed, value) -> float:
    asked = answer(_session(cards, seed, value=value), cards.truth, 100)
    return float(cards.table.numbers("TX_AMOUNT")[asked] @ cards.truth[asked])

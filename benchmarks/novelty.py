"""Next month's file, with customers and terminals that the review never saw."""

import numpy as np
from pyarrow import parquet

import hilad
from benchmarks.harness import Bench, review

SEEDS, LABELS, TOP = 10, 300, 30
HELD_OUT = 0.1


def frauds_on_top(bench: Bench, seed: int, context: bool) -> float:
    assert bench.data_dir
    cards = parquet.read_table(bench.data_dir / "events" / "cards.parquet")
    truth, cards = cards["label"].to_numpy() == "anomaly", cards.drop(["label"])
    rng, first = np.random.default_rng(seed), np.arange(len(cards)) < len(cards) // 2
    reviewed = first.copy()
    for name in ("CUSTOMER_ID", "TERMINAL_ID"):
        ids = np.unique(cards[name])
        reviewed &= ~np.isin(cards[name], ids[rng.random(len(ids)) < HELD_OUT])
    session = hilad.Session(cards.filter(reviewed), seed=seed, context=context)
    review(session, truth[reviewed], LABELS)
    order = np.argsort(-session.score(cards.filter(~first)), kind="stable")
    return 100 * float(truth[~first][order[:TOP]].mean())


def run(bench: Bench) -> None:
    if bench.data_dir is None:
        print("skipped: give --data-dir")
        return
    for context, what in ((True, "with"), (False, "no")):
        shares = [frauds_on_top(bench, seed, context) for seed in range(SEEDS)]
        what = (
            f"cards, second half, {what} context: frauds in the top {TOP} (least {min(shares):.0f})"
        )
        bench.show(what, np.mean(shares), "%", "85")

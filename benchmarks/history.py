"""An entity's history: what it finds, and how fast it is derived beside Polars."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import hilad
from benchmarks import logins, payments
from benchmarks.harness import Bench, review
from benchmarks.review import LABELS, Client, served, verdict_seconds
from hilad.compute import Bools
from hilad.features import Derivers, find_context
from hilad.table import Table, read_table

SEEDS = 10


def _area(table: pa.Table, truth: Bools, seed: int, context: bool) -> float:
    return hilad.evaluate(table, truth, seed=seed, context=context).area


def _followed(table: pa.Table, truth: Bools, seed: int) -> float:
    """Told of one fraud on each of ten terminals, the percent of their others asked in 100."""
    session, terminals = hilad.Session(table, seed=seed), table["TERMINAL_ID"].to_numpy()
    review(session, truth, 300)
    unfound = np.setdiff1d(np.flatnonzero(truth), [verdict.id for verdict in session.labels])
    worst = np.argsort(-np.bincount(terminals[unfound]), kind="stable")[:10]
    given = [unfound[terminals[unfound] == terminal][0] for terminal in worst]
    others = np.setdiff1d(unfound[np.isin(terminals[unfound], worst)], given)
    for row in given:
        session.label(row, True)
    review(session, truth, 100)
    return 100 * float(np.isin(others, [verdict.id for verdict in session.labels]).mean())


def _discovery(bench: Bench) -> None:
    if bench.data_dir:
        cards = parquet.read_table(bench.data_dir / "events" / "cards.parquet")
        truth, cards = cards["label"].to_numpy() == "anomaly", cards.drop(["label"])
        for context in (False, True):
            areas = [_area(cards, truth, seed, context) for seed in range(SEEDS)]
            bench.show(f"cards: area, {'with' if context else 'no'} context", np.mean(areas), "")
        shares = [_followed(cards, truth, seed) for seed in range(SEEDS)]
        bench.show("cards: other frauds asked after a lead", np.mean(shares), "%", "60")
    for name, make in (payments.TABLES | logins.TABLES).items():
        for context in (False, True):
            areas = [_area(*make(100 + seed), seed, context) for seed in range(SEEDS)]
            bench.show(f"{name}: area, {'with' if context else 'no'} context", np.mean(areas), "")


def _polars_columns(table: pa.Table) -> tuple[object, int]:
    """As near as window expressions come to our columns. Our rarity does more than a count."""
    import polars as pl

    frame, at, columns = pl.from_arrow(table), pl.col("at").dt.epoch("s"), []
    for entity, other in (("card_id", "merchant"), ("merchant", "card_id")):
        ratio = pl.col("amount") / pl.col("amount").median()
        quickest = at.diff(3).rolling_min(4, min_samples=1).shift(-3)
        own = [ratio, ratio.rolling_mean(15, min_samples=1, center=True), at.diff()]
        own.append((at.max() - at.min()) / pl.len() * 3 / quickest)
        columns += [expression.over(entity) for expression in own]
        columns += [
            pl.len().over(entity) / pl.len().over(entity, level) for level in (other, "town")
        ]
    named = [column.alias(str(number)) for number, column in enumerate(columns)]
    return lambda: frame.select(named), len(named)


def _speed(bench: Bench) -> None:
    made = payments.Payments(20_000, 1_000_000, 0)
    made.takeovers(3000)
    cells, truth = made.table()
    table = read_table(cells)
    planned = Derivers.plan(table, find_context(table))
    derivers = planned.only(planned.history_columns)

    def derive() -> None:  # on a table that has not yet coded its levels
        derivers.derive(Table(table.schema, table.rows, table.block, {}))

    (peer, count), ours = _polars_columns(cells), len(derivers.derived)
    seconds, peers = bench.time(derive) / ours, bench.time(peer) / count
    bench.compare(f"1,000,000 rows, one of {ours} history columns", seconds, peers, 2)
    bench.show(
        "Find the context and plan", bench.time(lambda: Derivers.plan(table, find_context(table)))
    )
    with tempfile.TemporaryDirectory() as place:
        parquet.write_table(cells, data := Path(place) / "payments.parquet")
        with hilad.Session(data, path=(path := Path(place) / "s.hilad")) as session:
            features = np.ascontiguousarray(session.evidence().pool.features.rows)
            review(session, truth, LABELS)
        with served(path) as address:
            waits = verdict_seconds(Client(*address), truth)
        bench.compare(
            "A verdict through HTTP, p95", np.quantile(waits, 0.95), bench.peer_pass(features), 10
        )
        parquet.write_table(cells.append_column("label", pa.array(truth)), data)
        command = [sys.executable, "-m", "hilad", "evaluate", data, "--out", Path(place) / "out"]
        bench.show("Peak memory of a review of 300", bench.peak_megabytes(command), "MB", "2,000")


def run(bench: Bench) -> None:
    _speed(bench)
    _discovery(bench)

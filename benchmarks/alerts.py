"""Drift alerts: how often they are false, and whether a column that turns empty is named."""

import numpy as np
import pyarrow as pa

import hilad
from benchmarks.harness import Bench
from benchmarks.text_tables import Language

STREAMS, WINDOWS = 200, 6
EMPTIED = 0.3


def unchanging(seed: int, size: int, windows: int) -> pa.Table:
    """Orders, with a random choice of ids, times and text beside five plain columns."""
    rng, rows = np.random.default_rng(seed), size * windows
    seconds = 1_735_689_600 + np.cumsum(rng.exponential(rng.choice([5, 120, 3000]), rows))
    at = seconds.astype("datetime64[s]")
    days, number = at.astype("datetime64[D]").astype(str), np.arange(rows)
    words = Language(rng).common(8 * rows).reshape(rows, 8)
    wander = np.convolve(rng.normal(size=rows + 59), 0.9 ** np.arange(60), "valid")
    plain = {
        "amount": rng.lognormal(3.5, 0.8, rows).round(2),
        "items": rng.poisson(2, rows) + 1,
        "region": rng.choice(["North", "South", "East", "West"], rows, p=[0.5, 0.3, 0.15, 0.05]),
        "discount": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(2)),
        "express": rng.random(rows) < 0.2,
    }
    ids = {
        "order_id": number + 10_000,
        "card": np.char.add("c", rng.integers(2000, size=rows).astype(str)),
        "pan": rng.integers(4 * 10**15, 5 * 10**15, 2000)[rng.integers(2000, size=rows)],
        "visit": np.char.add("v", np.cumsum(rng.random(rows) < 0.1).astype(str)),
        "customer_id": 5000 + number // 20 + rng.integers(100, size=rows),
        "product": np.char.add("p", (rng.zipf(1.3, rows) % 5000).astype(str)),
    }
    times = {
        "at": at,
        "day": days,
        "posted": np.char.replace(days, "-", "").astype(int),
        "updated": seconds.astype(int) + rng.integers(86_400, size=rows),
        "month": at.astype("datetime64[M]").astype(str),
    }
    texts = {
        "note": list(map(" ".join, words.tolist())),
        "log": [f"job {n} took {rng.integers(900)} ms on node {rng.integers(9)}" for n in number],
    }
    for group in (ids, times, texts):
        names = rng.choice(list(group), rng.integers(1, 3), replace=False)
        plain |= {str(name): group[name] for name in names}
    return pa.table(plain | ({"temperature": 20 + wander} if seed % 4 == 0 else {}))


def emptied(table: pa.Table, name: str, seed: int) -> pa.Table:
    keep = np.random.default_rng(seed).random(len(table)) >= EMPTIED
    cells = table[name].take(pa.array(np.arange(len(table)), mask=~keep))
    return table.set_column(table.column_names.index(name), name, cells)


def trial(seed: int, stream: bool, windows: int = WINDOWS) -> tuple[list[str], bool]:
    """The false alerts in `windows` later windows, and whether the emptied column is then named."""
    size = (256, 512, 1024)[seed % 3]
    table = unchanging(seed, size, windows + 2)
    first, *later, last = (table.slice(start, size) for start in range(0, len(table), size))
    session = hilad.Session(first, method="unsupervised", window=size if stream else None)
    false = [str(report) for part in later if (report := session.add(part)).drifted]
    name = table.column_names[seed % table.num_columns]
    [window] = session.add(emptied(last, name, seed)).windows
    return false, any(s.column == name and s.change.startswith("gaps rose") for s in window.columns)


def run(bench: Bench) -> None:
    for what, stream in (("streams", True), ("batches", False)):
        false, caught = zip(*(trial(seed, stream) for seed in range(STREAMS)), strict=True)
        share = 100 * sum(map(len, false)) / (STREAMS * WINDOWS)
        bench.show(f"{STREAMS} unchanging {what}: windows with an alert", share, "%", "at most 1")
        bench.show("a column that turns 30% empty is named", 100 * np.mean(caught), "%", "100")

"""How soon a review reaches the incidents of generated and public series, and deriving's speed."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

import hilad
from benchmarks.harness import Bench
from hilad.compute import Floats
from hilad.features import Derivers
from hilad.features.context import find_context
from hilad.table import read_table

SEEDS, BUDGET = 10, 100
FIRST_TABLE = 100  # the constants were chosen on tables of lower seeds
TARGETS = {"aws": "80", "traffic": "92"}
FAULTS = ("spike", "dip", "shift", "stuck", "rough", "gap")

Rng = np.random.Generator
Shape = Callable[[Rng, Floats], tuple[Floats, float]]  # of days: readings, and their noise


def _wander(rng: Rng, rows: int, memory: float) -> Floats:
    """Noise of unit spread, in which each value keeps this share of the one before."""
    weights = memory ** np.arange(min(rows, 600))
    return np.convolve(rng.normal(size=rows), weights)[:rows] / np.linalg.norm(weights)


def _daily(rng: Rng, days: Floats) -> Floats:
    angle = 2 * np.pi * (days + rng.random())
    return np.sin(angle) + rng.uniform(0, 0.5) * np.sin(2 * angle + rng.uniform(0, 6))


def white(rng: Rng, days: Floats) -> tuple[Floats, float]:
    return rng.normal(size=len(days)), 1.0


def seasonal(rng: Rng, days: Floats) -> tuple[Floats, float]:
    weekend = np.where(days % 7 >= 5, rng.choice([0.5, 1.0]), 1.0)
    cycle = rng.uniform(3, 12) * (1.5 + _daily(rng, days)) * weekend
    return cycle + _wander(rng, len(days), rng.uniform(0, 0.7)), 1.0


def trending(rng: Rng, days: Floats) -> tuple[Floats, float]:
    drift = rng.uniform(-40, 40) * days / days[-1] + 3 * _wander(rng, len(days), 0.995)
    return drift + rng.normal(size=len(days)), 1.0


def counts(rng: Rng, days: Floats) -> tuple[Floats, float]:
    rate = np.exp(rng.uniform(0.5, 4.5))
    return rng.poisson(rate * np.exp(0.4 * _daily(rng, days))).astype(float), 1.2 * rate**0.5


def bursty(rng: Rng, days: Floats) -> tuple[Floats, float]:
    bursts = (_wander(rng, len(days), 0.8) > 1.8) * rng.uniform(3, 8, len(days))
    return np.exp(0.4 * rng.normal(size=len(days))) + bursts, 2.0


def jobs(rng: Rng, days: Floats) -> tuple[Floats, float]:
    running = (days + rng.integers(24) / 24 + 1e-6) % 1 < 1 / 24
    return rng.normal(size=len(days)) + running * rng.normal(25, 1.5, len(days)), 1.0


SHAPES: dict[str, Shape] = {
    shape.__name__: shape for shape in (white, seasonal, trending, counts, bursty, jobs)
}
KINDS = (*SHAPES, "mixed", "patchy", "multivariate")


def _plant(rng: Rng, fault: str, values: Floats, noise: float, at: int) -> slice:
    """Change some readings from `at` on, and say which. Those of a gap become NaN."""
    span = slice(at, at + int(rng.integers(15, 80)))
    if fault in ("spike", "dip"):
        span = slice(at, at + int(rng.choice([1, 1, 2, 4])))
        values[span] += noise * rng.uniform(5, 10) * (1 if fault == "spike" else -1)
    elif fault == "shift":
        values[span] += noise * rng.uniform(2.5, 6) * rng.choice([-1, 1])
    elif fault == "stuck":
        values[span] = values[at]
    elif fault == "rough":
        values[span] += noise * rng.uniform(2.5, 4) * rng.normal(size=span.stop - at)
    elif fault == "gap":
        values[span] = np.nan
        span = slice(at, span.stop + 1)
    elif fault == "missed":
        start = at + int(np.argmax((values[at:] > 15) & (values[at - 1 : -1] < 15)))
        span = slice(start, start + int(np.argmax(values[start:] < 15)))
        values[span] = rng.normal(size=span.stop - start)
    elif fault == "flip":  # each reading stays usual, but no longer goes with the other columns
        values[span] = -values[span]
    return span


def generated(kind: str, seed: int) -> pd.DataFrame:
    """Several series in one table, with a `label` and an `incident` for each planted fault."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    minutes, rows = int(rng.choice([10, 15, 30, 60])), int(rng.integers(1500, 3500))
    days, parts = np.arange(rows) * minutes / 1440, []
    for number in range(2 if kind == "multivariate" else 6):
        shape = SHAPES.get(kind) or list(SHAPES.values())[number]
        if kind == "multivariate":
            causes = np.array([_wander(rng, rows, 0.9) for _ in range(2)])
            angles = rng.uniform(0, 6.3, 8)
            mixing = 3 * np.column_stack([np.cos(angles), np.sin(angles)])
            values, noise = mixing @ causes + 0.5 * rng.normal(size=(8, rows)), 1.5
        else:
            readings, noise = shape(rng, days)
            values = readings[None]
        faults = FAULTS + ("flip",) * 3 * (len(values) > 1) + ("missed",) * 3 * (shape is jobs)
        incident = np.full(rows, None, object)
        count = 6 if len(values) > 1 else int(rng.integers(1, 5))
        for at in rng.choice(np.arange(100, rows - 250, 160), count, replace=False):
            fault, start = str(rng.choice(faults)), int(at + rng.integers(60))
            span = _plant(rng, fault, values[rng.integers(len(values))], noise, start)
            incident[span] = f"{fault} {number}/{at}"
        values = (values + rng.uniform(10, 100)) * 10.0 ** rng.integers(-1, 4)
        part = pd.DataFrame({f"reading {n + 1}": each.round(3) for n, each in enumerate(values)})
        part.insert(0, "at", pd.date_range("2024-01-01", periods=rows, freq=f"{minutes}min"))
        part.insert(1, "sensor", f"s{number}")
        kept = ~np.isnan(values).any(axis=0) & (rng.random(rows) >= 0.1 * (kind == "patchy"))
        parts.append(part.assign(incident=incident, label=pd.notna(incident))[kept])
    return pd.concat(parts).sort_values("at", kind="stable", ignore_index=True)


def scattered(kind: str, seed: int) -> pd.DataFrame:
    """White-noise sensors with hundreds of unrelated anomalies: spikes, or two that disagree."""
    rng, rows = np.random.default_rng(seed), 10_000
    values, odd = rng.normal(size=(rows, 6)), rng.random(rows) < 0.02
    if kind == "spikes":
        values[odd, rng.integers(6, size=odd.sum())] += 5
    else:
        values[:, 1] = np.where(odd, -1, 1) * values[:, 0] + 0.15 * values[:, 1]
    at = pd.date_range("2024-01-01", periods=rows, freq="5min")
    return pd.DataFrame(values).add_prefix("reading ").assign(at=at, label=odd)


def _area(table: object, seed: int, **options: object) -> float:
    found = hilad.evaluate(table, "label", budget=BUDGET, seed=seed, incident="incident", **options)
    return found.area


def run(bench: Bench) -> None:
    for kind in KINDS:
        tables = [generated(kind, FIRST_TABLE + seed) for seed in range(SEEDS)]
        for name, options in (("", {}), (", rows alone", {"context": False})):
            areas = [_area(table, seed, **options) for seed, table in enumerate(tables)]
            bench.show(f"{kind}{name}: incident area", np.mean(areas), "%")
    for kind in ("spikes", "disagreements"):
        for name, context in (("", True), (", rows alone", False)):
            tables = (scattered(kind, FIRST_TABLE + seed) for seed in range(SEEDS))
            areas = [hilad.evaluate(table, "label", context=context).area for table in tables]
            bench.show(f"scattered {kind}{name}: area at 300", np.mean(areas), "%")
    for name, target in TARGETS.items() if bench.data_dir else ():
        areas = [_area(bench.data_dir / "events" / f"{name}.parquet", s) for s in range(SEEDS)]
        bench.show(f"{name}: incident area", np.mean(areas), "%", target)
    days = np.arange(1_000_000) / 288
    at = pd.date_range("2015-01-01", periods=len(days), freq="5min")
    table = read_table({"at": at, "load": seasonal(np.random.default_rng(0), days)[0]})
    derivers, started = Derivers.plan(table, find_context(table)), time.perf_counter()
    derivers.derive(table)
    bench.show("derive 1,000,000 readings", time.perf_counter() - started, "s", "about 1")

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hilad
from hilad.expr import And
from hilad.rules import cover
from hilad.rules.annealing import most_probable_rules
from hilad.rules.leaves import Regions


def mixed(count=800):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count)),
            "count": rng.poisson(2, count),
            "land": rng.choice(["a", "b", "c", "d", None], count),
            "shop": rng.choice([f"s{n}" for n in range(200)], count),
            "new": rng.random(count) < 0.2,
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9e6, count), "s"),
        }
    )
    frame.loc[:19, "size"] = rng.normal(7, 1, 20)
    return frame


@given(st.integers(0, 10_000), st.sampled_from([1, 1000]))
def test_the_cover_is_the_cheapest_however_widely_costs_range(seed, spread):
    rng = np.random.default_rng(seed)
    coverage, log_costs = rng.random((6, 8)) < 0.3, spread * rng.normal(size=8)
    coverage[np.arange(6), rng.integers(8, size=6)] = True
    subsets = (list(s) for size in range(1, 7) for s in combinations(range(8), size))
    least = min(np.logaddexp.reduce(log_costs[s]) for s in subsets if coverage[:, s].any(1).all())
    chosen = cover.cheapest_cover(coverage, log_costs)
    assert coverage[:, chosen].any(axis=1).all()
    assert np.logaddexp.reduce(log_costs[chosen]) == pytest.approx(least, abs=1e-4)


def test_a_solver_out_of_time_still_gives_a_cover(monkeypatch):
    monkeypatch.setattr(cover, "TIME_LIMIT", 0.0)
    coverage = np.eye(60, dtype=bool) | (np.random.default_rng(0).random((60, 60)) < 0.1)
    assert coverage[:, cover.cheapest_cover(coverage, np.zeros(60))].any(axis=1).all()


@pytest.mark.parametrize("method", ["hilad", "bayes"])
def test_a_leafs_rule_selects_the_leafs_rows_and_lists_few_levels(method):
    evidence = hilad.Session(mixed(), method=method, labels={0: True, 30: False}).evidence()
    regions = Regions.around(evidence, np.arange(0, 800, 40))
    coverage = regions.coverage(np.arange(800))
    for conditions, inside in zip(
        regions.phrased(np.arange(coverage.shape[1])), coverage.T, strict=True
    ):
        assert And(conditions).holds(evidence.table).tolist() == inside.tolist()
        assert all(len(getattr(condition, "values", ())) <= 8 for condition in conditions)


def test_volumes_neither_overflow_nor_vanish_on_wide_tables():
    x = np.random.default_rng(0).normal(size=(300, 900))
    evidence = hilad.Session(x, method="hilad").evidence()
    logs = Regions.around(evidence, np.arange(5)).log_volumes()
    whole = np.log(np.ptp(evidence.pool.features.columns, axis=1), dtype=float).sum()
    assert (
        whole > np.log(np.finfo(float).max) and (whole - 60 < logs).all() and (logs < whole).all()
    )


def test_compact_covers_every_anomaly_and_interpretable_is_shorter():
    frame = mixed()
    session = hilad.Session(frame, method="hilad", labels={row: row < 20 for row in range(80)})
    compact, interpretable = session.rules("compact"), session.rules("interpretable")
    assert np.any([rule.matches(frame) for rule in compact], axis=0)[:20].all()
    assert sum(len(r.conditions) for r in interpretable) < sum(len(r.conditions) for r in compact)
    assert all(rule.anomalies >= 0.4 * (rule.anomalies + rule.nominals) for rule in interpretable)


def test_annealing_finds_the_two_rules_that_explain_the_labels():
    rng = np.random.default_rng(0)
    coverage = rng.random((300, 30)) < 0.15
    positive = coverage[:, 4] | coverage[:, 17]
    assert most_probable_rules(coverage, positive, np.full(30, 2), 10, rng).tolist() == [4, 17]

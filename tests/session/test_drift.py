import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from hilad import Session
from hilad.drift.divergence import divergences, leaf_counts
from hilad.ensembles.growing import grow_isolation


def windows(table, size, **options):
    session = Session(table[:size], method="unsupervised", window=size, **options)
    return session.add(table[size:]).windows + session.flush().windows


def test_divergences_equal_the_formula():
    rng = np.random.default_rng(0)
    old, new = (rng.normal(size=(3, rows)).astype(np.float32) for rows in (300, 200))
    forest = grow_isolation(old, rng, 4)
    expected = [
        entropy(*(np.bincount(ids, minlength=size) + 1e-16 / len(ids) for ids in pair))
        for size, *pair in zip(
            np.diff(forest.starts), forest.route(old), forest.route(new), strict=True
        )
    ]
    counts = (leaf_counts(forest, forest.route(columns)) for columns in (old, new))
    np.testing.assert_allclose(divergences(forest, *counts), expected)


@pytest.mark.parametrize("size", [256, 1024])
def test_shuffled_data_seldom_alarms(size):
    reports = windows(np.random.default_rng(0).lognormal(size=(size * 41, 10)), size)
    assert sum(report.drifted for report in reports) <= 2


@pytest.mark.parametrize("rows", [1, 40, 300, 900])
def test_a_short_window_is_no_false_alarm(rows):
    for seed in range(3):
        x = np.random.default_rng(seed).normal(size=(2048 + rows, 10))
        assert not windows(x, 2048, seed=seed)[0].drifted


@pytest.mark.parametrize("seed", range(10))
def test_a_shift_is_caught_at_once_and_named(seed):
    x = np.random.default_rng(seed).normal(size=(2048, 10))
    x[1024:, [2, 7]] += 3
    calm, shifted, after = windows(x, 512, seed=seed)
    assert (calm.drifted, shifted.drifted, after.drifted) == (False, True, False)
    assert len(shifted.trees) >= 10
    assert {shift.column for shift in shifted.columns[:2]} == {"x2", "x7"}
    assert "median rose" in shifted.columns[0].change


def test_the_first_half_of_a_window_counts_too():
    x = np.random.default_rng(0).normal(size=(2048, 4))
    x[1024:1900] += 4
    assert windows(x, 1024)[0].drifted


def test_the_report_says_how_each_kind_of_column_moved():
    rng = np.random.default_rng(0)

    def month(shares, spread, gaps):
        return pd.DataFrame(
            {
                "shop": rng.choice(["north", "south", "east"], 1000, p=shares),
                "load": rng.normal(0, spread, 1000),
                "fee": np.where(rng.random(1000) < gaps, np.nan, rng.normal(size=1000)),
                "calm": rng.normal(size=1000),
            }
        )

    session = Session(month([0.5, 0.45, 0.05], 1, 0), method="unsupervised")
    report = session.add(month([0.02, 0.03, 0.95], 0.1, 0.7))
    changes = {shift.column: shift.change for shift in report.windows[0].columns}
    assert report.drifted
    assert list(changes) == ["shop", "fee", "load"]
    assert changes["shop"].startswith("'east' rose from")
    assert changes["fee"].startswith("gaps rose from 0%")
    assert changes["load"].startswith("middle half narrowed")
    assert session.alerts == [report.windows[0].drift]


def test_a_clock_column_is_no_drift():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2048, 3)), columns=list("abc"))
    frame["at"] = pd.date_range("2026-01-01", periods=2048, freq="min")
    assert not any(report.drifted for report in windows(frame, 512))


def test_policies_replace_the_oldest_fifth_or_nothing():
    x = np.random.default_rng(0).normal(size=(1024, 4))
    x[512:] += 3
    assert [report.trees[0] for report in windows(x, 256, drift="fixed")] == [0, 20, 40]
    reports = windows(x, 256, drift="none")
    assert [(report.drifted, report.trees) for report in reports] == [
        (False, ()),
        (True, ()),
        (False, ()),
    ]


def test_a_flat_first_window_is_replaced_once_rows_vary():
    x = np.random.default_rng(0).normal(size=(768, 4))
    x[:512] = 1
    assert [len(report.trees) for report in windows(x, 256)] == [0, 100]


@pytest.mark.parametrize("name", ["weather", "electricity"])
def test_the_papers_drifting_sets_alarm_repeatedly(name, data_dir):
    table = pd.read_csv(data_dir / "paper" / f"{name}_1.csv").iloc[:, 1:]
    assert sum(report.drifted for report in windows(table, 1024)) >= 3
    assert (
        sum(report.drifted for report in windows(table.sample(frac=1, random_state=0), 1024)) <= 1
    )


def test_a_constant_column_that_changes_for_good_is_drift():
    x = np.random.default_rng(0).normal(size=(1536, 4))
    x[:, 2] = np.where(np.arange(1536) < 512, 2.5, 3.0)
    changed, after = windows(x, 512)
    assert (changed.drifted, after.drifted) == (True, False)
    assert [str(shift) for shift in changed.columns] == ["x2: median rose from 2.5 to 3"]

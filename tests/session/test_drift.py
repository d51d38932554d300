import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import entropy

from hilad import Session
from hilad.drift import released
from hilad.drift.divergence import divergences, leaf_counts
from hilad.ensembles.growing import grow_isolation
from hilad.io import read_table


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


@pytest.mark.parametrize("seed", range(3))
def test_the_released_test_flags_the_trees_that_its_formula_does(seed):
    x = np.random.default_rng(seed).normal(size=(1022, 4))
    x[511:, 0] += 1
    session = Session(x[:511], method="unsupervised", window=511, drift="kl-released", seed=seed)
    forest = session.evidence().pool.forest
    leaves = forest.route(session.evidence().encoder.encode(read_table(x)).columns)

    def kl(*spans):
        return [
            entropy(*(np.bincount(ids[a:b], minlength=size) + 1e-16 / (b - a) for a, b in spans))
            for size, ids in zip(np.diff(forest.starts), leaves, strict=True)
        ]

    over = kl((0, 511), (766, 1022)) > np.quantile(kl((0, 255), (255, 511)), 0.95)
    assert 10 <= over.sum() < 100
    assert session.add(x[511:]).windows[0].trees == tuple(np.flatnonzero(over))


def test_only_the_released_test_flags_a_short_window_and_it_replaces_nothing():
    x = np.random.default_rng(0).normal(size=(1024 + 100, 6))
    [ours], [theirs] = (windows(x, 1024, drift=policy) for policy in ("kl", "kl-released"))
    assert ours.drift.flagged == 0
    assert (theirs.drift.flagged > 50, theirs.trees, theirs.drifted) == (True, (), False)


@pytest.mark.parametrize(("limit", "reaches_back"), [(released.BACKLOG_ROWS, True), (512, False)])
def test_the_released_policy_grows_trees_on_the_rows_since_the_last_replacement(
    limit, reaches_back, monkeypatch, tmp_path
):
    monkeypatch.setattr(released, "BACKLOG_ROWS", limit)
    x = np.random.default_rng(0).normal(size=(2048, 2))
    x[512:768] -= 50  # in a first half, where the test does not look
    x[1024:] += 50
    x[1536:] += 50
    path, options = tmp_path / "s.hilad", {"window": 512, "drift": "kl-released"}
    Session(x[:1024], method="unsupervised", path=path, **options).close()

    def lowest_cut(rows):
        [report], forest = session.add(rows).windows, session.evidence().pool.forest
        cuts = [forest.threshold[forest.starts[t] + 1 : forest.starts[t + 1]] for t in report.trees]
        return np.concatenate(cuts).min()

    with Session.open(path) as session:
        assert (lowest_cut(x[1024:1536]) < -10) == reaches_back
        assert lowest_cut(x[1536:]) > 50  # in units of the first window's spread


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


def orders(rows, seed=0):
    rng, number = np.random.default_rng(seed), np.arange(rows)
    at = pd.Timestamp("2026-01-25") + pd.to_timedelta(np.cumsum(rng.integers(900, size=rows)), "s")
    words = np.array(["late", "parcel", "left", "at", "door", "call", "first", "box", "torn", "ok"])
    return pd.DataFrame(
        {
            "order_id": number,
            "at": at,
            "posted": at.strftime("%Y%m%d").astype(int),
            "period": at.strftime("%Y-%m"),
            "card": [f"c{n}" for n in rng.integers(2000, size=rows)],
            "visit": [f"v{n}" for n in np.cumsum(rng.random(rows) < 0.05)],
            "note": [" ".join(rng.choice(words, 6)) for _ in number],
            "log": [f"job {n} took {rng.integers(900)} ms" for n in number],
            "region": rng.choice(["North", "South", "East"], rows),
            "amount": rng.lognormal(3, 1, rows),
        }
    )


MODES = pytest.mark.parametrize("window", [None, 400], ids=["batch", "stream"])


@MODES
@pytest.mark.parametrize("context", [True, False])
def test_passing_time_and_new_ids_are_no_drift_and_need_no_notice(window, context):
    frame = orders(2000)
    session = Session(frame[:400], method="unsupervised", window=window, context=context)
    for start in range(400, 2000, 400):
        session.add(frame[start : start + 400])
    assert (session.alerts, session.notices) == ([], [])


@MODES
def test_every_column_that_turns_empty_is_named_with_the_rows_and_their_times(window):
    frame, rng = orders(800), np.random.default_rng(1)
    later = frame[400:].astype({"order_id": "Int64", "posted": "Int64"})
    later = later.mask(rng.random(later.shape) < 0.3)
    session = Session(frame[:400], method="unsupervised", window=window)
    session.add(later)
    [alert] = session.alerts
    assert {shift.column: shift.change for shift in alert.columns} == {
        name: f"gaps rose from 0% to {later[name].isna().mean():.0%} of rows" for name in frame
    }
    assert all(name in str(alert) for name in frame)
    told = alert.to_dict()
    assert (told["first_id"], told["last_id"]) == (400, 799)
    assert [told["first_time"], told["last_time"]] == list(
        map(str, later["at"].agg(["min", "max"]))
    )


def test_one_card_that_takes_over_is_drift():
    frame = orders(800)
    frame.loc[400::4, "card"] = "c7"
    [report] = windows(frame, 400)
    assert [str(shift) for shift in report.columns] == ["card: 'c7' rose from 0% to 25% of rows"]


def test_columns_that_combine_in_a_new_way_are_drift():
    x = np.random.default_rng(0).normal(size=(1024, 4))
    x[:, 1] = np.repeat([1, -1], 512) * x[:, 0] + 0.2 * x[:, 1]
    assert str(windows(x, 512)[0]) == "window 1 drifted: columns now combine in other ways"


def test_readings_that_wander_are_no_drift_until_they_leap():
    x = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(512 * 12, 3)), axis=0)
    x[-512:, 1] += 20
    assert [[s.column for s in w.columns] for w in windows(x, 512) if w.drifted] == [["x1"]]


def test_vectors_drift_only_when_they_move():
    vectors = np.random.default_rng(0).normal(size=(1024, 64))
    vectors[768:] += 1
    reports = windows(pd.DataFrame({"e": list(vectors)}), 256)
    assert [report.drifted for report in reports] == [False, False, True]


@MODES
def test_a_column_whose_values_are_mostly_new_gets_one_notice(window):
    frame = orders(1200)[["region", "amount"]]
    frame.loc[400:, "region"] = frame["region"].str[0]
    session = Session(frame[:400], method="unsupervised", window=window)
    session.add(frame[400:800]), session.add(frame[800:])
    [notice] = session.notices
    assert notice.startswith("column 'region': 400 of 400 values, such as ")


@pytest.mark.filterwarnings("error")
def test_a_shift_among_huge_numbers_is_reported_without_a_warning():
    table = np.random.default_rng(0).normal(size=(512, 2)) * 1e307
    table[256:] += 3e307
    assert windows(table, 256)[0].drift.drifted

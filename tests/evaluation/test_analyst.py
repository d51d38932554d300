import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hilad
from hilad.evaluation.demo import FRAUDS, ODDITIES, demo_table
from hilad.evaluation.labelled import labelled
from hilad.evaluation.run import Run
from hilad.table import ReadOptions


class FirstColumn(hilad.Learner):
    """Ranks by the first column, and notes what it is told."""

    def __init__(self, told=None):
        self.told = [] if told is None else told

    def learn(self, rows, anomaly):
        self.told.append((rows.tolist(), anomaly.tolist()))

    def score(self, features):
        return features.columns[0].astype(float)


def test_the_curve_and_area_of_a_known_order():
    x, truth = [[5.0], [4.0], [3.0], [2.0], [1.0]], [True, False, True, False, False]
    run = hilad.evaluate(x, truth, FirstColumn, budget=7)
    assert run.queried == [0, 1, 2, 3, 4]
    assert run.discovery_rate == [50, 50, 100, 100, 100, 100, 100]
    assert run.area == pytest.approx(100 * 12 / 13)
    assert (run.rows, run.anomalies, run.stream_end_rate) == (5, 2, None)
    assert Run.from_dict(json.loads(json.dumps(run.to_dict()))) == run


@given(
    rows=st.integers(1, 40),
    budget=st.integers(1, 50),
    batch=st.integers(1, 7),
    flip=st.sampled_from([0, 0.5]),
    window=st.none() | st.integers(1, 30),
)
def test_the_budget_holds_and_only_true_anomalies_count(rows, budget, batch, flip, window):
    rng = np.random.default_rng(rows)
    x, truth = rng.random((rows, 2)), np.arange(rows) % 3 == 0
    run = hilad.evaluate(x, truth, FirstColumn, budget, batch=batch, flip=flip, window=window)
    assert len(set(run.queried)) == len(run.queried) <= budget
    assert window or len(run.queried) == min(budget, rows)
    found = [truth[run.queried[:count]].sum() for count in range(1, budget + 1)]
    assert run.discovery_rate == pytest.approx(100 * np.array(found) / truth.sum())
    assert len(run.scores) == rows


@pytest.mark.parametrize(("flip", "least", "most"), [(0, 0, 0), (0.2, 0.14, 0.26), (1, 1, 1)])
def test_a_learner_hears_only_what_it_asked(blobs, flip, least, most):
    (x, truth), told = blobs, []
    run = hilad.evaluate(x, truth, lambda: FirstColumn(told), 400, batch=7, flip=flip)
    assert [len(rows) for rows, _ in told] == [7] * 57 + [1]
    assert [row for rows, _ in told for row in rows] == run.queried
    wrong = np.concatenate([answers for _, answers in told]) != truth[run.queried]
    assert least <= wrong.mean() <= most


@pytest.mark.parametrize("method", ["bayes", "hilad"])
def test_it_measures_what_a_session_gives(blobs, method):
    x, truth = blobs
    session, asked = hilad.Session(x, method=method, seed=3), []
    for _ in range(15):
        asked += session.next()
        session.label(asked[-1], truth[asked[-1]])
    run = hilad.evaluate(x, truth, method, 15, seed=3)
    assert run.queried == asked
    np.testing.assert_array_equal(run.scores, session.scores())


def test_a_stream_asks_after_each_window_and_then_spends_the_rest(blobs):
    x, truth = blobs
    run = hilad.evaluate(x, truth, "hilad", 100, window=250, per_window=10, batch=3)
    assert [window.queries for window in run.windows] == [0, 10, 20]
    assert max(run.queried[:10]) < 250 <= max(run.queried[10:20]) < 500
    assert (run.stream_queries, len(run.queried)) == (30, 100)
    assert run.stream_end_rate == run.discovery_rate[29] < run.final_rate


def test_a_stream_reports_drift_and_stops_with_the_budget():
    x = np.random.default_rng(0).standard_normal((2048, 4))
    x[1024:, :2] += 4
    run = hilad.evaluate(x, np.arange(2048) % 50 == 0, "unsupervised", 45, window=512)
    assert [window.drifted for window in run.windows] == [False, False, True]
    assert run.windows[2].trees_replaced >= 10
    assert run.stream_queries == len(run.queried) == 45


def test_downsampling_keeps_order_and_every_nominal_row():
    x, truth = np.arange(1000.0)[:, None], np.arange(1000) % 5 < 2
    data = labelled("ramp", x, truth, None, ReadOptions())
    less = data.downsampled(0.05)
    assert (len(less.rows), less.anomalies) == (632, 32)
    assert np.all(np.diff(less.ids) > 0)
    np.testing.assert_array_equal(less.rows.block[0], less.ids)
    np.testing.assert_array_equal(less.ids, data.downsampled(0.05).ids)
    assert less.ids.tolist() != data.downsampled(0.05, seed=1).ids.tolist()
    assert data.downsampled(0.5) is data


def test_downsampled_ids_lead_back_to_the_rows_given(blobs):
    x, truth = blobs
    run = hilad.evaluate(x, truth, "unsupervised", 40, downsample=0.02)
    assert run.anomalies == 12
    assert run.final_rate == pytest.approx(100 * truth[run.queried].sum() / 12)


@pytest.mark.parametrize(
    ("yes", "no", "anomaly"),
    [
        (1, 0, None),
        (1.0, 0.0, "1"),
        (True, False, 1),
        ("anomaly", "nominal", None),
        (" Fraud", "ok", "fraud"),
        ("fraud", None, "fraud"),
        (-1, 1, -1),
        (0, 1, 0),
    ],
)
def test_the_truth_may_be_spelled_many_ways_and_is_never_learned_from(blobs, yes, no, anomaly):
    x, truth = blobs
    frame = pd.DataFrame(x, columns=list("abcd"))
    expected = hilad.evaluate(frame, truth, "unsupervised", 20)
    labels = [yes if flag else no for flag in truth]
    assert hilad.evaluate(frame, labels, "unsupervised", 20, anomaly=anomaly) == expected
    frame["class"] = labels
    assert hilad.evaluate(frame, "class", "unsupervised", 20, anomaly=anomaly) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": [True] * 5}, "5 labels for 600 rows"),
        ({"truth": [False] * 600}, "no anomaly"),
        ({"truth": [1, -1] * 300}, "say which marks an anomaly"),
        ({"truth": [1, np.nan] * 300}, "say which marks an anomaly"),
        ({"truth": np.ones((600, 2))}, "one label per row"),
        ({"truth": "x9"}, "no column 'x9'"),
        ({"budget": 0}, "budget must be a whole number"),
        ({"budget": 0.1}, "budget must be a whole number"),
        ({"budget": 10**12}, "at most"),
        ({"batch": 0}, "batch"),
        ({"flip": 5}, "from 0 to 1"),
        ({"downsample": 1}, "between 0 and 1"),
        ({"window": 0}, "window"),
        ({"seeds": 3}, "unknown option 'seeds'"),
    ],
)
def test_bad_input_is_refused(blobs, change, message):
    with pytest.raises(hilad.HiladError, match=message):
        hilad.evaluate(**{"table": blobs[0], "truth": blobs[1]} | change)


def test_the_demo_follows_its_seed():
    demo = demo_table()
    assert demo.table.equals(demo_table().table)
    assert not demo.table.equals(demo_table(1).table)
    assert set(demo.kind) == {"ordinary", *FRAUDS, *ODDITIES}
    assert demo.truth.tolist() == [kind in FRAUDS for kind in demo.kind]
    frame = demo.table.to_pandas()
    assert frame["claim_id"].is_unique
    assert frame.drop(columns="claim_id").duplicated().sum() == 12


def test_the_demos_oddities_fool_a_detector_until_it_gets_feedback():
    demo = demo_table()
    blind, taught = (hilad.evaluate(demo.table, demo.truth, m) for m in ("unsupervised", "bayes"))
    kinds = Counter(demo.kind[row] for row in blind.queried[:100])
    assert sum(kinds[kind] for kind in ODDITIES) > sum(kinds[kind] for kind in FRAUDS)
    assert taught.area > blind.area + 10

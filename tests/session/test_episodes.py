"""Episodes, what a learner is taught of them, and where the queue goes next."""

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad.errors import InputError
from hilad.learners.base import Learner

ROWS = 4000
every_method = pytest.mark.parametrize("method", ["bayes", "hilad", "online", "unsupervised"])


def noise(rows=ROWS):
    at = pd.date_range("2024-01-01", periods=rows, freq="5min")
    return pd.DataFrame({"at": at, "load": np.random.default_rng(0).normal(50, 1, rows)})


def shifted():
    frame = noise()
    frame.loc[1500:1559, "load"] += 9
    frame.loc[3000, "load"] += 8
    return frame


def review(session, answers, anomalies):
    asked = []
    for _ in range(answers):
        asked += session.next()
        session.label(session.episode(asked[-1]), asked[-1] in anomalies)
    return asked


@pytest.mark.parametrize(
    ("rows", "change", "slack"),
    [
        (1, lambda v: v + 12, 0),
        (60, lambda v: v - 7, 0),
        (400, lambda v: v + 7, 0),
        (40, lambda v: v.iloc[0], 0),
        (40, lambda v: np.nan, 0),
        (80, lambda v: 50 + 6 * (v - 50), 8),
    ],
)
def test_the_ends_follow_the_data(rows, change, slack):
    frame, span = noise(), list(range(1500, 1500 + rows))
    frame.loc[span, "load"] = change(frame["load"][span])
    session = hilad.Session(frame)
    assert session.next()[0] in span
    for row in (session.next()[0], span[rows // 2]):
        assert len(set(session.episode(row)) ^ set(span)) <= slack


def test_a_level_that_never_ends_is_an_episode_only_at_first():
    frame = noise()
    frame.loc[2500:, "load"] += 9
    session = hilad.Session(frame)
    episode = session.episode(session.next()[0])
    assert episode[0] == 2500 and 150 < len(episode) < 200


def test_ordinary_readings_and_rows_outside_a_series_stand_alone():
    frame = shifted()
    assert hilad.Session(frame, context=False).episode(1520) == [1520]
    session = hilad.Session(frame)
    assert np.mean([session.episode(row) == [row] for row in range(0, 1400, 14)]) > 0.9
    with pytest.raises(InputError, match="no row 4000"):
        session.episode(ROWS)


def test_an_episode_keeps_to_its_series_in_a_shuffled_table():
    frame = pd.concat([shifted().assign(host="a"), noise().assign(host="b")], ignore_index=True)
    frame = frame.sample(frac=1, random_state=0)
    expected = np.flatnonzero(frame.index.isin(range(1500, 1560))).tolist()
    assert hilad.Session(frame.reset_index(drop=True)).episode(expected[7]) == expected


def test_an_episode_stops_at_labelled_rows_and_is_remembered_as_answered():
    session = hilad.Session(shifted())
    session.label(range(1540, 1545), False)
    assert session.episode(1520) == list(range(1500, 1540))
    assert session.episode(1542) == list(range(1540, 1545))


def test_the_learner_is_taught_the_telling_row_of_an_episode_and_all_unrelated_rows():
    taught = []

    class Listener(Learner):
        def learn(self, rows, anomaly):
            taught.append(rows.tolist())

        def score(self, features):
            return np.zeros(len(features))

    session = hilad.Session(shifted(), method=Listener)
    session.label(range(2990, 3010), True)
    session.label([10, 700, 90], True)
    session.label([20, 21], [True, True])
    session.next()
    assert taught == [[3000], [10, 700, 90], [20, 21]]


@every_method
def test_the_queue_goes_on_to_another_incident(method):
    session = hilad.Session(shifted(), method=method)
    session.label(range(1500, 1555), True)
    asked = review(session, 6, [3000])
    assert 3000 in asked and not any(1400 <= row < 1655 for row in asked[: asked.index(3000)])


def test_a_batch_has_one_place_for_each_episode():
    asked = hilad.Session(shifted()).next(5)
    assert len(set(asked)) == 5 and 3000 in asked
    assert sum(1500 <= row < 1560 for row in asked) == 1


def test_single_rows_of_a_wide_episode_leave_the_others_in_the_queue():
    session = hilad.Session(shifted())
    found = 0
    for _ in range(30):
        [row] = session.next()
        session.label(row, hit := 1500 <= row < 1560 or row == 3000)
        found += hit
    assert found >= 28


def test_a_separate_clear_event_does_not_wait_long():
    frame = noise()
    frame.loc[[1500, 1530], "load"] += [12, 9]
    assert {1500, 1530} <= set(review(hilad.Session(frame), 8, [1500, 1530]))


def test_hundreds_of_independent_spikes_are_all_reached():
    frame, spikes = noise(10_000), np.random.default_rng(1).choice(10_000, 200, replace=False)
    frame.loc[spikes, "load"] += 8
    session = hilad.Session(frame)
    review(session, 200, spikes)
    assert sum(v.anomaly and v.id in spikes for v in session.labels) >= 190


def test_anomalies_that_are_no_events_of_the_series_hide_none_of_their_neighbours():
    frame, rng = noise(), np.random.default_rng(1)
    frame["load"] = frame["load"].rolling(9, min_periods=1).mean()
    frame["state"], faults = rng.choice(["idle", "busy"], ROWS), range(2000, 2200, 10)
    frame.loc[faults, "state"] = "fault"
    session = hilad.Session(frame)
    for row in faults[:3]:
        session.label(session.episode(row), True)
    assert len(set(review(session, 25, faults)) & set(faults)) >= 15


def test_after_several_lone_anomalies_their_neighbours_no_longer_wait():
    frame, spikes = noise(), range(1000, 4000, 600)
    frame.loc[spikes, "load"] += [10, 12, 14, 16, 18]
    session, near = hilad.Session(frame), []
    for spike in spikes:
        session.label(spike, True)
        near.append(sum(900 <= row <= 1100 for row in session.next(2500)))
    assert max(near[:4]) < 30 and near[4] > 80


def test_waiting_rows_come_last_rather_than_never():
    session = hilad.Session(noise(150))
    session.label([70, 71], False)
    assert sorted(session.next(500)) == [row for row in range(150) if row not in (70, 71)]
    assert len(set(session.next(20))) == 20


def test_on_a_stream_only_rows_that_are_near_in_time_wait():
    frame = noise()
    frame.loc[[1000, 1400], "load"] += [16, 12]
    session = hilad.Session(frame, window=200)
    assert np.ptp(session.ids.searchsorted([1000, 1400])) < 100
    assert set(review(session, 2, [1000, 1400])) == {1000, 1400}


def test_a_scan_has_episodes_among_the_rows_that_it_holds(tmp_path):
    shifted().to_parquet(tmp_path / "load.parquet")
    with hilad.Session(tmp_path / "load.parquet", scan=True) as session:
        [row] = session.next()
        assert row in session.episode(row) and set(session.episode(row)) <= set(session.ids)


@pytest.mark.parametrize("window", [None, 1000])
def test_the_queue_is_a_function_of_the_log(tmp_path, window):
    with hilad.Session(shifted(), path=tmp_path / "s.hilad", window=window) as session:
        first = session.next(3)
        [row, *_] = review(session, 1, range(ROWS))
        assert 1500 <= row < 1560 and len(session.labels) >= 55
        session.undo()
        assert session.next(3) == first
        review(session, 6, range(1500, 1560))
        expected = session.next(4)
        assert session.explain(row).reasons and session.rules()
    with hilad.Session.open(tmp_path / "s.hilad") as session:
        assert session.next(4) == expected

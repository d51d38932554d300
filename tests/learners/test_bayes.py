"""What the bayes learner does beyond the contract of all learners."""

import pickle

import numpy as np
import pytest

import hilad
from hilad.evaluation.datasets import load_paper_set
from hilad.learners.bayes import fitting, learner, shortlist
from hilad.learners.bayes.pacing import PATIENCE, TRUSTED, WEARINESS, Pace


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def review(session, truth, budget):
    asked = []
    for _ in range(budget):
        asked += session.next()
        session.label(asked[-1], bool(truth[asked[-1]]))
    return asked


def test_a_second_family_is_found_after_the_first_runs_out():
    x = normal(3000, 6)
    x[:40, :2] += 6
    x[40:100, 3:5] = x[40:100, 3:5] / 5 - 3
    assert hilad.evaluate(x, np.arange(3000) < 100, budget=160).final_rate >= 90


def test_a_misleading_prior_is_soon_given_up():
    x = np.random.default_rng(0).standard_t(2, size=(3000, 5))  # a long tail of harmless rows
    x[:120] = normal(120, 5) / 8 + [2, -2, 2, 0, 0]
    truth = np.arange(3000) < 120
    assert hilad.evaluate(x, truth, "unsupervised", budget=200).final_rate < 10
    assert hilad.evaluate(x, truth, budget=200).final_rate > 90


def test_the_one_column_that_matters_is_learned():
    x = normal(4000, 30)
    assert hilad.evaluate(x, x[:, 17] > 1.9, budget=200).final_rate > 85


def test_a_wrong_label_is_outvoted_by_its_neighbours():
    x = normal(1000, 4)
    x[:30] = x[:30] / 4 + 3
    session = hilad.Session(x)
    session.label(0, anomaly=False)
    session.label(list(range(1, 15)), anomaly=[True] * 14)
    assert session.scores()[0] > max(0, np.quantile(session.scores()[30:], 0.99))


def hidden_family(seed):
    """Anomalies that every detector ranks below a few hundred harmless strays."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(8000, 3))
    x[:400] = rng.standard_t(3, size=(400, 3)) * 5
    x[-120:] = rng.normal([2.2, -2.2, 0], 0.3, (120, 3))
    return x, np.arange(8000) >= 7880


@pytest.mark.parametrize("batch", [1, 10])
def test_a_family_behind_the_strays_is_found_in_batches_too(batch):
    for table in map(hidden_family, range(5)):
        assert hilad.evaluate(*table, "unsupervised").final_rate == 0
        assert hilad.evaluate(*table, batch=batch).final_rate > 80


def an_odd_group():
    x = normal(2000, 4)
    x[:8] = x[:8] / 50 + 6
    return x


def test_a_batch_does_not_stake_all_on_one_guess():
    session = hilad.Session(an_odd_group())
    session.label(1000, anomaly=False)
    assert max(np.argsort(-session.scores())[:6]) < 8
    batch = session.next(6)
    assert batch[0] == session.next()[0]
    assert 1 <= sum(row < 8 for row in batch) <= 3


def test_rows_that_others_look_at_count_as_picked():
    session = hilad.Session(an_odd_group(), labels={1000: False})
    batch = session.next(4)
    assert max(batch) >= 8
    assert [session.next(without=batch[:place])[0] for place in range(4)] == batch


def test_a_batch_stays_with_a_family_that_is_being_found():
    x = normal(3000, 4)
    x[:100] = x[:100] / 3 + 3
    session = hilad.Session(x, labels={1000: False})
    for row in range(6):
        session.label(row, anomaly=True)
    assert max(session.next(20)) < 100


def test_a_find_is_followed_up_though_the_rest_of_its_batch_missed():
    session = hilad.Session(an_odd_group())
    session.label([0, *range(1000, 1009)], [True] + [False] * 9, how="asked")
    assert max(session.next(3)) < 8


@pytest.mark.parametrize("count", [2, 64, 100])
def test_choosing_a_batch_leaves_no_trace(count):
    x = normal(1500, 4)
    truth, plain, busy = x[:, 0] + x[:, 1] > 3.4, hilad.Session(x), hilad.Session(x)
    for _ in range(30):
        batch = busy.next(count, without=range(40))
        assert len(set(batch) - set(range(40))) == count
        assert review(busy, truth, 1) == review(plain, truth, 1)
    assert np.array_equal(busy.scores(), plain.scores())


def test_scouting_costs_a_steady_review_few_questions():
    pace, longest = Pace(finds=TRUSTED), 0
    for anomaly in np.random.default_rng(0).random(3000) < 0.1:
        pace = pace.after(bool(anomaly) and not pace.scouting)
        longest = max(longest, pace.drought)
    assert 0 < pace.scouted <= 1 + (longest - PATIENCE) / WEARINESS


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_KEPT", 32)
    monkeypatch.setattr(fitting, "MOST_STUDIED", 16)
    monkeypatch.setattr(shortlist, "SIZE", 64)
    monkeypatch.setattr(shortlist, "SCREENED", 128)


def test_past_every_limit_a_replay_asks_as_the_review_did(small_limits):
    x = normal(1500, 4)
    truth = x[:, 0] + x[:, 1] > 2.6
    session = hilad.Session(x)
    asked = review(session, truth, 200)
    assert truth[asked].sum() == truth.sum()
    for count in (3, 29, 77, 140, 199):
        replay = hilad.Session(x)
        replay.label(asked[:count], truth[asked[:count]], how="asked")
        assert replay.next() == [asked[count]]
    replay.label(asked[-1], bool(truth[asked[-1]]))
    assert np.array_equal(replay.scores(), session.scores())


def test_a_replay_fits_once_and_keeps_a_bounded_number_of_labels(small_limits, monkeypatch):
    fits = []
    monkeypatch.setattr(learner, "fit", lambda *given: fits.append(fitting.fit(*given)) or fits[-1])
    x = normal(500, 3)
    session = hilad.Session(x)
    for row in range(400):
        session.label(row, bool(x[row, 0] > 1))
    session.next()
    assert len(fits) == 1
    assert len(fits[0]) < 150


def test_the_queue_goes_on_past_the_shortlist(small_limits):
    session = hilad.Session(normal(300, 3))
    session.label(list(range(5)), [False] * 5)  # so that the scout has a say too
    assert sorted(session.next(500)) == list(range(5, 300))


def test_a_scorer_travels_without_the_pool_and_ignores_later_labels():
    session = hilad.Session(normal(30_000, 4))
    session.label([1, 2], [True, False])
    evidence = session.evidence()
    scorer, before = evidence.learner.scorer(), evidence.learner.scores()
    session.label(3, anomaly=True)
    session.next()
    stored = pickle.dumps(scorer)
    assert len(stored) < evidence.pool.features.columns.nbytes
    assert np.array_equal(pickle.loads(stored)(evidence.pool.features), before)


@pytest.mark.parametrize(
    ("name", "least"), [("abalone", 80), ("mammography", 73), ("electricity", 74), ("weather", 38)]
)
def test_areas_on_public_data(data_dir, name, least):
    data = load_paper_set(name, data_dir / "paper")
    assert hilad.evaluate(data.rows, data.truth).area > least


def test_the_scores_that_a_stream_carries_over_equal_fresh_ones():
    x = np.random.default_rng(0).normal(size=(8 * 300, 4))
    session = hilad.Session(x[:300], window=300)
    review(session, x[:, 0] > 1.5, 20)
    for start in range(300, len(x), 300):
        session.add(x[start : start + 300])
        assert session.scores().tolist() == session.score(x[session.ids]).tolist()


def test_a_stream_keeps_a_family_of_which_it_has_seen_little(data_dir):
    data = load_paper_set("covtype", data_dir / "paper")  # its first window is half anomalies
    session = hilad.Session(window=4096, seed=4)
    for start in range(0, 4 * 4096, 4096):
        session.add(data.rows.slice(start, start + 4096))
        review(session, data.truth, 20)
    assert data.truth[session.ids].sum() > 0.97 * data.truth[: 4 * 4096].sum()

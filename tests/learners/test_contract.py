"""What holds for every method and ensemble. A new registry line is tested here by itself."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad.ensembles.registry import ENSEMBLES
from hilad.learners.registry import METHODS

SETUPS = [{"method": name} for name in METHODS] + [
    {"method": method, "ensemble": ensemble}
    for method in ("hilad", "unsupervised")
    for ensemble in ENSEMBLES
    if ensemble not in ("iforest", "precomputed")
]
# Random weights start out knowing nothing, so only the mechanics apply to them.
INFORMED = [setup for setup in SETUPS if setup["method"] != "hilad-random"]
LEARNING = [setup for setup in INFORMED if setup["method"] != "unsupervised"]


def each(setups):
    return pytest.mark.parametrize("setup", setups, ids=lambda setup: "+".join(setup.values()))


def normal(rows=400, columns=4, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def planted(rows=400):
    x = normal(rows)
    truth = np.arange(rows) % 40 == 7
    x[truth] += 4
    return x, truth


def review(session, truth, budget):
    asked = []
    while len(asked) < budget and (ids := session.next()):
        session.label(ids, truth[ids])
        asked += ids
    return asked


def place(scores, rows):
    """The share of all rows that score above each of these."""
    return (scores[None, :] > scores[rows, None]).mean(axis=1)


@each(INFORMED)
def test_planted_anomalies_score_highest_and_are_found(setup):
    x, truth = planted()
    session = hilad.Session(x, **setup)
    assert np.median(place(session.scores(), truth)) < 0.05
    assert truth[review(session, truth, 40)].sum() >= 9


@each(SETUPS)
def test_reading_changes_nothing(setup):
    x, truth = planted()
    quiet, busy = hilad.Session(x, **setup), hilad.Session(x, **setup)
    for row in review(quiet, truth, 30):
        assert busy.next(5)[0] == busy.next()[0] == row
        busy.scores(), busy.score(x[:3])
        busy.label(row, truth[row])
    assert (quiet.scores() == busy.scores()).all()


@each(SETUPS)
def test_undo_and_correction_give_the_corrected_history(setup):
    x, truth = planted()
    session = hilad.Session(x, **setup)
    asked = review(session, truth, 70)
    session.skip(session.next())
    for _ in range(3):
        session.undo()
    truth[asked[66]] ^= True
    session.label(asked[66], truth[asked[66]])
    session.next()
    truth[asked[2]] ^= True
    session.label(asked[2], truth[asked[2]])
    straight = hilad.Session(x, **setup)
    for row in asked[:-2]:
        straight.label(row, truth[row])
    assert (session.scores() == straight.scores()).all()
    assert session.next(10) == straight.next(10)


@each(SETUPS)
@pytest.mark.parametrize("window", [None, 150])
def test_a_reopened_review_goes_on_as_an_unbroken_one(setup, window, tmp_path):
    x, truth = planted()
    unbroken = hilad.Session(x[:200], window=window, **setup)
    stored = hilad.Session(x[:200], window=window, path=tmp_path / "a.hilad", **setup)
    for session in (unbroken, stored):
        review(session, truth, 35)
        session.add(x[200:])
        review(session, truth, 35)
    stored.close()
    with hilad.Session.open(tmp_path / "a.hilad") as reopened:
        assert review(reopened, truth, 10) == review(unbroken, truth, 10)


@each(SETUPS)
def test_copies_tie_by_id_and_are_answered_at_once(setup):
    x = normal()
    x[[300, 20, 150]] = 6
    session = hilad.Session(x, **setup)
    assert [row for row in session.next(400) if row in (20, 150, 300)] == [20, 150, 300]
    assert session.copies(150) == [20, 300]
    session.label([150, *session.copies(150)], anomaly=True)
    assert len(session.next(400)) == 397
    assert session.undo() == [150, 20, 300]


@each(SETUPS)
@pytest.mark.parametrize("arrives", ["at the start", "in a later file", "in a later window"])
def test_dismissing_mild_outliers_never_hides_a_wild_one(setup, arrives):
    x = normal(600) * 10 + 40
    x[:12, 0], x[599, 0] = np.linspace(98, 102, 12), 2e10
    window = 300 if arrives == "in a later window" else None
    session = hilad.Session(x if arrives == "at the start" else x[:300], window=window, **setup)
    for row in range(12):
        session.label(row, "nominal")
    assert session.score(x[599:])[0] > session.score(x[:599]).max()
    if arrives != "at the start":
        session.add(x[300:])
    assert session.next() == [599]
    assert session.ids[session.scores().argmax()] == 599


@each(LEARNING)
@pytest.mark.parametrize("anomaly", [True, False])
def test_labels_of_one_kind_teach(setup, anomaly):
    x = normal(600)
    x[:30] = x[:30] * 0.2 + (1.5 if anomaly else 4)
    session = hilad.Session(x, **setup)
    order = np.argsort(session.scores()[:30])[:: 1 if anomaly else -1]

    def standing_of_the_unlabelled_neighbours():
        scores = session.scores()
        return (scores[order[10:]].mean() - scores[30:].mean()) / scores[30:].std()

    before = standing_of_the_unlabelled_neighbours()
    for row in order[:10]:
        session.label(row, anomaly)
    after = standing_of_the_unlabelled_neighbours()
    assert after > before if anomaly else after < before


@each(INFORMED)
def test_rare_gaps_are_suspicious_and_common_gaps_are_not(setup):
    x = normal(1000)
    x[:3, 0], x[500:, 1], x[3, 2], x[4, 2] = np.nan, np.nan, np.inf, -np.inf
    scores = hilad.Session(x, **setup).scores()
    assert np.isfinite(scores).all()
    assert place(scores, np.arange(5)).mean() < 0.15
    assert place(scores, np.arange(500, 1000)).mean() > 0.4


@each(SETUPS)
def test_a_new_category_a_first_gap_and_a_changed_constant_rank_high(setup):
    def claims(rows, seed):
        rng = np.random.default_rng(seed)
        shop = rng.choice(["north", "south", "east"], rows)
        return pd.DataFrame({"amount": rng.normal(size=rows), "shop": shop, "fee": 2.5})

    session, later = hilad.Session(claims(400, 0), **setup), claims(200, 1)
    later.loc[5, "shop"], later.loc[6, "amount"], later.loc[7, "fee"] = "west", None, 2.6
    assert set(np.argsort(session.score(later))[-3:]) == {5, 6, 7}
    session.add(later)
    assert set(session.next(3)) == {405, 406, 407}


@each(SETUPS)
@pytest.mark.parametrize("window", [None, 50])
def test_equal_rows_get_equal_finite_scores_and_a_notice(setup, window):
    session = hilad.Session(np.full((100, 3), 7.0), window=window, **setup)
    assert len(set(session.scores())) == 1
    assert session.next(3) == [0, 1, 2]
    session.label([0, 1], [True, False])
    assert np.isfinite(session.scores()).all()
    assert "all equal" in session.notices[0]


@each(SETUPS)
def test_units_and_offsets_do_not_matter(setup):
    x = (planted()[0] * 1024).round()
    times = 1_700_000_000_000_000_000 + x[:, 3].astype(np.int64)
    other = pd.DataFrame(
        {"a": x[:, 0] * 1e-300, "b": x[:, 1] * 1e300, "c": x[:, 2] + 1.7e12, "d": times}
    )
    assert hilad.Session(other, **setup).next(20) == hilad.Session(x, **setup).next(20)


@each(SETUPS)
@pytest.mark.parametrize("rows", [1, 2, 6])
def test_tiny_tables_work_until_the_rows_run_out(setup, rows):
    session = hilad.Session(normal(rows), **setup)
    assert sorted(review(session, np.arange(rows) == 1, 300)) == list(range(rows))
    assert session.next(5) == []
    assert np.isfinite(session.scores()).all()


@each(SETUPS)
def test_a_row_scores_the_same_alone_in_a_batch_and_in_the_pool(setup):
    x, truth = planted()
    session = hilad.Session(x, **setup)
    review(session, truth, 12)
    together = session.score(x)
    assert [session.score(x[row : row + 1])[0] for row in (0, 7, 399)] == list(
        together[[0, 7, 399]]
    )
    np.testing.assert_allclose(session.scores(), together, rtol=1e-5, atol=1e-5)


@each(SETUPS)
def test_chunks_of_any_size_give_the_same_stream(setup):
    x, truth = planted(1000)
    x[600:, 0] += 3

    def run(size):
        session = hilad.Session(window=256, **setup)
        for start, stop in ((0, 300), (300, 1000)):
            for first in range(start, stop, size):
                session.add(x[first : min(first + size, stop)])
            review(session, truth, 8)
        session.flush()
        return session.ids.tolist(), session.scores().tolist(), session.next(5)

    assert run(37) == run(1000)


@each([{"method": name} for name in ("bayes", "hilad", "online")])
def test_threads_do_not_change_the_result(setup, monkeypatch):
    x, truth = planted(40_000)

    def run(threads):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        session = hilad.Session(x, **setup)
        return review(session, truth, 30), session.scores().tolist()

    assert run(1) == run(3)


@each([{"method": name} for name in ("bayes", "hilad", "online")])
def test_memory_holds_no_wide_number_per_row_and_tree_or_label(setup):
    x, truth = planted(150_000)
    review(hilad.Session(x[:5000], **setup), truth, 30)
    tracemalloc.start()
    session = hilad.Session(x, **setup)
    for _ in range(4):
        ids = session.next(50)
        session.label(ids, truth[ids])
    session.scores()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(x) * 100 * 4

"""What every memory promises, under every built-in kind of learner."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import hilad
from hilad import HiladError, Session
from hilad.exchange.adding import add_file
from hilad.learners.base import StreamLearner
from hilad.session import state
from hilad.session.memory import Memory, Stream

MODES = {"Batch": {}, "Stream": {"window": 100}, "Scan": {"candidates": 16, "rescan": "manual"}}


def part(number, rows=200):
    rng = np.random.default_rng(number)
    return pa.table(
        {
            "id": [f"{number}-{row}" for row in range(rows)],
            "x": rng.normal(size=rows) + number % 2 * 3,
            "y": pa.array(rng.lognormal(size=rows), mask=rng.random(rows) < 0.05),
            "shop": rng.choice(["north", "south", "web"], rows),
            "at": (1_700_000_000 + rng.integers(3_000_000, size=rows)).astype("datetime64[s]"),
        }
    )


class Review:
    """A session in some mode, over a folder that can gain files."""

    def __init__(self, folder, mode, method="bayes"):
        self.folder, self.path, self.parts = folder / "parts", folder / "s.hilad", 1
        self.folder.mkdir()
        parquet.write_table(part(0), first := self.folder / "0.parquet")
        source = self.folder if mode == "Scan" else first
        self.session = Session(source, path=self.path, method=method, **MODES[mode])
        assert type(self.session._memory).__name__ == mode

    def grow(self):
        parquet.write_table(part(self.parts), path := self.folder / f"{self.parts}.parquet")
        self.parts += 1
        self.session.rescan(self.folder) if self.session.source else add_file(self.session, path)

    def opened(self, *, replay, **method):
        copy = shutil.copy(self.path, self.path.with_name(f"copy-{replay}.hilad"))
        with closing(sqlite3.connect(copy)) as database, database:
            saved = database.execute(
                "SELECT 1 FROM cache WHERE name LIKE '%checkpoint%'"
            ).fetchall()
            database.execute("DELETE FROM cache WHERE ?", [replay])
        return Session.open(copy, **method), bool(saved)


@pytest.fixture(params=MODES)
def review(request, tmp_path):
    return Review(tmp_path, request.param)


def seen(session):
    rows = session.ids.tolist(), session.table.to_arrow(), session.arrived, session.waiting
    return *rows, session.labels, session.alerts, session.next(4), session.scores().tolist()


def test_every_memory_is_under_contract():
    assert {memory.__name__ for memory in Memory.__subclasses__()} == set(MODES)


def test_any_row_can_be_read_and_once_labelled_is_held(review):
    session = review.session
    review.grow()
    wanted = [399, 3, 250, 3]
    assert session.rows(wanted).to_arrow()["id"].to_pylist() == ["1-199", "0-3", "1-50", "0-3"]
    session.label([399, 3, 250], [True, False, False])
    review.grow()
    assert set(wanted) <= set(session.ids) and (np.diff(session.ids) > 0).all()
    assert session.table.row(session.ids.searchsorted(250)) == session.row(250)
    assert not set(wanted) & set(session.next(1000))
    with pytest.raises(HiladError, match="ids run from 0 to 599"):
        session.row(600)


def test_arrivals_are_every_row_once_and_in_order(review):
    review.grow()
    ids, tables = zip(*review.session.arrivals(), strict=True)
    assert np.concatenate(ids).tolist() == list(range(400))
    names = [name for table in tables for name in table.to_arrow()["id"].to_pylist()]
    assert names == [f"{number}-{row}" for number in (0, 1) for row in range(200)]


def test_refused_rows_change_nothing(review):
    before = seen(review.session), review.path.read_bytes()
    with pytest.raises(HiladError):
        review.session.add(part(1).drop(["x"]))
    assert (seen(review.session), review.path.read_bytes()) == before


def test_the_model_scores_held_rows_as_the_session_does(review, tmp_path):
    session = review.session
    session.label(session.next(6), [True, False] * 3)
    session.model().save(tmp_path / "m.model")
    expected = session.scores()
    session.label(session.next(), True)
    assert np.array_equal(hilad.Model.load(tmp_path / "m.model").score(session.table), expected)


STEPS = st.lists(
    st.sampled_from(["find", "miss", "flip", "skip", "undo", "grow", "reopen", "reopen"]),
    max_size=12,
)


@pytest.mark.parametrize("method", ["bayes", "hilad", "online"])
@pytest.mark.parametrize("mode", MODES)
@settings(max_examples=6)
@given(STEPS)
def test_a_checkpoint_goes_on_as_a_replay_of_the_whole_log(tmp_path_factory, mode, method, steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(state, "SLOW_TO_REPLAY", 1)
        review = Review(tmp_path_factory.mktemp("review"), mode, method)
        for step in ["find", "grow", "miss", "reopen", *steps]:
            session = review.session
            if step in ("find", "miss"):
                session.label(session.next(), step == "find")
            elif step == "flip" and session.labels:
                session.label(session.labels[0].id, not session.labels[0].anomaly)
            elif step == "skip":
                session.skip(session.next())
            elif step == "undo" and session.labels:
                session.undo()
            elif step == "grow":
                review.grow()
            elif step == "reopen":
                session.close()
                review.session = Session.open(review.path)
        (restored, saved), (replayed, _) = (review.opened(replay=r) for r in (False, True))
        assert saved and seen(restored) == seen(replayed) == seen(review.session)


def test_opening_replays_no_rows(review, monkeypatch):
    monkeypatch.setattr(state, "SLOW_TO_REPLAY", 1)
    for _ in range(3):
        review.grow()
    expected = seen(review.session)
    review.session.close()
    monkeypatch.setattr(type(review.session._state.memory), "apply", None)
    assert seen(Session.open(review.path)) == expected


class Forgetful(hilad.Learner):
    def learn(self, rows, anomaly):
        pass

    def score(self, features):
        return features.columns[0].astype(float)


class Carrying(Forgetful, StreamLearner):
    windows = 0

    def admit(self, arrival):
        self.pool, self.windows = arrival.pool, self.windows + 1

    def retain(self, pool, kept):
        self.pool = pool

    def score(self, features):
        return features.columns[0].astype(float) + self.windows


@pytest.mark.parametrize("learner", [Forgetful, Carrying])
def test_a_stream_with_your_own_learner_reopens_alike(tmp_path, learner):
    review = Review(tmp_path, Stream.__name__, learner)
    review.grow()
    expected = seen(review.session)
    review.session.close()
    assert seen(Session.open(review.path, method=learner)) == expected

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hilad
from hilad import HiladError, Session

X = np.random.default_rng(0).normal(size=(300, 3))


class NearFinds(hilad.Learner):
    """Has no checkpoints and knows nothing of streams."""

    def fit(self, pool):
        self.target, self.told = np.zeros(pool.features.rows.shape[1]), []

    def learn(self, rows, anomaly):
        self.told.append((rows.tolist(), anomaly.tolist()))
        self.target = self.target + self.pool.features.rows[rows[anomaly]].sum(axis=0)

    def score(self, features):
        return (features.rows * self.target).sum(axis=1)


def told(session):
    return session.evidence().learner.told


def test_a_batch_is_one_lesson_and_one_step_of_undo():
    session = Session(X, method=NearFinds, labels={9: "anomaly"})
    session.label([4, 2], anomaly=[False, True])
    assert told(session) == [([9], [True]), ([4, 2], [False, True])]
    assert session.undo() == [4, 2]
    assert told(session) == [([9], [True])]


def test_a_changed_verdict_keeps_its_place_and_note_and_can_be_undone():
    session = Session(X, method=NearFinds)
    session.label(1, True, note="odd sum", tag="fraud", who="first")
    session.label(2, True)
    session.label(1, False, who="second")
    assert told(session) == [([1], [False]), ([2], [True])]
    verdict = session.labels[0]
    assert (verdict.note, verdict.tag, verdict.who) == (None, None, "second")
    assert verdict.other_notes == (("first", "odd sum"),)
    session.undo()
    assert told(session) == [([1], [True]), ([2], [True])]


def test_undo_by_number_leaves_later_labels():
    session = Session(X, method=NearFinds)
    mine = session.label(1, True)
    session.label(2, False)
    assert session.undo(mine) == [1]
    assert told(session) == [([2], [False])]


def test_a_skipped_row_leaves_the_queue_and_teaches_nothing():
    session = Session(X, method="hilad")
    first, second = session.next(2)
    scores = session.scores()
    session.skip(first)
    assert (session.next(), session.skipped) == ([second], [first])
    assert (session.scores() == scores).all()
    session.undo()
    assert session.next() == [first]


ACTIONS = st.tuples(st.sampled_from(["label", "skip", "undo"]), st.integers(0, 5), st.booleans())


@given(st.lists(st.tuples(ACTIONS, st.booleans()), max_size=25))
def test_any_history_equals_the_same_history_without_its_undone_steps(steps):
    def act(session, kind, row, anomaly):
        return session.label(row, anomaly) if kind == "label" else session.skip(row)

    session, standing = Session(X[:40], method="online"), []
    for action, look in steps:
        if action[0] != "undo":
            act(session, *action)
            standing.append(action)
        elif standing:
            assert session.undo() == [standing.pop()[1]]
        if look:
            session.next()
    straight = Session(X[:40], method="online")
    for action in standing:
        act(straight, *action)
    assert session.next(40) == straight.next(40)
    assert (session.scores() == straight.scores()).all()


def test_a_later_file_grows_the_pool_and_the_labels_carry_over():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    grown, whole = Session(frame[:200], method="hilad"), Session(frame, method="hilad")
    for session in (grown, whole):
        session.label([3, 4], [True, False])
    report = grown.add(frame[200:][["c", "a", "b"]])
    assert [(window.ids, window.drifted) for window in report.windows] == [(range(200, 300), False)]
    assert (grown.scores() == whole.scores()).all()


def test_a_missing_column_is_named_and_nothing_is_added():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    session = Session(frame, method="hilad")
    for call in (session.add, session.score):
        with pytest.raises(HiladError, match="'b'"):
            call(frame[["a", "c"]])
    assert session.arrived == 300


def test_rows_of_a_known_origin_are_added_once():
    session = Session(X[:100], method="hilad", origin="monday")
    for origin in ("monday", "tuesday", "tuesday"):
        session.add(X[100:], origin=origin)
    assert (session.arrived, session.origins) == (300, ["monday", "tuesday"])


def test_arrays_given_and_returned_are_not_shared():
    x = X.copy()
    session = Session(x, method="hilad")
    scores, row = session.scores().copy(), session.row(0)
    x[:], session.scores()[:], session.ids[:] = 0, 0, 0
    assert (session.scores() == scores).all()
    assert (session.row(0), session.ids[-1]) == (row, 299)


def test_a_learner_that_fails_loses_no_label():
    class Flaky(NearFinds):
        broken = True

        def learn(self, rows, anomaly):
            super().learn(rows, anomaly)
            if Flaky.broken:
                raise FloatingPointError

    session = Session(X, method=Flaky)
    session.label(5, True)
    with pytest.raises(FloatingPointError):
        session.next()
    Flaky.broken = False
    assert told(session) == [([5], [True])]


def test_your_own_learner_follows_a_stream():
    session = Session(X[:100], method=NearFinds, window=100)
    session.label(99, True)
    session.add(X[100:])
    assert told(session) == [([session.ids.tolist().index(99)], [True])]
    assert len(session.ids) == 101


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.label(300, True), "no row 300; ids run from 0 to 299"),
        (lambda s: s.label([1, -1], True), "no row -1"),
        (lambda s: s.label(1.5, True), "whole number"),
        (lambda s: s.label(True, 3), "whole number"),
        (lambda s: s.label(1, -1), "True, False, 'anomaly' or 'nominal'"),
        (lambda s: s.label(1, 1), "True, False, 'anomaly' or 'nominal'"),
        (lambda s: s.label(1, "no"), "True, False, 'anomaly' or 'nominal'"),
        (lambda s: s.label([1, 2], [True]), "1 verdicts for 2 rows"),
        (lambda s: s.label([1, 1], [True, False]), "both"),
        (lambda s: s.label(1, True, note="x" * 10_001), "at most 10,000"),
        (lambda s: s.undo(), "nothing to undo"),
        (lambda s: s.next(-1), "at least 0"),
        (lambda s: s.next(query="best"), "unknown query strategy"),
        (lambda s: Session(X[:0]), "no rows"),
        (lambda s: Session(X, method="magic"), "choose one of: bayes"),
        (lambda s: Session(X, method="nowhere:Learner"), "cannot load"),
        (lambda s: Session(X, method=dict), "subclass of hilad.Learner"),
        (lambda s: Session(X, method=hilad.Learner), "must define learn and score"),
        (lambda s: Session(X, ensemble="loda"), "with method 'hilad'"),
        (lambda s: Session(X, window=0), "at least 1"),
        (lambda s: Session(X, seed=-1), "at least 0"),
        (lambda s: Session(X, ingore=["x0"]), "unknown option 'ingore'"),
    ],
)
def test_bad_input_gets_a_clear_error_and_changes_nothing(call, message):
    session = Session(X, method="unsupervised")
    with pytest.raises(HiladError, match=message):
        call(session)
    assert session.version == 1


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("window", [None, 128])
@pytest.mark.parametrize("method", ["bayes", "hilad"])
def test_a_dropped_session_frees_its_rows_without_the_collector(method, window, stored, tmp_path):
    def reviewed():
        path = tmp_path / "s.hilad" if stored else None
        with Session(X, method=method, window=window, path=path) as session:
            session.add(X + 0.1)
            session.label(session.next(2), [True, False])
            session.label_where("x0 > 1", False)
            session.team.disagreements()
            str(session.explain(session.next(where="x1 > 0")[0]))
            session.probabilities(), session.rules(), session.model().score(X)
            arrays = session.table.block, session.evidence().pool.features.columns
            return [weakref.ref(array) for array in arrays]

    gc.disable()
    try:
        assert [array() is None for array in reviewed()] == [True, True]
    finally:
        gc.enable()

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilad import Session
from hilad.review.status import status
from hilad.session.events import Labelled, Skipped, Undone
from hilad.session.labels import Labels

X = np.vstack([np.full((40, 2), 9.0), np.random.default_rng(0).normal(size=(6000, 2))])


def pace(session):
    return session.evidence().learner._pace


@pytest.mark.parametrize("by_option", [False, True])
def test_a_verdict_that_covers_copies_is_one_answer(by_option):
    session, alone = Session(X), Session(X)
    session.label(0, True, copies=True) if by_option else session.label(range(40), True)
    alone.label(0, True)
    now = status(session)
    assert (now.labelled, now.answers, now.curve, now.recent_labels) == (40, 1, [40], 1)
    assert {(v.how, v.covered_by) for v in session.labels} == {("asked", None), ("covered", 0)}
    assert pace(session)[3:] == pace(alone)[3:]


def test_labels_in_bulk_are_one_answer_and_a_batch_is_one_for_each_row():
    session = Session(X)
    session.label(range(5000), np.arange(5000) < 40)
    assert (status(session).curve, pace(session).drought) == ([40], 0)
    assert {verdict.how for verdict in session.labels} == {"imported"}
    session.label(session.next(3), [False, True, False])
    assert status(session).curve == [40, 40, 41, 41]


def test_a_step_without_rows_takes_nothing_back():
    session = Session(X[:100])
    session.label(50, True)
    assert session.undo(session.label([], True)) == session.undo(session.skip([])) == []
    assert len(session.labels) == 1


def test_each_note_keeps_its_author():
    session = Session(X[:100])
    session.label(50, True, note="paid twice", who="A")
    session.label(50, False, who="B")
    assert (session.labels[0].note, session.labels[0].all_notes) == (None, "A: paid twice")
    session.label(50, False, note="refunded", who="B")
    session.label(50, True, who="A")
    assert session.labels[0].all_notes == "paid twice\nB: refunded"
    assert [(v.who, v.anomaly) for v in session.history(50)][:2] == [("A", True), ("B", False)]


ROWS = st.lists(st.integers(0, 5), min_size=1, max_size=3, unique=True)
DECISIONS = st.one_of(
    st.builds(
        lambda ids, a, who: Labelled(ids, [a] * len(ids), who, "", note=who),
        ROWS,
        st.booleans(),
        st.sampled_from("AB"),
    ),
    st.builds(Skipped, ROWS, st.just(""), st.just("")),
    st.builds(Undone, st.integers(1, 12), st.just(""), st.just("")),
)


@settings(max_examples=300)
@given(st.lists(DECISIONS, max_size=14))
def test_undoing_is_as_if_it_had_never_happened_and_names_the_first_lesson_changed(decisions):
    def lessons(labels):
        found = labels.lessons_after(0)
        return {n: [(v.id, v.anomaly) for v in verdicts] for n, verdicts, _ in found if verdicts}

    labels = Labels()
    for number, decision in enumerate(decisions, 1):
        before, changed, after = lessons(labels), labels.apply(number, decision), lessons(labels)
        differing = [n for n in before | after if n < number and before.get(n) != after.get(n)]
        assert changed == min(differing, default=None)
    fresh = Labels()
    for number, action in labels.actions.items():
        fresh.apply(number, action)
    assert list(labels.verdicts.items()) == list(fresh.verdicts.items())
    assert (set(labels.skipped), labels.answers()) == (set(fresh.skipped), fresh.answers())

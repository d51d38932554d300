import numpy as np
import pandas as pd
import pytest

import hilad
from hilad import HiladError, Session
from hilad.session import slices

NORTH = "region = 'North' and amount > 40"


def in_north(frame):
    return ((frame.region == "North") & (frame.amount > 40)).to_numpy()


def test_a_slice_is_reviewed_to_its_own_anomalies(in_each_mode, payments, answer):
    (frame, truth), session = payments, in_each_mode()
    asked = answer(session, 25, where=NORTH)
    assert in_north(frame)[asked].all()
    plain = np.flatnonzero(in_north(frame) & truth & (frame.x > 4))
    assert len(set(plain) - set(asked)) <= 1
    assert session.next(5, where="amount < 0") == []


@pytest.mark.parametrize("method", ["bayes", "hilad", "unsupervised"])
def test_a_narrow_slice_of_a_large_table_is_ranked_as_a_whole(method):
    x = np.random.default_rng(0).normal(size=(30_000, 3))
    session = Session(x, method=method)
    session.label(session.next(8), [True, False] * 4)
    whole, inside = session.next(3), np.flatnonzero(abs(x[:, 0]) < 0.02)
    first = session.next(3, where="x0 between -0.02 and 0.02")
    assert set(first) <= set(inside[np.argsort(-session.scores()[inside])[:15]])
    assert session.next(3) == whole


def test_a_slice_may_name_a_derived_column_or_be_a_rule(payments, answer):
    frame = payments[0].assign(at=pd.date_range("2024-01-01", periods=3000, freq="37min"))
    session = Session(frame)
    assert set(frame["at"][session.next(9, where="weekday(at) = 'Sun'")].dt.day_of_week) == {6}
    answer(session, 15)
    rule = session.rules()[0]
    assert rule.matches(frame)[session.next(9, where=rule)].all()
    assert len(session.matching(rule)) == rule.unreviewed


def test_a_verdict_on_a_condition_is_one_answer_and_one_undo(in_each_mode, payments, answer):
    (frame, _), session = payments, in_each_mode()
    answer(session, 12)
    before, queue = session.labels, session.next(3)
    shown = session.matching(NORTH)
    meeting = np.flatnonzero(in_north(frame))
    if session.settings.window:
        meeting = np.intersect1d(meeting, session.ids)
    assert shown.ids.tolist() == sorted(set(meeting) - {v.id for v in before})
    assert shown.anomalies + shown.nominals == len(meeting) - len(shown) > 0
    session.label_where(NORTH, anomaly=False, note="payroll", expected=len(shown))
    assert session.labels[:12] == before
    assert {(v.how, v.note, v.anomaly) for v in session.labels[12:]} == {
        ("condition", "payroll", False)
    }
    assert (len(session.labels), len(session.finds)) == (12 + len(shown), 13)
    assert session.next(where=NORTH) == []
    assert session.label_where(NORTH, True) == 0
    assert Session.open(session.path).next(3) == session.next(3)
    assert session.undo() == shown.ids.tolist()
    assert session.labels == before
    assert session.source or session.next(3) == queue


def test_a_verdict_is_held_back_if_its_count_has_changed(payments):
    session = Session(payments[0])
    shown = session.matching(NORTH)
    session.label(shown.ids[0], True)
    with pytest.raises(HiladError, match=f"now covers {len(shown) - 1} rows"):
        session.label_where(NORTH, False, expected=len(shown))
    assert len(session.labels) == 1


def test_dismissing_most_rows_does_not_drown_the_learner(payments, answer):
    (frame, truth), session = payments, Session(payments[0])
    answer(session, 6)
    session.label_where("region != 'East'", False)  # with 60 anomalies like those found
    left = int((truth & (frame.region == "East") & (frame.x > 4)).sum()) - 6
    assert truth[answer(session, left)].sum() >= left - 2


@pytest.mark.parametrize(
    "where", ["regoin = 'North'", "amount >", "amount > 1; drop table x", "", 5, ["x > 1"]]
)
def test_a_bad_condition_changes_nothing(where, payments):
    session = Session(payments[0][:200])
    for call in (lambda: session.next(where=where), lambda: session.label_where(where, True)):
        with pytest.raises(HiladError):
            call()
    assert session.labels == []


def test_copies_get_one_place_in_a_batch_until_other_rows_run_out():
    x = np.random.default_rng(0).normal(size=(30, 2))
    x[:6], x[6:9] = 9, -7
    session = Session(x)
    assert [sum(row in rows for row in session.next(5)) for rows in (range(6), range(6, 9))] == [
        1,
        1,
    ]
    assert sorted(session.next(30)) == list(range(30))


def test_by_value_the_queue_goes_by_probability_times_amount(in_each_mode, payments, answer):
    (frame, truth), session = payments, in_each_mode(value="amount")
    worth = frame.amount.to_numpy() * truth
    asked = answer(session, 30)
    assert worth[asked].sum() > 1.2 * worth[answer(Session(frame), 30)].sum()
    expected = session.probabilities() * frame.amount.to_numpy()[session.ids]
    expected[np.isin(session.ids, asked)] = 0
    assert session.next(3) == session.ids[np.argsort(-expected)[:3]].tolist()


@pytest.mark.parametrize(("value", "cause"), [("amuont", "did you mean"), ("region", "numbers")])
def test_a_value_must_be_a_column_of_numbers(value, cause, payments, tmp_path):
    with pytest.raises(HiladError, match=cause):
        hilad.Session(payments[0], value=value, path=tmp_path / "s.hilad")
    assert not list(tmp_path.iterdir())


def test_any_row_is_found_by_an_id_in_every_mode(in_each_mode, payments):
    session, frame = in_each_mode(), payments[0]
    row = int(np.setdiff1d(np.arange(3001), session.ids).clip(max=2999)[0])
    assert session.find(f" {frame.ref[row]} ") == [row]
    assert session.find("P-1") == session.find("") == session.find("x", "amount") == []
    assert session.find("North", "region") == np.flatnonzero(frame.region == "North").tolist()
    assert row in session.find(frame.amount[row], "amount")


def test_long_ids_are_found_exactly():
    numbers = 6_011_000_000_000_000_001 + np.random.default_rng(0).permutation(200)
    session = Session(pd.DataFrame({"card_id": numbers, "x": np.sin(np.arange(200))}))
    assert session.find(int(numbers[9])) == session.find(str(numbers[9]), "card_id") == [9]


@pytest.fixture
def scan(payments, tmp_path):
    payments[0].to_parquet(source := tmp_path / "payments.parquet", row_group_size=700)
    return Session(source, scan=True, candidates=16, path=tmp_path / "s.hilad")


def test_a_scan_goes_back_to_its_files_for_every_row_of_a_slice(scan, payments, answer):
    rare = np.flatnonzero(payments[0].y.between(0.5, 0.56)).tolist()
    assert len(rare) > 3 * 16
    assert sorted(answer(scan, len(rare) + 1, where="y between 0.5 and 0.56")) == rare
    version = scan.version
    assert (scan.next(where="y between 0.5 and 0.56"), scan.version) == ([], version)


def test_a_group_too_large_to_hold_is_never_asked_until_undone(scan, payments, answer, monkeypatch):
    monkeypatch.setattr(slices, "MOST_FETCHED", 100)
    frame, shown = payments[0], scan.matching("region != 'East'")
    assert len(shown) + shown.unfetched == (frame.region != "East").sum()
    assert f"{shown.unfetched:,} more in the source" in str(shown)
    step = scan.label_where("region != 'East'", False)
    scan = Session.open(scan.path)
    assert set(frame.region[answer(scan, 60)]) == {"East"}
    scan.undo(step)
    scan.rescan()
    assert set(frame.region[scan.next(10)]) - {"East"}


def test_rows_can_be_left_out_of_one_request(payments):
    session = Session(payments[0])
    queue = session.next(4)
    assert (session.next(2, without=[*queue[:2], 10**9]), session.next(4)) == (queue[2:], queue)


def test_a_skipped_copy_is_not_labelled_with_its_row():
    x = np.random.default_rng(0).normal(size=(30, 2))
    x[:3] = 9
    session = Session(x)
    session.skip(1)
    session.label(0, True, copies=True)
    assert ([verdict.id for verdict in session.labels], session.skipped) == ([0, 2], [1])

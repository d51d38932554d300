import pickle
import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import hilad
from hilad import Session
from hilad.errors import InputError, SettingsError
from hilad.exchange.export import export_rows
from hilad.session import HeldBackError, claims
from hilad.session.database import uri
from hilad.session.events import Request
from hilad.session.team import among


def rows():
    """Rows 0, 1 and 2 are copies, and come first."""
    x = np.random.default_rng(0).normal(size=(200, 2))
    x[:3] = 1e9
    return x


@pytest.fixture
def one(tmp_path):
    with Session(rows(), path=tmp_path / "s.hilad") as session:
        yield session


@pytest.fixture
def other(one):
    with Session.open(one.path) as session:
        yield session


@pytest.fixture
def wait(monkeypatch):
    clock = [1e9]
    monkeypatch.setattr(claims, "time", lambda: clock[0])
    return lambda seconds: clock.append(clock.pop() + seconds)


def said(session, row):
    return [(v.who, v.anomaly, v.note) for v in session.history(row)]


def test_seats_of_two_programs_get_different_rows_and_no_event_is_logged(in_each_mode):
    one = in_each_mode()
    other, version, best = Session.open(one.path), one.version, one.next(20)
    lists = [session.team.seat("A").next(20) for session in (one, other, one)]
    assert lists[0] == best
    assert len({row for ids in lists for row in ids}) == 60
    assert (one.version, one.next(20)) == (version, best)


def test_a_claim_covers_copies_and_episodes(one, other):
    assert one.team.seat("A").next() == [0]
    assert set(other.team.seat("B").next(200)) == set(range(3, 200))
    load = np.random.default_rng(0).normal(50, 1, 1500)
    load[900:920] -= 14
    at = np.datetime64("2025-01-01T00:00:00") + np.arange(1500) * np.timedelta64(5, "m")
    series = Session({"at": at, "load": load})
    episodes = [series.episode(*series.team.seat(who).next()) for who in "ABCD"]
    assert set(range(900, 920)) <= set(episodes[0])
    assert len({row for ids in episodes for row in ids}) == sum(map(len, episodes))


def test_a_row_returns_when_its_seat_falls_silent_or_keeps_it_too_long(one, other, wait):
    a, b = one.team.seat("A"), other.team.seat("B")
    assert a.next() == [0]
    wait(claims.LEASE + 1)
    assert b.next() == [0]
    for _ in range(claims.LONGEST_HOLD // 100):
        a.renew()  # which cannot win the row back
        assert other.team.claims.of_others(b.holder).get(0) is None
        assert one.team.claims.of_others(a.holder)[0] == "B"
        wait(100)
        b.renew()
    assert a.next() == [0]
    a.leave()
    assert b.next() == [0]


def test_a_row_answered_while_it_was_being_dealt_is_not_dealt(one, other):
    def queue(count, without):
        ids = one.next(count, without=without)
        other.label([0, 1, 2], True) if ids == [0] else None
        return ids

    assert one.team.seat("A").deal(1, queue, "card") == one.next() != [0]


def test_a_request_that_is_served_twice_is_dealt_one_row(one, other):
    first, again = one.team.seat("A", "page"), other.team.seat("A", "page")
    assert first.deal(1, among([7]), "card", step=5) == [7]
    assert again.deal(1, among([8]), "card", step=5) == [7]
    assert again.deal(1, among([8]), "card", step=6) == [8]
    assert first.deal(1, among([9]), "card", step=5) == [8]


def test_an_answer_is_held_back_if_its_row_or_what_it_covers_has_changed(one, other):
    seen = one.version
    other.label(1, False, who="B", note="a test payment")
    for act in (
        lambda: one.label(1, False, seen=seen),
        lambda: one.label([9, 1], [True, True], seen={9: one.version, 1: seen}),
        lambda: one.label(0, True, copies=True, seen=seen),
        lambda: one.skip(1, seen=seen),
    ):
        with pytest.raises(HeldBackError, match="B labelled row 1 nominal") as held:
            act()
        assert held.value.changed[1].note == "a test payment"
    assert one.version == seen + 1
    other.undo()
    with pytest.raises(HeldBackError, match="row 1 was taken back"):
        one.label(1, True, seen=seen + 1)
    one.label(0, True, copies=True, seen=seen)
    assert len(other.labels) == 3


def test_a_request_counts_once_for_its_reviewer_in_any_program(one, other):
    seen = one.version
    step = one.label(5, True, who="A", seen=seen, request=Request("k"))
    assert other.label(5, True, who="A", seen=seen, request=Request("k")) == step
    assert other.label(6, True, who="B", request=Request("k")) == step + 1
    one.label(7, True, who="A")
    assert [s.undo(who="A", request=Request("u")) for s in (one, other)] == [[7], [7]]
    assert len({s.redo(who="A", request=Request("r")) for s in (one, other)}) == 1
    with Session.open(one.path) as reopened:
        assert reopened.label(5, True, who="A", request=Request("k")) == step
        assert reopened.version == step + 4


def test_undo_and_redo_are_ones_own_and_outlive_the_program(in_each_mode):
    session = in_each_mode()
    first, second, third = session.next(3)
    session.label(first, True, who="A", note="kept")
    session.skip(second, who="A")
    theirs = session.label(third, False, who="B")
    with pytest.raises(InputError, match="not A's"):
        session.undo(theirs, who="A")
    assert [session.undo(who="A"), session.undo(who="A")] == [[second], [first]]
    with pytest.raises(InputError, match="nothing of A's"):
        session.undo(who="A")
    session.close()
    session = Session.open(session.path)
    with pytest.raises(InputError, match="nothing to redo"):
        session.redo(who="B")
    session.redo(who="A"), session.redo(who="A")
    assert (said(session, first), session.skipped) == ([("A", True, "kept")], [second])
    session.undo(who="A")
    session.label(second, False, who="A")
    with pytest.raises(InputError, match="nothing to redo"):
        session.redo(who="A")


def test_a_redo_replaces_no_verdict_given_since_and_names_no_row_that_went(one):
    one.label(5, True, who="A")
    one.undo(who="A")
    one.label(5, False, who="B")
    with pytest.raises(HeldBackError, match="B labelled row 5"):
        one.redo(who="A")
    one.add(rows()[10:12] + 1)
    one.label(200, True, who="A")
    one.undo(who="A"), one.undo(), one.add(rows()[20:22] + 1)
    with pytest.raises(InputError, match="nothing to redo"):
        one.redo(who="A")


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from(["yes", "no", "undo", "redo"]))))
def test_a_disagreement_is_a_difference_of_latest_verdicts_and_the_last_stands(moves):
    session, given_, undone = Session(rows()[3:9], method="unsupervised"), [], {}
    for who, move in moves:
        own = [at for at, (author, _) in enumerate(given_) if author == who]
        if move in ("yes", "no"):
            session.label(0, move == "yes", who=who)
            given_.append((who, move == "yes"))
            undone[who] = []
        elif move == "undo" and own:
            session.undo(who=who)
            undone[who].append(given_.pop(own[-1]))
        elif move == "redo" and undone.get(who):
            try:
                session.redo(who=who)
                given_.append(undone[who].pop())
            except HeldBackError:
                assert len({author for author, _ in moves}) > 1
    assert [(v.who, v.anomaly) for v in session.history(0)] == given_
    assert [v.anomaly for v in session.labels] == [anomaly for _, anomaly in given_[-1:]]
    assert len(session.team.disagreements()) == (len(set(dict(given_).values())) > 1)


def test_a_disagreement_over_copies_is_one_and_is_settled_at_once(one, other):
    one.label(0, True, copies=True, who="A", note="fraud", tag="typo")
    other.label([0, 1, 2], False, who="B", note="a test")
    [found] = one.team.disagreements()
    assert (found.ids, str(found)) == ([0, 1, 2], "A says anomaly, B says nominal")
    seen = other.version
    one.team.settle(1, True, who="C")
    with pytest.raises(HeldBackError, match="C labelled"):
        other.team.settle(0, False, who="B", seen=seen)
    assert (other.team.disagreements(), other.labels[0].tag) == ([], "typo")
    assert said(other, 2) == [("A", True, "fraud"), ("B", False, "a test"), ("C", True, None)]
    with pytest.raises(InputError, match="no reviewers disagree"):
        other.team.settle(0, False)
    one.undo(who="C")
    assert len(other.team.disagreements()) == 1


def test_a_share_goes_to_a_second_reviewer_and_kappa_is_cohens(one, other):
    with pytest.raises(SettingsError, match="from 0 to 1"):
        one.team.second_review = 10
    one.team.second_review = 0.3
    first, second = np.random.default_rng(1).random((2, 200)) < 0.4
    second[::2] = first[::2]
    one.label(range(10, 190), first[10:190], who="A", how="asked")
    one.label(range(190, 200), first[190:], who="A", how="imported")
    due, seat = other.team.awaiting_second(), other.team.seat("B")
    assert 35 < len(due) < 75
    assert max(due) < 190
    assert one.team.seat("A").next() == [0]
    assert (seat.next(), other.team.seat("C").next(), one.team.agreement()) == (
        due[:1],
        due[1:2],
        None,
    )
    other.skip(skipped := due.pop(), who="B")
    other.label(due, second[due], who="B", blind=due)
    assert [one.team.awaiting_second(who) for who in "ABC"] == [[], [], [skipped]]
    assert [found.id for found in one.team.disagreements()] == [
        row for row in due if first[row] != second[row]
    ]
    one.team.settle(one.team.disagreements()[0].id, True, who="A")
    agreement = one.team.agreement()
    assert (agreement.rows, agreement.share) == (len(due), np.mean(first[due] == second[due]))
    assert agreement.kappa == pytest.approx(cohen_kappa_score(first[due], second[due]))


def test_kappa_is_undefined_while_all_verdicts_are_alike(one):
    one.label(5, True, who="A")
    one.label(5, True, who="B", blind=5)
    assert (one.team.agreement().share, one.team.agreement().kappa) == (1, None)
    one.undo(who="A")
    assert one.team.agreement() is None


def test_the_file_keeps_no_token_and_an_invitation_can_be_replaced_or_revoked(one, other):
    invitations = other.team.invitations
    assert invitations.bearer("") is None
    old, new = (one.team.invitations.issue(" night  shift") for _ in range(2))
    assert (invitations.bearer(old), invitations.bearer(new)) == (None, "night shift")
    assert new.encode() not in one.path.read_bytes()
    for name in ("Night Shift", "", "a\u202eb", "x" * 101):
        with pytest.raises(InputError):
            invitations.issue(name)
    assert one.team.seat("night shift").next() == [0]
    invitations.revoke("night shift")
    assert (one.team.invitations.bearer(new), one.team.seat("B").next()) == (None, [0])


def test_rows_are_still_dealt_from_a_file_that_takes_no_claim(one):
    one.team.seat("A").leave(), one.team.invitations.issue("A")
    with closing(sqlite3.connect(one.path, isolation_level=None)) as database:
        database.execute(
            "CREATE TRIGGER t BEFORE INSERT ON claims BEGIN SELECT RAISE(ABORT, ''); END"
        )
    assert one.team.seat("A").next() == [0]


def test_a_colleagues_export_joins_the_history_and_the_newer_verdict_stands(one, tmp_path):
    def answer(session, who, day, verdicts):
        own = {row: {"at": f"2025-01-0{day}T00:00:00+00:00"} for row in verdicts}
        session.label(verdicts, verdicts.values(), who=who, note=f"{who} looked", remarks=own)

    theirs = Session(rows())
    answer(theirs, "A", 1, {9: True})
    answer(one, "A", 1, {5: True, 9: True})
    answer(theirs, "B", 2, {5: False, 6: False, 7: True, 8: True, 9: True})
    answer(one, "A", 3, {6: True, 7: True})
    export_rows(theirs, path := tmp_path / "theirs.csv", rows="labelled")
    before = one.labels
    imported = hilad.import_labels(one, path)
    assert (imported.changed, imported.disagreements) == (1, (5, 6))
    a, b = "A looked", "B looked"
    assert [said(Session.open(one.path), row) for row in range(5, 10)] == [
        [("A", True, a), ("B", False, b)],
        [("B", False, b), ("A", True, a)],
        [("B", True, b), ("A", True, a)],
        [("B", True, b)],
        [("A", True, a), ("B", True, b)],
    ]
    assert {v.id: v.all_notes for v in one.labels}[6] == "A looked\nB: B looked"
    version = one.version
    hilad.import_labels(one, path)
    assert one.version == version
    one.undo()
    assert (one.labels, one.team.disagreements()) == (before, [])


def test_an_edited_line_of_an_export_is_not_signed_with_its_old_author(one, tmp_path):
    one.label(5, True, who="A", note="odd")
    export_rows(one, path := tmp_path / "out.csv", rows="labelled")
    path.write_text(path.read_text().replace("anomaly", "nominal"))
    for _ in range(2):
        hilad.import_labels(one, path, who="B")
        assert said(one, 5) == [("A", True, "odd"), ("B", False, None)]


def test_a_session_with_no_file_can_still_be_pickled():
    session = Session(rows())
    hilad.import_labels(session, {"row_id": [5], "label": [1]})
    assert pickle.loads(pickle.dumps(session)).labels == session.labels


def test_a_windows_share_is_spelled_as_sqlite_takes_it():
    assert uri(PureWindowsPath(r"\\server\share\a b.hilad")) == "file:////server/share/a%20b.hilad"
    assert uri(PureWindowsPath(r"C:\x\a?.hilad")) == "file:///C:/x/a%3F.hilad"
    assert uri(PurePosixPath("/x/#.hilad")) == "file:///x/%23.hilad"


def test_a_steady_session_sees_others_only_once_it_writes_or_claims(one, other):
    with one.steady():
        other.add(rows())
        assert (one.held, len(one.scores()), one.version) == (200, 200, other.version - 1)
        one.label(9, False)
        assert one.held == 400 and [verdict.id for verdict in other.labels] == [9]
        other.label(first := one.next(), True, copies=True)
        assert first[0] not in one.verdicts
        assert not {*one.team.seat("ana").next()} & {*other.verdicts}
    other.label(10, False)
    assert 10 in one.verdicts


def test_a_skipped_copy_stays_so_under_a_blind_second_verdict(one):
    one.skip(2)
    one.label(0, True, copies=True, who="ana")
    one.label(0, False, copies=True, who="bo", blind=[0])
    assert {v.id: v.who for v in one.labels} == {0: "bo", 1: "bo"} and one.skipped == [2]


@pytest.mark.parametrize("method", ["explain", "episode", "copies", "row", "history"])
@pytest.mark.parametrize("row", ["first", 1.5, [1, 2], []])
def test_what_takes_one_row_refuses_anything_else(one, method, row):
    with pytest.raises(InputError, match="id"):
        getattr(one, method)(row)

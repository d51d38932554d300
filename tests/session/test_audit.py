import numpy as np
import pytest
from scipy.stats import chisquare, hypergeom

from hilad import HiladError, Session
from hilad.review.status import status
from hilad.session.remaining import Remaining, Sample


def audited(session, truth, count=100):
    ids = session.audit(count)
    session.label(ids, truth[ids].tolist())
    return session.remaining()


def drawn(rows, finds, size, found=0):
    """The result of one plain sample whose finds came first."""
    steps = np.arange(size)
    sample = Sample(found + np.minimum(steps, finds), rows - steps, finds)
    return Remaining.of(sample, sample, found + finds, rows - size, 0)


def test_an_audit_bounds_what_is_left_in_every_mode(in_each_mode, payments, answer):
    session, truth = in_each_mode(), payments[1]
    asked = answer(session, 20)
    assert session.remaining() is None
    ids = session.audit(150)
    assert len(set(ids) - set(asked)) == 150
    assert session.remaining() is None
    session.label(ids[:40], truth[ids[:40]].tolist())
    with Session.open(session.path) as other:
        assert other.audit(150) == ids[40:]
        assert other.audit(10) == ids[40:50]
    left = audited(session, truth, 150)
    assert (left.sampled, left.finds, left.unlabelled) == (150, truth[ids].sum(), 2830)
    assert left.low <= truth.sum() - left.found <= left.high < 400
    assert left.estimate == pytest.approx(truth[ids].mean() * 2830, rel=0.02)
    assert {verdict.how for verdict in session.labels[20:]} == {"audit"}
    assert len(session.finds) == 170
    session.close()
    assert Session.open(session.path).remaining() == left


@pytest.mark.parametrize("anomalies", [3, 40, 600])
def test_the_interval_holds_at_every_look_while_the_review_goes_on(anomalies):
    rng, rows, missed = np.random.default_rng(anomalies), 5000, 0
    for _ in range(120):
        known, among, finds, found, left, holds = [], [], 0, 0, rows, True
        for _ in range(8):
            for _ in range(60):
                known.append(found), among.append(left)
                hit = rng.random() < (anomalies - found) / left
                finds, found, left = finds + hit, found + hit, left - 1
            found, left = found + (anomalies - found) // 5, left - 150  # the review itself
            sample = Sample(np.array(known), np.array(among), finds)
            result = Remaining.of(sample, sample, found, left, 0)
            holds &= result.low <= anomalies - found <= result.high
        missed += not holds
    assert missed <= 10


@pytest.mark.parametrize("finds", [0, 1, 2, 5])
def test_the_upper_end_is_near_that_of_a_single_exact_look(finds):
    totals = np.arange(0, 4000, 10)
    one_sided, two_sided = (
        totals[hypergeom.cdf(finds, 20_000, totals, 100) > risk][-1] for risk in (0.05, 0.025)
    )
    assert one_sided < drawn(20_000, finds, 100).high + finds < 1.25 * two_sided


def test_every_unlabelled_row_is_as_likely_to_be_drawn():
    x, counts = np.random.default_rng(0).normal(size=(12, 2)), np.zeros(12)
    for seed in range(150):
        session = Session(x, seed=seed, method="unsupervised", labels={0: True, 5: False, 11: True})
        counts[session.audit(3)] += 1
    assert not counts[[0, 5, 11]].any()
    assert chisquare(np.delete(counts, [0, 5, 11])).pvalue > 0.01


def test_odd_rows_answered_first_do_not_count_before_their_turn(payments):
    session, truth = Session(payments[0]), payments[1]
    ids = session.audit(200)
    session.label([row for row in ids[1:] if truth[row]], True)
    assert session.remaining() is None
    session.label(ids[0], bool(truth[ids[0]]))
    assert session.remaining().sampled < 10


def test_a_skipped_row_and_a_verdict_taken_back_count_against_the_bound(payments):
    def audit(skip=0, undo=False):
        session = Session(payments[0])
        step = session.label(list(range(30)), False)
        ids = session.audit(100)
        session.skip(ids[:skip])
        session.label(ids[skip:], False)
        undo and session.undo(step)
        assert session.audit_queue == []
        return session.remaining()

    plain = audit()
    assert (plain.low, plain.estimate, audit(skip=3).low) == (0, 0, 0)
    assert audit(skip=3).high > 2 * plain.high
    assert audit(undo=True).high == plain.high + 30


def test_later_rows_are_left_out_in_so_many_words_until_the_next_audit(payments):
    (frame, truth), session = payments, Session(payments[0][:2000])
    before = audited(session, truth)
    session.add(frame[2000:])
    after = session.remaining()
    assert (after.later, after.high, after.low) == (1000, before.high + 1000, before.low)
    assert "leaves out 1,000 rows" in str(after)
    ids = session.audit(100)
    assert max(ids) > 2000
    session.undo()  # the add
    assert (session.audit_queue, session.remaining()) == ([], before)


def test_rows_that_newer_versions_replaced_are_not_drawn(payments):
    session = Session(payments[0][:60], key="ref")
    session.add(payments[0][:20].assign(y=9.0))
    ids = session.audit(500)
    assert sorted(ids) == list(range(20, 80))
    session.label(ids, False)
    assert (session.remaining().high, session.remaining().later) == (0, 0)


def test_a_review_of_every_row_needs_no_audit(payments):
    session = Session(payments[0][:50])
    session.label(range(50), payments[1][:50].tolist())
    assert (session.audit(), session.remaining().high) == ([], 0)
    assert "Every row has a verdict" in str(session.remaining())


def test_a_stream_that_has_let_rows_go_says_why_it_cannot_be_audited(payments):
    with pytest.raises(HiladError, match="give it a path"):
        Session(payments[0], window=500).audit()


@pytest.mark.parametrize("wanted", [{"at_most": 25}, {"share": 0.9}])
def test_the_rows_that_a_bound_needs_are_enough_and_not_many_more(wanted):
    more, most = drawn(9000, 0, 100, 200).needed(**wanted), wanted.get("at_most", 22)
    assert drawn(9000, 0, 100 + more, 200).high <= most < drawn(9000, 0, int(0.9 * more), 200).high
    assert drawn(9000, 0, 100 + more, 200).needed(**wanted) == 0
    assert drawn(9000, 4, 100, 200).needed(**wanted) is None


def test_more_finds_than_a_sample_allowed_take_its_bound_away():
    sample = Sample(np.zeros(100), 1000.0 - np.arange(100), 0)
    assert Remaining.of(sample, sample, 90, 700, 0).high == 700


def test_an_audits_misses_leave_the_hit_rate_alone_and_its_find_is_followed():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(20_000, 6))
    x[:60] += 5
    x[60:360] = rng.normal([0.8, -0.8, 0.8, -0.8, 0, 0], 0.03, (300, 6))
    truth, session = np.arange(len(x)) < 360, Session(x)
    for _ in range(62):
        ids = session.next()
        session.label(ids, truth[ids].tolist())
    before = status(session)
    assert audited(session, truth, 150).finds
    assert status(session).recent_hit_rate == before.recent_hit_rate
    assert truth[session.next(10)].sum() >= 8


def test_a_drawn_row_may_cover_others_and_is_still_the_audits(payments):
    session = Session(payments[0])
    ids = session.audit(3)
    other = min(set(range(9)) - set(ids))
    session.label([ids[0], other], False)
    session.label(ids[1:], False)
    assert [verdict.how for verdict in session.labels] == ["audit", "covered", "audit", "audit"]
    assert len(session.finds) == session.remaining().sampled == 3

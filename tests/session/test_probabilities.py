import numpy as np
import pytest

import hilad
from hilad import Session


def test_probabilities_follow_the_scores_and_reach_a_saved_model(in_each_mode, payments, answer):
    (frame, truth), session = payments, in_each_mode()
    asked = answer(session, 40)
    chances, ids = session.probabilities(), session.ids
    told = np.isin(ids, asked)
    assert (chances[told] == truth[ids[told]]).all()
    ranked = chances[~told][np.argsort(session.scores()[~told])]
    assert 0 < ranked[0] < 0.02 and 0.7 < ranked[-1] < 1 and (np.diff(ranked) >= 0).all()
    assert session.probabilities(ids[:9]) == pytest.approx(chances[:9], abs=1e-4)

    session.model().save(path := session.path.with_suffix(".model"))
    model = hilad.Model.load(path)
    assert (model.score(frame) == session.score(frame)).all()
    all_rows = model.probability(frame)
    assert all_rows[ids[~told]] == pytest.approx(chances[~told], abs=1e-4)
    others = np.setdiff1d(np.arange(50), asked)
    assert session.probabilities(others) == pytest.approx(all_rows[others], abs=1e-4)
    assert truth[all_rows > 0.5].mean() > 0.8
    share, precision = model.alerts(0.5)
    assert share == pytest.approx((all_rows >= 0.5).mean(), rel=0.25)
    assert precision == pytest.approx(all_rows[all_rows >= 0.5].mean(), abs=0.05)
    assert model.alerts(1.0) == (0, None)


@pytest.mark.parametrize("method", ["bayes", "hilad"])
def test_the_forecast_is_high_within_a_family_and_low_once_that_has_run_out(
    method, payments, answer
):
    session, truth = Session(payments[0], method=method), payments[1]
    answer(session, 25)
    assert session.forecast(0) == 0 < session.forecast(10) < (said := session.forecast(50)) <= 50
    assert said == pytest.approx(truth[answer(session, 50)].sum(), abs=10)
    answer(session, 75)
    assert session.forecast(50) < 3
    assert session.forecast(50, where="amount < 0") == 0


def test_reading_probabilities_changes_nothing(payments, answer):
    curious, plain = Session(payments[0]), Session(payments[0])
    for _ in range(30):
        curious.probabilities(), curious.forecast(), curious.next(where="y > 1")
        assert answer(curious, 1) == answer(plain, 1)


@pytest.mark.parametrize("share", [0.02, 0.3])
def test_labels_that_the_scores_do_not_explain_give_their_plain_share(share):
    rng = np.random.default_rng(0)
    labels = dict(enumerate((rng.random(600) < share).tolist()))
    chances = Session(rng.normal(size=(3000, 4)), labels=labels).probabilities()[600:]
    assert chances.mean() == pytest.approx(np.mean(list(labels.values())), rel=0.2, abs=0.01)
    assert np.quantile(chances, 0.99) < 2 * share + 0.1


def test_an_audit_raises_the_probability_of_rows_that_the_model_cannot_see():
    rng = np.random.default_rng(0)
    session, truth = Session(rng.normal(size=(4000, 4))), rng.random(4000) < 0.15
    before = np.median(session.probabilities())
    ids = session.audit(200)
    session.label(ids, truth[ids].tolist())
    assert before < 0.06
    assert np.median(session.probabilities()) == pytest.approx(truth[ids].mean(), abs=0.03)


def test_held_out_scores_are_those_of_a_learner_that_was_not_told(payments, answer):
    session = Session(payments[0])
    answer(session, 22)
    row = int(np.argmin(abs(session.scores())))
    before = session.scores()[row]
    session.label(row, True)
    assert session.scores()[row] > before + 0.2
    assert session.evidence().learner.held_out_scores(np.array([row])) == pytest.approx(
        before, abs=0.01
    )


def test_rows_beyond_the_fences_get_the_share_of_such_rows_that_were_anomalies():
    x = np.random.default_rng(0).normal(size=(900, 5))
    x[range(5), range(5)] = 1e6
    session = Session(x)
    assert session.probabilities(range(5)).tolist() == [0.5] * 5
    session.label([0, 1, 2], [False] * 3)
    assert session.probabilities([4]) == session.model().probability(x[4:5]) == 0.2


def test_a_new_branch_does_not_bury_the_rows_that_are_like_the_finds(payments, answer):
    (frame, _), session = payments, Session(payments[0])
    answer(session, 40)
    later = frame[frame.x < 4][:1000].assign(region=["West"] * 500 + ["North"] * 500)
    later.iloc[-20:, 1] += 6
    scores = session.score(later)
    assert (np.argsort(-scores)[:20] >= 980).sum() >= 15
    assert scores[:500].min() > np.quantile(scores[500:980], 0.98)
    session.add(later[495:505])
    assert session.scores()[3000:] == pytest.approx(session.score(later[495:505]), abs=1e-4)


def test_a_saved_model_is_no_more_readable_than_the_rows(payments, tmp_path):
    payments[0].to_csv(source := tmp_path / "private.csv", index=False)
    source.chmod(0o600)
    Session(source).model().save(saved := tmp_path / "m.model")
    assert saved.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("method", "chance"), [("bayes", 0.1), ("hilad", 0.3)])
def test_a_table_with_nothing_to_find_is_soon_said_to_promise_little(method, chance):
    session = Session(np.random.default_rng(0).lognormal(size=(4000, 6)), method=method)
    for answers, finds in ((20, 5), (80, 1)):
        for _ in range(answers):
            session.label(session.next(), False)
        assert session.forecast(50) < finds and session.probabilities().max() < chance


def test_probabilities_after_an_audit_are_the_same_whenever_they_were_asked_for(payments):
    frame, truth = payments
    eager, lazy = Session(frame), Session(frame)
    for row in eager.audit(45):
        eager.label(row, truth[row])
        eager.probabilities(0)
    for row in lazy.audit(45):
        lazy.label(row, truth[row])
    assert (eager.probabilities() == lazy.probabilities()).all()


def test_a_few_rows_are_ranked_and_given_probabilities_without_scoring_all(payments, monkeypatch):
    frame = payments[0].copy()
    frame.loc[[40, 20], "y"] = 1e9, 1e7
    session, some = Session(frame), np.arange(0, 400, 5)
    session.label(1, False)
    with monkeypatch.context() as patched:
        patched.setattr(type(session.evidence().learner), "scores", None)
        ranked, chances = session.by_score(some), session.probabilities(some)
    assert ranked[:2].tolist() == [40, 20] and (np.diff(session.scores()[ranked]) <= 0).all()
    assert chances == pytest.approx(session.probabilities()[some], abs=1e-6)
    assert (np.diff(session.scores()[session.by_score(session.ids)]) <= 0).all()

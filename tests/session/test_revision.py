import io

import numpy as np
import pandas as pd
import pytest

from benchmarks.payments import Payments
from hilad import HiladError, Session


def kinds(session):
    return {c.name: c.kind.value for c in session.schema.learned}


def test_columns_are_ignored_and_retyped_with_every_label_kept(in_each_mode, payments, answer):
    (frame, truth), session = payments, in_each_mode()
    answer(session, 15)
    labels, onlooker = session.labels, Session.open(session.path)
    session.revise(ignore="x", types={"amount": "category"})
    assert kinds(session) == {"y": "number", "amount": "category", "region": "category"}
    assert session.labels == labels
    assert (session.score(frame) == session.score(frame.assign(x=0.0))).all()
    assert truth[session.next(10)].sum() <= 3
    assert onlooker.next(5) == session.next(5)

    session.revise(use="x", types={"amount": "number"}, value="amount")
    assert truth[answer(session, 10)].sum() >= 7
    queue = session.next(5)
    session.close()
    with Session.open(session.path) as again:
        assert (again.settings.value, again.next(5)) == ("amount", queue)
        again.revise(value=False)
        assert (onlooker.settings.value, onlooker.next(5)) == (None, again.next(5))


def test_a_revised_batch_asks_what_one_begun_that_way_would(payments, answer, tmp_path):
    session = Session(payments[0], path=tmp_path / "s.hilad")
    asked = answer(session, 12)
    session.revise(ignore="y")
    fresh = Session(payments[0], ignore=["y"])
    for row in asked:
        fresh.label(row, bool(payments[1][row]))
    assert (session.scores() == fresh.scores()).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ignore": "amuont"}, "did you mean 'amount'"),
        ({"types": {"region": "number"}}, "no cell of column 'region'"),
        ({"types": {"x": "colour"}}, "kind"),
        ({"use": "ref"}, "is an id"),
        ({"ignore": "x", "use": "x"}, "both"),
        ({"ignore": ["x", "y", "amount", "region"]}, "nothing to learn"),
        ({"types": {"amount": "category"}}, "column of numbers"),
        ({"ignore": "at"}, "--time"),
        ({"types": {"at": "category"}}, "no times"),
    ],
)
def test_a_change_that_cannot_work_is_refused_and_not_logged(change, cause, payments):
    frame = payments[0][:300].assign(at=pd.date_range("2024", periods=300, freq="7h"))
    if cause == "nothing to learn":
        frame = frame.drop(columns="at")
    session = Session(frame, value="amount", time="at" if "at" in frame else None)
    with pytest.raises(HiladError, match=cause):
        session.revise(**change)
    assert session.version == 1


@pytest.mark.parametrize("window", [None, 100])
def test_a_record_is_still_known_after_its_columns_are_retyped(window, payments):
    session = Session(payments[0][:400], key="ref", window=window)
    session.revise(types={"amount": "category", "ref": "category"})
    added = session.add(payments[0][:450])
    assert (len(added.ids), added.edited) == (50, 0)


@pytest.mark.parametrize("mode", ["stream", "scan"])
def test_rows_keep_their_history_through_a_revision(mode, tmp_path):
    frame = Payments(60, 6000, seed=0).table()[0].to_pandas().assign(noise=np.sin(np.arange(6000)))
    frame.to_parquet(path := tmp_path / "p.parquet")
    how = {"window": 2000} if mode == "stream" else {"scan": True, "candidates": 200}
    session, plain = (Session(path, **how, rescan="manual") for _ in range(2))
    session.revise(ignore="noise")
    name = next(c.name for c in session.derivers.history_columns if "amount" in c.derived_from)
    assert not any("noise" in c.derived_from for c in session.derivers.derived)
    np.testing.assert_array_equal(*(s.derived_table.numbers(name) for s in (session, plain)))
    later = [s.model().derivers.applied(s.table.take([0])) for s in (session, plain)]
    np.testing.assert_array_equal(*(table.numbers(name) for table in later))


def days(later, saved):
    rng = np.random.default_rng(0)
    first = pd.DataFrame({"x": rng.normal(size=500), "fee": np.nan})
    both = first, pd.DataFrame({"x": rng.normal(size=500), "fee": later})
    as_text = (pd.read_csv(io.StringIO(day.to_csv(index=False)), dtype=str) for day in both)
    return as_text if saved else both


@pytest.mark.parametrize("window", [None, 250])
@pytest.mark.parametrize("saved", [False, True])
def test_an_empty_column_gets_its_kind_when_values_come(window, saved, tmp_path):
    fees = np.random.default_rng(1).normal(20, 2, 500).round(2)
    fees[130] = 10_000_000
    first, second = days(fees, saved)
    session = Session(first, window=window, path=tmp_path / "s.hilad")
    session.label(session.next(), False)
    session.add(second)
    assert (kinds(session)["fee"], session.next()) == ("number", [630])
    assert session.row(630)["fee"] == 10_000_000
    session.close()
    assert Session.open(session.path).next(3)[0] == 630


@pytest.mark.parametrize(
    ("cells", "kind"), [(["web", "shop"], "category"), (["2024-01-31", "2024-03-02"], "time")]
)
def test_an_empty_column_takes_any_kind_and_loses_it_with_the_add(cells, kind):
    first, second = days(cells * 250, saved=False)
    session = Session(first)
    before = session.scores()
    assert not session.add(second).notices
    assert kinds(session)["fee"] == kind
    session.undo()
    assert (session.scores() == before).all()
    session.add(second.assign(fee=np.arange(500) / 7))
    assert kinds(session)["fee"] == "number"

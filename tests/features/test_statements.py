"""A bank statement: double payments, signed amounts, and payees beside their account numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hilad
from benchmarks.payments import TABLES, statement
from hilad import Session
from hilad.features import Derivers, find_context
from hilad.features.clock import find_clock
from hilad.features.repeats import RAREST, Repeats
from hilad.session import store
from hilad.table import read_table

REPEAT = "amount repeated, rarity for this counterparty"
_CELLS, TRUTH = statement(1, doubled=15, payees=60, rows=1500)
FRAME = _CELLS.to_pandas()


def found(session, budget):
    for _ in range(budget):
        session.label(ids := session.next(), TRUTH[ids])
    return [verdict.id for verdict in session.labels if verdict.anomaly]


def planned(frame, stream=False):
    table = read_table(frame)
    return [column.name for column in Derivers.plan(table, find_context(table), stream).derived]


def rarities(session):
    return session.evidence().table.numbers(REPEAT)


@pytest.mark.parametrize("causal", [False, True])
def test_repeats_beside_a_slow_twin(causal):
    rng, rows = np.random.default_rng(0), 300
    payee, day = rng.geometric(0.2, rows), rng.integers(200, size=rows)
    amount = rng.choice([np.nan, 0, -0.0, -5.5, 5.5, 7, 8, 9], rows)
    at = np.datetime64("2025-01-01") + day
    table = read_table({"payee": payee, "at": at, "amount": amount})
    plan = Repeats(key=("payee",), clock=find_clock(table), numbers=("amount",), soon=864_000)
    place = day * rows + np.arange(rows)
    own, earlier = payee == payee[:, None], place < place[:, None]
    alike = own & (amount == amount[:, None])
    repeats = (alike & earlier & (day[:, None] - day <= 10)).any(axis=1) & (amount != 0)
    others = earlier if causal else ~np.eye(rows, dtype=bool)
    with np.errstate(all="ignore"):
        each = [((g & others).sum(1) - 1) / (g & others & repeats).sum(1) for g in (own, alike)]
    expected = np.where(repeats, np.fmin(np.fmin(*each), RAREST), 1 + 0 * amount)
    assert len(np.unique(expected)) > 10
    np.testing.assert_allclose(replace(plan, causal=causal).derive(table)[0][0], expected)


def test_double_payments_are_found_and_regular_ones_are_not_marked():
    session = Session(FRAME)
    finds = found(session, 30)
    assert len(finds) >= 13 and REPEAT in str(session.rules()[0])
    assert all(REPEAT in session.explain(row).columns for row in finds)
    amounts = FRAME.groupby("counterparty").amount
    regular = (amounts.transform("nunique") == 1) & (amounts.transform("size") > 4)
    assert regular.sum() > 200 and rarities(session)[regular & ~TRUTH].max() < 2


def test_a_model_knows_the_payments_that_a_later_file_repeats(tmp_path):
    found(session := Session(FRAME), 30)
    session.model().save(tmp_path / "m.model")
    model = hilad.Model.load(tmp_path / "m.model")
    assert np.array_equal(model.score(FRAME), session.scores())
    once = FRAME.drop_duplicates("amount", keep=False).query("amount < 0")[-10:]
    again = once.assign(booked=pd.to_datetime(once.booked) + pd.Timedelta(days=3))
    assert model.score(again).min() > model.score(again.assign(amount=again.amount - 1)).max()


def test_a_scan_and_a_stream_mark_the_same_payments(tmp_path):
    whole = rarities(Session(FRAME))
    FRAME.to_parquet(tmp_path / "part.parquet")
    scan = Session(tmp_path, candidates=64)
    np.testing.assert_allclose(rarities(scan), whole[scan.ids], 1e-6)
    stream = Session(FRAME[:1800], window=600, retain="newest")
    doubled = TRUTH[stream.ids]
    assert doubled.any() and np.median(rarities(stream)[doubled]) == RAREST


def test_nothing_is_derived_for_repeats_that_chance_or_habit_explains():
    cards = TABLES["bursts"](0)[0].to_pandas()
    cards["amount"] += np.random.default_rng(0).choice([0, 1e-13], len(cards), p=[0.9, 0.1])
    assert not any("repeated" in name for name in planned(cards))
    clean = FRAME[~FRAME.duplicated(["counterparty", "amount"])]
    assert REPEAT not in planned(clean) and REPEAT in planned(clean, stream=True)


def test_an_amount_is_known_by_its_cents_under_any_name():
    frame = FRAME.rename(columns={"amount": "kwota"})
    assert REPEAT.replace("amount", "kwota") in planned(frame)


def test_a_signed_amount_counts_by_its_size_and_a_signed_reading_does_not():
    payee = pd.factorize(FRAME.counterparty)[0]
    frame = FRAME.assign(level=np.random.default_rng(0).normal(payee - 30, 1))
    table = Session(frame.drop(columns="balance")).evidence().table
    sizes = FRAME.amount.abs()
    usual = sizes.groupby(payee).transform(lambda own: own.median() if len(own) > 3 else np.nan)
    ours = table.numbers("amount in size ÷ this counterparty's usual")
    np.testing.assert_allclose(ours, sizes / usual)
    assert "level in spreads from this counterparty's usual" in table.schema


def test_a_name_is_taken_before_a_code_only_for_the_same_groups():
    changed = FRAME.assign(iban=FRAME.iban.mask(TRUTH, FRAME.iban + "9"))
    assert find_context(read_table(changed)).entities == ("counterparty",)
    names = FRAME.counterparty.unique()
    merged = FRAME.replace({"counterparty": dict(zip(names[:30], names[30:], strict=False))})
    assert find_context(read_table(merged)).entities == ("iban",)


def test_a_session_that_was_stored_with_other_columns_opens_whole(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(store, "PLAN_VERSION", store.PLAN_VERSION - 1)
        earlier.setattr("hilad.features.repeats._is_of_use", lambda *_: False)
        with Session(FRAME, path=tmp_path / "s.hilad") as session:
            found(session, 40)
    with Session.open(tmp_path / "s.hilad") as session:
        assert len(session.labels) == 40 and len(found(session, 25)) >= 12

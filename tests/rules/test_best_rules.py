import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hilad
from hilad.evaluation.datasets import load_paper_set
from hilad.rules import KINDS, boxes
from hilad.rules.phrasing import separate
from hilad.rules.population import Population
from hilad.table import read_table


def payments(count=3000, seed=0):
    rng = np.random.default_rng(seed)
    countries = ["US", "UK", "DE", "FR", "NG", "RO"]
    frame = pd.DataFrame(
        {
            "amount": rng.gamma(2, 170, count).round(2),
            "country": rng.choice(countries, count, p=[0.4, 0.2, 0.15, 0.15, 0.05, 0.05]),
            "age": rng.integers(18, 80, count),
        }
    )
    planted = rng.choice(count, count // 75, replace=False)
    frame.loc[planted, "amount"] = rng.uniform(960, 2000, len(planted)).round(2)
    frame.loc[planted, "country"] = rng.choice(["NG", "RO"], len(planted))
    return frame, ((frame.amount > 950) & frame.country.isin(["NG", "RO"])).to_numpy()


def reviewed(table, truth, labels, **settings):
    session = hilad.Session(table, **settings)
    for _ in range(labels):
        ids = session.next()
        session.label(ids, truth[ids])
    return session


def told(table, truth, **settings):
    return hilad.Session(table, labels=dict(enumerate(np.asarray(truth).tolist())), **settings)


def f1(rules, table, truth):
    matched = np.any([rule.matches(table) for rule in rules], axis=0)
    return 2 * np.sum(matched & truth) / (matched.sum() + truth.sum())


@pytest.mark.parametrize("method", ["bayes", "hilad", "online"])
@pytest.mark.parametrize("window", [None, 512])
def test_a_planted_rule_is_found_and_catches_later_cases(method, window):
    frame, truth = payments()
    session = reviewed(frame, truth, 130, method=method, window=window)
    (rule,) = session.rules()
    assert "country in (NG, RO)" in str(rule) and len(rule.conditions) == 2
    assert f1([rule], *payments(seed=1)) > 0.9


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("window", [None, 512])
def test_counts_are_of_the_rows_held_and_reading_changes_nothing(kind, window):
    frame, truth = payments()
    session = reviewed(frame, truth, 60, window=window)
    queue, rules = session.next(5), session.rules(kind)
    verdicts = {label.id: label.anomaly for label in session.labels}
    assert rules and rules == session.rules(kind) and session.next(5) == queue
    for rule in rules:
        covered = [verdicts.get(row) for row in session.ids[rule.matches(session.table)]]
        counts = tuple(map(covered.count, (True, False, None)))
        assert (rule.anomalies, rule.nominals, rule.unreviewed) == counts and rule.anomalies
        assert json.loads(json.dumps(rule.to_dict()))["text"] == str(rule)


@pytest.mark.parametrize("kind", KINDS)
def test_no_anomaly_no_rules(kind):
    assert hilad.Session(payments(300)[0], labels={0: False}).rules(kind) == []


def test_an_unknown_kind_names_the_choices():
    with pytest.raises(hilad.HiladError, match="compact"):
        hilad.Session(payments(300)[0]).rules("shortest")


@pytest.mark.parametrize("in_bulk", [True, False])
def test_anomalies_known_beforehand_promise_no_more(in_bulk):
    truth, qualities = np.arange(3000) < 30, []
    for seed in range(6):
        x = np.random.default_rng(seed).normal(size=(3000, 5))
        x[truth, 0] += 6
        session = hilad.Session(x)
        for ids in [range(30)] if in_bulk else range(30):
            session.label(ids, True)
        qualities.append(f1(session.rules(), x, truth))
    assert np.mean(qualities) > 0.75


def test_a_run_of_hits_reaches_into_the_unreviewed_rows():
    x = np.random.default_rng(0).normal(size=(6000, 5))
    truth = np.arange(len(x)) < 200
    x[truth, 0] += 8
    session = reviewed(x, truth, 80, method="hilad")
    assert f1(session.rules(), x, truth) > 0.85


def test_a_run_of_hits_stops_short_of_the_bulk_of_a_large_table():
    x = np.random.default_rng(0).normal(size=(60_000, 5))
    truth = np.arange(len(x)) < 200
    x[truth, :2] += 6
    session = reviewed(x, truth, 150, method="hilad")
    assert f1(session.rules(), x, truth) > 0.7


def test_a_scans_sample_stands_for_the_rows_that_it_does_not_hold(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80_000, 2)), columns=["a", "b"])
    frame.to_parquet(tmp_path / "rows.parquet")
    session = hilad.Session(tmp_path / "rows.parquet", method="hilad", scan=True, candidates=500)
    session.label(session.next(), True)
    population = Population.of(session.evidence())
    beyond = population.weights[population.table.numbers("a") > 1].sum()
    assert len(session.ids) < 40_000 and beyond == pytest.approx(np.sum(frame.a > 1), rel=0.1)


def test_a_rule_for_a_few_rows_stays_clear_of_rows_outside_the_sample():
    x = np.random.default_rng(0).normal(size=(60_000, 3))
    session = hilad.Session(x, method="unsupervised", labels=dict.fromkeys(range(3), True))
    assert sum(rule.unreviewed for rule in session.rules()) <= 3


def test_gaps_hours_weekdays_and_booleans_read_in_the_tables_terms():
    rng, count = np.random.default_rng(0), 900
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 2400, count), "h")
    frame = pd.DataFrame({"at": at, "paid": rng.choice(["yes", "no"], count)})
    frame["age"] = np.where(rng.random(count) < 0.1, np.nan, rng.integers(18, 80, count))
    cases = {
        "age is missing and paid = no": frame.age.isna() & (frame.paid == "no"),
        "time(at) >= 22:00": at.hour >= 22,
        "weekday(at) in (Sun, Sat)": at.day_of_week >= 5,
        "age >= 75": frame.age >= 75,
    }
    for text, truth in cases.items():
        (rule,) = told(frame, truth, method="unsupervised").rules()
        assert set(str(rule).split(" and ")) == set(text.split(" and "))


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (912.37, 987.1, "x > 950"),
        (3, 4, "x >= 4"),
        (0.1234, 0.124, "x > 0.1237"),
        (-0.3, 0.2, "x > 0"),
        (1e-300, 3e-300, "x > 2e-300"),
        (5, np.inf, "x > 10"),
    ],
)
def test_thresholds_are_round_and_near_the_middle(low, high, text):
    table = read_table({"x": [low, high]})
    assert str(separate(table.schema["x"], table, *np.eye(2, dtype=bool)[::-1])) == text


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "x", [[[1.0]], [[1.0, 2.0]] * 4, [[1.0], [2.0]], [[np.nan], [1e300], [-1e300]]]
)
def test_tiny_and_flat_tables(kind, x):
    rules = hilad.Session(np.array(x), labels={0: True}).rules(kind)
    assert all(rule.matches(np.array(x))[0] for rule in rules)
    assert len(rules) == (len(np.unique(x, axis=0)) > 1) or kind == "bayesian"


def test_other_tables_need_only_the_rules_columns_and_are_read_as_the_first(tmp_path):
    frame, truth = payments(600)
    frame["country"] = frame.country.replace("US", "É.-U.")
    frame.to_csv(path := tmp_path / "p.csv", index=False, encoding="cp1252")
    (rule,) = told(path, truth, method="unsupervised", encoding="cp1252").rules()
    assert rule.matches(path).tolist() == truth.tolist()
    assert rule.matches(frame[["country", "amount"]]).tolist() == truth.tolist()
    with pytest.raises(hilad.HiladError, match="'amount'"):
        rule.matches(frame[["country", "age"]])


def test_odd_text_is_quoted():
    frame = {"a\nb": ["x, y", "\x1b[31m", "missing", *"pqrs"] * 9}
    (rule,) = told(frame, [True] * 3 + [False] * 4, method="unsupervised").rules()[:1]
    assert str(rule).isprintable() and str(rule).startswith("'a\\nb' ") and "'x, y'" in str(rule)


def all_cuts(bins):
    ends = [(at, boxes.LAST_BIN) for at in range(1, 7)] + [(1, at) for at in range(1, 7)]
    return [
        ((axis, *end), (v >= end[0]) & (v <= end[1])) for axis, v in enumerate(bins) for end in ends
    ]


@given(st.integers(0, 10_000))
def test_the_kernels_agree_with_trying_every_cut(seed):
    rng = np.random.default_rng(seed)
    bins = rng.integers(0, 7, (6, 40), np.uint8)
    gains, prices = rng.normal(size=40), rng.random(6)
    rows, cut, cuts = np.arange(40), np.zeros(3, np.int64), dict(all_cuts(bins))

    worth = {cut: gains[inside].sum() - prices[cut[0]] for cut, inside in cuts.items()}
    found = boxes.best_cut(bins, rows, gains, prices, cut)
    assert found == pytest.approx(worth[tuple(cut)])
    assert found == pytest.approx(max(worth.values())) or max(worth.values()) <= -prices.min()
    assert boxes.inside(bins, cut[None], 1).tolist() == cuts[tuple(cut)].tolist()

    good, seed_row = np.maximum(gains, 0), int(gains.argmax())
    informations = [
        good[m].sum() * np.log(good[m].sum() / abs(gains[m]).sum() * abs(gains).sum() / good.sum())
        for m in cuts.values()
        if m[seed_row]
    ]
    found = boxes.most_informative_cut(bins, rows, gains, np.arange(6), seed_row, cut)
    assert found == pytest.approx(max([0, *informations]), abs=1e-8)


def test_rules_on_public_sets_beat_the_papers(data_dir):
    results = []
    for name in ("abalone", "ann-thyroid", "mammography", "shuttle"):
        data = load_paper_set(name, data_dir / "paper")
        session = reviewed(data.table, data.truth, 300)
        results.append(
            [f1(session.rules(k), data.table, data.truth) for k in ("best", "interpretable")]
        )
    best, interpretable = np.mean(results, axis=0)
    assert best > max(0.8, interpretable + 0.1)


def test_a_threshold_gives_up_a_row_to_be_round():
    rng = np.random.default_rng(0)
    amounts = np.append(rng.gamma(2, 40, 4000).round(2), rng.uniform(220, 600, 200).round(2))
    amounts[:3] = 219.95, 43.99 * 5, 220.01
    truth = amounts > 219.95
    (rule,) = told({"amount": amounts}, truth, method="unsupervised").rules()
    assert amounts[1] > 219.95 and str(rule) in ("amount > 220", "amount >= 220")


def test_digits_that_all_values_share_do_not_count_against_a_threshold():
    latitude = np.random.default_rng(0).normal(48.8566, 0.0002, 2000)
    truth = latitude > 48.85702
    (rule,) = told({"latitude": latitude}, truth, method="unsupervised").rules()
    assert f1([rule], {"latitude": latitude}, truth) > 0.95 and len(str(rule)) < 22


STEPS = np.arange(1200)
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(STEPS * 7, "h")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("at", DAYS),
        ("Timestamp", 1_118_000_000 + STEPS**2),
        ("posted", DAYS.strftime("%Y%m%d").astype(int)),
        ("Month", DAYS.strftime("%b")),
        ("period", DAYS.strftime("%Y-%m")),
        ("batch_no", STEPS // 10),
        ("meter", 5000 + 7 * STEPS),
    ],
)
def test_a_rule_on_dates_or_serial_numbers_is_marked_as_one_incident(name, cells):
    frame = pd.DataFrame({name: cells, "load": np.random.default_rng(0).normal(size=1200)})
    spell, high = (DAYS.month == 6), (frame.load > 2).to_numpy()
    rules = told(frame, spell | high, method="unsupervised", context=False).rules()
    marks = {rule.conditions[0].column.name: rule.to_dict()["incident"] for rule in rules}
    assert marks == {name: True, "load": False}


def test_a_list_of_months_is_no_rule_and_a_sorted_measurement_is_no_serial_number():
    rng = np.random.default_rng(0)
    amount = np.sort(rng.gamma(2, 900, 1200).round())
    frame = pd.DataFrame({"month": rng.choice(DAYS.strftime("%b"), 1200), "amount": amount})
    truth = (amount > 5000) & frame.month.isin(["Dec", "Feb", "Jul", "Mar", "Sep", "Oct", "Apr"])
    rules = told(frame, truth, method="unsupervised").rules()
    assert not rules[0].incident and not any(" in (" in str(rule) for rule in rules)


def test_a_skipped_row_is_not_unreviewed():
    frame, truth = payments()
    session = reviewed(frame, truth, 40)
    before = session.rules()[0]
    waiting = set(np.flatnonzero(before.matches(frame))) - {label.id for label in session.labels}
    session.skip(sorted(waiting)[:2])
    after = session.rules()[0]
    assert (after.skipped, after.unreviewed) == (2, before.unreviewed - 2)

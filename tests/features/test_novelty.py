"""Rare codes, rare weekdays and new levels count by how rare they are."""

import numpy as np
import pandas as pd
import pytest

from hilad import Session
from hilad.features import Derivers, find_context
from hilad.table import read_table

ROWS, ODD = 1500, [50, 700, 1200]


def derived(frame):
    table = read_table(frame)
    return [column.name for column in Derivers.plan(table, find_context(table)).derived]


def amounts(rng, rows=ROWS):
    return rng.normal(50, 10, rows).round(2)


@pytest.mark.parametrize(
    ("usual", "one_offs"),
    [
        ([4010, 4400, 5120, 6200, 6300, 7700], [4401, 5121, 6210]),
        ([22, 53, 80, 80, 443, 443, 443, 8080], [81, 445, 4444]),
        (np.setdiff1d(range(1001, 1031), [1007, 1015, 1022]), [1007, 1015, 1022]),
        (np.random.default_rng(0).integers(10_000, 99_999, 40), [30_001, 50_002, 70_003]),
    ],
)
def test_one_off_codes_come_early_under_any_name(usual, one_offs):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"科目": rng.choice(usual, ROWS), "金額": amounts(rng)})
    frame.loc[ODD, "科目"] = one_offs
    session = Session(frame)
    assert set(ODD) <= set(session.next(10))
    rarity = session.derived_rows(ODD).numbers("rarity of 科目")
    assert rarity.tolist() == [frame["科目"].value_counts().max()] * 3


def test_quantities_are_no_codes():
    rng = np.random.default_rng(0)
    quantities = {
        "age": rng.integers(18, 90, ROWS),
        "items": rng.poisson(3, ROWS),
        "faults": rng.geometric(0.9, ROWS) - 1,
        "minutes": 15 * rng.poisson(8, ROWS),
        "bytes": rng.lognormal(6, 2, ROWS).astype(int),
        "flag": rng.random(ROWS) // 0.99,
    }
    assert derived(quantities) == []


@pytest.mark.parametrize(("singles", "ranked"), [(3, True), (40, False)])
def test_a_stream_counts_codes_only_if_its_first_window_has_seen_their_list(singles, ranked):
    rng = np.random.default_rng(0)
    ports = np.append(rng.choice([22, 80, 443], 1000 - singles), 5000 + 7 * np.arange(singles))
    session = Session(pd.DataFrame({"p": rng.permutation(ports)}), window=1000)
    assert ("rarity of p" in session.derived_table.schema) == ranked


def test_postings_on_a_sunday_come_early():
    rng = np.random.default_rng(0)
    days = np.sort(rng.choice(pd.bdate_range("2024-07-01", periods=250), ROWS))
    frame = pd.DataFrame({"Buchung": days, "Soll": amounts(rng)})
    frame.loc[ODD, "Buchung"] += pd.offsets.Week(weekday=6)
    frame["Buchung"] = frame["Buchung"].dt.strftime("%Y%m%d").astype(int)
    assert set(ODD) <= set(Session(frame).next(10))


def test_a_one_off_among_regular_vendors_comes_early():
    rng = np.random.default_rng(0)
    at = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.sort(rng.integers(10**7, size=ROWS)), "s")
    frame = pd.DataFrame({"at": at, "vendor": rng.choice(list("abcdefghijklmnopqrstuvwxyz"), ROWS)})
    frame["sum"] = amounts(rng)
    frame.loc[ODD, "vendor"] = ["p1", "p2", "p3"]
    assert set(ODD) <= set(Session(frame).next(10))


def sales(name, levels, rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: [f"s{n}" for n in levels(rng, rows)], "sum": amounts(rng, rows)})


@pytest.mark.parametrize("method", ["bayes", "hilad"])
@pytest.mark.parametrize(("name", "count"), [("shop", 500), ("kind", 500), ("kind", 4)])
def test_a_far_out_number_outscores_a_new_level(method, name, count):
    first, later = (
        sales(name, lambda rng, n: rng.integers(count, size=n), 5000, s) for s in (0, 1)
    )
    later.loc[0], later.loc[1] = ["new", 50.0], ["s1", 500.0]
    scores = Session(first, method=method).score(later)
    assert scores.argmax() == 1
    assert scores[0] > np.median(scores)


def test_a_new_level_is_as_surprising_as_new_levels_are_rare():
    def place(levels):
        first, later = (sales("kind", levels, 2000, seed) for seed in (0, 1))
        later.loc[0] = ["new", 50.0]
        scores = Session(first).score(later)
        return np.mean(scores > scores[0])

    assert place(lambda rng, n: rng.integers(4, size=n)) == 0
    assert place(lambda rng, n: rng.integers(50, size=n)) < 0.02
    assert place(lambda rng, n: rng.zipf(1.2, n)) > 0.1


def test_next_months_name_changes_no_score():
    first, later = (sales("kind", lambda rng, n: rng.integers(4, size=n), 500, s) for s in (0, 1))
    session = Session(first.assign(month="2025-01"))
    np.testing.assert_array_equal(
        *(session.score(later.assign(month=month)) for month in ("2025-01", "2025-02"))
    )


def test_a_second_spelling_of_the_time_adds_no_features():
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.uniform(1.7e9, 1.71e9, ROWS))
    local = pd.to_datetime(seconds - 7 * 3600, unit="s").strftime("%Y-%m-%d-%H.%M.%S.%f")
    plain = {"ts": seconds.astype(int), "sum": amounts(rng)}
    table = read_table(plain | {"local": local})
    np.testing.assert_allclose(table.numbers("local"), seconds - 7 * 3600, rtol=0, atol=1e-5)
    np.testing.assert_array_equal(Session(table).scores(), Session(plain).scores())

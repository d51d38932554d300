import gc
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hilad
from hilad.explain import census


def session_of(table, **settings):
    return hilad.Session(table, **settings)


def claims(count=3000):
    rng = np.random.default_rng(0)
    kind = rng.choice(["glass", "crash", "theft"], count, p=[0.4, 0.5, 0.1])
    hours = 24 * rng.integers(0, 300, count) + rng.normal(13, 2, count)
    return pd.DataFrame(
        {
            "amount": np.where(kind == "glass", 300, 3000) * rng.lognormal(0, 0.2, count),
            "kind": kind,
            "age": rng.normal(45, 10, count).round(),
            "mileage": np.where(rng.random(count) < 0.3, np.nan, rng.lognormal(9, 1, count)),
            "customer": rng.choice([f"c{n}" for n in range(1500)], count),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours.round(1), "h"),
        }
    )


def shaped(shape, rng, count=3000):
    noise = rng.normal(size=(count, 20))
    correlated = rng.normal(size=(count, 3)) @ rng.normal(size=(3, 20)) + 0.2 * noise
    if shape == "clustered":
        return noise + rng.normal(0, 5, (6, 20))[rng.integers(6, size=count)]
    return {"independent": noise, "skewed": np.exp(noise), "correlated": correlated}[shape]


@pytest.mark.parametrize("shape", ["independent", "skewed", "correlated", "clustered"])
def test_a_changed_column_is_named_first(shape):
    rng = np.random.default_rng(0)
    x, changes = shaped(shape, rng), [rng.choice(20, 1 + n % 2, replace=False) for n in range(60)]
    for row, column in [(row, column) for row, columns in enumerate(changes) for column in columns]:
        values = x[60:, column]
        if shape in ("independent", "skewed"):
            x[row, column] = 2 * values.max()
        else:  # a value that is ordinary alone
            x[row, column] = rng.choice(values[abs(values - x[row, column]) > 1.5 * values.std()])
    session = session_of(x * 10.0 ** rng.integers(-5, 6, 20))
    hits = [int(session.explain(row).columns[0][1:]) in among for row, among in enumerate(changes)]
    assert np.mean(hits) >= 0.85


@pytest.mark.parametrize(
    ("column", "value", "cause", "words"),
    [
        ("age", 130, "value", "age is 130 (usually 2"),
        ("age", np.inf, "value", "age is inf"),
        ("age", np.nan, "gap", "age is missing (in 1 of 3,000 rows)"),
        ("kind", "meteor", "value", "kind is meteor (in 1 of 3,000 rows; the commonest is crash"),
        ("kind", None, "gap", "kind is missing"),
        ("amount", 1100, "combination", "amount is 1100 (usually "),
        ("at", pd.Timestamp("2024-06-05 02:30"), "value", "02:30:00 (by time of day: usually 09:"),
    ],
)
def test_each_kind_of_oddness_is_put_in_the_tables_terms(column, value, cause, words):
    frame = claims()
    frame.loc[7] = [300.0, "glass", 45, 8000, "c1", pd.Timestamp("2024-06-05 13:00")]
    frame.loc[7, column] = value
    reason = session_of(frame).explain(7).reasons[0]
    assert (reason.column, reason.cause) == (column, cause) and reason.strength > 3
    assert words in str(reason)


def test_nothing_is_called_usual_for_a_level_that_one_row_has():
    frame = claims()
    frame.loc[7, ["amount", "kind"]] = 300.0, "meteor"
    assert "given that kind" not in str(session_of(frame).explain(7))


def test_common_gaps_and_rare_customers_are_ordinary():
    frame = claims()
    lone = frame.customer.map(frame.customer.value_counts()) == 1
    session = session_of(frame)
    for row in np.flatnonzero(lone & frame.mileage.isna())[:20]:
        strong = [reason.column for reason in session.explain(row).reasons if reason.strength >= 2]
        assert not {"customer", "mileage"} & set(strong)


def test_a_broken_relation_shows_what_was_expected_and_why():
    rng = np.random.default_rng(0)
    size = rng.normal(100, 20, 200)
    frame = pd.DataFrame({"area": size, "rent": 10 * size + rng.normal(0, 20, 200)})
    frame.loc[0] = [100, 1300]
    reason = session_of(frame).explain(0).reasons[0]
    assert reason.column == "rent" and "given that area is 9" in reason.typical
    low, high = (float(word) for word in reason.typical.split()[1:4:2])
    assert 930 < low < 1000 < high < 1100
    assert reason.distribution["expected"][1] < reason.distribution["place"]


def test_labels_explain_an_ordinary_value_and_undo_takes_that_back():
    x = np.random.default_rng(0).normal(size=(3000, 8))
    x[:21, 3], x[20] = 1.2, [1.6, 0, 0, 1.2, 0, 0, 0, 0]
    x[:20, :3] /= 2
    session = session_of(x)
    before = session.explain(20)
    session.label(range(100, 130), False)
    session.label(range(20), True)
    reason = session.explain(20).reasons[0]
    assert before.columns[0] == "x0" and (reason.column, reason.cause) == ("x3", "labels")
    assert "20 of " in reason.typical
    session.undo(), session.undo()
    assert session.explain(20) == before


def test_oddness_that_was_often_dismissed_comes_second():
    x = np.random.default_rng(0).normal(size=(3000, 6))
    x[:9, 0], x[0, 1] = 5.5, 4.5
    session = session_of(x)
    assert session.explain(0).columns[:2] == ["x0", "x1"]
    session.label(range(1, 9), False)
    assert session.explain(0).columns[:2] == ["x1", "x0"]


def test_similar_rows_are_the_closest_other_labelled_ones():
    frame = claims()
    frame.loc[1], frame.loc[2] = frame.loc[0], frame.loc[0]
    frame.loc[2, "age"] += 8
    session = session_of(frame, labels={row: row == 1 for row in range(40)})
    copy, near, other = session.explain(0).similar
    assert (copy.id, copy.anomaly, copy.closeness, near.id, near.anomaly) == (1, True, 1, 2, False)
    assert 1 > near.closeness > other.closeness >= 0


def test_one_wild_value_does_not_squash_the_histogram():
    x = np.random.default_rng(0).lognormal(0, 1.5, (2000, 1))
    x[0] = 1e15
    drawn = session_of(x).explain(0).reasons[0].distribution
    assert (drawn["place"], drawn["beyond"], drawn["log"]) == (1, 1, True)
    assert sum(drawn["counts"]) + drawn["below"] + drawn["above"] == 2000
    assert (
        drawn["counts"]
        == np.histogram(x, np.array(drawn["edges"]) + 1e-9 * np.linspace(-1, 1, 29))[0].tolist()
    )
    assert max(drawn["counts"]) < 400


def test_whole_numbers_too_long_for_floats_keep_their_last_digits():
    ticks = 2**60 + np.random.default_rng(0).integers(0, 20, 500)
    ticks[3] += 100
    reason = session_of({"ticks": ticks, "x": np.linspace(0, 1, 500)}).explain(3).reasons[0]
    assert reason.shown == str(ticks[3]) and reason.strength > 3


@pytest.mark.parametrize("method", ["bayes", "hilad", "online"])
def test_a_stream_explains_a_row_that_it_let_go_and_keeps_no_old_norms(method):
    frame = claims()
    frame.loc[5, ["age", "kind"]] = [130, "glass"]
    session = hilad.Session(frame[:256], method=method, window=256, retain="newest")
    session.label(0, False)
    session.next(255)
    gc.collect()
    kept = len(census._TAKEN)
    for start in range(256, 1280, 256):
        session.add(frame[start : start + 256])
        assert "age" in session.explain(5).columns
    gc.collect()
    assert 5 not in session.ids and len(census._TAKEN) <= kept + 1


def test_a_wide_table():
    x = np.random.default_rng(0).normal(size=(400, 700))
    x[0, 690] = 8
    explanation = session_of(x, labels={1: True}).explain(0)
    assert explanation.columns[0] == "x690" and len(explanation.reasons) <= 5


CELLS = [
    st.floats(),
    st.sampled_from([0.0, 1.0, None]),
    st.sampled_from([1e-300, 2e-300, 1e308, -1e308]),
    st.integers(-(2**63), 2**63 - 1),
    st.sampled_from(["a", "\x1b[2J", None]),
    st.booleans(),
    st.datetimes() | st.none(),
    st.just(7),
    st.none(),
]


@pytest.mark.filterwarnings("error")
@given(st.data(), st.sampled_from([1, 2, 6, 40]))
def test_any_table_gives_strict_json_and_printable_text(data, count):
    kinds = data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    table = {
        f"c{n}": data.draw(st.lists(cells, min_size=count, max_size=count))
        for n, cells in enumerate(kinds)
    }
    session = session_of(table | {"last": [0.5] * count}, labels={0: True})
    for row in {0, count - 1}:
        explanation = session.explain(row)
        assert explanation.reasons and all(map(str.isprintable, str(explanation).split("\n")))
        for reason in json.loads(json.dumps(explanation.to_dict(), allow_nan=False))["reasons"]:
            assert reason["strength"] >= 0 and 0 <= (reason["distribution"].get("place") or 0) <= 1

"""The columns that are named first are those that carry the session's score."""

import numpy as np
import pandas as pd
import pytest

import hilad
from benchmarks.harness import planted
from benchmarks.reasons import judged
from hilad.explain.glossary import meaning


@pytest.mark.parametrize("method", ["bayes", "hilad", "online"])
def test_a_typical_value_in_the_first_column_lowers_the_score_most(method):
    x, truth = planted(4000, 6)
    tally, faults = judged(pd.DataFrame(x, columns=list("abcdef")), truth, 20, method=method)
    assert not faults and tally["carried"] >= 0.8 * (tally["cards"] - tally["bare"]) > 10


class LastColumn(hilad.Learner):
    def learn(self, rows, anomaly):
        pass

    def score(self, features):
        return features.columns[-1].astype(float)


def test_your_own_learner_is_asked_and_a_fence_outranks_it():
    x = np.random.default_rng(0).normal(size=(500, 3))
    x[0], x[1] = [9, 0, 3], [0, 1e6, 3]
    session = hilad.Session(x, method=LastColumn)
    assert session.explain(0).columns == ["x2", "x0"]
    assert session.explain(1).columns == ["x1", "x2"]
    session.label(1, False)
    assert session.explain(1).columns == ["x2", "x1"]


def test_a_vector_that_carries_the_score_is_named_and_put_in_plain_words():
    rng = np.random.default_rng(0)
    vectors, amount = rng.normal(size=(600, 8)), rng.normal(size=600)
    vectors[0], amount[0] = vectors[0] + 6, 2.5
    session = hilad.Session({"amount": amount, "embedding": vectors.tolist()})
    reason = session.explain(0).reasons[0]
    assert reason.column.startswith("distance of embedding") and "1 of 600" in reason.typical


def test_similar_rows_go_by_what_a_text_says():
    topics = ["parcel left depot early", "refund asked again today", "screen broke while moving"]
    notes = [f"{topics[n % 3]} {n:03}" for n in range(300)]
    rng = np.random.default_rng(0)
    columns = {f"x{n}": rng.normal(0, 1, 300).round() for n in range(4)}
    session = hilad.Session(columns | {"note": notes}, types={"note": "text"})
    session.label(range(30, 120), False)
    alike = [other.id % 3 == row % 3 for row in range(9) for other in session.explain(row).similar]
    assert np.mean(alike) > 0.9


def test_measures_with_vague_names_say_what_they_mean():
    rng = np.random.default_rng(0)
    load = rng.normal(50, 1, 600) + 12 * (np.arange(600) == 400)
    at = pd.date_range("2024-01-01", periods=600, freq="5min")
    readings = hilad.Session(pd.DataFrame({"at": at, "load": load}))
    words = [
        "the",
        "a",
        "client",
        "called",
        "about",
        "late",
        "parcel",
        "and",
        "wants",
        "refund",
        "today",
        "again",
        "please",
    ]
    notes = [" ".join(rng.choice(words, 9)) for _ in range(299)] + ["$$$ 4711 0815 ###"]
    columns = {f"x{n}": rng.normal(0, 1, 300) for n in range(4)}
    noted = hilad.Session(columns | {"note": notes})
    for session, row, name in (
        (readings, 400, "novelty in its series"),
        (noted, 299, "oddness of note"),
    ):
        [reason] = (each for each in session.explain(row).reasons if each.column == name)
        assert reason.typical.startswith(f"{meaning(session.derived_table.schema[name])}: usually")
    assert "load" in readings.explain(400).columns


def test_a_rare_code_is_named_by_itself_and_counted():
    rng = np.random.default_rng(0)
    codes = rng.choice([4010, 4400, 5120, 6300, 7700], 1500)
    codes[50] = 4401
    session = hilad.Session({"account": codes, "amount": rng.normal(60, 5, 1500).round(2)})
    first, *others = session.explain(50).reasons
    assert str(first).startswith("account is 4401 (in 1 of 1,500 rows; the commonest is")
    assert not any("account" in reason.column for reason in others)

import numpy as np
import pandas as pd

from hilad import Session


def wild(session):
    return session.ids[session._state.memory.ranking.wild()[0]].tolist()


def normal(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 3))


def test_heavy_tails_and_rare_flags_are_tame():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(0, 2, 20_000), np.arange(20_000) % 7001 == 5])
    assert wild(Session(x, method="unsupervised")) == []


def test_a_harmless_placeholder_costs_one_query_and_hides_nothing_wilder():
    x = normal(2000)
    x[100:120, 0], x[7, 0], x[9, 1] = -99_999, 1e12, 5000
    session = Session(x, method="unsupervised")
    assert session.next(2) == [7, 100]
    session.label(100, False)
    assert wild(session) == [7, 9]
    session.undo()
    assert len(wild(session)) == 22


def test_a_change_in_most_rows_is_drift_and_not_wildness():
    session = Session(normal(300), method="unsupervised", window=300)
    assert session.add(normal(300, 1) * 1000).drifted
    assert wild(session) == []


def test_a_lasting_change_in_a_few_rows_stops_being_wild():
    session, counts = Session(normal(300), method="unsupervised", window=300), []
    for seed in range(1, 6):
        x = normal(300, seed)
        x[:40, 0] = 9999
        session.add(x)
        counts.append(len(wild(session)))
    assert counts == [40, 80, 120, 0, 0]


def test_new_categories_are_no_surprise_where_they_keep_coming():
    def orders(seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame({"item": [f"i{k}" for k in rng.zipf(1.5, 500)], "sum": rng.random(500)})

    session = Session(orders(0), method="unsupervised", types={"item": "category"})
    session.add(orders(1)[:60])
    assert wild(session) == []

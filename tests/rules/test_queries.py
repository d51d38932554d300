import numpy as np
import pytest

import hilad
from hilad.queries import SHORTLIST, STRATEGIES
from hilad.session.answers import MOST_ASKED


def families():
    """Three tight families of outliers, each in a column of its own."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 4))
    x[:12] *= 0.05
    x[np.arange(12), np.arange(12) // 4] += 9
    return x


@pytest.mark.parametrize("query", STRATEGIES)
@pytest.mark.parametrize("method", ["bayes", "hilad", "online"])
@pytest.mark.parametrize("window", [None, 512])
def test_a_batch_is_of_the_shortlist_and_stays_until_a_label(query, method, window):
    session = hilad.Session(families(), method=method, query=query, window=window)
    for _ in range(3):
        batch = session.next(3)
        ranking = session.next(MOST_ASKED + 1, query="top")  # too many to be chosen jointly
        joint = method == "bayes" and query == "top"
        assert len(set(batch)) == 3 and (joint or set(batch) <= set(ranking[:SHORTLIST]))
        assert session.next(3) == batch
        session.label(batch, [row < 12 for row in batch])


@pytest.mark.parametrize("query", STRATEGIES)
def test_a_batch_ends_with_the_rows(query):
    assert sorted(hilad.Session(np.ones((4, 2)), query=query).next(6)) == [0, 1, 2, 3]


@pytest.mark.parametrize("query", ["euclidean", "diverse"])
@pytest.mark.parametrize("method", ["bayes", "hilad"])
def test_diverse_batches_start_at_the_top_and_span_the_families(query, method):
    evidence = hilad.Session(families(), method=method).evidence()
    batch = STRATEGIES[query](evidence, np.arange(SHORTLIST), 3)
    assert batch[0] == 0 and sorted(batch // 4) == [0, 1, 2]


def test_euclidean_distance_ignores_units():
    x = np.random.default_rng(0).normal(size=(500, 4))
    first, second = (hilad.Session(t, query="euclidean") for t in (x, x * [2**20, 1, 2**-20, 1]))
    assert first.next(4) == second.next(4)


def test_top_random_draws_anew_after_each_label():
    session, places = hilad.Session(families(), method="unsupervised"), set()
    for _ in range(25):
        (row,) = session.next(query="top-random")
        places.add(session.next(SHORTLIST).index(row))
        session.label(row, False)
    assert len(places) >= 7

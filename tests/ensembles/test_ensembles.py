import numpy as np
import pytest

import hilad
from hilad.ensembles.loda import best_bin_count
from hilad.ensembles.registry import ENSEMBLES

X = np.random.default_rng(0).normal(size=(600, 5)) * [1, 10, 100, 1, 1] + 7


def learner(ensemble, method="hilad"):
    return hilad.Session(X, method=method, ensemble=ensemble).evidence().learner


@pytest.mark.parametrize("name", ENSEMBLES)
def test_scores_are_the_weights_times_the_vectors(name):
    fitted = learner(name)
    weights = np.random.default_rng(1).normal(size=fitted.ensemble.size)
    members, values = fitted.ensemble.vectors(fitted.votes)
    expected = (weights[members] * values).sum(axis=1)
    np.testing.assert_allclose(fitted.ensemble.scores(fitted.votes, weights), expected, atol=1e-9)


def test_isolation_vectors_have_unit_length():
    fitted = learner("iforest")
    np.testing.assert_allclose(np.linalg.norm(fitted.ensemble.vectors(fitted.votes)[1], axis=1), 1)


def test_precomputed_scores_count_as_given():
    scores = hilad.Session(X, method="unsupervised", ensemble="precomputed").scores()
    np.testing.assert_allclose(scores, X.sum(axis=1) / np.sqrt(5), atol=1e-4)


def test_precomputed_scores_must_be_numbers():
    rows = [{"knn": float(row % 7), "shop": "abc"[row % 3]} for row in range(50)]
    with pytest.raises(hilad.HiladError, match="'shop' does not hold detector scores"):
        hilad.Session(rows, method="hilad", ensemble="precomputed")


@pytest.mark.parametrize("seed", range(4))
def test_loda_picks_the_bin_count_with_the_best_penalised_likelihood(seed):
    values = np.sort(np.random.default_rng(seed).lognormal(size=150))

    def fit(bins):
        counts, edges = np.histogram(values, bins)
        counts = counts[counts > 0]
        return (
            np.sum(counts * np.log(counts / (150 * np.diff(edges)[0]))) - bins - np.log(bins) ** 2.5
        )

    assert best_bin_count(values) == max(range(1, 30), key=fit)


def test_loda_votes_are_surprises_in_histograms_of_the_rows():
    fitted = learner("loda")
    assert 301 <= fitted.ensemble.size <= 500
    values = fitted.ensemble.vectors(fitted.votes)[1]
    for member in (0, 150, 300):
        bins = fitted.votes.cells[member]
        widths = np.exp(values[:, member]) * np.bincount(bins)[bins] / len(X)
        np.testing.assert_allclose(widths, widths[0])


@pytest.mark.parametrize("name", ["hstrees", "rsforest"])
def test_space_trees_keep_their_cuts_and_count_again_after_drift(name):
    session = hilad.Session(X[:300], method="hilad", ensemble=name, window=300)
    cuts, shifted = session.evidence().learner.ensemble.forest, X[300:] + np.array([3, 0, 0, 3, 0])
    assert session.score(shifted).mean() > session.score(X[:300]).mean()
    assert session.add(shifted).drifted
    assert session.evidence().learner.ensemble.forest is cuts
    assert session.score(shifted).mean() < session.score(X[:300]).mean()

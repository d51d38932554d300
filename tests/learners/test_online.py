from collections import defaultdict

import numpy as np
import pytest

import hilad


def path(forest, tree, row):
    """The nodes below the root that a row passes, each named by a cut and a side."""
    leaf, nodes = 0, []
    for entry in range(forest.starts[tree] + 1, forest.starts[tree + 1]):
        if forest.parent[entry] == leaf:
            above = row[forest.feature[entry]] > forest.threshold[entry]
            leaf = entry - forest.starts[tree] if above else leaf
            nodes.append((entry, bool(above)))
    return nodes, forest.sampled[forest.starts[tree] + leaf]


@pytest.mark.parametrize("method", ["online", "online-loglik"])
def test_steps_equal_gradient_descent_on_every_node(method):
    x = np.random.default_rng(0).integers(0, 4, (24, 2)).astype(float)
    session = hilad.Session(x, method=method)
    evidence = session.evidence()
    forest, multiplicity, nodes_of = evidence.learner.forest, {}, []
    for row in evidence.pool.features.rows:
        nodes_of.append([])
        for tree in range(forest.trees):
            nodes, count = path(forest, tree, row)
            multiplicity |= dict.fromkeys(nodes, 1.0) | {nodes[-1]: float(count)}
            nodes_of[-1] += nodes
    theta = dict(multiplicity)

    def costs():
        return np.array([sum(theta[node] for node in nodes) for nodes in nodes_of])

    for sign in (-1, 1, -1, -1):
        np.testing.assert_allclose(session.scores(), -costs(), atol=1e-6)
        [row] = session.next()
        passing = defaultdict(float)
        if method == "online-loglik":
            likelihoods = np.exp(costs().min() - costs())
            for nodes, likelihood in zip(nodes_of, likelihoods / likelihoods.sum(), strict=True):
                for node in nodes:
                    passing[node] += likelihood
        for node in nodes_of[row]:
            theta[node] -= sign * multiplicity[node] * (1 - passing[node])
        session.label(row, sign > 0)

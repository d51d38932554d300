import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hilad
from hilad.ensembles.votes import Costs
from hilad.learners import paper
from hilad.learners.hinge import Problem, descend, hinges

SIZE, VOTERS = 40, 6


def problem_for(seed, rows):
    rng = np.random.default_rng(seed)
    members = np.array([rng.choice(SIZE, VOTERS, False) for _ in range(rows + 1)], np.uint32)
    values = rng.normal(size=members.shape).astype(np.float32)
    anomaly = rng.random(rows) < rng.random()
    costs = Costs(*rng.uniform(0.1, 3, 3))
    return Problem(members[1:], values[1:], anomaly, members[0], values[0], 0.1, costs, 0.3)


def hinge_loss(problem, weights):
    scores = (weights[problem.members] * problem.values).sum(axis=1)
    anchor = weights[problem.anchor_members] @ problem.anchor_values
    total = 0.0
    for sign, cost in ((1, problem.costs.anomaly), (-1, problem.costs.nominal)):
        if len(own := scores[problem.anomaly == (sign > 0)]):
            total += cost * np.maximum(sign * (problem.quantile - own), 0).mean()
            total += problem.costs.pairwise * np.maximum(sign * (anchor - own), 0).mean()
    return total


def slopes(loss, weights):
    return np.array([(loss(weights + h) - loss(weights - h)) / 2e-7 for h in 1e-7 * np.eye(SIZE)])


@given(st.integers(0, 999), st.integers(1, 12))
def test_the_loss_and_its_gradient_equal_the_formula(seed, rows):
    problem = problem_for(seed, rows)
    weights = np.random.default_rng(seed).normal(size=SIZE).astype(np.float32)
    gradient = np.zeros(SIZE, np.float32)
    loss = hinges(problem, np.arange(rows), weights, gradient)
    assert loss == pytest.approx(hinge_loss(problem, weights), abs=1e-4)
    expected = slopes(lambda w: hinge_loss(problem, w), weights.astype(float))
    np.testing.assert_allclose(gradient, expected, atol=1e-4)


@pytest.mark.parametrize("rows", [5, 250])
def test_descent_ends_near_the_least_loss(rows):
    from scipy.optimize import minimize

    problem, uniform = problem_for(3, rows), np.full(SIZE, SIZE**-0.5)

    def loss(weights):
        return hinge_loss(problem, weights) + problem.strength * np.sum((weights - uniform) ** 2)

    least = minimize(loss, uniform, method="BFGS").fun
    reached = loss(descend(problem, uniform.astype(np.float32)))
    assert reached - least < 0.1 * (loss(uniform) - least)


def test_anchors_are_the_tau_quantile_and_the_row_at_its_rank():
    x = np.random.default_rng(0).normal(size=(1000, 8))
    learner = hilad.Session(x, method="hilad").evidence().learner
    quantile, [row] = learner._anchors()
    assert quantile == pytest.approx(np.quantile(learner.scores(), 0.97), abs=1e-15)
    assert row == np.argsort(-learner.scores())[30]


def test_a_failed_update_keeps_the_last_good_model_and_the_label(monkeypatch):
    session = hilad.Session(np.random.default_rng(0).normal(size=(300, 3)), method="hilad")
    before, [row] = session.scores(), session.next()
    monkeypatch.setattr(paper, "descend", lambda problem, start: start * np.nan)
    session.label(row, False)
    assert (session.scores() == before).all()
    assert [verdict.id for verdict in session.labels] == [row]


def test_drift_keeps_the_weights_of_the_trees_that_stay():
    rng = np.random.default_rng(0)
    session = hilad.Session(
        rng.normal(size=(512, 6)), method="hilad-random", window=512, drift="fixed"
    )
    old = session.evidence().learner.snapshot()
    [report] = session.add(rng.normal(size=(512, 6))).windows
    new = session.evidence().learner
    assert report.trees == tuple(range(20))
    ratio = new.weights[new.pool.forest.starts[20] :] / old.weights[old.pool.forest.starts[20] :]
    np.testing.assert_allclose(ratio, ratio[0])
    np.testing.assert_allclose(new.weights[0], ratio[0] / np.sqrt(len(new.weights)))


def test_a_new_install_learns_the_same_weights_as_later_runs(tmp_path):
    """The first process compiles the kernels, and the second loads them."""
    script = """
import numpy as np
from hilad.learners.hinge import Costs, Problem, descend
rng = np.random.default_rng(0)
members, values = rng.integers(6000, size=(300, 100), dtype=np.uint32), rng.random((300, 100), "f")
problem = Problem(members, values, rng.random(300) < 0.3, members[0], values[0], 0.6, Costs(), 1.0)
print(descend(problem, np.full(6000, 6000**-0.5, "f")).tolist())
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = {subprocess.check_output([sys.executable, "-c", script], env=env) for _ in range(2)}
    assert len(outputs) == 1

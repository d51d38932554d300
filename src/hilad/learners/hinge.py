"""The paper's loss for fixed anchors, and its optimiser.

    L(w) = Σ over both classes, of the mean over the class's rows, of
               C_class [y (q_τ - w·z)]₊ + C_pairwise [y w·(z_τ - z)]₊
           + strength ‖w - u‖²

The optimiser is the authors' RMSProp, because it is part of the method: its first steps carry a
labelled row well past the hinge. The exact minimum leaves it on the hinge, and finds far less.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Ints, Singles, fast_kernel
from hilad.ensembles.votes import Costs

BATCH_ROWS = 100
MOST_EPOCHS = 1000
PATIENCE = 20
TOLERANCE = 1e-6
RATE, DECAY, FLOOR = np.float32(0.001), np.float32(0.9), np.float32(1e-6)


class Problem(NamedTuple):
    members: NDArray[np.uint32]  # (labelled rows, voters): where each z is not zero
    values: Singles  # (labelled rows, voters)
    anomaly: Bools
    anchor_members: NDArray[np.uint32]  # z_τ
    anchor_values: Singles
    quantile: float
    costs: Costs
    strength: float


@fast_kernel
def _dot(weights: Singles, members: NDArray[np.uint32], values: Singles) -> np.float32:
    total = np.float32(0)
    for voter in range(len(members)):
        total += weights[members[voter]] * values[voter]
    return total


@fast_kernel
def _add(into: Singles, factor: float, members: NDArray[np.uint32], values: Singles) -> None:
    for voter in range(len(members)):
        into[members[voter]] += np.float32(factor) * values[voter]


@fast_kernel
def hinges(problem: Problem, rows: Ints, weights: Singles, gradient: Singles) -> float:
    """The hinge losses of these rows. Their subgradient is added to `gradient`."""
    members, values, anomaly, anchor_members, anchor_values, quantile, costs, _ = problem
    found = 0
    for row in rows:
        found += anomaly[row]
    anchor_score = _dot(weights, anchor_members, anchor_values)
    loss = anchor_pull = 0.0
    for row in rows:
        score = _dot(weights, members[row], values[row])
        share = 1 / found if anomaly[row] else -1 / (len(rows) - found)
        cost = costs.anomaly if anomaly[row] else costs.nominal
        # On the hinge itself a nominal is pushed and an anomaly is not.
        threshold = share * cost * ((score < quantile) == anomaly[row])
        pairwise = share * costs.pairwise * ((score < anchor_score) == anomaly[row])
        if threshold or pairwise:
            loss += threshold * (quantile - score) + pairwise * (anchor_score - score)
            anchor_pull += pairwise
            _add(gradient, -(threshold + pairwise), members[row], values[row])
    _add(gradient, anchor_pull, anchor_members, anchor_values)
    return loss


@fast_kernel
def _step(weights: Singles, gradient: Singles, squares: Singles, strength: float) -> float:
    """Add the prior's gradient, step and clear `gradient`. Returns the prior's loss before."""
    uniform, pull = np.float32(len(weights) ** -0.5), np.float32(2 * strength)
    distance = np.float32(0)
    for member in range(len(weights)):
        away = weights[member] - uniform
        slope = gradient[member] + pull * away
        square = DECAY * squares[member] + (np.float32(1) - DECAY) * slope * slope
        squares[member] = max(square, np.float32(1e-20))  # denormals are slow
        weights[member] -= RATE * slope / np.sqrt(square + FLOOR)
        gradient[member] = 0
        distance += away * away
    return float(strength * distance)


@fast_kernel
def descend(problem: Problem, start: Singles) -> Singles:
    """The weights of the epoch with the least loss, taking the rows in mini-batches as they come.

    A mini-batch's loss is taken in the pass that finds its gradient, so just before its step.
    """
    weights, best, least = start.copy(), start.copy(), np.inf
    gradient, squares = np.zeros_like(start), np.zeros_like(start)
    losses = np.zeros(MOST_EPOCHS + 1)
    rows = np.arange(len(problem.anomaly))
    batches = range(0, len(rows), BATCH_ROWS)
    for epoch in range(MOST_EPOCHS + 1):
        begun = weights.copy()
        for first in batches:
            losses[epoch] += hinges(problem, rows[first : first + BATCH_ROWS], weights, gradient)
            losses[epoch] += _step(weights, gradient, squares, problem.strength)
        loss = losses[epoch] = losses[epoch] / len(batches)
        if epoch and loss < least:  # the start is no candidate
            best, least = begun, loss
        if epoch and loss < TOLERANCE:
            break
        if epoch > 1 and abs(loss - losses[epoch - 1]) < TOLERANCE:
            break
        if epoch > PATIENCE and abs(loss - losses[epoch - PATIENCE]) < PATIENCE * TOLERANCE:
            break
    return best

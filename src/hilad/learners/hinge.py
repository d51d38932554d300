"""Minimise the paper's loss for fixed anchors, by coordinate ascent on its dual.

    L(w) = Σ_i threshold_cost_i [y_i (q - w·z_i)]₊ + pairwise_cost_i [y_i w·(z_τ - z_i)]₊
           + strength ‖w - centre‖²

At the optimum w = centre + Σ_i y_i (a_i z_i + b_i (z_i - z_τ)), with each multiplier between zero
and its cost over 2·strength. A step touches one row's non-zeros only, and the multipliers of the
last update are a good start for the next.
"""

from typing import NamedTuple

import numpy as np

from hilad.compute import Floats, Ints, fast_kernel


class Lessons(NamedTuple):
    """The labelled rows."""

    members: Ints  # (rows, voters): where each z is not zero
    values: Floats  # (rows, voters)
    signs: Floats  # +1 for an anomaly, -1 for a nominal
    limits: Floats  # (rows, 2): the largest a_i and b_i


@fast_kernel
def minimise(
    lessons: Lessons,
    centre: Floats,
    anchor: Floats,
    quantile: float,
    margin: float,
    multipliers: Floats,
    sweeps: int,
    tolerance: float,
) -> Floats:
    """The weights. `anchor` is z_τ, and `multipliers` (rows, 2) is improved in place.

    It stops when a sweep moves no row's score by `tolerance`.
    """
    members, values, signs, limits = lessons
    rows, voters = members.shape
    # The weights are `weights + pull * anchor`, so that a step need not visit the anchor.
    weights, pull = centre.copy(), 0.0
    squares, overlaps = np.zeros(rows), np.zeros(rows)
    for row in range(rows):
        for hinge in range(2):
            multipliers[row, hinge] = min(multipliers[row, hinge], limits[row, hinge])
        push = signs[row] * (multipliers[row, 0] + multipliers[row, 1])
        pull -= signs[row] * multipliers[row, 1]
        square = overlap = 0.0
        for voter in range(voters):
            square += values[row, voter] ** 2
            overlap += values[row, voter] * anchor[np.uint64(members[row, voter])]
        squares[row], overlaps[row] = square, overlap
        if push:
            for voter in range(voters):
                weights[np.uint64(members[row, voter])] += push * values[row, voter]
    anchor_square = anchor_score = 0.0
    for member in range(len(anchor)):
        anchor_square += anchor[member] ** 2
        anchor_score += (weights[member] + pull * anchor[member]) * anchor[member]

    for sweep in range(sweeps):
        largest = 0.0
        for row in range(rows):
            # Rows that held no weight are looked at in every fourth sweep only.
            if sweep % 4 and not multipliers[row, 0] and not multipliers[row, 1]:
                continue
            sign, score, push = signs[row], pull * overlaps[row], 0.0
            for voter in range(voters):
                score += weights[np.uint64(members[row, voter])] * values[row, voter]
            for hinge in range(2):
                # Hinge 0 moves w along z_i, and hinge 1 along z_i - z_τ.
                own_gain = squares[row] - hinge * overlaps[row]
                anchor_gain = overlaps[row] - hinge * anchor_square
                curvature = own_gain - hinge * anchor_gain
                if curvature <= 1e-12 * squares[row]:
                    continue
                shortfall = margin + sign * ((anchor_score if hinge else quantile) - score)
                before = multipliers[row, hinge]
                after = min(max(before + shortfall / curvature, 0.0), limits[row, hinge])
                step = sign * (after - before)
                multipliers[row, hinge] = after
                score += step * own_gain
                anchor_score += step * anchor_gain
                push += step
                pull -= hinge * step
                largest = max(largest, abs(step) * curvature)
            if push:
                for voter in range(voters):
                    weights[np.uint64(members[row, voter])] += push * values[row, voter]
        if largest <= tolerance and sweep % 4 == 0:
            break
    return weights + pull * anchor

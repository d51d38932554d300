"""How odd each of a row's values is: alone, and beside the row's other values."""

from dataclasses import dataclass

import numpy as np

from hilad.compute import Floats, Ints, top
from hilad.explain.norms import ROWS_PER_AXIS, Norms, Points
from hilad.explain.relations import Misfit, Relations
from hilad.explain.tails import normal_score

NEIGHBOURS = 256
MOST_LOCAL_AXES = 32
SURE, LOCAL_DOUBT = 4.0, 0.5
UNIQUE = 0.4
TELLING = 1.4
HOLE = 0.15  # standard deviations to each side of a value, in which others are looked for
HOLE_PEAK = 0.12  # the share of a normal column that lies so close to its centre


@dataclass(frozen=True)
class Expectation:
    """What a row's other values lead one to expect of one measure."""

    strength: float
    scores: Floats | None  # the usual range of an ordered measure, straightened
    witness: int | None  # the measure that says most about this one; None if it is rows nearby


def alone(norms: Norms, numbers: Floats, point: Points) -> Floats:
    """One strength for each measure: the ordered ones, then the others."""
    rows = norms.sample.scores.shape[1]
    strengths = norms.tails.surprise(numbers)
    # A value of middling rank can still lie in the empty space between two clusters.
    near = np.count_nonzero(abs(norms.sample.scores - point.scores) <= HOLE, axis=1)
    holes = np.sqrt(2 * np.log(np.maximum(HOLE_PEAK * norms.tails.counts / (near + 0.5), 1)))
    strengths = np.where(strengths < 1.5, np.maximum(strengths, holes), strengths)
    # In a column that is mostly empty, having a value at all is what is odd.
    filled = np.maximum(strengths, _rarity(1 - norms.gaps, rows))
    strengths = np.where(np.isnan(numbers), _rarity(norms.gaps, rows), filled)
    # Where most levels are rare, as with customers, being rare is ordinary.
    rarities = [
        _rarity(levels.share_as_rare_as(code), levels.rows)
        for levels, code in zip(norms.levels, point.codes[:, 0].tolist(), strict=True)
    ]
    return np.concatenate([strengths, rarities])


def _rarity(share: Floats | float, rows: int) -> Floats:
    """The normal score that is exceeded as seldom, up or down. Being alone in it counts extra."""
    return -normal_score(np.maximum(share, 0.5 / rows) / 2) * (1 + UNIQUE * (share * rows < 1.5))


def together(norms: Norms, point: Points, distances: Floats) -> dict[int, Expectation]:
    """The measures that break a relation, of the whole table or of the rows near this one."""
    axes = norms.as_axes(point)[: len(norms.axes), 0]
    ordered, unknown = len(norms.ordered), np.isnan(axes)
    owners = [*range(ordered), *(ordered + measure for measure, _ in norms.flags)]
    found: dict[int, Expectation] = {}

    def note(misfit: Misfit, among: Ints, nearby: bool) -> None:
        measure, witness = owners[among[misfit.axis]], owners[among[misfit.witness]]
        axis = among[misfit.axis]
        off = abs(axes[axis] - misfit.expected) / misfit.spread
        if off < TELLING * abs(axes[axis] - norms.means[axis]) / norms.spreads[axis]:
            return  # the value is about as odd by itself
        # Real rows break fitted relations more often than chance would, the more so if few rows
        # made the fit.
        strength = min(off, misfit.strength, (misfit.strength + SURE) / 2) - nearby * LOCAL_DOUBT
        if measure not in found or strength > found[measure].strength:
            usual = misfit.expected + misfit.spread * np.array([-2, 2])
            named = None if nearby or witness == measure else witness
            found[measure] = Expectation(strength, usual if measure < ordered else None, named)

    if norms.relations:
        for misfit in norms.relations.misfits(axes, unknown):
            note(misfit, np.arange(len(axes)), nearby=False)
    if len(axes) > 1 and np.count_nonzero(distances) > NEIGHBOURS:
        # Its copies, and the row itself, would vouch for anything.
        nearby = norms.axes[:, top(-distances, min(NEIGHBOURS, len(distances) // 4), distances > 0)]
        among = np.arange(len(axes))
        if len(axes) > (most := min(MOST_LOCAL_AXES, nearby.shape[1] // ROWS_PER_AXIS)):
            off = abs(axes - nearby.mean(axis=1)) / (nearby.std(axis=1) + 0.01)
            among = top(np.nan_to_num(off), most)
        for misfit in Relations(nearby[among]).misfits(axes[among], unknown[among]):
            note(misfit, among, nearby=True)
    return found

"""How odd each of a row's values is: alone, and beside the row's other values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hilad.compute import Floats, Ints, top
from hilad.explain.norms import FLAGGED_LEVELS, ROWS_PER_AXIS, Levels, Norms, Points
from hilad.explain.relations import Relations
from hilad.explain.tails import normal_score

NEIGHBOURS = 256
MOST_LOCAL_AXES = 32
# Real rows break fitted relations more often than chance would, the more so if few rows made the
# fit. So strength past the first counts half, and a local relation's is lowered by the second.
SURE, LOCAL_DOUBT = 4.0, 0.5
TELLING = 1.4  # how much odder than alone a value must be beside the others
UNIQUE = 0.4  # the extra strength of a level or gap that no other row has
HOLE = 0.15  # standard deviations to each side of a value, in which others are looked for
HOLE_PEAK = 0.12  # the share of a normal column that lies so close to its centre


@dataclass(frozen=True)
class Expectation:
    """What a row's other values lead one to expect of one column."""

    strength: float
    scores: Floats | None  # the usual range of an ordered column, straightened
    witness: int | None  # the column that says most about this one, if one stands out


def alone(norms: Norms, numbers: Floats, point: Points) -> Floats:
    """One strength for each column: the ordered ones, then the others."""
    rows = norms.sample.scores.shape[1]
    strengths = norms.tails.surprise(numbers)
    # A value of middling rank can still lie in the empty space between two clusters.
    near = np.count_nonzero(abs(norms.sample.scores - point.scores) <= HOLE, axis=1)
    holes = np.sqrt(2 * np.log(np.maximum(HOLE_PEAK * norms.tails.counts / (near + 0.5), 1)))
    strengths = np.where(strengths < 1.5, np.maximum(strengths, holes), strengths)
    # In a column that is mostly empty, having a value at all is what is odd.
    filled = np.maximum(strengths, _rarity(1 - norms.gaps, rows))
    gauged = np.where(np.isnan(numbers), 0, strengths)
    strengths = np.where(np.isnan(numbers), _rarity(norms.gaps, rows), filled)
    strengths[norms.gauges] = gauged[norms.gauges]
    rarities = [
        _level_rarity(levels, code)
        for levels, code in zip(norms.levels, point.codes[:, 0].tolist(), strict=True)
    ]
    few = np.array([len(levels.names) <= FLAGGED_LEVELS for levels in norms.levels], bool)
    strengths = np.concatenate([strengths, rarities])
    # Every card is rare among all cards.
    strengths[len(numbers) :][norms.entities[len(numbers) :] & ~few] = 0
    return strengths


def _level_rarity(levels: Levels, place: int) -> float:
    """Being rare is ordinary where most levels are, and so is being the rarest of equals."""
    count = levels.counts[place] if place >= 0 else 0.5
    rarity = _rarity(levels.shares[levels.counts <= max(count, 1)].sum(), levels.rows)
    return float(min(rarity, np.sqrt(3 * np.log(levels.counts[0] / count))))


def _rarity(share: Floats | float, rows: int) -> Floats:
    """The normal score that is exceeded as seldom, up or down. Being alone in it counts extra."""
    return -normal_score(np.maximum(share, 0.5 / rows) / 2) * (1 + UNIQUE * (share * rows < 1.5))


def together(norms: Norms, point: Points, distances: Floats) -> dict[int, Expectation]:
    """The columns that break a relation, of the whole table or of the rows near this one."""
    axes, found = norms.as_axes(point)[: len(norms.axes), 0], dict[int, Expectation]()
    for relations, among in _relations(norms, axes, distances):
        nearby = relations is not norms.relations
        for misfit in relations.misfits(axes[among], np.isnan(axes[among])):
            axis = among[misfit.axis]
            column = norms.owners[axis]
            witness = None if misfit.witness is None else norms.owners[among[misfit.witness]]
            off = abs(axes[axis] - misfit.expected) / misfit.spread
            if off < TELLING * abs(axes[axis] - norms.means[axis]) / norms.spreads[axis]:
                continue
            strength = (
                min(off, misfit.strength, (misfit.strength + SURE) / 2) - nearby * LOCAL_DOUBT
            )
            if column not in found or strength > found[column].strength:
                usual = misfit.expected + misfit.spread * np.array([-2, 2])
                found[column] = Expectation(
                    strength,
                    usual if column < len(norms.ordered) else None,
                    None if witness == column else witness,
                )
    return found


def _relations(norms: Norms, axes: Floats, distances: Floats) -> Iterator[tuple[Relations, Ints]]:
    """The whole table's and the nearby rows', each with the axes that it relates."""
    among = np.arange(len(axes))
    if norms.relations:
        yield norms.relations, among
    others = distances > 0  # the row itself and its copies would vouch for anything
    if len(axes) > 1 and np.count_nonzero(others) > NEIGHBOURS:
        count = min(NEIGHBOURS, len(distances) // 4)
        nearby = norms.axes[:, top(-distances, count, others)]
        if len(axes) > (most := min(MOST_LOCAL_AXES, count // ROWS_PER_AXIS)):
            off = abs(axes - nearby.mean(axis=1)) / (nearby.std(axis=1) + 0.01)
            among = top(np.nan_to_num(off), most)
        yield Relations(nearby[among]), among

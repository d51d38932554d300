"""Find groups of rows that are like this one, and beside which one of its values may be odd.

The search sees the census's small sample and only proposes. What is said is then counted.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Floats, Ints, Singles, highest, top
from hilad.explain.case import Case
from hilad.explain.contrasts import FEWEST_ROWS
from hilad.explain.likeness import tamed
from hilad.explain.scales import same

WINDOW = 0.05  # of a column's values on each side of the row's, which count as like it
MOST_WITNESSES = 2
PROMISING = 1.8  # standard deviations, in the sample
NEIGHBOURS = 40
MISFIT = 1.3  # times the range of the middle four fifths of a group


class Peers(NamedTuple):
    """The rows that have a value like the row's in one column, or else the nearest in all."""

    positions: Ints  # in `Evidence.typical`
    witness: int | None = None
    ends: tuple[float, float] | None = None  # if the witness's values need not equal the row's


class PeerSearch:
    def __init__(self, case: Case) -> None:
        self._case, self._census = case, case.census

    def groups(self, place: int) -> Iterator[Peers]:
        """The likeliest to set the value in this column apart."""
        census = self._census
        usable = self._windows[2] & (census.subject_of != census.subject_of[place])
        if census.mute[place]:  # a reading can be judged only within its own series
            series = self._case.evidence.derivers.context.series or ()
            if len(series) == 1 and census.scales[place].column.kind == "number":
                yield self._given(census.places[series[0]], exactly=True)
            return
        misfits = self._misfits(place, self._alike)
        for witness in top(misfits, MOST_WITNESSES, usable & (misfits > PROMISING)).tolist():
            low, high, _ = self._windows
            yield self._given(witness, exactly=not low[witness] < high[witness])
        if len(census.searched) >= 4 * NEIGHBOURS and len(census.subjects) > 2:
            own = np.flatnonzero(census.subject_of[census.owners] == census.subject_of[place])
            otherwise = self._case.distances - census.likeness.share(self._case.features, own)
            yield Peers(census.searched[highest(-otherwise, NEIGHBOURS)])

    def misfit(self) -> int | None:
        """The column, if any, in which the row lies farthest outside its nearest rows or the rows
        of one of its levels."""
        census, case = self._census, self._case
        if np.count_nonzero(others := case.distances > 0) < 4 * NEIGHBOURS:
            return None
        ties = case.ranks[1]
        levelled = top(-1.0 * ties, MOST_WITNESSES, ~census.ordered & (ties > NEIGHBOURS / 4))
        groups = [others, *(others & (census.values[at] == case.values[at]) for at in levelled)]
        far = np.zeros(len(case.values))
        for rows in (highest(-case.distances, NEIGHBOURS, group) for group in groups):
            if cut := len(rows) // 10:
                low, middle, high = np.sort(census.values[:, rows])[
                    :, [cut, len(rows) // 2, -1 - cut]
                ].T
                np.fmax(far, np.abs(case.values - middle) / (high - low), out=far, where=high > low)
        far[~census.ordered | census.mute | census.measures] = 0
        return int(far.argmax()) if far.max() > MISFIT else None

    def _given(self, witness: int, exactly: bool) -> Peers:
        census = self._census
        values = census.counted(self._case.evidence.typical, witness)
        if exactly:
            return Peers(census.rows[same(values, self._case.values[witness])], witness)
        scale, (low, high, _) = census.scales[witness], self._windows
        ends = scale.widened(float(low[witness]), float(high[witness]))
        return Peers(census.rows[scale.within(values, ends)], witness, ends)

    @cached_property
    def _windows(self) -> tuple[Floats, Floats, Bools]:
        """For each column, the ends of the values like the row's, and whether it can be a witness.

        A value beyond all others has none like it.
        """
        census, own, (below, ties) = self._census, self._case.values, self._case.ranks
        stands_for = len(census.rows) / len(census.searched)
        exact = ~census.ordered | np.isnan(own) | ((ties - 1) * stands_for >= FEWEST_ROWS)
        reach = np.maximum(WINDOW * census.filled, FEWEST_ROWS / stands_for)
        low, high = (np.where(exact, own, census.at_rank(below + s * reach)) for s in (-1, 1))
        among = np.minimum(below, census.filled - below - ties) >= 0.1 * reach
        return low, high, (exact | among) & ~census.measures & ~(census.mute & census.ordered)

    @cached_property
    def _alike(self) -> Singles:
        """(columns, searched rows): 1 where the value is like the row's, but for its own copies."""
        (low, high, _), values = self._windows, self._census.values
        alike = (values >= low[:, None]) & (values <= high[:, None])
        alike[np.isnan(low)] = np.isnan(values[np.isnan(low)])
        return (alike & (self._case.distances > 0)).astype(np.float32)

    def _misfits(self, place: int, groups: Singles) -> Floats:
        """How far the row's value lies from each group's mean, in its standard deviations."""
        census, values, own = self._census, self._census.values[place], self._case.values[place]
        powers = np.ones((3, len(values)), np.float32)
        if census.ordered[place] and not np.isnan(own):
            unit = census.high[place] - census.low[place] or abs(own - census.median[place])
            offsets = tamed(
                ((np.append(values, own) - census.median[place]) * (4 / unit)).clip(-1e9, 1e9)
            )
            powers[1] = offsets[:-1] - offsets[-1]
            powers[:, np.isnan(powers[1])] = 0
        else:
            powers[1] = ~same(values, own)
        powers[2] = powers[1] ** 2
        count, total, squares = np.einsum("kr,cr->kc", powers, groups)
        overall = powers.sum(axis=1) / powers[0].sum()
        mean = total / count
        variance = (squares - total * mean + overall[2] - overall[1] ** 2) / (count + 1)
        return np.asarray(np.where(variance > 0, np.abs(mean) / np.sqrt(variance), 0))

"""What is usual in a table, learned once from a sample and without labels."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hilad.compute import Bools, Floats, Ints, Singles, generator
from hilad.evidence import Evidence
from hilad.explain.relations import Relations
from hilad.explain.tails import Tails
from hilad.expr.values import Level, fixed_levels, is_ordered, levels_of
from hilad.features import Context
from hilad.table import Column, Table
from hilad.table.numbers import LARGEST_EXACT

SAMPLE_ROWS = 2048
FLAGGED_LEVELS, FLAGGED_SHARE = 8, 0.01
MOST_RELATED = 640  # axes; the fit is cubic in them
ROWS_PER_AXIS = 3  # fewer cannot show how the axes relate
FAR = 3.0  # standard deviations: no column adds more to a distance


class Points(NamedTuple):
    """Rows as (columns, rows) arrays."""

    scores: Singles  # of the ordered columns, straightened; NaN for gaps
    codes: Ints  # of the others: the level's place by frequency, or -1 if it is new

    def take(self, rows: Ints | Bools) -> "Points":
        return Points(self.scores[:, rows], self.codes[:, rows])

    def distances(self, point: "Points") -> Floats:
        """The mean over columns of each row's difference from one row, from 0 to `FAR`."""
        apart = np.fmin(abs(self.scores - point.scores), FAR)
        total = apart.sum(axis=0, dtype=np.float64)
        if (gaps := np.isnan(point.scores[:, 0])).any():  # two gaps are alike
            total -= FAR * np.isnan(self.scores[gaps]).sum(axis=0)
        total += FAR / 2 * np.count_nonzero(self.codes != point.codes, axis=0)
        return np.asarray(total / (len(self.scores) + len(self.codes)))


class Levels:
    """A column's levels, commonest first, with how many rows hold each."""

    def __init__(self, column: Column, table: Table, rows: Ints) -> None:
        # A rare category would miss the sample, and its codes are at hand.
        codes, names = (
            levels_of(column, table, rows) if fixed_levels(column) else levels_of(column, table)
        )
        counts = np.bincount(codes, minlength=len(names))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        self.counts: Ints = counts[order]
        self.names: list[Level] = [names[code] for code in order]
        self.places = {name: place for place, name in enumerate(self.names)}
        self.rows = len(codes)
        self.shares: Floats = self.counts / self.rows

    def share(self, name: Level) -> float:
        return float(self.shares[self.places[name]]) if name in self.places else 0.0


class Norms:
    """Holds no table, so that it goes when its table does."""

    def __init__(self, columns: list[Column], table: Table, seed: int, context: Context) -> None:
        rows = np.arange(len(table))
        if len(table) > SAMPLE_ROWS:
            rows = np.sort(generator(seed, "norms").choice(len(table), SAMPLE_ROWS, replace=False))
        self.ordered = [column for column in columns if is_ordered(column)]
        self.levelled = [column for column in columns if not is_ordered(column)]
        self.columns = self.ordered + self.levelled
        self.gauges = np.array([column.gauge for column in self.ordered], bool)
        self.entities = np.array([column.name in context.entities for column in self.columns])
        self.origins = [_origin(column, table, rows) for column in self.ordered]
        self.levels = [Levels(column, table, rows) for column in self.levelled]
        numbers = self.numbers(table, rows)
        self.tails, self.gaps = Tails(numbers), np.isnan(numbers).mean(axis=1)
        self.sample = self.points(table, rows, numbers)
        # The commonest level needs no flag.
        self.flags = [
            (column, place)
            for column, levels in enumerate(self.levels)
            for place in range(1, np.count_nonzero(levels.shares[:FLAGGED_LEVELS] >= FLAGGED_SHARE))
        ]
        self.owners = [*range(len(numbers)), *(len(numbers) + owner for owner, _ in self.flags)]
        self.axes = np.nan_to_num(self.as_axes(self.sample)[:MOST_RELATED])
        tamed = np.clip(self.axes, -FAR, FAR)
        self.means, self.spreads = tamed.mean(axis=1), tamed.std(axis=1)
        enough = 1 < len(self.axes) <= len(rows) / ROWS_PER_AXIS
        self.relations = Relations(self.axes) if enough else None
        self._labelled: tuple[tuple[int, ...], Points] = (), self.sample.take(rows[:0])

    @staticmethod
    def of(evidence: Evidence) -> "Norms":
        table = evidence.typical
        if table not in _NORMS:
            derivers = evidence.derivers
            # A time that is late, or a card's number that is high, says nothing about a row.
            mute = derivers.stands_for & {*derivers.context.entities, *derivers.context.timed}
            if derivers.context.series:  # nor does a reading that is large beside other series
                mute |= derivers.stands_for
            columns = [c for c in evidence.columns if not (c.name in mute and is_ordered(c))]
            _NORMS[table] = Norms(columns, table, evidence.pool.seed, derivers.context)
        return _NORMS[table]

    def numbers(self, table: Table, rows: Ints) -> Floats:
        """The ordered columns of some rows, less their origins."""
        numbers = np.empty((len(self.ordered), len(rows)))
        for into, column, origin in zip(numbers, self.ordered, self.origins, strict=True):
            values = table.numbers(column.name)[rows]
            into[:] = [value - origin for value in values.tolist()] if origin else values
        return numbers

    def points(self, table: Table, rows: Ints, numbers: Floats | None = None) -> Points:
        codes = np.empty((len(self.levelled), len(rows)), np.int64)
        for into, column, levels in zip(codes, self.levelled, self.levels, strict=True):
            own, names = levels_of(column, table, rows)
            into[:] = [levels.places.get(names[code], -1) for code in own.tolist()]
        numbers = self.numbers(table, rows) if numbers is None else numbers
        return Points(self.tails.straighten(numbers).astype(np.float32), codes)

    def as_axes(self, points: Points) -> Floats:
        """The scores, followed by a flag for each common level.

        Gauges are left at 0: that they go with their own sources would explain nothing. A level
        too rare for a flag is unknown, lest it be taken for the commonest.
        """
        last = dict(self.flags)
        flags = [
            np.where((codes >= 0) & (codes <= last[column]), codes == place, np.nan)
            for column, place in self.flags
            for codes in [points.codes[column]]
        ]
        return np.vstack(
            [np.where(self.gauges[:, None], 0, points.scores), *flags], dtype=np.float64
        )

    def labelled(self, evidence: Evidence) -> Points:
        """The rows of `evidence.order`. Only those labelled since the last call are read."""
        ids, points = self._labelled
        if evidence.order[: len(ids)] != ids:
            ids, points = (), points.take(np.empty(0, np.int64))
        if later := evidence.order[len(ids) :]:
            more = self.points(evidence.table, np.searchsorted(evidence.ids, later))
            points = Points(
                np.hstack([points.scores, more.scores]), np.hstack([points.codes, more.codes])
            )
        self._labelled = evidence.order, points
        return points


_NORMS: WeakKeyDictionary[Table, Norms] = WeakKeyDictionary()


def _origin(column: Column, table: Table, rows: Ints) -> int:
    """What to take from whole numbers that are too long for floats, to keep their last digits."""
    first = table.numbers(column.name)[rows[0]].item()
    return first if isinstance(first, int) and abs(first) >= LARGEST_EXACT else 0

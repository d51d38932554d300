"""The rows of a series that one verdict covers, and what that verdict means for those nearby."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from hilad.compute import Bools, Floats, Ints
from hilad.features import Derivers
from hilad.features.novelty import DISAGREEMENT, NOVELTY, SEASONAL
from hilad.features.series import Output, Series
from hilad.features.trails import arrange
from hilad.session.stretches import Stretch, raised, stretch_of, widest
from hilad.table import Table
from hilad.table.hashing import key_hashes

REACH = 500  # an episode has at most so many readings on each side of its row,
UNENDING = 150  # and so many of a new level that does not end within reach
MARGIN = 100  # readings on each side of an episode, which its card draws
DULL = 3.7  # a novelty that most series reach by their usual movement
SLACK = 1.5  # the steps that a reading may take, where readings are counted by their time
KEPT_ROWS = 64  # whose stretches are remembered: the queue, the claim and the card all ask
PAUSE = 8  # an episode ends at a pause of more than so many steps


class Episodes:
    """Works on the rows held, and names them by position.

    If they are `thinned`, as on a stream or a scan, neighbours among them may be far apart in time.
    """

    def __init__(self, table: Table, series: Series, names: Sequence[str], thinned: bool) -> None:
        self._table, self._series, self._thinned = table, series, thinned
        self._names = dict(zip(series.outputs, names, strict=True))
        self.novelty: Floats = np.nan_to_num(table.numbers(self._names[Output(NOVELTY, None)]))
        self._known: dict[int, tuple[Ints, dict[str | None, Stretch]]] = {}

    @classmethod
    def of(cls, table: Table, derivers: Derivers, thinned: bool) -> "Episodes | None":
        """None unless the rows are series."""
        for member, columns in zip(derivers.members, derivers.columns, strict=True):
            if isinstance(member, Series):
                return cls(table, member, [column.name for column in columns], thinned)
        return None

    @cached_property
    def times(self) -> Floats:
        assert self._series.clock
        return self._series.clock.times(self._table)

    @cached_property
    def _arranged(self) -> tuple[Ints, Ints, Ints]:
        """The rows by series and time, where each series starts, and each row's place or -1."""
        keys = key_hashes(self._table, self._series.key) * ~np.isnan(self.times)
        order, starts = arrange(keys, self.times)
        places = np.full(len(keys), -1)
        places[order] = np.arange(len(order))
        return order, starts, places

    def series_of(self, row: int) -> int:
        """A number from 1, or 0 for a row with no time or no series."""
        _, starts, places = self._arranged
        return int(starts.searchsorted(places[row], "right"))

    def around(self, first: int, last: int, margin: int) -> Ints:
        """The rows from one to another of the same series, and some more on each side."""
        order, starts, places = self._arranged
        if not (series := self.series_of(first)):
            return np.array([first])
        start = max(places[first] - margin, starts[series - 1])
        rows = order[start : min(places[last] + margin + 1, starts[series])]
        if self._thinned:
            times, reach = self.times[rows], SLACK * margin * self._series.step
            rows = rows[(times >= self.times[first] - reach) & (times <= self.times[last] + reach)]
        return rows

    def _joined(self, rows: Ints) -> Bools:
        """For rows that follow each other in a series, whether no pause lies between them."""
        steps = np.diff(self.times[rows])
        own = np.quantile(steps, 0.1) if len(steps) and not self._thinned else 0
        return np.asarray(steps <= PAUSE * max(own, self._series.step))

    def _stretches(self, row: int) -> tuple[Ints, dict[str | None, Stretch]]:
        """The readings within reach, and each measured column's event among them."""
        if row in self._known:
            return self._known[row]
        near = self.around(row, row, REACH)
        at = int(np.flatnonzero(near == row)[0])

        def read(name: str) -> Floats:
            return self._table.numbers(name)[near].astype(np.float64)

        found: dict[str | None, Stretch] = {}
        with np.errstate(all="ignore"):  # huge readings overflow, and then stand out from nothing
            for name in self._series.numbers:
                residuals = read(self._names.get(Output(SEASONAL, name), name))
                found[name] = stretch_of(read(name), residuals, at)
            if joint := self._names.get(Output(DISAGREEMENT, None)):
                found[None] = raised(read(joint), at)
        self._known = dict([*self._known.items(), (row, (near, found))][-KEPT_ROWS:])
        return near, found

    def extent(self, row: int) -> Ints:
        """The rows of a row's event, in order of time, whatever their labels."""
        near, found = self._stretches(row)
        first, last, _ = widest(found.values())
        at = int(np.flatnonzero(near == row)[0])
        first = first if first else max(at - UNENDING, 0)
        last = last if last < len(near) - 1 else min(at + UNENDING, last)
        parts = np.cumsum(np.append(0, ~self._joined(near)))[first : last + 1]
        rows = near[first : last + 1]
        rows = rows[parts == parts[rows == row][0]]
        return rows if self.novelty[rows].max() > DULL else np.array([row])

    def telling_columns(self, row: int) -> list[str]:
        """The measured columns, that of the strongest event first."""
        found = self._stretches(row)[1]
        return sorted(self._series.numbers, key=lambda name: -found[name].strength)

    def runs(self, rows: Iterable[int]) -> list[Ints]:
        """Split rows into runs of neighbouring readings, each in order of time."""
        _, starts, places = self._arranged
        given = np.fromiter(rows, np.int64)
        given = given[np.argsort(places[given], kind="stable")]
        own = places[given]
        joined = (np.diff(own) == 1) & ~np.isin(own[1:], starts)
        joined &= self._joined(given) if self._thinned else True
        return np.split(given, np.flatnonzero(~joined) + 1)

    def most_novel(self, rows: Iterable[int]) -> list[int]:
        """Of rows that one verdict covers, the most novel of each run."""
        return [int(run[np.argmax(self.novelty[run])]) for run in self.runs(rows)]


def free_part(rows: Ints, row: int, free: Bools) -> Ints:
    """The unbroken run of free rows around one of them."""
    parts = np.cumsum(~free)
    return np.asarray(rows[free & (parts == parts[rows == row][0])])

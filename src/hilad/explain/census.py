"""The rows that statements are counted from, and a small sample of them to search in."""

from collections import defaultdict
from weakref import WeakKeyDictionary

import numpy as np

from hilad.compute import Floats, Ints, generator
from hilad.evidence import Evidence
from hilad.explain.likeness import Likeness
from hilad.explain.scales import Scale, in_order
from hilad.features import Derivers
from hilad.table import Column, Table

WHOLE_ROWS = 50_000  # a larger table is counted in a sample,
SAMPLE_ROWS = 10_000
SEARCHED_ROWS = 1024
KEPT_COLUMNS = 32  # in order, as most cards speak of the same few


def spread_out(rows: int, most: int) -> Ints:
    """Positions, ascending: one at random from each stretch, so in step with no cycle of rows."""
    if rows <= most:
        return np.arange(rows)
    edges = np.arange(most + 1) * rows // most
    luck = generator(0, "census", most).random(most)
    return np.asarray(edges[:-1] + (luck * np.diff(edges)).astype(np.int64))


class Census:
    """Of `Evidence.typical`. It holds no table, so that it goes when its table does.

    A column is known by its place in `scales`.

    Attributes:
        rows: the positions that are counted.
        sampled: whether there are other rows.
        searched: fewer positions, whose values are `values`, as (columns, rows).
        ascending: each column's `values` in order, followed by its gaps.
        typical: for each column, the position of a row with its median or its commonest level.
        subjects: by the name of a column, itself and those that are computed from it above all.
        subject_of, owners: each column's place among the subjects; each feature's column.
        sided: the entities, and then the sources of the vectors, as in the features' side.
        measures: the derived columns that cannot be read off a cell, as a weekday can.
        mute: the columns whose own value says nothing, such as a card's number.
    """

    def __init__(self, evidence: Evidence) -> None:
        table, derivers = evidence.typical, evidence.derivers
        self.whole = len(table) <= WHOLE_ROWS
        self.rows = spread_out(len(table), WHOLE_ROWS if self.whole else SAMPLE_ROWS)
        self.sampled = not self.whole or table is not evidence.table
        self.searched = self.rows[spread_out(len(self.rows), SEARCHED_ROWS)]
        context = derivers.context
        columns = {c.name: c for c in evidence.columns}
        names = (*context.entities, *(context.series or ()))
        columns |= {name: table.schema[name] for name in names}
        self.scales = [Scale.of(c, table, c.name in names) for c in columns.values()]
        self.places = {name: place for place, name in enumerate(columns)}
        self.ordered = np.array([scale.ordered for scale in self.scales])
        self.gauges = np.array([column.gauge for column in columns.values()])
        self.measures = np.array(
            [bool(c.derivation) and c.whole == c.name for c in columns.values()]
        )
        seen = {feature.column for feature in evidence.pool.features.layout}
        mute = {*names, *context.timed, *(n for n in columns if columns[n].kind.numeric)} - seen
        self.mute = np.array([name in mute for name in columns])
        self.subjects: dict[str, list[int]] = defaultdict(list)
        for place, column in enumerate(columns.values()):
            self.subjects[_subject(column, derivers)].append(place)
        self.subject_of = np.empty(len(columns), np.int64)
        for subject, places in enumerate(self.subjects.values()):
            self.subject_of[places] = subject
        self.owners = np.array([self.places[f.column] for f in evidence.pool.features.layout])
        vectors = (c for c in derivers.derived if c.derivation and c.derivation.dimensions)
        self.sided = [*context.entities, *(column.derived_from[0] for column in vectors)]
        self.values = np.array([scale.read(table, self.searched) for scale in self.scales])
        self.ascending = np.sort(self.values, axis=1)
        self.filled = len(self.searched) - np.isnan(self.values).sum(axis=1)
        self.low, self.median, self.high = map(self.at_rank, self.filled * [[0.05], [0.5], [0.95]])
        self.typical = self.searched[self._typical()]
        self.likeness = Likeness(evidence.pool.background.take(self.searched))
        self._in_order: dict[int, Floats] = {}

    @staticmethod
    def of(evidence: Evidence) -> "Census":
        if evidence.typical not in _TAKEN:
            _TAKEN[evidence.typical] = Census(evidence)
        return _TAKEN[evidence.typical]

    def counted(self, table: Table, place: int) -> Floats:
        """One column's values in `rows`."""
        return self.scales[place].read(table, slice(None) if self.whole else self.rows)

    def in_order(self, table: Table, place: int) -> Floats:
        """Those values ascending, without the gaps."""
        if place not in self._in_order:
            self._in_order = dict([*self._in_order.items()][-KEPT_COLUMNS:])
            self._in_order[place] = in_order(self.counted(table, place))
        return self._in_order[place]

    def at_rank(self, ranks: Floats) -> Floats:
        """Each column's value at its own rank among the searched rows."""
        ranks = np.clip(ranks, 0, np.maximum(self.filled - 1, 0))
        return np.asarray(self.ascending[np.arange(len(ranks)), ranks.astype(np.int64)])

    def _typical(self) -> Ints:
        wanted, rows = self.median.copy(), len(self.searched)
        for place in np.flatnonzero(~self.ordered):
            levels, counts = np.unique(self.values[place], return_counts=True)
            wanted[place] = levels[counts.argmax()]
        wanted[self.ordered & (self.filled < rows / 2)] = np.nan
        found = self.values == wanted[:, None]
        found[np.isnan(wanted)] = np.isnan(self.values[np.isnan(wanted)])
        return np.asarray(found.argmax(axis=1))


_TAKEN: WeakKeyDictionary[Table, Census] = WeakKeyDictionary()


def _subject(column: Column, derivers: Derivers) -> str:
    """The given column that this one speaks of, or else its own name."""
    if len(sources := column.derived_from) <= 1:
        return sources[0] if sources else column.name
    for history in derivers.histories:
        if set(history.sources) == set(sources):
            named = [name for name in history.numbers if column.name.startswith(name)]
            if not named and derivers.context.series is not None and len(history.numbers) == 1:
                return history.numbers[0]
            return max(named, key=len, default=column.name)
    return column.name

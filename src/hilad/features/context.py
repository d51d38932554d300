"""Find what ties a table's rows together: their time, their entities, and regular series."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints
from hilad.features.clock import Clock, find_clock
from hilad.features.trails import arrange, group
from hilad.table import Column, Kind, Table
from hilad.table.hashing import key_hashes, stirred
from hilad.table.identifiers import ID_NAME, says
from hilad.table.schema import unknown_column

STUDIED_ROWS = 1 << 17
MOST_ENTITIES = 3
MOST_CANDIDATES = 24
FEWEST_ROWS = 50  # in fewer, nothing shows history
MANY_LEVELS = 20  # a category with fewer is a kind of thing, unless its name says otherwise
ALIKE = 0.9  # the share of a row's group that two columns must agree on, to name the same things
SHORTEST_SERIES = 48
REGULAR, TIED = 0.5, 0.02  # shares of the steps: at least so many are usual, at most so many 0
SMOOTH = 0.2  # the correlation of neighbouring readings

_ACTORS = (
    "account|acct|card|cardholder|cc|client|cust|customer|device|driver|employee|host|hostname|ip|"
    "machine|member|merchant|meter|node|patient|payee|payer|policy|sensor|server|shop|store|"
    "supplier|terminal|user|username|vehicle|vendor"
)
_ACTOR_NAME = re.compile(rf"(^| )({_ACTORS}) ?(id|no|nr|num|number|name|code|key|ref)?$")


@archived()
@dataclass(frozen=True)
class Context:
    """Names only, so that it holds for later rows too.

    Attributes:
        entities: columns that name who or what a row belongs to, the most telling first.
        series: if the rows are regular readings, the columns that tell the series apart.
        step: the usual time between two readings of a series.
        span: how much time the first rows covered.
        rows: of a scan, how many it has in all.
    """

    clock: Clock | None = None
    entities: tuple[str, ...] = ()
    series: tuple[str, ...] | None = None
    step: float = 0.0
    span: float = 0.0
    rows: int = 0

    @property
    def timed(self) -> tuple[str, ...]:
        """The columns that make up the time."""
        return self.clock.sources if self.clock else ()


@np.errstate(all="ignore")  # gaps and infinities fail every test
def find_context(table: Table, entity: Sequence[str] = (), time: str | None = None) -> Context:
    """`entity` and `time` overrule what would be found."""
    for name in entity:
        if name not in table.schema:
            raise unknown_column(name, table.schema.names, " to take as an entity")
    if not entity and time is None and (len(table) < FEWEST_ROWS or table.rows.positional):
        return Context()
    clock = find_clock(table, time)
    times = clock.times(table) if clock else np.zeros(len(table))
    if np.isnan(times).all():
        clock, times = None, np.zeros(len(table))
    span = float(np.subtract(*np.nanquantile(times[:: 1 + len(times) // 4096], [0.99, 0.01])))
    study = _Study(table, clock, times)
    if clock and (series := study.series(entity)):
        return Context(clock, (), *series, span)
    return Context(clock, tuple(entity) or study.entities(), span=span)


class _Grouping(NamedTuple):
    column: Column
    codes: Ints
    sizes: Ints


class _Study:
    """Looks at the first rows only, so that the search costs the same for any table."""

    def __init__(self, table: Table, clock: Clock | None, times: Floats) -> None:
        self._clock, self._times = clock, times[:STUDIED_ROWS]
        self._whole, timed = table, clock.sources if clock else ()
        self._columns = [c for c in table.schema.columns if not c.ignored and c.name not in timed]

    def _hashes(self, key: Sequence[str]) -> Any:
        return key_hashes(self._whole, key)[:STUDIED_ROWS]

    def _numbers(self, column: Column) -> Floats:
        return self._whole.numbers(column.name)[:STUDIED_ROWS].astype(np.float64)

    def _groupings(self, named_only: bool) -> Iterator[_Grouping]:
        """The columns that may name things, with how they divide the rows."""
        columns = [c for c in self._columns if is_named(c) or not named_only]
        columns = [c for c in columns if c.kind in (Kind.CATEGORY, Kind.ID) or self._is_whole(c)]
        columns = [
            c for c in columns if c.kind is not Kind.ID or (is_named(c) and self._repeats(c))
        ]
        for column in sorted(columns, key=lambda c: c.kind.numeric and not is_named(c))[
            :MOST_CANDIDATES
        ]:
            codes, count = group(self._hashes([column.name]))
            if count > 1 and np.mean(codes >= 0) > 0.5:
                yield _Grouping(column, codes, np.bincount(codes[codes >= 0]))

    def _repeats(self, column: Column) -> bool:
        cells = self._whole.rows.cells(self._whole.schema.position(column.name))[:STUDIED_ROWS]
        return len(cells.unique()) < 0.98 * len(cells)

    def _is_whole(self, column: Column) -> bool:
        if column.kind is not Kind.NUMBER or column.unit or column.duration:
            return False
        values = self._whole.numbers(column.name)[:256]
        return bool(np.all((values % 1 == 0) | np.isnan(values)) and not np.any(values < 0))

    def entities(self) -> tuple[str, ...]:
        """With no time there is little history, so then only a name can make an entity."""
        found = [g for g in self._groupings(self._clock is None) if self._is_entity(g)]
        worded = [each for each in found if self._is_worded(each.column)]
        coded = {each.column.name for each in found} - {each.column.name for each in worded}
        found = [
            each
            for each in found
            if each.column.name not in coded or not any(_stands_in(name, each) for name in worded)
        ]
        chosen: list[_Grouping] = []
        for each in sorted(found, key=lambda g: (not is_named(g.column), -len(g.sizes))):
            # A card's town, or a node's second name, tells of no other rows.
            # But a user is more than each of their addresses.
            finer = [other for other in chosen if _decides(other.codes, each.codes)]
            actor = says(_ACTOR_NAME, each.column.name)
            if all(actor and len(each.sizes) < 0.7 * len(other.sizes) for other in finer):
                chosen.append(each)
        chosen = sorted(chosen[:MOST_ENTITIES], key=lambda g: not is_named(g.column))
        return tuple(each.column.name for each in chosen)

    def _is_worded(self, column: Column) -> bool:
        """Whether its cells are words, as a payee's are, and not codes, as an account's are."""
        if column.kind is not Kind.CATEGORY:
            return False
        text = "".join(self._whole.categories(column.name)[1][:256])
        return sum(map(str.isdigit, text)) < 0.1 * len(text)

    def _is_entity(self, grouping: _Grouping) -> bool:
        column, _, sizes = grouping
        rows, named = sizes.sum(), is_named(column)
        if len(sizes) > 0.98 * rows or sizes.max() > 0.5 * rows:
            return False
        if not column.kind.numeric:
            return len(sizes) >= (MANY_LEVELS if self._clock is None or not named else 5)
        if len(sizes) < MANY_LEVELS:
            return False
        return named or (rows >= 3 * len(sizes) and _are_names(self._numbers(column)))

    def series(self, entity: Sequence[str]) -> tuple[tuple[str, ...], float] | None:
        """The fewest columns within which the rows are regular readings, and their step."""
        measured = [c for c in self._columns if c.kind is Kind.NUMBER and c.name not in entity]
        if not measured:
            return None
        for key in self._keys(entity):
            order, starts = arrange(self._hashes(key) * ~np.isnan(self._times), self._times)
            inner = np.ones(max(len(order) - 1, 0), bool)
            inner[starts[1:-1] - 1] = False
            if len(starts) < 2 or not (
                step := _usual_step(np.diff(self._times[order]), starts, inner)
            ):
                continue
            # Payments may be made up at regular times too. Readings follow on, or are all there is.
            others = [c for c in self._columns if c not in measured and c.name not in key]
            readings = (self._numbers(c)[order] for c in measured[:32] if c.name not in key)
            if not others or any(_is_smooth(values, starts, inner) for values in readings):
                return (key, step) if any(c.name not in key for c in measured) else None
        return None

    def _keys(self, entity: Sequence[str]) -> Iterator[tuple[str, ...]]:
        if entity:
            yield tuple(entity)
            return
        yield ()
        groupings = sorted(
            self._groupings(False), key=lambda g: (g.column.kind.numeric, len(g.sizes))
        )
        # The first rows of a stream, or of a table in order of time, may hold few of each series.
        names = [g.column.name for g in groupings if np.median(g.sizes) >= 8][:6]
        yield from ((name,) for name in names)
        yield from combinations(names[:4], 2)


def is_named(column: Column) -> bool:
    return says(ID_NAME, column.name) or says(_ACTOR_NAME, column.name)


def _pairs(codes: Ints, others: Ints) -> tuple[Ints, int]:
    return group(stirred(stirred(codes.view(np.uint64) + np.uint64(2)) ^ others.view(np.uint64)))


def _decides(codes: Ints, others: Ints) -> bool:
    """Whether rows that agree in the first nearly always agree in the second."""
    repeats = len(codes) - int(codes.max()) - 1
    return bool(_pairs(codes, others)[1] - codes.max() - 1 <= 0.05 * repeats)


def _stands_in(one: _Grouping, other: _Grouping) -> bool:
    """Whether the first puts nearly all rows in the other's groups, and is named as plainly."""
    if is_named(one.column) < is_named(other.column) or 2 * len(one.sizes) < len(other.sizes):
        return False
    pairs = _pairs(one.codes, other.codes)[0]
    both, *each = (np.bincount(c + 1)[c + 1] for c in (pairs, one.codes, other.codes))
    return bool(np.mean(both / np.maximum(*each)) >= ALIKE)


def _are_names(values: Floats) -> bool:
    """Whether whole numbers name things. A quantity's neighbours are about as common as itself."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if 1e5 <= levels[0] < levels[-1] < 10 * levels[0] and np.median(np.diff(levels)) > 100:
        return bool(np.mean(levels % 10 == 0) < 0.3)  # long, scattered and not round
    if len(levels) < 50 or levels[-1] - levels[0] > 1.2 * len(levels):
        return False
    uneven = counts.var() > 3 * counts.mean()
    rounded = counts[levels % 5 == 0].mean() > 1.5 * counts.mean()
    return bool(uneven and not rounded and abs(np.corrcoef(counts[1:], counts[:-1])[0, 1]) < 0.2)


def _usual_step(steps: Floats, starts: Ints, inner: Any) -> float:
    """The median step if most are near that of their own series, and else 0."""
    sizes = np.diff(starts)
    enough = np.median(sizes) >= SHORTEST_SERIES or (np.median(sizes) >= 8 and len(sizes) >= 8)
    if not enough or np.mean(steps[inner] == 0) > TIED:
        return 0.0
    usual = np.full(len(steps), np.nan)
    for start, stop in list(zip(starts[:-1], starts[1:] - 1, strict=True))[:1000]:
        usual[start:stop] = np.median(steps[start:stop]) if stop > start else np.nan
    known = ~np.isnan(usual)
    regular = np.mean(np.abs(steps[known] - usual[known]) <= 0.1 * usual[known])
    needed = REGULAR if np.median(sizes) >= SHORTEST_SERIES else 0.9
    return float(np.median(usual[known])) if regular >= needed else 0.0


def _is_smooth(values: Floats, starts: Ints, inner: Any) -> bool:
    """Whether a reading is nearer the one before it than two of its series are by chance."""
    sizes = np.diff(starts)
    luck = np.random.default_rng(0).random(len(values))
    others = np.repeat(starts[:-1], sizes) + (luck * np.repeat(sizes, sizes)).astype(np.int64)
    near, far = np.abs(np.diff(values)), np.abs(values - values[others])[1:]
    both = inner & np.isfinite(near) & np.isfinite(far)
    closer, farther = np.sum(near[both] < far[both]), np.sum(near[both] > far[both])
    return bool(
        closer - farther > max(SMOOTH / 2 * (closer + farther), 4 * np.sqrt(closer + farther))
    )

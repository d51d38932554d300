"""An entity's history as columns: a row beside the same card's, machine's or user's other rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, in_parallel
from hilad.features import habits
from hilad.features.context import Context, is_named
from hilad.features.trails import History, Trail, arrange, group
from hilad.table import Column, Kind, Table
from hilad.table.hashing import Hashes, key_hashes, stirred
from hilad.table.identifiers import name_words, says
from hilad.table.schema import Derivation
from hilad.table.times import DAY

STUDIED_ROWS = 1 << 16
MOST_CANDIDATES = 32
MOST_NUMBERS, MOST_LEVELS, MOST_COLUMNS = 2, 3, 20  # for an entity; in all
HABITUAL = 0.1  # the share of a number's spread that its entity must explain
LOYAL = 0.6  # an entity must meet new levels at most this often, beside what chance would give
FLAGGED_ENTITIES = 16
SETTLED = 0.4  # and in at most this share of its rows
REGULAR, ONE_OFFS = 16, 0.005  # rows of a regular; the share of the rows that one-offs may have
PACED = 8  # rows of an entity
SPREE = 3 * DAY

MONEY = re.compile(r"(^| )(amount|amt|value|price|total|sum|cost|betrag|importe|montant)( |$)")
_AMOUNT = re.compile(rf"{MONEY.pattern}|(^| )bytes( |$)")
_SUFFIX = re.compile(r" ?(id|no|nr|num|number|key|ref|code|name)$")


@archived()
@dataclass(frozen=True, kw_only=True, eq=False)
class EntityHistory(History):
    """
    Attributes:
        spreads: for each number, its spread within entities; or 0 if it is set against the usual as
            a ratio, as suits an amount.
        signed: the amounts among them that are often negative, and count by their size.
        hours: the spread of an entity's times of day, if entities keep hours of their own.
        paced: whether to derive pace.
        counted: whether to count an entity's rows, where they have no pace or are settled.
        settled: the entities are a fixed list of regulars, so that a one-off stands out.
        tick: the least time that the clock tells apart.
        spree: a level's rows that lie closer in time than this do not make it familiar.
        stands_for: the entity's own name, if it has too many to learn from, and the raw time.
    """

    kept = 128

    spreads: tuple[float, ...] = ()
    signed: tuple[str, ...] = ()
    hours: float = 0.0
    paced: bool = False
    counted: bool = False
    settled: bool = False
    tick: float = 1.0
    spree: float = 0.0
    stands_for: tuple[str, ...] = ()

    @property
    def _timed(self) -> bool:
        return self.clock is not None

    @property
    def _daily(self) -> bool:
        return self.clock is not None and self.clock.dated and self.tick >= DAY

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        whose = f"this {noun(self.key[0])}" if self.key else "the table"
        near = "lately" if self.causal else "around then"
        found = []

        def add(name: str, scaling: str) -> None:
            derivation = Derivation(self.sources, scaling=scaling)
            found.append(Column(name, Kind.NUMBER, derivation=derivation))

        for number, spread in zip(self.numbers, self.spreads, strict=True):
            name = (
                f"{number} in spreads from {whose}'s usual"
                if spread
                else f"{number}{' in size' * (number in self.signed)} ÷ {whose}'s usual"
            )
            add(name, "asinh" if spread else "log")
            if self._timed:
                add(f"{name}, mean {near}", "asinh" if spread else "log")
        for level in self.levels:
            add(f"rarity of the {noun(level)} for {whose}", "log")
        if self.levels and self._timed:
            add(f"rarity for {whose}, mean {near}", "log")
        if self.hours:
            add(f"time of day in spreads from {whose}'s usual", "asinh")
        if self.paced:
            unit = "seconds" if self.clock and self.clock.dated else "time"
            unit = "days" if self._daily else unit
            add(f"pace ÷ {whose}'s usual", "log")
            add(f"{unit} since {whose}'s last row", "log1p")
        if self.counted:
            add(f"{whose}'s {'recent ' * self.causal}rows", "few" if self.settled else "log")
        return tuple(found)

    def compute(self, trail: Trail, starts: Ints, wanted: Bools) -> Floats:
        out = np.empty((len(self.columns), trail.rows))
        pairs = zip(self.numbers, trail.numbers, strict=True)
        numbers = [np.abs(values) if name in self.signed else values for name, values in pairs]
        codes = [group(levels)[0] for levels in trail.levels]

        def fill(first: int, last: int) -> None:
            some, into, causal = starts[first : last + 1], iter(out), self.causal
            for values, spread in zip(numbers, self.spreads, strict=True):
                habits.against_usual(values, spread, some, causal, wanted, each := next(into))
                if self._timed:
                    habits.nearby_mean(each, some, causal, next(into))
            rarities = [next(into) for _ in codes]
            for levels, each in zip(codes, rarities, strict=True):
                habits.rarity(levels, trail.time, self.spree, some, causal, each)
            if rarities and self._timed:
                rows, highest = slice(some[0], some[-1]), np.empty(trail.rows)
                highest[rows] = reduce(np.fmax, (each[rows] for each in rarities))
                habits.nearby_mean(highest, some, causal, next(into))
            if self.hours:
                habits.hours_off(trail.time, some, causal, off := np.empty(trail.rows))
                habits.against_usual(off, self.hours, some, causal, wanted, next(into))
            if self.paced:
                habits.pace(trail.time, self.tick, some, causal, next(into))
                habits.since_last(trail.time, DAY if self._daily else 1.0, some, next(into))
            if self.counted:
                habits.count(some, causal, next(into))

        entities = len(starts) - 1
        in_parallel(fill, entities, 1 + 20_000 * entities // trail.rows)
        return out


def noun(name: str) -> str:
    """`CUSTOMER_ID` names a customer."""
    return _SUFFIX.sub("", words := name_words(name)) or words or name


def plan_entities(table: Table, context: Context, stream: bool) -> Iterator[EntityHistory]:
    """Only what the first rows show to be a habit is derived, as the rest would drown it."""
    if not context.entities:
        return
    studies = [_Study(table, context, (name,), stream) for name in context.entities]
    plans = [study.plan() for study in studies]
    if context.clock and not any(plan.levels for plan in plans):
        # Perhaps all the rows are one person's, and the entities are where they went.
        whole = _Study(table, context, (), stream).plan()
        plans += [whole] if whole.levels else []
    room = MOST_COLUMNS
    for plan in sorted(plans, key=lambda plan: -len(plan.columns)):
        if len(plan.columns) > room:
            plan = EntityHistory(
                key=plan.key, clock=plan.clock, causal=stream, stands_for=plan.stands_for
            )
        room -= len(plan.columns)
        yield plan


def is_studied(entities: Hashes, rows: int) -> Bools:
    """The rows of enough entities to learn their habits from, in a table of this many."""
    return np.asarray(entities >> np.uint64(40) <= STUDIED_ROWS / rows * 2**24)


def studied(table: Table, context: Context, key: tuple[str, ...]) -> tuple[Ints, Floats, Ints]:
    """All the rows of some entities, as `arrange` has them, their times, and each one's start."""
    hashes, clock = key_hashes(table, key), context.clock
    rows = np.flatnonzero(is_studied(hashes, context.rows or len(table)))
    rows = rows if key and len(rows) > STUDIED_ROWS / 8 else np.arange(len(table))
    rows = rows[: 2 * STUDIED_ROWS]
    times = clock.times(table)[rows] if clock else np.zeros(len(rows))
    order, starts = arrange(hashes[rows] * ~np.isnan(times), times)
    return rows[order], times[order], starts


def measures(table: Table, context: Context) -> list[str]:
    """The numbers that name nothing, with those that are named as amounts first."""
    taken = (*context.entities, *context.timed)
    columns = [c for c in table.schema.columns if c.kind is Kind.NUMBER and not c.ignored]
    names = [c.name for c in columns if c.name not in taken and not is_named(c)]
    return sorted(names, key=lambda name: not says(_AMOUNT, name))[:MOST_CANDIDATES]


def _steps_grow_with_size(values: Floats, paired: Bools) -> bool:
    """Whether neighbours differ by a share of their size. Under added noise they do not."""
    sizes, steps = np.abs(values[1:] + values[:-1])[paired], np.abs(np.diff(values))[paired]
    small, large = np.array_split(steps[steps > 0][np.argsort(sizes[steps > 0])], 2)
    return len(large) > 0 and bool(np.median(large) > 1.5 * np.median(small))


class _Habit(NamedTuple):
    strength: float
    name: str
    spread: float = 0.0
    signed: bool = False


class _Study:
    """Looks at some entities only, so that it costs the same for any table."""

    def __init__(self, table: Table, context: Context, key: tuple[str, ...], stream: bool) -> None:
        self._table, self._context, self._key, self._stream = table, context, key, stream
        self._rows, self._times, starts = studied(table, context, key)
        self._sizes = np.diff(starts)
        self._entities = np.repeat(np.arange(len(self._sizes)), self._sizes)
        taken = (*key, *context.timed)
        self._columns = [c for c in table.schema.columns if not c.ignored and c.name not in taken]
        # How many rows a row's entity has. A stream's first window shows only their beginning.
        self._depth = float(np.median(self._sizes[self._entities])) if len(self._rows) else 0.0
        self._blind = stream and self._depth < 4 * habits.FEWEST_ROWS

    @np.errstate(over="ignore", invalid="ignore")  # numbers too large to sum show no habit
    def plan(self) -> EntityHistory:
        context, deep = self._context, self._depth >= habits.FEWEST_ROWS or self._blind
        numbers = sorted(self._numbers(), reverse=True)[:MOST_NUMBERS] if deep and self._key else []
        levels = sorted(self._levels(), reverse=True)[:MOST_LEVELS] if deep else []
        steps = np.diff(np.unique(self._times))
        column = self._table.schema[self._key[0]] if self._key else None
        unreadable = column and (column.kind.numeric or len(self._sizes) > FLAGGED_ENTITIES)
        paced = len(steps) > 0 and (self._depth > PACED or (self._blind and self._depth > 1))
        dated, settled = context.clock and context.clock.dated, self._is_settled()
        return EntityHistory(
            key=self._key,
            clock=context.clock,
            numbers=tuple(habit.name for habit in numbers),
            spreads=tuple(habit.spread for habit in numbers),
            signed=tuple(habit.name for habit in numbers if habit.signed),
            levels=tuple(habit.name for habit in levels),
            hours=self._hours() if dated and deep and self._key else 0.0,
            causal=self._stream,
            paced=paced,
            counted=bool(unreadable) and (settled or not paced),
            settled=settled,
            tick=max(float(steps.min()), 1.0 if dated else 0.0) if len(steps) else 1.0,
            spree=min(SPREE, context.span / 30) if dated else context.span / 100,
            stands_for=(*self._key[: bool(unreadable)], *self._raw_times()),
        )

    def _is_settled(self) -> bool:
        rare = self._sizes[self._sizes < REGULAR]
        one_offs = (rare < habits.FEWEST_ROWS).all() and rare.sum() <= ONE_OFFS * len(self._rows)
        return bool(one_offs) and not self._stream

    def _raw_times(self) -> tuple[str, ...]:
        """The first and last rows of a table are no stranger than the others."""
        parts = self._context.clock.parts if self._context.clock else ()
        timed = (name for name, how in parts if how not in ("hour", "minute", "second"))
        return tuple(name for name in timed if not self._table.schema[name].clock)

    def _numbers(self) -> Iterator[_Habit]:
        for name in measures(self._table, self._context):
            values = self._table.numbers(name)[self._rows].astype(np.float64)
            known = np.isfinite(values)
            values, entities = values[known], self._entities[known]
            paired = entities[1:] == entities[:-1]
            if len(np.unique(values[:1024])) < 10:
                continue
            named, negative = says(_AMOUNT, name), np.quantile(values, 0.02) < 0
            signed = negative and (
                _steps_grow_with_size(values, paired) if paired.sum() >= 30 else named
            )
            sizes = np.abs(values) if signed else values
            middle, high = np.quantile(sizes, [0.5, 0.9])
            amount = (signed or not negative) and middle > 0 and high > 1.4 * middle
            scaled = np.log(np.maximum(sizes, 0) + middle / 100) if amount else values
            overall = np.mean(np.abs(scaled - np.random.default_rng(0).permutation(scaled)))
            steps = np.abs(np.diff(scaled))[paired]
            if len(steps) and np.mean(steps == 0) > 0.8:
                continue  # it describes the entity, not the row
            within = np.mean(steps) if len(steps) >= 30 else overall
            strength = 1 - within / overall - 1 / np.sqrt(len(steps) + 1)
            if strength > HABITUAL or (self._blind and amount and named):
                spread = 0.0 if amount else float(np.median(steps[steps > 0]))
                yield _Habit(strength + named, name, spread, bool(signed and amount))

    def _hours(self) -> float:
        """Rows on different days are compared, as those of one sitting are close anyway."""
        paired = (np.diff(self._entities) == 0) & (np.diff(self._times) > DAY / 2)
        if np.count_nonzero(paired) < 30:
            return 0.0
        shuffled = np.random.default_rng(0).permutation(self._times)
        within, overall = (
            np.abs((np.diff(each)[paired] + DAY / 2) % DAY - DAY / 2) / 3600
            for each in (self._times, shuffled)
        )
        own = within.mean() < (1 - 2 * HABITUAL - 1 / np.sqrt(len(within))) * overall.mean()
        return max(float(np.median(within)), 0.25) if own else 0.0

    def _levels(self) -> Iterator[_Habit]:
        entities = self._context.entities
        columns = [c for c in self._columns if c.kind is Kind.CATEGORY or c.name in entities]
        own = stirred(self._entities.view(np.uint64) + np.uint64(1))
        later = len(self._rows) - len(self._sizes)  # rows that could bring a new level
        for column in columns[:MOST_CANDIDATES] if later else ():
            levels = key_hashes(self._table, [column.name])[self._rows]
            shuffled = np.random.default_rng(0).permutation(levels)
            new, by_chance = (
                (group(stirred(own ^ each))[1] - len(self._sizes)) / later
                for each in (levels, shuffled)
            )
            if not self._key:
                counts = np.unique(levels, return_counts=True)[1]
                favoured = len(counts) >= FLAGGED_ENTITIES and counts.std() > counts.mean()
                by_chance = float(favoured)
            # One that never changes in the first rows may yet do so, unless it is one of many such.
            if (
                new < LOYAL * by_chance
                and new < SETTLED / (1 if self._key else 3)
                and (new > 0 or self._stream)
            ):
                yield _Habit((by_chance - new) * (new > 0), column.name)

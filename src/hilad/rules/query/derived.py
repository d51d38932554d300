"""SQL for the derived columns that an engine can compute: the twins of `features/`.

A column that has no twin here cannot be said in SQL, so a new deriver needs no entry.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from hilad.expr.dialect import NoSqlError
from hilad.features import Derivers
from hilad.features.calendar import WEEKDAYS, TimeOfDay, Weekday
from hilad.features.clock import SERIAL_1970, Clock
from hilad.features.codes import Rarity
from hilad.features.entities import EntityHistory
from hilad.features.repeats import Repeats
from hilad.features.series import Series
from hilad.features.trails import History
from hilad.rules.query.engines import NEEDS_DIALECT
from hilad.rules.query.history import Entities, Windows, readings, repeated
from hilad.rules.query.levels import Levels, levels_sql
from hilad.rules.query.numbers import number_sql
from hilad.rules.query.source import Source
from hilad.rules.query.times import from_compact, from_epoch, month_digits, time_sql, two_digits
from hilad.table import Column, Kind
from hilad.table.times import DAY

MOST_CODES = 2000
_UNITS = {"hour": 3600, "minute": 60, "second": 1, "count": 1}


class Columns:
    """Adds to a source's steps whatever a column needs, once, and gives the name of the last."""

    def __init__(self, source: Source, derivers: Derivers) -> None:
        self._source, self._schema = source, source.table.schema
        self.numbers, self.levels = cache(self._numbers), cache(self._levels)
        self._recipes: dict[str, Callable[[], str]] = {}
        self._windowed = {column.name for column in derivers.history_columns}
        for member, columns in zip(derivers.members, derivers.columns, strict=True):
            recipes = list(self._recipes_of(member))
            if len(recipes) == len(columns):
                self._recipes |= {c.name: r for c, r in zip(columns, recipes, strict=True) if r}

    def has_recipe(self, column: Column) -> bool:
        """It is quick, as it reads no cell. So the column may still prove unreadable."""
        computable = self._source.engine.windows or column.name not in self._windowed
        return not column.derivation or (column.name in self._recipes and computable)

    def _numbers(self, name: str) -> str:
        """Numbers or seconds, with NULL for gaps."""
        if (column := self._schema[name]).derivation:
            return self._derived(column)
        return (time_sql if column.kind is Kind.TIME else number_sql)(self._source, column)

    def _levels(self, name: str) -> Levels:
        if not (column := self._schema[name]).derivation:
            return levels_sql(self._source, column)
        return Levels(self._derived(column), {level: [level] for level in column.derivation.scale})

    def key(self, name: str) -> str:
        """Equal in the rows that have the same value, and NULL for gaps."""
        if self._schema[name].kind in (Kind.NUMBER, Kind.TIME):
            return self.numbers(name)
        levels = self.levels(name)
        key = levels.key(self._source)
        return key if key == levels.step else self._source.steps.let(f"{name} key", key)

    def _derived(self, column: Column) -> str:
        if self.has_recipe(column):
            return self._source.steps.let(column.name, self._recipes[column.name]())
        windowed = column.name in self._recipes
        raise NoSqlError(NEEDS_DIALECT if windowed else "only hilad can compute it")

    def _recipes_of(self, member: object) -> Iterator[Callable[[], str] | None]:
        if isinstance(member, TimeOfDay):
            yield partial(self._time_of_day, member.clock)
        elif isinstance(member, Weekday):
            yield partial(self._weekday, member.clock)
        elif isinstance(member, Rarity):
            yield partial(self._rarity, member)
        elif isinstance(member, History) and not member.causal:
            # What a stream remembers depends on how its rows arrived, which no table shows.
            windows = cache(partial(self._windows, member))
            if isinstance(member, EntityHistory):
                yield from Entities(member, windows, self.numbers, self.key).recipes()
            elif isinstance(member, Repeats):
                yield partial(repeated, member, windows, self.numbers)
            elif isinstance(member, Series):
                yield from readings(member, windows, self.numbers)

    def _windows(self, history: History) -> Windows:
        time = self._clock(history.clock) if history.clock else None
        return Windows(self._source, list(map(self.key, history.key)), time)

    def _rarity(self, rarity: Rarity) -> str:
        """By the counts of the first rows. A new value counts as seen once."""
        value, most = self.numbers(rarity.source), int(rarity.counts.max())
        rarities = np.rint(most / rarity.counts).astype(np.int64)
        if np.count_nonzero(rarities < most) > MOST_CODES:
            raise NoSqlError("it has too many values to list")
        cases = f"WHEN {value} IS NULL THEN NULL "
        for each in np.unique(rarities[rarities < most]).tolist():
            listed = map(self._source.literal, rarity.values[rarities == each].tolist())
            cases += f"WHEN {value} IN ({', '.join(listed)}) THEN {each} "
        return f"CASE {cases}ELSE {most} END"

    def _days(self, clock: Clock) -> str:
        days = self._source.engine.floor(f"{self._clock(clock)} / {DAY}")
        return self._source.steps.let(f"{clock} day", days)

    def _time_of_day(self, clock: Clock) -> str:
        return f"{self._clock(clock)} - {self._days(clock)} * {DAY}.0"

    def _weekday(self, clock: Clock) -> str:
        number = f"({self._days(clock)} % 7 + {7 + WEEKDAYS.index('Thu')}) % 7"
        return f"substr('{''.join(WEEKDAYS)}', 3 * ({number}) + 1, 3)"

    def _clock(self, clock: Clock) -> str:
        source, parts = self._source, {how: name for name, how in clock.parts}
        terms = [self.numbers(name) for name, how in clock.parts if how == "time"]
        if len(terms) == len(clock.parts) == 1:
            return terms[0]
        numeric = (n for n in clock.sources if self._schema[n].kind.numeric)
        filled = ~np.any([np.isnan(source.table.numbers(name)) for name in numeric], axis=0)
        if np.any(filled & np.isnan(clock.times(source.table))):
            raise NoSqlError("some cells that it needs make no valid time")
        if "year" in parts:
            year, month, day = (self._digits(parts.pop(each)) for each in ("year", "month", "day"))
            date = f"{year} || '-' || {month_digits(month)} || '-' || {two_digits(day)}"
            terms.append(self._from_iso(clock, date))
        for how, name in parts.items():
            if how == "compact":
                terms.append(self._from_iso(clock, from_compact(self._digits(name))))
            elif how == "epoch":
                terms.append(from_epoch(self._count(name)))
            elif how == "serial":
                terms.append(f"round(({self._count(name)} - {SERIAL_1970}) * {DAY})")
            elif how in _UNITS:
                terms.append(f"{self._count(name)} * {_UNITS[how]}")
            elif how != "time":
                raise NoSqlError("SQL cannot read its time")
        return source.steps.let(f"{clock} seconds", " + ".join(terms))

    def _from_iso(self, clock: Clock, iso: str) -> str:
        steps = self._source.steps
        return self._source.engine.seconds(steps.let(f"{clock} iso", iso), str(clock), steps)

    def _count(self, name: str) -> str:
        engine = self._source.engine
        if self._schema[name].kind.numeric:
            return f"CAST({self.numbers(name)} AS {engine.double})"
        return engine.number(self.key(name), engine.double)

    def _digits(self, name: str) -> str:
        """A whole number's digits, or a level in capitals."""
        if self._schema[name].kind.numeric:
            text = f"CAST(CAST({self.numbers(name)} AS BIGINT) AS TEXT)"
            return self._source.steps.let(f"{name} digits", text)
        return self._source.steps.read(f"{name} capitals", f"upper({self._source.text(name)})")

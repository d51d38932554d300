"""The tests that a rule is made of. Each reads as text, as SQL and as one bool per row."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from hilad.compute import Bools
from hilad.rules import sql
from hilad.rules.measures import Level, Measure
from hilad.table import Column, Table

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_PLAIN_LEVEL = re.compile(r"(?!missing$)(?!.* and )[^,()'\"]+")


@dataclass(frozen=True)
class Condition(ABC):
    measure: Measure

    @property
    def column(self) -> Column:
        return self.measure.column

    @abstractmethod
    def holds(self, table: Table) -> Bools: ...

    @abstractmethod
    def sql(self) -> str: ...


@dataclass(frozen=True)
class Bound(Condition):
    """One side of a range. A gap fails it, unless `or_gap` is set."""

    operator: str
    threshold: float
    or_gap: bool = False

    def holds(self, table: Table) -> Bools:
        values = self.measure.numbers(table)
        passed: Bools = _COMPARISONS[self.operator](values, self.threshold)
        return passed | np.isnan(values) if self.or_gap else passed

    def __str__(self) -> str:
        text = f"{self.measure} {self.operator} {self.measure.shown(self.threshold)}"
        return f"({text} or missing)" if self.or_gap else text

    def sql(self) -> str:
        test = sql.comparison(self.measure, self.operator, self.threshold)
        return sql.any_of([test, sql.absent(self.measure)]) if self.or_gap else test


@dataclass(frozen=True)
class Gap(Condition):
    """Whether a number or a time is missing."""

    missing: bool

    def holds(self, table: Table) -> Bools:
        return np.asarray(np.isnan(table.numbers(self.column.name)) == self.missing)

    def __str__(self) -> str:
        return f"{self.measure} is {'' if self.missing else 'not '}missing"

    def sql(self) -> str:
        return (sql.absent if self.missing else sql.present)(self.measure)


@dataclass(frozen=True)
class Among(Condition):
    """One of some levels or, if negated, anything else. The gap is a level like any other."""

    levels: tuple[Level, ...]
    negated: bool
    _sql: str = field(repr=False, compare=False)

    @classmethod
    def separating(
        cls, measure: Measure, inside: Collection[Level], outside: Collection[Level], table: Table
    ) -> "Among":
        """Lists whichever side is shorter. Neither may be empty."""
        negated = len(outside) < len(inside)
        known: dict[Level, int] = {level: place for place, level in enumerate(measure.fixed_levels)}
        levels = tuple(
            sorted(outside if negated else inside, key=lambda v: (not v, known.get(v, 0), v))
        )
        return cls(measure, levels, negated, sql.membership(measure, levels, negated, table))

    def holds(self, table: Table) -> Bools:
        codes, levels = self.measure.levels(table)
        listed = set(self.levels)
        passes: Bools = np.array([(level in listed) != self.negated for level in levels])
        return passes[codes]

    def __str__(self) -> str:
        negation = "not " * self.negated
        if self.levels == (None,):
            return f"{self.measure} is {negation}missing"
        if len(self.levels) == 1:
            return f"{self.measure} {'!=' if self.negated else '='} {_shown(self.levels[0])}"
        return f"{self.measure} {negation}in ({', '.join(map(_shown, self.levels))})"

    def sql(self) -> str:
        return self._sql


def _shown(level: Level) -> str:
    if level is None:
        return "missing"
    return level if level.isprintable() and _PLAIN_LEVEL.fullmatch(level) else repr(level)


def all_hold(conditions: Iterable[Condition], table: Table) -> Bools:
    held = np.ones(len(table), bool)
    for condition in conditions:
        held &= condition.holds(table)
    return held

"""The kinds of condition. Each gives one bool per row, and prints in plain words.

There is no third value for "unknown": each test says whether a gap passes it, and `Not` holds for
exactly the other rows.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Bools
from hilad.errors import InputError
from hilad.expr.values import compared, exact_text, fixed_levels, has_order, is_ordered, levels_of
from hilad.table import Column, Kind, Table, arrow
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.schema import listing, quoted

Value = str | float | None  # a level, a number or seconds, or the gap

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_SELDOM_REPEATED = (Kind.ID, Kind.TEXT)
_PLAIN_LEVEL = re.compile(r"(?!missing$)(?!.* (and|or) )[^,()'\"]+")


class Condition(ABC):
    """Immutable. `str()` gives it in plain words."""

    @abstractmethod
    def holds(self, table: Table) -> Bools:
        """One bool per row of a table that has the condition's columns, derived ones too."""

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """Those that it reads, each once, in order of mention."""

    def __invert__(self) -> "Condition":
        return Not(self)


@dataclass(frozen=True)
class Predicate(Condition):
    """A test of one column."""

    column: Column

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def _name(self) -> str:
        return self.column.name if self.column.name.isprintable() else repr(self.column.name)


@archived()
@dataclass(frozen=True)
class Comparison(Predicate):
    """One side of a range of numbers or times. A gap fails it, unless `or_gap` is set."""

    operator: str
    threshold: float
    or_gap: bool = False

    def __post_init__(self) -> None:
        if self.operator not in _COMPARISONS:
            raise InputError(f"{self.operator!r} is no comparison; use <, <=, > or >=")
        require_order(self.column)
        if not _is_number(self.threshold):
            raise no_value(self.column, str(self.threshold))

    def holds(self, table: Table) -> Bools:
        values = compared(self.column, table, self.threshold)
        threshold = self.threshold if values.dtype.kind == "i" else float(self.threshold)
        passed: Bools = _COMPARISONS[self.operator](values, threshold)
        return passed | np.isnan(values) if self.or_gap else passed

    def __str__(self) -> str:
        text = f"{self._name} {self.operator} {exact_text(self.column, self.threshold)}"
        return f"({text} or missing)" if self.or_gap else text


@archived()
@dataclass(frozen=True)
class Missing(Predicate):
    negated: bool = False

    def holds(self, table: Table) -> Bools:
        if self.column.kind.numeric:
            return np.asarray(np.isnan(table.numbers(self.column.name)) != self.negated)
        return np.asarray((_coded(self.column, table)[0] < 0) != self.negated)

    def __invert__(self) -> Condition:
        return replace(self, negated=not self.negated)

    def __str__(self) -> str:
        return f"{self._name} is {'not ' * self.negated}missing"


@archived()
@dataclass(frozen=True)
class Among(Predicate):
    """One of some values or, if negated, anything else. The gap is a value like any other."""

    values: tuple[Value, ...]
    negated: bool = False

    def __post_init__(self) -> None:
        if not self.values:
            raise InputError(f"the list for {quoted(self.column.name)} is empty; give a value")
        for value in self.values:
            if value is not None:
                _require_value(self.column, value)

    def holds(self, table: Table) -> Bools:
        if is_ordered(self.column):
            return np.asarray(self._listed(table) != self.negated)
        if self.column.kind in _SELDOM_REPEATED:
            codes, texts = _coded(self.column, table)
            wanted = arrow.from_texts([value for value in self.values if isinstance(value, str)])
            found = np.append(arrow.flags(pc.is_in(texts, wanted)), None in self.values)
            return np.asarray((found != self.negated)[codes])
        codes, levels = levels_of(self.column, table)
        listed = set(self.values)
        passes: Bools = np.array([(level in listed) != self.negated for level in levels])
        return passes[codes]

    def _listed(self, table: Table) -> Bools:
        numbers = table.numbers(self.column.name)
        wanted = [value for value in self.values if isinstance(value, int | float)]
        if numbers.dtype.kind == "i":  # these are too long to be compared as floats
            wanted = [int(value) for value in wanted if value % 1 == 0 and abs(value) < 2**63]
        long = [v for v in wanted if abs(v) >= LARGEST_EXACT and numbers.dtype.kind != "i"]
        found: Bools = np.isin(numbers, np.array([*set(wanted) - set(long)], numbers.dtype))
        for value in long:
            found |= compared(self.column, table, value) == float(value)
        return found | np.isnan(numbers) if None in self.values else found

    def __invert__(self) -> Condition:
        return replace(self, negated=not self.negated)

    def __str__(self) -> str:
        if self.values == (None,):
            return str(Missing(self.column, self.negated))
        shown = ", ".join(map(self._shown, self.values))
        if len(self.values) == 1:
            return f"{self._name} {'!=' if self.negated else '='} {shown}"
        return f"{self._name} {'not ' * self.negated}in ({shown})"

    def _shown(self, value: Value) -> str:
        if value is None:
            return "missing"
        if not isinstance(value, str):
            return exact_text(self.column, value)
        return value if value.isprintable() and _PLAIN_LEVEL.fullmatch(value) else repr(value)


@archived()
@dataclass(frozen=True)
class Like(Predicate):
    """Text that fits a pattern, in any letter case. A gap fails it.

    `%` stands for any text and `_` for one character, unless a backslash precedes them.
    """

    pattern: str

    def __post_init__(self) -> None:
        if self.column.kind.numeric or fixed_levels(self.column):
            raise InputError(
                f"LIKE is for text, and {quoted(self.column.name)} is none; use = or IN"
            )

    def holds(self, table: Table) -> Bools:
        codes, texts = _coded(self.column, table)
        passes: Bools = np.append(self.fits(pc.utf8_lower(texts)), False)
        return passes[codes]

    @property
    def lowered(self) -> str:
        return str(pc.utf8_lower(arrow.from_texts([self.pattern]))[0].as_py())

    def fits(self, lowered: arrow.Cells) -> Bools:
        """For each of some texts that are already in lower case."""
        wild = {"%": ".*", "_": "."}
        pieces = re.findall(r"\\?.", self.lowered, re.DOTALL)
        regex = "".join(wild.get(piece) or rf"\x{{{ord(piece[-1]):x}}}" for piece in pieces)
        # RE2 is far quicker at finding a text than at passing over all that surrounds it.
        regex = f"^{regex}$".removeprefix("^.*")
        return arrow.matches(lowered, "(?s)" + regex.removesuffix(".*$"))

    def __str__(self) -> str:
        return f"{self._name} like {self.pattern!r}"


@dataclass(frozen=True)
class _Junction(Condition):
    parts: tuple[Condition, ...]

    @classmethod
    def of(cls, parts: Iterable[Condition]) -> Condition:
        """Without repeats, and without a level of nesting that says nothing."""
        nested = (part.parts if isinstance(part, cls) else (part,) for part in parts)
        flat = tuple(dict.fromkeys(part for group in nested for part in group))
        return flat[0] if len(flat) == 1 else cls(flat)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for part in self.parts for column in part.columns))

    def _joined(self, word: str) -> str:
        return word.join(f"({p})" if isinstance(p, _Junction) else str(p) for p in self.parts)


@archived()
class And(_Junction):
    def holds(self, table: Table) -> Bools:
        held = np.ones(len(table), bool)
        for part in self.parts:
            held &= part.holds(table)
        return held

    def __str__(self) -> str:
        return self._joined(" and ") or "every row"


@archived()
class Or(_Junction):
    def holds(self, table: Table) -> Bools:
        held = np.zeros(len(table), bool)
        for part in self.parts:
            held |= part.holds(table)
        return held

    def __str__(self) -> str:
        return self._joined(" or ") or "no row"


@archived()
@dataclass(frozen=True)
class Not(Condition):
    part: Condition

    def holds(self, table: Table) -> Bools:
        return ~self.part.holds(table)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.part.columns

    def __invert__(self) -> Condition:
        return self.part

    def __str__(self) -> str:
        return f"not ({self.part})"


def _coded(column: Column, table: Table) -> tuple[NDArray[np.int32], arrow.Cells]:
    """Codes and levels. Those of an id or a text are too many to make Python strings of."""
    if column.kind in _SELDOM_REPEATED:
        return table.texts(column.name)
    codes, levels = table.categories(column.name)
    return codes, arrow.from_texts(levels)


def _is_number(value: Value) -> bool:
    return type(value) is int or (type(value) is float and bool(np.isfinite(value)))


def require_order(column: Column) -> None:
    if not has_order(column):
        raise InputError(
            f"{column.kind} column {quoted(column.name)} has no order; use =, !=, IN or LIKE"
        )


def _require_value(column: Column, value: Value) -> None:
    if is_ordered(column):
        fits = _is_number(value)
    else:
        fits = type(value) is str and value in (fixed_levels(column) or (value,))
    if not fits:
        raise no_value(column, str(value))


def no_value(column: Column, text: str) -> InputError:
    """The error for a value that a column cannot hold."""
    if levels := fixed_levels(column):
        mend = f"one of {listing(levels)}"
    elif column.kind is Kind.TIME:
        mend = f"a time in quotes, such as '{'22:30' if column.clock else '2025-03-01 22:30'}'"
    else:
        mend = "a number" if has_order(column) else "text in single quotes"
    where = f"{column.kind} column {quoted(column.name)}"
    return InputError(f"{quoted(text)} is no value of {where}; give {mend}")

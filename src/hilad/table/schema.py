"""What each column of a table is, and how its cells are spelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from enum import StrEnum
from functools import cached_property
from typing import Any

from hilad.archive import archived
from hilad.errors import InputError

MOST_TEXTS = 4  # columns that are learned from as text, or as vectors, unless the user names more
SET_BY_OPTION = "set by the types option"


@archived()
class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    TIME = "time"
    ID = "id"
    TEXT = "text"
    VECTOR = "vector"

    @property
    def numeric(self) -> bool:
        """Whether the column is held as numbers rather than as codes and levels."""
        return self in (Kind.NUMBER, Kind.BOOLEAN, Kind.TIME)


@archived()
@dataclass(frozen=True)
class Derivation:
    """What the layers above need to know of a column that is computed from others.

    Attributes:
        sources: the given columns behind it.
        sql: by dialect, an expression that computes it. SQL cannot in a dialect that is absent.
        part: it can be read off the cell of its one source, as a weekday off a date.
        period: the numbers run from 0 up to this, and then start again.
        scale: all the levels, if they are ordered, each with its place from 0 to 1. They are listed
            in this order, and `sql` gives a level's number in it, as text.
        scaling: how the numbers become a feature of about unit spread, whatever the first rows
            were: `none`, `log`, `log1p`, `asinh`, or `few` for a count of which only the lowest
            values are odd. A gap then becomes 0.
        alarm: if above 0, the feature is high just where a row is suspicious, in standard
            deviations. The highest such feature has this share in the default learner's prior.
        dimensions: each value is a vector of this length and at most unit norm. It is no column of
            the table: only a learner's likeness between rows takes it in.
    """

    sources: tuple[str, ...]
    sql: dict[str, str] = field(default_factory=dict, hash=False)
    part: bool = False
    period: float = 0.0
    scale: dict[str, float] = field(default_factory=dict, hash=False)
    scaling: str = ""
    alarm: float = 0.0
    dimensions: int = 0


@archived()
@dataclass(frozen=True)
class Column:
    """A column's kind, with the spellings that the first rows or the options settled.

    Attributes:
        decimal: how to read a number such as 1,234.
        unit: the currency or unit that may stand beside a number.
        duration: the cells are lengths of time such as 1h 5m, held as seconds.
        date_order: how to read a date such as 01/02/03.
        clock: the times are times of day, held as seconds since midnight.
        words: false and true as the cells spell them, if they are text.
        keeps_na: `NA` is a level, such as Namibia, and no gap.
        numbered: the levels are numbers, so that 7.0 is 7.
        case: `title`, `lower` or `upper`: levels are put in this case. If empty, case matters.
        digits: levels of digits alone are padded with zeros to this many. If 0, zeros matter.
        names: the levels that the first rows spelled otherwise than `case` and `digits` would.
        length: how many numbers a vector's lists have, or 0 if they differ.
        why: the reason for the kind, as the analyst is told.
    """

    name: str
    kind: Kind
    ignored: bool = False
    decimal: str = "."
    unit: str = ""
    duration: bool = False
    date_order: str | None = None
    clock: bool = False
    words: tuple[str, ...] = ()
    keeps_na: bool = False
    numbered: bool = False
    why: str = field(default="", compare=False)
    derivation: Derivation | None = None
    length: int = 0
    case: str = ""
    digits: int = 0
    names: dict[str, str] = field(default_factory=dict, hash=False, repr=False)

    @property
    def unfolded(self) -> "Column":
        """The column in which each spelling is a level of its own."""
        return replace(self, case="", digits=0, names={})

    @property
    def derived_from(self) -> tuple[str, ...]:
        """The given columns behind a derived one. A given column has none."""
        return self.derivation.sources if self.derivation else ()

    @property
    def gauge(self) -> bool:
        """Whether it is a derived measure, whose gap says only that it could not be worked out."""
        return bool(self.derivation and self.derivation.scaling)

    @property
    def whole(self) -> str:
        """The name of the column that this is a part of, or else its own."""
        return self.derivation.sources[0] if self.derivation and self.derivation.part else self.name

    @property
    def learned(self) -> bool:
        """Ids and ignored columns are shown but not learned from."""
        return not self.ignored and self.kind is not Kind.ID

    @property
    def encoded(self) -> bool:
        """Whether it is learned from as it is. Texts and vectors count through derived columns."""
        return self.learned and self.kind not in (Kind.TEXT, Kind.VECTOR)


@archived()
@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @cached_property
    def learned(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.learned)

    @cached_property
    def encoded(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.encoded)

    @cached_property
    def needed(self) -> tuple[Column, ...]:
        """What later rows must have: all that is learned from, except texts beside others."""
        return tuple(c for c in self.learned if c.kind is not Kind.TEXT) or self.learned

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def numeric(self) -> dict[str, int]:
        """The columns that are held as numbers, each with its place among them."""
        names = (column.name for column in self.columns if column.kind.numeric)
        return {name: place for place, name in enumerate(names)}

    @cached_property
    def number_positions(self) -> tuple[tuple[int, int], ...]:
        """For each column of the kind `NUMBER`, its place among the numeric ones and among all."""
        numbers = ((c, at) for at, c in enumerate(self.columns) if c.kind is Kind.NUMBER)
        return tuple((self.numeric[column.name], position) for column, position in numbers)

    @cached_property
    def all_numbers(self) -> bool:
        return all(column.kind is Kind.NUMBER for column in self.columns)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: str) -> int:
        if name not in self._positions:
            raise unknown_column(name, self.names)
        return self._positions[name]

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.position(name)]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def to_json(self) -> dict[str, Any]:
        return {"columns": list(map(_column_to_json, self.columns))}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Schema":
        return cls(tuple(map(_column_from_json, stored["columns"])))


def _column_to_json(column: Column) -> dict[str, Any]:
    stored = vars(column) | {"kind": column.kind.value, "words": list(column.words)}
    del stored["derivation"]
    for name in ("length", "case", "digits", "names"):
        if not stored[name]:
            del stored[name]
    if derivation := column.derivation:
        stored["derivation"] = vars(derivation) | {"sources": list(derivation.sources)}
    return stored


def _column_from_json(stored: dict[str, Any]) -> Column:
    fields: dict[str, Any] = stored | {"kind": Kind(stored["kind"])}
    fields["words"] = tuple(stored.get("words", ()))
    if found := stored.get("derivation"):
        fields["derivation"] = Derivation(**found | {"sources": tuple(found["sources"])})
    return Column(**fields)


def quoted(text: str) -> str:
    """Users' text for a one-line message: short, and with no control character."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def listing(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def unknown_column(name: str, names: Sequence[str], purpose: str = "") -> InputError:
    """The error for a column that is not there, with the likeliest name that was meant."""
    by_folded = {known.casefold(): known for known in names}
    close = get_close_matches(str(name).casefold(), by_folded, n=1)
    mend = f"did you mean {by_folded[close[0]]!r}?" if close else f"there are {listing(names)}"
    return InputError(f"there is no column {name!r}{purpose}; {mend}")

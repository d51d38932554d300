"""What each column of a table is, and how its cells are spelled."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from enum import StrEnum
from functools import cached_property
from typing import Any

from hilad.errors import InputError


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    TIME = "time"
    ID = "id"
    TEXT = "text"

    @property
    def numeric(self) -> bool:
        """Whether the column is held as numbers rather than as codes and levels."""
        return self in (Kind.NUMBER, Kind.BOOLEAN, Kind.TIME)


@dataclass(frozen=True)
class Column:
    """A column's kind, with the spellings that the first rows or the options settled."""

    name: str
    kind: Kind
    ignored: bool = False
    decimal: str | None = None
    date_order: str | None = None
    why: str = field(default="", compare=False)

    @property
    def learned(self) -> bool:
        """Ids, free text and ignored columns are shown but not learned from."""
        return not self.ignored and self.kind not in (Kind.ID, Kind.TEXT)


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @cached_property
    def learned(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.learned)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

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
        return {"columns": [asdict(c) | {"kind": c.kind.value} for c in self.columns]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Schema":
        return cls(tuple(Column(**c | {"kind": Kind(c["kind"])}) for c in stored["columns"]))


def listing(names: Sequence[str], most: int = 8) -> str:
    """Names for a one-line message: quoted, so that no control character gets through."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def unknown_column(name: str, names: Sequence[str], purpose: str = "") -> InputError:
    """The error for a column that is not there, with the likeliest name that was meant."""
    by_folded = {known.casefold(): known for known in names}
    close = get_close_matches(str(name).casefold(), by_folded, n=1)
    mend = f"did you mean {by_folded[close[0]]!r}?" if close else f"there are {listing(names)}"
    return InputError(f"there is no column {name!r}{purpose}; {mend}")

"""What each column of a table is."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    TIME = "time"
    ID = "id"
    TEXT = "text"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    ignored: bool = False

    @property
    def learned(self) -> bool:
        """Ids, free text and ignored columns are shown but not learned from."""
        return not self.ignored and self.kind not in (Kind.ID, Kind.TEXT)


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @property
    def learned(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.learned)

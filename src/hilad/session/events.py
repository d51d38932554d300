"""What can happen to a session. Its state is a function of its settings and these, in order."""

from dataclasses import dataclass, field

from hilad.scan import ParquetSource
from hilad.table import Rows


@dataclass(frozen=True)
class Added:
    rows: Rows
    origin: str | None = None


@dataclass(frozen=True)
class Scanned:
    """Rows from a source that is too large to hold. The first such rows are a uniform sample."""

    rows: Rows
    ids: list[int]
    source: ParquetSource | None = None  # at first, and whenever files join or move
    labels: int | None = None  # how many the search knew; None for rows that were fetched by id
    cause: int | None = None  # the action that set it off. Undoing that takes the rows back too.
    sampled: list[int] = field(default_factory=list)  # found too, but held as part of the sample


@dataclass(frozen=True)
class Flushed:
    pass


@dataclass(frozen=True)
class Labelled:
    ids: list[int]
    anomaly: list[bool]
    who: str
    at: str
    note: str | None = None
    tag: str | None = None
    remarks: list[dict[str, str]] = field(default_factory=list)  # each row's own, if any has


@dataclass(frozen=True)
class Skipped:
    ids: list[int]
    who: str
    at: str


@dataclass(frozen=True)
class Undone:
    action: int  # the number of a Labelled or Skipped event
    who: str
    at: str


Event = Added | Scanned | Flushed | Labelled | Skipped | Undone

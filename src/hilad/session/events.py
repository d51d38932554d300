"""What can happen to a session. Its state is a function of its settings and these, in order."""

from dataclasses import dataclass

from hilad.table import Rows


@dataclass(frozen=True)
class Added:
    rows: Rows
    origin: str | None = None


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


Event = Added | Flushed | Labelled | Skipped | Undone

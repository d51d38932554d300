"""What can happen to a session. Its state is a function of its settings and these, in order."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from hilad.io.datasets import Dataset
from hilad.io.feeds import Cursor
from hilad.table import Rows, Schema


class How(StrEnum):
    """How a verdict came about."""

    ASKED = "asked"  # the reviewer judged this very row
    COVERED = "covered"  # by the verdict on another row: a copy of it, or one of its episode
    CONDITION = "condition"  # by a verdict on all the rows that meet a condition
    IMPORTED = "imported"  # in bulk, from labels that were known before
    AUDIT = "audit"  # the row was drawn at random


class Stated(NamedTuple):
    """A condition, as a person reads it and as `expr.to_json` keeps it."""

    text: str
    stored: dict[str, Any]
    passes_over: int = 0  # a scan's passes leave out the rows below this id that meet it


class Request(NamedTuple):
    """What a face knew of a step, and needs again after a restart."""

    key: str | None = None  # a request of the same reviewer with the same key counts once
    memo: dict[str, Any] | None = None  # any JSON


class Late(NamedTuple):
    """A colleague's verdict that joins a row's history, and leaves the standing one as it is."""

    id: int
    anomaly: bool
    who: str
    at: str
    note: str | None = None
    tag: str | None = None


@dataclass(slots=True)
class Added:
    """Rows that follow those before. There may be none, to record a cursor alone."""

    rows: Rows
    origin: str | None = None  # the caller's own name for them
    source: str | None = None  # the feed's
    cursor: Cursor | None = None
    continues: int | None = None  # the event whose cursor the feed went on from
    left_out: int = 0  # rows that the feed also gave, and the session had already
    replaces: list[int] = field(default_factory=list)  # rows of which these are newer versions
    undoable: bool = False
    watched: bool = False  # a watch took them, and logs `Told` once it has printed their windows


@dataclass(frozen=True)
class Scanned:
    """Rows from a dataset that is too large to hold. The first such rows are a uniform sample."""

    rows: Rows
    ids: list[int]
    source: Dataset | None = None  # at first, and whenever files join or move
    labels: int | None = None  # how many the search knew; None for rows that were fetched by id
    cause: int | None = None  # the action that set it off. Undoing that takes the rows back too.
    sampled: list[int] = field(default_factory=list)  # found too, but held as part of the sample
    plan: bytes | None = None  # at first: an archive of the context and the derivers with history
    where: str | None = None  # the slice that was searched, if not the whole


@dataclass(frozen=True)
class Revised:
    """The analyst changed how columns are read or used. Labels stay as they are."""

    schema: Schema
    value: str | None
    who: str
    at: str
    history: bytes | None = None  # of a scan: an archive of its new plan and its rows' values


@dataclass(frozen=True)
class Flushed:
    pass


@dataclass(frozen=True)
class Told:
    window: int  # the first of those that one `Added` closed


@dataclass(frozen=True)
class Labelled:
    """Each row is an answer of its own, unless another covers it or all came in bulk."""

    ids: list[int]
    anomaly: list[bool]
    who: str
    at: str
    how: How = How.ASKED
    covered_by: list[int | None] = field(default_factory=list)  # for each row, if any is covered
    note: str | None = None
    tag: str | None = None
    remarks: list[dict[str, str]] = field(default_factory=list)  # each row's own, if any has
    condition: Stated | None = None  # that the rows met
    blind: list[int] = field(default_factory=list)  # judged without sight of the verdict they had
    settles: bool = False  # it closes any disagreement on its rows
    late: list[Late] = field(default_factory=list)
    redoes: int | None = None  # the undone step of which this is a copy
    request: Request | None = None


@dataclass(frozen=True)
class Skipped:
    ids: list[int]
    who: str
    at: str
    redoes: int | None = None
    request: Request | None = None


@dataclass(frozen=True)
class Undone:
    action: int  # the number of a Labelled, Skipped or undoable Added event
    who: str
    at: str
    request: Request | None = None


@dataclass(frozen=True)
class Drawn:
    """A random sample for an audit, in the order drawn."""

    ids: list[int]
    rows: int  # it stands for the rows below this id
    replaced: int  # less the first so many of those that newer versions replaced
    among: int  # how many of those could be drawn: neither labelled, replaced nor drawn before
    who: str
    at: str


RowEvent = Added | Scanned | Flushed | Revised
Decision = Labelled | Skipped | Undone | Drawn
Event = RowEvent | Decision | Told

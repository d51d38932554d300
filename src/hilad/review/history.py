"""The answers given so far, latest first."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

from hilad.session import How, Session, Verdict
from hilad.verdicts import word

PAGE_SIZE = 50

Show = Literal["all", "anomaly", "nominal", "skip"]
T = TypeVar("T")

_TERM = re.compile(r"(?:rows?\s*#?|#)(\d+)(?!\S)|(\S+)")


@dataclass(frozen=True)
class Entry:
    id: int
    verdict: str  # anomaly, nominal or skip
    tag: str | None = None
    note: str | None = None
    who: str | None = None
    at: str | None = None
    other_notes: tuple[tuple[str, str], ...] = ()  # earlier reviewers' names and notes
    rows: int = field(default=1, compare=False)  # that this verdict covers, its own included
    earlier: tuple["Entry", ...] = field(default=(), compare=False)  # those it replaced, last first


@dataclass(frozen=True)
class Page(Generic[T]):
    total: int
    rows: list[T]
    columns: list[str] | None = None
    page_size: int = PAGE_SIZE


def _entry(given: Verdict) -> Entry:
    remarks = given.tag, given.note, given.who, given.at, given.other_notes
    return Entry(given.id, word(given.anomaly), *remarks)


def standing(session: Session, row: int) -> Entry | None:
    """A row's verdict, with how many rows it covers and the verdicts that it replaced."""
    if not (given := session.history(row)):
        return None
    return _full(session, given[-1], 1 + len(session.team.answered_with(row)))


def _full(session: Session, given: Verdict, rows: int) -> Entry:
    earlier = tuple(map(_entry, reversed(session.history(given.id)[:-1])))
    return replace(_entry(given), rows=rows, earlier=earlier)


def latest(session: Session, count: int, withheld: Collection[int] = ()) -> list[Entry]:
    """The head of the grouped `history`, without a look at all the rest."""
    rows, verdicts = dict[tuple[int, int], int](), session.verdicts
    conditions = set[int]()  # those met, whose rows may be very many
    for verdict in reversed(session.labels):
        if verdict.action in conditions:
            continue
        if verdict.how is How.CONDITION:
            conditions.add(verdict.action)
        if verdict.id not in withheld and verdict.answer not in rows:
            leads = verdicts[verdict.lead].answer == verdict.answer
            rows[verdict.answer] = verdict.lead if leads else verdict.id
        if len(rows) == count:
            break
    return [entry for row in rows.values() if (entry := standing(session, row))]


def history(
    session: Session,
    show: Show = "all",
    search: str = "",
    offset: int = 0,
    *,
    tag: str | None = None,
    grouped: bool = False,
    withheld: Collection[int] = (),
) -> Page[Entry]:
    """Labels or skipped rows. A changed verdict keeps its place.

    Args:
        search: words that must all be found: a row's id, or any part of a tag, a note or a name.
        tag: a whole tag.
        grouped: list an answer once, however many rows it covers. In a series it always is.
        withheld: rows to leave out.
    """
    terms, span = _TERM.findall(search.casefold()), slice(offset, offset + PAGE_SIZE)
    if show == "skip":
        skipped = [row for row in reversed(session.skipped) if _fits(terms, row) and tag is None]
        return Page(len(skipped), [Entry(row, "skip") for row in skipped[span]])
    every = [verdict for verdict in reversed(session.labels) if verdict.id not in withheld]
    sizes = Counter(verdict.answer for verdict in every)
    found = [
        v
        for v in every
        if show in ("all", word(v.anomaly))
        and tag in (None, v.tag)
        and (not terms or _fits(terms, v.id, v.tag, v.all_notes, v.who))
    ]
    if grouped or (session.held and session.episodes):
        shown: dict[tuple[int, int], Verdict] = {}
        for verdict in found:
            if verdict.answer not in shown or verdict.covered_by is None:
                shown[verdict.answer] = verdict
        found = list(shown.values())
    return Page(len(found), [_full(session, v, sizes[v.answer]) for v in found[span]])


@dataclass(frozen=True)
class Dispute:
    id: int
    rows: int
    verdicts: list[Entry]  # each reviewer's latest; the last stands


def disagreements(session: Session, offset: int = 0) -> Page[Dispute]:
    found = session.team.disagreements()
    shown = found[offset : offset + PAGE_SIZE]
    return Page(len(found), [Dispute(d.id, len(d.ids), [*map(_entry, d.verdicts)]) for d in shown])


def changes(session: Session, rows: Iterable[int]) -> list[Entry]:
    """What stands on rows that have changed, once for each answer. One with none has no `who`."""
    verdicts, first = session.verdicts, dict[object, int]()
    for row in rows:
        first.setdefault(verdicts[row].answer if row in verdicts else None, row)
    shown = list(first.values())[:PAGE_SIZE]
    return [standing(session, row) or Entry(row, "") for row in shown]


def _fits(terms: list[tuple[str, str]], row: int, *texts: str | None) -> bool:
    """Each term is a number written as `row 7`, or else a word."""
    text = "\n".join(filter(None, texts)).casefold()
    return all(
        str(row) in (number, plain) or (plain or f"row {number}") in text for number, plain in terms
    )

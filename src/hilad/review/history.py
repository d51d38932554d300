"""The answers given so far, latest first."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, Literal, TypeVar

from hilad.session import Session, Verdict
from hilad.verdicts import word

PAGE_SIZE = 50

Show = Literal["all", "anomaly", "nominal", "skip"]
T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    id: int
    verdict: str  # anomaly, nominal or skip
    tag: str | None = None
    note: str | None = None
    who: str | None = None
    at: str | None = None
    other_notes: tuple[tuple[str, str], ...] = ()  # earlier reviewers' names and notes
    rows: int = 1  # in its episode, of which a history lists only the row that was judged


@dataclass(frozen=True)
class Page(Generic[T]):
    total: int
    rows: list[T]
    columns: list[str] | None = None
    page_size: int = PAGE_SIZE


def _entry(given: Verdict, rows: int = 1) -> Entry:
    remarks = given.tag, given.note, given.who, given.at, given.other_notes
    return Entry(given.id, word(given.anomaly), *remarks, rows)


def standing(row: int, verdicts: Mapping[int, Verdict]) -> Entry | None:
    return _entry(verdicts[row]) if row in verdicts else None


def by_id(session: Session) -> dict[int, Verdict]:
    return {verdict.id: verdict for verdict in session.labels}


def history(session: Session, show: Show = "all", search: str = "", offset: int = 0) -> Page[Entry]:
    """Labels or skipped rows. A changed verdict keeps its place.

    `search` is a row's id, or any part of a tag, a note or a name.
    """
    wanted, span = search.strip().casefold(), slice(offset, offset + PAGE_SIZE)
    if show == "skip":
        skipped = [row for row in reversed(session.skipped) if wanted in ("", str(row))]
        return Page(len(skipped), [Entry(row, "skip") for row in skipped[span]])
    found, sizes = session.labels[::-1], Counter[tuple[int, int]]()
    if len(session.ids) and session.episodes:
        sizes.update((verdict.action, verdict.lead) for verdict in found)
        given = {(v.action, v.id) for v in found}
        found = [v for v in found if v.lead == v.id or (v.action, v.lead) not in given]
    if show != "all":
        found = [verdict for verdict in found if word(verdict.anomaly) == show]
    if wanted:
        texts = attrgetter("tag", "all_notes", "who")
        found = [
            verdict
            for verdict in found
            if wanted == str(verdict.id) or any(wanted in t.casefold() for t in texts(verdict) if t)
        ]
    return Page(len(found), [_entry(v, sizes.get((v.action, v.id), 1)) for v in found[span]])

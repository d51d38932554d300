"""The remarks on a session's rows, in the order in which they matter."""

from dataclasses import dataclass

from hilad.session import Session
from hilad.session.reports import KEPT


@dataclass(frozen=True)
class Notices:
    shown: list[str]
    total: int
    at_least: bool  # a session keeps only its latest, and these cannot be worked out again


def notices(session: Session) -> Notices:
    """A row that was left out matters more than a cell, which its column's count also tells of."""
    found = session.notices
    cut, whole = len(found) >= KEPT, len(session.ids) == session.arrived
    if cut and whole:
        found = list(dict.fromkeys([*session.table.notes, *found]))
    found.sort(key=lambda notice: notice.startswith("column "))
    return Notices(found[:KEPT], len(found), cut and not whole)

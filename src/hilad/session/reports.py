"""What `add` and `flush` tell their caller, and what a session remembers of that."""

from dataclasses import dataclass, field

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats
from hilad.drift import ColumnShift, DriftReport
from hilad.table import Table

KEPT = 100  # alerts, and notices


@archived()
@dataclass(frozen=True)
class WindowReport:
    ids: range
    drift: DriftReport
    table: Table = field(repr=False)
    scores: Floats | None = field(default=None, repr=False)  # on arrival; streams only
    notices: tuple[str, ...] = ()  # on how its rows differ from the earlier ones

    @property
    def drifted(self) -> bool:
        return self.drift.drifted

    @property
    def trees(self) -> tuple[int, ...]:
        """The trees that were replaced."""
        return self.drift.trees

    @property
    def columns(self) -> tuple[ColumnShift, ...]:
        """The columns that moved, most first."""
        return self.drift.columns

    def __str__(self) -> str:
        return str(self.drift)


@archived()
@dataclass
class Report:
    windows: list[WindowReport]  # one for each window closed
    notices: list[str]
    ids: range = range(0)  # of the rows added
    known: int = 0  # rows left out, as the session had them
    edited: int = 0  # rows added as a newer version of another
    alike: int = 0  # rows added although they equal a recent one, where that was looked for

    @classmethod
    def of(cls, windows: list[WindowReport]) -> "Report":
        return cls(windows, list(dict.fromkeys(text for w in windows for text in _notices(w))))

    def closing(self, closed: "Report") -> "Report":
        """With the windows that these rows closed."""
        self.windows, self.notices = closed.windows, closed.notices
        return self

    @property
    def drifted(self) -> bool:
        return any(window.drifted for window in self.windows)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.windows), *self.notices]) or "no window closed"


def _notices(report: WindowReport) -> list[str]:
    table, ids = report.table, report.ids
    notices = [*table.notes_from(ids.start), *report.notices]
    # The last row is the cheap test; nearly always it already differs.
    ends = table.take(np.array([0, len(table) - 1]))
    if len(table) > 1 and len(ends.copies(0)) and len(table.copies(0)) == len(table) - 1:
        where = f"rows {ids.start} to {ids.stop - 1}"
        notices.append(f"{where} are all equal in the columns learned from, so they score the same")
    return notices


def is_about_cells(notice: str) -> bool:
    """A row that was left out matters more than a cell, which its column's count also tells of."""
    return notice.startswith("column ")


@archived()
class News:
    """The latest alerts and notices, each with the number of the event that brought it."""

    def __init__(self) -> None:
        self.alerts: list[tuple[int, DriftReport]] = []
        self.notices: dict[str, int] = {}
        self.dropped = 0  # notices that gave way
        self._last_dropped = 0, 0  # the latest event that pushed any out, and how many of its own
        self.untold: dict[int, Report] = {}  # that a watch has yet to print, by their first window

    def note(self, number: int, report: Report) -> None:
        if report.windows and report.drifted:
            self.alerts += [(number, window.drift) for window in report.windows if window.drifted]
            del self.alerts[:-KEPT]
        for text in report.notices:
            self.notices.setdefault(text, number)
        if len(self.notices) > KEPT:
            gone = sorted(self.notices, key=is_about_cells, reverse=True)[:-KEPT]
            own = [self.notices.pop(text) for text in gone].count(number)
            self.dropped, self._last_dropped = self.dropped + len(gone), (number, own)

    def take_back(self, add: int) -> None:
        self.alerts = [entry for entry in self.alerts if entry[0] < add]
        self.notices = {text: at for text, at in self.notices.items() if at < add}
        if self._last_dropped[0] == add:
            self.dropped -= self._last_dropped[1]

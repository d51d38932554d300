"""What `add` and `flush` tell their caller."""

from dataclasses import dataclass, field

from hilad.compute import Floats
from hilad.drift import ColumnShift, DriftReport
from hilad.table import Table


@dataclass(frozen=True)
class WindowReport:
    ids: range
    drift: DriftReport
    table: Table = field(repr=False)
    scores: Floats | None = field(default=None, repr=False)  # on arrival; streams only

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


@dataclass(frozen=True)
class Report:
    windows: list[WindowReport]  # one for each window closed
    notices: list[str]

    @property
    def drifted(self) -> bool:
        return any(window.drifted for window in self.windows)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.windows), *self.notices]) or "no window closed"

"""The other rows of the same card, machine or account."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hilad.compute import Floats, Ints
from hilad.evidence import Evidence
from hilad.features.clock import Clock, find_clock
from hilad.review.cells import ListedRow, excerpt, leading, listed
from hilad.session import Verdict
from hilad.table import Kind, Table, arrow
from hilad.table.hashing import Hashes, key_hashes, text_hashes
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.schema import counted

ROWS_SHOWN = 7


@dataclass(frozen=True)
class Timeline:
    """The entity's rows nearest to one of them, which is among `rows`.

    Attributes:
        among: whether `all` rows were searched, or only those `held`. If `pending`, the others can
            be searched too, which takes a while.
    """

    column: str
    value: str | None
    total: int
    earlier: int  # rows left out before and after those shown
    later: int
    columns: list[str]
    rows: list[ListedRow]
    among: Literal["all", "held", "pending"] = "all"

    @property
    def extent(self) -> str:
        return counted(self.total, "row") + " among those held" * (self.among != "all")


class Entity(NamedTuple):
    """A column that ties rows together, and what puts them in order if their arrival does not."""

    column: str
    clock: Clock | None

    @classmethod
    def of(cls, held: Evidence, column: str) -> "Entity":
        return cls(column, held.derivers.context.clock or find_clock(held.table.given, None))

    def keys(self, table: Table) -> Hashes:
        """Equal for the rows of one entity, and 0 for a gap, which names none."""
        keys = key_hashes(table, [self.column])
        if len(long := self._too_long(table)):
            keys[long] = text_hashes(self._digits(table, long))
        return keys

    def name(self, cells: Table) -> str | None:
        long = self._too_long(cells)
        return excerpt(self._digits(cells, long)[0] if len(long) else cells.cell(0, self.column))

    def _too_long(self, table: Table) -> Ints:
        """Beside a gap such ids are held as floats, which no longer tell them apart."""
        if table.schema[self.column].kind is not Kind.NUMBER:
            return np.empty(0, np.int64)
        return np.flatnonzero(np.abs(table.numbers(self.column)) >= LARGEST_EXACT)

    def _digits(self, table: Table, positions: Ints) -> arrow.Cells:
        cells = table.rows.cells(table.schema.position(self.column))
        return arrow.whole(arrow.as_text(arrow.take(cells, positions)))

    def times(self, table: Table) -> Floats:
        return self.clock.times(table) if self.clock else np.zeros(len(table))

    def timeline(
        self,
        row: int,
        cells: Table,
        others: tuple[Ints, Floats],
        fetch: Callable[[Ints], Table],
        telling: Sequence[str],
        verdicts: Mapping[int, Verdict],
    ) -> Timeline:
        """`others` are the ids and times of the entity's rows, and `fetch` takes ascending ids."""
        ids, times = (values[others[0] != row] for values in others)
        ids, times = np.append(ids, row), np.append(times, self.times(cells))
        ids = ids[np.lexsort([ids, times])]
        own = int(np.flatnonzero(ids == row)[0])
        start = max(0, min(own - ROWS_SHOWN // 2, len(ids) - ROWS_SHOWN))
        shown = ids[start : start + ROWS_SHOWN]
        rest = np.sort(shown[shown != row])
        nearby = Table.concat([fetch(rest), cells]) if len(rest) else cells
        nearby = nearby.take(np.where(shown == row, len(rest), rest.searchsorted(shown)))
        first = list(dict.fromkeys([*(self.clock.sources if self.clock else ()), *telling]))
        names = leading(first, [*_varying(nearby), *cells.schema.names])
        names = [name for name in names if name != self.column]
        return Timeline(
            column=self.column,
            value=self.name(cells),
            total=len(ids),
            earlier=start,
            later=len(ids) - start - len(shown),
            columns=names,
            rows=listed(shown.tolist(), nearby, names, verdicts),
        )


class HeldRows:
    """Finds an entity's rows among those held. It holds for as long as they stay the same."""

    def __init__(self, held: Evidence, column: str) -> None:
        self._ids, self._table, self._entity = held.ids, held.table.given, Entity.of(held, column)
        self._keys = self._entity.keys(self._table)

    def timeline(
        self, row: int, cells: Table, telling: Sequence[str], verdicts: Mapping[int, Verdict]
    ) -> Timeline:
        """The row itself need not be held."""
        [key], ids, take = self._entity.keys(cells), self._ids, self._table.take
        same = np.flatnonzero(self._keys == key) if key else np.empty(0, np.int64)
        others = ids[same], self._entity.times(take(same))
        return self._entity.timeline(
            row, cells, others, lambda some: take(ids.searchsorted(some)), telling, verdicts
        )


def _varying(table: Table) -> list[str]:
    """What an entity's rows all share, such as its owner's age, tells nothing about one of them."""
    rows = [table.row(position) for position in range(len(table))]
    return [c.name for c in table.schema.learned if len({row[c.name] for row in rows}) > 1]

"""The other rows of the same card, machine or account."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hilad.compute import Ints
from hilad.evidence import Evidence
from hilad.features.clock import find_clock
from hilad.review.cells import ListedRow, excerpt, leading, listed
from hilad.session import Verdict
from hilad.table import Table

ROWS_SHOWN = 7


@dataclass(frozen=True)
class Timeline:
    """The entity's rows nearest to one of them, which is among `rows`."""

    column: str
    value: str | None
    total: int
    earlier: int  # rows left out before and after those shown
    later: int
    columns: list[str]
    rows: list[ListedRow]


def timeline(
    held: Evidence,
    column: str,
    row: int,
    cells: Table,
    telling: Sequence[str],
    verdicts: Mapping[int, Verdict],
) -> Timeline:
    """In order of time, or else of arrival. The row need not be held."""
    table, schema = held.table.given, cells.schema
    others = _same(table, column, cells)
    others = others[held.ids[others] != row]
    clock = held.derivers.context.clock or find_clock(table, None)
    ids = np.append(held.ids[others], row)
    times = [np.append(clock.times(table.take(others)), clock.times(cells))] if clock else []
    order = np.lexsort([ids, *times])
    own = int(np.flatnonzero(order == len(others))[0])
    start = max(0, min(own - ROWS_SHOWN // 2, len(order) - ROWS_SHOWN))
    shown = order[start : start + ROWS_SHOWN]
    before, after = others[order[start:own]], others[order[own + 1 : start + ROWS_SHOWN]]
    nearby = Table.concat([table.take(before), cells, table.take(after)])
    rest = [*_varying(nearby), *schema.names]
    first = [*(clock.sources if clock else ()), *telling]
    names = [name for name in leading(first, rest) if name != column]
    return Timeline(
        column=column,
        value=excerpt(cells.row(0)[column]),
        total=len(order),
        earlier=start,
        later=len(order) - start - len(shown),
        columns=names,
        rows=listed(ids[shown].tolist(), nearby, names, verdicts),
    )


def _varying(table: Table) -> list[str]:
    """What an entity's rows all share, such as its owner's age, tells nothing about one of them."""
    rows = [table.row(position) for position in range(len(table))]
    return [c.name for c in table.schema.learned if len({row[c.name] for row in rows}) > 1]


def _same(table: Table, column: str, cells: Table) -> Ints:
    """Positions of the rows with this row's value. A gap names no entity, so it matches none."""
    if table.schema[column].kind.numeric:
        return np.flatnonzero(table.numbers(column) == cells.numbers(column)[0])
    (codes, levels), (_, own) = table.categories(column), cells.categories(column)
    try:
        return np.flatnonzero(codes == levels.index(own[0]))
    except (IndexError, ValueError):  # a gap, or the last row of an entity that a stream let go
        return np.empty(0, np.int64)

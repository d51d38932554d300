"""One row that is to be explained, beside the census."""

from functools import cached_property
from typing import Any

import numpy as np

from hilad.compute import Bools, Floats, Ints, Singles
from hilad.evidence import Evidence
from hilad.explain.census import Census
from hilad.explain.scales import same
from hilad.table import Table


class Case:
    """`row` is a table of one, with the derived columns, since a stream may no longer hold it.

    Attributes:
        values: the row's, on the census's scales.
        position: among the rows held, if it is one.
    """

    def __init__(self, evidence: Evidence, row_id: int, row: Table) -> None:
        self.evidence, self.id, self.row = evidence, row_id, row
        self.census = Census.of(evidence)
        at = int(evidence.ids.searchsorted(row_id))
        self.position = at if row_id in evidence.ids[at : at + 1] else None
        held = self.position is not None
        self.features = (
            evidence.pool.features.take(np.array([at])) if held else evidence.encoder.encode(row)
        )
        table, rows = row, slice(1)
        if held and evidence.table is evidence.typical:  # its levels need no looking up
            table, rows = evidence.table, slice(at, at + 1)
        self.values: Floats = np.concatenate([s.read(table, rows) for s in self.census.scales])

    def cell(self, name: str) -> Any:
        return self.row.cell(0, name)

    @cached_property
    def distances(self) -> Singles:
        """To the searched rows."""
        return self.census.likeness.distances(self.features)

    @cached_property
    def ranks(self) -> tuple[Ints, Ints]:
        """For each column, how many searched values lie below the row's, and how many equal it."""
        values, own = self.census.values, self.values[:, None]
        return (values < own).sum(axis=1), (values == own).sum(axis=1)

    def sharing(self, place: int, positions: Ints) -> Bools:
        """Which of some rows held have the row's very value in a column."""
        scale, table = self.census.scales[place], self.evidence.table
        if scale.levels is None:
            return same(scale.read(table, positions), self.values[place])
        (codes, levels), (_, own) = (t.categories(scale.column.name) for t in (table, self.row))
        code = -1 if not own else levels.index(own[0]) if own[0] in levels else -2
        return np.asarray(codes[positions] == code)

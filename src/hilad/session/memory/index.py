"""Where in the log each row lies. Ids and positions part ways when an add is undone."""

from collections.abc import Iterable, Iterator

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints
from hilad.session.log import Log
from hilad.session.pieces import are_alike
from hilad.table import Rows, Schema, Table, apply_schema


@archived()
class RowIndex:
    def __init__(self) -> None:
        self._offsets = {0: 0}  # from each of these ids on, how far a position lies past its id

    @property
    def undone(self) -> int:
        """How many logged rows no longer count."""
        return max(self._offsets.values())

    def take_back(self, ids: range) -> None:
        """The last rows are undone, and the next will get their ids."""
        earlier = {first: offset for first, offset in self._offsets.items() if first < ids.start}
        self._offsets = earlier | {ids.start: self.undone + len(ids)}

    def read(self, log: Log, ids: range) -> Iterator[tuple[Ints, Rows]]:
        ends = [*self._offsets, ids.stop][1:]
        for (first, offset), end in zip(self._offsets.items(), ends, strict=True):
            start, stop = max(first, ids.start), min(end, ids.stop)
            for rows in log.rows(start + offset, stop - start) if start < stop else ():
                yield np.arange(start, start := start + len(rows)), rows


def typed_together(schema: Schema, pieces: Iterable[Rows]) -> Table:
    """Pieces are typed in as few goes as their spellings allow."""
    groups: list[list[Rows]] = []
    for rows in pieces:
        if not groups or not are_alike(groups[-1][0], rows):
            groups.append([])
        groups[-1].append(rows)
    return Table.concat([apply_schema(schema, Rows.concat(group)) for group in groups])

"""A feed of rows that can only be read all at once, such as a query's result.

Its cursors have a file's fields too, with no bytes, so that a session can keep both kinds together.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.errors import InputError
from hilad.io.feeds import Cursor, Delivery
from hilad.table import Rows, arrow

LATEST_TRIED = 4  # each cursor costs a pass over the rows
NO_BYTES = {"size": 0, "crc": None}


class Snapshot:
    """The rows as they are now. As in a file, those that it still begins with are known.

    Args:
        about: what else its cursors are to hold.
    """

    def __init__(self, name: str, source: str, rows: Rows, about: Mapping[str, Any]) -> None:
        self.name, self.source, self._rows, self._about = name, source, rows, about

    def resume(self, known: Iterable[Cursor]) -> Cursor | None:
        whole = [c for c in known if "checksum" in c and c["rows"] <= len(self._rows)]
        longest = sorted(whole[-LATEST_TRIED:], key=lambda cursor: -cursor["rows"])
        return next((c for c in longest if c["checksum"] == self._checksum(c["rows"])), None)

    def read(self, cursor: Cursor | None = None) -> Iterator[Delivery]:
        if not (count := len(self._rows)):
            raise InputError(f"{self.name} has no rows; give at least one")
        if (done := cursor["rows"] if cursor else 0) < count:
            where = {"path": self.source, "sheet": None, "lineage": ["snapshot"]} | NO_BYTES
            made = {**where, **self._about, "rows": count, "checksum": self._checksum(count)}
            yield Delivery(self._rows.slice(done), [], made)

    def _checksum(self, count: int) -> int:
        rows = self._rows.slice(0, count)
        return checksum(list(map(rows.cells, range(len(rows.names)))))


def checksum(columns: Sequence[arrow.Cells]) -> int:
    """Of cells in their order, however they are cut into chunks."""
    crc = 0
    for cells in columns:
        if pa.types.is_floating(cells.type):
            crc = zlib.crc32(np.ascontiguousarray(arrow.floats(cells)).data, crc)
            continue
        texts = arrow.as_text(cells)
        crc = zlib.crc32(arrow.to_numpy(pc.binary_length(texts), np.int32, -1).data, crc)
        for part in arrow.chunks(texts):
            crc = zlib.crc32(arrow.text_bytes(part), crc)
    return crc

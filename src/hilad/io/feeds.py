"""Whatever arrives in order: a file that may grow, a pipe, later a table with a rising column."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from hilad.table import Malformed, Rows

Cursor = Mapping[str, Any]
"""How far a feed has been read, as JSON. A session keeps it with the rows, and never looks in."""


class Delivery(NamedTuple):
    """Some rows, and where the next ones begin."""

    rows: Rows | None
    malformed: list[Malformed]
    cursor: Cursor | None  # None if the feed cannot be read twice
    # The last row before these was cut off in mid-line, and the first of these is the whole of it.
    mends_last: bool = False


class Feed(Protocol):
    """Reading from a delivery's cursor gives exactly the rows after that delivery."""

    name: str

    def resume(self, known: Iterable[Cursor]) -> Cursor | None:
        """Where to go on, given the cursors of all that was read before, under any name."""

    def read(self, cursor: Cursor | None = None) -> Iterator[Delivery]:
        """What follows the cursor, or everything, in batches of bounded size."""

"""Whatever arrives in order: a file that may grow, or a table with a rising column."""

from collections.abc import Iterable, Iterator, Mapping
from math import inf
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


def joined(deliveries: Iterable[Delivery]) -> Delivery:
    """Deliveries that followed one another, as one."""
    found = list(deliveries)
    parts = [delivery.rows for delivery in found if delivery.rows is not None]
    return Delivery(
        Rows.concat(parts) if parts else None,
        [line for delivery in found for line in delivery.malformed],
        found[-1].cursor if found else None,
        any(delivery.mends_last for delivery in found),
    )


def lineage(cursor: Cursor) -> list[int]:
    """What the cursors share that went on from one another. Those of format 1 name none."""
    return list(cursor.get("lineage") or (cursor["size"], cursor["crc"]))


def supersedes(new: Cursor, old: Cursor) -> bool:
    """Whether `new` went on from `old` in the same file, so that `old` should be dropped."""
    if new["path"] != old["path"] or new["sheet"] != old["sheet"] or lineage(new) != lineage(old):
        return False
    if "lineage" not in old:
        return True
    return (new["size"], new.get("rows", inf)) >= (old["size"], old.get("rows", inf))

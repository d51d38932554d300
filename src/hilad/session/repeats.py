"""Decide which arriving rows a session has already. It goes by what it is told, and never guesses.

An equal row may be the same record, or a second event just like the first, such as a double
payment, which can be the very anomaly sought. Only a key or the caller can tell which.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Ints
from hilad.errors import InputError
from hilad.session.memory import Memory
from hilad.session.records import Fingerprinter, earlier_versions, sieved
from hilad.table import Kind, Rows, Table
from hilad.table.hashing import keyless, twins
from hilad.table.schema import counted, listing, quoted, unknown_column

RECENT_ROWS = 65_536
ROWS_SHOWN, CELLS_SHOWN = 3, 4


class Repeats(Enum):
    """What becomes of rows that equal held ones, where there is no key."""

    TAKE = auto()
    COUNT = auto()  # take them, and count those that equal a recent row
    LEAVE_OUT = auto()
    REFUSE = auto()


class RepeatedRowsError(InputError):
    """Arriving rows equal held ones, and nobody has said whether they are the same records."""


class Sifted(NamedTuple):
    keep: Bools | None  # None for all
    replaces: list[int]
    alike: int = 0  # rows that are kept although they equal an earlier one


def by_key(memory: Memory, rows: Rows, key: Sequence[str], *, once: bool) -> Sifted:
    """Leave out a record that is as it last was. With `once`, each must be named just once."""
    table = memory.typed(rows)
    for name in key:
        if name not in table.schema:
            raise unknown_column(name, table.schema.names, " to take as the key")
    of = Fingerprinter(tuple(key), _telling(table), memory.first_schema)
    new = of(table)
    if once:
        _check_key(table, key, earlier_versions(new))
    ids, old = sieved(memory.fingerprints(of), new, slice(0, 1))
    prints = np.hstack([old, new])
    earlier = earlier_versions(prints)[len(ids) :]
    keep = (earlier < 0) | (prints[1:, earlier] != new[1:]).all(axis=0)
    ids = np.append(ids, memory.arrived + np.arange(np.count_nonzero(keep)))
    earlier = earlier_versions(np.hstack([old, new[:, keep]]))[old.shape[1] :]
    return Sifted(keep, ids[earlier[earlier >= 0]].tolist())


def _check_key(table: Table, key: Sequence[str], earlier: Ints) -> None:
    if len(gaps := np.flatnonzero(keyless(table, key))):
        raise InputError(
            f"the key {listing(key)} is empty in {counted(len(gaps), 'row')}, first in row "
            f"{gaps[0]} of the file; fill it in, or choose another --key"
        )
    if len(again := np.flatnonzero(earlier >= 0)):
        value = listing([str(table.row(again[0])[name]) for name in key])
        raise InputError(
            f"the key {listing(key)} names no single record: rows {earlier[again[0]]} and "
            f"{again[0]} of the file both have {value}; repeat --key to add a column to it"
        )


def by_cells(memory: Memory, rows: Rows, repeats: Repeats, own: Sequence[range]) -> Sifted:
    """`own` rows stand earlier in the same file, so a row that equals one of them is another."""
    if repeats is Repeats.TAKE or sum(map(len, own)) == memory.arrived:
        return Sifted(None, [])
    table = memory.typed(rows)
    of = Fingerprinter((), _telling(table), memory.first_schema)
    first = max(0, memory.arrived - RECENT_ROWS - len(rows)) if repeats is Repeats.COUNT else 0
    ids, old = sieved(memory.fingerprints(of, first), new := of(table), slice(1, 3))
    other = np.ones(len(ids), bool)
    for span in own:
        other &= (ids < span.start) | (ids >= span.stop)
    found = twins(new[1:], old[1:, other])
    equal = np.flatnonzero(found >= 0)
    if repeats is Repeats.REFUSE and len(equal):
        raise _refusal(table, equal, ids[other][found[equal]])
    if repeats is Repeats.LEAVE_OUT:
        return Sifted(found < 0, [])
    return Sifted(None, [], len(equal))


def _telling(table: Table) -> tuple[str, ...]:
    """Every column but one that only numbers a file's lines, as every file's does alike."""
    return tuple(name for name in table.schema.names if not _numbers_lines(table, name))


def _numbers_lines(table: Table, name: str) -> bool:
    if table.schema[name].kind is not Kind.ID or len(table) < 2:
        return False
    codes, levels = table.categories(name)
    if len(levels) < len(codes) or levels[0] not in ("0", "1"):
        return False
    return all(level == str(line) for line, level in enumerate(levels, int(levels[0])))


def _refusal(table: Table, equal: Ints, ids: Ints) -> RepeatedRowsError:
    def shown(position: int, row: int) -> str:
        cells = [str(cell) for cell in table.row(position).values() if cell is not None]
        return f"row {row} {quoted(', '.join(cells[:CELLS_SHOWN]))}"

    examples = ", ".join(map(shown, equal[:ROWS_SHOWN].tolist(), ids.tolist()))
    return RepeatedRowsError(
        f"{len(equal):,} of {counted(len(table), 'new row')} equal ones that the session has, such "
        f"as {examples}; nothing was added. Give --all if they happened again, --only-new if they "
        "are the same records, or --key COLUMN if a column names each record"
    )

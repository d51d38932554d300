"""Tell which of a file's rows a session has already.

An equal row may be the same record, or a second event just like the first, which can be the very
anomaly sought. So equal rows count as known only where the file plainly repeats what was read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hilad.compute import Bools
from hilad.session import Session
from hilad.table import Column, Kind, Rows, Table, apply_schema, infer_schema
from hilad.workflow.matching import Keys, paired, row_keys, telling_columns
from hilad.workflow.origins import Origin, file_origins

# Of the rows that occur once in one sample, chance puts at most 1/e just once in another.
MOST = 0.75
MANY = 20
RARE_REPEATS = 0.002  # the share of rows that have a copy


@dataclass(frozen=True)
class Difference:
    """A file's rows, set against those that a session has."""

    new: Rows
    known: int = 0  # left out
    edited: int = 0  # among the new: a known record with other values
    alike: int = 0  # among the new: equal to a held row, with no sign of being the same record


class _Keys(NamedTuple):
    cells: Keys
    ids: Keys
    telling: Keys  # the cells but for remarks: free text and ignored columns


def difference(session: Session, rows: Rows, file: Origin | None, sure: bool = False) -> Difference:
    """Split the rows of `file`. With `sure`, the caller vouches that equal rows are the same."""
    if not session.arrived or not len(rows):
        return Difference(rows)
    schema = session.schema if len(session.ids) else infer_schema(rows, session.settings.reading)
    table = apply_schema(schema, rows)
    origins = file_origins(session.origins)
    versions = [o for o in origins if file and (o.path, o.sheet) == (file.path, file.sheet)]
    columns = [c for c in schema.columns if c.learned or c.name in rows.names]
    # Every file numbers its lines alike, so those numbers name a record only within one file.
    cells = [c for c in columns if not _numbers_lines(table, c)]
    ids = [c for c in (columns if versions else cells) if c.kind is Kind.ID]
    telling = [c for c in telling_columns(schema, rows.names) if c in cells]

    def keys(piece: Table) -> _Keys:
        return _Keys(*(row_keys(piece, chosen) for chosen in (cells, ids, telling)))

    held = (
        [session.table]
        if session.settings.window is None
        else (apply_schema(schema, piece) for piece in session.arrivals())
    )
    new, old = keys(table), _Keys(*map(np.hstack, zip(*map(keys, held), strict=True)))
    equal, edited = paired(new.cells, old.cells), np.zeros(len(rows), bool)
    if file and any(map(file.has_the_bytes_of, origins)):
        known = equal
    elif ids and (named := _by_id(new, old)):
        known, edited = named
    elif sure:
        known = paired(np.vstack([new.cells, new.telling]), np.vstack([old.cells, old.telling]))
    else:
        own = _among(versions, old.cells.shape[1], session)
        known = _by_cells(new.cells, old.cells, equal, own)
    alike = int(equal.sum() - known.sum())
    fresh = rows.take(~known).noting(*rows.notes) if known.any() else rows
    return Difference(fresh, int(known.sum()), int(edited.sum()), max(alike, 0))


def _numbers_lines(table: Table, column: Column) -> bool:
    if column.kind is not Kind.ID:
        return False
    codes, levels = table.categories(column.name)
    texts = [*levels, ""]
    if (first := texts[codes[0]]) not in ("0", "1"):
        return False
    return all(texts[code] == str(line) for line, code in enumerate(codes.tolist(), int(first)))


def _among(origins: Sequence[Origin], held: int, session: Session) -> Bools:
    """Which held rows came from these. A stream with no file holds too few to tell them apart."""
    if held < session.arrived:
        return np.full(held, bool(origins))
    among = np.zeros(held, bool)
    for origin in origins:
        among[origin.first_id : origin.first_id + origin.rows] = True
    return among


def _by_id(new: _Keys, old: _Keys) -> tuple[Bools, Bools] | None:
    """The known and the edited rows, unless ids come back with other values, as a meter's does."""
    named = paired(new.ids, old.ids)
    known = paired(new.ids ^ new.cells, old.ids ^ old.cells)
    if not named.any() or known.sum() < MOST * named.sum():
        return None
    if _lone(new.ids).all():  # a record stays the same when only its remarks change
        known |= paired(new.ids ^ new.telling, old.ids ^ old.telling)
    return known, np.isin(new.ids[0], old.ids[0]) & ~known


def _by_cells(new: Keys, old: Keys, equal: Bools, own: Bools) -> Bools:
    """`own` marks the old rows that came from a file of this name."""
    lone = _lone(old)
    seldom_repeat = lone.mean() >= 1 - RARE_REPEATS
    if seldom_repeat:
        longest_run = np.diff(np.flatnonzero(np.r_[True, ~equal, True])).max() - 1
        if longest_run >= MANY or paired(new, old[:, own]).mean() >= 0.5:
            return equal
    for earlier, same_name in ((old, own.all()), (old[:, own], True)):
        if earlier.size and _is_version(new, earlier, bool(same_name)):
            return paired(new, earlier)
    seam = _seam(new, old, lone)
    telling = seldom_repeat or lone[len(lone) - seam :].sum() >= MANY
    return np.arange(len(equal)) < (seam if telling else 0)


def _seam(new: Keys, old: Keys, lone: Bools) -> int:
    """How many of the first new rows are the last old ones. A lone row shows where they meet."""
    for position in np.flatnonzero(np.isin(new[0], old[0, lone]))[:1]:
        seam = int(old.shape[1] - np.argmax(old[0] == new[0, position]) + position)
        if seam <= min(new.shape[1], old.shape[1]) and _in_step(new[:, :seam], old[:, -seam:]):
            return seam
    return 0


def _is_version(new: Keys, old: Keys, same_name: bool) -> bool:
    """Whether the new rows are the old ones, edited, appended to or sorted otherwise."""
    lone, count = _lone(old), old.shape[1]
    if lone.sum() >= MANY and paired(old[:, lone], new[:, _lone(new)]).mean() >= MOST:
        return True
    if new.shape[1] < count:
        return False
    varied = np.count_nonzero(np.diff(old[0])) >= MANY
    if (same_name or varied) and _in_step(new[:, :count], old):
        return True
    return same_name and new.shape[1] == count and bool(paired(new, old).all())


def _in_step(new: Keys, old: Keys) -> bool:
    return bool((new == old).any(axis=0).all())


def _lone(keys: Keys) -> Bools:
    _, kinds, counts = np.unique(keys[0], return_inverse=True, return_counts=True)
    lone: Bools = counts[kinds] == 1
    return lone

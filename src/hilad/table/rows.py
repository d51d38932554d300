"""Rows as they were given, before any column has a kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from hilad.compute import Floats, Ints
from hilad.errors import InputError, StorageError
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.schema import Schema, listing


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Named columns of cells that nobody can change.

    Attributes:
        data: an Arrow table or, where every cell is a float, one array of shape (columns, rows).
        positional: the source named no columns, so they are matched by position.
        notes: what the reader has to tell, such as skipped title rows.
    """

    names: tuple[str, ...]
    data: Any
    positional: bool = False
    notes: tuple[str, ...] = ()

    @property
    def block(self) -> Floats | None:
        return self.data if isinstance(self.data, np.ndarray) else None

    def __len__(self) -> int:
        return int(self.data.num_rows if self.block is None else self.data.shape[1])

    def __repr__(self) -> str:
        return f"<Rows: {len(self):,} of {listing(self.names)}>"

    def cells(self, position: int) -> Cells:
        """The column at a position, as an Arrow array."""
        if self.block is None:
            return self.data.column(position)
        return arrow.from_numpy(self.data[position])

    def to_arrow(self) -> pa.Table:
        if self.block is None:
            return self.data
        return pa.Table.from_arrays([arrow.from_numpy(c) for c in self.data], self.names)

    def noting(self, *notes: str) -> "Rows":
        return replace(self, notes=self.notes + notes) if notes else self

    def _holding(self, data: Any) -> "Rows":
        return Rows(self.names, data, self.positional)

    def slice(self, start: int, stop: int | None = None) -> "Rows":
        """A view, which keeps all of these rows alive: see `compact`."""
        span = range(len(self))[start:stop]
        if len(span) == len(self):
            return self
        if self.block is None:
            return self._holding(self.data.slice(span.start, len(span)))
        return self._holding(self.data[:, start:stop])

    def take(self, positions: ArrayLike) -> "Rows":
        chosen = as_positions(positions)
        if self.block is None:
            return self._holding(self.data.take(arrow.from_numpy(chosen)))
        return self._holding(self.data.take(chosen, axis=1))

    def compact(self) -> "Rows":
        """A copy that keeps no larger buffer alive."""
        return self.take(np.arange(len(self))).noting(*self.notes)

    @staticmethod
    def concat(parts: Sequence["Rows"]) -> "Rows":
        """One after another, by column name. A column that a part lacks has gaps there."""
        first = parts[0]
        if len(parts) == 1:
            return first
        notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
        names, parts = first.names, [part for part in parts if len(part)] or [first]
        if all(part.block is not None and part.names == names for part in parts):
            data = np.concatenate([part.data for part in parts], axis=1)
            return Rows(names, data, first.positional, notes)
        tables = [part.to_arrow() for part in parts]
        if parts[0].names == names and all(t.schema == tables[0].schema for t in tables):
            return Rows(names, pa.concat_tables(tables), first.positional, notes)
        names = tuple(dict.fromkeys([*names, *(name for part in parts for name in part.names)]))
        columns = [_joined([_column_or_gaps(table, name) for table in tables]) for name in names]
        return Rows(names, pa.Table.from_arrays(columns, names), first.positional, notes)

    def conform(self, like: "Rows | Schema") -> "Rows":
        """These rows with the columns of `like`, in its order."""
        names = like.names
        if self.names == names:
            return self
        needed = tuple(c.name for c in like.learned) if isinstance(like, Schema) else names
        if self.positional:
            return self._named(names, needed).conform(like)
        positions = {name: position for position, name in enumerate(self.names)}
        if missing := [name for name in needed if name not in positions]:
            raise InputError(
                f"these rows lack the column{'s' * (len(missing) > 1)} {listing(missing)} of the "
                f"first rows; they have {listing(self.names)}"
            )
        if self.block is not None and all(name in positions for name in names):
            data = self.data[[positions[name] for name in names]]
        else:
            table = self.to_arrow()
            data = pa.Table.from_arrays([_column_or_gaps(table, name) for name in names], names)
        rows, known = Rows(names, data, False, self.notes), set(names)
        if extra := [name for name in self.names if name not in known]:
            return rows.noting(f"left out, as the first rows had no such column: {listing(extra)}")
        return rows

    def _named(self, names: tuple[str, ...], needed: tuple[str, ...]) -> "Rows":
        for choice in (names, needed):
            if len(choice) == len(self.names):
                data = self.data.rename_columns(choice) if self.block is None else self.data
                return Rows(choice, data, False, self.notes)
        raise InputError(
            f"these rows have {len(self.names)} unnamed columns but the first rows had "
            f"{len(names)}; give {listing(names)} in that order, or name the columns"
        )

    def to_bytes(self) -> bytes:
        """An Arrow IPC stream, which any Arrow library can read."""
        table = self.to_arrow()
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return bytes(sink.getvalue())

    @staticmethod
    def from_bytes(stored: bytes) -> "Rows":
        try:
            table = pa.ipc.open_stream(stored).read_all()
            table.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise StorageError("the stored rows are damaged; restore a copy of the file") from error
        return Rows(tuple(table.column_names), table)


def as_positions(positions: ArrayLike) -> Ints:
    """Positions, from positions or from one boolean per row."""
    given = np.asarray(positions)
    return np.flatnonzero(given) if given.dtype == np.bool_ else given.astype(np.int64, copy=False)


def _column_or_gaps(table: pa.Table, name: str) -> Cells:
    position = table.schema.get_field_index(name)
    return table.column(position) if position >= 0 else pa.nulls(table.num_rows)


def _joined(parts: list[Cells]) -> Cells:
    """Parts of one column in a type that holds them all without loss: text, if no other does."""
    types = {part.type for part in parts if part.null_count < len(part)} or {parts[0].type}
    if len(types) == 1:
        common = types.pop()
    elif all(pa.types.is_integer(t) or pa.types.is_floating(t) for t in types):
        common = pa.int64() if all(map(pa.types.is_integer, types)) else pa.float64()
    else:
        common = pa.string()

    def cast(part: Cells, to: pa.DataType) -> Cells:
        if part.null_count == len(part):
            return pa.nulls(len(part), to)
        return arrow.as_text(part) if to == pa.string() else pc.cast(part, to)

    try:
        parts = [cast(part, common) for part in parts]
    except pa.ArrowInvalid:  # an integer that a float would round
        parts = [cast(part, pa.string()) for part in parts]
    return pa.chunked_array([c for part in parts for c in arrow.chunks(part)], parts[0].type)

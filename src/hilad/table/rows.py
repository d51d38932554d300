"""Rows as they were given, before any column has a kind."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from hilad.archive import archived
from hilad.compute import Floats, Ints
from hilad.errors import InputError, StorageError
from hilad.table import arrow, limits
from hilad.table.arrow import Cells
from hilad.table.schema import Schema, counted, listing

# Chunks shorter than this are joined, as each costs a call in every later step.
_SHORT_CHUNK = 8192
_KEPT_NOTES = 100
# Beside the kinds, a source may declare these: a category, id or text; and a frame's index.
WORDS, INDEX = "words", "index"
# Decimal marks and date orders, by their code. The first stands for the schema's own.
SPELLINGS = ("", ".", ",", "dmy", "mdy", "ymd")

Codes = NDArray[np.uint8]


def declaring(kind: str) -> dict[bytes, bytes] | None:
    """The metadata of a field whose source says what it holds."""
    return {b"hilad": kind.encode()} if kind else None


@archived()
@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Named columns of cells that nobody can change.

    Attributes:
        data: an Arrow table or, where every cell is a float, one array of shape (columns, rows).
        positional: the source named no columns, so they are matched by position.
        notes: what the reader has to tell, such as skipped title rows.
        delimiter: of the text file that the rows came from; a hint at its decimal mark.
        sparse: a column that is left out is gaps, as in JSON Lines or a log whose fields change.
        spellings: for a schema's columns that a file spelled otherwise, each row's place in
            `SPELLINGS`. By row, so that rows of several files can be joined and picked.
    """

    names: tuple[str, ...]
    data: Any
    positional: bool = False
    notes: tuple[str, ...] = ()
    delimiter: str = ""
    sparse: bool = False
    spellings: Mapping[str, Codes] = field(default_factory=dict)

    @staticmethod
    def from_arrow(table: pa.Table, positional: bool = False) -> "Rows":
        """Rows over a table that nobody else holds, with types as `frames.plain` leaves them."""
        names = tuple(table.schema.names)
        if not names or any(kind != pa.float64() for kind in table.schema.types):
            return Rows(names, table, positional)
        return Rows(names, arrow.float_block(table), positional)

    @property
    def block(self) -> Floats | None:
        return self.data if isinstance(self.data, np.ndarray) else None

    def __len__(self) -> int:
        data = self.data
        count: int = data.shape[1] if isinstance(data, np.ndarray) else data.num_rows
        return count

    def __repr__(self) -> str:
        return f"<Rows: {len(self):,} of {listing(self.names)}>"

    def cells(self, position: int) -> Cells:
        """The column at a position, as an Arrow array."""
        if self.block is None:
            return self.data.column(position)
        return arrow.from_numpy(self.data[position])

    def declared(self, position: int) -> str:
        """What the source says that a column holds, or "" if it does not."""
        about = self.data.field(position).metadata if self.block is None else None
        return str(about.get(b"hilad", b"").decode()) if about else ""

    def to_arrow(self) -> pa.Table:
        if self.block is None:
            return self.data
        return pa.Table.from_arrays([arrow.from_numpy(c) for c in self.data], self.names)

    def noting(self, *notes: str) -> "Rows":
        return replace(self, notes=self.notes + notes) if notes else self

    def spelled(self, spellings: Mapping[str, str]) -> "Rows":
        """These rows, with a decimal mark or date order of their own for some columns."""
        codes = {n: np.full(len(self), SPELLINGS.index(s), np.uint8) for n, s in spellings.items()}
        return replace(self, spellings=codes) if codes or self.spellings else self

    def _holding(self, data: Any, chosen: Any) -> "Rows":
        spellings = {name: codes[chosen] for name, codes in self.spellings.items()}
        return Rows(self.names, data, self.positional, (), self.delimiter, self.sparse, spellings)

    def slice(self, start: int, stop: int | None = None) -> "Rows":
        """A view, which keeps all of these rows alive, unlike `take`. Notes go with row 0."""
        span = range(len(self))[start:stop]
        if len(span) == len(self):
            return self
        if self.block is None:
            part = self._holding(self.data.slice(span.start, len(span)), np.s_[start:stop])
        else:
            part = self._holding(self.data[:, start:stop], np.s_[start:stop])
        return part.noting(*self.notes) if span and span.start == 0 else part

    def take(self, positions: ArrayLike) -> "Rows":
        """A copy of some rows. Notes go with row 0, so one window of a file carries them."""
        chosen = as_positions(positions)
        if self.block is None:
            part = self._holding(arrow.take(self.data, chosen), chosen)
        else:
            part = self._holding(self.data.take(chosen, axis=1), chosen)
        return part.noting(*self.notes) if self.notes and len(chosen) and chosen[0] == 0 else part

    @staticmethod
    def concat(parts: Sequence["Rows"]) -> "Rows":
        """One after another, by column name. A column that a part lacks has gaps there."""
        first = parts[0]
        if len(parts) == 1:
            return first
        notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))[-_KEPT_NOTES:]
        filled = [part for part in parts if len(part)] or [first]
        names = first.names
        if not (alike := all(part.names == names for part in parts)):
            names = tuple(dict.fromkeys(name for part in parts for name in part.names))
            present = sum(len(part) * len(part.names) - part._nulls() for part in parts)
            limits.check_fill(sum(map(len, parts)), len(names), present)
            alike = all(part.names == names for part in filled)
        blocks = [part.data for part in filled]
        if alike and set(map(type, blocks)) == {np.ndarray}:
            data = np.concatenate(blocks, axis=1)
        else:
            data = _stacked([part.to_arrow() for part in filled], names)
        spellings = {
            name: np.concatenate([p.spellings.get(name, np.zeros(len(p), np.uint8)) for p in parts])
            for name in dict.fromkeys(name for part in filled for name in part.spellings)
        }
        sparse = all(part.sparse for part in filled)
        return Rows(names, data, first.positional, notes, filled[0].delimiter, sparse, spellings)

    def _nulls(self) -> int:
        return sum(cells.null_count for cells in self.data.columns) if self.block is None else 0

    def conform(self, like: "Rows | Schema") -> "Rows":
        """These rows with the columns of `like`, in its order.

        Columns are matched by name, or by position if they have none. Only those that a schema
        does not need may be missing, unless the rows are sparse. Extra ones are left
        out, with a note.
        """
        names = like.names
        if self.names == names:
            return self
        needed = tuple(c.name for c in like.needed) if isinstance(like, Schema) else names
        own = self._by_position(names, needed) if self.positional else self.names_like(names)
        positions = {name: position for position, name in enumerate(own)}
        missing = [name for name in needed if name not in positions]
        # A log may lose some fields, but one that lacks most is another log.
        if missing and (not self.sparse or (self.delimiter and 2 * len(missing) > len(needed))):
            raise InputError(
                f"these rows lack {counted(len(missing), 'column')} of the first rows: "
                f"{listing(missing)}; add or rename to match (they have {listing(self.names)})"
            )
        rows, known = self._arranged(names, [positions.get(name) for name in names]), set(names)
        learned = like.learned if isinstance(like, Schema) and not self.sparse else ()
        if absent := [column.name for column in learned if column.name not in positions]:
            rows = rows.noting(f"these rows lack the text {listing(absent)}; read as gaps")
        if extra := [name for name in own if name not in known]:
            return rows.noting(f"left out {listing(extra)}: the first rows had no such column")
        return rows

    def _arranged(self, names: tuple[str, ...], positions: list[int | None]) -> "Rows":
        """The columns at these positions under new names, with gaps where there is none."""
        if None in positions:
            columns = [pa.nulls(len(self)) if at is None else self.cells(at) for at in positions]
            data = pa.Table.from_arrays(columns, names)
        elif self.block is None:
            data = self.data.select(positions).rename_columns(names)
        else:
            data = self.data if positions == [*range(len(self.names))] else self.data[positions]
        return Rows(names, data, False, self.notes, self.delimiter, self.sparse, self.spellings)

    def _by_position(self, names: tuple[str, ...], needed: tuple[str, ...]) -> tuple[str, ...]:
        for choice in (names, needed):
            if len(choice) == len(self.names):
                return choice
        raise InputError(
            f"these rows have {counted(len(self.names), 'unnamed column')} but the first rows "
            f"had {len(names):,}; give {listing(names)} in that order, or name the columns"
        )

    def names_like(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Own names, with `Claim Id` taken for `claim_id` if that is otherwise missing."""
        own, known = set(self.names), set(names)
        missing = {_folded(name): name for name in names if name not in own}
        return tuple(n if n in known else missing.pop(_folded(n), n) for n in self.names)

    def archive_state(self) -> bytes:
        return self.to_bytes()

    @staticmethod
    def from_archive_state(stored: bytes) -> "Rows":
        return Rows.from_bytes(stored)

    def to_bytes(self) -> bytes:
        """An uncompressed Arrow IPC stream, which any Arrow library can read."""
        about = {"positional": self.positional, "notes": self.notes, "delimiter": self.delimiter}
        if self.sparse:
            about["sparse"] = True
        if self.spellings:
            about["spellings"] = {name: _runs(codes) for name, codes in self.spellings.items()}
        table = self.to_arrow().replace_schema_metadata({"hilad": json.dumps(about)})
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(metadata_version=pa.ipc.MetadataVersion.V5)
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        return bytes(sink.getvalue().to_pybytes())

    @staticmethod
    def from_bytes(stored: bytes) -> "Rows":
        try:
            table = pa.ipc.open_stream(stored).read_all()
            table.validate()
            for at, cells in enumerate(table.columns):
                if (mended := arrow.valid(cells)) is not cells:  # format 1 stored cells unchecked
                    table = table.set_column(at, table.field(at).with_type(mended.type), mended)
            about = json.loads((table.schema.metadata or {}).get(b"hilad", "{}"))
            rows = Rows.from_arrow(table.replace_schema_metadata(), about.get("positional", False))
        except (pa.ArrowException, OSError, ValueError) as error:
            raise StorageError("the stored rows are damaged; restore a copy of the file") from error
        return replace(
            rows,
            notes=tuple(about.get("notes", ())),
            delimiter=about.get("delimiter", ""),
            sparse=about.get("sparse", False),
            spellings={name: _codes(runs) for name, runs in about.get("spellings", {}).items()},
        )


class Malformed(NamedTuple):
    """A line that is no row: its number from 1, its text and what is wrong with it."""

    number: int
    text: str
    reason: str


class Chunk(NamedTuple):
    """What some lines hold. `rows` is None if they hold none."""

    rows: Rows | None
    malformed: list[Malformed]


def _runs(codes: Codes) -> list[tuple[str, int]]:
    runs = np.split(codes, np.flatnonzero(np.diff(codes)) + 1)
    return [(SPELLINGS[run[0]], len(run)) for run in runs if len(run)]


def _codes(runs: list[tuple[str, int]]) -> Codes:
    codes = np.array([SPELLINGS.index(spelling) for spelling, _ in runs], np.uint8)
    return np.repeat(codes, np.array([length for _, length in runs], np.int64))


@lru_cache(maxsize=1024)
def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _stacked(tables: list[pa.Table], names: tuple[str, ...]) -> pa.Table:
    schema = tables[0].schema
    if tuple(schema.names) == names and all(table.schema == schema for table in tables):
        stacked = pa.concat_tables(tables)
    else:
        columns = [_joined([_column_or_gaps(table, name) for table in tables]) for name in names]
        about = {f.name: f.metadata for t in reversed(tables) for f in t.schema if f.metadata}
        typed = zip(names, columns, strict=True)
        fields = [pa.field(name, cells.type, metadata=about.get(name)) for name, cells in typed]
        stacked = pa.Table.from_arrays(columns, schema=pa.schema(fields))
    if names and stacked.column(0).num_chunks > 2 + len(stacked) // _SHORT_CHUNK:
        return stacked.combine_chunks()
    return stacked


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
        return arrow.among_texts(part) if to == pa.string() else pc.cast(part, to)

    try:
        parts = [cast(part, common) for part in parts]
    except pa.ArrowInvalid:  # an integer that a float would round
        parts = [cast(part, pa.string()) for part in parts]
    return pa.chunked_array([c for part in parts for c in arrow.chunks(part)], parts[0].type)

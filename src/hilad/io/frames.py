"""Snapshots of arrays and data frames, which later changes to those cannot touch."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hilad.compute import in_parallel
from hilad.errors import InputError
from hilad.io.values import distinct_names, from_records, from_values, named_columns
from hilad.table import arrow, limits
from hilad.table.arrow import Cells
from hilad.table.lists import LONG
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.rows import INDEX, Rows, declaring
from hilad.table.schema import Kind
from hilad.table.times import seconds_in

# A transposing copy goes in tiles that stay in the cache.
_TILE_ROWS, _TILE_COLUMNS, _TILE_CELLS = 512, 64, 16_384
_CELLS_PER_THREAD = 262_144
_PLAIN_NAMES = (
    "null bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 string "
    "date32 date64 time32[s] time64[us] timestamp[s]"
)
_PLAIN_TYPES = {pa.decimal128(1).id, *(pa.type_for_alias(n).id for n in _PLAIN_NAMES.split())}


@lru_cache(maxsize=8)
def array_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))


def from_array(array: NDArray[Any]) -> Rows:
    if array.dtype.names and array.ndim == 1:
        return from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(f"a table has rows and columns, not the shape {array.shape}; reshape it")
    limits.check_shape(*array.shape)
    names = array_names(array.shape[1])
    if isinstance(array, np.ma.MaskedArray):
        if array.dtype.kind == "f":
            array = array.filled(np.nan)
        else:
            array = np.array(array.tolist(), object).reshape(array.shape)  # None where masked
    if array.dtype.kind == "f" or (array.dtype.kind in "iu" and _fits_floats(array)):
        return Rows(names, _transposed(array), positional=True)
    return from_cells(names, [_from_vector(column) for column in array.T], positional=True)


def _from_floats(names: Iterable[str], array: NDArray[Any], positional: bool = False) -> Rows:
    limits.check_shape(*array.shape)
    distinct, notes = distinct_names(names)
    return Rows(tuple(distinct), _transposed(array), positional, tuple(notes))


def _are_floats(lists: Iterable[Iterable[Any]]) -> bool:
    return set(map(type, chain.from_iterable(lists))) == {float}


def _fits_floats(array: NDArray[Any]) -> bool:
    if array.itemsize < 8 or not array.size:
        return True
    return bool(array.min() > -LARGEST_EXACT and array.max() < LARGEST_EXACT)


def _transposed(array: NDArray[Any]) -> NDArray[np.float64]:
    if array.size <= _TILE_CELLS:
        return np.array(array.T, np.float64, order="C")
    rows, columns = array.shape
    block = np.empty((columns, rows))
    width = min(columns, _TILE_COLUMNS)
    height = _TILE_CELLS if array.flags.f_contiguous else max(_TILE_ROWS, _TILE_CELLS // width)
    corners = list(product(range(0, columns, width), range(0, rows, height)))

    def copy(first: int, last: int) -> None:
        for left, top in corners[first:last]:
            across, down = slice(left, left + width), slice(top, top + height)
            block[across, down] = array[down, across].T

    in_parallel(copy, len(corners), 1 + _CELLS_PER_THREAD // (width * min(rows, height)))
    return block


def _from_vector(vector: Any) -> Cells:
    """One column from a list, an array or a series."""
    if isinstance(vector, np.ndarray) and vector.ndim == 1 and not np.ma.isMaskedArray(vector):
        if vector.dtype.kind == "c":
            raise InputError("complex numbers have no order; give their parts as two columns")
        if vector.dtype.kind == "f" and vector.itemsize != 4:
            return arrow.from_numpy(vector.astype(np.float64))
        if vector.dtype.kind in "biuf":
            return arrow.from_numpy(vector.astype(vector.dtype.newbyteorder("=")))
        if vector.dtype.kind in "mM":
            unit = "ns" if np.datetime_data(vector.dtype)[0] == "ns" else "us"
            stamps = vector.astype(f"{vector.dtype.kind}8[{unit}]")
            return plain(arrow.from_numpy(stamps, np.isnat(stamps)))
    elif isinstance(vector, np.ndarray) and vector.ndim == 2 and not np.ma.isMaskedArray(vector):
        return from_values(list(vector))
    elif _is_pandas(vector):
        if isinstance(dtype := vector.dtype, np.dtype) and dtype.kind != "O":
            return _from_vector(vector.to_numpy())
        try:
            cells = pa.array(vector, from_pandas=True)
            # A period would be its ordinal, and an interval its ends.
            if not isinstance(getattr(cells.type, "value_type", cells.type), pa.BaseExtensionType):
                return _own(plain(cells))
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            pass  # values of mixed types
    elif _holds_objects(vector):
        return from_values(vector.to_list())
    elif hasattr(vector, "__arrow_c_stream__") or isinstance(vector, pa.Array):
        return _own(plain(vector if isinstance(vector, pa.Array) else pa.chunked_array(vector)))
    return from_values(vector.tolist() if hasattr(vector, "tolist") else list(vector))


def _is_pandas(source: object) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "to_numpy")


def from_columns(columns: Mapping[Any, Any]) -> Rows:
    vectors = list(columns.values())
    if any(isinstance(vector, str) or not hasattr(vector, "__len__") for vector in vectors):
        raise InputError("a dict must map names to whole columns; put a single row in a list")
    if vectors and all(isinstance(vector, Mapping) for vector in vectors):  # cells by row label
        labels = dict.fromkeys(label for vector in vectors for label in vector)
        vectors = [[vector.get(label) for label in labels] for vector in vectors]
    if len(set(map(len, vectors))) > 1 or any(isinstance(vector, Mapping) for vector in vectors):
        raise InputError("the columns differ in length or type; fill the short ones with None")
    lists = all(type(vector) is list for vector in vectors)
    if lists and _are_floats(vector[:1] for vector in vectors) and _are_floats(vectors):
        return _from_floats(map(str, columns), np.array(vectors).T)
    return _from_vectors(list(map(str, columns)), vectors)


def from_dicts(records: Sequence[dict[Any, Any]]) -> Rows:
    """A column for each key of any record."""
    keys = list(records[0])
    if _are_floats(map(dict.values, records[:1])) and all(list(r) == keys for r in records):
        values = [list(record.values()) for record in records]
        if _are_floats(values):
            return _from_floats(map(str, keys), np.array(values))
    table = from_records(records)
    return from_cells(table.schema.names, table.columns)


def _from_vectors(names: list[str], vectors: list[Any], positional: bool = False) -> Rows:
    columns: list[tuple[str, Cells]] = []
    categorical = []
    for name, vector in zip(names, vectors, strict=True):
        dtype = getattr(vector, "dtype", None)
        if getattr(dtype, "ordered", None) is False:
            categorical.append(len(columns))
        if isinstance(vector, list | tuple) or getattr(dtype, "type", None) is np.object_:
            columns += named_columns(name, list(vector))
        else:
            columns.append((name, _from_vector(vector)))
    return from_cells([n for n, _ in columns], [c for _, c in columns], positional, categorical)


def from_frame(frame: Any) -> Rows | None:
    """A pandas, Polars or Arrow frame or series; None for anything else."""
    if hasattr(type(frame), "iloc") and hasattr(type(frame), "npartitions"):  # Dask
        frame = frame.compute()
    if _is_pandas(frame):
        return _from_pandas(frame.to_frame() if frame.ndim == 1 else frame)
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    if _holds_objects(frame):
        series = frame.get_columns() if hasattr(frame, "get_columns") else [frame]
        return _from_polars(series)
    if isinstance(frame, pa.RecordBatch):
        frame = pa.Table.from_batches([frame])
    if isinstance(frame, pa.Table):
        return from_arrow(frame, shared=True)
    if not (hasattr(frame, "__arrow_c_stream__") or isinstance(frame, pa.Array)):
        return None
    cells = frame if isinstance(frame, pa.Array) else pa.chunked_array(frame)
    if pa.types.is_struct(cells.type):
        table = pa.Table.from_arrays(cells.flatten(), [field.name for field in cells.type])
        return from_arrow(table, shared=True)
    name = getattr(frame, "name", "")
    return from_cells([name or "x0"], [_own(plain(cells))], positional=not name)


def _holds_objects(frame: Any) -> bool:
    """Polars gives Arrow the addresses of Python objects in place of their values."""
    if not type(frame).__module__.startswith("polars."):
        return False
    return "Object" in map(str, getattr(frame, "dtypes", [getattr(frame, "dtype", None)]))


def _from_polars(series: list[Any]) -> Rows:
    columns: list[tuple[str, Cells]] = []
    for one in series:
        if _holds_objects(one):
            columns += named_columns(one.name, one.to_list())
        else:
            columns.append((one.name, pa.chunked_array(one)))
    table = pa.Table.from_arrays([cells for _, cells in columns], [name for name, _ in columns])
    return from_arrow(table, shared=True)


def _from_pandas(frame: Any) -> Rows:
    limits.check_shape(*frame.shape)
    labels = frame.columns.tolist()
    positional = labels == list(range(len(labels)))
    names = [
        ".".join(filter(None, map(str, n))) if isinstance(n, tuple) else str(n) for n in labels
    ]
    if all(dtype == np.float64 for dtype in frame.dtypes.tolist()):
        rows = _from_floats(names, frame.to_numpy(), positional)
    else:
        rows = _from_vectors(names, [series for _, series in frame.items()], positional)
    if frame.index.dtype.kind not in "iu" or frame.index.name is not None:
        return rows.noting("the frame's index is left out; reset_index() makes it a column")
    return rows


def from_arrow(table: pa.Table, shared: bool = False) -> Rows:
    """An Arrow table. A `shared` one may lie in memory that somebody else can write to."""
    index = _index_names(table.schema)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    limits.check_shape(table.num_rows, table.num_columns)
    columns = [plain(cells) for cells in table.columns]
    if shared and any(cells.type != pa.float64() for cells in columns):  # floats alone are copied
        columns = list(map(_own, columns))
    kinds = enumerate(table.schema.types)
    categorical = [at for at, kind in kinds if pa.types.is_dictionary(kind) and not kind.ordered]
    return from_cells(table.schema.names, columns, categorical=categorical, index=index)


def _index_names(schema: pa.Schema) -> list[Any]:
    """The columns that pandas or Dask saved an index in."""
    try:
        return list(schema.pandas_metadata["index_columns"])
    except (TypeError, KeyError, ValueError):
        return []


def from_cells(
    names: Sequence[str],
    columns: list[Cells],
    positional: bool = False,
    categorical: Sequence[int] = (),
    index: Sequence[str] = (),
) -> Rows:
    """`categorical` holds the positions of the columns that their frame held as categories."""
    names, notes = distinct_names(names)
    table = pa.Table.from_arrays(columns, names)
    declared = {at: INDEX for at, name in enumerate(names) if name in index}
    declared |= {at: Kind.CATEGORY for at in categorical if pa.types.is_integer(columns[at].type)}
    for at, kind in declared.items():
        table = table.set_column(at, table.field(at).with_metadata(declaring(kind)), columns[at])
    limits.check_cells(table)
    return Rows.from_arrow(table, positional).noting(*notes)


def _own(cells: Cells) -> Cells:
    """A copy, unless it is text: only numbers and times can be views of a NumPy array."""
    parts = arrow.chunks(cells)
    return cells if arrow.is_text(cells) or not parts else pa.concat_arrays(parts)


def plain(cells: Cells) -> Cells:
    """Cells in one of the few Arrow types that every release will read."""
    kind, types = cells.type, pa.types
    if kind.id in _PLAIN_TYPES:
        return arrow.valid(cells)
    if types.is_dictionary(kind):
        parts = [plain(part.dictionary).take(part.indices) for part in arrow.chunks(cells)]
        return pa.chunked_array(parts) if parts else pa.nulls(0)
    if types.is_large_string(kind) or types.is_string_view(kind):
        return arrow.valid(pc.cast(cells, pa.string()))
    if types.is_float16(kind):
        return pc.cast(cells, pa.float32())
    if types.is_duration(kind):
        return arrow.from_numpy(seconds_in(cells))
    if (numbers := _number_lists(cells)) is not None:
        return numbers
    if (texts := _times_as_text(kind)) != kind:
        cells = pc.cast(cells, texts)
    return from_values(cells.to_pylist())


def _times_as_text(kind: pa.DataType) -> pa.DataType:
    """A nested type with text for its times, as Python's hold neither nanoseconds nor all years."""
    types = pa.types
    if types.is_map(kind):
        return pa.map_(_times_as_text(kind.key_type), _times_as_text(kind.item_type))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        inner = _times_as_text(kind.value_type)
        return kind if inner == kind.value_type else pa.large_list(inner)
    if types.is_struct(kind):
        return pa.struct([field.with_type(_times_as_text(field.type)) for field in kind])
    is_time = types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind)
    return pa.string() if is_time or kind == pa.duration("ns") else kind


def _number_lists(cells: Cells) -> Cells | None:
    """Long lists of numbers stay numbers: as text they would take far more time and room."""
    kind, types = cells.type, pa.types
    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return None
    if not (types.is_floating(kind.value_type) or types.is_integer(kind.value_type)):
        return None
    cells.validate(full=True)
    parts = [
        arrow.from_lists(
            plain(part.flatten()), arrow.list_sizes(part), arrow.flags(pc.is_null(part))
        )
        for part in arrow.chunks(cells)
    ]
    count = sum(len(part.values) for part in parts)
    long = count and count >= LONG * (len(cells) - cells.null_count)
    return pa.chunked_array(parts) if long else None

"""Between Arrow and NumPy by buffers. Arrow's own converters import pandas, which takes a second."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells = Any  # an Arrow array, chunked or not


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def from_numpy(values: NDArray[Any], gaps: NDArray[np.bool_] | None = None) -> Cells:
    """Numbers, booleans or times as an Arrow array that shares their memory where it can."""
    valid = _bits(~gaps) if gaps is not None and gaps.any() else None
    if values.dtype == np.bool_:
        data = _bits(values)
    else:
        data = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def from_texts(texts: Sequence[str | None]) -> Cells:
    encoded = [text.encode(errors="replace") if text else b"" for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    valid = _bits(np.array([text is not None for text in texts], np.bool_))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def chunks(cells: Cells) -> list[Cells]:
    return cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]


def whole(cells: Cells) -> Cells:
    """One array, copied only if it was in several chunks."""
    parts = chunks(cells)
    if len(parts) == 1:
        return parts[0]
    return pa.concat_arrays(parts) if parts else pa.nulls(0, cells.type)


def flags(cells: Cells) -> NDArray[np.bool_]:
    """Arrow booleans, with false for null."""
    return to_numpy(pc.cast(cells, pa.uint8()), np.uint8, 0).view(np.bool_)


def to_numpy(cells: Cells, dtype: Any, gap: float) -> NDArray[Any]:
    """Cells that are laid out as `dtype`, with `gap` for null. May share their memory."""
    parts = [
        np.frombuffer(part.buffers()[1], dtype, part.offset + len(part))[part.offset :]
        for part in chunks(cells)
        if len(part)
    ]
    if len(parts) == 1 and not cells.null_count:
        return parts[0]
    values = np.concatenate(parts) if parts else np.empty(0, dtype)
    if cells.null_count:
        values[flags(pc.is_null(cells))] = gap
    return values


def is_text(cells: Cells) -> bool:
    return bool(cells.type == pa.string())


def as_text(cells: Cells) -> Cells:
    """Any cells as text that reads back to the same values. NaN becomes null."""
    if pa.types.is_floating(cells.type):
        numbers = to_numpy(pc.cast(cells, pa.float64()), np.float64, np.nan)
        cells = pc.if_else(from_numpy(np.isnan(numbers)), pa.nulls(1, cells.type)[0], cells)
    return pc.cast(cells, pa.string())


def encode(cells: Cells) -> tuple[NDArray[np.int32], Cells]:
    """Codes, with -1 for null, and the distinct values in order of first appearance."""
    coded = chunks(pc.dictionary_encode(cells))
    if not coded:
        return np.empty(0, np.int32), pa.nulls(0, cells.type)
    codes = pa.chunked_array([part.indices for part in coded])
    return to_numpy(codes, np.int32, -1), coded[-1].dictionary

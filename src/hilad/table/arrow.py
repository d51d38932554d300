"""Between Arrow and NumPy by buffers. Arrow's own converters import pandas, which is slow."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells = Any  # an Arrow array, chunked or not

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second
_BATCH_CELLS = 1 << 20

_type_of = cache(pa.from_numpy_dtype)


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def from_numpy(values: NDArray[Any], gaps: NDArray[np.bool_] | None = None) -> Cells:
    """Numbers, booleans or times as an Arrow array that shares their memory where it can."""
    valid = _bits(~gaps) if gaps is not None and gaps.any() else None
    if values.dtype.kind == "b":
        data = _bits(values)
    else:
        cells = np.ascontiguousarray(values)  # NumPy gives no buffer of times
        data = pa.py_buffer(cells.view(np.int64) if cells.dtype.kind in "mM" else cells)
    return pa.Array.from_buffers(_type_of(values.dtype), len(values), [valid, data])


def from_texts(texts: Sequence[str | None]) -> Cells:
    valid = None
    if None in texts:
        valid = _bits(np.array([text is not None for text in texts], np.bool_))
    parts: Any = [text or "" for text in texts] if valid else texts
    joined = "".join(parts)
    if not joined.isascii():
        parts = [part.encode(errors="replace") for part in parts]
    if len(data := joined.encode(errors="replace")) >= 2**31:
        raise pa.ArrowInvalid("the texts of one column are too large")
    sizes = np.fromiter(chain([0], map(len, parts)), np.int32, len(parts) + 1)
    offsets = pa.py_buffer(np.add.accumulate(sizes, out=sizes))
    return pa.Array.from_buffers(pa.string(), len(parts), [valid, offsets, pa.py_buffer(data)])


def text_scalar(text: str) -> pa.Scalar:
    return from_texts([text])[0]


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


def is_list(cells: Cells) -> bool:
    return bool(pa.types.is_list(cells.type))


def from_lists(values: Cells, sizes: NDArray[np.int64], gaps: NDArray[np.bool_]) -> Cells:
    """Lists of these sizes, which are 0 for the gaps."""
    offsets = np.append(0, np.cumsum(sizes)).astype(np.int32)
    buffers = [_bits(~gaps) if gaps.any() else None, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(values.type), len(sizes), buffers, children=[values])


def valid(cells: Cells) -> Cells:
    """Cells that keep Arrow's rules, which some writers do not. Raises if they are past mending."""
    try:
        cells.validate(full=True)
        return cells
    except pa.ArrowInvalid:
        cells.validate()
    mended = pa.chunked_array([_mended(part) for part in chunks(cells)])
    mended.validate(full=True)
    return mended


def _mended(part: Cells) -> Cells:
    kind = part.type
    if is_text(part):
        raw = part.view(pa.binary())
        raw.validate(full=True)
        return from_texts(
            [b if b is None else b.decode(errors="backslashreplace") for b in raw.to_pylist()]
        )
    if pa.types.is_date64(kind):  # with a time of day
        return part.view(pa.timestamp("ms"))
    if pa.types.is_time(kind):  # 24:00:00 is midnight
        ticks = to_numpy(part, f"i{kind.bit_width // 8}", 0) % (86_400 * TICKS[kind.unit])
        return from_numpy(ticks, flags(pc.is_null(part))).view(kind)
    if pa.types.is_decimal128(kind):  # with more digits than its type allows
        return part.view(pa.decimal128(38, kind.scale))
    return part


def text_bytes(part: Cells) -> memoryview:
    """The texts of one chunk, end to end."""
    _, offsets, data = part.buffers()
    if not len(part) or data is None:
        return memoryview(b"")
    edges = np.frombuffer(offsets, np.int32, part.offset + len(part) + 1)
    return memoryview(data)[edges[part.offset] : edges[-1]]


def utf8(texts: Cells) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """A copy of one chunk's texts end to end, and the edges between them, for a kernel."""
    if not len(texts):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    edges = np.frombuffer(texts.buffers()[1], np.int32, texts.offset + len(texts) + 1)
    edges = edges[texts.offset :]
    return np.array(text_bytes(texts), np.uint8), edges.astype(np.int64) - edges[0]


def mentions(cells: Cells, pieces: bytes | tuple[bytes, ...]) -> bool:
    """Whether the texts hold one of these characters or words. Far quicker than by cell."""
    texts = (bytes(text_bytes(part)) for part in chunks(cells))
    return any(piece in text for text in texts for piece in pieces)


def text_sizes(texts: Cells) -> NDArray[np.int32]:
    """In bytes, with 0 for null."""
    return to_numpy(pc.binary_length(texts), np.int32, 0)


def list_sizes(lists: Cells) -> NDArray[np.int64]:
    """With 0 for null."""
    return to_numpy(pc.cast(pc.list_value_length(lists), pa.int64()), np.int64, 0)


def without_empty(texts: Cells) -> Cells:
    """Null in place of each empty text."""
    return only(texts, text_sizes(texts) > 0)


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(cells, pattern))


def only(cells: Cells, keep: NDArray[np.bool_]) -> Cells:
    """The cells, with null wherever `keep` is false."""
    return cells if keep.all() else pc.if_else(from_numpy(keep), cells, pa.nulls(1, cells.type)[0])


def rewritten(cells: Cells, pattern: str, rewrite: Callable[[str], str]) -> Cells:
    """Texts, with those that match the pattern rewritten. Each distinct one is, once."""
    if not (chosen := matches(cells, pattern)).any():
        return cells
    mask = from_numpy(chosen)
    codes, distinct = encode(cells.filter(mask))
    texts = from_texts(list(map(rewrite, distinct.to_pylist()))).take(from_numpy(codes))
    return pc.replace_with_mask(whole(cells), mask, texts)


def floats(cells: Cells) -> NDArray[np.float64]:
    """Numbers or plainly written numbers, with NaN for null."""
    return to_numpy(pc.cast(cells, pa.float64(), safe=False), np.float64, np.nan)


def float_block(table: pa.Table) -> NDArray[np.float64]:
    """(columns, rows) of a table of float64 and int64, with NaN for null, in one call a chunk."""
    block, start = np.empty((table.num_columns, table.num_rows)), 0
    for batch in table.to_batches(1 + _BATCH_CELLS // table.num_columns):
        if rows := batch.num_rows:
            tensor = batch.to_tensor(null_to_nan=True, row_major=False)
            block[:, start : (start := start + rows)] = tensor.to_numpy().T
    return block


def as_text(cells: Cells) -> Cells:
    """Any cells as text that reads back to the same values. NaN becomes null."""
    if is_text(cells):
        return cells
    if is_list(cells):
        parts = [_lists_as_text(part) for part in chunks(cells)]
        return parts[0] if len(parts) == 1 else pa.chunked_array(parts, pa.string())
    if pa.types.is_floating(cells.type):
        cells = only(cells, ~np.isnan(floats(cells)))
    zone = "Z" if getattr(cells.type, "tz", None) else ""
    if zone:
        cells = pc.cast(cells, pa.timestamp(cells.type.unit))
    texts = pc.cast(cells, pa.string())
    if pa.types.is_timestamp(cells.type) or pa.types.is_time(cells.type):
        return pc.replace_substring_regex(texts, r"(\.0+)?$", zone)
    return texts


def _lists_as_text(part: Cells) -> Cells:
    numbers = pc.fill_null(as_text(part.flatten()), text_scalar("null"))
    lists = from_lists(numbers, list_sizes(part), flags(pc.is_null(part)))
    inner = pc.binary_join(lists, text_scalar(", "))
    return pc.binary_join_element_wise(text_scalar("["), inner, text_scalar("]"), text_scalar(""))


def among_texts(cells: Cells) -> Cells:
    """`as_text` for cells that join typed text, where 1.234 could be taken for a thousand."""
    texts = as_text(cells)
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        return pc.replace_substring_regex(texts, r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\10")
    return texts


def encode(cells: Cells) -> tuple[NDArray[np.int32], Cells]:
    """Codes, with -1 for null, and the distinct values in order of first appearance."""
    coded = chunks(pc.dictionary_encode(as_text(cells) if is_list(cells) else cells))
    if not coded:
        return np.empty(0, np.int32), pa.nulls(0, cells.type)
    codes = pa.chunked_array([part.indices for part in coded])
    return to_numpy(codes, np.int32, -1), coded[-1].dictionary


def code_counts(codes: NDArray[np.integer[Any]], distinct: int) -> NDArray[np.int64]:
    """How many cells have each code, leaving out the -1 of a gap."""
    return np.bincount(codes + 1, minlength=distinct + 1)[1:]


def take(data: Any, positions: NDArray[np.int64]) -> Any:
    """Rows of a table or column, chunk by chunk: Arrow's own `take` first joins all the chunks."""
    pieces = data.to_batches() if isinstance(data, pa.Table) else chunks(data)
    if len(pieces) < 2 or len(positions) * 4 > len(data):
        return data.take(from_numpy(positions))
    order = np.argsort(positions, kind="stable")
    rising = positions[order]
    starts = np.cumsum([0, *map(len, pieces)])
    if len(rising) and not 0 <= rising[0] <= rising[-1] < len(data):
        raise IndexError("row position out of range")
    cuts = np.searchsorted(rising, starts)
    taken = [
        piece.take(from_numpy(rising[cuts[i] : cuts[i + 1]] - starts[i]))
        for i, piece in enumerate(pieces)
        if cuts[i] < cuts[i + 1] or i == 0
    ]
    join = pa.Table.from_batches if isinstance(data, pa.Table) else pa.chunked_array
    return join(taken).take(from_numpy(np.argsort(order)))


def sample(data: Any, size: int) -> Any:
    """Rows from all over a table or column, the same ones each time, at no fixed period."""
    if len(data) <= size:
        return data
    edges = np.arange(size + 1) * len(data) // size
    return take(data, np.random.default_rng(0).integers(edges[:-1], edges[1:]))

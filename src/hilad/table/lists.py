"""Cells that are lists of numbers, held as Arrow lists or written as in `[0.5, -1e-3]`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Bools, Ints, Singles, in_parallel
from hilad.table import arrow, words
from hilad.table.arrow import Cells
from hilad.table.schema import Column, Kind, counted

STUDIED = 200
LONG = 8  # from this length on, lists are kept as numbers, and are vectors even if they repeat
AGREEING = 0.8  # of the lists: so many have one length, or else the column is ragged
_BLOCK_ROWS = 2048
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


class Lists(NamedTuple):
    """Row `i` has the numbers from `edges[i]` to `edges[i + 1]`. They count only if it is `good`.

    A row that is neither good nor a gap is a stray.
    """

    numbers: Singles
    edges: Ints
    good: Bools
    gaps: Bools

    def matrix(self, rows: Ints, length: int) -> Singles:
        """(rows, length), of good rows in a column of that length."""
        if not len(rows):
            return np.empty((0, length), np.float32)
        return np.lib.stride_tricks.sliding_window_view(self.numbers, length)[self.edges[rows]]

    def equal(self, row: int, among: Ints) -> Ints:
        """Those of some rows that have the same list as one, or like it have none."""
        among = among[self.good[among] == self.good[row]]
        if self.good[row]:
            own = self.numbers[self.edges[row] : self.edges[row + 1]]
            among = among[self.edges[among + 1] - self.edges[among] == len(own)]
            among = among[self.numbers[self.edges[among]] == own[0]]
            among = among[(self.matrix(among, len(own)) == own).all(axis=1)]
        return np.asarray(among)


def read_lists(cells: Cells, length: int = 0) -> Lists:
    """A good list has finite numbers only, and has this length unless it is 0."""
    blocks = [
        part[start : start + _BLOCK_ROWS]
        for part in arrow.chunks(cells)
        for start in range(0, len(part), _BLOCK_ROWS)
    ]
    empty = np.empty(0, np.float32), np.empty(0, np.int64), np.empty(0, bool), np.empty(0, bool)
    found = [empty] * (len(blocks) + 1)

    def read(first: int, last: int) -> None:
        found[first:last] = map(_read, blocks[first:last])

    in_parallel(read, len(blocks), 1)
    numbers, sizes, good, gaps = map(np.concatenate, zip(*found, strict=True))
    good &= sizes == length if length else sizes > 0
    return Lists(numbers, np.append(0, np.cumsum(sizes)), good, gaps)


def _read(cells: Cells) -> tuple[Singles, Ints, Bools, Bools]:
    if arrow.is_list(cells):
        unread = np.zeros(len(cells), bool)
    else:
        cells = _parsed(texts := arrow.as_text(cells))
        unread = arrow.flags(pc.is_null(cells)) & ~words.gaps(texts)
        unread[unread] = ~arrow.matches(texts.filter(arrow.from_numpy(unread)), r"^\s*\[\s*\]\s*$")
    sizes = arrow.list_sizes(cells)
    numbers = arrow.to_numpy(pc.cast(cells.flatten(), pa.float32(), safe=False), np.float32, np.nan)
    good = np.ones(len(cells), bool)
    good[np.cumsum(sizes).searchsorted(np.flatnonzero(~np.isfinite(numbers)), "right")] = False
    return numbers, sizes, good, (sizes == 0) & ~unread


def _parsed(texts: Cells) -> Cells:
    """Null where a cell is no list of numbers. NumPy's spaces may stand for the commas."""
    inner = pc.ascii_trim(pc.replace_substring(texts, ",", " "), "[] \t\r\n")
    texts = pc.ascii_trim_whitespace(texts)
    listed = arrow.flags(pc.and_(pc.starts_with(texts, "["), pc.ends_with(texts, "]")))
    listed = listed & (arrow.text_sizes(inner) > 0)
    kind = pa.list_(pa.float64())
    try:
        return pc.cast(pc.ascii_split_whitespace(arrow.only(inner, listed)), kind)
    except pa.ArrowInvalid:  # the pattern is too slow to try first
        parts = pc.ascii_split_whitespace(arrow.only(inner, listed))
        numeric = arrow.matches(parts.flatten(), f"^{_NUMBER}$")
        sizes = np.cumsum(arrow.list_sizes(parts))
        listed[sizes.searchsorted(np.flatnonzero(~numeric), "right")] = False
        return pc.cast(pc.ascii_split_whitespace(arrow.only(inner, listed)), kind)


def as_vector(name: str, sample: Cells, given: bool) -> Column | None:
    """The column, if the cells of a sample without gaps are lists that measure something."""
    sample = arrow.sample(sample, STUDIED)
    native = arrow.is_list(sample)
    if not (given or native or arrow.matches(sample, r"^\s*\[").mean() > 0.5):
        return None
    lists = read_lists(sample)
    sizes = np.diff(lists.edges)[lists.good]
    if not (given or native):
        if len(sizes) <= AGREEING * np.count_nonzero(~lists.gaps):
            return None
        if sizes.mean() < LONG and len(arrow.encode(sample)[1]) <= len(sample) / 2:
            return None  # such as sets of tags
    counts = np.bincount(sizes, minlength=1)
    if counts.max() <= AGREEING * len(sizes):
        why = "lists of numbers that differ in length, so their lengths, means and ranges count"
        return Column(name, Kind.VECTOR, why=why)
    length = int(counts.argmax())
    return Column(name, Kind.VECTOR, length=length, why=f"lists of {counted(length, 'number')}")

"""Tell totals and footers from rows: by their words, and by the sums of the rows above."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hilad.compute import Bools
from hilad.io.layout import Record, filled, is_value
from hilad.table import arrow
from hilad.table.numbers import read_numbers, spelled
from hilad.table.schema import Column, Kind
from hilad.table.words import is_gap

Earlier = Callable[[], Iterable[pa.Table]]  # reads the rows before the batch at hand once more

_RECENT_ROWS, _RECENT_CELLS = 1000, 50_000
# A label has a few words, where a sentence may merely begin or end with this one.
_TOTAL = r"^ *(grand |sub-? ?)?totals?\b\S*( +\S+){0,4} *$|^ *(\S+ +){0,4}\S*\b(sub)?totals?:? *$"
_SUM = re.compile(rf"{_TOTAL}|^(sum|summe|gesamt\w*|totaal|totale|somme|suma)\.?:?$", re.I)
_MEAN = re.compile(r"^(average|avg|mean)\.?:?$", re.I)
_STATISTIC = re.compile(r"^(median|min|minimum|max|maximum|count|std)\.?:?$", re.I)
_FOOTER = re.compile(
    r"```|[#*©] |\(?\d+ (rows?|records?)\b|(source|notes?):|page \d|end of |"
    r"(report |file )?(generated|exported|printed|downloaded|copyright)[ :]",
    re.I,
)
# A bank statement ends with these, as in `Closing balance` or `Anfangssaldo`.
_BALANCE = re.compile(r"\b(balance|solde|kontostand)\b|saldo\b", re.I)
# Of a total as it is shown, which may be rounded.
_TOLERANCE = 1e-4


class _Reading(NamedTuple):
    """One way to read a column's numbers."""

    position: int
    mark: str
    unit: str

    def summary(self, table: pa.Table) -> "_Summary":
        terms = np.empty(len(table))
        column = Column("", Kind.NUMBER, decimal=self.mark, unit=self.unit)
        read_numbers(table.column(self.position), column, terms)
        terms = terms[np.isfinite(terms)]
        low, high = terms.min(initial=np.inf), terms.max(initial=-np.inf)
        with np.errstate(over="ignore", invalid="ignore"):
            return _Summary(float(terms.sum()), len(terms), int(np.count_nonzero(terms)), low, high)


class _Summary(NamedTuple):
    total: float = 0.0
    terms: int = 0
    nonzero: int = 0
    low: float = np.inf
    high: float = -np.inf

    def joined(self, other: "_Summary") -> "_Summary":
        counts = self.total + other.total, self.terms + other.terms, self.nonzero + other.nonzero
        return _Summary(*counts, min(self.low, other.low), max(self.high, other.high))

    @property
    def varies(self) -> bool:
        return bool(self.low < self.high)


class Above:
    """The rows of earlier batches, as far as a total has to be checked against them.

    Summing every column would double the cost of reading. So only the last rows are kept, and the
    file is read again if a row looks like a total. Sums that were needed once are kept up to date.
    """

    def __init__(self, complete: bool = True) -> None:
        self._recent: list[pa.Table] = []
        self._complete = complete  # no row came before the recent ones
        self._sums: dict[_Reading, _Summary] = {}

    def add(self, table: pa.Table) -> None:
        self._sums = {r: so_far.joined(r.summary(table)) for r, so_far in self._sums.items()}
        rows = pa.concat_tables([*self._recent, table])
        count = min(len(rows), _RECENT_ROWS, 1 + _RECENT_CELLS // max(1, rows.num_columns))
        self._complete &= count == len(rows)
        self._recent = [arrow.take(rows, np.arange(len(rows) - count, len(rows))).combine_chunks()]

    def is_summed_up_by(self, record: Record, batch: pa.Table, earlier: Earlier) -> bool:
        """A row with a label needs one sum or mean, and one without needs nothing but sums.

        Only a column that varies is proof: any row holds the mean of a constant.
        """
        label = _label(record)
        called_sum, called_mean = _SUM.search(label), _MEAN.search(label)
        if called_sum or called_mean:
            cells = _numbers(record)
            sums = self._summaries([r for cell in cells for r in cell], batch, earlier)
            claims = ((sums(reading), value) for cell in cells for reading, value in cell.items())
            return any(_bears_out(*claim, bool(called_sum)) for claim in claims)
        if _STATISTIC.search(label) or (is_value(record[0]) and all(record)):
            return False
        cells = _numbers(["", *record[1:]])  # the first may count the rows
        if not self._complete:
            near = pa.concat_tables([*self._recent, batch])[-_RECENT_ROWS:]
            if not all(any(_is_beyond(r.summary(near), x) for r, x in c.items()) for c in cells):
                return False
        sums = self._summaries([r for cell in cells for r in cell], batch, earlier)
        # In a short table, one number may be the sum of the others by chance.
        fewest = 10 if record[0] and sum(map(is_value, record[1:])) < 2 else 3
        proofs = []
        for cell in cells:
            claims = ((sums(reading), value) for reading, value in cell.items())
            right = [
                s for s, x in claims if s.nonzero >= fewest and np.isclose(s.total, x, 1e-6, 0)
            ]
            if not right:
                return False
            proofs += right
        return any(summary.varies for summary in proofs)

    def _summaries(
        self, readings: list[_Reading], batch: pa.Table, earlier: Earlier
    ) -> Callable[[_Reading], _Summary]:
        """Of all the rows above, the `batch` among them, and made only as they are asked for."""
        if self._complete:
            rows = pa.concat_tables([*self._recent, batch])
            return lambda reading: reading.summary(rows)
        if new := {reading: _Summary() for reading in readings if reading not in self._sums}:
            for table in earlier():
                new = {r: so_far.joined(r.summary(table)) for r, so_far in new.items()}
            self._sums |= new
        return lambda reading: self._sums[reading].joined(reading.summary(batch))


def _numbers(record: Record) -> list[dict[_Reading, float]]:
    """For each number but 0 in a row, its value under each decimal mark."""
    return [
        {_Reading(position, mark, number.unit): value for mark, value in number.values.items()}
        for position, number in enumerate(map(spelled, record))
        if number and all(number.values.values())
    ]


def _is_beyond(summary: _Summary, value: float) -> bool:
    return not summary.low <= value <= summary.high


def _bears_out(summary: _Summary, value: float, called_sum: bool) -> bool:
    if not summary.varies:
        return False
    # With subtotals above, everything is counted twice.
    if called_sum and np.isclose([summary.total, summary.total / 2], value, _TOLERANCE, 0).any():
        return True
    # Years or other values far from 0 all lie close to their mean, so the range sets the scale too.
    error = abs(summary.total / summary.terms - value)
    return error <= _TOLERANCE * min(abs(value), 10 * (summary.high - summary.low))


def _label(record: Record) -> str:
    return next((cell for cell in record if cell and not is_value(cell)), "")


def is_labelled(record: Record) -> bool:
    return any(words.search(_label(record)) for words in (_SUM, _MEAN, _STATISTIC))


def is_lone(record: Record) -> bool:
    return filled(record) == 1 < len(record) - 1


def is_footer(record: Record, out_of_place: bool) -> bool:
    """`out_of_place`: it stands below a blank line or a footer, or where values belong."""
    first = record[0]
    if is_gap(first) or is_value(first):
        return False
    if _FOOTER.match(first) or (out_of_place and _BALANCE.search(first)):
        return filled(record) * 2 <= len(record)
    prose = len(first.split()) > (1 if out_of_place else 5)
    return filled(record) == 1 and (prose or is_labelled(record))


def called_totals(body: pa.Table) -> Bools:
    """The rows that one of the first two columns calls a total."""
    found = np.zeros(len(body), np.bool_)
    for cells in map(body.column, range(min(2, body.num_columns))):
        if arrow.is_text(cells) and arrow.mentions(cells, (b"otal", b"OTAL")):
            found |= arrow.matches(cells, f"(?i){_TOTAL}")
    return found

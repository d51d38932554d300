"""Tell a table's rows from what surrounds them in a file made for people, and say what is left out.

The first rows give the `Layout`: titles, names, units and margins. A `Sieve` then takes blank rows,
repeated headers, totals and footers out of each batch.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Bools, Ints
from hilad.errors import InputError
from hilad.io.formulas import unguarded
from hilad.io.frames import array_names
from hilad.io.values import distinct_names
from hilad.table import arrow, limits
from hilad.table.arrow import Cells
from hilad.table.numbers import read_numbers, spelled
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, counted, listing, quoted
from hilad.table.words import is_gap

Record = list[str]
Earlier = Callable[[], Iterable[pa.Table]]  # reads the rows before the batch at hand once more

HEAD_ROWS = 200
TITLE_ROWS = 50
FILLED_UP = "kept {rows} with too few cells, read as gaps at the end"
# Round a name in a repeated header. Joined files each bring their byte-order mark.
_PADDING = ' \t\xa0\ufeff"'
_ALIKE_ROWS = 8
_EDGE_ROWS = 12
_RECENT_ROWS, _RECENT_CELLS = 1000, 50_000
_PLACES_SHOWN = 5
# Loose on purpose: it only tells a number or date from a name.
_VALUE = re.compile(r"\W{0,3}\d[\d\W]*([eET][\d\W]+Z?)?|-?inf|\d+\W\w{3}\W\d+[\d\W]*")
_RULE = re.compile(r"[-=+:]{6,}")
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


class Layout(NamedTuple):
    """What the first rows tell.

    Attributes:
        header: the names as they are written, if there are any.
        skipped: how many records come before the data.
        margins: the columns that have no name, and no cell so far.
        starts_with_values: the first of the other columns holds numbers or dates.
    """

    header: Record | None
    skipped: int
    width: int
    margins: list[int]
    starts_with_values: bool
    notes: list[str]


def is_value(cell: str) -> bool:
    return len(cell) < 400 and bool(_VALUE.fullmatch(cell.strip()))


def filled(record: Record) -> int:
    return sum(1 for cell in record if cell.strip())


def usual_width(records: list[Record]) -> tuple[int, float]:
    """The commonest number of cells in a record, and the share of records that have it."""
    widths = Counter(len(record) for record in records if any(map(str.strip, record)))
    width = max(widths, key=lambda w: (widths[w], w), default=0)
    return width, widths[width] / max(1, widths.total())


def _value_columns(records: list[Record]) -> list[int]:
    """The columns that hold numbers or dates in the last of these records."""
    last = [record for record in records[len(records) // 2 :] if any(record)][-7:]
    found = []
    for position in range(max(map(len, last), default=0)):
        cells = [r[position] for r in last if position < len(r) and not is_gap(r[position])]
        if sum(map(is_value, cells)) * 2 > len(cells):
            found.append(position)
    return found


def data_has_begun(records: list[Record]) -> bool:
    """Whether a stream's first records show that the header is not still to come.

    They do if a row of values follows a full first one, or once most of them are alike.
    """
    rows = [record for record in records if filled(record)]
    if len(rows) == 2:
        first, second = rows
        # Export details come as pairs such as "Date,2024-01-31", which look like rows at first.
        valued = any(map(is_value, second if len(second) > 2 else second[:1]))
        return valued and filled(first) == len(first) <= len(second) < 2 * len(first)
    run = rows[-max(_ALIKE_ROWS, len(rows) // 2 + 1) :]
    alike = len(run) >= _ALIKE_ROWS and len(set(map(len, run))) == 1
    return alike and filled(run[0]) * 2 > len(run[0])


def find_layout(records: list[Record], header_row: int | None) -> Layout:
    limits.check_shape(0, max(map(len, records)))
    header, skipped, notes = _find_header(records, header_row)
    below = [(at, record) for at, record in enumerate(records) if at >= skipped and filled(record)]
    if header:
        header = [name.strip() for name in unguarded(arrow.from_texts(header)).to_pylist()]
        header = _with_row_names(header, [record for _, record in below], notes)
    width = len(header) if header else max(map(len, records[skipped:]))
    unnamed = (p for p in range(width) if not (header and header[p]))
    margins = [p for p in unnamed if not any(filled(record[p : p + 1]) for _, record in below)]
    if not header:  # columns go by position, so only the last can be left out
        margins = [p for later, p in enumerate(reversed(margins)) if p == width - 1 - later][::-1]
    used = sorted(set(range(width)).difference(margins))
    top = [_cells(record, used) for _, record in below[:_EDGE_ROWS]]
    if header and len(used) > 1 and len(top) > 2:
        ruled = _RULE.fullmatch("".join(top[0]))
        if ruled or _is_units(top):
            what = "a ruled line" if ruled else f"a row of units: {_quoted_cells(top[0])}"
            skipped = below[0][0] + 1
            notes.append(f"skipped {what} (row {skipped} of the file)")
    return Layout(header, skipped, width, margins, 0 in _value_columns(top), notes)


def _find_header(
    records: list[Record], header_row: int | None
) -> tuple[Record | None, int, list[str]]:
    """The names, the number of records before the data, and notes."""
    if header_row == 0:
        return None, 0, []
    if header_row is not None:
        if header_row > len(records) or not filled(records[header_row - 1]):
            raise InputError(f"row {header_row} is empty; give another --header-row")
        return records[header_row - 1], header_row, []
    values = _value_columns(records)
    at = _header_position(records, values)
    titles = [cell.strip() for record in records[:at] for cell in record if cell.strip()]
    notes = (
        [f"skipped {counted(at, 'row')} above the table: {listing(titles, 3)}"] if titles else []
    )
    if _is_data(records[at], records[at + 1 :], values):
        note = (
            "the first row holds values, so columns are called x0, x1, …; if not, set --header-row"
        )
        return None, at, [*notes, note]
    return records[at], at + 1, notes


def _cells(record: Record, positions: list[int]) -> Record:
    return [record[p].strip() if p < len(record) else "" for p in positions]


def _header_position(records: list[Record], values: list[int]) -> int:
    """The first row that is mostly filled, unless a fuller one names the columns of values."""
    top = records[:TITLE_ROWS]
    # An index column has no name.
    counts = [filled(r) + (len(r) > 1 and not r[0] and all(r[1:])) for r in top]
    full = min(max(counts), usual_width(records)[0])

    def mostly_filled(at: int) -> bool:
        commented = top[at][:1] and top[at][0].startswith(("# ", "```")) and counts[at] < full
        return counts[at] * 2 > full and not commented

    best = next(filter(mostly_filled, range(len(top))), 0)
    for at in range(best, len(top) if values else 0):
        cells = _cells(top[at], values)
        if at > best and min(counts[at - 1 : at + 1]) >= full and any(map(is_value, cells)):
            break  # the data has begun
        names = not any(is_gap(cell) or is_value(cell) for cell in cells)
        after_preamble = at > best and not counts[at - 1] and top[at] != top[best]
        if names and counts[at] + after_preamble > counts[best]:
            best = at
    return best


def _is_data(record: Record, below: list[Record], values: list[int]) -> bool:
    cells = [cell for cell in _cells(record, values) if not is_gap(cell)]
    if not cells or not all(map(is_value, cells)):
        return False
    others = [(p, c) for p, c in enumerate(record) if not is_gap(c) and not is_value(c)]
    if len(cells) > 1 and all(cell.isdecimal() for cell in cells):
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        if steps == {1} and (int(cells[0]) in (0, bool(others)) or 1800 < int(cells[0]) < 2200):
            return False  # numbered columns, or years
    if not others or any(r[p : p + 1] == [cell] for p, cell in others for r in below):
        return True
    raise InputError(
        f"cannot tell whether the row with {quoted(others[0][1])} and {quoted(cells[0])} names the "
        "columns; give its number with --header-row, or --header-row 0 if there is no header"
    )


def _with_row_names(header: Record, below: list[Record], notes: list[str]) -> Record:
    """R writes row names below no header cell at all, so every row is one cell longer."""
    if below and all(len(record) == len(header) + 1 for record in below):
        if not any(record[-1].strip() for record in below):
            return [*header, ""]
        labels = [record[0] for record in below]
        counting = labels == [str(number + 1) for number in range(len(below))]
        if (counting and len(below) > 1) or (
            len(set(labels)) == len(below) > 2 and not any(map(is_value, labels))
        ):
            notes.append("the header is one cell short, so the first column has no name")
            return ["", *header]
    return header


def _is_units(top: list[Record]) -> bool:
    """Whether the first row has words above the numbers, and nothing above anything else."""
    first = [cell.strip() for cell in top[0]]
    if any(map(is_value, first)):
        return False
    values = set(_value_columns(top[1:]))
    named = [p for p, cell in enumerate(first) if not is_gap(cell)]
    return (
        len(values) > 1 and bool(named) and all(p in values or first[p][0] in "[(" for p in named)
    )


class Sifted(NamedTuple):
    """The rows of a batch, their positions in it, and those of records with too few cells.

    The batch's records from `stop` on are no rows if the file ends with them. If it goes on, they
    must come again with the next batch.
    """

    rows: Rows
    kept: Ints
    too_short: Ints
    stop: int


class Sieve:
    """Takes the batches below a header, in order.

    Args:
        first_line: the number of the first line below the header.
        fills: a row with too few cells is kept.
        keeps_totals: the last rows are rows like any other.
    """

    def __init__(self, layout: Layout, first_line: int, fills: bool, keeps_totals: bool) -> None:
        self._layout, self._first_line = layout, first_line
        self._fills, self._keeps_totals = fills, keeps_totals
        self._used = sorted(set(range(layout.width)).difference(layout.margins))
        names, self._notes = list(array_names(layout.width)), list(layout.notes)
        if layout.header:
            names, renamed = distinct_names(layout.header[p] for p in self._used + layout.margins)
            self._notes += renamed
        self._names = names
        self._above = _Above()

    def resume(self) -> None:
        """Go on below rows that were read before."""
        self._notes, self._above = [], _Above(complete=False)

    def sift(
        self, body: pa.Table, lines: Ints, short: Bools, last: bool, earlier: Earlier | None
    ) -> Sifted:
        """`lines` has each record's number, and `short` marks those that were filled up.

        A stream has no `earlier`. It has no last rows either, and no notes on blank ones.
        """
        header, table = self._layout.header, body.select(self._used)
        blank, repeats = self._blank_and_repeated(body, table)
        found = np.flatnonzero(~(blank | repeats))
        is_row = ~(blank | repeats) & (self._fills | ~short)
        stop, going, doubtful = len(body), found[:0], _called_totals(table)
        notes, self._notes = self._notes, []
        if earlier:
            edge = found[-_EDGE_ROWS:]
            edge = edge[(lines[edge] > self._first_line + 1) & (len(self._used) > 1)]
            records = _records(table, edge)
            if not self._keeps_totals:
                going = edge[self._end_of_data(table, is_row, blank, edge, records, earlier) :]
            staying = found[: len(found) - len(going)]
            stop = int(staying[-1]) + 1 if len(staying) else 0
            notes += note_on("skipped {blank}", lines[:stop][blank[:stop]])
            notes += note_on("skipped the repeated header", lines[:stop][repeats[:stop]])
            for position, record in zip(going[::-1], records[::-1], strict=False):
                what = f"a total or footer: {_quoted_cells(record)}"
                notes += [f"skipped {what} (row {lines[position]} of the file)"] * last
            if last and records and (_is_labelled(records[-1]) or _is_lone(records[-1])):
                doubtful[edge[-1]] = True
        too_short = found[(found < stop) & ~is_row[found]]
        is_row[stop:] = False
        if not self._keeps_totals:
            doubt = "kept {rows} that may be a total or footer; if so, remove it"
            notes += note_on(doubt, lines[doubtful & is_row])
        notes += note_on(FILLED_UP, lines[short & is_row])
        rows = _filtered(body, is_row)
        if earlier:
            self._above.add(rows.select(self._used))
        named = Rows.from_arrow(self._named(rows), positional=not header).noting(*notes)
        return Sifted(named, np.flatnonzero(is_row), too_short, stop)

    def _blank_and_repeated(self, body: pa.Table, table: pa.Table) -> tuple[Bools, Bools]:
        names = [self._layout.header[p] for p in self._used] if self._layout.header else []
        none = np.zeros(len(body), np.bool_)
        if len(body) < _EDGE_ROWS and self._used:  # as from a live stream, where each call counts
            cells, first = table.column(0).to_pylist(), [n.strip(_PADDING) for n in names[:1]]
            if all(
                cell and str(cell).strip().strip(_PADDING) not in ("", *first) for cell in cells
            ):
                return none, none
        blank = _rows_where(body, lambda _, cells: _empty(cells))
        if len(names) < 2:
            return blank, none
        return blank, _rows_where(table, lambda at, cells: _is_name(cells, names[at]))

    def _named(self, body: pa.Table) -> pa.Table:
        """A margin that has cells after all comes last, so that no other column moves."""
        columns = dict(zip(self._names, map(body.column, self._used), strict=False))
        for name, position in zip(self._names[len(columns) :], self._layout.margins, strict=True):
            if not (empty := _empty(body.column(position))).all():
                columns[name] = arrow.only(body.column(position), ~empty)
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def _end_of_data(
        self,
        table: pa.Table,
        is_row: Bools,
        blank: Bools,
        edge: Ints,
        records: list[Record],
        earlier: Earlier,
    ) -> int:
        """How many of the last `records`, which lie at `edge`, are no totals or footers."""
        footers: list[bool] = []
        for position, record in zip(edge, records, strict=True):
            apart = any(footers[-1:]) or bool(position and blank[position - 1])
            footers.append(_is_footer(record, apart or self._layout.starts_with_values))
        start = end = len(records)
        while start and (footers[start - 1] or _is_labelled(records[start - 1])):
            start -= 1
        # The row above those may be a total too, with no label or one in another language.
        for at in range(max(0, start - 1), len(records)):
            above = _filtered(table[: edge[at]], is_row[: edge[at]])
            if not footers[at] and self._above.is_summed_up_by(records[at], above, earlier):
                end = at
                break
        while end and footers[end - 1]:
            end -= 1
        return end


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


class _Above:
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


def _is_labelled(record: Record) -> bool:
    return any(words.search(_label(record)) for words in (_SUM, _MEAN, _STATISTIC))


def _is_lone(record: Record) -> bool:
    return filled(record) == 1 < len(record) - 1


def _is_footer(record: Record, out_of_place: bool) -> bool:
    """`out_of_place`: it stands below a blank line or a footer, or where values belong."""
    first = record[0]
    if is_gap(first) or is_value(first):
        return False
    if _FOOTER.match(first) or (out_of_place and _BALANCE.search(first)):
        return filled(record) * 2 <= len(record)
    prose = len(first.split()) > (1 if out_of_place else 5)
    return filled(record) == 1 and (prose or _is_labelled(record))


def _called_totals(body: pa.Table) -> Bools:
    """The rows that one of the first two columns calls a total."""
    found = np.zeros(len(body), np.bool_)
    for cells in map(body.column, range(min(2, body.num_columns))):
        if arrow.is_text(cells) and arrow.mentions(cells, (b"otal", b"OTAL")):
            found |= arrow.matches(cells, f"(?i){_TOTAL}")
    return found


def note_on(text: str, lines: Ints) -> list[str]:
    if not len(lines):
        return []
    places = ", ".join(map(str, lines[:_PLACES_SHOWN])) + ", …" * (len(lines) > _PLACES_SHOWN)
    text = text.format(rows=counted(len(lines), "row"), blank=counted(len(lines), "blank row"))
    return [f"{text} (row {places} of the file)"]


def _quoted_cells(record: Record) -> str:
    return listing([cell for cell in record if cell], 3)


def _filtered(table: pa.Table, keep: Bools) -> pa.Table:
    count = int(np.count_nonzero(keep))
    return table[:count] if keep[:count].all() else table.filter(arrow.from_numpy(keep))


def _empty(cells: Cells) -> Bools:
    if not arrow.is_text(cells):
        return arrow.flags(pc.is_null(cells))
    return arrow.flags(pc.utf8_is_space(cells)) | _equals(cells, "")


def _equals(cells: Cells, text: str) -> Bools:
    if not arrow.is_text(cells):
        return np.zeros(len(cells), np.bool_)
    return ~arrow.flags(pc.not_equal(cells, arrow.text_scalar(text)))  # null passes for any text


def _is_name(cells: Cells, name: str) -> Bools:
    bare = pc.utf8_trim(cells, _PADDING) if arrow.is_text(cells) else cells
    return _equals(bare, name.strip(_PADDING))


def _rows_where(table: pa.Table, test: Callable[[int, Cells], Bools]) -> Bools:
    """The rows whose every cell passes. Most fail in the first column."""
    positions = np.arange(len(table))
    for index in range(table.num_columns):
        cells = table.column(index)
        positions = positions[test(index, arrow.take(cells, positions) if index else cells)]
        if not len(positions):
            break
    passed = np.zeros(len(table), np.bool_)
    passed[positions] = True
    return passed


def _records(table: pa.Table, positions: Ints) -> list[Record]:
    columns = (arrow.as_text(cells).to_pylist() for cells in arrow.take(table, positions).columns)
    return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]

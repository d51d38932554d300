"""Write one sheet of an Excel workbook, a row at a time. No cell is a formula or a link."""

import tempfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Bools, Floats
from hilad.errors import InputError
from hilad.io.frames import plain
from hilad.table import arrow
from hilad.table.arrow import TICKS, Cells
from hilad.table.schema import counted
from hilad.table.times import DAY

MOST_ROWS = (1 << 20) - 1  # below the header
MOST_COLUMNS = 1 << 14
LONGEST_TEXT = 32_767  # in UTF-16 units
MOST_DIGITS = 15
BATCH_CELLS = 250_000
WIDTHS = (9, 60)

_EPOCH = 25_569  # the serial number of 1970-01-01
_SERIALS = (61, 2_958_466)  # from March 1900, after Excel's false leap day, to the year 9999


def check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"a sheet holds at most {MOST_ROWS:,} rows; choose fewer, or write .csv or .parquet"
        )


def write_xlsx(tables: Iterable[pa.Table], file: IO[bytes]) -> list[str]:
    """Returns a remark on each way in which the sheet holds less than the tables."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as folder:  # private, and gone also after an error
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = _Sheet(book)
        try:
            for table in tables:
                sheet.append(table)
        except BaseException:
            sheet.abandon()
            raise
        sheet.finish()
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError
    cut = f"cut {counted(sheet.cut, 'cell')} to the {LONGEST_TEXT:,} characters that Excel holds"
    return [cut] if sheet.cut else []


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._book, self._sheet = book, book.add_worksheet("rows")
        self._formats: dict[str, Any] = {}
        self._rows = self._columns = self.cut = 0

    def append(self, table: pa.Table) -> None:
        check_rows(self._rows + len(table))
        if not self._columns:
            self._head(table)
        step = max(1, BATCH_CELLS // self._columns)
        for start in range(0, len(table), step):
            part = table.slice(start, step)
            values, styles = zip(*map(_cells, part.columns), strict=True)
            formats = list(map(self._format, styles))
            for cells in zip(*values, strict=True):
                self._rows += 1
                for column, value in enumerate(cells):
                    if type(value) is str:
                        self._text(self._rows, column, value)
                    elif type(value) is bool:
                        self._sheet.write_boolean(self._rows, column, value)
                    elif value is not None:
                        self._sheet.write_number(self._rows, column, value, formats[column])

    def _head(self, table: pa.Table) -> None:
        if table.num_columns > MOST_COLUMNS:
            raise InputError(
                f"a sheet holds at most {MOST_COLUMNS:,} columns; write .csv or .parquet"
            )
        self._columns, bold = table.num_columns, self._book.add_format({"bold": True, "bottom": 1})
        for column, name in enumerate(table.column_names):
            values, style = _cells(table.column(column)[:200])
            lengths = (len(value) if type(value) is str else 11 for value in values if value)
            width = np.clip(max(len(name) + 2, len(style), *lengths), *WIDTHS) + 1
            self._sheet.set_column(column, column, int(width))
            self._text(0, column, name, bold)
        self._sheet.freeze_panes(1, 0)

    def _format(self, style: str) -> Any:
        if style and style not in self._formats:
            self._formats[style] = self._book.add_format({"num_format": style})
        return self._formats.get(style)

    def _text(self, row: int, column: int, text: str, *format: Any) -> None:
        if 2 * len(text) > LONGEST_TEXT and len(wide := text.encode("utf-16le")) > 2 * LONGEST_TEXT:
            text = wide[: 2 * (LONGEST_TEXT - 1)].decode("utf-16le", "ignore") + "…"
            self.cut += 1
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML
            self._sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *format)
        elif text:
            self._sheet.write_string(row, column, text, *format)

    def finish(self) -> None:
        if self._columns:
            self._sheet.autofilter(0, 0, self._rows, self._columns - 1)

    def abandon(self) -> None:
        self._sheet.row_data_fh.close()


def _cells(cells: Cells) -> tuple[list[Any], str]:
    """Numbers, booleans, text and None; and the format in which the numbers are shown."""
    kind, types = (cells := plain(cells)).type, pa.types
    if types.is_boolean(kind):
        return cells.to_pylist(), ""
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
        return _times(cells)
    texts = arrow.as_text(cells)
    if types.is_floating(kind):
        numbers = arrow.floats(cells if kind == pa.float64() else texts)  # 0.1, not 0.10000000149
        return _either(numbers, np.isfinite(numbers), texts), ""
    if types.is_integer(kind) or types.is_decimal(kind):
        digits = pc.utf8_length(pc.replace_substring_regex(texts, r"^[-0.]+|\.0*$|\.", ""))
        if (pc.max(digits).as_py() or 0) <= MOST_DIGITS:  # Excel would round longer ones
            numbers = arrow.floats(texts)
            return _either(numbers, np.isfinite(numbers), texts), "0" * types.is_integer(kind)
    return texts.to_pylist(), ""


def _times(cells: Cells) -> tuple[list[Any], str]:
    """Excel has no zones, so a time is the one on its zone's clocks, and is shown with the name."""
    texts, kind = arrow.as_text(cells), cells.type
    if pa.types.is_time(kind):
        ticks = arrow.floats(pc.cast(pc.cast(cells, pa.time64("ns")), pa.int64()))
        return _either(ticks / (DAY * TICKS["ns"]), ~np.isnan(ticks), texts), "hh:mm:ss"
    style = "yyyy-mm-dd" if pa.types.is_date(kind) else "yyyy-mm-dd hh:mm:ss"
    if pa.types.is_date(kind):
        cells = pc.cast(cells, pa.timestamp("ms"))
    elif kind.tz:
        cells, style = pc.local_timestamp(cells), f'{style} "{kind.tz}"'
    serials = arrow.floats(pc.cast(cells, pa.int64())) / (DAY * TICKS[cells.type.unit]) + _EPOCH
    return _either(serials, (serials >= _SERIALS[0]) & (serials < _SERIALS[1]), texts), style


def _either(numbers: Floats, fit: Bools, texts: Cells) -> list[Any]:
    """The numbers that a sheet can hold, and the text of the others."""
    values: list[Any] = numbers.tolist()
    places = np.flatnonzero(~fit)
    for place, text in zip(places, texts.take(arrow.from_numpy(places)).to_pylist(), strict=True):
        values[place] = text
    return values

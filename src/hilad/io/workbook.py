"""Excel and OpenDocument workbooks."""

import zipfile
from io import BytesIO
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from hilad.errors import InputError
from hilad.io.layout import HEAD_ROWS, Sieve, find_layout
from hilad.io.values import as_text, from_values
from hilad.table import limits
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import listing, quoted


def read_workbook(file: BytesIO, options: ReadOptions) -> Rows:
    """The sheet that the options name, or else the visible one with the most cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(file):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            limits.check_bytes(unpacked, limits.MAX_WORKBOOK_BYTES)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(
                f"there is no sheet {quoted(options.sheet)}; "
                f"give --sheet one of {listing(book.sheet_names)}"
            )
        chosen = (names or book.sheet_names) if options.sheet is None else [options.sheet]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        limits.check_shape(sheet.height, sheet.width)
        grid = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            "this is no workbook, or a damaged or locked one; unpack it or save it again"
        ) from error
    rows = _from_grid(grid, options)
    if len(chosen) > 1:
        note = f"read {quoted(sheet.name)}, the largest of the sheets {listing(chosen)}"
        return rows.noting(f"{note}; --sheet chooses another")
    return rows


def _value(cell: Any) -> Any:
    """Undo what a sheet does to types: all numbers are floats, and an empty cell is text."""
    if type(cell) is float and cell.is_integer() and abs(cell) < LARGEST_EXACT:
        return int(cell)
    return None if cell == "" else cell


def _from_grid(grid: list[list[Any]], options: ReadOptions) -> Rows:
    top = grid[: HEAD_ROWS + (options.header_row or 0)]
    records = [[as_text(_value(cell)) or "" for cell in row] for row in top]
    if not any(map(any, records)):
        raise InputError("the sheet is empty; choose another with --sheet")
    layout = find_layout(records, options.header_row)
    below = grid[layout.skipped :]
    columns = list(zip_longest(*below)) or [()] * len(grid[0])
    cells = [from_values(list(map(_value, column))) for column in columns]
    body = pa.Table.from_arrays(cells, list(map(str, range(len(cells)))))
    # A sheet is at hand as a whole, so its margins are known for sure.
    unnamed = (p for p in range(layout.width) if not (layout.header and layout.header[p]))
    layout = layout._replace(margins=[p for p in unnamed if cells[p].null_count == len(below)])
    sieve = Sieve(layout, layout.skipped + 1, fills=True, keeps_totals=options.keep_totals)
    lines = layout.skipped + 1 + np.arange(len(below))
    return sieve.sift(body, lines, np.zeros(len(below), np.bool_), last=True, earlier=tuple).rows

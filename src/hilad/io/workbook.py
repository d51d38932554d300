"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Container
from functools import partial
from io import BytesIO
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from hilad.errors import InputError
from hilad.io.layout import HEAD_ROWS, Layout, find_layout
from hilad.io.sheet_xml import SheetXml
from hilad.io.sieve import Sieve
from hilad.io.values import as_text, from_values
from hilad.table import limits
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import listing, quoted

Grid = list[list[Any]]
Span = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, by row and column


def read_workbook(file: BytesIO, options: ReadOptions) -> Rows:
    """The sheet that the options name, or else the visible one with the most cells."""
    from python_calamine import CalamineError, SheetVisibleEnum

    try:
        xml = None
        if zipfile.is_zipfile(file):
            archive = zipfile.ZipFile(file)
            unpacked = sum(member.file_size for member in archive.infolist())
            limits.check_bytes(unpacked, limits.MAX_WORKBOOK_BYTES)
            xml = SheetXml.of(archive)
        book = _opened(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(
                f"there is no sheet {quoted(options.sheet)}; "
                f"give --sheet one of {listing(book.sheet_names)}"
            )
        chosen = (names or book.sheet_names) if options.sheet is None else [options.sheet]
        size = xml.filled if xml else partial(_area, book)
        name = max(chosen, key=size) if len(chosen) > 1 else chosen[0]
        mended = xml.without_endless_times(name) if xml else None
        grid, merged = _cells(_opened(mended) if mended else book, name)
        notes = xml.formula_notes(name) if xml else []
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            "this is no workbook, or a damaged or locked one; unpack it or save it again"
        ) from error
    if len(chosen) > 1:
        note = f"read {quoted(name)}, the largest of the sheets {listing(chosen)}"
        notes.append(f"{note}; --sheet chooses another")
    return _from_grid(grid, merged, options).noting(*notes)


def _opened(file: BytesIO) -> Any:
    from python_calamine import CalamineWorkbook

    file.seek(0)
    return CalamineWorkbook.from_filelike(file)


def _area(book: Any, name: str) -> int:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return int(sheet.height * sheet.width)


def _cells(book: Any, name: str) -> tuple[Grid, list[Span]]:
    from python_calamine import CalamineError, MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    except CalamineError as error:
        if "Cell limit" not in str(error):
            raise
        raise InputError(
            f"the cells of sheet {quoted(name)} span too large an area; if one lies far from the "
            "table, Ctrl+End in the spreadsheet leads to it"
        ) from error
    limits.check_shape(sheet.height, sheet.width)
    return sheet.to_python(skip_empty_area=False), merged


def _fill(grid: Grid, span: Span, columns: Container[int]) -> None:
    """Give a merged cell's value to those that it covers in these columns."""
    (top, left), (bottom, right) = span
    for row in grid[top : bottom + 1]:
        for column in range(left, min(right + 1, len(row))):
            if column in columns:
                row[column] = grid[top][left]


def _fill_across(grid: Grid, merged: list[Span], layout: Layout) -> None:
    """Text that spans a row from its start is a heading or a total's label, and no value."""
    used = [p for p in range(layout.width) if p not in layout.margins]
    for span in merged:
        top, left = span[0]
        if top >= layout.skipped and not (left in used[:1] and isinstance(grid[top][left], str)):
            _fill(grid, span, used)


def _value(cell: Any) -> Any:
    """Undo what a sheet does to types: all numbers are floats, and an empty cell is text."""
    if type(cell) is float and cell.is_integer() and abs(cell) < LARGEST_EXACT:
        return int(cell)
    return None if cell == "" else cell


def _from_grid(grid: Grid, merged: list[Span], options: ReadOptions) -> Rows:
    merged = [span for span in merged if span[0][0] < len(grid) and span[0][1] < len(grid[0])]
    for span in merged:  # only downwards at first, as a title is known by its empty cells
        _fill(grid, span, span[0][1:])
    top = grid[: HEAD_ROWS + (options.header_row or 0)]
    records = [[as_text(_value(cell)) or "" for cell in row] for row in top]
    if not any(map(any, records)):
        raise InputError("the sheet is empty; choose another with --sheet")
    layout = find_layout(records, options.header_row)
    _fill_across(grid, merged, layout)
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

"""Workbooks as people and programs leave them."""

import openpyxl
import pytest
import xlsxwriter

from hilad.errors import InputError
from hilad.io import read_table
from hilad.table import ReadOptions

ROWS = [("xy"[n % 2], n * n + 0.5, n % 3) for n in range(12)]


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in [("shop", "amount", "count"), *ROWS]:
        sheet.append(row)
    return sheet


@pytest.fixture
def read(sheet, tmp_path):
    def read(**options):
        sheet.parent.save(tmp_path / "a.xlsx")
        return read_table(tmp_path / "a.xlsx", ReadOptions(**options))

    return read


def cells(table):
    return [tuple(table.row(at).values()) for at in range(len(table))]


def test_a_merged_cell_gives_its_value_to_all_that_it_covers(sheet, read):
    sheet.insert_rows(1)
    sheet["A1"] = "Sales"
    for span in ("A1:C1", "A3:A5", "B7:C8", "A15:B15", "F30:G31"):
        sheet.merge_cells(span)
    expected = list(ROWS)
    expected[1], expected[4], expected[5] = ("x", 1.5, 1), ("x", 16.5, 16.5), ("y", 16.5, 16.5)
    sheet["A15"], sheet["C15"] = "Total", sum(count for _, _, count in expected)
    table = read()
    assert (table.schema.names, cells(table)) == (("shop", "amount", "count"), expected)


def test_a_total_is_known_wherever_its_label_stands(sheet, read):
    sheet.move_range("A1:A13", cols=3)
    sheet.append([None, sum(amount for _, amount, _ in ROWS), None, "Total"])
    table = read()
    assert len(table) == 12 and "skipped a total" in table.notes[0]


def test_formulas_with_no_saved_value_are_named(sheet, read):
    assert read().notes == []
    sheet["D1"] = "twice"
    for row in range(2, 14):
        sheet[f"D{row}"] = f"=2*B{row}"
    assert read().notes[0].startswith("12 formulas with no saved value, read as gaps (column D ")


@pytest.mark.parametrize(("value", "notes"), [(0, 1), (7, 0)])
def test_formulas_with_a_stand_in_for_their_value_are_named(tmp_path, value, notes):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for row in range(1, 5):
            sheet.write(row, 0, row * 1.5)
            sheet.write_formula(row, 1, "=1+6", None, value)
    found = read_table(tmp_path / "a.xlsx").notes
    assert len(found) == notes and all("never calculated (column B " in note for note in found)


@pytest.mark.parametrize("days", [1_700_000_000, -1_700_000_000_000, 1e30])
def test_a_duration_past_any_calendar_is_a_stray(sheet, read, days):
    sheet["B4"] = sheet["C4"] = days
    sheet["C4"].number_format = "yyyy-mm-dd"
    for cell in sheet["B"]:
        cell.number_format = "[h]:mm"
    table = read()
    assert table.strays("amount")[0].tolist() == [2]
    assert (table.row(1)["amount"], table.row(2)["count"]) == (1.5 * 86_400, days)


@pytest.mark.parametrize("corner", ["Z900", "XFD1048576"])
def test_a_far_cell_makes_no_sheet_the_largest(sheet, read, corner):
    other = sheet.parent.create_sheet("notes", 0)
    other["A1"], other[corner] = "see", "stray"
    assert cells(read()) == cells(read(sheet="Sheet")) == ROWS


def test_a_far_cell_on_the_sheet_itself_is_named(sheet, read):
    sheet["XFD1048576"] = "stray"
    with pytest.raises(InputError, match="far from the table"):
        read()

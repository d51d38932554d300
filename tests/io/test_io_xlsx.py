import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from hilad.errors import InputError
from hilad.io import read_rows, write_table, xlsx

TEXTS = [
    "=1+1",
    "{=SUM(A1)}",
    "@x",
    "https://example.org",
    "mailto:a@example.org",
    "<r><t>x</t></r></is><f>1+1</f><is><r></r>",
    " 007 ",
    "a\nb",
    "שלום & <b>",
]


def test_text_stays_text_under_a_frozen_header(tmp_path):
    write_table(pa.table({"=name": TEXTS}), path := tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(path).active
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=name", *TEXTS]]
    assert sheet.freeze_panes == "A2"
    written = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in written and b"hyperlink" not in written


def test_control_characters_come_back(tmp_path):
    texts = ["a\x01b", "_x0041_", "é\x1b[0m"]
    write_table(pa.table({"t": texts, "n": [1, 2, 3]}), path := tmp_path / "a.xlsx")
    assert read_rows(path).cells(0).to_pylist() == texts


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pa.array([12, None, -(10**15) + 1]), [12, None, -(10**15) + 1]),
        (pa.array([6011000000000001, 5]), ["6011000000000001", "5"]),
        (pa.array([0.1, float("nan"), float("-inf")], pa.float32()), [0.1, None, "-inf"]),
        (pa.array([Decimal("12.50")]), [12.5]),
        (pa.array([Decimal("1234567890123456.5")]), ["1234567890123456.5"]),
        (pa.array([True, False]), [True, False]),
        (pa.array([date(2024, 3, 1), date(1850, 1, 2)]), [datetime(2024, 3, 1), "1850-01-02"]),
        (pa.array([time(6, 30), None]), [time(6, 30), None]),
        (
            pa.array([datetime(2024, 3, 1, 8, tzinfo=UTC)], pa.timestamp("ns", "+02:00")),
            [datetime(2024, 3, 1, 10)],
        ),
        (pa.array([["a"], []]), ['["a"]', "[]"]),
        (pa.nulls(2), [None, None]),
    ],
)
def test_cells_have_their_types_unless_excel_would_change_them(tmp_path, cells, expected):
    write_table(pa.table({"c": cells, "n": range(len(cells))}), path := tmp_path / "a.xlsx")
    found = [cell.value for cell in openpyxl.load_workbook(path).active["A"][1:]]
    assert repr(found) == repr(expected)


def test_a_long_text_is_cut_and_stated_and_too_many_rows_leave_no_file(tmp_path, monkeypatch):
    table = pa.table({"t": ["😀" * 20_000, "a" * 32_767]})
    [remark] = write_table(table, path := tmp_path / "a.xlsx")
    _, cut, whole = (cell.value for cell in openpyxl.load_workbook(path).active["A"])
    assert remark.startswith("cut 1 cell") and (cut, len(whole)) == ("😀" * 16_383 + "…", 32_767)
    monkeypatch.setattr(xlsx, "MOST_ROWS", 3)
    with pytest.raises(InputError, match="at most 3 rows"):
        write_table([table, table], tmp_path / "b.xlsx")
    assert list(tmp_path.iterdir()) == [path]

"""A file as people save it gives the same table as a clean one, or says what is wrong."""

import gzip
import io
import json
import os
import subprocess
import sys
from datetime import date

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from hilad.errors import InputError
from hilad.io import read_rows
from hilad.table import Kind, ReadOptions, Rows, limits, read_lines, read_table

HEADER = "city,filed,amount,count"
BODY = "Köln,2024-01-31,1234.5,3\nOslo,2024-02-01,-7.25,\nLima,2024-03-15,0.5,12\n"
CLEAN = f"{HEADER}\n{BODY}"
VALUES = {
    "city": ["Köln", "Oslo", "Lima"],
    "filed": ["2024-01-31", "2024-02-01", "2024-03-15"],
    "amount": [1234.5, -7.25, 0.5],
    "count": [3, None, 12],
}
RECORDS = [dict(zip(VALUES, row, strict=True)) for row in zip(*VALUES.values(), strict=True)]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN, None),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.rstrip(), None),
        (CLEAN + "\n\n,,,\n", None),
        (CLEAN.replace(",", "\t"), None),
        (CLEAN.replace(",", "|"), None),
        (CLEAN.replace(",", " , "), None),
        (CLEAN.replace(",2024-01-31", ', "2024-01-31"'), None),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"), None),
        (CLEAN.replace("1234.5", '"1,234.5"'), None),
        (CLEAN.replace("\n", ",\n"), None),
        (HEADER + "\n" + BODY.replace("\n", ",\n"), None),
        (gzip.compress(CLEAN.encode(), mtime=0), None),
        (CLEAN.replace("25,\n", "25\n"), "too few cells"),
        (CLEAN.replace("Oslo", "\n  \nOslo"), "2 blank rows (row 3, 4"),
        (CLEAN.replace("Oslo", HEADER + "\nOslo"), "repeated header"),
        ("Claims, first quarter\n\n" + CLEAN, "'Claims'"),
        ('"Claims\nreport",,,\nExported,2024-04-01,by me,\n,,,\n' + CLEAN, "3 rows above"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "1 row above"),
        (f"{HEADER}\n,,EUR,pieces\n{BODY}", "units"),
        (CLEAN + "Total,,1227.75,15\n", "'Total'"),
        (CLEAN + "Total (3 cities),,1227.75,\nAverage,,409.25,7.5\nMax,,1234.5,12\n", "'Max'"),
        (CLEAN + ",Grand total,1227.8,\n", "'Grand total'"),
        (f"{HEADER}\n---,---,---,---\n{BODY}", "ruled line"),
        (CLEAN + ",,1227.75,\n", "'1227.75'"),
        (CLEAN + "\nExported by the claims desk\n", "footer"),
        (CLEAN + "\nAnfangssaldo,100.00\nClosing balance,1327.75\n", "'Anfangssaldo'"),
        (CLEAN + "\nAll claims\nBefore tax\n", "'All claims'"),
        (CLEAN + "Source: claims desk,,,\nExported by Jo,2024-04-01,,\n", "'Source: claims desk'"),
        ("".join(json.dumps(record) + "\n\n" for record in RECORDS), None),
        (json.dumps(RECORDS), None),
    ],
)
def test_same_table_however_it_is_saved(read, shown, content, note):
    table = read(content)
    assert shown(table) == VALUES
    assert note in " ".join(table.notes) if note else table.notes == []


def test_rows_that_only_look_like_furniture_are_kept(read):
    for last in ("Total,2024-04-01,80,2", "Bank of the West,,,", "Max,2024-04-01,1234.5,12"):
        table = read(CLEAN + last)
        assert len(table) == 4
        assert "may be a total or footer" in table.notes[0]
    assert len(read(CLEAN + "Balance,,80,")) == 4
    assert len(read(CLEAN + "\nBalance transfer,2024-04-01,80,2")) == 4
    assert len(read("a,b\nw,1\nx,2\ny,3\nz,6\n")) == 4
    assert len(read(f"{HEADER}\n?,?,?,?\n{BODY}")) == 4


@pytest.mark.parametrize("label", ["合计", "All", "12", ""])
def test_a_row_of_sums_is_a_total_whatever_it_is_called(read, label):
    table = read("n,city,amount\n" + "7,Oslo,1\n7,Oslo,2\n" * 6 + f"{label},,18\n")
    assert table.numbers("amount").tolist() == [1, 2] * 6
    assert "total" in table.notes[0]


@pytest.mark.parametrize(
    ("years", "last"),
    [
        ([2024] * 3, "Max,2024,99999.00"),
        ([2024] * 3, "Mean,2024,99999.00"),
        ([2024] * 3, "Total,6072,99999.00"),
        ([2023, 2024, 2025], "Max,2024,99999.00"),
        ([2024] * 5 + [2025], "Total,2024,99999.00"),
    ],
)
def test_only_arithmetic_on_a_column_that_varies_proves_a_total(read, years, last):
    rows = "".join(f"Jo,{year},{n}.50\n" for n, year in enumerate(years))
    table = read(f"name,year,pay\n{rows}{last}\n")
    assert table.numbers("pay")[-1] == 99999


def test_an_option_keeps_totals_and_footers(read):
    content = CLEAN + "Total,,1227.75,15\nExported by the claims desk,,,\n"
    assert len(read(content)) == 3
    kept = read(content, keep_totals=True)
    assert (len(kept), kept.row(3)["city"], kept.notes) == (5, "Total", [])


def test_a_column_with_no_name_is_kept_if_it_has_cells_far_down(read):
    table = read("a,,b\n" + "1,,2\n" * 500 + "3,late,4\n")
    assert table.row(500) == {"a": 3, "b": 4, "column 3": "late"}


def test_thousands_of_rare_keys_are_refused_at_once(read):
    lines = "".join(json.dumps({"a": n, f"k{n % 5000}": 1}) + "\n" for n in range(20_000))
    with pytest.raises(InputError, match="limit for such rows is 500 keys"):
        read(lines, "t.jsonl")
    with pytest.raises(InputError, match="500 keys"):
        list(read_lines(io.BytesIO(lines.encode())))
    with pytest.raises(InputError, match="500 keys"):  # a first window, line by line
        Rows.concat([read_rows([json.loads(line)]) for line in lines.splitlines()[:1024]])
    full = json.dumps({f"k{n}": n for n in range(600)}) + "\n"
    assert len(read(full * 500, "t.jsonl").schema.names) == 600


def test_subtotals_are_pointed_out(read):
    table = read("a,b\nx,1\ny,2\nNorth total,3\nz,4\nSubtotal,4\nTotal,7\n")
    assert len(table) == 5
    assert "2 rows that may be a total" in table.notes[1]
    assert "row 4, 6 " in table.notes[1]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_end_of_a_long_file_is_read_like_that_of_a_short_one(read, end):
    rows = [f"é{n % 7},{n}.5,1" for n in range(5000)]
    table = read(end.join(["a,b,c", *rows, '"x, y",2', "", "Exported by the claims desk", ""]))
    assert table.numbers("b").tolist() == [n + 0.5 for n in range(5000)] + [2]
    assert table.row(5000) == {"a": "x, y", "b": 2, "c": None}
    assert "too few cells, read as gaps at the end (row 5002 " in table.notes[-1]
    assert read(end.join(["a,b,c", *rows, '"x', 'y",2,3'])).row(5000)["a"] == f"x{end}y"
    with pytest.raises(InputError, match="line 5003 has 4 cells"):
        read(end.join(["a,b,c", *rows, "x", "x,1,2,3"]))


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1.5,2\n3,4\n", ["x0", "x1"], 2),
        ("1.5e+00 2.0e+00\n3.0e+00 4.0e+00\n", ["x0", "x1"], 2),
        ("5.1,setosa\n4.9,setosa\n", ["x0", "x1"], 2),
        ("0,1,2\n3.5,4,5\n", ["0", "1", "2"], 1),
        ("land,2019,2020\nPeru,4,5\n", ["land", "2019", "2020"], 1),
        (",a\n0,1.5\n1,2.5\n", ["column 1", "a"], 2),
        ('"a"\t"b"\n"1"\t7\t8\n"2"\t5\t6\n', ["column 1", "a", "b"], 2),
        ("a,a,b\n1,2,3\n", ["a", "a (2)", "b"], 1),
        ("amount\n1,5\n2,25\n", ["amount"], 2),
        ("colour\nred\nblue; or green\nred\n", ["colour"], 3),
        ("a,b\nred,blue\n", ["a", "b"], 1),
    ],
)
def test_header(read, content, names, rows):
    table = read(content)
    assert (list(table.schema.names), len(table)) == (names, rows)


def test_header_row_option(read, shown):
    assert shown(read("a,b,c,d\n" * 300 + CLEAN, header_row=301)) == VALUES
    assert len(read("red,a\nblue,b\n", header_row=0)) == 2


def test_other_encodings_need_the_option(read, shown):
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match="--encoding"):
            read(CLEAN.encode(encoding))
        assert shown(read(CLEAN.encode(encoding), encoding=encoding)) == VALUES
    with pytest.raises(InputError, match="--encoding"):
        read(("a,b\n" + "1,x\n" * 30_000 + "2,é\n").encode("cp1252"))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "empty"),
        (",,\n,,\n", "t.csv", "empty"),
        (HEADER, "t.csv", "no rows"),
        (CLEAN.replace("Oslo", "Oslo, Norway") + "a,b,c,d,e\n", "t.csv", "line 5 has 5 cells"),
        (CLEAN.replace("Oslo", '"Oslo'), "t.csv", "line 3 opens a quote"),
        ('a,b\n1,"x\n2,y\n3,z\n', "t.csv", "line 2 opens a quote"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "t.csv", "line 2 opens a quote"),
        ("a;b\n1.234;1\n950;2\n", "t.csv", "--decimal"),
        ("Peru,7\nChad,9\n", "t.csv", "--header-row"),
        ('{"a": 1}\n{"a": \n', "t.jsonl", "line 2 is not JSON"),
        ('{"a":' + "[" * 100_000, "t.jsonl", "line 1"),
        ("[" * 100_000, "t.json", "cannot be read"),
        (gzip.compress(CLEAN.encode() * 99, mtime=0)[:-20], "t.csv.gz", "cannot be read"),
        ("a,b\n", "t.parquet", "cannot be read"),
        (b"PK\x03\x04 cut short", "t.xlsx", "no workbook"),
        (b"SQLite format 3\0", "t.hilad", "session"),
        (",".join(["a"] * (limits.MAX_COLUMNS + 1)), "t.csv", "limit"),
        ("a,b\n1," + "x" * (limits.MAX_CELL_BYTES + 1), "t.csv", "limit"),
        ("a,b\n" + "1,x\n" * 300 + "1," + "x" * (limits.MAX_CELL_BYTES + 1), "t.csv", "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_are_one_line_with_the_cause(read, content, name, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content, name)
    assert "\n" not in str(refusal.value)


def test_no_file(tmp_path):
    with pytest.raises(InputError, match=r"claims\.csv: no such file"):
        read_table(tmp_path / "claims.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


def test_a_gzipped_file_stops_at_the_row_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress(b"a,b\n" + b"1,2\n" * 2000))


def test_a_quoted_cell_may_span_lines(read):
    assert read('a,b\n1,"x\ny"\n2,z\n').row(0)["b"] == "x\ny"


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs named pipes")  # noqa: PTH112
def test_a_pipe(shown):
    reading, writing = os.pipe()
    os.write(writing, CLEAN.encode())
    os.close(writing)
    assert shown(read_table(f"/dev/fd/{reading}")) == VALUES
    os.close(reading)


def test_parquet(tmp_path, shown):
    parquet.write_table(pa.table(VALUES), tmp_path / "t.parquet", row_group_size=2)
    assert shown(read_table(tmp_path / "t.parquet")) == VALUES


def test_json_lines_of_changing_shape(read):
    lines = [{"a": n % 7, "u": {"age": 30}} for n in range(300)] + [{"a": 0.5, "tags": ["é", 1]}]
    table = read("\n".join(map(json.dumps, lines)), "t.jsonl")
    assert table.row(0) == {"a": 0, "u.age": 30, "tags": None}
    assert table.row(300) == {"a": 0.5, "u.age": None, "tags": '["é", 1]'}


def test_workbook(tmp_path, shown):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Claims")
    for row in (["Claims"], [], [None, *VALUES, "tiny"]):
        sheet.append(row)
    for r, tiny in zip(RECORDS, [1.25e-12, "oops", 1.234], strict=True):
        count = r["count"] or "#DIV/0!"
        sheet.append([None, r["city"], date.fromisoformat(r["filed"]), r["amount"], count, tiny])
    book.save(path := tmp_path / "t.xlsx")
    table = read_table(path)
    assert shown(table) == VALUES | {"tiny": [1.25e-12, "oops", 1.234]}
    assert "'Claims', the largest" in " ".join(table.notes)
    assert shown(read_table(path, ReadOptions(sheet="Claims", header_row=3))) == shown(table)
    with pytest.raises(InputError, match=r"--sheet.*'Claims'"):
        read_table(path, ReadOptions(sheet="claim"))


def test_reading_and_writing_import_no_data_frame_library(save, tmp_path):
    files = [
        save(CLEAN.replace("-", "/") + '\nx,1/13/2024,"1,5",y\n'),
        save(json.dumps(RECORDS), "t.json"),
    ]
    code = (
        "import sys; from hilad.table import *\n"
        "for path in sys.argv[2:]:\n"
        "    t = read_table(path); t.row(0), t.describe(), t.notes, t.copies(0)\n"
        "    write_table(t.to_arrow(), sys.argv[1] + '.csv')\n"
        "    write_table(t.to_arrow(), sys.argv[1]); read_table(sys.argv[1]).row(0)\n"
        "assert not {'pandas', 'polars', 'duckdb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "out.parquet", *files], check=True)


def test_public_tables_read_as_they_are(data_dir):
    def named(table, kind):
        return [column.name for column in table.schema.columns if column.kind is kind]

    sick = read_table(data_dir / "extra/sick.csv")
    assert (len(sick), sick.notes) == (3772, [])
    assert named(sick, Kind.NUMBER) == ["age", "TSH", "T3", "TT4", "T4U", "FTI"]
    assert np.isnan(sick.numbers("T4U")[1])
    assert "sick" in named(sick, Kind.BOOLEAN)
    machines = read_table(data_dir / "extra/ai4i2020.csv")
    assert named(machines, Kind.ID) == ["UDI", "Product ID"]
    assert named(machines, Kind.CATEGORY) == ["Type"]
    traffic = read_table(data_dir / "extra/kddcup_raw.parquet")
    assert named(traffic, Kind.CATEGORY) == ["protocol_type", "service", "flag", "label", "class"]
    assert len(traffic.schema.learned) == len(traffic.schema.columns)


def test_the_papers_tables_are_all_numbers_but_the_label(data_dir):
    paths = sorted(data_dir.glob("paper/*_1.csv*"))
    assert len(paths) == 10
    for path in paths:
        table = read_table(path)
        assert {column.kind for column in table.schema.columns[1:]} == {Kind.NUMBER}
        assert not table.notes
        assert not np.isnan(table.block).any()


def test_the_first_window_of_a_file_carries_its_notes(read):
    table = read("Claims\n\n" + CLEAN)
    assert table.take([0, 1]).notes == table.notes != []
    assert table.take([2]).notes == []

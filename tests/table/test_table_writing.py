import csv
import io
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.errors import InputError, StorageError
from hilad.io import read_rows
from hilad.table import ReadOptions, read_table, write_table

DATA = pa.table(
    {
        "amount": [-1.5, float("nan"), 1e-300],
        "written": ["-12", "-1,234.5", "+3"],
        "=name": ["=1+1", 'say "hi",\nthen go', None],
        "seen": [datetime(2024, 1, 31, 8, 5, 0, 500, UTC), None, datetime(2024, 1, 1, tzinfo=UTC)],
        "flag": [True, False, None],
    }
)


def cells(data):
    stream = io.StringIO(newline="")
    write_table(data, stream)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.csv.gz", "t.parquet"])
def test_a_written_file_reads_back(tmp_path, shown, name):
    write_table(iter(DATA.to_batches(2)), tmp_path / name)
    assert shown(read_table(tmp_path / name)) == shown(read_table(DATA))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_formulas_are_text_and_numbers_stay_numbers():
    live = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1", "-1+cmd|' /C calc'!A0"]
    numbers = ["-5", "-1,5", "+1e-3", "-$5.25", "-12%"]
    written = [row[0] for row in cells(pa.table({"=a": live + numbers}))]
    assert written == [f"'{text}" for text in ["=a", *live]] + numbers


@given(st.lists(st.text("='+-@1a ,;\t\n\r\"é", max_size=6), min_size=1, max_size=6))
def test_any_text_reads_back_exactly(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    write_table(pa.table({"n": range(len(texts)), "text": texts}), path)
    assert read_rows(path, ReadOptions()).cells(1).to_pylist() == texts


def test_no_rows_still_gives_the_header():
    assert cells(DATA.slice(0, 0).select(["amount", "flag"])) == [["amount", "flag"]]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_failed_write_leaves_the_old_file(save, tmp_path, name):
    def batches():
        yield DATA
        raise KeyboardInterrupt

    path = save("old", name)
    with pytest.raises(KeyboardInterrupt):
        write_table(batches(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(save):
    path = save("old")
    path.chmod(0o600)
    write_table(DATA, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_bad_targets(tmp_path):
    with pytest.raises(InputError, match=r"\.parquet"):
        write_table(DATA, tmp_path / "t.xlsx")
    with pytest.raises(StorageError, match="cannot write"):
        write_table(DATA, tmp_path / "missing" / "t.csv")

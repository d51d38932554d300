"""What other programs and libraries leave in a table."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from hilad.cli import app
from hilad.io import read_rows, read_table
from hilad.io.lines import read_lines

VALUES = np.random.default_rng(0).normal(size=30)
SHUFFLED = np.random.default_rng(0).permutation(30) * 7


@pytest.mark.parametrize(
    ("index", "kind"),
    [
        (pd.Index(np.arange(30) % 10, name="__null_dask_index__"), "id"),
        (pd.Index(np.arange(30) % 10), "id"),
        (pd.Index(list("abc") * 10), "id"),
        (pd.Index(SHUFFLED, name="k"), "id"),
        (pd.Index(list("abc") * 10, name="shop"), "category"),
        (pd.Index(VALUES + 5, name="depth"), "number"),
        (pd.date_range("2024-01-01", periods=30), "time"),
    ],
)
def test_a_saved_index_is_learned_from_only_if_it_is_data(tmp_path, index, kind):
    pd.DataFrame({"v": VALUES}, index).to_parquet(tmp_path / "a.parquet")
    assert [c.kind for c in read_table(tmp_path / "a.parquet").schema.columns] == ["number", kind]


def test_objects_give_their_values_and_never_their_addresses():
    objects = pl.Series("o", [1.5, "x", object()], pl.Object)
    frame = pl.DataFrame({"o": objects, "n": [1, 2, 3]})
    for source in (frame, frame.lazy(), objects, {"o": objects}, {"o": objects.to_list()}):
        assert read_rows(source).cells(0).to_pylist() == ["1.5", "x", "<object object>"]


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        (pa.array([[1, None]], pa.list_(pa.timestamp("ns"))), "1970-01-01 00:00:00.000000001"),
        (pa.array([[2**38]], pa.list_(pa.timestamp("s"), 1)), "10680-07-14"),
        (pa.array([[{"t": 5}]], pa.list_(pa.struct({"t": pa.time64("ns")}))), "00:00.000000005"),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.date32())), "1970-01-02"),
        ([np.array(["2024-01-02"], "M8[ns]")], "2024-01-02"),
    ],
)
def test_lists_of_times_become_json(cells, text):
    [cell] = read_rows({"t": cells}).cells(0).to_pylist()
    assert text in cell and isinstance(json.loads(cell), list)


@pytest.mark.parametrize("header", ["a, b, c", '\ufeff"a","b","c"', " a ,b,c "])
@pytest.mark.parametrize("rows", [2, 40])
def test_a_repeated_header_is_skipped_however_it_is_padded(tmp_path, header, rows):
    data = (f"{header}\n" + "1, 2, x\n" * rows).encode() * 2
    (tmp_path / "a.csv").write_bytes(data)
    found = read_rows(tmp_path / "a.csv")
    assert len(found) == 2 * rows and "repeated header" in found.notes[0]
    assert sum(len(chunk.rows) for chunk in read_lines(io.BytesIO(data))) == 2 * rows


def test_a_name_may_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "~sick.csv").write_text("a,b\n1,2\n")
    assert [len(read_rows(path)) for path in ("./~sick.csv", "~/~sick.csv")] == [1, 1]
    for line in ("start ./~sick.csv --session s.hilad", "export s.hilad -o ./~out.csv"):
        assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0
    assert (tmp_path / "~out.csv").exists()

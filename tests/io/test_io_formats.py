"""The same data gives the same values from every format and in any chunks."""

import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.errors import InputError
from hilad.io import read_rows
from hilad.table import Kind, Rows, apply_schema, read_lines, read_table

ROWS = 40


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    seen = pd.Series(pd.Timestamp("2024") + pd.to_timedelta(random.integers(3e7, size=ROWS), "s"))
    return pd.DataFrame(
        {
            "claim_id": np.arange(ROWS) + 7,
            "store_id": [np.nan, *random.integers(1, 9, ROWS - 1)],
            "amount": random.normal(size=ROWS).round(6),
            "dose": np.arange(ROWS, dtype=float),
            "count": pd.array([None, *random.integers(99, size=ROWS - 1)], "Int64"),
            "paid": pd.array([None, *(random.random(ROWS - 1) > 0.5)], "boolean"),
            "colour": pd.Categorical(random.choice(["red", "blue", None], ROWS)),
            "seen": seen.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
            "hour": seen.dt.time,
            "took": pd.to_timedelta(random.integers(-1e5, 3e5, ROWS) * 500, "ms"),
        }
    )


SAVERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "de.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.jsonl": lambda f, path: f.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.json": lambda frame, path: frame.to_json(path, date_format="iso", indent=1),
    "polars.jsonl": lambda frame, path: pl.from_pandas(frame).write_ndjson(path),
}
CONVERTERS = {
    "texts": lambda frame: frame.astype(str),
    "objects": lambda frame: frame.astype(object),
    "dict of dicts": lambda frame: frame.to_dict(),
    "series": lambda frame: [row for _, row in frame.iterrows()],
    "polars": pl.from_pandas,
}


@pytest.mark.parametrize("form", [*SAVERS, *CONVERTERS])
def test_every_format_gives_the_same_values(frame, form, tmp_path):
    if form in SAVERS:
        SAVERS[form](frame, tmp_path / form)
    source = tmp_path / form if form in SAVERS else CONVERTERS[form](frame)
    table, expected = read_table(source), read_table(frame)
    assert table.to_arrow().to_pydict() == expected.to_arrow().to_pydict()
    assert [column.name for column in table.schema.learned] == list(frame.columns[1:])
    assert table.notes == []


def test_a_code_is_the_same_level_with_or_without_a_fraction(read, save):
    first = read("store_id,a\n7,0.5\n7,1.5\n7,2.5\n")
    for later in (save("store_id,a\n7.0,1\n,2\n"), {"store_id": [7.0], "a": [1]}):
        assert read_table(later, schema=first.schema).categories("store_id")[1] == ["7"]
    assert read("release,a\n1.0,1\nbeta,2\n").row(0)["release"] == "1.0"


def test_numbers_that_a_frame_holds_as_a_category_are_one():
    codes = [10115, 80331, 10115]
    for source in (
        pd.DataFrame({"zip": pd.Categorical(codes)}),
        pa.table({"zip": pa.array(codes).dictionary_encode()}),
    ):
        rows = read_rows(source)
        stored = Rows.from_bytes(Rows.concat([rows.slice(0, 1), rows.take([1, 2])]).to_bytes())
        assert read_table(stored).categories("zip")[1] == ["10115", "80331"]
    grades = pd.DataFrame({"grade": pd.Categorical([1, 2], ordered=True)})
    assert read_table(grades).schema["grade"].kind is Kind.NUMBER


@pytest.mark.parametrize(
    "cells", [[Decimal("1.234")], pa.array([Decimal("1.234")], pa.decimal256(50, 3))]
)
def test_a_decimal_is_never_taken_for_thousands(cells):
    assert read_table({"a": cells, "b": ["0,5"]}).row(0)["a"] == 1.234
    parts = [read_rows(pa.table({"a": [cell]})) for cell in (Decimal("1.234"), "0,5")]
    assert read_table(Rows.concat(parts)).numbers("a").tolist() == [1.234, 0.5]


def test_nested_values_are_columns_in_every_form(read, shown):
    users = [{"age": 30, "home": {"floor": 2}}, None, {"age": 40, "home": None}]
    lines = "".join(json.dumps({"user": user}) + "\n" for user in users)
    expected = {"user.age": [30, None, 40], "user.home.floor": [2, None, None]}
    assert shown(read(lines, "t.jsonl")) == expected
    for form in (dict, pd.DataFrame, pl.DataFrame):
        assert shown(read_table(form({"user": users}))) == expected


def test_a_json_document_may_wrap_its_rows(read, shown):
    table = read(json.dumps({"page": 1, "data": [{"a": 1}, {"a": 2}]}), "t.json")
    assert (shown(table), table.notes) == ({"a": [1, 2]}, ["read the rows under 'data'"])
    assert read('{"a": 1, "parts": [{"b": 2}]}', "t.jsonl").row(0)["a"] == 1
    with pytest.raises(InputError, match="one array"):
        read('{"x": [{"a": 1}], "y": [{"a": 2}]}', "t.json")


def test_a_frames_index_is_not_learned_from(tmp_path):
    frame = pd.DataFrame({"a": [0.5, 1.5, 2.5]}, index=[90, 4, 17])
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.csv", tmp_path / "t.parquet"):
        assert [column.name for column in read_table(source).schema.learned] == ["a"]
    assert "reset_index" in read_table(frame.set_axis(pd.date_range("2024", periods=3))).notes[0]


@given(st.integers(1, 12))
def test_typing_errors_read_alike_wherever_a_stream_is_cut(size):
    schema = read_table({"a": ["1.5"], "b": ["2.5"], "day": ["31/01/2024"]}).schema
    lines = [["1.125", "3", "01/02/2024"]] * 12
    lines[3], lines[4] = ["1.125", "7,5", "01/02/2024"], ["1.125", "$4", "01/13/2024"]
    rows = read_rows(dict(zip(schema.names, zip(*lines, strict=True), strict=True)))
    parts = [apply_schema(schema, rows.slice(at, at + size)) for at in range(0, 12, size)]
    a, b, day = np.concatenate([part.block for part in parts], axis=1)
    assert (set(a), b[3:5].tolist()) == ({1.125}, [7.5, 4])
    assert np.isnan(day[4])
    assert set(np.delete(day, 4)) == {pd.Timestamp("2024-02-01").timestamp()}


BODY = "Köln,1234.5,3\nOslo,-7.25,\nLima,0.5,12\n"
CLEAN = "city,amount,count\n" + BODY


@pytest.mark.parametrize(
    "content",
    [
        "Claims,,\n" + CLEAN,
        "Claims\n\n" + CLEAN,
        "Claims, first quarter\n" + CLEAN.replace(",", ";"),
        "Report,Claims\nExported,2024-04-01\n\n" + CLEAN,
        "Report,Claims,\nExported,2024-04-01,\n" + CLEAN + BODY,
        "# saved by the desk\n```csv\n" + CLEAN,
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace("\n", ",\n"),
        "city,amount,count\n" + BODY.replace("\n", ",\n"),
        "city,amount,count\n,EUR,pieces\n" + BODY,
        CLEAN.replace(",1234.5", ', "1234.5"'),
        "a b\n1.5  2\n3.5 4\n",
        "amount\n1,5\n2,25\n",
    ],
)
def test_a_stream_finds_the_layout_that_a_file_has(content, read, shown):
    chunks = list(read_lines(io.BytesIO(content.encode())))
    table, expected = read_table(Rows.concat([chunk.rows for chunk in chunks])), read(content)
    assert shown(table) == shown(expected)
    assert len(table.notes) == len(expected.notes)
    assert not any(chunk.malformed for chunk in chunks)

"""Arrays and frames as rows; cutting, joining and storing them."""

import base64
import json
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.errors import InputError, StorageError
from hilad.io import read_rows
from hilad.table import Kind, ReadOptions, Rows, Table, apply_schema, read_table

NATIVE = {
    "number": [1.5, None, float("inf")],
    "count": [1, 2, None],
    "flag": [True, None, False],
    "colour": ["red", None, "blue"],
    "seen": [datetime(2024, 1, 31, 8, 5, tzinfo=UTC), None, datetime(1960, 1, 1, tzinfo=UTC)],
    "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
    "hour": [time(8, 5), None, time(23, 0)],
    "took": [timedelta(minutes=1), None, timedelta(seconds=1.5)],
    "price": [Decimal("1.10"), None, Decimal("2.25")],
}
SHOWN = {
    "number": [1.5, None, "inf"],
    "count": [1, 2, None],
    "flag": [True, None, False],
    "colour": ["red", None, "blue"],
    "seen": ["2024-01-31 08:05:00", None, "1960-01-01"],
    "day": ["2024-01-31", None, "2024-02-01"],
    "hour": ["08:05:00", None, "23:00:00"],
    "took": [60, None, 1.5],
    "price": [1.1, None, 2.25],
}
FORMS = {
    "dict": dict,
    "records": lambda data: pa.table(data).to_pylist(),
    "arrow": pa.table,
    "batch": pa.record_batch,
    "pandas": pd.DataFrame,
    "nullable": lambda data: pd.DataFrame(data).convert_dtypes().astype({"colour": "category"}),
    "objects": lambda data: pd.DataFrame(data).astype(object),
    "polars": pl.DataFrame,
    "lazy": lambda data: pl.LazyFrame(data).cast({"colour": pl.Categorical}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_frame_gives_the_same_table(form, shown):
    table = read_table(FORMS[form](NATIVE))
    assert shown(table) == SHOWN
    assert shown(apply_schema(table.schema, Rows.from_bytes(table.rows.to_bytes()))) == SHOWN
    assert shown(read_table(table.to_arrow())) == SHOWN


@given(
    st.integers(1, 3000), st.integers(1, 300), st.sampled_from(["f8", "f4", ">i4"]), st.booleans()
)
def test_an_array_is_held_once_as_contiguous_columns(rows, columns, dtype, fortran):
    array = np.arange(rows * columns).reshape(rows, columns).astype(dtype, "F" if fortran else "C")
    table = read_table(array)
    np.testing.assert_array_equal(table.block.T, array)
    assert table.numbers("x0").flags.c_contiguous
    assert np.shares_memory(table.numbers("x0"), table.rows.block)
    assert not np.shares_memory(table.block, array)
    assert len(table.schema.learned) == columns


@pytest.mark.parametrize(
    ("source", "row"),
    [
        ([1.5, 2], {"x0": 1.5}),
        ([[1, "a"], [None, "b"]], {"x0": 1, "x1": "a"}),
        (np.array([["1", "a"]]), {"x0": 1, "x1": "a"}),
        (np.array([[True, False]]), {"x0": True, "x1": False}),
        (np.array([[2**62 + 1]]), {"x0": 2**62 + 1}),
        (np.ma.masked_equal([[1.0, 2.0]], 2.0), {"x0": 1, "x1": None}),
        (np.array([(1, "a")], [("n", int), ("s", "U1")]), {"n": 1, "s": "a"}),
        (np.array(["2024-01-31", "NaT"], "M8[D]"), {"x0": "2024-01-31"}),
        ([namedtuple("Point", "a b")(1, 2)], {"a": 1, "b": 2}),
        (pd.Series([0.1], name="a", dtype="float32"), {"a": 0.1}),
        (pl.Series("a", [0.1]), {"a": 0.1}),
        (pd.DataFrame({"a": [1, "x", 2.5, pd.NA]}), {"a": 1}),
        (pd.DataFrame({"a": pd.period_range("2024-01", periods=1, freq="M")}), {"a": "2024-01"}),
        (
            pa.table({"a": [{"b": 1}], "c": [[1]], "d": [b"\xff"]}),
            {"a.b": 1, "c": "[1]", "d": r"\xff"},
        ),
        (pa.table({"a": [Decimal("1.234")], "b": ["0,5"]}), {"a": 1.234, "b": 0.5}),
    ],
)
def test_other_sources(source, row):
    assert read_table(source).row(0) == row


@pytest.mark.parametrize(
    "source",
    [None, 3, [], [[]], [[1], [1, 2]], np.ones((2, 2, 2)), np.ones(2, complex), {"a": 1}, b"a,b"],
    ids=repr,
)
def test_what_is_no_table_is_refused(source):
    with pytest.raises(InputError):
        read_table(source)


def test_a_huge_array_is_refused_before_it_is_copied():
    with pytest.raises(InputError, match="limit"):
        read_rows(np.broadcast_to(0.0, (10**9, 10)))


@pytest.mark.parametrize("extra", [{}, {"b": ["x", "y"]}])
@pytest.mark.parametrize(
    "frame", [dict, pa.table, pl.DataFrame, lambda d: pd.DataFrame(d, copy=False)]
)
def test_rows_are_a_snapshot(frame, extra):
    values = np.array([1.5, 2.5])
    rows = read_rows(frame({"a": values} | extra))
    values[:] = 0
    assert read_table(rows).numbers("a").tolist() == [1.5, 2.5]


def test_take_lets_go_of_the_parent():
    mixed = read_rows({"a": np.arange(9000), "b": ["x"] * 9000}).slice(5, 8)
    assert mixed.take([0, 1, 2]).to_arrow().get_total_buffer_size() < 200
    assert mixed.take([0, 1, 2]).to_arrow().equals(mixed.to_arrow())
    floats = read_rows(np.ones((9000, 2))).slice(5, 8)
    assert not np.shares_memory(floats.take([0, 1, 2]).block, floats.block)


def test_chunks_of_different_types_join_without_loss(shown):
    chunks = [[1], [2.5], [None], [2**60 + 1], [1.234], ["3,5"], ["oops"]]
    rows = Rows.concat([read_rows({"a": chunk}) for chunk in chunks])
    assert shown(read_table(rows))["a"] == [1, 2.5, None, 2**60 + 1, 1.234, 3.5, "oops"]
    assert str(2**60 + 1) in rows.cells(0).to_pylist()
    by_name = Rows.concat([read_rows([{"a": 1, "b": "x"}]), read_rows([{"b": "y", "c": 0.5}])])
    assert shown(read_table(by_name)) == {"a": [1, None], "b": ["x", "y"], "c": [None, 0.5]}


def test_later_rows_are_matched_by_name_or_position():
    first = read_table([{"claim_id": "c1", "a": 1.0, "b": 2.0}])
    moved = read_table([{"B ": 4.0, "new": 0, "a": 3.0}], schema=first.schema)
    assert moved.row(0) == {"claim_id": None, "a": 3, "b": 4}
    assert "'new'" in moved.notes[0]
    for bare in (np.array([[3.0, 4.0]]), pd.DataFrame([[3.0, 4.0]])):
        assert read_table(bare, schema=first.schema).row(0) == moved.row(0)
    with pytest.raises(InputError, match=r"lack 1 column.*'b'"):
        read_table([{"a": 3.0}], schema=first.schema)
    with pytest.raises(InputError, match="lack 1 column"):
        read_rows([{"a": 3.0, "b": 4.0}]).conform(first.rows.slice(0, 0))
    with pytest.raises(InputError, match="4 unnamed columns"):
        read_table(np.ones((1, 4)), schema=first.schema)
    assert len(read_table(np.empty((0, 2)), schema=first.schema).to_arrow()) == 0


STORED = """
/////xgBAAAQAAAAAAAKAA4ABgAFAAgACgAAAAABBAAQAAAAAAAKAAwAAAAEAAgACgAAAHAAAAAEAAAAAQAAAAwAAAAIAAwA
BAAIAAgAAABIAAAABAAAADsAAAB7InBvc2l0aW9uYWwiOiBmYWxzZSwgIm5vdGVzIjogWyJhIG5vdGUiXSwgImRlbGltaXRl
ciI6ICIifQAFAAAAaGlsYWQAAAACAAAAQAAAAAQAAADY////AAABBRAAAAAYAAAABAAAAAAAAAABAAAAYgAAAAQABAAEAAAA
EAAUAAgABgAHAAwAAAAQABAAAAAAAAECEAAAABwAAAAEAAAAAAAAAAEAAABhAAAACAAMAAgABwAIAAAAAAAAAUAAAAAAAAAA
/////8gAAAAUAAAAAAAAAAwAFgAGAAUACAAMAAwAAAAAAwQAGAAAADAAAAAAAAAAAAAKABgADAAEAAgACgAAAGwAAAAQAAAA
AgAAAAAAAAAAAAAABQAAAAAAAAAAAAAAAQAAAAAAAAAIAAAAAAAAABAAAAAAAAAAGAAAAAAAAAAAAAAAAAAAABgAAAAAAAAA
DAAAAAAAAAAoAAAAAAAAAAMAAAAAAAAAAAAAAAIAAAACAAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAAAAAAAAAAAAEAAAAAAAAA
AQAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAwAAAAAAAADDqXgAAAAAAP////8AAAAA
"""


def test_rows_stored_by_the_first_release_still_open():
    stored = base64.b64decode(STORED)
    rows = Rows.from_bytes(stored)
    assert rows.to_arrow().to_pydict() == {"a": [1, None], "b": ["é", "x"]}
    assert rows.notes == ("a note",)
    with pytest.raises(StorageError):
        Rows.from_bytes(stored[:-40])


def test_stored_arrays_come_back_as_arrays():
    rows = read_rows(np.array([[1.0, np.nan], [-0.0, 1e300]]))
    back = Rows.from_bytes(rows.to_bytes())
    assert back.positional
    assert back.block.tobytes() == rows.block.tobytes()


RECORDS = st.lists(
    st.fixed_dictionaries(
        {"n": st.sampled_from([0.0, 1.0, None]), "c": st.sampled_from(["a", "b", None])}
    ),
    min_size=1,
    max_size=60,
)
KINDS = ReadOptions(types={"n": Kind.NUMBER, "c": Kind.CATEGORY, "at": Kind.ID})


@given(RECORDS, st.data())
def test_take_concat_and_copies_agree_with_lists(records, data):
    records = [record | {"at": str(at)} for at, record in enumerate(records)]
    whole = pa.Table.from_pylist(records)
    table = read_table(pa.Table.from_batches(whole.to_batches(7)), KINDS)
    picks = data.draw(st.lists(st.integers(0, len(records) - 1), max_size=9))
    joined = Table.concat([table.take(picks), table.take([]), table])
    expected = [records[at] for at in picks] + records
    assert json.loads(json.dumps([joined.row(at) for at in range(len(joined))])) == expected
    learned = [(record["n"], record["c"]) for record in expected]
    assert joined.copies(0).tolist() == [
        at for at, r in enumerate(learned) if at and r == learned[0]
    ]


def test_copies_among_many_rows():
    array = np.random.default_rng(0).normal(size=(500, 3))
    array[7, 1] = np.nan
    array[[3, 400, 401]] = array[7]
    array[401, 2] = 0
    assert read_table(array).copies(7).tolist() == [3, 400]


def test_levels_do_not_pile_up_on_a_stream():
    held = read_table({"c": ["a", "a"]})
    for window in range(30):
        new = read_table({"c": [f"w{window}", f"v{window}"]}, schema=held.schema)
        held = Table.concat([held, new]).take([0, 3])
    assert held.categories("c")[1] == ["a", "v29"]


def test_a_cell_is_as_in_its_row():
    table = read_table(
        {
            "long": [2**60 + 1, 2**60 + 3, 5],
            "single": np.array([0.1, np.nan, np.inf], np.float32),
            "at": ["2024-01-31 08:05", "", "2024-02-01 00:00"],
            "paid": [True, None, False],
            "place": ["North", "?", "South"],
        },
        ReadOptions(types={"long": "number"}),
    )
    for at in (0, 1, -1):
        assert {name: table.cell(at, name) for name in table.schema.names} == table.row(at)

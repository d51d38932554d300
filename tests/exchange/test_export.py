import csv
import io
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import hilad
from hilad.exchange.export import export_rows


def exported(session, rows="all"):
    count = export_rows(session, file := io.BytesIO(), rows=rows, format="parquet")
    table = parquet.read_table(io.BytesIO(file.getvalue()))
    assert len(table) == count
    return table


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        (["12", "", "7"], pa.int64(), 12),
        (['"1,200"', "5", '"3,400,100"'], pa.int64(), 1200),
        (["12.0", "3.0"], pa.float64(), 12.0),
        (["1e30", "5"], pa.float64(), 1e30),
        (["6011000000000000001", "", "5"], pa.int64(), 6011000000000000001),
        (["2024-03-01", "2024-03-02", ""], pa.date32(), date(2024, 3, 1)),
        (["2024-03-01 10:00", "2024-03-02 11:00"], pa.timestamp("us"), datetime(2024, 3, 1, 10)),
        (
            ["2024-03-01T10:00:00+02:00", "", "2024-03-02T11:00:00.5+02:00"],
            pa.timestamp("us", "+02:00"),
            datetime(2024, 3, 1, 8, tzinfo=UTC),
        ),
        (
            ["2024-03-01T10:00:00+01:00", "2024-07-02T11:00:00+02:00"],
            pa.timestamp("us", "UTC"),
            datetime(2024, 3, 1, 9, tzinfo=UTC),
        ),
    ],
)
def test_parquet_has_the_types_that_the_text_spells(tmp_path, cells, kind, first):
    lines = [f"{cell},{row * 0.37}\n" for row, cell in enumerate(cells * 9)]
    (path := tmp_path / "a.csv").write_text("".join(["c,x\n", *lines]))
    types = {"c": "number" if isinstance(first, int | float) else "time"}
    column = exported(hilad.Session(path, types=types))["c"]
    assert (column.type, column[0].as_py()) == (kind, first)
    assert column.null_count == 9 * cells.count("")


@pytest.fixture
def payments():
    rng, rows = np.random.default_rng(0), 3000
    at = pa.array(np.sort(rng.integers(1.7e9, 1.71e9, rows)) * 1000, pa.timestamp("ms", "CET"))
    cards = pa.array([f"c{n}" for n in rng.integers(40, size=rows)])
    items = pa.array(rng.integers(900, size=rows), pa.int32())
    return pa.table({"at": at, "card": cards, "items": items, "amount": rng.gamma(2, 9, rows)})


def test_all_rows_of_a_scan_are_those_of_its_source(payments, tmp_path):
    for part in range(3):
        parquet.write_table(payments.slice(1000 * part, 1000), tmp_path / f"{part}.parquet")
    session = hilad.Session(tmp_path, candidates=32)
    session.label(row := session.next()[0], True, note="mine")
    whole, held = exported(session), exported(session, "held")
    assert whole.select(payments.column_names).equals(payments)
    assert whole.take(session.ids).equals(held) and len(held) < 400
    assert whole["note"].drop_null().to_pylist() == ["mine"] == [whole["note"][row].as_py()]
    others = np.setdiff1d(np.arange(3000), session.ids)
    np.testing.assert_allclose(whole["score"].to_numpy()[others], session.score(tmp_path)[others])
    assert exported(session, "unlabelled")["row_id"].to_pylist() == sorted({*range(3000)} - {row})
    assert exported(session, "anomalies")["row_id"].to_pylist() == [row]


def test_all_rows_of_a_stream_come_from_its_file_in_types_that_hold_them_all(tmp_path):
    session = hilad.Session(window=100, path=tmp_path / "s.hilad")
    for start in (0, 200):
        session.add({"n": [str(n) for n in np.arange(start, start + 200) * 7 % 311]})
    session.add({"n": ["2.5"]})
    assert len(session.ids) == 100 == len(exported(session, "held"))
    whole = exported(session)
    assert whole["row_id"].to_pylist() == list(range(401))
    assert whole["n"].to_pylist() == [*(np.arange(400) * 7 % 311), 2.5]
    export_rows(session, text := io.StringIO())
    assert len(list(csv.DictReader(io.StringIO(text.getvalue())))) == 401

import codecs
import csv
import io
from datetime import UTC, date, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import hilad
from hilad.exchange import export
from hilad.exchange.export import Export, export_rows
from hilad.exchange.ranks import ranked, ranks_of
from hilad.io import read_rows
from hilad.verdicts import exported_columns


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
    assert whole.take(session.ids).drop("rank").equals(held.drop("rank")) and len(held) < 400
    for table in (whole, held):
        assert table["rank"].to_pylist() == ranks_of(table["score"].to_numpy()).tolist()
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


@pytest.fixture
def reviewed(payments):
    session = hilad.Session(payments, context=False)
    large = np.flatnonzero(payments["amount"].to_numpy() > 65)
    session.label(large[:12].tolist(), [True] * 12)  # one is corrected next
    session.label(list(range(0, 60, 3)), [False] * 20)
    return session


def test_rank_probability_reasons_and_rule_are_the_sessions(reviewed):
    table, rules = exported(reviewed).to_pydict(), reviewed.rules()
    by_rank = np.argsort(table["rank"])
    assert sorted(table["rank"]) == list(range(1, 3001))
    assert np.all(np.diff(reviewed.scores()[by_rank]) <= 0)
    assert table["probability"] == reviewed.probabilities().tolist()
    finds = [verdict.id for verdict in reviewed.labels if verdict.anomaly]
    assert all(table["reasons"][row] for row in [*finds, *reviewed.next(100), *by_rank[:100]])
    assert sum(map(bool, table["reasons"])) <= len(finds) + 200
    assert str(reviewed.explain(finds[0]).reasons[0]) in table["reasons"][finds[0]]
    first = rules[0].matches(reviewed.table)
    assert first.any() and [text == str(rules[0]) for text in table["rule"]] == first.tolist()


def test_reasons_that_are_left_out_are_stated(reviewed, monkeypatch):
    monkeypatch.setattr(export, "EXPLAINED_ANOMALIES", 5)
    assert Export(reviewed, "anomalies").remarks[0].startswith("5 of the 11 anomalies")
    assert exported(reviewed, "anomalies")["reasons"].null_count == 6


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.integers(-3, 3), min_size=1), min_size=1))
def test_ranks_piece_by_piece_are_those_of_the_whole(pieces):
    scores, ranks = map(np.concatenate, zip(*ranked(map(np.array, pieces)), strict=True))
    assert scores.tolist() == [score for piece in pieces for score in piece]
    assert ranks.tolist() == ranks_of(scores).tolist()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_review_of_an_export_learns_only_from_the_tables_own_columns(tmp_path, suffix):
    x = np.random.default_rng(0).normal(size=(3, 60))
    session = hilad.Session(dict(zip(["rank", "rule", "x"], x, strict=True)), labels={3: True})
    for round in range(2):
        export_rows(session, path := tmp_path / f"{round}.{suffix}")
        session = hilad.Session(path)
        assert [column.name for column in session.schema.learned] == ["rank", "rule", "x"]
        assert len(session.schema.names) == 14
        assert hilad.import_labels(session).labels == {3: True}


@pytest.mark.parametrize(
    ("following", "ours"),
    [
        ("rank x probability", ""),  # an export of the first release, with the table's own
        ("rank probability x rule", "rank probability"),
        ("probability x", "probability"),
        ("x rule reasons rank probability", "rank probability reasons rule"),
    ],
)
def test_our_columns_are_known_after_some_are_deleted_or_moved(following, ours):
    first = ["row_id", "score", "verdict", "tag", "note", "labelled_by", "labelled_at"]
    assert exported_columns([*first, *following.split()]) == [*first, *ours.split()]


def test_a_csv_file_has_a_byte_order_mark_that_readers_pass_over_and_a_pipe_has_none(tmp_path):
    towns = ["Zürich", "Besançon", "東京"] * 10
    session = hilad.Session({"città": towns, "x": np.arange(30) % 7 / 3})
    export_rows(session, path := tmp_path / "a.csv")
    export_rows(session, pipe := io.BytesIO())
    export_rows(session, download := io.BytesIO(), format="csv")
    assert path.read_bytes() == download.getvalue() == codecs.BOM_UTF8 + pipe.getvalue()
    own = read_rows(path).to_arrow().to_pandas()
    for frame in (own, pd.read_csv(path), pl.read_csv(path), duckdb.read_csv(str(path)).df()):
        assert (frame.columns[0], list(frame["città"])) == ("row_id", towns)

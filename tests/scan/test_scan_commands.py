import io
import json
import shlex

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet
from typer.testing import CliRunner

from hilad import Session
from hilad.cli import app
from hilad.io import file_feed
from hilad.table import write_table


def run(line, status=0, stdin=None):
    result = CliRunner().invoke(app, shlex.split(line), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def answer(line):
    return json.loads(run(f"{line} --json").stdout)


@pytest.fixture
def scores(lake, tmp_path, monkeypatch):
    """The lake's scores by lake.hilad, which scans it."""
    monkeypatch.chdir(tmp_path)
    with Session("lake", path="lake.hilad", candidates=32) as session:
        lake.review(session, 10)
        return session.score(lake.table)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(file_feed, "BATCH_BYTES", 20_000)


def test_a_folder_from_start_to_export(lake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "3 Parquet files" in run("start 'lake/*.parquet' --candidates 32").stdout
    [card] = answer("next lake.hilad")
    run(f"label lake.hilad {card['id']} anomaly")
    held = answer("status lake.hilad")["held"]
    rescanned = answer("rescan lake.hilad")
    assert (rescanned["rows"], rescanned["held"]) == (6000, held + rescanned["new"])
    run("export lake.hilad found.parquet --rows anomalies")
    [row] = parquet.read_table("found.parquet").to_pylist()
    assert parquet.read_table(row["source_file"])["c0"][row["source_row"]].as_py() == row["c0"]
    assert "never overwritten" in run("export lake.hilad lake/part-8.parquet", 1).stderr
    assert "hilad rescan" in run("add lake.hilad lake", 1).stderr


def test_review_tells_of_new_and_changed_files(lake, scores):
    parquet.write_table(lake.table.slice(0, 10), "lake/later.parquet")
    assert "1 file that the session does not know" in run("review lake --terminal", 0, "q").stdout
    assert "Scanned 6,010 rows" in run("review lake --terminal --add", 0, "q").stdout
    parquet.write_table(lake.table.slice(0, 11), "lake/later.parquet")
    assert "later.parquet has changed" in run("review lake --terminal", 0, "q").stdout


@pytest.mark.parametrize("data", ["", "lake", "'lake/*.parquet'"])
def test_every_row_of_many_files_is_scored(lake, scores, data):
    assert answer(f"score lake.hilad {data} -o out.parquet")["rows"] == 6000
    out = parquet.read_table("out.parquet")
    assert out["row_id"].to_pylist() == list(range(6000))
    assert out["score"].to_pylist() == scores.tolist()
    assert out["source_row"].to_pylist() == [*range(1000), *range(2500), *range(2500)]
    assert out.select(lake.table.column_names).equals(lake.table)


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.tsv.gz"])
@pytest.mark.parametrize("whole", [True, False])
def test_a_file_scores_the_same_whole_and_in_batches(lake, scores, request, name, whole):
    if not whole:
        request.getfixturevalue("small_batches")
    write_table(lake.table, name)
    run(f"score lake.hilad {name} -o out.parquet")
    out = parquet.ParquetFile("out.parquet")
    assert out.read().drop(["row_id", "score", "probability"]).equals(lake.table)
    assert out.read()["score"].to_pylist() == scores.tolist()
    cards = answer(f"score lake.hilad {name}")
    assert [card.pop("probability") for card in cards] == out.read()["probability"].to_pylist()
    assert cards == [{"id": row, "score": score} for row, score in enumerate(scores)]
    best = answer(f"score lake.hilad {name} --top 7")
    assert [card["id"] for card in best] == np.argsort(-scores)[:7].tolist()
    assert best[0]["row"] == lake.table.to_pylist()[best[0]["id"]]


def test_a_pipe_gets_csv_of_the_rows_held(lake, scores):
    session = Session(lake.table, path="whole.hilad")
    out = csv.read_csv(io.BytesIO(run("score whole.hilad --top 3").stdout_bytes))
    assert out.column_names == ["row_id", "score", "probability", *lake.table.column_names]
    assert out["row_id"].to_pylist() == np.argsort(-session.scores())[:3].tolist()


def test_a_late_stray_cell_is_told_and_a_broken_line_writes_nothing(
    lake, scores, small_batches, tmp_path
):
    cells = [*map(str, lake.table["c0"].to_pylist()[:-1]), "oops"]
    write_table(lake.table.set_column(0, "c0", pa.array(cells)), "a.csv")
    assert "row 5999 'oops'" in run("score lake.hilad a.csv -o out.parquet").stderr
    assert parquet.read_table("out.parquet")["c0"].null_count == 1
    with (tmp_path / "a.csv").open("a") as file:
        file.write("1,2,3,4,5,6,7,8\n")
    assert "a.csv: line 6002" in run("score lake.hilad a.csv -o other.parquet", 1).stderr
    assert not (tmp_path / "other.parquet").exists()


def test_scores_never_replace_their_input(lake, scores):
    lake.write(lake.folder.with_name("other"), [0, 10, 20])
    for line in ("other -o other/part-9.parquet", "-o lake/part-8.parquet", "-o lake.hilad"):
        assert "never overwritten" in run(f"score lake.hilad {line}", 1).stderr


def test_no_rows_give_an_empty_list(lake, scores):
    lake.write(lake.folder.with_name("empty"), [0, 0])
    assert answer("score lake.hilad empty") == answer("score lake.hilad empty --top 3") == []

import json
from pathlib import Path

import numpy as np
import pytest


def events(output, kind):
    return [event for event in map(json.loads, output.splitlines()) if event["event"] == kind]


@pytest.fixture
def readings():
    x = np.random.default_rng(0).normal(size=(650, 3)).round(4)
    x[250, 0] = 500
    x[400:, 1] += 5
    return x.tolist()


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_top_rows_drift_and_malformed_lines(hilad, readings, form):
    if form == "csv":
        lines = ["a,b,c", *(",".join(map(str, row)) for row in readings)]
    else:
        lines = [json.dumps(dict(zip("abc", row, strict=True))) for row in readings]
    lines.insert(10, "{broken")
    output = hilad("watch --window 200 --top 2", "\n".join(lines))
    [read] = events(output, "columns")
    assert [column["kind"] for column in read["columns"]] == ["number"] * 3
    windows = events(output, "window")
    assert [(w["first_id"], w["rows"], len(w["top"])) for w in windows] == [
        *((first, 200, 2) for first in (0, 200, 400)),
        (600, 50, 2),
    ]
    assert (windows[1]["top"][0]["id"], windows[1]["top"][0]["row"]["a"]) == (250, 500)
    alert = events(output, "drift")[0]
    assert (alert["window"], alert["columns"][0]["column"]) == (2, "b")
    assert [line["line"] for line in events(output, "malformed")] == [11]
    [end] = events(output, "end")
    assert (end["rows"], end["windows"], end["malformed"]) == (650, 4, 1)


def test_a_session_carries_a_stream_over_runs_and_a_missing_key_is_a_gap(hilad):
    lines = "".join(json.dumps({"a": i % 7, "b": i % 5}) + "\n" for i in range(50))
    hilad("watch --session s.hilad --window 40 --no-flush", lines)
    assert hilad.json("status s.hilad")["waiting"] == 10
    [window] = events(hilad("watch --session s.hilad", '{"a": 99}\n'), "window")
    assert window["top"][0]["row"] == {"a": 99, "b": None}
    assert "--window 10" in hilad.error("watch --session s.hilad --window 10", "")


def test_a_misspelt_column_is_told_before_the_window_fills(hilad):
    assert "did you mean 'amount'" in hilad.error("watch --ignore amont", "amount,b\n1,2\n")


def test_once_drains_a_folder_and_goes_on_past_a_bad_file(hilad):
    folder = Path("in")
    folder.mkdir()
    (folder / "1.csv").write_text("a,b\n1,2\n3,4\n")
    (folder / "2.csv").write_text("c,d\n1,2\n")
    (folder / "3.csv").write_text("b,a\n7,8")
    line = "watch in --once --settle 0 --session s.hilad"
    result = hilad.run(line)
    assert result.exit_code == 1
    assert [error["source"] for error in events(result.stdout, "error")] == ["2.csv"]
    (folder / "2.csv").write_text("a,b\n5,6\n")
    assert events(hilad(line), "end")[0]["rows"] == 1
    assert hilad.json("status s.hilad")["rows"] == 4

import json
import sys

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad.evaluation.summary import margin_of_error


@pytest.fixture
def frame(here, blobs):
    x, truth = blobs
    frame = pd.DataFrame(x, columns=list("abcd")).assign(kind=np.where(truth, "bad", "fine"))
    frame.to_csv("rows.csv", index=False)
    return frame


ROWS = "evaluate rows.csv --label kind --anomaly bad"


def printed(result):
    assert result.exit_code == 0, result.output
    return [{**each, "seconds": None} for each in json.loads(result.stdout)]


def test_json_is_one_object_per_run_and_equals_pythons(run, frame, here):
    runs = printed(run(f"{ROWS} --method hilad --method online --seeds 2 --budget 20 --json"))
    assert [(r["dataset"], r["method"], r["seed"]) for r in runs] == [
        ("rows", method, seed) for method in ("hilad", "online") for seed in (0, 1)
    ]
    same = hilad.evaluate("rows.csv", "kind", "online", 20, anomaly="bad", seed=1)
    assert runs[3] == same.to_dict() | {"dataset": "rows", "seconds": None}
    assert [path.name for path in here.iterdir()] == ["rows.csv"]


def test_it_prints_a_table_and_writes_curves_and_scores(run, frame, here):
    result = run(f"{ROWS} --method online --seeds 2 --budget 610 --batch 50")
    runs = [
        hilad.evaluate("rows.csv", "kind", "online", 610, anomaly="bad", batch=50, seed=seed)
        for seed in (0, 1)
    ]
    header, line = result.stdout.splitlines()[:2]
    assert header.split()[-3:] == ["@610", "area", "seconds"]
    assert f"{np.mean([each.area for each in runs]):.1f} ±" in line
    out = here / "hilad-results"
    curve = pd.read_csv(out / "curves.csv").query("seed == 1")
    assert curve["discovery_rate"].tolist() == pytest.approx(runs[1].discovery_rate)
    assert curve["row"].dropna().tolist() == runs[1].queried
    scores = pd.read_csv(out / "final-scores-rows.csv")
    np.testing.assert_allclose(scores["online seed 1"], runs[1].scores)
    assert scores["anomaly"].tolist() == (frame["kind"] == "bad").tolist()
    assert (out / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert (out / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_interval_is_students():
    assert margin_of_error([1, 2, 3]) == pytest.approx(4.303 / 3**0.5, rel=1e-3)


def test_with_no_arguments_it_compares_the_methods_on_the_demo(run):
    runs = printed(run("evaluate --budget 5 --seeds 1 --json"))
    assert [each["method"] for each in runs] == ["bayes", "hilad", "online", "unsupervised"]
    assert {each["dataset"] for each in runs} == {"demo"}


def test_a_paper_set_brings_its_window_and_a_stream_shows_both_rates(run, paper_dir):
    line = "evaluate yeast --data-dir data --stream --drift fixed --method online --batch 20"
    (only,) = printed(run(f"{line} --json"))
    assert (only["settings"]["window"], only["budget"], only["stream_queries"]) == (512, 300, 60)
    assert only["windows"][1]["trees_replaced"] == 20
    header, figures = run(line).stdout.splitlines()[:2]
    assert "@stream end" in header
    assert f"{only['stream_end_rate']:.1f}" in figures


def test_a_learner_in_the_current_folder_runs_here_and_in_processes(run, frame, here, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (here / "chatty_learner.py").write_text(
        "import hilad\n"
        "class Chatty(hilad.Learner):\n"
        "    def learn(self, rows, anomaly): print('told')\n"
        "    def score(self, features): return features.columns[0].astype(float)\n"
    )
    line = f"{ROWS} --method chatty_learner:Chatty --method hilad --budget 5 --flip 0.2 --json"
    runs = printed(run(line))
    assert runs[0]["queried"] == frame["a"].nlargest(5).index.tolist()
    assert printed(run(f"{line} --jobs 2")) == runs


def test_scores_take_the_place_of_the_table_and_never_carry_the_label(run, frame):
    frame[["c", "kind"]].to_csv("scores.csv", index=False)
    options = "--scores scores.csv --method unsupervised --budget 5 --json"
    (only,) = printed(run(f"{ROWS} {options}"))
    assert only["queried"] == frame["c"].nlargest(5).index.tolist()
    assert only["settings"]["ensemble"] == "precomputed"
    (alone,) = printed(run(f"evaluate --label kind --anomaly bad {options}"))
    assert alone["queried"] == only["queried"]


def test_an_ensemble_goes_to_the_methods_that_have_one(run, frame):
    runs = printed(run(f"{ROWS} --ensemble loda --method online --method hilad --budget 2 --json"))
    assert [each["settings"]["ensemble"] for each in runs] == ["iforest", "loda"]


@pytest.mark.parametrize("options", ["", "--window 250", "--downsample 0.02"])
def test_a_folder_of_parquet_is_evaluated_by_its_row_ids(run, frame, here, options):
    (here / "parts").mkdir()
    frame[:300].to_parquet("parts/a.parquet", index=False)
    frame[300:].to_parquet("parts/b.parquet", index=False)
    line = f"evaluate parts --label kind --anomaly bad --method online --budget 30 {options}"
    (only,) = printed(run(f"{line} --json --out out"))
    found = (frame["kind"][only["queried"]] == "bad").sum()
    assert only["final_rate"] == pytest.approx(100 * found / only["anomalies"])
    assert found > 0
    assert len(pd.read_csv("out/final-scores-parts.csv")) == only["rows"]


def test_files_of_one_name_stay_apart(run, frame, here):
    (here / "more").mkdir()
    frame[:300].to_csv("more/rows.csv", index=False)
    runs = printed(run(f"{ROWS} more/rows.csv --method online --budget 2 --json"))
    assert [(each["dataset"], each["rows"]) for each in runs] == [("rows", 600), ("rows-2", 300)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate absent.csv", "absent.csv"),
        ("evaluate yeest", "yeast"),
        ("evaluate yeast --data-dir absent", "no yeast_1.csv"),
        ("evaluate rows.csv --label knd", "did you mean 'kind'"),
        ("evaluate rows.csv --label kind", "--anomaly"),
        ("evaluate rows.csv --label kind --anomaly worse", "no 'worse', only"),
        (f"{ROWS} --ignore absent", "'absent'"),
        (f"{ROWS} --budget 0", "at least 1"),
        (f"{ROWS} --budget 10%", "a count"),
        (f"{ROWS} --budget paper", "no budget for rows"),
        (f"{ROWS} --seeds 0", "seeds"),
        (f"{ROWS} --jobs 0", "--jobs"),
        (f"{ROWS} --method best", "unknown method"),
        (f"{ROWS} --method hilda --ensemble loda", "unknown method"),
        (f"{ROWS} --method online --ensemble loda", "its own model"),
        (f"{ROWS} --drift none", "--stream"),
        (f"{ROWS} --stream --per-window 0", "per window"),
        (f"{ROWS} --out rows.csv", "--out"),
        ("evaluate demo --scores rows.csv", "600 rows but demo has 5,000"),
    ],
)
def test_bad_input_gets_one_line(run, frame, line, message):
    result = run(line)
    assert result.exit_code == 1
    assert not result.stdout
    (said,) = result.stderr.splitlines()
    assert message in said

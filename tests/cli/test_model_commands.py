import csv
import gzip
import io
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hilad import Model, Session
from hilad.exchange.alerting import Alerter
from hilad.exchange.folder import Folder


def events(output, kind):
    return [event for event in map(json.loads, output.splitlines()) if event["event"] == kind]


def payments(rows=2400):
    """Each card has an amount of its own, and one row in 40 is twelve times that."""
    rng = np.random.default_rng(0)
    cards, truth = rng.integers(40, size=rows), rng.random(rows) < 0.025
    amounts = 1.15**cards * rng.lognormal(0, 0.15, rows) * np.where(truth, 12, 1)
    at = pd.to_datetime(np.sort(rng.integers(1.7e9, 1.71e9, rows)), unit="s")
    frame = pd.DataFrame({"at": at, "card": [f"c{c}" for c in cards], "amount": amounts.round(2)})
    return frame, truth


@pytest.fixture
def later(hilad):
    """s.hilad and fraud.model, which know the rows before those of later.csv."""
    frame, truth = payments()
    frame[:1600].to_csv("first.csv", index=False)
    frame[1600:].to_csv("later.csv", index=False)
    with Session("first.csv", path="s.hilad", entity="card") as session:
        for _ in range(8):
            session.label(ids := session.next(5), truth[ids])
    hilad("export s.hilad fraud.model")
    return frame[1600:], truth[1600:]


def test_a_model_scores_as_its_session_and_says_what_to_expect(hilad, later):
    result = hilad.run("export s.hilad fraud.model")
    assert result.stderr.count("alert") == 3 and "precision of about" in result.stderr
    assert hilad("score fraud.model later.csv") == hilad("score s.hilad later.csv")
    chances = Model.load("fraud.model").probability("later.csv")
    assert [card["probability"] for card in hilad.json("score fraud.model later.csv")] == [*chances]
    alerting = np.flatnonzero(chances >= 0.5)
    assert later[1][alerting].mean() > 0.8
    for name in ("fraud.model", "s.hilad"):
        result = hilad.run(f"score {name} later.csv --min-probability 0.5")
        assert [int(r["row_id"]) for r in csv.DictReader(io.StringIO(result.stdout))] == [*alerting]
        assert f"{len(alerting)} alerts in 800 rows" in result.stderr
        assert f"precision of about {chances[alerting].mean():.0%}" in result.stderr
    for suffix, read in {
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "parquet": pd.read_parquet,
    }.items():
        for least, count in {0.5: len(alerting), 1: 0}.items():
            hilad(f"score fraud.model later.csv --min-probability {least} --out a.{suffix}")
            assert read(f"a.{suffix}").shape == (count, 6)


def test_mistakes_get_one_line_and_outputs_are_guarded(hilad, later):
    Path("cut.model").write_bytes(Path("fraud.model").read_bytes()[:-1])
    for line, cause in {
        "score fraud.model": "name a table",
        "score cut.model later.csv": "damaged",
        "score gone.model later.csv": "cannot read",
        "score fraud.model later.csv --min-probability 80": "from 0 to 1",
        "score fraud.model later.csv --min-probability nan": "from 0 to 1",
        "score fraud.model later.csv --out later.csv": "never overwritten",
        "watch fraud.model --window 5": "no --window",
        "watch fraud.model --session s.hilad": "no --session",
        "watch --model later.csv": "no hilad model",
        "watch cut.model --model fraud.model": "at most one",
    }.items():
        assert cause in hilad.error(line, ""), line
    Path("fraud.model").chmod(0o600)
    hilad("score fraud.model later.csv --out a.csv")
    assert Path("a.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("line", ["watch fraud.model", "watch --model fraud.model"])
def test_a_watch_with_a_model_alerts_as_score_does_past_bad_lines(hilad, later, line):
    lines = Path("later.csv").read_text().splitlines()
    output = hilad(line, "\n".join([*lines[:9], "{broken", *lines[9:], ""]))
    expected = hilad.json("score fraud.model later.csv --min-probability 0.5")
    assert events(output, "alert") == [{"event": "alert", **card} for card in expected] != []
    assert events(output, "expect")[0]["precision"] > 0.5
    [end] = events(output, "end")
    assert (end["rows"], end["alerts"], end["malformed"]) == (800, len(expected), 1)


def test_history_is_carried_from_file_to_file_and_no_row_is_read_twice(later):
    frame, model = later[0].assign(card="new " + later[0].card), Model.load("fraud.model")
    (folder := Path("in")).mkdir()
    alerter, watched = Alerter(model, 0), Folder(folder, settle=0)
    for stop in (300, 600, 799, 800):
        first = alerter.counts["rows"]
        frame[:stop].to_csv(folder / "log.csv", index=False)
        scores = [event["score"] for event in alerter.look(watched) if event["event"] == "alert"]
        assert scores == model.score(frame[:stop])[first:].tolist()
    assert scores != model.score(frame[799:]).tolist()
    (folder / "log.1.csv.gz").write_bytes(gzip.compress((folder / "log.csv").read_bytes()))
    (folder / "other.csv").write_text("a,b\n1,2\n")
    assert [event["event"] for event in alerter.look(watched)] == ["error"]


def test_a_watch_with_a_session_takes_a_least_probability(hilad, later):
    Path("in").mkdir()
    Path("later.csv").rename("in/later.csv")
    output = hilad("watch in --once --settle 0 --session s.hilad --min-probability 0.5")
    alerts, [window] = events(output, "alert"), events(output, "window")
    assert min(row["probability"] for row in alerts + window["top"]) >= 0.5
    assert later[1][[alert["id"] - 1600 for alert in alerts]].mean() > 0.7
    assert len(events(output, "expect")) == 1 and len(alerts) > 5


def test_a_column_that_is_now_written_otherwise_gets_a_notice(hilad):
    frame = pd.DataFrame({"region": ["North", "South", "West"] * 100, "x": np.arange(300) % 17})
    Session(frame).model().save("m.model")
    frame.assign(region=frame.region.str[0]).to_csv("later.csv", index=False)
    assert "'region': 300 of 300 values" in hilad.run("score m.model later.csv").stderr
    [told] = events(hilad("watch m.model", Path("later.csv").read_text()), "notice")
    assert "check that it is written as before" in told["text"]


def test_a_stream_alerts_in_each_window_by_what_it_has_learned(hilad):
    frame, truth = payments()
    with Session(frame[:1600], path="s.hilad", entity="card", window=400) as session:
        for _ in range(8):
            session.label(ids := session.next(3), truth[ids])
    output = hilad(
        "watch --session s.hilad --min-probability 0.5", frame[1600:].to_csv(index=False)
    )
    ids = [alert["id"] for alert in events(output, "alert")]
    assert {row // 400 for row in ids} == {4, 5} and truth[ids].mean() > 0.6

"""The session that `hilad review` hands to the page. The page has tests of its own."""

import sys
from pathlib import Path

import pytest

from hilad.table import write_table


@pytest.fixture
def served(monkeypatch):
    """What each launch served. Its analyst calls the first row an anomaly."""
    launches = []

    def serve(session, **options):
        cells = {v.id: session.row(v.id)["claim_id"] for v in session.labels}
        launches.append({"rows": session.arrived, "labelled": cells, **options})
        session.label(session.next(), True)

    monkeypatch.setattr("hilad.web.serve", serve)
    return launches


def test_running_it_again_resumes(hilad, claims, served):
    assert "Started claims.hilad" in hilad("review claims.csv --no-browser --entity policy_id")
    assert "changed" not in hilad("review claims.csv")
    hilad("review claims.hilad")
    assert [len(launch["labelled"]) for launch in served] == [0, 1, 2]
    assert (served[0]["entity"], served[0]["open_browser"]) == ("policy_id", False)


def test_a_changed_file_is_told_and_added_only_on_request(hilad, claims, demo_rows, served):
    hilad("review claims.csv")
    write_table(demo_rows.slice(0, 310), claims)
    told = hilad("review claims.csv")
    assert "has changed" in told
    assert "10 new" in told
    assert "hilad add claims.hilad claims.csv" in told
    hilad("review claims.csv --add")
    assert "changed" not in hilad("review claims.csv")
    assert [launch["rows"] for launch in served] == [300, 300, 310, 310]
    assert served[1]["labelled"].items() < served[3]["labelled"].items()


def test_a_resorted_file_is_added_only_once_its_equal_rows_are_explained(
    hilad, started, claims, demo_rows, served
):
    write_table(demo_rows.take(list(range(309, -1, -1))), claims)
    told = hilad("review claims.csv --add")
    assert "10 new" in told and "300 rows equal" in told and "--only-new" in told
    assert "300 of 310" in hilad.error("add claims.hilad claims.csv")
    added = hilad.json("add claims.hilad claims.csv --key claim_id")
    assert (added["added"], added["known"], added["rows"]) == (10, 300, 310)
    assert "changed" not in hilad("review claims.csv")
    hilad("undo claims.hilad")  # the verdict of that review
    assert "Took back the last add, of rows 300," in hilad("undo claims.hilad")
    assert hilad.json("status claims.hilad")["rows"] == 300


def test_a_session_outlives_its_file(hilad, started, claims, served):
    claims.write_text("other,columns\n1,2\n")
    assert "cannot be added" in hilad("review claims.csv")
    claims.unlink()
    assert "no such file" in hilad("review claims.csv")
    assert [launch["rows"] for launch in served] == [300, 300]


@pytest.mark.parametrize(
    "flag", ["--method online", "--seed 1", "--ignore amount", "--type amount=id", "--window 50"]
)
def test_settings_that_contradict_the_session_are_refused(hilad, started, served, flag):
    assert f"not made with {flag}" in hilad.error(f"review claims.csv {flag}")
    assert not served


def test_settings_that_agree_are_accepted(hilad, started, served):
    hilad("review claims.csv --seed 0 --ignore claim_id --type amount=number")
    assert served


def test_a_file_in_the_sessions_place_is_left_alone(hilad, claims, served):
    Path("claims.hilad").write_text("my notes")
    assert "not a hilad session" in hilad.error("review claims.csv")
    assert Path("claims.hilad").read_text() == "my notes"


def test_your_own_learner_is_loaded_only_when_you_name_it(hilad, claims, served, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("own_learner.py").write_text(
        "from hilad.learners.online import Online\nclass Mine(Online): pass"
    )
    for _ in "12":
        hilad("review claims.csv --method own_learner:Mine")
    assert [len(launch["labelled"]) for launch in served] == [0, 1]
    assert "own_learner:Mine" in hilad.error("review claims.csv")


def test_no_file_opens_the_demo(hilad, served):
    assert "synthetic" in hilad("review")
    assert not list(Path().iterdir())
    hilad("review --session demo.hilad")
    hilad("review --session demo.hilad")
    assert [len(launch["labelled"]) for launch in served] == [0, 0, 1]

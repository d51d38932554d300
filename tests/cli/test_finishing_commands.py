import pandas as pd
import pytest

from hilad import Session
from hilad.evaluation.demo import demo_table


@pytest.fixture
def frame(claims):
    return pd.read_csv(claims)


def test_a_condition_is_shown_labelled_and_undone_as_one_answer(hilad, started, frame):
    cheap = frame.index[frame.amount < 900].tolist()
    hilad(f"label claims.hilad {cheap[0]} anomaly")
    shown = hilad("label claims.hilad --where 'amount < 900' nominal --dry-run")
    assert f"{len(cheap) - 1} unlabelled rows" in shown and "1 anomalous and 0 nominal" in shown
    assert shown.splitlines()[2].split()[0] == str(cheap[1])
    assert hilad.json("status claims.hilad")["labelled"] == 1
    assert hilad.json("label claims.hilad --where 'amount < 900' nominal")["nominal"] == cheap[1:]
    assert hilad.json("status claims.hilad")["answers"] == 2
    assert hilad.json("undo claims.hilad")["ids"] == cheap[1:]
    assert "did you mean 'amount'" in hilad.error("label claims.hilad --where 'amuont < 9' nominal")
    assert "only anomaly or" in hilad.error("label claims.hilad --where 'amount < 9' 4 nominal")
    assert "no rule 9" in hilad.error("label claims.hilad --rule 9 anomaly")


def test_a_rule_can_take_a_verdict(hilad, started):
    with Session.open(started) as session:
        session.label(session.next(), True)
        session.label(session.matching("amount > 6000").ids[:6], [True] * 6)
    rule = hilad.json("rules claims.hilad")[0]
    assert hilad.json("label claims.hilad --rule 1 anomaly")["matching"] == rule["unreviewed"]


def test_an_audit_draws_once_and_then_reports(hilad, started):
    truth = demo_table().truth
    hilad("label claims.hilad 3 anomaly")
    assert "unknown until: hilad audit claims.hilad" in hilad("status claims.hilad")
    ids = hilad.json("audit claims.hilad -n 40")["ids"]
    assert "40 drawn rows to answer" in hilad("audit claims.hilad")
    hilad(
        "label claims.hilad " + " ".join(f"{i} {'anomaly' if truth[i] else 'nominal'}" for i in ids)
    )
    result = hilad.json("audit claims.hilad --at-most 12")
    assert (result["ids"], result["remaining"]["sampled"]) == ([], 40)
    assert f"audit claims.hilad -n {result['needed']}" in hilad("audit claims.hilad --at-most 12")
    assert result["remaining"]["text"] in hilad("status claims.hilad")
    assert "That shows" in hilad("audit claims.hilad --at-most 200")
    assert not set(hilad.json("audit claims.hilad -n 10")["ids"]) & set(ids)


def test_status_gives_the_value_found_and_a_forecast(hilad, claims, frame):
    hilad("start claims.csv --value amount")
    hilad("label claims.hilad 1 2 anomaly 3 nominal")
    told = hilad("status claims.hilad --forecast")
    assert f"{frame.amount[1:3].sum():,.2f} of amount found" in told
    assert f"about {Session.open('claims.hilad').forecast():.0f} in the next 50" in told


def test_a_row_is_found_by_its_own_name(hilad, started, frame):
    assert hilad.json(f"find claims.hilad {frame.claim_id[17]}") == {"ids": [17]}
    assert frame.claim_id[17] in hilad(f"find claims.hilad {frame.claim_id[17]}")
    assert "no row has 'nothing'" in hilad.error("find claims.hilad nothing")


def test_columns_are_changed_as_the_refusal_to_resume_advises(hilad, started):
    hilad("label claims.hilad 1 anomaly")
    advice = hilad.error("review claims.csv --ignore amount").partition("with: hilad ")[2]
    assert [line.split()[2] for line in hilad(advice).splitlines() if "amount " in line] == ["no"]
    changed = hilad.json("columns claims.hilad --use amount --value amount")
    assert changed["value"] == hilad.json("status claims.hilad")["value"] == "amount"
    assert hilad.json("status claims.hilad")["labelled"] == 1
    assert "COLUMN=KIND" in hilad.error("columns claims.hilad --type amount")

from hilad import Session


def test_undo_with_a_name_takes_back_only_that_reviewers_answer(hilad, started):
    hilad("label claims.hilad 5 anomaly --who A")
    hilad("label claims.hilad 6 nominal --who B")
    assert "for row 5, by A" in hilad("undo claims.hilad --who A")
    assert "nothing of A's" in hilad.error("undo claims.hilad --who A")
    assert hilad.json("redo claims.hilad --who A")["ids"] == [5]
    assert [hilad.json("undo claims.hilad")["who"] for _ in range(2)] == ["A", "B"]
    assert "row 6, by B" in hilad("redo claims.hilad")


def test_a_disagreement_is_told_listed_and_settled(hilad, started):
    hilad("label claims.hilad 5 anomaly --who A --note staged")
    assert "A says anomaly, B says nominal" in hilad("label claims.hilad 5 nominal --who B")
    _, first, second, _ = map(str.split, hilad("disagreements claims.hilad").splitlines())
    assert (first[:3], first[-1], second[:3]) == (
        ["5", "anomaly", "A"],
        "staged",
        ["nominal", "*", "B"],
    )
    assert "no reviewers disagree" in hilad.error("settle claims.hilad 6 anomaly")
    assert "Settled row 5 as anomaly" in hilad("settle claims.hilad 5 anomaly --who B")
    assert hilad.json("disagreements claims.hilad") == {"disagreements": []}
    team = hilad.json("team claims.hilad --second-review 0.25")
    assert [(each["who"], each["answers"]) for each in team["reviewers"]] == [("A", 1), ("B", 2)]
    assert "25% of answers" in hilad("team claims.hilad")


def test_a_link_is_made_and_revoked(hilad, started):
    assert "no path" in hilad.error("invite claims.hilad A --url https://localhost/review")
    made = hilad.json("invite claims.hilad A --url https://LOCALHOST:443/")
    assert made["link"] == f"https://localhost/join#{made['token']}"
    with Session.open(started) as session:
        assert session.team.invitations.bearer(made["token"]) == "A"
        assert "those invited are A" in hilad.error("revoke claims.hilad a")
        hilad("revoke claims.hilad A")
        assert session.team.invitations.bearer(made["token"]) is None


def test_a_review_signs_with_the_name_given(hilad, started):
    hilad("review claims.hilad --terminal --who 'night shift'", "a\n")
    with Session.open(started) as session:
        assert {verdict.who for verdict in session.labels} == {"night shift"}
    assert "visible characters" in hilad.error("review claims.hilad --terminal --who ' '")

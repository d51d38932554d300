import csv
import io
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from pyarrow import parquet

from hilad.errors import InputError, SettingsError
from hilad.review import listing, rulebook
from hilad.review.cards import CardMaker
from hilad.web import ReviewServer


@pytest.fixture
def server(served, session):
    return served(session)


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.origin, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def client(server, stranger):
    stranger.headers["Authorization"] = f"Bearer {server.token}"
    return stranger


def answer(client, row, verdict="anomaly", **more):
    return client.post("/api/verdicts", json={"id": row, "verdict": verdict, **more})


def test_a_verdict_is_saved_and_answered_with_the_next_card(client, colleague):
    view = answer(client, 0, note="typed twice", tag="typo", copies_up_to=2).json()
    assert [(v.id, v.note, v.tag) for v in colleague.labels] == [
        (row, "typed twice", "typo") for row in range(3)
    ]
    assert [view["card"]["id"]] == colleague.next()
    assert client.post("/api/undo").json()["card"]["id"] == 0
    assert colleague.labels == []


def test_nothing_but_static_files_is_served_without_the_token(server, stranger, saved):
    routes = ["/", "/api/review", "/api/history", "/api/rules", "/api/export/all.csv", "/docs"]
    for token in ("", "wrong", "é", server.token[:-1]):
        for route in routes:
            assert stranger.get(route, params={"token": token}).status_code == 403
    assert answer(stranger, 0).status_code == 403
    assert stranger.get("/static/%2e%2e/api.py").status_code == 404
    assert saved() == {}
    page = stranger.get(server.url)
    assert page.status_code == 200
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "set-cookie" not in page.headers


def test_the_address_handed_to_the_browser_works_once(server, stranger):
    address = server.one_time_url()
    assert server.token not in address
    assert stranger.get(address, follow_redirects=True).url == server.url
    assert stranger.get(address).status_code == 403


def test_another_host_or_origin_is_refused_even_with_the_token(client, server, saved):
    body = {"id": 0, "verdict": "anomaly"}
    for headers in (
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert client.post("/api/verdicts", json=body, headers=headers).status_code == 403
    assert saved() == {}
    tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/api/verdicts", json=body, headers=tunnelled).status_code == 200


def test_bad_requests_get_one_line_and_change_nothing(client, saved):
    for response, cause in [
        (answer(client, 9999), "no row 9999"),
        (answer(client, 10**30), "no row"),
        (answer(client, True), "id"),
        (answer(client, 0, "maybe"), "verdict"),
        (answer(client, 0, note="x" * 10_001), "10,000"),
        (client.post("/api/verdicts", content=b"{"), "body"),
        (client.post("/api/undo"), "nothing to undo"),
        (client.get("/api/history", params={"offset": -1}), "offset"),
        (client.get("/api/rules/unknown"), "replaced"),
        (client.get("/api/export/some.csv"), "labelled"),
        (answer(client, 0, note="x" * 2**20), "bytes"),
    ]:
        assert response.is_client_error
        assert cause in response.json()["error"]
    assert saved() == {}


def test_verdicts_sent_at_once_are_all_kept(client, saved):
    with ThreadPoolExecutor(4) as pool:
        assert all(r.is_success for r in pool.map(lambda row: answer(client, row), range(20)))
    assert sorted(saved()) == list(range(20))


def test_a_verdict_does_not_wait_for_the_rules(client, monkeypatch):
    searching, answered, find = threading.Event(), threading.Event(), rulebook.find_rules

    def held_up(evidence, **options):
        searching.set()
        assert answered.wait(30)
        return find(evidence, **options)

    monkeypatch.setattr(rulebook, "find_rules", held_up)
    answer(client, 0, copies_up_to=2)
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(client.get, "/api/rules")
        searching.wait(30)
        assert answer(client, 1, "nominal").is_success
        answered.set()
    [rule] = pending.result().json()["rules"]
    assert (rule["anomalies"], rule["nominals"]) == (3, 0)  # as when the search began


def test_a_rule_opens_its_rows_with_the_unreviewed_first(client):
    assert "labelled an anomaly" in client.get("/api/rules").json()["why_none"]
    answer(client, 0, copies_up_to=1)
    [rule] = client.get("/api/rules").json()["rules"]
    rows = client.get(f"/api/rules/{rule['key']}").json()["rows"]
    assert len(rows) == 2 + rule["unreviewed"]
    assert 2 in [row["id"] for row in rows[:-2]]
    assert [(row["id"], row["verdict"]) for row in rows[-2:]] == [(0, "anomaly"), (1, "anomaly")]


def test_exports(client):
    answer(client, 0, note="=1+1", copies_up_to=2)
    rows = list(csv.DictReader(io.StringIO(client.get("/api/export/labelled.csv").text)))
    assert [row["payment_id"] for row in rows] == ["P-0000", "P-0001", "P-0002"]
    assert rows[0]["note"] == "'=1+1"
    table = parquet.read_table(io.BytesIO(client.get("/api/export/all.parquet").content))
    assert len(table) == 240
    database = sqlite3.connect(":memory:")
    table.to_pandas().to_sql("data", database, index=False)
    found = database.execute(client.get("/api/export/rules.sql").text).fetchall()
    assert {0, 1, 2} <= {row[0] for row in found}


def test_a_busy_port_is_named_and_each_launch_has_its_own_token(served, server, colleague):
    with pytest.raises(SettingsError, match="--port"):
        ReviewServer(colleague, name="", port=int(server.origin.rpartition(":")[2]))
    assert served(colleague).token != server.token


def test_the_command_prints_its_address_and_ends_cleanly_on_ctrl_c(path, saved):
    command = [sys.executable, "-m", "hilad", "review", path, "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            url = httpx.URL(next(line for line in run.stdout if "http" in line).split()[-1])
            body = {"id": 3, "verdict": "nominal"}
            httpx.post(url.copy_with(path="/api/verdicts"), json=body, trust_env=False, timeout=60)
            run.send_signal(signal.SIGINT)
            assert "Traceback" not in run.communicate(timeout=30)[1]
        finally:
            run.kill()
    assert (url.host, run.returncode, saved()) == ("127.0.0.1", 0, {3: False})


def test_a_misspelt_field_or_parameter_is_refused(client, saved):
    marks = {"marks": [{"id": 0, "verdict": "anomaly", "tags": "typo"}]}
    for response, name in [
        (answer(client, 0, notes="lost"), "notes"),
        (client.post("/api/verdicts", json={"row": 0, "verdict": "anomaly"}), "row"),
        (client.post("/api/marks", json=marks), "marks.0.tags"),
        (client.post("/api/undo", json={"step": 1}), "step"),
        (client.get("/api/review", params={"id": 5}), "id"),
        (client.get("/api/next", params={"sorted": "amount"}), "sorted"),
    ]:
        assert response.status_code == 422
        assert response.json()["error"].startswith(f"{name}: unknown")
    assert saved() == {}


def test_a_request_that_comes_again_after_others_counts_once(client, saved):
    def sent(path, key, **body):
        return client.post(f"/api/{path}", json=body, headers={"Idempotency-Key": key}).json()[
            "step"
        ]

    first = sent("verdicts", "a", id=5, verdict="anomaly")
    sent("verdicts", "b", id=6, verdict="anomaly")
    undone = sent("undo", "c")
    assert sent("undo", "c") == undone
    sent("verdicts", "d", id=5, verdict="nominal")
    assert sent("verdicts", "a", id=5, verdict="anomaly") == first
    assert saved() == {5: False}


def test_a_saved_verdict_is_a_success_even_if_the_next_card_fails(client, saved, monkeypatch):
    def failing(*_):
        raise InputError("the file is gone")

    monkeypatch.setattr(CardMaker, "card", failing)
    view = answer(client, 5).raise_for_status().json()
    assert (view["card"], view["error"], saved()) == (None, "the file is gone", {5: True})


def test_a_list_is_of_one_moment_while_another_program_adds_rows(
    client, colleague, payments, monkeypatch
):
    def parse_slowly(*given, parse=listing.parse):
        colleague.add(payments)
        return parse(*given)

    monkeypatch.setattr(listing, "parse", parse_slowly)
    totals = [client.get("/api/rows?where=amount > 1000").json()["total"] for _ in range(2)]
    assert totals == [3, 6]

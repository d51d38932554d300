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

from hilad.errors import SettingsError
from hilad.review import rulebook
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

    def held_up(evidence):
        searching.set()
        assert answered.wait(30)
        return find(evidence)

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

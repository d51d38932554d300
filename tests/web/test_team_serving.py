"""Invited reviewers over HTTP, TLS and a proxy. Every socket is on loopback."""

import logging
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from typer.testing import CliRunner

from benchmarks.team import trial
from hilad.cli import app
from hilad.errors import SettingsError
from hilad.web import Access, ReviewServer


@pytest.fixture(scope="module")
def pem(tmp_path_factory, program):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = (tmp_path_factory.mktemp("tls") / name for name in ("cert.pem", "key.pem"))
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *making.split(), *files], check=True, capture_output=True)
    return certificate, key


@pytest.fixture
def client(session, pem):
    made = []

    def of(who, origin, **headers):
        token = who and {"Authorization": f"Bearer {session.team.invitations.issue(who)}"}
        trust = ssl.create_default_context(cafile=pem[0])
        options = {"headers": (token or {}) | headers, "verify": trust, "trust_env": False}
        made.append(httpx.Client(base_url=origin, timeout=60, **options))
        return made[-1]

    yield of
    for each in made:
        each.close()


@pytest.fixture
def proxy(pem):
    """A TLS proxy that, like nginx by default, passes on its upstream's address as the Host."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: v for name, v in self.headers.items() if name.lower() != "host"}
            url = f"http://127.0.0.1:{self.server.upstream}{self.path}"
            reply = httpx.request(self.command, url, content=body, headers=headers, trust_env=False)
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        context = Access(certificate=pem[0], key=pem[1]).tls
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.origin = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def answer(client, row, verdict="anomaly", key="", **more):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post(
        "/api/verdicts", json={"id": row, "verdict": verdict, **more}, headers=headers
    )


def test_another_address_is_refused_without_tls(pem):
    """None of these gets as far as a socket."""
    tls = {"certificate": pem[0], "key": pem[1]}
    for options, cause in [
        ({"host": "0.0.0.0"}, "needs TLS"),
        ({"host": ""}, "needs TLS"),
        ({"host": "review.example"}, "needs TLS"),
        ({"proxy": "http://review.example"}, "in the clear"),
        ({"proxy": "https://review.example/hilad"}, "no path"),
        ({"host": "::", **tls}, "--url"),
        ({"url": "https://review.example"}, "--certificate"),
        ({"certificate": pem[0]}, "its own key"),
        ({"certificate": pem[0].parent / "none.pem"}, "No such file"),
    ]:
        with pytest.raises(SettingsError, match=cause):
            Access(**options)


def test_the_command_refuses_flags_at_odds_before_it_starts(path, session):
    for flags, cause in [
        ("--host review.example", "needs TLS"),
        ("--proxy https://review.example --who A", "hilad invite"),
        ("--proxy https://review.example --terminal", "serves no page"),
    ]:
        assert cause in CliRunner().invoke(app, ["review", str(path), *flags.split()]).stderr


def test_over_tls_each_request_needs_a_personal_token_that_no_log_gets(
    served, session, colleague, client, pem, caplog, capfd
):
    caplog.set_level(logging.DEBUG, "uvicorn")
    server = served(session, access=Access(certificate=pem[0], key=pem[1]))
    assert (server.token, colleague.team.invitations.address) == (None, server.origin)
    a, stranger = client("A", server.origin), client(None, server.origin)
    token = a.headers["Authorization"].removeprefix("Bearer ")
    assert stranger.get("/join").headers["referrer-policy"] == "no-referrer"
    for route in ("/", "/api/review", "/api/export/all.csv", "/api/disagreements"):
        assert stranger.get(route).status_code == 403
        assert stranger.get(route, params={"token": token}).status_code == 403
    assert "who: unknown" in answer(a, 5, who="B").json()["error"]
    assert answer(a, 5).is_success
    assert [(v.id, v.who) for v in colleague.labels] == [(5, "A")]
    colleague.team.invitations.revoke("A")
    assert answer(a, 6).status_code == 403
    logged = [record.getMessage() for record in caplog.records if "uvicorn" in record.name]
    assert token not in "".join([*logged, *capfd.readouterr()])
    a.close(), stranger.close()


def test_behind_a_proxy_only_the_public_origin_is_served(served, session, client, proxy, saved):
    server = served(session, access=Access(proxy=proxy.origin))
    proxy.upstream, direct = server.port, f"http://127.0.0.1:{server.port}"
    assert answer(client("A", proxy.origin, Origin=proxy.origin), 5).is_success
    for headers in (
        {"Origin": direct},
        {"Origin": "https://elsewhere.example", "X-Forwarded-Host": "elsewhere.example"},
        {"Host": "elsewhere.example"},
        {"X-Forwarded-Proto": "http"},
    ):
        assert answer(client("A", direct, **headers), 6).status_code == 403
    assert answer(client(None, direct, **{"X-Forwarded-User": "A"}), 6).status_code == 403
    assert saved() == {5: True}


def test_a_proxy_may_pass_on_the_public_name(served, session, client):
    server = served(session, access=Access(proxy="https://Review.example:443/"))
    headers = {"Host": "review.example", "Origin": "https://review.example"}
    assert answer(client("A", f"http://127.0.0.1:{server.port}", **headers), 5).is_success


def test_a_reviewer_cannot_use_anothers_seat_key_or_step(served, session, client, colleague):
    origin = served(session).origin
    a, b = (client(who, origin, **{"Hilad-Seat": "same"}) for who in "AB")
    assert a.get("/api/review").json()["card"]["id"] != b.get("/api/review").json()["card"]["id"]
    step = answer(a, 5, key="k").json()["step"]
    answer(b, 6, key="k")
    assert b.post("/api/undo", json={"action": step["action"]}).status_code == 400
    assert [(v.id, v.who) for v in colleague.labels] == [(5, "A"), (6, "B")]


def test_a_client_that_says_nothing_of_what_it_saw_is_held_back_by_its_card(
    served, session, colleague, client
):
    a = client("A", served(session).origin)
    row = a.get("/api/review").json()["card"]["id"]
    colleague.label(row, False, who="B")
    held = answer(a, row)
    assert (held.status_code, held.json()["changed"][0]["who"]) == (409, "B")
    a.get("/api/changes", params={"row": row})
    assert answer(a, row).is_success


def test_an_audits_rows_are_shared_out_and_a_stopped_server_frees_its_own(
    session, colleague, client
):
    drawn = colleague.audit(30)
    with ReviewServer(session, name="").in_background() as server:
        own = client(None, server.origin, Authorization=f"Bearer {server.token}")
        pages = [each.get("/api/next").json() for each in (own, client("A", server.origin))]
    assert [row["id"] for page in pages for row in page["rows"]] == drawn
    assert [claim.holder.who for claim in colleague.team.claims.live()] == ["A"]


def test_eight_reviewers_lose_nothing_to_dropped_replies_and_a_killed_server(tmp_path):
    outcome = trial(tmp_path, 8, 120, rows=1000, pace=0)
    assert (outcome.verdicts, any(outcome.faults.values())) == (120, False), outcome
    assert outcome.retries > 0

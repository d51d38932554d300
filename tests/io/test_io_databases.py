"""SQLite, DuckDB and a real PostgreSQL server, as a user meets them."""

import json
import shlex
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad import HiladError, Session
from hilad.io import Database, read_rows, read_table
from hilad.io.addresses import Address
from hilad.io.registry import to_scan

RANDOM = np.random.default_rng(0)
PAYMENTS = pa.table(
    {
        "id": np.arange(1, 601) * 2,
        "amount": np.append(RANDOM.normal(50, 5, 599).round(2), 900),
        "shop": RANDOM.choice(["north", "south", "o'web\\"], 600),
    }
)
PASSWORD = "s3cr3t@pa/ss?wd#"


def at(engine):
    return shlex.quote(engine.url)


def cells(source):
    return read_rows(source).to_arrow().to_pylist()


def test_a_table_is_reviewed_added_to_scored_and_its_findings_written(hilad, engine):
    engine.load("payments", PAYMENTS, "id")
    path = Path(hilad.json(f"start {at(engine)} --table Payments")["session"])
    assert path.name in ("shop-Payments.hilad", "postgres-Payments.hilad")
    hilad(f"label {path} 599 anomaly")
    again = f"review {at(engine)} --table Payments --terminal"
    assert "changed" not in hilad(again, stdin="q\n")
    engine("INSERT INTO payments VALUES (5000, 51, 'north')")
    assert "1 new or edited row" in hilad(again, stdin="q\n")
    assert hilad.json(f"add {path} {at(engine)}")["added"] == 1
    assert hilad.json(f"add {path} {at(engine)} --table payments")["added"] == 0
    engine("UPDATE payments SET amount = 49 WHERE id = 2")
    assert hilad.json(f"add {path} {at(engine)} --key id")["edited"] == 1
    query = "'SELECT * FROM payments WHERE id > 1000 -- the latest'"
    assert hilad.json(f"score {path} {at(engine)} --sql {query} --top 1")[0]["row"]["id"] in (
        1200,
        "1200",
    )

    export = f"export {path} {at(engine)} --rows anomalies --table"
    assert "Wrote 1 row to table 'findings'" in hilad(f"{export} findings")
    assert engine("SELECT row_id, verdict, id, amount FROM findings") == [
        (599, "anomaly", 1200, 900)
    ]
    for name in ("findings", "PAYMENTS"):
        assert "never overwritten" in hilad.error(f"{export} {name}")
    assert engine("SELECT count(*) FROM payments") == [(601,)]


def test_each_mistake_gets_one_line_and_leaves_the_session_as_it_was(hilad, engine, tmp_path):
    engine.load("payments", PAYMENTS, "id")
    engine("CREATE TABLE refunds (id int)")
    hilad(f"start {at(engine)} --table payments --session s.hilad")
    before = (tmp_path / "s.hilad").read_bytes()
    for flags, cause in {
        "--table paymnts": "there is no table 'paymnts'; it has 'payments', 'refunds'",
        "--table refunds": "has no rows",
        "--sql 'SELECT * FROM payments WHERE id < 0'": "has no rows",
        "--sql 'SELECT price FROM payments'": "price",
        "--sql 'DELETE FROM payments RETURNING *'": "",
        "--table payments --by idd": "did you mean 'id'",
        "--table payments --sql 'SELECT 1'": "leave out --table or --sql",
    }.items():
        assert cause in hilad.error(f"add s.hilad {at(engine)} {flags}")
        assert cause in hilad.error(f"start {at(engine)} {flags} --session new.hilad")
    assert "name a table with --table" in hilad.error(f"start {at(engine)}")
    assert [path.name for path in tmp_path.glob("*.hilad*")] == ["s.hilad"]
    assert (tmp_path / "s.hilad").read_bytes() == before
    assert engine("SELECT count(*) FROM payments") == [(600,)]


def test_a_source_cannot_be_written_to(engine):
    database = engine.load("payments", PAYMENTS)
    with pytest.raises(HiladError, match=r"read-?only"), database.connected() as connection:
        if engine.kind == "postgres":
            engine("CREATE SEQUENCE numbers")
            connection.values("SELECT nextval('numbers')")
        else:
            connection.values("DELETE FROM payments")


def test_a_file_that_is_absent_or_no_database_is_named_and_none_is_made(hilad, tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n")
    assert "no such file" in hilad.error("start absent.db --table t")
    assert "no SQLite or DuckDB file" in hilad.error("start a.csv --table t")
    assert "is for a database" in hilad.error("review --table t")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_private_file_with_one_table_needs_no_flag_and_stays_private(hilad, engines, kind):
    (engine := engines(kind)).load("payments", PAYMENTS)
    Path(engine.url).chmod(0o600)
    assert hilad.json(f"start {at(engine)}")["rows"] == 600
    hilad(f"export shop.hilad new.{kind} --table findings")
    assert len(read_rows(f"new.{kind}")) == 600
    Session(Database(engine.url), path="python.hilad").close()
    assert Path("python.hilad").stat().st_mode & 0o777 == 0o600
    assert len(Session(engine.url).score(engine.url)) == 600
    assert {Path(name).stat().st_mode & 0o777 for name in ("shop.hilad", f"new.{kind}")} == {0o600}
    assert "session file" in hilad.error("export shop.hilad shop.hilad --table findings")


@pytest.mark.parametrize(
    ("module", "url", "extra"),
    [
        ("adbc_driver_postgresql", "postgresql:///shop", "postgres"),
        ("duckdb", "a.duckdb", "duckdb"),
    ],
)
def test_a_missing_library_gets_an_install_hint(hilad, monkeypatch, module, url, extra):
    Path("a.duckdb").write_bytes(b"12345678DUCK@\0\0\0")
    monkeypatch.setitem(sys.modules, module, None)
    assert f"hilad[{extra}]" in hilad.error(f"start {url} --table t")


def test_sqlite_may_mix_types_in_a_column(engines, small_blocks):
    (engine := engines("sqlite")).load("t", PAYMENTS)
    engine(
        "UPDATE t SET amount = 'n/a' WHERE id = 1000", "UPDATE t SET amount = 1.234 WHERE id = 2"
    )
    amounts = read_table(Database(engine.url)).numbers("amount")
    assert amounts[0] == 1.234 and np.isnan(amounts[499]) and amounts[599] == 900


def test_postgres_types_arrive_as_their_values(engines):
    (engine := engines("postgres"))("CREATE TYPE mood AS ENUM ('calm')")
    expected = {
        "1.234::numeric": 1.234,
        "12345678901234567891::numeric": "12345678901234567891",
        "'NaN'::numeric(5, 2)": None,
        "12.5::money": 12.5,
        "interval '1 day 2 hours'": 93_600,
        "'infinity'::timestamp": None,
        "'calm'::mood": "calm",
        "'10.0.0.1'::inet": "10.0.0.1",
        "'00000000-0000-0000-0000-000000000001'::uuid": "00000000-0000-0000-0000-000000000001",
        """'{"a": 1}'::jsonb""": '{"a": 1}',
        "ARRAY['x']": '["x"]',
        "'x'::char(3)": "x",
    }
    [row] = cells(Database(engine.url, sql=f"SELECT {', '.join(f'{e} AS c' for e in expected)};"))
    assert list(row.values()) == list(expected.values())


def test_a_cursor_goes_wherever_a_table_does(engine):
    database = engine.load("payments", PAYMENTS, "id")
    session = Session(database)
    scores = session.score(database)
    with closing(engine.connect()) as connection:

        def cursor(where="TRUE"):
            return connection.execute(f"SELECT * FROM payments WHERE {where} ORDER BY id")

        assert cells(cursor()) == PAYMENTS.to_pylist()
        assert Session(cursor()).next(5) == session.next(5)
        assert np.array_equal(session.score(cursor()), scores)
        assert read_rows(cursor("id < 0")).names == ("id", "amount", "shop")
        assert len(session.add(cursor("id < 9")).ids) == 4


def test_a_cursor_with_no_result_is_refused():
    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(HiladError, match="execute a"):
        Session(db.cursor())


# Scans


@pytest.mark.parametrize("key", ["id", "shop, amount, id"])
def test_a_large_table_is_scanned_by_its_key_and_no_id_shifts(
    engine, small_blocks, monkeypatch, key
):
    database = engine.load("t", PAYMENTS.take(RANDOM.permutation(600)), key)
    ordered = PAYMENTS.sort_by([(name, "ascending") for name in key.split(", ")]).to_pylist()
    assert to_scan(database) is None and cells(database) == ordered
    monkeypatch.setattr("hilad.io.registry.SCANNED_CELLS", 1799)
    session = Session(database, candidates=None if key == "id" else 16)
    assert session.source.whole().to_arrow().to_pylist() == ordered
    engine("INSERT INTO t VALUES (5000, 7000, 'west')")
    assert session.rescan() == 0 and session.source.news_at(database) == "1 row"
    assert session.rescan(database) == 1 and session.row(600)["amount"] == 7000
    # The count stays, and only the checksum can tell.
    engine("UPDATE t SET id = id + 1 WHERE id = 600")
    with pytest.raises(HiladError, match="deleted or inserted among those that were scanned"):
        session.source.whole()


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_without_a_primary_key_other_rows_in_the_same_places_are_noticed(engines, kind):
    dataset = to_scan((engine := engines(kind)).load("t", PAYMENTS), scan=True).sealed()
    assert dataset.whole().to_arrow().equals(PAYMENTS)
    engine("DROP TABLE t")
    engine.load("t", PAYMENTS.take(np.arange(600)[::-1]))
    with pytest.raises(HiladError, match="ids may name other rows"):
        dataset.take(np.array([3]))


def test_a_query_is_scanned_by_a_unique_column(hilad, engine, small_blocks):
    engine.load("t", PAYMENTS)
    start = f"start {at(engine)} --session s.hilad --candidates 16 --sql"
    assert "name a unique column with --by" in hilad.error(f"{start} 'SELECT * FROM t'")
    assert "'shop' repeats" in hilad.error(f"{start} 'SELECT * FROM t' --by shop")
    assert "is empty" in hilad.error(f"{start} 'SELECT nullif(id, 8) AS n FROM t' --by n")
    assert "They stay in the query" in hilad(f"{start} 'SELECT * FROM t' --by id")
    assert "600 rows" in hilad(f"export s.hilad {at(engine)} --table scored --rows all")
    assert engine("SELECT row_id, id FROM scored WHERE rank = 1") == [(599, 1200)]
    engine("DELETE FROM t WHERE id = 4")
    assert "ids may name other rows" in hilad.error("rescan s.hilad")
    assert hilad.json("next s.hilad")[0]["id"] == 599


# Passwords and connections


@given(st.text(min_size=1).filter(lambda text: "%" not in text), st.booleans())
def test_an_address_keeps_none_of_a_password(password, in_query):
    plain, escaped = "postgresql://ana@db:5432/shop?sslmode=require", quote(password, safe="")
    url = f"{plain}&password={escaped}" if in_query else plain.replace("@", f":{escaped}@")
    assert str(address := Address.of(url)) == plain and address.secrets == {"password": password}


@pytest.mark.parametrize("password", [PASSWORD, "12/34", "a&b", "50%", "a:b c"])
def test_nor_of_one_that_was_pasted_unescaped(password):
    plain = "postgresql://ana@db/shop?application_name=a@b"
    for url in (plain.replace("@", f":{password}@", 1), f"{plain}&password={password}"):
        assert str(address := Address.of(url)) == plain and address.secrets == {
            "password": password
        }
    assert str(Address.of(url := "postgresql://db:5432/shop?user=ana@home")) == url


@pytest.fixture
def guarded(engines):
    """A server that asks a password of the user ana."""
    (engine := engines("postgres")).load("payments", PAYMENTS, "id")
    [(rules,)] = engine("SHOW hba_file")
    if "ana" not in (text := Path(rules).read_text()).split():
        Path(rules).write_text(f"local all ana scram-sha-256\n{text}")
        engine(f"CREATE ROLE ana LOGIN SUPERUSER PASSWORD '{PASSWORD}'", "SELECT pg_reload_conf()")
        while engine("SELECT pg_conf_load_time() <= pg_postmaster_start_time()") == [(True,)]:
            time.sleep(0.01)
    return engine.url.replace("hilad@", "ana@")


@pytest.mark.parametrize("way", ["login", "query", "environment"])
def test_a_password_enters_no_file_and_no_message(hilad, guarded, way, tmp_path, monkeypatch):
    def url(password):
        monkeypatch.setattr("hilad.io.addresses._secrets", {})  # as in a new process
        monkeypatch.setenv("PGPASSWORD", password if way == "environment" else "")
        spelled = {
            "login": guarded.replace("ana@", f"ana:{password}@"),
            "query": f"{guarded}&password={quote(password, safe='')}",
        }
        return shlex.quote(spelled.get(way, guarded))

    said = [wrong := hilad.error(f"start {url('s3cr3t-not')} --table payments")]
    assert "the user or password is wrong" in wrong and not list(tmp_path.iterdir())
    for line in [
        "start {} --table payments --session held.hilad",
        "start {} --table payments --session scan.hilad --candidates 16",
        "label scan.hilad 599 anomaly",
        "export scan.hilad {} --table more --rows all",
        "rescan scan.hilad {}",
        "review {} --table payments --session scan.hilad --terminal",
        "add held.hilad {} --sql 'SELECT * FROM payments LIMIT 3' --all",
        "review {} --table payments --session held.hilad --terminal",
        "score held.hilad {} --table payments -o scores.csv",
        "watch {} --table payments --session live.hilad --once",
        "report held.hilad report.html",
        "export held.hilad fraud.model",
    ]:
        result = hilad.run(line.format(url(PASSWORD)), stdin="q\n")
        assert result.exit_code == 0, result.stderr
        said.append(result.output)
    for line in [
        "status {}",
        "status held.hilad {}",
        "evaluate {}",
        "import held.hilad {}",
        "start {} --table absent",
        "start {} --sql nonsense",
    ]:
        said.append(hilad.error(line.format(url(PASSWORD))))
    said.append(repr(Database(shlex.split(url(PASSWORD))[0], "payments")))
    url("")
    said.append(needed := hilad.error("rescan scan.hilad"))
    assert "needs a password; give it in PGPASSWORD" in needed
    with Session.open("held.hilad") as session, pytest.raises(HiladError, match="needs a") as error:
        session.add(shlex.split(url(""))[0])
    said.append(str(error.value))
    report = (tmp_path / "report.html").read_text()
    assert "not checked" in report and "Each CRC-32" not in report
    assert not [text for text in said if "s3cr3t" in text]
    assert not [path for path in tmp_path.iterdir() if b"s3cr3t" in path.read_bytes()]


@pytest.mark.parametrize("data", ["mysql://ana:s3cr3t@db/shop", "'host=db password=s3cr3t'"])
def test_nor_from_what_is_no_url_of_ours(hilad, data):
    assert "s3cr3t" not in hilad.error(f"start {data}")


def test_a_connection_that_drops_in_mid_read_adds_nothing(hilad, engines, relay, tmp_path):
    (engine := engines("postgres")).load("payments", PAYMENTS, "id")
    hilad(f"start {at(engine)} --table payments --session s.hilad")
    before, host = (tmp_path / "s.hilad").read_bytes(), Address.of(engine.url).options["host"]
    many = "SELECT p.* FROM payments p, generate_series(1, 200) n"
    ended = f"{many} WHERE n < 200 OR id < 1200 OR pg_terminate_backend(pg_backend_pid())"
    with tempfile.TemporaryDirectory() as folder:
        relay(f"{folder}/.s.PGSQL.5432", f"{host}/.s.PGSQL.5432", 3_000_000)
        for url, sql in [(engine.url.replace(host, folder), many), (engine.url, ended)]:
            line = shlex.join(["add", "s.hilad", url, "--sql", sql, "--all"])
            assert "the connection was lost" in hilad.error(line)
    assert (tmp_path / "s.hilad").read_bytes() == before


# Watching


def test_a_watch_that_is_killed_neither_loses_nor_repeats_a_row(hilad, engines, tmp_path):
    engine = engines("postgres")
    engine("CREATE TABLE t (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int, day date)")
    line = f"watch {at(engine)} --table t --by day --session s.hilad --window 50 --no-context"

    def insert(first):
        rows = f"n, DATE '2024-01-01' + n / 170 FROM generate_series({first}, {first + 249}) n"
        engine(f"INSERT INTO t (n, day) SELECT {rows}")

    for first in (0, 250):
        insert(first)
        command = [sys.executable, "-m", "hilad", *shlex.split(line)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
            next(e for e in map(json.loads, watch.stdout) if e.get("first_id", -1) >= first)
            watch.kill()
    insert(500)
    hilad(f"{line} --once")
    with Session.open(tmp_path / "s.hilad") as session:
        found = np.concatenate([table.numbers("n") for _, table in session.arrivals()])
    assert sorted(found) == list(range(750))


def test_a_watch_goes_on_from_a_start_and_under_another_name_but_not_in_another_table(
    hilad, engine
):
    engine.load("t", PAYMENTS, "id")
    hilad(f"start {at(engine)} --table t --session s.hilad --window 300")

    def taken(flags):
        said = hilad(f"watch {at(engine)} {flags} --session s.hilad --once --no-flush")
        return json.loads(said.splitlines()[-1])["rows"]

    engine("INSERT INTO t VALUES (2000, 1, 'a')")
    assert taken("--table t") == 1
    engine("INSERT INTO t VALUES (2001, 1, 'a')")
    assert taken("--by id --sql 'SELECT * FROM t WHERE id < 9000'") == 1
    assert taken("--table t") == 0
    engine("CREATE TABLE other AS SELECT id, amount + 1 AS amount, shop FROM t")
    assert taken("--table other --by id") == 602
    engine("CREATE TABLE random (id text PRIMARY KEY)")
    assert "name a column that rises" in hilad.error(f"watch {at(engine)} --table random --once")


def test_a_watch_outlives_an_outage_and_tells_of_rows_it_cannot_see(hilad, engines, monkeypatch):
    (engine := engines("sqlite")).load("t", PAYMENTS)
    line, path = (
        f"watch {at(engine)} --table t --by id --session s.hilad --window 300",
        Path(engine.url),
    )
    whole = path.read_bytes()
    steps = iter(
        [
            lambda: path.write_bytes(whole[:100] + bytes(len(whole) - 100)),
            lambda: None,
            lambda: path.write_bytes(whole),
            lambda: engine("INSERT INTO t VALUES (2000, 1, 'a'), (7, 1, 'a'), (NULL, 1, 'a')"),
        ]
    )

    def rest(_):
        if not (step := next(steps, None)):
            raise KeyboardInterrupt
        step()

    monkeypatch.setattr("hilad.exchange.following.RESTS_PER_QUERY", 1)
    monkeypatch.setattr("hilad.exchange.watch.Watcher._rest", rest)
    end = json.loads(hilad.run(line).stdout.splitlines()[-1])
    assert (end["rows"], end["errors"]) == (601, 1)
    told = hilad(f"{line} --once")
    assert "1 row with no 'id'" in told and "1 row committed after a higher 'id'" in told
    hilad("export s.hilad m.model")
    alerts = hilad(f"watch m.model {at(engine)} --table t --once --min-probability 0")
    assert json.loads(alerts.splitlines()[-1])["alerts"] == 603

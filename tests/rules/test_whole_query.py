"""A query selects the rows shown from the raw file, in real engines and any time zone."""

import csv
import json
import sqlite3
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import hilad
from benchmarks.payments import statement
from hilad.cli.app import app
from hilad.exchange.export import export_file
from hilad.exchange.rules import rules_sql
from hilad.expr import Among, And, Comparison, Missing
from hilad.expr.values import is_ordered, levels_of
from hilad.features import Derivers
from hilad.features.context import find_context
from hilad.rules import KINDS
from hilad.rules.phrasing import separate
from hilad.rules.query import ENGINES, Query
from hilad.table import ReadOptions, read_table

ROWS = 160
RNG = np.random.default_rng(0)
AMOUNTS = (RNG.lognormal(6, 2, ROWS) * RNG.choice([1, 1, 1, -1], ROWS)).round(2).tolist()
MOMENTS = [
    datetime(2023, 10, 1, tzinfo=UTC) + timedelta(seconds=int(seconds))
    for seconds in RNG.integers(0, 200 * 86_400, ROWS)
]
GAPS = ["", "?", "n/a", "NULL", "-", "NaN"]


def written(tmp_path, columns, delimiter=",", header=None):
    with (path := tmp_path / "raw.csv").open("w", newline="") as file:
        rows = zip(range(len(next(iter(columns.values())))), *columns.values(), strict=True)
        csv.writer(file, delimiter=delimiter).writerows([["n", *(header or columns)], *rows])
    return path


def with_odd(cells, odd):
    cells = list(cells)
    cells[7 : 7 + 9 * len(odd) : 9] = odd
    return cells


def conditions_on(table, column):
    """Tests that cut through the thick of a column, so that any misread cell is likely to show."""
    yield from [Missing(column)] * (not column.derivation or column.gauge)
    if not is_ordered(column):
        levels = levels_of(column, table)[1]
        yield from (
            Among(column, tuple(levels[at::3]), at == 1) for at in range(min(3, len(levels)))
        )
        return
    values = table.numbers(column.name)
    distinct = np.unique(values[np.isfinite(values)])
    distinct = distinct[np.append(True, np.diff(distinct) > 1e-9)] if len(distinct) else distinct
    for share in ((0.6,) if column.derivation else (0.15, 0.6)) if len(distinct) > 1 else ():
        inside = values >= distinct[max(1, int(share * len(distinct)))]
        inside = inside if share > 0.2 else ~inside
        yield separate(column, table, inside, ~inside)


def check(engines, table, rules_for, refused=""):
    """`refused` is part of the name of the loads on which a query may stop with an error."""
    numbers, checked = np.array(table.rows.cells(0).to_pylist(), int), 0
    for where, condition, rows in engines.selections(cache(rules_for)):
        if isinstance(rows, Exception):
            assert refused and refused in where and "as text" in str(rows), (where, rows)
        else:
            expected = numbers[condition.holds(table)].tolist()
            assert sorted(map(int, rows)) == sorted(expected), (where, str(condition))
            checked += 1
    assert checked


def check_columns(engines, unsaid=(), refused="", measures=False, **options):
    """The table's columns and their parts, or else the derived measures.

    Only the `unsaid` dialects may refuse one."""
    table = read_table(engines.path, ReadOptions(ignore=["n"], **options))
    table, derivers = Derivers.plan(table, find_context(table)).derive(table)
    columns = [c for c in table.schema.columns[1:] if c.kind not in ("text", "vector")]
    lacking = Query(table, derivers, "duckdb").lacking(columns)
    columns = [c for c in columns if c.name not in lacking and measures == c.gauge]
    conditions = [each for column in columns for each in conditions_on(table, column)]

    def queries(dialect):
        for condition in conditions:
            query = Query(table, derivers, dialect)
            if fault := query.fault(condition):
                assert dialect in unsaid, fault
            else:
                yield condition, query.select("data", [[condition]])

    check(engines, table, lambda dialect: list(queries(dialect)), refused)
    return table, {column.name for column in columns}


def continental(text):
    return text.translate(str.maketrans(",.", ".,"))


def test_numbers_as_people_write_them(loaded, tmp_path):
    columns = {
        "plain": AMOUNTS,
        "gaps": with_odd(AMOUNTS, [*GAPS, "oops", "1-2", "1_000", " 3 ", "inf", "1e305", "−4"]),
        "dollars": with_odd((f"{'-' * (x < 0)}${abs(x):,.2f}" for x in AMOUNTS), [*GAPS, "12,5"]),
        "books": [f"({-x:,.2f})" if x < 0 else f"{x:,.2f}" for x in AMOUNTS],
        "ledger": [f"{abs(x):,.2f}{'-' * (x < 0)}".replace(",", "'") for x in AMOUNTS],
        "weight": with_odd((f"{abs(x):.1f} kg" for x in AMOUNTS), ["3 lb"]),
        "share": [f"{x / 100:.1f}%" for x in AMOUNTS],
        "long": [2**60 + round(abs(x)) for x in AMOUNTS],
        "port": with_odd(RNG.choice([22, 80, 80, 80, 443, 443], ROWS), [8080, "", 21, 21]),
        "flag": [int(x > 0) for x in AMOUNTS],
    }
    types = {"plain": "numeric(12, 2)", "long": "bigint", "flag": "boolean"}
    table, _ = check_columns(engines := loaded(written(tmp_path, columns), types=types))
    assert "rarity of port" in check_columns(engines, measures=True)[1]
    assert {column.kind for column in table.schema.columns[1:]} == {"number"}


def test_decimal_commas(loaded, tmp_path):
    columns = {
        "betrag": with_odd((continental(f"{x:,.2f}\xa0€") for x in AMOUNTS), GAPS),
        "kurs": [continental(f"{x / 1000:.3f}") for x in AMOUNTS],
        "stück": with_odd((continental(f"{abs(x) % 9e5 + 9:,.0f}") for x in AMOUNTS), ["2.000"]),
    }
    check_columns(loaded(written(tmp_path, columns, ";"), delimiter=";"))


def short(moment):
    hour = f"{moment.hour % 12 or 12}:{moment:%M %p}"
    return f"{moment.month}/{moment.day}/{moment.year} {hour}"


def zoned(zone):
    return [moment.astimezone(zone) for moment in MOMENTS]


BERLIN, NEW_YORK = zoned(ZoneInfo("Europe/Berlin")), zoned(ZoneInfo("America/New_York"))
TIMES = {
    "utc": ([f"{m:%Y-%m-%dT%H:%M:%S}Z" for m in MOMENTS], "timestamptz"),
    "offsets": ([m.isoformat(" ") for m in BERLIN], "timestamptz"),
    "half hour": (
        [f"{m:%FT%T.25%z}" for m in zoned(timezone(timedelta(hours=-3.5)))],
        "timestamptz",
    ),
    "naive": (with_odd((f"{m:%F %T}" for m in MOMENTS), ["", "1961-03-05 10:00"]), "timestamp"),
    "odd": (
        with_odd((f"{m:%F}" for m in MOMENTS), [*GAPS, "2024-02-30", "now", "3rd Nov 2023"]),
        "",
    ),
    "day first": ([f"{m:%d/%m/%Y}" for m in MOMENTS], "date"),
    "day first, timed": (with_odd((f"{m:%d.%m.%Y %H:%M}" for m in MOMENTS), GAPS), ""),
    "american": (list(map(short, MOMENTS)), ""),
    "named": ([f"{m:%B} {m.day}, {m:%Y at %I:%M:%S %p %Z}" for m in NEW_YORK], ""),
    "mail": ([f"{m:%a, %d %b %Y %T %z}" for m in BERLIN], ""),
    "server log": ([f"{m:%d/%b/%Y:%T %z}" for m in NEW_YORK], ""),
    "logger": ([f"{m:%F %T},{m.second * 7:03}" for m in MOMENTS], ""),
    "short year": ([f"{m:%d-%b-%y}" for m in MOMENTS], ""),
    "dotted clock": ([f"{m:%d/%m/%Y %H.%M.%S}" for m in MOMENTS], ""),
    "db2": ([f"{m:%F-%H.%M.%S}.{m.second * 999:06}" for m in MOMENTS], ""),
    "clock": (with_odd((f"{m:%T}" for m in MOMENTS), [""]), "time"),
    "half days": ([short(m).split(" ", 1)[1] for m in MOMENTS], ""),
    "epoch": ([int(m.timestamp() * 1000) for m in MOMENTS], "bigint"),
    "compact": ([f"{m:%Y%m%d%H%M%S}" for m in MOMENTS], "bigint"),
    "serial date": ([round(m.timestamp() / 86_400 + 25_569, 5) for m in MOMENTS], ""),
}


@pytest.mark.parametrize("name", TIMES)
def test_times_as_people_write_them(loaded, tmp_path, monkeypatch, name):
    monkeypatch.setattr("hilad.rules.query.source.MOST_LISTED", 5)
    cells, kind = TIMES[name]
    _, checked = check_columns(
        loaded(written(tmp_path, {name: cells}), types=kind and {name: kind}, zones=1 + bool(kind))
    )
    assert f"weekday({name})" in checked or name in ("clock", "half days")


def test_a_time_in_several_columns(loaded, tmp_path):
    parts = {"year": "%Y", "month": "%b", "day": "%d", "hour": "%H"}
    columns = {name: [m.strftime(form) for m in MOMENTS] for name, form in parts.items()}
    assert "weekday(year, month, day)" in check_columns(loaded(written(tmp_path, columns)))[1]


@pytest.mark.parametrize(
    "cells",
    [
        [f"{m:%d/%m/%y}" for m in MOMENTS if m.day < 29],
        [f"{m:%F %T}" if m.second % 2 else m.isoformat(" ") for m in BERLIN],
    ],
    ids=["short year", "zoned and not"],
)
def test_a_query_stops_where_a_guessed_type_has_changed_the_cells(loaded, tmp_path, cells):
    engines = loaded(written(tmp_path, {"at": cells}))
    check_columns(engines, refused="read_csv(?),", date_order="dmy")


def drawn(*levels):
    return np.random.default_rng(len(levels)).choice(np.array(levels, object), ROWS).tolist()


HOSTILE = ["it's", 'a"b', "a\\b", "x'); DROP TABLE data; --", "two\nlines", "a\rb", "%s", "'=1+1"]


def test_levels_in_all_their_spellings(loaded, tmp_path):
    columns = {
        "region": drawn(
            "North", "NORTH", " north ", "South\t", "Émile", "ÉMILE", "E\u0301mile", *GAPS
        ),
        "hostile": drawn(*HOSTILE, "\x1b[31m", ".quit", ":name", "?"),
        "zip": drawn("02134", "02134", "2134", "10001", "00501", "94105", "60601", ""),
        "shop_id": drawn("7", "7.0", "12", "30", ""),
        "card_id": drawn(*range(6011000990139424001, 6011000990139424005), ""),
        "paid": drawn("t", "f"),
        "open": drawn("Yes", "No", "yes", "?"),
        "unit": drawn("mW", "MW", "kW", "kWh", "mWh", "MWh"),
    }
    types = {"zip": "integer", "shop_id": "real", "card_id": "bigint", "paid": "boolean"}
    check_columns(loaded(written(tmp_path, columns), types=types))


def test_names_that_loaders_change_or_that_look_like_sql(loaded, tmp_path):
    names = ["amount", "Amount", "", "source", "position", "step_1", 'a"b', "x; --", "a.b"]
    names += ["select", "rowid", "größe " * 12 + "x", "%s", "AMOUNT"]
    columns = {name: np.roll(AMOUNTS, at) for at, name in enumerate(names)}
    check_columns(loaded(written(tmp_path, columns)), unsaid=[None])


def test_a_space_after_each_comma(loaded, tmp_path):
    lines = (
        f"{n}, {x}, {y}\n"
        for n, (x, y) in enumerate(zip(AMOUNTS, drawn("a", "b", "?"), strict=True))
    )
    (path := tmp_path / "raw.csv").write_text("n, amount, kind\n" + "".join(lines))
    check_columns(loaded(path), unsaid=[None])


def test_nested_json(loaded, tmp_path):
    records = [
        {
            "n": n,
            "user": {"age": n % 50, "home": {"city": city, "new": x > 0}} if n % 11 else None,
            "id.port": n % 7 * 1.5,
            "pay": {"sum": f"${x:,.2f}", "at": BERLIN[n].isoformat()},
            "mixed": "n/a" if n % 9 == 0 else str(x) if n % 2 else x,
            "tags": [["a", "b"], ["c"]][n % 2],
            "at": MOMENTS[n].isoformat().replace("+00:00", "Z"),
            "local": NEW_YORK[n].isoformat(),
        }
        for n, (x, city) in enumerate(zip(AMOUNTS, drawn(*HOSTILE, None), strict=True))
    ]
    (path := tmp_path / "raw.jsonl").write_text("\n".join(map(json.dumps, records)))
    _, checked = check_columns(loaded(path, types={"user": "jsonb", "pay": "json"}), unsaid=[None])
    assert {"user.home.city", "time(pay.at)", "id.port"} <= checked


def test_parquet_with_its_own_types(loaded, tmp_path):
    frame = pd.DataFrame(
        {
            "n": range(ROWS),
            "single": np.float32(with_odd(AMOUNTS, [np.nan, np.inf])),
            "zoned": pd.to_datetime(BERLIN),
            "day": [m.date() for m in MOMENTS],
            "clock": [m.time() for m in MOMENTS],
            "kind": pd.Categorical(drawn(1, 2, 3)),
            "user": [{"age": n % 50, "new": n % 3 == 0} for n in range(ROWS)],
        }
    )
    frame.to_parquet(path := tmp_path / "raw.parquet")
    check_columns(loaded(path, dialects=["duckdb"]))


def payments(count=500):
    """Cards with habits of amount, shop and hour, in no order, with ties and gaps."""
    rng = np.random.default_rng(1)
    card = rng.integers(22, size=count)
    seconds = rng.integers(60, size=count) * 86_400 + (card + rng.integers(3, size=count)) * 3600
    return {
        "at": with_odd(
            (f"{datetime(2024, 3, 1) + timedelta(seconds=int(s)):%d/%m/%Y %H:%M}" for s in seconds),
            [""],
        ),
        "card": with_odd(
            (f"{'cC'[n % 9 == 0]}{c}" for n, c in enumerate(card)), ["c1", "?", "c99"]
        ),
        "shop": with_odd(
            (f"s{(c + rng.geometric(0.7)) % 25}" for c in card), ["s1", "s1", "s1", ""]
        ),
        "amount": with_odd((f"${x:,.2f}" for x in rng.lognormal(card / 4, 0.3)), GAPS),
        "depth": rng.normal(card - 10, 0.5).round(2),
    }


def test_an_entitys_history_becomes_windows(loaded, tmp_path):
    table, checked = check_columns(loaded(written(tmp_path, payments())), [None], measures=True)
    assert checked == {column.name for column in table.schema.columns if column.gauge}
    for kind in (
        "÷ this card's usual",
        "in spreads",
        "mean around",
        "rarity",
        "time of day",
        "pace",
        "since",
    ):
        assert any(kind in name for name in checked), kind


def test_repeated_and_signed_amounts_become_windows(loaded, tmp_path):
    columns = statement(0, doubled=10, payees=20, rows=300)[0].to_pydict()
    columns["amount"][::40] = np.resize(["", "0", "0"], len(columns["amount"][::40])).tolist()
    columns["booked"][5] = columns["counterparty"][9] = ""
    _, checked = check_columns(loaded(written(tmp_path, columns)), [None], measures=True)
    assert "amount repeated, rarity for this counterparty" in checked
    assert "amount in size ÷ this counterparty's usual" in checked


def test_history_without_a_time(loaded, tmp_path):
    columns = {name: cells for name, cells in payments().items() if name not in ("at", "depth")}
    del columns["shop"]
    columns["kind"] = payments()["shop"]
    _, checked = check_columns(loaded(written(tmp_path, columns)), [None], measures=True)
    assert "rarity of the kind for this card" in checked


def test_an_entitys_rows_are_counted_where_they_are_few(loaded, tmp_path):
    columns = {"card_id": RNG.integers(1000, 1060, ROWS), "amount": AMOUNTS}
    _, checked = check_columns(loaded(written(tmp_path, columns)), [None], measures=True)
    assert "this card's rows" in checked


def test_a_series_jumps_and_repeats_become_windows(loaded, tmp_path):
    rng, at = np.random.default_rng(0), pd.date_range("2024-03-09", periods=120, freq="10min")
    values = with_odd(rng.normal(size=240).cumsum().round(0) / 10, ["", "?"])
    columns = {"at": [*at, *at], "sensor": ["a"] * 120 + ["b"] * 120, "level": values}
    _, checked = check_columns(loaded(written(tmp_path, columns)), [None], measures=True)
    assert sum(name.startswith("level: ") for name in checked) >= 3


def check_session(engines, session, kind="best"):
    def queries(dialect):
        rules = session.rules(kind, sql=dialect or True)
        assert rules and rules == session.rules(kind)
        for rule in rules:
            shown = rule.anomalies + rule.nominals + rule.unreviewed
            assert shown == rule.condition.holds(session.evidence().table).sum()
        each = [(rule.condition, rules_sql(session, [rule], dialect=dialect)) for rule in rules]
        either = ~And(tuple(~rule.condition for rule in rules))
        return [*each[:2], (either, rules_sql(session, rules, dialect=dialect))]

    check(engines, session.evidence().table, queries)


@pytest.mark.parametrize("kind", ["best", "interpretable"])
@pytest.mark.parametrize(
    ("name", "truth", "ignore"),
    [
        ("sick", "Class", []),
        ("ai4i2020", "Machine_failure", ["TWF", "HDF", "PWF", "OSF", "RNF"]),
    ],
)
def test_public_files_as_they_are(loaded, data_dir, name, truth, ignore, kind, tmp_path):
    path = data_dir / "extra" / f"{name}.csv"
    if name == "sick":  # it has no column that numbers the rows
        lines = enumerate(path.read_text().splitlines(), -1)
        (path := tmp_path / "raw.csv").write_text(
            "".join(f"{n if n >= 0 else 'n'},{x}\n" for n, x in lines)
        )
    odd = pd.read_csv(path)[truth].isin(["sick", 1]).tolist()
    labels = dict(enumerate(odd[:1500]))
    session = hilad.Session(path, method="unsupervised", ignore=[truth, *ignore], labels=labels)
    check_session(loaded(path, zones=2), session, kind)


def noted():
    """Anomalies that a text gives away at once, and their amounts nearly."""
    odd = np.arange(400) % 20 == 0
    words = np.random.default_rng(0).choice(
        ["the", "a", "parcel", "came", "late", "early", "box", "was", "left", "at", "door"],
        (400, 7),
    )
    notes = [
        " ".join(row) + " WIN $$$ 0800 123 456" * 3 * int(o)
        for row, o in zip(words, odd, strict=True)
    ]
    amounts = np.random.default_rng(0).normal(100 + 25 * odd, 10).round(2)
    return hilad.Session({"note": notes, "amount": amounts}, labels=dict(enumerate(odd.tolist())))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_can_do_without_what_sql_cannot_say(kind):
    session = noted()
    assert not all(rule.sql() for rule in session.rules(kind))
    rules = session.rules(kind, sql=True)
    assert all(rule.sql() and rule.anomalies for rule in rules) and (rules or kind == "bayesian")


@pytest.mark.parametrize("dialect", ENGINES)
def test_a_rule_that_sql_cannot_say_is_named_and_left_out(dialect):
    session = noted()
    (rule,) = session.rules()
    sql = rules_sql(session, [rule], dialect=dialect)
    assert f"-- Left out: {rule}\n" in sql and sql.endswith("WHERE 1 = 0;\n")
    instead = rules_sql(session, dialect=dialect)
    assert f"-- Left out: {rule}\n" in instead and 'WHERE ("amount" >' in instead


def test_the_gaps_of_a_time_that_sql_cannot_name_leave_no_rule(tmp_path):
    times = [f"{moment:%F %T}" if n % 16 else "" for n, moment in enumerate(MOMENTS)]
    session = hilad.Session(written(tmp_path, {"at": times, "AT": ["x"] * ROWS}))
    session.label(range(ROWS), [not time for time in times])
    assert list(map(str, session.rules())) == ["at is missing"]
    assert all("at" not in str(rule) for rule in session.rules(sql=True))
    remarks = []
    assert export_file(session, tmp_path / "rules.sql", "all", remark=remarks.append) == (0, "rule")
    assert remarks == ["SQL can say none of the rules; the query's comments tell why"]


def test_cells_that_sql_cannot_read_give_no_sql():
    table = read_table({"took": [f"{n // 60}h {n % 60}m" for n in range(300)]})
    fault = Query(table, Derivers(), "duckdb").fault(Comparison(table.schema["took"], ">", 600.0))
    assert (
        fault == "SQL cannot test 'took': 300 of its cells are spelled in ways that SQL cannot read"
    )


def test_sqlite_refuses_a_view_whose_rows_it_cannot_tell_apart():
    table = read_table({"x": [1.5, 2.5]})
    sql = Query(table, Derivers(), "sqlite").select("v", [[Missing(table.schema["x"], True)]])
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE t AS SELECT 1.5 AS x; CREATE VIEW v AS SELECT * FROM t")
    with pytest.raises(sqlite3.OperationalError, match=r"not a view|_rowid_"):
        database.execute(sql).fetchall()
    database.close()


def test_the_query_warns_of_a_total_that_the_session_left_out(save):
    amounts = [900 if n % 20 == 0 else n for n in range(100)]
    text = "".join(f"shop {n % 3},{x}\n" for n, x in enumerate(amounts))
    path = save(f"shop,amount\n{text}Total,{sum(amounts)}\n")
    session = hilad.Session(path, labels={n: x == 900 for n, x in enumerate(amounts)})
    assert "(row 102 of the file); keep such lines out of the table" in rules_sql(session)


def test_the_command_prints_a_dialects_query(tmp_path):
    amounts = [f"${9000 + n if n % 20 == 0 else n:,.2f}" for n in range(100)]
    path, stored = written(tmp_path, {"amount": amounts}), tmp_path / "raw.hilad"
    labels = {n: n % 20 == 0 for n in range(100)}
    with hilad.Session(path, path=stored, labels=labels, ignore=["n"]) as session:
        expected = rules_sql(session, table="t", dialect="duckdb")
    asked = ["rules", str(stored), "--sql", "--dialect", "duckdb", "--table", "t"]
    assert CliRunner().invoke(app, asked).stdout == expected
    (listed,) = json.loads(CliRunner().invoke(app, [*asked, "--json"]).stdout)
    with duckdb.connect() as engine:
        engine.read_csv(path).create_view("t")
        for sql in (expected, listed["query"]):
            assert [row[0] for row in engine.sql(sql).fetchall()] == [0, 20, 40, 60, 80]


def test_parquets_durations_and_names_that_differ_in_case(loaded, tmp_path):
    seconds, amounts = np.abs(AMOUNTS), np.array(AMOUNTS[::-1])
    took = pd.to_timedelta(seconds, "s")
    frame = pd.DataFrame({"n": range(ROWS), "took": took, "amount": 1.5, "Amount": amounts})
    frame.to_parquet(path := tmp_path / "raw.parquet")
    labels = dict(enumerate(((seconds > 4000) | (amounts < -900)).tolist()))
    session = hilad.Session(path, method="unsupervised", labels=labels, ignore=["n"])
    rules = {rule.conditions[0].column.name: rule for rule in session.rules()}
    assert rules["took"].sql() and rules["Amount"].sql() is None
    queries = [(r.condition, rules_sql(session, [r], dialect="duckdb")) for r in rules.values()]
    check(loaded(path, dialects=["duckdb"]), session.evidence().table, lambda _: queries)

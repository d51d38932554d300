"""A condition selects the same rows here, in JSON, in the SQL it came from and in its own SQL."""

import json
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilad import archive
from hilad.errors import InputError
from hilad.expr import Among, Comparison, Not, from_json, parse, to_json, to_sql
from hilad.features import Derivers
from hilad.table import ReadOptions, read_table

ROWS = 150
REGIONS = ["North", "northern", "South", "it's", "50%", "a_b", "a\\b", "Émile", "x; --"]
MOMENTS = [datetime(2024, 1, 1) + timedelta(hours=31.5 * n) for n in range(24)]


def drawn(seed, values, kind):
    picks = np.random.default_rng(seed).integers(len(values) + 1, size=ROWS)
    return pa.array([[*values, None][pick] for pick in picks], kind)


CELLS = pa.table(
    {
        "amount": drawn(0, [-2.5, 0.0, 0.1, 3.0, 100.0, 1e20, np.inf, np.nan], pa.float64()),
        "unit price": drawn(1, [-1, 0, 3, 100], pa.int64()),
        "region": drawn(2, [*REGIONS, " North ", "South\t", "?", ""], pa.string()),
        "paid": drawn(3, ["Yes", "No", "yes", ""], pa.string()),
        "at": drawn(4, MOMENTS, pa.timestamp("us")),
        "serial": pa.array(2**60 + np.arange(ROWS) % 5),
    }
)
GIVEN = read_table(CELLS, ReadOptions(types={"region": "category", "serial": "number"}))
TABLE = Derivers.plan(GIVEN).derive(GIVEN)[0]
SCHEMA = TABLE.schema


def texts(values):
    return ["'" + str(value).replace("'", "''") + "'" for value in values]


ORDERED = {
    "amount": ["-2.5", "0", "0.1", "3", "50", "1e20"],
    '"unit price"': ["-1", "0.5", "3", "100"],
    "serial": [str(2**60 + n) for n in (1, 3)],
    '"at"': texts(MOMENTS[3:9]),
    '"time(at)"': texts(["07:30:00", "12:00:00", "22:30:00"]),
}
LEVELLED = {
    "Region": texts([*REGIONS, "nowhere"]),
    "paid": ["TRUE", "FALSE"],
    '"weekday(at)"': texts(["Sun", "Wed", "Sat"]),
}
PATTERNS = [
    "'n%'",
    "'%TH'",
    "'%'",
    "'_'",
    "'a_b'",
    "'%!%' ESCAPE '!'",
    "'a\\b'",
    "'%''%'",
    "'_mile'",
]


@st.composite
def predicates(draw):
    name, values = draw(st.sampled_from([*ORDERED.items(), *LEVELLED.items()]))
    one, other = draw(st.lists(st.sampled_from(values), min_size=2, max_size=2))
    no = draw(st.sampled_from(["", "NOT "]))
    forms = [f"{name} = {one}", f"{one} <> {name}", f"{name} {no}IN ({one}, {other})"]
    forms += [f"{name} IS {no}NULL"]
    if name in ORDERED:
        operator = draw(st.sampled_from(["<", "<=", ">", ">="]))
        forms += [f"{name} {operator} {one}", f"{one} {operator} {name}"]
        forms += [f"{name} {no}BETWEEN {one} AND {other}"]
    forms += [f"region {no}LIKE {draw(st.sampled_from(PATTERNS))}", f"{no}paid"]
    return draw(st.sampled_from(forms))


def compounds(parts):
    joined = st.builds("{} {} {}".format, parts, st.sampled_from(["AND", "OR"]), parts)
    wrappers = ["({})", "NOT ({})", "(({}) IS NOT TRUE)", "(({}) IS FALSE)"]
    return joined | st.builds(str.format, st.sampled_from(wrappers), parts)


WHERES = st.recursive(predicates(), compounds, max_leaves=5)


def rows_of(condition):
    return np.flatnonzero(condition.holds(TABLE)).tolist()


@settings(max_examples=250, derandomize=True)
@given(WHERES)
def test_text_selects_the_rows_that_a_database_selects(selected, text):
    # LIKE ignores letter case here and in SQLite, but not in DuckDB.
    folded = text.replace("region", "lower(region)").replace("%TH", "%th")
    expected = selected(folded, TABLE.to_arrow())
    assert [rows_of(parse(text, SCHEMA))] * 2 == expected


@settings(max_examples=250, derandomize=True)
@given(WHERES, st.booleans(), st.sampled_from(" T"))
def test_its_sql_selects_its_rows_from_the_cells_as_given(selected, text, negated, separator):
    condition = Not(parse(text, SCHEMA)) if negated else parse(text, SCHEMA)
    sql = to_sql(condition, TABLE)
    assert selected(sql, CELLS, separator) == [rows_of(condition)] * 2
    assert rows_of(parse(sql, SCHEMA)) == rows_of(condition)


@settings(derandomize=True)
@given(WHERES)
def test_json_and_archives_give_back_an_equal_condition(text):
    condition = parse(text, SCHEMA)
    stored = json.dumps(to_json(condition), allow_nan=False)
    assert from_json(json.loads(stored), SCHEMA) == condition
    assert archive.loads(archive.dumps(condition)) == condition


def test_the_stored_form_does_not_change():
    stored = """{"op": "or", "parts": [
        {"op": "and", "parts": [
            {"op": ">=", "column": "at", "value": 1704153600.0, "or_gap": true},
            {"op": "in", "column": "region", "values": ["North", null], "negated": true}]},
        {"op": "not", "part": {"op": "like", "column": "region", "pattern": "s%"}},
        {"op": "missing", "column": "amount", "negated": false}]}"""
    condition = from_json(json.loads(stored), SCHEMA)
    assert to_json(condition) == json.loads(stored)
    assert str(condition) == (
        "((at >= 2024-01-02 or missing) and region not in (North, missing)) "
        "or not (region like 's%') or amount is missing"
    )


@pytest.mark.parametrize(
    ("stored", "fault"),
    [
        ({"op": "near", "column": "amount"}, "no condition that this release knows"),
        ({"op": "missing", "column": "gone", "negated": False}, "no column 'gone'"),
        ({"op": "<", "column": "region", "value": 1, "or_gap": False}, "has no order"),
        ({"op": "in", "column": "amount", "values": ["a"], "negated": False}, "give a number"),
        ({"op": "in", "column": "region", "values": [7.0], "negated": False}, "no value of"),
    ],
)
def test_stored_conditions_that_do_not_fit_the_schema_are_refused(stored, fault):
    with pytest.raises(InputError, match=fault):
        from_json(stored, SCHEMA)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("region = 'North' and amount > 100", "region = North and amount > 100"),
        ("REGION = ' North ' -- a remark", "region = North"),
        ("region != 'North';", "region not in (North, missing)"),
        ("region = ''", "region is missing"),
        ("not amount > 100", "amount <= 100"),
        ("amount between -1 and '2.5'", "amount >= -1 and amount <= 2.5"),
        ("[unit price] in (1, 2) or `unit price` < 0", "unit price in (1, 2) or unit price < 0"),
        (
            "at >= DATE '2024-01-05' and at < '7 Jan 2024 10:30'",
            "at >= 2024-01-05 and at < 2024-01-07 10:30",
        ),
        ("time(at) >= '10:00 pm'", "time(at) >= 22:00"),
        ("Weekday(AT) in ('sun', 'Sat')", "weekday(at) in (Sun, Sat)"),
        (
            "not paid or paid = 'yes' and amount is not null",
            "paid = No or (paid = Yes and amount is not missing)",
        ),
        ("region ilike 'n%'", "region like 'n%'"),
        ("true", "every row"),
        ("WHERE amount is not missing", "amount is not missing"),
        ("weekday(at) in ('Sunday', 'wednesday')", "weekday(at) in (Sun, Wed)"),
    ],
)
def test_conditions_read_in_plain_words(text, words):
    assert str(parse(text, SCHEMA)) == words


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (" ", "is empty"),
        ("amuont > 1", "no column 'amuont'; did you mean 'amount'"),
        ("unit price > 1", "at 'price > 1'; put the name in double quotes: \"unit price\""),
        ("paid and unit prise > 1", 'did you mean "unit price"'),
        ("amount > 1,000", "at ',000'; write a number without"),
        ("amount > $5", "write a number without"),
        ("amount > 1 && paid", "join tests with AND"),
        ("amount => 1", ">= or <="),
        ("1 < amount < 5", "BETWEEN"),
        ("region = ‘North’", "curly"),
        ("region = N-1", "single quotes"),
        ("region in ['North']", "round brackets"),
        ("region in ('a(', 'b'", "a bracket is not closed"),
        ("region contains 'N'", "LIKE"),
        ("hour(at) > 3", "the parts of 'at' are 'time\\(at\\)'"),
        ("amount >", "cannot read the condition at '>'"),
        ("region = 'North", "close its quotes"),
        ("region = North", "'North' is a name.* 'single quotes'"),
        ("amount > serial", "'serial' is a name"),
        ("amount > 'much'", "'much' is no value of number column 'amount'; give a number"),
        ("amount < 1e999", "'inf' is no value"),
        ("region > 5", "category column 'region' has no order"),
        ("amount like '1%'", "LIKE is for text"),
        ("region like 5", "'5' is no pattern"),
        ("at > 2024-01-05", "no value of time column 'at'; give a time in quotes"),
        ("at > 'soon'", "'soon' is no value of time column"),
        ("paid = 'maybe'", "one of 'No', 'Yes'"),
        ("weekday(at) = 6", "one of 'Sun', 'Mon'"),
        ("amount = null", "IS NULL"),
        ("amount in ()", "is empty"),
        ("amount", "'amount' is not a condition"),
        ("amount + 1 > 2", "'amount \\+ 1' is not a column"),
        ("amount > 1 + 1", "is not a plain value"),
        ("abs(amount) > 1", "calls a function"),
        ("lower(trim(cast(region as text))) = 'north'", "calls a function"),
        ("at = '2024-01-05 10:00'::date", "calls a function"),
        ("at > now()", "calls a function"),
        ("amount in (select 1)", "holds a subquery"),
        ("amount > (select max(amount) from t)", "holds a subquery"),
        ("amount > 1; amount < 5", "not one condition"),
        ("amount > 1; drop table t", "one"),
        ("select * from t", "one SQL WHERE condition"),
        ("amount > 1 order by\namount", "cannot read the condition at 'order by"),
        pytest.param("(" * 5000 + "paid" + ")" * 5000, "nested too deeply", id="deep"),
        (5, "a condition is text"),
    ],
)
def test_a_bad_condition_gets_one_line_that_points_at_the_fault(text, fault):
    with pytest.raises(InputError, match=fault) as caught:
        parse(text, SCHEMA)
    assert str(caught.value).isprintable()


TOKENS = (
    "( ) ( ) , ' - . * = < ; :: amount region at paid t 1 1e 0x1 'a' null not and or is in like"
)
TOKENS += " between escape true date cast as time weekday select case when end interval ? :x @"


@settings(max_examples=600, derandomize=True)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=7).map(" ".join))
def test_any_text_gives_a_condition_or_an_input_error(text):
    try:
        condition = parse(text, SCHEMA)
    except InputError as error:
        assert str(error).isprintable()
    else:
        assert condition.holds(TABLE).shape == (ROWS,)


def test_letter_case_counts_only_between_names_that_differ_by_it():
    schema = read_table({"rate": [1.5, 2.5], "Rate": [3.5, 4.5]}).schema
    assert parse("Rate > 1", schema) == Comparison(schema["Rate"], ">", 1.0)
    with pytest.raises(InputError, match="any of 'rate', 'Rate'"):
        parse("RATE > 1", schema)


def test_ids_and_codes_may_be_written_as_numbers():
    table = read_table({"id": [11, 12, 13], "x": [0.5, 1, 2]}, ReadOptions(types={"id": "id"}))
    assert parse("id in (11, '13')", table.schema).holds(table).tolist() == [True, False, True]


@pytest.mark.parametrize("kind", ["id", "category", "number"])
@pytest.mark.parametrize("first", [1000, 6011000990139424000, 2**64])
def test_long_ids_are_compared_exactly_beside_a_gap(kind, first):
    ids = [*map(str, range(first, first + 5)), ""]
    table = read_table({"id": ids, "x": range(6)}, ReadOptions(types={"id": kind}))
    cases = {
        "= {}": [2],
        "= '{}'": [2],
        "> {}": [3, 4],
        "<= '{}'": [0, 1, 2],
        "!= {}": [0, 1, 3, 4],
    }
    for test, rows in cases.items():
        condition = parse(f"id {test.format(first + 2)}", table.schema)
        stored = from_json(json.loads(json.dumps(to_json(condition))), table.schema)
        assert np.flatnonzero(stored.holds(table)).tolist() == rows, test


def test_ids_and_texts_take_lists_patterns_and_gaps():
    cells = {"ref": ["R-1", "R-2", "?"], "note": ["came Late", "", "on time"], "x": [1, 2, 3]}
    table = read_table(cells, ReadOptions(types={"ref": "id", "note": "text"}))
    cases = {
        "ref not in ('R-1')": [1],
        "note like '%LATE'": [0],
        "note is null or ref = ''": [1, 2],
    }
    for text, rows in cases.items():
        assert np.flatnonzero(parse(text, table.schema).holds(table)).tolist() == rows


def test_like_ignores_case_beyond_ascii_in_sql_too(selected):
    condition = parse("region like 'éM%'", SCHEMA)
    expected = rows_of(Among(SCHEMA["region"], ("Émile",)))
    assert expected and rows_of(condition) == expected
    assert selected(to_sql(condition, TABLE), CELLS) == [expected] * 2


def test_a_long_chain_of_conditions_is_no_deep_one():
    assert len(parse(" or ".join(f"amount = {n}" for n in range(2000)), SCHEMA).parts) == 2000


def test_sqlglot_is_loaded_only_to_parse():
    code = "import sys, hilad.expr, hilad.rules; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

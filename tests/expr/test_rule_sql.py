"""SQL selects exactly the rows of `matches`, in the real engines."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hilad
from hilad.expr import parse, to_sql
from hilad.expr.values import is_ordered, levels_of
from hilad.features import Derivers
from hilad.features.calendar import TimeOfDay, Weekday
from hilad.features.clock import Clock
from hilad.rules import KINDS
from hilad.rules.phrasing import separate
from hilad.table import ReadOptions, read_table

NAMES = st.sampled_from(["x", 'say "no"', "it's", "a b", "select", "größe", "a.b", "1", "x; --"])
MOMENTS = st.datetimes(datetime(1960, 1, 1), datetime(2060, 1, 1))
MINUTES = st.integers(0, 20_000).map(lambda n: datetime(2024, 1, 1) + timedelta(minutes=n))
WORDS = ["NG", "it's", 'a"b', "50%", " NG ", "ng", "a,b", "missing", "?", "", "é", "e\u0301", "\\"]
NUMBERS = [
    (pa.float64(), st.floats()),
    (pa.float64(), st.integers(-30, 30).map(lambda n: n / 10)),
    (pa.float32(), st.floats(width=32)),
    (pa.float32(), st.integers(-30, 30).map(lambda n: n / 10)),
    (pa.float32(), st.integers(2**24 - 8, 2**24 + 8).map(float)),
    (pa.int64(), st.integers(-5, 5)),
    (pa.uint8(), st.integers(0, 255)),
]
TIMES = [
    (pa.timestamp("us"), MOMENTS),
    (pa.timestamp("us"), MINUTES),
    (pa.date32(), MINUTES.map(datetime.date)),
]
LEVELS = [
    ("category", pa.string(), st.sampled_from(WORDS)),
    ("category", pa.string(), st.sampled_from(["007", "7", "1.0", "1", "n/a"])),
    ("category", pa.int64(), st.integers(-2, 3)),
    ("category", pa.float64(), st.sampled_from([1.0, 2.0, 2.5, 1e20, np.nan])),
    ("category", pa.float32(), st.sampled_from([1.0, 0.1, 2.5, np.nan])),
    ("category", pa.bool_(), st.booleans()),
    ("boolean", pa.bool_(), st.booleans()),
    ("boolean", pa.string(), st.sampled_from(["t", "f", "T", " f", "?"])),
    ("boolean", pa.string(), st.sampled_from(["Yes", "No", ""])),
]


def check_division(selected, data, kind, arrow_type, values, part=None, gaps=True):
    """Any division of a column becomes a condition that divides it so, here and in SQL."""
    name = data.draw(NAMES)
    cells = data.draw(st.lists(st.none() | values if gaps else values, min_size=2, max_size=12))
    rows = pa.table({name: pa.array(cells, arrow_type)})
    table = read_table(rows, ReadOptions(types={name: kind}))
    table = Derivers.of([part(Clock(((name, "time"),)))] if part else [], table.schema).derive(
        table
    )[0]
    column = table.schema.columns[-1]
    if is_ordered(column):
        numbers = table.numbers(column.name)
        inside = data.draw(st.sampled_from([np.less_equal, np.greater_equal]))(
            numbers, data.draw(st.sampled_from(list(numbers)))
        )
        inside |= np.isnan(numbers) & data.draw(st.booleans())
    else:
        codes = levels_of(column, table)[0]
        inside = np.isin(codes, list(data.draw(st.sets(st.sampled_from(codes.tolist())))))
    if inside.all() or not inside.any():
        return
    condition = separate(column, table, inside, ~inside)
    assert condition.holds(table).tolist() == inside.tolist(), condition
    assert parse(to_sql(condition, table), table.schema).holds(table).tolist() == inside.tolist()
    expected = [np.flatnonzero(inside).tolist()] * 2
    assert selected(to_sql(condition, table), rows, data.draw(st.sampled_from(" T"))) == expected
    if arrow_type == pa.string():
        assert selected(to_sql(condition, table), table.to_arrow()) == expected


@settings(max_examples=150)
@given(st.data())
def test_numbers(selected, data):
    check_division(selected, data, "number", *data.draw(st.sampled_from(NUMBERS)))


@given(st.data())
def test_whole_numbers_too_long_for_floats(selected, data):
    check_division(selected, data, "number", pa.int64(), st.integers(2**60, 2**60 + 40), gaps=False)


@settings(max_examples=120)
@given(st.data(), st.sampled_from([None, TimeOfDay, Weekday]))
def test_times(selected, data, part):
    check_division(selected, data, "time", *data.draw(st.sampled_from(TIMES)), part)


@given(st.data())
def test_times_of_day(selected, data):
    check_division(selected, data, "time", pa.time64("us"), st.times() | MINUTES.map(datetime.time))


@settings(max_examples=200)
@given(st.data())
def test_categories_and_booleans(selected, data):
    check_division(selected, data, *data.draw(st.sampled_from(LEVELS)))


def test_a_threshold_is_not_rounded_to_a_later_tables_single_precision(selected):
    table = read_table({"x": [0.22, 0.38]})
    condition = separate(table.schema["x"], table, *np.eye(2, dtype=bool)[::-1])
    later = pa.table({"x": pa.array([0.3, 0.29], pa.float32())})
    assert str(condition) == "x > 0.3"
    assert condition.holds(read_table(later)).tolist() == [True, False]
    assert selected(to_sql(condition, table), later) == [[0], [0]]


@pytest.mark.parametrize("kind", KINDS)
def test_a_sessions_rules_on_a_table_of_every_kind(selected, kind):
    rng, count = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            'net "amount"': np.where(rng.random(count) < 0.1, np.nan, rng.gamma(2, 100, count)),
            "ratio": rng.normal(size=count).astype(np.float32),
            "owner's land": rng.choice(["NG", "Côte d'Ivoire", "US", "?", None], count),
            "new": rng.random(count) < 0.2,
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9e6, count), "s"),
        }
    )
    frame.loc[:3, "ratio"] = np.float32([np.inf, -np.inf, np.nan, np.inf])
    odd = (frame["at"].dt.hour < 2) | (frame.iloc[:, 0].isna() & frame["new"])
    odd |= (frame["owner's land"] == "Côte d'Ivoire") & (frame["ratio"] > 0.5)
    frame.loc[100:160, "ratio"] += np.float32(6)
    odd[100:161] = True
    session = hilad.Session(frame, method="hilad", labels=dict(enumerate(odd[:400].tolist())))
    rules = session.rules(kind)
    assert rules
    for rule in rules:
        expected = [np.flatnonzero(rule.matches(frame)).tolist()] * 2
        assert selected(rule.sql(), pa.table(frame)) == expected, rule
        assert selected(rule.sql(), session.table.to_arrow()) == expected, rule

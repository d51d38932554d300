"""What kind a column gets, and what its cells are read as."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.errors import InputError, SettingsError
from hilad.table import Column, Kind, ReadOptions, Schema, format_value, read_table

RANDOM = np.random.default_rng(0)


def typed(cells, name="v", **options):
    return read_table({name: cells, "other": [0.5] * len(cells)}, ReadOptions(**options))


def later(first, cells):
    return read_table({"v": cells, "other": [0.5] * len(cells)}, schema=first.schema)


def seconds(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" 1.5 ", "+2", "1e3", ".5", "inf"], [1.5, 2, 1000, 0.5, np.inf]),
        (["1,234.50", "12,345", "1,234,567"], [1234.5, 12345, 1234567]),
        (["1.234,5", "12.345", "0,125", "1,5E3"], [1234.5, 12345, 0.125, 1500]),
        (["1 234,5", "1\xa0234", "2\u202f000,25"], [1234.5, 1234, 2000.25]),
        (["1'234.5", "1’000", "12,34,567.5"], [1234.5, 1000, 1234567.5]),
        (["(12.50)", "3.5-", "−4", "１２"], [-12.5, -3.5, -4, 12]),
        (["$1,200.00", "-$5", "($7.25)", "$-2", "9"], [1200, -5, -7.25, -2, 9]),
        (["12,50 €", "1.200 €"], [12.5, 1200]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["12 kg", "7.5kg", "3"], [12, 7.5, 3]),
        (["36:15:00", "0:00:01.5", "-1:00:00", "59:10"], [130_500, 1.5, -3600, 3550]),
        (["1 day, 2:03:04", "-1 days +23:00:00", "PT1M2.5S"], [93_784, -3600, 62.5]),
        (["1h 5m", "250ms", "2 days", "45m", "1 min 2 s"], [3900, 0.25, 172_800, 2700, 62]),
        (["5 m", "7.5 m"], [5, 7.5]),
        (["1", "", "?", "n/a", "#DIV/0!", "NULL", "-", None], [1] + [np.nan] * 7),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    table = typed(cells)
    np.testing.assert_array_equal(table.numbers("v"), values)
    assert table.notes == []


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]),
    st.sampled_from(["{}", "{} €", " {} ", "USD {}"]),
)
def test_any_amount_reads_back_in_any_convention(cents, marks, frame):
    swap = str.maketrans(",.", marks)
    cells = [frame.format(f"{c / 100:,.2f}".translate(swap)) for c in cents]
    assert typed(cells).numbers("v").tolist() == [c / 100 for c in cents]


def test_stray_cells_leave_a_column_numeric_and_are_reported():
    cells = [str(value) for value in RANDOM.normal(size=3000)]
    cells[7], cells[2500], cells[9] = "about 12", "12 kg", "?"
    table = typed(cells)
    assert np.flatnonzero(np.isnan(table.numbers("v"))).tolist() == [7, 9, 2500]
    assert "row 7 'about 12', row 2500 '12 kg'" in table.notes[0]
    assert "row 107 " in table.notes_from(100)[0]
    assert (table.row(7)["v"], table.row(9)["v"]) == ("about 12", None)
    assert table.take([2500]).row(0)["v"] == "12 kg"
    assert (table.describe()[0]["gaps"], table.describe()[0]["strays"]) == (1, 2)


def test_two_readings_need_evidence_or_the_option():
    with pytest.raises(InputError, match=r"'v'.*'1,234'.*--decimal"):
        read_table({"v": ["1,234", "12"]})
    assert typed(["1,234"], decimal=",").numbers("v")[0] == 1.234
    assert typed(["1,234"], decimal=".").numbers("v")[0] == 1234
    assert read_table({"v": ["1.234"], "w": ["0,5"]}).numbers("v")[0] == 1234
    assert read_table({"v": ["1,234"], "w": ["0.5"]}).numbers("v")[0] == 1234
    assert typed(["1,234"], ignore=["v"]).row(0)["v"] == "1,234"


def test_one_typing_error_does_not_turn_thousands_into_decimals():
    table = read_table({"v": ["1,234"] * 200 + ["12,34"], "w": ["0.5"] * 201})
    assert table.numbers("v")[0] == 1234


def test_a_lone_cell_with_two_readings_is_found_in_a_long_column():
    cells = ["12"] * 50_000
    cells[31_337] = "1,234"
    with pytest.raises(InputError, match="--decimal"):
        read_table({"v": cells})


def test_later_rows_keep_the_kind():
    first = typed(["1.5", "2.25"])
    assert later(typed(["1,5"]), ["1.234"]).numbers("v")[0] == 1234
    assert later(typed(["1,5"]), [1.234]).numbers("v")[0] == 1.234
    words = later(first, ["red", "green"])
    assert np.isnan(words.numbers("v")).all()
    assert "2 cells" in words.notes[0]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024-01-31T08:05:09.25Z", "2024-01-31 08:05:09.25"),
        ("2024-01-31 08:05:09.123456789", "2024-01-31 08:05:09.123457"),
        ("2024-01-31T08:05:09+02:00", "2024-01-31 06:05:09"),
        ("2024/01/31 8:05 UTC", "2024-01-31 08:05"),
        ("31/01/2024", "2024-01-31"),
        ("1/31/24 12:05 AM", "2024-01-31 00:05"),
        ("1/31/2024 1:05:09 pm", "2024-01-31 13:05:09"),
        ("01.02.2024", "2024-02-01"),
        ("31-Jan-24", "2024-01-31"),
        ("January 31st, 2024", "2024-01-31"),
        ("Wed, 31 Jan 2024 08:05:09 GMT", "2024-01-31 08:05:09"),
        ("31/Jan/2024:08:05:09 -0700", "2024-01-31 15:05:09"),
        ("2024-01-31 08:05:09 EST", "2024-01-31 13:05:09"),
        ("2024-01-31 08:05:09 +0100 CET", "2024-01-31 07:05:09"),
        ("2024-01-31T08:05:09+01:00[Europe/Paris]", "2024-01-31 07:05:09"),
        ("Wed Jan 31 08:05:09 2024", "2024-01-31 08:05:09"),
        ("Wed Jan  3 08:05:09 +0100 2024", "2024-01-03 07:05:09"),
        ("8:05:09", "1970-01-01 08:05:09"),
    ],
)
def test_times_as_people_write_them(cell, moment):
    for cells in ([cell], [cell, "n/a"]):
        table = typed(cells)
        assert table.schema["v"].kind is Kind.TIME
        assert table.numbers("v")[0] == pytest.approx(seconds(moment), abs=1e-6, rel=0)


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p", "%Y-%m-%dT%H:%M:%S.%f"]),
)
def test_any_time_reads_back(moments, spelling):
    table = typed([moment.strftime(spelling) for moment in moments], date_order="dmy")
    expected = [moment.replace(tzinfo=UTC).timestamp() for moment in moments]
    np.testing.assert_allclose(table.numbers("v"), expected, rtol=0, atol=2e-6)


def test_date_order_needs_evidence_or_the_option():
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order"):
        typed(["01/02/2024"])
    assert typed(["01/02/2024"], date_order="mdy").row(0)["v"] == "2024-01-02"
    assert typed(["01/02/03"], date_order="ymd").row(0)["v"] == "2001-02-03"
    assert typed(["01/02/2024"] * 5000 + ["13/02/2024"]).row(0)["v"] == "2024-02-01"
    assert read_table({"v": ["01/02/2024"], "w": ["02/13/2024"]}).row(0)["v"] == "2024-01-02"


def test_numbers_are_times_on_request():
    cells = [1706659200, 1706659200000, 1706659200000000000, 20240131]
    assert set(typed(cells, types={"v": "time"}).numbers("v")) == {seconds("2024-01-31")}


ROWS = 200
SENTENCES = [f"called the claimant about item {n} again" for n in range(ROWS)]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("UDI", np.arange(1, ROWS + 1), "id"),
        ("n", RANDOM.permutation(ROWS), "id"),
        ("claimId", RANDOM.integers(10**9, size=ROWS), "id"),
        ("claim_id", np.arange(ROWS, dtype=float), "id"),
        ("account_no", RANDOM.integers(10**8, 10**9, ROWS), "id"),
        ("code", [f"C-{n}" for n in range(ROWS)], "id"),
        ("customerid", RANDOM.integers(10**9, size=ROWS), "id"),
        ("order_number", RANDOM.integers(10**4, 10**9, ROWS), "id"),
        ("InvoiceNo", 536_365 + np.arange(ROWS) // 5, "category"),
        ("order_num", RANDOM.integers(9, size=ROWS), "number"),
        ("claim", 1001 + np.arange(30), "id"),
        ("age", np.arange(18, 81), "number"),
        ("score", np.sort(RANDOM.choice(50, 30, replace=False)) + 50, "number"),
        ("offset", np.arange(-600, 600), "number"),
        ("reynolds_number", RANDOM.choice(5000, ROWS, replace=False) + 2000, "number"),
        ("when", 1_700_000_000_000 + np.arange(ROWS), "number"),
        ("when", 1_700_000_000_000_000_000 + 1000 * np.arange(ROWS), "number"),
        ("day", np.arange(1, 366), "number"),
        ("dose", [f"{n}.0" for n in range(ROWS)], "number"),
        ("level", [f"<{n}" if n % 4 == 0 else f"{n}.5" for n in range(ROWS)], "number"),
        ("size", [f"{n} {'kMG'[n % 3]}B" for n in range(ROWS)], "text"),
        ("took", ["8:05:00"] * 9999 + ["36:15:00"], "number"),
        ("card", RANDOM.integers(4 * 10**15, 5 * 10**15, ROWS), "id"),
        ("store_id", RANDOM.integers(9, size=ROWS), "category"),
        ("zip", ["02134", "10001"] * 100, "category"),
        ("host", ["192.168.100.200", "192.168.100.201"] * 100, "category"),
        ("version", ["1.2.10", "2.1.11"] * 100, "category"),
        ("size", ["1", "2", "3", "4+"] * 50, "category"),
        ("sex", ["F"] * ROWS, "category"),
        ("answer", ["yes", "no", "no", "maybe"] * 50, "category"),
        ("paid", RANDOM.choice(10**6, ROWS, replace=False), "number"),
        ("bytes", np.sort(RANDOM.choice(10**6, ROWS, replace=False)), "number"),
        ("x", [*range(ROWS - 1), 10**6], "number"),
        ("x", np.arange(ROWS, dtype=float), "number"),
        ("t", 1_700_000_000 + np.arange(ROWS), "number"),
        ("year", 1800 + np.arange(ROWS), "number"),
        ("fee", ["pending" if n % 4 == 0 else f"{n}.5" for n in range(ROWS)], "number"),
        ("rare", [""] * 9990 + ["1.5"] * 10, "number"),
        ("flag", ["Yes", "NO", "?", "no"] * 50, "boolean"),
        ("flag", [True, None] * 100, "boolean"),
        ("story", SENTENCES, "text"),
    ],
)
def test_kinds(name, cells, kind):
    described = typed(cells, name).describe()[0]
    assert described["kind"] == kind
    assert described["learned"] == (kind != "id" and "ignored" not in described["why"])
    assert described["why"]


@pytest.mark.parametrize(
    ("name", "spelling"),
    [("v", "m{}"), ("shop_id", "m{}"), ("shop_id", "{}"), ("v", "Jo and Co {}")],
)
def test_a_category_with_many_levels_is_one_column(name, spelling):
    table = typed([spelling.format(n % 50_000) for n in range(60_000)], name)
    assert table.schema[name].kind is Kind.CATEGORY
    assert len(table.categories(name)[1]) == 50_000


def test_levels_that_look_alike_are_one():
    codes, levels = typed(["Köln", " Ko\u0308ln ", "a\xa0b", "a b", "n/a", "None"]).categories("v")
    assert (codes.tolist(), levels) == ([0, 0, 1, 1, -1, 2], ["Köln", "a b", "None"])


def test_na_is_namibia_only_among_country_codes():
    assert typed(["NA", "DE", "FR"]).row(0)["v"] == "NA"
    assert typed(["NA", "EMEA", "APAC"]).row(0)["v"] == "NA"
    assert typed(["NA", "red", "blue"]).row(0)["v"] is None


def test_whole_numbers_that_floats_would_round_stay_exact():
    stamps = [1_700_000_000_000_000_001, 1_700_000_000_000_000_007]
    for cells in (stamps, list(map(str, stamps)), np.array(stamps)):
        table = typed(cells)
        assert table.numbers("v").tolist() == stamps
        assert table.row(1)["v"] == stamps[1]
        assert not len(table.copies(0))
    assert table.concat([table.take([1]), later(table, [5])]).numbers("v").tolist() == [
        stamps[1],
        5,
    ]
    assert typed([*stamps, None]).numbers("v").dtype == np.float64


def test_overrides():
    table = typed([10, 20, 10], types={"v": "category"}, ignore="other")
    assert table.categories("v")[1] == ["10", "20"]
    assert [column.name for column in table.schema.learned] == ["v"]
    assert typed(["007", "010"], types={"v": "number"}).numbers("v").tolist() == [7, 10]
    assert typed([0, 1], types={"v": "boolean"}).row(1)["v"] is True


def test_what_cannot_be_learned_from_is_refused():
    with pytest.raises(InputError, match="did you mean 'amount'"):
        typed([1.0], "amount", ignore=["Amuont"])
    with pytest.raises(InputError, match="nothing to learn from"):
        read_table({"claim_id": [f"C-{100_000 + n}" for n in range(50)]})
    assert read_table({"story": SENTENCES}).schema["story"].learned
    with pytest.raises(InputError, match="no rows"):
        read_table(np.empty((0, 3)))
    assert read_table({"n": range(50)}).schema["n"].learned


@pytest.mark.parametrize(
    "options",
    [
        {"types": {"a": "float"}},
        {"types": ["a"]},
        {"decimal": ";"},
        {"delimiter": "ab"},
        {"date_order": "dm"},
        {"encoding": "rot13"},
        {"header_row": -1},
    ],
)
def test_bad_options(options):
    with pytest.raises(SettingsError):
        ReadOptions(**options)


def test_options_and_schema_survive_json():
    options = ReadOptions(ignore=["a"], types={"b": Kind.TEXT}, delimiter="tab", decimal=",")
    assert ReadOptions.from_json(json.loads(json.dumps(options.to_json()))) == options
    schema = read_table({"a": ["1,5 €"], "b": ["No"], "c": ["31/1/2024"], "d": ["8:05"]}).schema
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_values_are_shown_in_the_columns_terms():
    assert format_value(Column("a", Kind.NUMBER), 0.1 + 0.2) == "0.3"
    assert format_value(Column("a", Kind.NUMBER), 1234567.8, digits=4) == "1234568"
    assert format_value(Column("a", Kind.TIME), 86_400.5) == "1970-01-02 00:00:00.5"
    assert format_value(Column("a", Kind.TIME), 1e300) == "1e+300 s"
    assert format_value(typed(["N", "Y"]).schema["v"], 1) == "Y"


@given(st.lists(st.text("0123456789.,-+e:/ $%(aT\n٣²", max_size=12), min_size=1, max_size=6))
def test_any_text_can_be_read_as_any_kind(cells):
    for kind in Kind:
        table = typed(cells, types={"v": kind}, decimal=",", date_order="dmy")
        json.dumps([table.row(0), table.describe(), table.notes], allow_nan=False)
        assert len(table.to_arrow()) == len(cells)

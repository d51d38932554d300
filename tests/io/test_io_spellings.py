"""An option wins, a later file is settled once, and otherwise a cell is read on its own."""

import json

import pytest

from hilad.io import FileFeed, joined, read_rows
from hilad.table import ReadOptions, Rows, Table, apply_schema, read_table, settled

FIRST = {"price": ["1.5"], "count": ["7"], "day": ["31/01/2024"]}
SCHEMA = read_table(FIRST).schema
OTHER = {"price": ["2,5", "3,25"], "count": ["1.200", "9"], "day": ["01/02/2024", "01/13/2024"]}
AS_SAVED = {"price": [2.5, 3.25], "count": [1200, 9], "day": ["2024-01-02", "2024-01-13"]}


def as_csv(columns):
    return "".join("\t".join(row) + "\n" for row in [columns, *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("first", [None, FIRST, {"price": [1.5], "day": ["2024-01-31"]}])
def test_an_option_wins_over_the_other_cells(save, as_file, first):
    options = ReadOptions(decimal=".", date_order="mdy")
    columns = {
        "price": ["1,234", "12,5", "7,25"],
        "count": ["1", "2", "2"],
        "day": ["03/11/2024", "13/03/2024", "14/03/2024"],
    }
    source = save(as_csv(columns)) if as_file else columns
    table = read_table(source, options, first and read_table(first).schema)
    assert (table.row(0)["price"], table.row(0)["day"]) == (1234, "2024-03-11")
    assert "'13/03/2024'" in " ".join(table.notes)


def test_an_option_holds_for_text_that_follows_numbers():
    schema = read_table({"a": [1.5]}, ReadOptions(decimal=",")).schema
    assert apply_schema(schema, read_rows({"a": ["1,234"]})).row(0) == {"a": 1.234}


def test_a_later_file_may_be_saved_another_way_but_a_frame_is_not(save, shown):
    assert shown(read_table(save(as_csv(OTHER)), schema=SCHEMA)) == AS_SAVED
    assert read_table(OTHER, schema=SCHEMA).row(0) == {
        "price": 2.5,
        "count": 1.2,
        "day": "2024-02-01",
    }


def test_a_typing_error_does_not_settle_a_file(save):
    columns = {
        "price": ["1.125"] * 10,
        "count": ["7"] * 9 + ["7,5"],
        "day": ["01/02/2024"] * 9 + ["01/13/2024"],
    }
    table = read_table(save(as_csv(columns)), schema=SCHEMA)
    assert table.row(0) == {"price": 1.125, "count": 7, "day": "2024-02-01"}
    assert "row 9" in table.notes[0]


@pytest.mark.parametrize(
    ("first", "cell", "day"),
    [
        ("2024-01-31", "01/02/2024", "01/02/2024"),
        ("2024-01-31", "13/02/2024", "2024-02-13"),
        ("31/01/2024", "2024-02-01T08", "2024-02-01 08:00:00"),
    ],
)
def test_a_date_reads_alike_alone_and_among_others(first, cell, day):
    schema = read_table({"day": [first]}).schema
    for others in ([], ["25/03/2024"] * 5):
        assert read_table({"day": [cell, *others]}, schema=schema).row(0) == {"day": day}


def test_a_growing_file_keeps_its_spellings_over_a_restart(save):
    cursor, text, values = None, "price\tcount\tday\n", []
    for line in ("2\t5\t2024-01-31\n", "2,5\t5\t01/13/2024\n", "1.200\t1.300\t01/02/2024\n"):
        text += line
        delivery = joined(FileFeed(save(text), schema=SCHEMA).read(cursor))
        cursor = json.loads(json.dumps(delivery.cursor))
        values.append(list(apply_schema(SCHEMA, delivery.rows).row(0).values()))
    assert values == [[2, 5, "2024-01-31"], [2.5, 5, "2024-01-13"], [1200, 1300, "2024-01-02"]]


def test_rows_keep_their_spellings_however_they_are_joined_picked_and_stored(shown):
    other = settled(read_rows({name.upper(): OTHER[name] for name in OTHER}), SCHEMA, ReadOptions())
    usual = read_rows({"price": ["1.125"], "count": ["1,200"], "day": ["01/02/2024"]})
    table = Table.concat([apply_schema(SCHEMA, rows) for rows in (other, usual)]).take([1, 2, 0])
    expected = {
        "price": [3.25, 1.125, 2.5],
        "count": [9, 1200, 1200],
        "day": ["2024-01-13", "2024-02-01", "2024-01-02"],
    }
    assert shown(table) == expected
    assert shown(apply_schema(SCHEMA, Rows.from_bytes(table.rows.to_bytes()))) == expected
    assert apply_schema(SCHEMA, table.rows.slice(2)).row(0) == table.row(2)


def test_a_key_that_no_line_has_is_a_gap_and_is_noted(save):
    table = read_table(save('{"price": 2, "count": 1}\n', "t.jsonl"), schema=SCHEMA)
    assert (table.row(0)["day"], table.notes) == (None, ["no line has 'day'; read as gaps"])
    assert Rows.from_bytes(table.rows.to_bytes()).sparse

"""Letter case and lost leading zeros make no new level, and cells stay as they were typed."""

import base64
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hilad
from hilad.table import Kind, ReadOptions, Schema, arrow, read_table, words

AS_CATEGORY = ReadOptions(types={"c": "category"})


def levels_of(cells):
    return read_table({"c": cells}, AS_CATEGORY).categories("c")[1]


def test_a_level_is_named_by_its_commonest_spelling_and_cells_stay_as_typed():
    cells = ["NORTH", "North", "North", "McAllen", "mcallen", "McAllen", "Köln", "KÖLN", "?"] * 5
    table = read_table({"c": cells})
    assert table.categories("c")[1] == ["North", "McAllen", "Köln"]
    assert table.describe()[0]["why"] == "3 levels in 6 spellings"
    assert table.spellings("c")["North"] == ["North", "NORTH"]
    assert table.spellings("c")[None] == ["?"]
    assert [table.row(i)["c"] for i in range(8)] == cells[:8]
    assert table.to_arrow()["c"].to_pylist()[:8] == cells[:8]


def test_a_later_file_that_lost_its_zeros_and_its_case_scores_the_same():
    rng = np.random.default_rng(0)
    first = {
        "zip": rng.choice(["02134", "00501", "10115", "94110"], 400, p=[0.5, 0.01, 0.3, 0.19]),
        "region": rng.choice(["North", "South", "EMEA", "São Paulo"], 400),
        "amount": rng.normal(50, 10, 400),
    }
    session = hilad.Session(first)
    upper, lower = np.char.upper(first["region"]), np.char.lower(first["region"])
    as_floats = np.char.add(first["zip"].astype(int).astype(str), ".0")
    for zips, regions in ((first["zip"].astype(int), upper), (as_floats, lower)):
        later = first | {"zip": zips, "region": regions}
        np.testing.assert_array_equal(session.score(later), session.score(first))


def test_codes_of_which_some_lost_their_zeros_are_one_category():
    table = read_table({"c": ["02134", "02134", "2134", "10115", "00501", "501", "00501"] * 9})
    assert table.schema["c"].kind is Kind.CATEGORY
    assert table.categories("c")[1] == ["02134", "10115", "00501"]


KEYS = [base64.b64encode(np.random.default_rng(n).bytes(6)).decode() for n in range(30)]


@pytest.mark.parametrize(
    "distinct",
    [
        [*KEYS, KEYS[0].swapcase()],
        ["001A0000006Vm9r", "001A0000006VM9r", "001A0000006vm9R"],
        ["mW", "MW", "kW"],
        list("abcdefghijklABCDEFGHIJKL"),
        ["01", "001", "1", "02"],
        ["007", "7", "1", "12", "30"],
    ],
)
def test_case_and_zeros_that_are_meant_keep_levels_apart(distinct):
    assert levels_of(distinct * 4) == distinct


def test_ids_are_compared_exactly():
    ids = ["ab", "AB", "007", "7"]
    assert (
        read_table({"c": ids, "x": [1, 2, 3, 5]}, ReadOptions(types={"c": "id"})).categories("c")[1]
        == ids
    )


TEXTS = st.lists(st.text("aAbB07 .'ßẞıİiΣςé\u0301", max_size=4), min_size=1, max_size=12)


@given(TEXTS, TEXTS)
def test_a_level_depends_on_its_cell_alone_and_is_its_own_level(first, later):
    schema = read_table({"c": first}, AS_CATEGORY).schema
    column = Schema.from_json(schema.to_json())["c"]
    assert column == schema["c"]
    one_by_one = [words.level(text, column) for text in first + later]
    assert words.levels(arrow.from_texts(first + later), column).to_pylist() == one_by_one
    assert [words.level(level, column) for level in one_by_one] == one_by_one


@given(st.lists(st.none() | st.text("aAN/07 \t\x1f\xa0.,?é", max_size=4), min_size=1, max_size=12))
def test_a_few_cells_give_the_levels_that_they_give_among_many(texts):
    schema = read_table({"c": texts}, AS_CATEGORY).schema
    for column in (schema["c"], replace(schema["c"], numbered=True, digits=3, case="title")):
        codes, levels = words.read_levels(arrow.from_texts(texts), column)
        many = words.read_levels(arrow.from_texts(texts * (words.FEW_CELLS + 1)), column)
        assert (codes.tolist(), levels) == (many[0][: len(texts)].tolist(), many[1])

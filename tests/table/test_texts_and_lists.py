import base64
import hashlib
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hilad
from hilad.errors import InputError
from hilad.table import ReadOptions, Rows, Table, read_table, write_table
from hilad.table.hashing import column_hashes

WORDS = ["cart", "login", "search", "help", "items", "admin", "static"]
X = np.random.default_rng(0).standard_normal((200, 12), np.float32)


def digest(n):
    return hashlib.sha512(bytes(n)).digest()


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("text", lambda n, w: f"/{w}/{n}"),
        ("text", lambda n, w: f"https://shop.example/{w}?id={n}"),
        ("text", lambda n, w: f"/items?id={n}"),
        ("text", lambda n, w: f"GET /items/{n}"),
        ("text", lambda n, w: f"C:\\{w}\\{n}.exe"),
        ("text", lambda n, w: f"{w} --port={n}"),
        ("text", lambda n, w: f"{w}bot/{n}.0 (Linux)"),
        ("text", lambda n, w: f"我们明天在车站见{chr(0x4E00 + n)}"),
        ("text", lambda n, w: f"พรุ่งนี้เจอกันที่สถานี{n}"),
        ("id", lambda n, w: str(uuid.UUID(bytes=digest(n)[:16]))),
        ("id", lambda n, w: f"C-{100_000 + n}"),
        ("id", lambda n, w: f"INV/{w.upper()}/{n}"),
        ("id", lambda n, w: digest(n).hex()),
        ("id", lambda n, w: base64.b64encode(digest(n)).decode()),
        ("id", lambda n, w: f"{w}.{n}@mail.example"),
        ("id", lambda n, w: f"https://shop.example/order/{n}"),
        ("category", lambda n, w: f"[{n % 3}, 5]"),
        ("vector", lambda n, w: f"[{n}, 5]"),
    ],
)
def test_short_texts_are_told_from_ids(kind, cell):
    cells = [cell(n, WORDS[n % 7]) for n in range(200)]
    assert read_table({"c": cells, "x": X[:, 0]}).schema["c"].kind == kind


def test_only_the_longest_texts_are_learned_from_unless_more_are_named():
    texts = {f"t{k}": [f"{'some more ' * k}words {n}" for n in range(40)] for k in range(1, 7)}
    described = read_table(texts, ReadOptions(types={"t1": "text"})).describe()
    assert [column["learned"] for column in described] == [True, False, True, True, True, True]
    assert "4 longest" in described[1]["why"]


def test_copies_have_the_same_text_and_the_same_list():
    notes = ["a b c d", "a b c d ", "a b c e", "a b c d"]
    columns = {"x": [1] * 4, "note": notes, "e": [X[0], X[0], X[0], np.append(X[0, :-1], 9)]}
    assert read_table(columns).copies(0).tolist() == [1]
    assert read_table(columns, ReadOptions(ignore=["note"])).copies(0).tolist() == [1, 2]
    assert read_table(columns, ReadOptions(ignore=["e"])).copies(0).tolist() == [1, 3]


def test_later_rows_may_lack_a_text_unless_it_is_all_there_is():
    notes = {"note": [f"some words on {n}" for n in range(200)]}
    assert "lack the text 'note'" in str(hilad.Session(notes | {"x": X[:, 0]}).add({"x": [1.0]}))
    with pytest.raises(InputError, match="lack 1 column"):
        hilad.Session(notes).add({"x": [1.0]})


def test_every_way_to_hold_lists_gives_the_same_numbers(tmp_path):
    fixed = pa.table({"e": pa.FixedSizeListArray.from_arrays(pa.array(X.ravel()), 12)})
    first = read_table(fixed)
    for name in ("a.csv", "a.parquet"):
        write_table(first.rows.to_arrow(), tmp_path / name)
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"e": e}) + "\n" for e in X.tolist()))
    large = pa.array([[0.0], *X.tolist()], pa.large_list(pa.float64()))[1:]
    sources = [
        *tmp_path.iterdir(),
        pa.table({"e": large}),
        pd.DataFrame({"e": list(X)}),
        {"e": X},
        {"e": X.tolist()},
        {"e": [np.array2string(e, floatmode="unique") for e in X]},
        Rows.from_bytes(first.rows.to_bytes()),
    ]
    tables = list(map(read_table, sources))
    mixed = Table.concat([tables[-2].take(np.arange(90)), first.take(np.arange(90, 200))])
    for table in (first, *tables, mixed):
        assert table.schema["e"].length == 12
        assert np.array_equal(table.lists("e").matrix(np.arange(200), 12), X)
        assert np.array_equal(column_hashes(table, "e", True), column_hashes(first, "e", True))
    assert np.array_equal(np.float32(json.loads(first.row(3)["e"])), X[3])


@pytest.mark.parametrize("spell", [lambda e: e, lambda e: e if e is None else json.dumps(e)])
def test_gaps_and_ragged_lists_are_told(spell):
    cells = X.tolist()
    cells[1:5] = None, [], cells[3][:5], [np.nan] * 12
    table = read_table({"e": list(map(spell, cells))})
    (described,), (note,) = table.describe(), table.notes
    assert (described["learned"], described["gaps"], described["strays"]) == (True, 2, 2)
    assert "2 cells read as missing, being no list of 12 numbers: row 3" in note
    assert np.flatnonzero(~table.lists("e").good).tolist() == [1, 2, 3, 4]

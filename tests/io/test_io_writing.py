import csv
import io
import os
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.errors import InputError, StorageError
from hilad.io import read_rows
from hilad.io.formulas import guarded
from hilad.io.permissions import restrict
from hilad.table import ReadOptions, read_table, write_table

DATA = pa.table(
    {
        "amount": [-1.5, float("nan"), 1e-300],
        "written": ["-12", "-1,234.5", "+3"],
        "=name": ["=1+1", 'say "hi",\nthen go', None],
        "seen": [datetime(2024, 1, 31, 8, 5, 0, 500, UTC), None, datetime(2024, 1, 1, tzinfo=UTC)],
        "flag": [True, False, None],
    }
)


def cells(data):
    stream = io.StringIO(newline="")
    write_table(data, stream)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.csv.gz", "t.parquet"])
def test_a_written_file_reads_back(tmp_path, shown, name):
    write_table(iter(DATA.to_batches(2)), tmp_path / name)
    assert shown(read_table(tmp_path / name)) == shown(read_table(DATA))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_formulas_are_text_and_numbers_stay_numbers():
    live = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1", "-1+cmd|' /C calc'!A0"]
    numbers = ["-5", "-1,5", "+1e-3", "-$5.25", "-12%"]
    written = [row[0] for row in cells(pa.table({"=a": live + numbers}))]
    assert written == [f"'{text}" for text in ["=a", *live]] + numbers


@given(st.lists(st.none() | st.text("-.07", max_size=4), min_size=1, max_size=4))
def test_a_cell_among_numbers_is_guarded_as_it_is_among_words(texts):
    among_words = guarded(pa.array([*texts, "word"]))[:-1]
    assert guarded(pa.array(["-1", *texts])[1:]).equals(among_words)


@given(st.lists(st.text("='+-@1a ,;\t\n\r\"é", max_size=6), min_size=1, max_size=6))
def test_any_text_reads_back_exactly(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    write_table(pa.table({"n": range(len(texts)), "text": texts}), path)
    assert read_rows(path, ReadOptions()).cells(1).to_pylist() == texts


def test_no_rows_still_gives_the_header():
    assert cells(DATA.slice(0, 0).select(["amount", "flag"])) == [["amount", "flag"]]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_failed_write_leaves_the_old_file(save, tmp_path, name):
    def batches():
        yield DATA
        raise KeyboardInterrupt

    path = save("old", name)
    with pytest.raises(KeyboardInterrupt):
        write_table(batches(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(save):
    path = save("old")
    path.chmod(0o600)
    write_table(DATA, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_bad_targets(tmp_path):
    with pytest.raises(InputError, match=r"\.parquet"):
        write_table(DATA, tmp_path / "t.doc")
    with pytest.raises(StorageError, match="cannot write"):
        write_table(DATA, tmp_path / "missing" / "t.csv")


@pytest.mark.parametrize(("source", "expected"), [(0o600, 0o600), (0o440, 0o640), (0o666, 0o644)])
@pytest.mark.parametrize("exists", [False, True])
def test_a_file_is_no_wider_than_its_source_even_as_a_draft(save, source, expected, exists):
    given, modes = save("a\n1\n", "source.csv"), []
    given.chmod(source)
    target = given.with_name("t.csv")

    def batches():
        modes.extend(draft.stat().st_mode & 0o777 for draft in target.parent.glob("*.part"))
        yield DATA

    umask = os.umask(0o022)
    try:
        if exists:
            target.touch()
        write_table(batches(), target, no_wider_than=[given, given.with_name("gone")])
    finally:
        os.umask(umask)
    assert modes == [target.stat().st_mode & 0o777] == [expected]


def test_another_group_gains_nothing(save):
    source, made = save("a", "source.csv"), save("b", "made.csv")
    source.chmod(0o640)
    made.chmod(0o666)
    try:
        os.chown(source, -1, made.stat().st_gid + 1)
    except PermissionError:
        pytest.skip("needs the right to change a file's group")
    restrict(made, [source])
    assert made.stat().st_mode & 0o777 == 0o600

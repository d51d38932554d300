import os
import shutil
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from hilad import HiladError, Session, tasks
from hilad.io import parquet_dataset, parquet_file
from hilad.io.parquet_dataset import ParquetDataset
from hilad.io.registry import to_scan
from hilad.model import passes
from hilad.model.passes import Wanted, search


def test_ids_are_positions_with_files_in_natural_order(lake):
    found = ParquetDataset.at(lake.folder)
    assert [Path(file.path).stem for file in found.files] == ["part-8", "part-9", "part-10"]
    assert found.locate(3500) == (str(lake.folder / "part-10.parquet"), 0)
    ids = np.array([0, 699, 700, 999, 1000, 4321, 5999])
    assert found.take(ids).to_arrow().to_pylist() == lake.table.take(ids).to_pylist()
    with pytest.raises(HiladError, match="no row 6000"):
        found.locate(6000)


def test_a_folder_is_searched_deep_but_not_for_what_writers_hide(lake):
    for name in ("_temporary/a.parquet", ".b.parquet", "notes.txt", "later/c.parquet"):
        (lake.folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(lake.folder / "part-8.parquet", lake.folder / name)
    assert ParquetDataset.at(lake.folder).rows == 7000
    assert ParquetDataset.at(lake.folder / "part-?.parquet").rows == 3500
    assert ParquetDataset.at(lake.folder / "**" / "*.parquet").rows == 7000


def test_brackets_in_real_names_are_no_pattern(lake):
    folder = lake.folder.rename(lake.folder.with_name("a[1]"))
    assert ParquetDataset.at(folder).rows == ParquetDataset.at(folder / "*.parquet").rows == 6000


def test_partition_folders_become_columns(lake, tmp_path):
    parquet.write_to_dataset(lake.table, tmp_path / "hive", partition_cols=["shop"])
    session = Session(tmp_path / "hive", candidates=50)
    for row in session.next(5):
        path, position = session.source.locate(row)
        cells = session.row(row)
        assert f"shop={cells.pop('shop')}" in path
        assert cells == parquet.ParquetFile(path).read().to_pylist()[position]


def test_only_many_files_or_a_huge_one_are_scanned_unasked(lake, monkeypatch):
    one = lake.folder / "part-8.parquet"
    assert to_scan(lake.folder) and to_scan(one, scan=True) and to_scan(one, candidates=5)
    assert to_scan(one) is to_scan(lake.table) is None
    monkeypatch.setattr("hilad.io.registry.SCANNED_CELLS", 5999)
    assert to_scan(one)
    assert to_scan(one, scan=False) is to_scan(one, window=100) is None


def test_bad_sources_are_refused_and_leave_no_session(lake, tmp_path):
    def refused(table, words, **options):
        with pytest.raises(HiladError, match=words):
            Session(table, path=tmp_path / "s.hilad", **options)
        assert not (tmp_path / "s.hilad").exists()

    refused(lake.folder / "*.csv", "no Parquet file")
    refused(lake.table, "in memory is not scanned", scan=True)
    refused(lake.folder, "no window", scan=True, window=10)
    refused(lake.folder, "at least 1", candidates=0)
    refused(lake.folder, "unknown way to rescan", rescan="often")
    refused(lake.folder, "no column 'price'", ignore=["price"])
    parquet.write_table(lake.table.slice(0, 0), tmp_path / "empty.parquet")
    refused(tmp_path / "empty.parquet", "no rows", scan=True)
    parquet.write_table(lake.table.drop(["c3"]), lake.folder / "short.parquet")
    refused(lake.folder, r"short\.parquet: .* 'c3'", candidates=50)
    (lake.folder / "short.parquet").write_bytes(b"PAR1 and then nothing")
    refused(lake.folder, r"short\.parquet: cannot be read")


def test_a_new_date_is_no_change_but_another_order_is(tmp_path):
    path, values = tmp_path / "a.parquet", np.arange(1.0, 100)
    plain = {"compression": None, "use_dictionary": False}
    parquet.write_table(pa.table({"x": values}), path, **plain)
    file = ParquetDataset.at(path).files[0].sealed()
    os.utime(path, (5, 5))
    assert file.problem() is None
    parquet.write_table(pa.table({"x": values[::-1]}), path, **plain)
    assert path.stat().st_size == file.size
    assert "has changed" in file.problem()


def test_a_search_finds_the_best_however_the_rows_are_cut(lake, tmp_path, monkeypatch):
    session = Session(lake.table)
    asked = np.array(lake.review(session, 10))
    scores = session.scores()
    scores[asked] = -np.inf
    expected = np.sort(np.argsort(-scores)[:64])
    monkeypatch.setattr(parquet_file, "BATCH_CELLS", 2000)
    for folder in (lake.folder, lake.write(tmp_path / "one", [0, 0, 6000], group=6000)):
        found = search(ParquetDataset.at(folder), session.scorer(), 64, Wanted(asked))
        assert found.ids.tolist() == expected.tolist()
        assert found.rows.to_arrow().equals(lake.table.take(expected))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.booleans())), st.integers(1, 70))
def test_choice_matches_a_plain_sort(rows, count):
    allowed = [at for at, row in enumerate(rows) if row[2]]
    best = []
    for at in sorted(allowed, key=lambda at: -rows[at][0]):
        if sum(rows[other][0] == rows[at][0] for other in best) < max(1, count // 8):
            best.append(at)
    wild = sorted((at for at in allowed if rows[at][1]), key=lambda at: -rows[at][1])
    columns = np.array(rows, float).reshape(-1, 3).T
    chosen = passes._choice(columns[:2], count, columns[2] > 0)
    assert chosen.tolist() == sorted({*best[:count], *wild[: max(1, count // 32)]})


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ("a/logs", "a/logs"),
        ("a/logs.parquet", "a/logs"),
        ("a/logs/**/*.parquet", "a/logs"),
        ("logs/2024-*.parquet", "logs-2024"),
        ("*.parquet", "scan"),
        (".", "scan"),
    ],
)
def test_plain_names(place, name):
    assert parquet_dataset.plain_name(Path(place)) == Path(name)


def test_a_search_tells_its_progress_or_can_be_stopped(lake, monkeypatch, caplog):
    monkeypatch.setattr(tasks, "SECONDS_BETWEEN_NEWS", -1)
    job = partial(
        search, ParquetDataset.at(lake.folder), Session(lake.table).scorer(), 8, Wanted([])
    )
    job()
    assert "hilad: scanning 6,000 rows, 58%" in caplog.messages
    stop = Event()
    stop.set()
    with pytest.raises(CancelledError):
        job(stop=stop)

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from hilad import HiladError, Learner, Session

METHODS = ["bayes", "hilad", "online", "unsupervised"]


@pytest.mark.parametrize("method", METHODS)
def test_a_source_that_fits_in_the_sample_is_reviewed_as_in_memory(lake, method):
    scanned, whole = Session(lake.folder, method=method), Session(lake.table, method=method)
    assert lake.review(scanned, 20) == lake.review(whole, 20)
    assert scanned.rescan() == 0


def test_rescans_find_what_the_first_pass_left_out(lake):
    def found(table, **options):
        return lake.truth[lake.review(Session(table, **options), 100)].sum()

    rescanned = found(lake.folder, candidates=64)
    assert rescanned >= 0.8 * found(lake.table)
    assert rescanned >= 1.3 * found(lake.folder, candidates=64, rescan="manual")


def test_ids_lead_back_to_the_source(lake):
    session = Session(lake.folder, candidates=32)
    lake.review(session, 30)
    assert len(session.ids) < 500 < session.arrived == 6000
    assert session.table.rows.to_arrow().equals(lake.table.take(session.ids))
    assert session.score(lake.folder)[session.ids] == pytest.approx(session.scores(), abs=1e-4)
    assert session.explain(session.next()[0]).reasons
    assert session.rules()[0].matches(lake.table).any()


@pytest.mark.parametrize("method", METHODS)
def test_reopening_is_exact_and_needs_no_source(lake, tmp_path, method):
    with Session(lake.folder, path=tmp_path / "s.hilad", candidates=32, method=method) as session:
        lake.review(session, 45)
        assert session.version > 45 + 2, "it rescanned"
        queue, scores = session.next(20), session.scores()
    shutil.rmtree(lake.folder)
    with Session.open(tmp_path / "s.hilad") as session:
        assert session.next(20) == queue
        assert session.scores().tolist() == scores.tolist()


def test_undo_takes_back_the_rescan_that_a_label_set_off(lake, tmp_path):
    session = Session(lake.folder, path=tmp_path / "s.hilad", candidates=32)
    before = []
    for _ in range(40):
        before.append((session.next(3), session.ids.tolist()))
        lake.review(session, 1)
    assert len(session.ids) > len(before[0][1])
    for state in reversed(before):
        session.undo()
        assert (session.next(3), session.ids.tolist()) == state
    assert Session.open(tmp_path / "s.hilad").next(3) == before[0][0]


def test_undoing_an_early_label_keeps_the_rows_of_later_ones(lake):
    session = Session(lake.folder, candidates=32)
    lake.review(session, 40)
    held = session.ids.tolist()
    for verdict in session.labels[:-1]:
        session.undo(verdict.action)
    assert session.ids.tolist() == held
    assert session.next()


def test_any_row_of_the_source_can_be_read_and_labelled(lake, tmp_path):
    path = tmp_path / "s.hilad"
    session = Session(lake.folder, path=path, candidates=32, labels={17: True, 5000: False})
    row = int(np.setdiff1d(np.arange(6000), session.ids)[-1])
    version, cells = session.version, lake.table.take([row]).to_pylist()[0]
    assert session.row(row) == cells
    assert session.explain(row).reasons
    assert session.version == version
    session.label(row, True)
    with pytest.raises(HiladError, match="no row 6000"):
        session.label(6000, True)
    shutil.rmtree(lake.folder)
    reopened = Session.open(path)
    assert [verdict.id for verdict in reopened.labels] == [17, 5000, row]
    assert reopened.row(row) == cells


def test_a_changed_source_stops_rescans_and_moves_no_label(lake):
    session = Session(lake.folder, candidates=32)
    held, part = session.ids.tolist(), lake.folder / "part-9.parquet"
    parquet.write_table(parquet.read_table(part).sort_by("c0"), part)
    lake.review(session, 60)
    assert session.ids.tolist() == held
    [notice] = session.notices
    assert "part-9.parquet has changed" in notice
    absent = int(np.setdiff1d(np.arange(1000, 3500), held)[0])
    for attempt in (session.rescan, lambda: session.label(absent, True)):
        with pytest.raises(HiladError, match="has changed"):
            attempt()
    assert len(session.labels) == 60


def test_files_can_move_and_join(lake, tmp_path):
    path = tmp_path / "s.hilad"
    session = Session(lake.folder, path=path, candidates=32)
    moved = lake.folder.rename(tmp_path / "moved")
    with pytest.raises(HiladError, match="if it moved"):
        session.rescan()
    # It sorts first, and has its columns in another order.
    wild = lake.table.slice(0, 9).set_column(0, "c0", pa.array([0.0] * 8 + [2e10]))
    parquet.write_table(wild.select(wild.column_names[::-1]), moved / "early.parquet")
    assert session.rescan(moved) > 0
    session = Session.open(path)
    assert session.source.locate(0) == (str(moved / "part-8.parquet"), 0)
    assert session.next() == [6008]
    assert session.row(6008) == wild.to_pylist()[8]
    session.rescan(moved)
    assert session.arrived == 6009
    with pytest.raises(HiladError, match="rescan"):
        session.add(wild)


@pytest.mark.parametrize("method", METHODS)
def test_rows_beyond_the_samples_fences_are_held_and_a_wild_one_is_first(lake, tmp_path, method):
    flat, age = np.zeros(6000), np.arange(6000.0) % 100
    flat[4242], age[1234] = 1, 2e10
    table = lake.table.append_column("flat", pa.array(flat)).append_column("age", pa.array(age))
    parquet.write_table(table, tmp_path / "a.parquet")
    session = Session(tmp_path / "a.parquet", candidates=64, method=method)
    assert 4242 in session.ids
    assert session.next() == [1234]


def test_copies_of_one_row_do_not_crowd_out_the_others(lake, tmp_path):
    odd = np.flatnonzero(lake.truth)
    rows = np.concatenate([np.arange(6000), np.full(70, odd[0])])
    parquet.write_table(lake.table.take(rows), tmp_path / "a.parquet")
    session = Session(tmp_path / "a.parquet", candidates=64, labels={6000: True})
    assert 7 <= np.count_nonzero(session.ids > 6000) < 20


def test_a_row_counter_is_no_feature_and_stray_cells_are_told_by_id(lake, tmp_path):
    texts = [f"{row % 13 + 0.5}" if row % 97 else "oops" for row in range(6000)]
    table = lake.table.append_column("n", pa.array(range(6000))).append_column("t", pa.array(texts))
    parquet.write_table(table, tmp_path / "a.parquet")
    session = Session(tmp_path / "a.parquet", candidates=256)
    assert not session.schema["n"].learned
    [notice] = session.notices
    assert int(notice.split("row ")[1].split()[0]) % 97 == 0


def test_a_pass_in_the_background_is_taken_in_by_a_later_label(lake):
    session = Session(lake.folder, candidates=32)
    session.scanner.background = True
    held = len(session.ids)
    while not session.scanner._running:
        lake.review(session, 1)
    assert len(session.ids) == held
    session.scanner._running[0].result()
    lake.review(session, 1)
    assert len(session.ids) > held


def test_losing_the_workers_loses_no_label(lake):
    with ThreadPoolExecutor(2) as executor:
        session = Session(lake.folder, candidates=32, executor=executor)
    lake.review(session, 60)
    assert len(session.labels) == 60
    [notice] = session.notices
    assert "the workers failed" in notice


def test_two_programs_share_a_scan(lake, tmp_path):
    first = Session(lake.folder, path=tmp_path / "s.hilad", candidates=32)
    second = Session.open(tmp_path / "s.hilad")
    asked = [row for turn in range(40) for row in lake.review((first, second)[turn % 2], 1)]
    assert asked == lake.review(Session(lake.folder, candidates=32), 40)


@pytest.mark.parametrize("method", METHODS)
def test_a_scorer_travels_and_ignores_later_labels(lake, tmp_path, method):
    session = Session(lake.table, path=tmp_path / "s.hilad", method=method)
    lake.review(session, 10)
    scorer, scores = session.scorer(), session.score(lake.table)
    lake.review(session, 10)
    assert pickle.loads(pickle.dumps(scorer))(session.table).tolist() == scores.tolist()


class FirstColumn(Learner):
    def learn(self, rows, anomaly):
        pass

    def score(self, features):
        return features.columns[0].astype(float)


def test_your_own_learner_can_scan(lake):
    expected = np.argsort(-lake.table["c0"].to_numpy())[:5].tolist()
    assert Session(lake.folder, method=FirstColumn, candidates=16).next(5) == expected


def test_a_table_in_memory_has_no_source(lake):
    session = Session(lake.table)
    assert session.source is None
    with pytest.raises(HiladError, match="scans nothing"):
        session.rescan()


def test_the_rows_held_stand_for_the_whole_source(lake, tmp_path):
    lake.review(Session(lake.folder, path=tmp_path / "s.hilad", candidates=128), 30)
    session = Session.open(tmp_path / "s.hilad")
    weights = session.evidence().weights
    assert weights.sum() == pytest.approx(6000)
    assert weights[np.argsort(-session.scores())[:20]].tolist() == [1] * 20
    low = session.table.numbers("c4") < -0.5
    assert weights[low].sum() == pytest.approx(np.sum(lake.table["c4"].to_numpy() < -0.5), rel=0.2)

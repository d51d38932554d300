import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from hilad import HiladError, Session

MAIN_METHODS = ["bayes", "hilad", "online", "unsupervised"]


def normal(rows, columns=4, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


@pytest.mark.parametrize("method", MAIN_METHODS)
def test_memory_is_the_strangest_window_of_rows_and_every_labelled_row(method):
    x = normal(1500)
    x[[300, 700, 1100]] += 5
    session = Session(x[:256], method=method, window=256)
    dull = np.argsort(session.scores())[:5].tolist()
    session.label(dull, False)
    report = session.add(x[256:])
    assert [window.ids.start for window in report.windows] == [256, 512, 768, 1024]
    assert (len(session.ids), session.waiting) == (256 + 5, 220)
    assert {*dull, 300, 700, 1100} <= set(session.ids)
    assert [window.ids for window in session.flush().windows] == [range(1280, 1500)]
    assert session.flush().windows == []


def test_newest_retention_keeps_the_last_window():
    session = Session(normal(100), method="hilad", window=100, retain="newest", labels={3: True})
    session.add(normal(200, seed=1))
    assert session.ids.tolist() == [3, *range(200, 300)]


def test_rows_wait_until_their_window_closes():
    session = Session(normal(50), method="hilad", window=100)
    assert (session.next(), session.ids.tolist(), session.waiting) == ([], [], 50)
    with pytest.raises(HiladError, match=r"flush\(\)"):
        session.label(0, True)
    session.flush()
    assert len(session.next(100)) == 50


@pytest.mark.parametrize("method", MAIN_METHODS)
@pytest.mark.parametrize("stored", [False, True])
def test_an_offered_row_can_be_labelled_after_the_stream_lets_it_go(method, stored, tmp_path):
    x, path = normal(500), tmp_path / "s.hilad" if stored else None
    session = Session(x[:100], method=method, window=100, retain="newest", path=path)
    [row] = session.next()
    session.add(x[100:])
    assert row not in session.ids
    assert session.explain(row).id == row
    session.label(row, True)
    assert session.ids.tolist() == [row, *range(400, 500)]
    assert list(session.row(row).values()) == x[row].tolist()
    if stored:
        assert (Session.open(path).scores() == session.scores()).all()
    else:
        with pytest.raises(HiladError, match="let row"):
            session.label((row + 1) % 100, True)


@pytest.mark.parametrize("method", MAIN_METHODS)
def test_changing_a_verdict_from_an_earlier_window_survives_reopening(method, tmp_path):
    x = normal(600)
    session = Session(x[:200], method=method, window=200, path=tmp_path / "s.hilad")
    first, second = session.next(2)
    session.label(first, True)
    session.label(second, True)
    session.add(x[200:400])
    for change in (lambda: session.label(first, False), session.undo, session.undo):
        change()
        session.next()
        assert (Session.open(tmp_path / "s.hilad").scores() == session.scores()).all()
    assert [(verdict.id, verdict.anomaly) for verdict in session.labels] == [(first, True)]


def test_the_first_window_fixes_the_kinds_and_nothing_looks_ahead():
    frame = pd.DataFrame(
        {"size": normal(300)[:, 0].round(3).astype(str), "load": normal(300)[:, 1]}
    )
    frame.loc[100:, "size"] = "large"
    session = Session(frame, method="hilad", window=100)
    assert session.schema["size"].kind == "number"
    assert any("large" in notice for notice in session.notices)


@pytest.mark.parametrize("method", ["bayes", "hilad"])
def test_memory_stops_growing(method):
    session, sizes = Session(window=256, method=method), []
    session.add(normal(256 * 20))
    session.label(session.next(3), False)
    tracemalloc.start()
    for seed in (1, 2, 3):
        session.add(normal(256 * 20, seed=seed))
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] < 1.1 * sizes[0]


@pytest.mark.parametrize("stored", [False, True])
def test_an_interrupted_add_never_leaves_ids_and_rows_out_of_step(stored, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    x, path = normal(500), tmp_path / "s.hilad" if stored else None
    session = Session(x[:100], method="hilad", window=100, path=path, labels={7: True})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hilad.learners.paper.Hilad.retain", interrupt)
        session.add(x[100:])
    assert [verdict.id for verdict in session.labels] == [7]
    if stored:
        assert session.next(9) == Session.open(path).next(9)
        assert session.arrived == 500
    else:
        for call in (session.next, lambda: session.add(x)):
            with pytest.raises(HiladError, match="interrupted"):
                call()


@pytest.mark.parametrize("size", [1, 2, 200])
def test_one_mistyped_cell_reads_alike_however_the_stream_is_cut(size):
    rows = [{"sum": f"{row % 9}.125", "load": row % 7} for row in range(128)]
    rows[100]["sum"] = "7,5"
    session = Session(method="unsupervised", window=64, retain="newest")
    for start in range(0, 128, size):
        session.add(rows[start : start + size])
    expected = [7.5 if row == 100 else row % 9 + 0.125 for row in range(64, 128)]
    np.testing.assert_array_equal(session.table.numbers("sum"), expected)


def test_notices_on_rows_outlast_those_on_cells_and_all_are_counted(tmp_path):
    lines = [f"{'odd' if row % 20 == 19 else row % 7},{row % 5}" for row in range(2400)]
    (path := tmp_path / "log.csv").write_text("\n".join(["Exported today", "x,y", *lines]))
    session = Session(path, window=20)
    assert session.notices[0].startswith("skipped") and "row 2399" in session.notices[-1]
    assert (len(session.notices), session.notices_dropped) == (100, 21)

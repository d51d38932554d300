import numpy as np
import pandas as pd
import polars as pl
import pytest

import hilad
from hilad.errors import InputError, SettingsError
from hilad.exchange.export import export_rows
from hilad.session import indexes

COLUMNS = ["row_id", "score", "probability", "rank", "verdict", "tag", "note", "reviewer"]
INDEXED = {
    "default": lambda frame: frame,
    "strings": lambda frame: frame.set_index("ref", drop=False),
    "levels": lambda frame: frame.set_index(["shop", "ref"]),
    "duplicates": lambda frame: frame.set_index("shop"),
    "filtered": lambda frame: frame[frame.index % 3 > 0],
    "shuffled": lambda frame: frame.sample(frac=1, random_state=0),
    "times": lambda frame: frame.set_axis(pd.date_range("2025", periods=len(frame), tz="CET")),
    "series": lambda frame: frame.set_index("ref")["amount"],
}


def amounts(session, ids):
    return [session.row(row)["amount"] for row in ids]


def assert_joins(session, frame, results):
    """Each label leads to the very row that its result is of."""
    joined = frame.join(results, how="inner", validate="1:1")
    assert len(joined) == len(results) > 0
    assert amounts(session, joined["row_id"]) == joined["amount"].tolist()


@pytest.mark.parametrize("shape", INDEXED)
def test_a_frame_gets_its_own_index_back(payments, shape):
    frame = INDEXED[shape](payments())
    session = hilad.Session(frame)
    session.label(session.next(), True, tag="vast", note="called them", who="first")
    results = session.results()
    pd.testing.assert_index_equal(results.index, frame.index)
    assert list(results) == COLUMNS
    [found] = pd.concat([frame, results], axis=1).query("verdict.notna()").itertuples()
    assert (found.amount, found.rank, found.probability) == (9e6, 1, 1)
    assert found[-4:] == ("anomaly", "vast", "called them", "first")
    pd.testing.assert_frame_equal(session.results(frame), results)


def test_results_agree_with_an_export(payments, tmp_path):
    session = hilad.Session(payments())
    session.label([7, 30, 2], [True, False, False], note="seen")
    export_rows(session, tmp_path / "all.parquet")
    exported = pd.read_parquet(tmp_path / "all.parquet").rename(columns={"labelled_by": "reviewer"})
    pd.testing.assert_frame_equal(session.results(), exported[COLUMNS])


def test_later_changes_to_either_frame_leave_the_index_alone(payments):
    session = hilad.Session(frame := payments().set_index("ref"))
    frame.index.name = "renamed"
    session.results().index.name = "other"
    assert session.results().index.name == "ref"
    assert_joins(session, frame, session.results())


def test_our_columns_give_way_to_namesakes(payments):
    frame = payments().assign(score=1.5, note="theirs").rename_axis("rank")
    joined = frame.join(hilad.Session(frame).results())
    assert {"hilad_score", "hilad_note", "hilad_rank", "verdict"} < {*joined}


def test_added_frames_follow_and_an_undone_one_goes(payments):
    first, undone, later = (payments(30, at).set_index("ref") for at in (0, 100, 200))
    session = hilad.Session(first)
    session.add(undone)
    session.undo()
    assert session.results().index.equals(first.index)
    for _ in range(2):
        session.add(later, origin="week 2")
    assert session.results().index.equals(first.index.append(later.index))
    assert_joins(session, pd.concat([first, later]), session.results())


def test_frames_with_the_same_labels_are_told_apart(payments):
    session = hilad.Session(payments(30))
    session.add(later := payments(30, 100))
    assert session.results().index.tolist() == [*range(30)] * 2
    assert session.results(later)["row_id"].tolist() == [*range(30, 60)]


@pytest.mark.parametrize("by_another", [False, True])
def test_labels_never_pass_to_the_rows_that_take_an_undone_adds_ids(payments, tmp_path, by_another):
    with hilad.Session(payments(30), path=tmp_path / "s.hilad") as session:
        session.add(payments(10, 100))
        with hilad.Session.open(session.path) as other:
            adder = other if by_another else session
            adder.undo()
            adder.add(payments(10, 200).to_dict("records"))
        with pytest.raises(InputError, match="no pandas index is known for 10 of the 40 rows"):
            session.results()
        assert session.results(by_id=True).index.tolist() == [*range(40)]


def test_a_key_leaves_out_known_and_replaced_records(payments):
    old = payments(30).set_index("ref", drop=False)
    new = pd.concat([old[20:], payments(5, 100).set_index("ref", drop=False)])[::-1].copy()
    new.loc["P-0025", "amount"] = 1.0
    session = hilad.Session(old, key="ref")
    assert session.add(new).known == 9
    assert len(session.results()) == 35
    assert_joins(session, new.combine_first(old), session.results())
    assert_joins(session, new, session.results(new))
    strange = session.results(pd.concat([old[:1], payments(1, 900)]))
    assert strange["row_id"].tolist() == [0, pd.NA]


def test_an_opened_session_finds_a_frames_rows_and_guesses_no_index(payments, tmp_path):
    frame = payments()[5:]
    hilad.Session(frame, path=tmp_path / "s.hilad").close()
    with hilad.Session.open(tmp_path / "s.hilad") as session:
        with pytest.raises(InputError, match=r"does not keep a frame's index; call results\(frame"):
            session.results()
        for some in (frame, frame[::-3].assign(extra=1), frame[frame.columns[::-1]]):
            assert_joins(session, some, session.results(some))
        assert session.results(frame[:0]).shape == (0, len(COLUMNS))
        with pytest.raises(InputError, match="no row like 5 of these 60"):
            session.results(payments())
        with pytest.raises(SettingsError, match="either"):
            session.results(frame, by_id=True)


def test_only_their_order_tells_copies_apart(payments):
    frame = pd.concat([payments(), payments()[:2]], ignore_index=True)
    session = hilad.Session(frame)
    assert session.results(frame)["row_id"].tolist() == [*range(62)]
    with pytest.raises(InputError, match="more than one row like 1 of these 3"):
        session.results(frame[1:4])


def test_arrays_and_files_go_by_id(payments, tmp_path):
    results = hilad.Session(payments()[["amount"]].to_numpy()).results()
    assert (results.index.name, results["rank"].idxmin()) == ("row_id", 7)
    payments().to_csv(tmp_path / "p.csv", index=False)
    hilad.Session(tmp_path / "p.csv", path=tmp_path / "p.hilad").close()
    with hilad.Session.open(tmp_path / "p.hilad") as session:
        assert session.results().index.tolist() == [*range(60)]
        read = pd.read_csv(tmp_path / "p.csv", index_col=False)[::-1]
        assert session.results(read)["row_id"].tolist() == read.index.tolist()


def test_polars_gets_polars_in_its_own_order(payments):
    session = hilad.Session(frame := pl.from_pandas(payments()))
    assert frame.hstack(session.results()).sort("rank")["amount"][0] == 9e6
    assert session.results(frame.reverse())["row_id"].to_list() == [*range(60)][::-1]


@pytest.mark.parametrize("key", [None, "ref"])
def test_a_stream_gives_the_rows_held_and_forgets_other_labels(payments, monkeypatch, key):
    monkeypatch.setattr(indexes, "RECENT_ROWS", 50)
    frame = payments(610).set_index("ref", drop=False)
    session = hilad.Session(window=40, key=key)
    assert session.results().shape == (0, len(COLUMNS) - 1)
    for first in range(0, 610, 25):
        session.add(frame[max(0, first - 3 * bool(key)) : first + 25])
    results = session.results()
    assert results["row_id"].tolist() == session.ids.tolist()
    assert "P-0007" in results.index
    assert_joins(session, frame, results)
    assert len(session._indexes.known()[0]) < 200
    if key:
        assert_joins(session, frame, session.results(frame).dropna(subset="row_id"))
    else:
        with pytest.raises(InputError, match="takes a key"):
            session.results(frame)


def test_a_scan_gives_the_rows_held_by_their_place_in_the_source(payments, tmp_path):
    (frame := payments(1000)).to_parquet(tmp_path / "p.parquet")
    session = hilad.Session(tmp_path / "p.parquet", scan=True, candidates=50)
    results = session.results()
    assert 7 in results.index and len(results) < len(frame)
    assert np.array_equal(results.index, session.ids)
    assert_joins(session, frame, results.assign(row_id=results.index))

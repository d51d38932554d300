import gzip
import io
import json
import tempfile
from itertools import islice, pairwise
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from hilad import Session
from hilad.exchange.export import export_rows
from hilad.exchange.folder import Folder
from hilad.exchange.watch import Watcher
from hilad.io import file_feed
from hilad.review.opening import open_stream, start
from hilad.table import Table


def opened(folder, **settings):
    return open_stream(folder / "s.hilad", settings, {}, window=10_000)


def restart(folder, settle=0.0, **settings):
    """One look at the folder by a watcher that knows only what the session file says."""
    with opened(folder, **settings) as session:
        return list(Watcher(session).look(Folder(folder, settle=settle)))


def taken(folder, column="n"):
    with Session.open(folder / "s.hilad") as session:
        pieces = [table for _, table in session.arrivals()]
    cells = Table.concat(pieces).rows.to_arrow()[column].to_pylist() if pieces else []
    return list(map(str, cells))


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


TEXTS = ["plain", 'two\nlines, "quoted"', "ünï", "x" * 30] * 3
CSV = "n,text\r\n" + "".join(
    '{},"{}"\r\n'.format(n, t.replace('"', '""')) for n, t in enumerate(TEXTS)
)
JSONL = "".join(
    json.dumps({"n": n, "text": t}, ensure_ascii=False) + "\n" for n, t in enumerate(TEXTS)
)


@given(
    st.sampled_from([("t.csv", CSV), ("t.jsonl", JSONL)]), st.sets(st.integers(0, 330), max_size=5)
)
def test_a_file_written_in_any_pieces_gives_each_row_once(file, cuts):
    name, data, edges = file[0], file[1].encode(), [0, *sorted(cuts), None]
    with tempfile.TemporaryDirectory() as place:
        folder, events = Path(place), []
        for begin, end in pairwise(edges):
            append(folder / name, data[begin:end])
            events += restart(folder, settle=60)
        assert (taken(folder, "text"), events) == (TEXTS, [])


@given(st.sets(st.integers(0, 120), max_size=4))
def test_a_writer_that_stalls_anywhere_leaves_each_whole_row_once(cuts):
    cells = [f"{n}2345.5" for n in range(8)]
    data = ("n,text,a\r\n" + "".join(f'7,"x\ny",{cell}\r\n' for cell in cells)).encode()
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        for begin, end in pairwise([0, *sorted(cuts), None]):
            append(folder / "t.csv", data[begin:end])
            restart(folder)
        with opened(folder) as session:
            gone = session.replaced
        assert [cell for row, cell in enumerate(taken(folder, "a")) if row not in gone] == cells


def test_a_large_file_is_taken_in_pieces_with_true_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(file_feed, "BATCH_BYTES", 40)
    (tmp_path / "t.csv").write_bytes(CSV.encode() + b'bad\n12,"open\n13,last\n')
    assert [event["line"] for event in restart(tmp_path)] == [17, 18]
    assert taken(tmp_path) == [*map(str, range(12)), "13"]
    assert restart(tmp_path) == []


def test_a_writer_that_stalls_in_a_line_loses_nothing(tmp_path):
    append(tmp_path / "t.csv", b"n,a,b\n0,1,2\n1,")
    assert [event["text"] for event in restart(tmp_path)] == ["1,"]
    append(tmp_path / "t.csv", b"5,6\n2,7,8")
    restart(tmp_path, settle=60)
    assert taken(tmp_path) == ["0", "1"]
    restart(tmp_path)
    append(tmp_path / "t.csv", b"\n3,1,1\n")
    assert (restart(tmp_path), taken(tmp_path)) == ([], ["0", "1", "2", "3"])


def watched(folder, most=None):
    """The events of a watch with windows of four rows, which dies after `most` of them."""
    with open_stream(folder / "s.hilad", {}, {}, window=4) as session:
        return list(islice(Watcher(session).follow_folder(Folder(folder, settle=0), True), most))


@pytest.mark.parametrize("before", [0, 2, 3])
def test_a_row_cut_in_its_last_cell_gives_way_to_the_whole_one(tmp_path, before):
    append(tmp_path / "t.csv", b"n,text,a\n" + b"0,x,1\n" * before + b'1,"two\nlines",9')
    watched(tmp_path)
    append(tmp_path / "t.csv", b"8")
    events = watched(tmp_path)
    append(tmp_path / "t.csv", b"7.5\n" + b"2,x,1\n" * 5)
    events += watched(tmp_path) + watched(tmp_path)
    assert taken(tmp_path, "a") == ["1"] * before + ["9", "98", "987.5"] + ["1"] * 5
    assert "malformed" not in [event["event"] for event in events]
    assert before not in [row["id"] for event in events for row in event.get("top", ())]
    with Session.open(tmp_path / "s.hilad") as session:
        assert session.replaced.tolist() == [before, before + 1]


@pytest.mark.parametrize("printed", [1, 3])
def test_windows_that_a_killed_watch_had_not_told_of_are_told_on_restart(tmp_path, printed):
    for name in ("killed", "unbroken"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "t.csv").write_text(
            "n,a\n" + "".join(f"{n % 5},{n * n}\n" for n in range(13))
        )
    expected = watched(tmp_path / "unbroken")
    assert [event["event"] for event in expected].count("window") == 3
    assert watched(tmp_path / "killed", printed) == expected[:printed]
    assert watched(tmp_path / "killed") == expected
    assert watched(tmp_path / "killed") == []


def test_a_file_that_is_replaced_by_each_batch_loses_no_row(tmp_path):
    batches = [[n * step % 3 for n in range(30 * step)] for step in (1, 2)]
    for batch in batches:
        (tmp_path / "latest.csv").write_text("n,a\n" + "".join(f"{n},1\n" for n in batch))
        restart(tmp_path)
    assert taken(tmp_path) == [str(n) for batch in batches for n in batch]


@pytest.mark.parametrize("name", ["t.parquet", "t.csv.gz"])
def test_a_packed_file_waits_until_it_is_whole(tmp_path, name):
    parquet.write_table(pa.table({"n": [0, 1], "a": [3, 4]}), buffer := io.BytesIO())
    data = buffer.getvalue() if name == "t.parquet" else gzip.compress(b"n,a\n0,3\n1,4\n")
    for part in (data[:1], data[1:-5]):
        append(tmp_path / name, part)
        assert (restart(tmp_path, settle=60), taken(tmp_path)) == ([], [])
    assert [event["event"] for event in restart(tmp_path)] == ["error"]
    append(tmp_path / name, data[-5:])
    restart(tmp_path, settle=60)
    restart(tmp_path)
    assert taken(tmp_path) == ["0", "1"]


def test_rotated_rewritten_and_draft_files(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("n,a\n0,5\n1,6\n")
    (tmp_path / "next.csv.tmp").write_text("n,a\n9,9\n")
    restart(tmp_path)
    append(log, b"2,7\n")
    log.rename(tmp_path / "log-1.csv")
    log.write_text("n,a\n3,8\n")
    restart(tmp_path)
    assert taken(tmp_path) == ["0", "1", "2", "3"]
    log.write_text("n,a\n4,1\n3,8\n")
    [told] = restart(tmp_path)
    assert "log.csv has 1 row equal to earlier ones; all were taken" in told["text"]
    assert taken(tmp_path) == ["0", "1", "2", "3", "4", "3"]


def lines(numbers):
    return "".join(f"{n},{n * n % 7}\n" for n in numbers)


def test_with_a_key_a_rewritten_file_brings_only_its_news(tmp_path):
    for text in (lines([0, 1]), lines([2, 1, 0]), lines([1, 2]) + "0,99\n"):
        (tmp_path / "t.csv").write_text("n,a\n" + text)
        restart(tmp_path, key=["n"])
    assert taken(tmp_path) == ["0", "1", "2", "0"]
    assert opened(tmp_path).replaced.tolist() == [0]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_log_that_is_copied_truncated_and_packed_gives_each_row_once(tmp_path, restarts):
    log, copy = tmp_path / "log.csv", tmp_path / "log-1.csv"
    watcher, folder = Watcher(opened(tmp_path)), Folder(tmp_path, settle=0)
    steps = [
        lambda: log.write_text("n,a\n" + lines(range(100))),
        lambda: append(log, lines(range(100, 200)).encode()),
        lambda: copy.write_bytes(log.read_bytes()[:333]),  # the copy is under way
        lambda: (append(log, lines([200]).encode()), copy.write_bytes(log.read_bytes())),
        lambda: log.write_text(""),
        lambda: log.write_text("n,a\n" + lines(range(201, 210))),
        lambda: (tmp_path / "log-1.csv.gz").write_bytes(gzip.compress(copy.read_bytes())),
        copy.unlink,
    ]
    for step in steps:
        step()
        events = restart(tmp_path) if restarts else list(watcher.look(folder))
        assert events == []
    assert taken(tmp_path) == list(map(str, range(210)))


def test_daily_files_that_begin_alike_lose_no_row(tmp_path):
    for day in (1, 2, 3):
        append(path := tmp_path / f"{day}.csv", b"n,a\n" + lines(range(25)).encode())
        restart(tmp_path, settle=60)
        append(path, lines(range(100 * day, 100 * day + 5)).encode())
        restart(tmp_path)
    assert len(taken(tmp_path)) == 90


@pytest.mark.parametrize("name", ["found.csv", "found.parquet"])
def test_an_export_into_the_folder_is_not_read(tmp_path, name):
    (tmp_path / "t.csv").write_text("n,a\n" + lines(range(50)))
    restart(tmp_path)
    with opened(tmp_path) as session:
        session.flush()
        export_rows(session, tmp_path / name)
    assert "hilad's own scores" in restart(tmp_path)[0]["text"]
    assert len(taken(tmp_path)) == 50


def test_a_followed_log_keeps_one_cursor(tmp_path):
    append(tmp_path / "t.csv", b"n,a\n")
    for n in range(20):
        append(tmp_path / "t.csv", lines([n]).encode())
        restart(tmp_path, settle=60)
    [receipt] = opened(tmp_path).receipts
    assert receipt.ids == [range(20)]


def test_a_file_that_began_the_session_is_not_read_again(tmp_path):
    (tmp_path / "t.csv").write_text("n,a\n0,5\n1,6\n")
    start(tmp_path / "t.csv", tmp_path / "s.hilad", {}, {})[0].close()
    append(tmp_path / "t.csv", b"2,90\n")
    [window] = [event for event in restart(tmp_path) if event["event"] == "window"]
    assert (window["top"][0]["id"], taken(tmp_path)) == (2, ["0", "1", "2"])


def test_the_file_that_takes_the_events_is_not_read(tmp_path):
    (tmp_path / "out.jsonl").write_text('{"n": 1}\n')
    with opened(tmp_path) as session:
        output = (tmp_path / "out.jsonl").stat()
        list(Watcher(session).follow_folder(Folder(tmp_path, output=output), once=True))
    assert taken(tmp_path) == []

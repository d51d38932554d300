"""What every feed promises, whatever the format; then what a file that grows or moves adds."""

import gzip
import io
import json
import os
import sqlite3
import tempfile
import threading
import zlib
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from hilad.errors import InputError
from hilad.io import (
    Database,
    Delivery,
    FileFeed,
    file_feed,
    formats,
    joined,
    read_lines,
    read_rows,
    supersedes,
)
from hilad.io.content import Content
from hilad.io.databases.feeds import RisingFeed, snapshot
from hilad.table import ReadOptions, arrow

TEXTS = ["plain", 'two\nlines, "quoted"', "ünï", "x" * 30] * 3
RECORDS = [{"n": n, "text": text} for n, text in enumerate(TEXTS)]
CSV = "n,text\r\n" + "".join(
    '{},"{}"\r\n'.format(n, text.replace('"', '""')) for n, text in enumerate(TEXTS)
)
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def as_parquet():
    parquet.write_table(pa.Table.from_pylist(RECORDS), buffer := io.BytesIO(), row_group_size=5)
    return buffer.getvalue()


def as_workbook():
    book = openpyxl.Workbook()
    for row in [("n", "text"), *enumerate(TEXTS)]:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


LINES = {
    "t.csv": CSV.encode(),
    "titled.csv": f"\ufeffClaims\r\n\r\n{CSV}".encode(),
    "cp1252.csv": CSV.encode("cp1252"),
    "utf-16.csv": CSV.encode("utf-16"),
    "t.jsonl": JSONL.encode(),
    "lines.json": JSONL.encode(),
}
PACKED = {
    "t.csv.gz": gzip.compress(CSV.encode()),
    "t.json": json.dumps(RECORDS).encode(),
    "t.parquet": as_parquet(),
    "t.xlsx": as_workbook(),
}
FILES = LINES | PACKED


def options_for(name):
    stem = name.partition(".")[0]
    return ReadOptions(encoding=stem if stem in ("cp1252", "utf-16") else None)


def column(rows, name="text"):
    return arrow.as_text(rows.to_arrow()[name]).to_pylist() if rows else []


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


class Follower:
    """Keeps rows and cursors as a session does. With `restarts`, it keeps no feed."""

    def __init__(self, options=None, restarts=True, name="n"):
        self.options, self.restarts, self.name = options or ReadOptions(), restarts, name
        self.feeds, self.known, self.cells, self.malformed, self.notes = {}, [], [], [], []

    def poll(self, *paths, settled=True):
        for path in paths:
            if self.restarts or path not in self.feeds:
                self.feeds[path] = FileFeed(path, self.options, bad_lines="report")
            feed = self.feeds[path]
            feed.settled = settled
            for rows, malformed, cursor, mends_last in feed.read(feed.resume(self.known)):
                if mends_last:
                    self.cells.pop()
                self.cells += column(rows, self.name)
                self.malformed += malformed
                self.notes += rows.notes if rows is not None else ()
                kept = [old for old in self.known if not supersedes(cursor, old)]
                self.known = [*kept, json.loads(json.dumps(cursor))]
        return self.cells


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(file_feed, "BATCH_BYTES", 40)


@pytest.fixture
def reads(monkeypatch):
    """The sizes of all reads from files."""
    sizes, read = [], Content.read

    def counting(self, start, size):
        sizes.append(len(data := read(self, start, size)))
        return data

    monkeypatch.setattr(Content, "read", counting)
    return sizes


@pytest.mark.parametrize("name", FILES)
def test_reading_from_any_cursor_gives_the_rows_after_it(save, small_batches, name):
    path, options = save(FILES[name], name), options_for(name)
    deliveries = list(FileFeed(path, options).read())
    assert column(joined(deliveries).rows) == column(read_rows(path, options)) == TEXTS
    for at, delivery in enumerate(deliveries):
        cursor, feed = json.loads(json.dumps(delivery.cursor)), FileFeed(path, options)
        assert feed.resume([d.cursor for d in deliveries[:at]] + [cursor]) == cursor
        assert column(joined(feed.read(cursor)).rows) == column(joined(deliveries[at + 1 :]).rows)
        assert all(supersedes(cursor, earlier.cursor) for earlier in deliveries[:at])
        assert not any(supersedes(cursor, later.cursor) for later in deliveries[at + 1 :])


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl", "t.parquet"])
def test_a_large_file_comes_in_batches_that_each_can_be_resumed(tmp_path, monkeypatch, name):
    monkeypatch.setattr(file_feed, "BATCH_BYTES", 2000)
    path, numbers = tmp_path / name, list(map(str, range(2000)))
    if name == "t.parquet":
        parquet.write_table(pa.table({"n": numbers}), path, row_group_size=700)
    else:
        lines = [f'{{"n": {n}}}' if "json" in name else f"{n},x" for n in numbers]
        data = ("n,text\n" * ("csv" in name) + "\n".join(lines)).encode()
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    found, cursor = [], None
    while delivery := next(FileFeed(path).read(cursor), None):
        assert len(delivery.rows) < 500
        found, cursor = found + column(delivery.rows, "n"), delivery.cursor
    assert found == numbers


@pytest.mark.parametrize("name", FILES)
def test_bytes_are_known_under_any_name_and_gzipped(save, reads, name):
    follower = Follower(options_for(name), name="text")
    paths = [save(FILES[name], name), save(FILES[name], f"copy-{name}")]
    if not name.endswith(".gz"):
        paths.append(save(gzip.compress(FILES[name]), f"{name}.gz"))
    assert follower.poll(*paths) == TEXTS
    os.utime(paths[0], (0, 0))
    assert follower.poll(*paths) == TEXTS
    assert [cursor["path"] for cursor in follower.known] == list(map(str, paths[1:] + paths[:1]))
    reads.clear()
    assert (follower.poll(*paths), reads) == (TEXTS, [])


@pytest.mark.parametrize("name", LINES)
@given(cuts=st.sets(st.integers(0, 700), max_size=6), restarts=st.booleans())
def test_a_file_written_in_any_pieces_gives_each_row_once(name, cuts, restarts):
    follower = Follower(options_for(name), restarts, "text")
    with tempfile.TemporaryDirectory() as folder:
        for begin, end in pairwise([0, *sorted(cuts), None]):
            append(Path(folder, name), FILES[name][begin:end])
            try:
                follower.poll(Path(folder, name), settled=False)
            except InputError:
                assert name == "lines.json"  # half a document, for all one knows
    assert (follower.cells, follower.malformed, len(follower.known)) == (TEXTS, [], 1)


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_waits_until_it_is_whole(tmp_path, small_batches, name):
    follower = Follower(name="text")
    append(tmp_path / name, FILES[name][:-5])
    for settled in (False, True):
        with pytest.raises(InputError, match=name):
            follower.poll(tmp_path / name, settled=settled)
    append(tmp_path / name, FILES[name][-5:])
    assert follower.poll(tmp_path / name, settled=False) == follower.poll(tmp_path / name) == TEXTS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", FILES)
def test_a_pipe_has_no_cursor(tmp_path, name):
    os.mkfifo(path := tmp_path / name)
    writer = threading.Thread(target=path.write_bytes, args=[FILES[name]], daemon=True)
    writer.start()
    feed = FileFeed(path, options_for(name))
    whole = joined(feed.read(feed.resume([{"path": "t", "size": 9, "crc": 1, "sheet": None}])))
    assert (column(whole.rows), whole.cursor) == (TEXTS, None)


@pytest.mark.parametrize("name", LINES)
def test_a_stream_gives_the_rows_of_the_file(name):
    chunks = read_lines(io.BytesIO(FILES[name]), options_for(name))
    whole = joined(Delivery(*chunk, None) for chunk in chunks)
    assert (column(whole.rows), whole.rows.sparse) == (TEXTS, "json" in name)


@given(cuts=st.sets(st.integers(0, 150), max_size=5), restarts=st.booleans())
def test_a_writer_that_stalls_anywhere_leaves_each_whole_row_once(cuts, restarts):
    cells = [f"{n}2345.5" for n in range(8)]
    data = ("n,text,a\r\n" + "".join(f'7,"x\ny",{cell}\r\n' for cell in cells)).encode()
    follower = Follower(restarts=restarts, name="a")
    with tempfile.TemporaryDirectory() as folder:
        for begin, end in pairwise([0, *sorted(cuts), None]):
            append(path := Path(folder, "t.csv"), data[begin:end])
            follower.poll(path)
        append(path, b"bad\n")
        assert (follower.poll(path), follower.malformed[-1].number) == (cells, 18)


def test_half_a_line_waits_is_reported_and_is_read_once_finished(save):
    path, follower = save(b"n,a,b\n0,1,2\n1,"), Follower()
    assert (follower.poll(path, settled=False), follower.malformed) == (["0"], [])
    assert (follower.poll(path, path), follower.malformed) == (["0"], [(3, "1,", "2 cells, not 3")])
    append(path, b"5,6\n2,7,8")
    assert follower.poll(path, settled=False) == ["0", "1"]
    assert follower.poll(path) == ["0", "1", "2"]
    append(path, b"\n3,1,1\n")
    assert (follower.poll(path), follower.notes) == (["0", "1", "2", "3"], [])


def test_a_row_cut_in_its_last_cell_is_mended(save):
    path = save(b'n,text,a\n0,x,1\n1,"two\nlines",9')
    feed, found, cursor = FileFeed(path), [], None
    for more in (b"", b"8", b"7.5\n2,x,1", b"\n3,x,2\n"):
        append(path, more)
        [(rows, _, cursor, mends_last)] = feed.read(cursor)
        found.append((column(rows, "a"), mends_last))
    assert found == [(["1", "9"], False), (["98"], True), (["987.5", "1"], True), (["2"], False)]


def test_line_numbers_are_true_in_any_batch(save, small_batches):
    path, follower = save(CSV + "12,x\n" * 200 + 'bad\n13,"open\n14,last\n'), Follower()
    assert follower.poll(path, path)[-2:] == ["12", "14"]
    assert [line.number for line in follower.malformed] == [217, 218]


def test_a_short_row_is_filled_or_reported_at_any_size(save, small_batches):
    path = save("n,a\n" + "1,2\n" * 300 + "7\n" + "1,2\n" * 300)
    filled = joined(FileFeed(path).read()).rows
    assert (len(filled), column(filled, "n")[300]) == (601, "7")
    assert filled.notes == (
        "kept 1 row with too few cells, read as gaps at the end (row 302 of the file)",
    )
    reported = joined(FileFeed(path, bad_lines="report").read())
    assert (len(reported.rows), reported.malformed) == (600, [(302, "7", "1 cell, not 2")])


@pytest.mark.parametrize("label", ["Total", "All"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_total_is_proved_across_batches_and_polls(save, monkeypatch, label, restarts):
    monkeypatch.setattr(file_feed, "BATCH_BYTES", 4000)
    path, follower, numbers = save("city,n\n"), Follower(restarts=restarts), range(1, 3001)
    for part in (numbers[:2500], numbers[2500:]):
        append(path, "".join(f"Oslo,{n}\n" for n in part).encode())
        follower.poll(path, settled=False)
    body = path.read_bytes()
    append(path, f"{label},{sum(numbers)}\n\nExported by the desk\n".encode())
    assert follower.poll(path, settled=False) == follower.poll(path) == list(map(str, numbers))
    assert (len(follower.notes), follower.malformed) == (2, [])
    assert column(read_rows(path), "n") == follower.cells
    path.write_bytes(body + f"Lima,7\n{label},{sum(numbers) + 7}\n".encode())  # exported again
    assert follower.poll(path)[2999:] == ["3000", "7"]


def test_polling_costs_the_new_bytes_only(save, reads):
    path, follower = save("city,n\n" + "Oslo,1\nMean,2\n" * 50_000), Follower(restarts=False)
    for n in range(4):
        reads.clear()
        append(path, f"Mean,{n + 5}\n".encode())
        follower.poll(path, settled=bool(n % 2))
        assert n < 2 or sum(reads) < 60_000
    assert follower.cells[99_999:] == ["2", "5", "6", "7", "8"]


def test_many_cursors_cost_one_pass(save, reads):
    path = save("n,a\n" + "1,2\n" * 50_000)
    known = [{"path": "x", "size": 500 * n, "crc": n, "sheet": None} for n in range(1, 366)]
    assert FileFeed(path).resume(known) is None
    assert sum(reads) < 1.1 * path.stat().st_size


@pytest.mark.parametrize("restarts", [False, True])
def test_rotation_and_copy_truncate_gzip_give_each_row_once(save, restarts):
    log, follower = save("n,a\n0,5\n1,6\n", "log.csv"), Follower(restarts=restarts)
    follower.poll(log)
    append(log, b"2,7\n")
    old = log.rename(log.with_name("log-1.csv"))
    log.write_text("n,a\n3,8\n4,1\n")
    follower.poll(old, log)
    copy = save(log.read_bytes(), "log-2.csv")
    log.write_text("")
    follower.poll(log)
    log.write_text("n,a\n5,8\n6,1\n7,2\n")
    follower.poll(log)
    packed = save(gzip.compress(copy.read_bytes()), "log-2.csv.gz")
    assert follower.poll(old, packed, copy, log) == list("01234567")


@pytest.mark.parametrize("restarts", [False, True])
def test_a_file_that_is_written_anew_is_read_from_the_start(save, restarts):
    follower = Follower(restarts=restarts)
    for text in ("n,a\n0,5\n1,6\n", "n,a\n2,5\n1,6\n3,1\n", "n,a\n4,5\n", "n,a\n0,5\n1,6\n"):
        follower.poll(save(text))
    assert follower.cells == list("012134")


@pytest.mark.parametrize("restarts", [False, True])
def test_a_copy_in_progress_has_no_new_rows(save, restarts):
    data = b"n,a\n" + b"".join(b"%d,1\n" % n for n in range(500))
    follower, copy = Follower(restarts=restarts), save(b"", "copy.csv")
    assert len(follower.poll(save(data))) == 500
    for begin, end in pairwise([0, 3, 41, 1500, 2000, None]):
        append(copy, data[begin:end])
        assert len(follower.poll(copy, settled=begin == 1500)) == 500
    append(copy, b"500,1\n")
    assert follower.poll(copy)[499:] == ["499", "500"]


@pytest.mark.parametrize("settled", [False, True])
def test_files_that_begin_alike_lose_nothing(save, settled):
    orders, follower = "n,a\n" + "".join(f"{n},1\n" for n in range(25)), Follower(restarts=False)
    monday = save(orders, "monday.csv")
    follower.poll(monday, settled=False)
    append(monday, b"25,2\n26,2\n")
    follower.poll(monday)
    tuesday = save(orders, "tuesday.csv")
    assert len(follower.poll(tuesday, settled=settled)) == 27
    append(tuesday, b"27,3\n")
    assert follower.poll(tuesday)[27:] == [*map(str, range(25)), "27"]


def test_the_beginning_of_a_source_that_has_changed_since_is_new(save):
    follower = Follower()
    follower.poll(save("n,a\n0,1\n1,1\n2,1\n", "a.csv"))
    save("n,a\n7,1\n8,1\n9,1\n", "a.csv")
    assert follower.poll(save("n,a\n7,1\n8,1\n", "b.csv")) == list("01278")


def test_each_sheet_is_a_source_of_its_own(tmp_path):
    book = openpyxl.Workbook()
    for name, n in (("May", 5), ("June", 6)):
        sheet = book.create_sheet(name)
        sheet.append(["n", "a"])
        sheet.append([n, 1])
    book.save(path := tmp_path / "t.xlsx")
    follower = Follower()
    for name in ("May", "June", "May"):
        follower.options = ReadOptions(sheet=name)
        follower.poll(path)
    assert follower.cells == ["5", "6"]


def test_a_cursor_of_other_bytes_is_refused(save):
    cursor = joined(FileFeed(save("n,a\n0,1\n")).read()).cursor
    with pytest.raises(InputError, match="changed while it was read"):
        list(FileFeed(save("n,a\n5,1\n6,1\n")).read(cursor))


def test_the_cursors_of_format_1(save):
    fixtures = Path(__file__).parents[1] / "session" / "format-1"
    copy = save((fixtures / "watch.hilad").read_bytes(), "watch.hilad")
    with closing(sqlite3.connect(copy)) as database:
        bodies = database.execute("SELECT body FROM events WHERE kind = 'add'").fetchall()
    origins = [json.loads(body)["origin"] for (body,) in bodies]
    keys = ("path", "size", "crc", "sheet", "cut")
    known = [{key: json.loads(o)[key] for key in keys} for o in origins if o and "crc" in o]
    for name in ("a.csv", "b.csv.gz", "c.csv"):
        feed = FileFeed(save((fixtures / "incoming" / name).read_bytes(), name))
        cursor = feed.resume(known)
        assert cursor["path"] == f"incoming/{name}"
        assert not joined(feed.read(cursor)).rows
    rest = joined(feed.read(feed.resume(known[:-1])))
    assert (len(rest.rows), rest.mends_last) == (21, True)


def test_a_bare_cursor_may_end_in_mid_line(save):
    path = save(b"n,a\n0,1\n1,25\nbad\n")
    old = {"path": str(path), "size": 11, "crc": zlib.crc32(b"n,a\n0,1\n1,2"), "sheet": None}
    rest = joined(FileFeed(path, bad_lines="report").read(old | {"cut": None}))
    assert (column(rest.rows, "a"), rest.mends_last, rest.malformed[0].number) == (["25"], True, 4)
    assert supersedes(rest.cursor, old)


def test_names_and_contents_tell_formats(save):
    names = ["a.CSV", "a.jsonl.gz", "a.pq", "a.xlsx", "a.csv.tmp", "a.hilad", "a.gz"]
    assert list(filter(formats.is_table_name, names)) == names[:4]
    assert formats.is_parquet(save(FILES["t.parquet"], "part-0"))
    assert not formats.is_parquet(save("PAR1\tPAR2\n1\t2\n"))
    assert read_rows(save("PAR1\tPAR2\n1\t2\n")).names == ("PAR1", "PAR2")


# Tables


def numbers(deliveries):
    return sorted(map(int, column(joined(deliveries).rows, "n")))


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_rising_column_brings_each_row_once_from_any_cursor(engine, monkeypatch, key):
    monkeypatch.setattr("hilad.io.databases.connection.BATCH_ROWS", 3)
    engine(f"CREATE TABLE t (n int {key}, at_time numeric)")
    database, known, found, expected = Database(engine.url, "t", by="at_time"), [], [], []
    # Later rows tie with earlier ones, in another spelling too, and have lower keys.
    for times in (
        ["1", "1", "2", "2", "2", "2", "2"],
        ["2.00"],
        [],
        ["2", "2.0", "2.5"],
        ["2.5"] * 4,
    ):
        for value in times:
            expected.append(100 - len(expected) if key else len(expected) // 3)
            engine(f"INSERT INTO t VALUES ({expected[-1]}, {value})")
        feed = RisingFeed(database)
        deliveries = list(feed.read(feed.resume(known)))
        for at, delivery in enumerate(deliveries):
            known.append(cursor := json.loads(json.dumps(delivery.cursor)))
            assert feed.resume(known) is cursor and all(supersedes(cursor, old) for old in known)
            assert numbers(feed.read(cursor)) == numbers(deliveries[at + 1 :])
        found += numbers(deliveries)
        assert sorted(found) == sorted(expected) and not feed.missed(known[-1])


def test_a_table_that_has_only_grown_brings_its_new_rows_and_files_ignore_its_cursor(engine, save):
    database = engine.load("t", pa.Table.from_pylist(RECORDS), "n")
    [first] = snapshot(database).read()
    known = [json.loads(json.dumps(first.cursor))]
    assert column(first.rows) == TEXTS and FileFeed(save(CSV)).resume(known) is None
    engine("INSERT INTO t VALUES (50, 'new')")
    feed = snapshot(database)
    assert numbers(feed.read(feed.resume(known))) == [50]
    engine("UPDATE t SET text = 'other' WHERE n = 0")
    assert snapshot(database).resume(known) is None

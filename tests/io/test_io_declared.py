"""Formats that declare their columns are read by what they declare, however the bytes arrive."""

import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.errors import InputError
from hilad.io import FileFeed, declared, file_feed, joined, read_rows, read_table
from hilad.io.lines import read_lines
from hilad.io.text_dataset import TextDataset
from hilad.table import ReadOptions, Rows

ZEEK = (
    "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n"
    "#fields\tts\thost\tport\tproto\ttook\tlocal\tnote\n"
    "#types\ttime\taddr\tport\tenum\tinterval\tbool\tstring\n"
    '1741078800.250000\t192.0.2.6\t443\ttcp\t1.250\tT\t"open\n'
    "61.500000\t192.0.2.7\t53\tudp\t-\tF\ta\\x09b\\\\ \\xc3\\xa9\\xff\n"
    "1741078802.000000\t-\t53\tudp\t0.5\t-\t(empty)\n"
    "#close\t2025-03-04-10-00-00\n"
    "#separator |\n#unset_field|none\n#fields|ts|port|proto|bytes\n#types|time|port|enum|count\n"
    "1741078803.000000|none|-|700\n"
    "1741078804.000000|22|tcp|900\n"
    "#close|2025-03-04-11-00-00\n"
)
W3C = (
    "#Software: Microsoft Internet Information Services 10.0\r\n#Version: 1.0\r\n"
    + "#Remark: nothing\r\n" * 9
    + "#Fields: date time c-ip cs(User-Agent) sc-status time-taken\r\n\r\n"
    '2025-03-04 09:00:00 192.0.2.1 "a ""b"" c" 200 15\r\n'
    "2025-03-04 09:00:01 192.0.2.2 -  404 - \r\n"
    "#Date: 2025-03-04 10:00:00\r\n"
    "2025-03-04\t10:00:00\t192.0.2.1\tcurl 8\t200\t31\r\n"
    "#Fields: time date sc-status c-ip sc-bytes\r\n"
    "11:00:00 2025-03-04 500 192.0.2.3 512\r\n"
    "11:00:01 2025-03-04 200 192.0.2.3 64\r\n"
)
STATION = (
    '"TOA5","hill","CR300","1","OS1","CPU:x.CR3","1","Ten"\n'
    '"TIMESTAMP","RECORD","AirT","State"\n"TS","RN","degC",""\n"","","Avg","Smp"\n'
)
TOA5 = (
    f'{STATION}"2025-05-20 23:50:00",7,12.240,"on, dry"\n"2025-05-20 24:00:00",8,"NAN","off"\n'
    f'{STATION}"2025-05-21 00:10:00",0,-3,"off"\n'
    '"TOA5","hill"\n"TIMESTAMP","RECORD","AirT","RH"\n"TS","RN","degC","%"\n"","","Avg","Smp"\n'
    '"2025-05-21 00:20:00.5",0,4,61\n"2025-05-21 00:30:00",1,5,62\n'
)
ARFF = (
    "% Pumps, with commas\n"
    * 3
    + "\n@RELATION 'pump checks'\n% flow is in l/s\n@attribute 'flow rate'\tREAL % note\n"
    "@attribute grade{ 2, 1,\n 01, NA}\n@attribute remark string\n"
    "@ATTRIBUTE seen date \"MM/dd/yyyy 'at' HH:mm\"\n\n@data\n"
    "1.250,1,'it\\'s 5 % off, ok',\"01/02/2024 at 08:30\"\n% between\n"
    '? , 01 , "x" , ? % late\n'
    "7 NA y ?\n"
    "{0 3, 2 'a, b', 3 ?}\n"
    "{1 1, 3 '03/04/2024 at 00:00'}, {5}\n"
    "8,2,z,?,{0.5}\n%\n"
)
FILES = {"zeek": ZEEK, "w3c": W3C, "toa5": TOA5, "arff": ARFF}
COLUMNS = {
    "zeek": {
        "ts": ("time", ["2025-03-04 09:00:00.25", "1970-01-01 00:01:01.5"]
               + [f"2025-03-04 09:00:0{second}" for second in (2, 3, 4)]),
        "host": ("category", ["192.0.2.6", "192.0.2.7", None, None, None]),
        "port": ("category", ["443", "53", "53", None, "22"]),
        "proto": ("category", ["tcp", "udp", "udp", "-", "tcp"]),
        "took": ("number", [1.25, None, 0.5, None, None]),
        "local": ("boolean", ["T", "F", None, None, None]),
        "note": ("category", ['"open', "a\tb\\ é\\xff", None, None, None]),
        "bytes": ("number", [None, None, None, 700, 900]),
    },
    "w3c": {
        "date": ("time", ["2025-03-04"] * 5),
        "time": ("time", ["09:00:00", "09:00:01", "10:00:00", "11:00:00", "11:00:01"]),
        "c-ip": ("category", [f"192.0.2.{host}" for host in (1, 2, 1, 3, 3)]),
        "cs(User-Agent)": ("category", ['a "b" c', None, "curl 8", None, None]),
        "sc-status": ("category", ["200", "404", "200", "500", "200"]),
        "time-taken": ("number", [15, None, 31, None, None]),
        "sc-bytes": ("number", [None, None, None, 512, 64]),
    },
    "toa5": {
        "TIMESTAMP": ("time", ["2025-05-20 23:50:00", "2025-05-21"]
                      + [f"2025-05-21 00:{rest}" for rest in ("10:00", "20:00.5", "30:00")]),
        "RECORD": ("id", ["7", "8", "0", "0", "1"]),
        "AirT": ("number", [12.24, None, -3, 4, 5]),
        "State": ("category", ["on, dry", "off", "off", None, None]),
        "RH": ("number", [None, None, None, 61, 62]),
    },
    "arff": {
        "flow rate": ("number", [1.25, None, 7, 3, 0, 8]),
        "grade": ("category", ["1", "01", "NA", "2", "1", "2"]),
        "remark": ("category", ["it's 5 % off, ok", "x", "y", "a, b", None, "z"]),
        "seen": ("time", ["2024-01-02 08:30:00", None, None, None, "2024-03-04", None]),
    },
}  # fmt: skip


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(data):
        path = tmp_path_factory.mktemp("declared") / "data.txt"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return save


def columns(source):
    table = read_table(source)
    rows = [table.row(at) for at in range(len(table))]
    return {c.name: (c.kind, [row[c.name] for row in rows]) for c in table.schema.columns}


class Trickle(io.RawIOBase):
    def __init__(self, data, size):
        self.read1 = lambda _, source=io.BytesIO(data): source.read(size)  # noqa: B008


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "written",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.rstrip().encode("utf-8-sig"),
        lambda text: "\r".join(text.splitlines()).encode(),
    ],
)
def test_names_gaps_and_types_are_the_declared_ones(saved, name, written):
    rows = read_rows(saved(written(FILES[name])))
    assert columns(rows) == columns(Rows.from_bytes(rows.to_bytes())) == COLUMNS[name]
    assert [note[:17] for note in read_table(rows).notes] == ["the fields change"] * (
        name != "arff"
    )


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("size", [1, 50, 10_000])
@pytest.mark.parametrize("packed", [False, True])
def test_a_pipe_gives_the_same_in_any_chunks(name, size, packed):
    data = FILES[name].encode()
    data = gzip.compress(data[:99]) + gzip.compress(data[99:]) if packed else data
    chunks = list(read_lines(Trickle(data, size)))
    assert not any(chunk.malformed for chunk in chunks)
    assert columns(Rows.concat([chunk.rows for chunk in chunks])) == COLUMNS[name]


def test_a_gzipped_pipe_that_is_cut_short_says_so():
    with pytest.raises(InputError, match="cut short"):
        list(read_lines(io.BytesIO(gzip.compress(ZEEK.encode())[:-9])))


@pytest.mark.parametrize("name", FILES)
@given(cuts=st.lists(st.floats(0, 1), max_size=5), restarts=st.booleans())
def test_a_growing_file_gives_the_same_from_any_cursor(saved, name, cuts, restarts):
    data, path = FILES[name].encode(), saved(b"")
    feed, known, deliveries = None, [], []
    for cut in [*sorted(cuts), 1]:
        with path.open("ab") as file:
            file.write(data[file.tell() : int(cut * len(data))])
        feed = FileFeed(path, bad_lines="report") if restarts or not feed else feed
        feed.settled, feed.batch_bytes = False, 150
        deliveries += feed.read(feed.resume(known))
        known = [json.loads(json.dumps(delivery.cursor)) for delivery in deliveries[-1:]]
    whole = joined(deliveries)
    assert not whole.malformed and columns(whole.rows) == COLUMNS[name]


@pytest.mark.parametrize(
    "head",
    [
        "#fields\ta\tb\n",
        "#Fields: a b\n",
        "#Fields: a,b\n",
        "TOA5,s\na,b\nm,m\nAvg,Avg\n",
        "@relation r\n@attribute a string\n@attribute b string\n@data\n",
    ],
)
@given(lines=st.lists(st.tuples(*[st.text("1-\"' ,\t", max_size=3)] * 2), min_size=1, max_size=3))
def test_the_quick_reader_agrees_with_the_slow_one(head, lines):
    mark = "," if "," in head or "@" in head else "\t" if "\t" in head else " "
    data = (head + "".join(f"{mark.join(cells)}\n" for cells in lines)).encode()

    def read():
        chunks = read_lines(io.BytesIO(data))
        return [(rows and rows.to_arrow().to_pylist(), malformed) for rows, malformed in chunks]

    quick = read()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(declared.Declared, "_regular", lambda *_: None)
        assert read() == quick


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#fields\ta\tb\n1\t2\n1\t2\t3\n", "line 3 has 3 cells, not 2"),
        (f'{STATION}"2025-05-20,7,1,on\n', "line 5 has a quote that is not closed"),
        ("@relation r\n@attribute a real\n@data\n{1 5}\n", "line 4 has no sparse row"),
        ("@relation r\n@attribute bag relational\n@data\n1\n", "'bag' has the type 'relational'"),
        ("@relation r\n@attribute a real\n1\n2\n", "header is cut short"),
        ("#Fields: a b\n", "no rows"),
    ],
)
def test_what_breaks_the_format_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text))


def test_a_short_row_is_filled_in_a_file_and_reported_in_a_stream(saved):
    text = "#Fields: a b\n1 2\n3\n4 5\n\0\0\0"
    table = read_table(saved(text))
    assert (len(table), table.row(1)) == (3, {"a": 3, "b": None}) and "row 3 of" in table.notes[0]
    bad = [line for chunk in read_lines(io.BytesIO(text.encode())) for line in chunk.malformed]
    assert bad == [(3, "3", "1 cell, not 2")]


def test_long_comments_and_units_may_be_in_another_encoding(saved):
    comments = "% by José, 1988\n".encode("cp1252") * 6000
    assert columns(saved(comments + ARFF.encode())) == COLUMNS["arff"]
    assert columns(saved(TOA5.replace("degC", "°C").encode("cp1252"))) == COLUMNS["toa5"]


def test_a_title_and_stray_spaces_hide_no_declaration(saved):
    assert (
        columns(saved(ZEEK.replace("string\n", "string \n").replace("note\n", "note \n")))
        == COLUMNS["zeek"]
    )
    edited = "Hill station,,\n\n" + TOA5.replace('",', '", ').replace("\n", "\n  \n")
    assert columns(saved(edited)) == COLUMNS["toa5"]
    assert read_rows(saved(edited)).notes[0] == "skipped 2 rows above the table: 'Hill station'"


def test_options_come_before_declarations(saved):
    assert read_table(saved(ZEEK), ReadOptions(types={"port": "number"})).row(0)["port"] == 443
    plain = read_rows(saved("TOA5,b\n1,2\n3,4\n"), ReadOptions(header_row=1))
    assert (plain.names, len(plain)) == (("TOA5", "b"), 2)


def test_comments_above_plain_csv_declare_nothing(saved):
    assert read_rows(saved("#Date: 2024-01-31\na,b,c\n1,2,3\n4,5,6\n")).names == ("a", "b", "c")


def test_a_later_log_may_lack_some_fields_but_not_most(saved):
    schema = read_table(saved("#Fields: a b c\n1 2 3\n4 5 7\n")).schema
    later = read_table(saved("#Fields: b a\n1 2\n"), schema=schema)
    assert later.row(0) == {"a": 2, "b": 1, "c": None} and "'c'" in later.notes[0]
    with pytest.raises(InputError, match="lack 2 columns"):
        read_table(saved("#Fields: a x y\n1 2 3\n"), schema=schema)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("size", [20, 60, 150])
def test_a_scan_gives_the_same_from_any_cut(saved, monkeypatch, name, size):
    monkeypatch.setattr(file_feed, "BATCH_BYTES", size)
    dataset = TextDataset.from_json(TextDataset.at(saved(FILES[name])).sealed().to_json())
    parts = [rows for _, rows in dataset.batches(lambda _: True)]
    assert columns(Rows.concat(parts)) == COLUMNS[name]

import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.errors import InputError
from hilad.table import ReadOptions, Rows, limits, read_lines


class Trickle:
    """A stream that hands out a few bytes at a time."""

    def __init__(self, data, step):
        self.data, self.step = io.BytesIO(data), step

    def read(self, _):
        return self.data.read(self.step)


def everything(data, step=1 << 20, **options):
    chunks = list(read_lines(Trickle(data, step), ReadOptions(**options)))
    rows = Rows.concat([chunk.rows for chunk in chunks if chunk.rows is not None])
    return rows.to_arrow().to_pydict(), [bad for chunk in chunks for bad in chunk.malformed]


CSV = (
    '\ufeffa;b\r\n1;é\n\n2\n3;"x;\ny"\n4;"open\n5;z\na;b\n6;x;y\n'.encode()
    + b"7;\xff\n"
    + b'8;"q"q\n9;last\n10;"cut'
)


@given(st.integers(1, 80))
def test_csv_goes_on_past_bad_lines_however_the_bytes_arrive(step):
    columns, malformed = everything(CSV, step)
    assert columns == {"a": ["1", "3", "5", "8", "9"], "b": ["é", "x;\ny", "z", "qq", "last"]}
    assert [bad.number for bad in malformed] == [4, 7, 10, 11, 14]
    assert malformed[0] == (4, "2", "1 cell, not 2")


@pytest.mark.parametrize("step", [7, 3000, 1 << 20])
@pytest.mark.parametrize("bad", ["{oops", "[1]", "{}", "{ }", '{"a": 1} {"a": 2}', "null"])
def test_json_lines_go_on_past_bad_lines(step, bad):
    lines = [json.dumps({"a": n, "b": "2024-01-31"}) for n in range(300)]
    columns, malformed = everything("\n".join([*lines[:200], bad, *lines[200:]]).encode(), step)
    assert columns == {"a": list(range(300)), "b": ["2024-01-31"] * 300}
    assert [(line.number, line.text) for line in malformed] == [(201, bad)]


def test_a_json_stream_joined_mid_line():
    columns, malformed = everything(b': 1, "b": 2}\n{"a": 3, "b": 4}\n')
    assert (columns, len(malformed)) == ({"a": [3], "b": [4]}, 1)


def test_a_json_array_is_refused():
    with pytest.raises(InputError, match="one object to a line"):
        everything(b'[\n {"a": 1}\n]\n')


def test_a_key_that_is_left_out_is_a_gap():
    chunks = list(read_lines(Trickle(b'{"a": 1, "b": 2}\n{"a": 3}\n', 17)))
    later = chunks[-1].rows.conform(chunks[0].rows)
    assert later.to_arrow().to_pylist() == [{"a": 3, "b": None}]


def test_rows_come_before_the_stream_ends():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream:
        chunks = read_lines(stream)
        os.write(writing, b'a,b\n1,2\n3,"open\n' + b"5,6\n" * 21 + b"7,")
        assert len(next(chunks).rows) == 22
        os.write(writing, b"8\n")
        os.close(writing)
        assert [len(chunk.rows) for chunk in chunks] == [1]


def test_an_endless_line_is_one_malformed_line():
    columns, [bad] = everything(b"a,b\n" + b"x" * (3 * limits.MAX_CELL_BYTES) + b"\n1,2\n")
    assert (columns, bad.number) == ({"a": ["1"], "b": ["2"]}, 2)
    assert "limit" in bad.reason


@given(st.integers(1, 60))
def test_titles_are_skipped_however_the_bytes_arrive(step):
    titles = b"Report,,,\nExported,2024-04-01,,\n\n"
    data = titles + b"a,b,c,\n" + b"1,2,x,\n" * 8 + b"3,4,y\n5,6,z,,more\n"
    columns, malformed = everything(data, step)
    assert columns == {"a": [*"111111113"], "b": [*"222222224"], "c": [*"xxxxxxxxy"]}
    assert malformed == [(14, "5,6,z,,more", "5 cells, not 3")]


def test_a_total_in_a_stream_is_noted():
    [chunk] = read_lines(io.BytesIO(b"a,b,c\nx,1,2\nTotal,1,2\n"))
    assert "total" in chunk.rows.notes[0]


def test_a_header_that_is_no_text_stops_the_stream():
    with pytest.raises(InputError, match=r"line 2 .*--encoding"):
        everything("Title\né,b\nx,y\nz,w\n".encode("cp1252"))


def test_headers_and_encodings():
    assert everything(b"1.5,2\n3,4\n")[0] == {"x0": ["1.5", "3"], "x1": ["2", "4"]}
    assert everything(b"Title\na,b\n1,2\n", header_row=2)[0] == {"a": ["1"], "b": ["2"]}
    assert everything("é\n1\n".encode("utf-16"), 3, encoding="utf-16")[0] == {"é": ["1"]}
    with pytest.raises(InputError, match="--encoding"):
        everything("é\n1\n".encode("cp1252"))
    assert list(read_lines(io.BytesIO(b""))) == []

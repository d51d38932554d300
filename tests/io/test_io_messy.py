"""However the bytes arrive, they give the same rows and values."""

import gzip
import io
import tempfile
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hilad.io import Delivery, FileFeed, delimited, file_feed, joined, read_lines, read_rows, totals
from hilad.table import Table, apply_schema, infer_schema, read_table


class Pieces(io.RawIOBase):
    def __init__(self, pieces):
        self.pieces = filter(None, pieces)

    def read(self, _):
        return next(self.pieces, b"")


def cells(rows):
    return [list(row.values()) for row in rows.to_arrow().to_pylist()]


def streamed(pieces):
    return (Delivery(*chunk, None) for chunk in read_lines(Pieces(pieces)))


def grown(path, pieces, schema=None, bad_lines="report"):
    feed, deliveries = FileFeed(path, schema=schema, bad_lines=bad_lines), []
    for at, piece in enumerate([*pieces, b""]):
        with path.open("ab") as file:
            file.write(piece)
        feed.settled = at == len(pieces)
        deliveries += feed.read(feed.resume(delivery.cursor for delivery in deliveries[-1:]))
    return deliveries


@settings(max_examples=60)
@given(st.data())
def test_file_stream_growing_file_and_small_batches_agree(messy_tables, data):
    messy = data.draw(messy_tables())
    cuts = data.draw(st.sets(st.integers(0, len(messy.data)), max_size=8))
    pieces = [messy.data[a:b] for a, b in pairwise([0, *sorted(cuts), None])]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "whole.csv")).write_bytes(messy.data)
        (packed := Path(folder, "whole.csv.gz")).write_bytes(gzip.compress(messy.data))
        rows = read_rows(path)
        assert (list(rows.names), cells(rows)) == (messy.names, messy.cells)
        schema = infer_schema(rows.slice(0, 3))
        expected = apply_schema(schema, rows)
        ways = [
            list(streamed(pieces)),
            grown(Path(folder, "growing.csv"), pieces, schema),
        ]
        with (
            patch.multiple(file_feed, BATCH_BYTES=data.draw(st.integers(1, 90))),
            patch.multiple("hilad.io.lines", HEAD_ROWS=3),
        ):
            ways += [list(FileFeed(file, schema=schema).read()) for file in (path, packed)]
    for deliveries in ways:
        whole = joined(deliveries)
        assert (cells(whole.rows), whole.malformed) == (messy.cells, [])
        table = Table.concat([apply_schema(schema, d.rows) for d in deliveries if d.rows])
        np.testing.assert_array_equal(table.block, expected.block)
        assert table.categories("text")[1] == expected.categories("text")[1]


BROKEN_LINES = st.text('1a ,,,""\n\r\ufeff', max_size=9) | st.sampled_from(
    ["1,2,3", "Total,10,14", "Exported by the desk", "a,b,c", "", '"', '4,"x\ny",5']
)


@settings(max_examples=150)
@given(st.lists(BROKEN_LINES, max_size=12), st.data())
def test_broken_lines_read_alike_in_any_batches_and_by_either_parser(lines, data):
    content = "\n".join(["a,b,c", *["x,1,2", "y,4,5"] * 2, *lines]).encode()
    cuts = data.draw(st.sets(st.integers(30, len(content) + 30), max_size=4))
    pieces = [content[a:b] for a, b in pairwise([0, *sorted(cuts), None])]

    def outcome(deliveries):
        whole = joined(deliveries)
        return cells(whole.rows), whole.malformed

    with (
        tempfile.TemporaryDirectory() as folder,
        patch.multiple("hilad.io.lines", HEAD_ROWS=4),
        patch.multiple(totals, _RECENT_ROWS=2),
    ):
        (path := Path(folder, "whole.csv")).write_bytes(content)
        expected = outcome(FileFeed(path, bad_lines="report").read())
        assert outcome(grown(Path(folder, "growing.csv"), pieces)) == expected
        with patch.object(delimited.Delimited, "_regular", return_value=None):
            assert outcome(FileFeed(path, bad_lines="report").read()) == expected
        with patch.multiple(file_feed, BATCH_BYTES=data.draw(st.integers(1, 30))):
            assert outcome(FileFeed(path, bad_lines="report").read()) == expected
    assert outcome(streamed([content])) == outcome(streamed(pieces))


def test_a_sentence_that_begins_with_total_is_no_total(tmp_path):
    lines = ["message,n", "see you,1", "Total waste of a day if you ask me,2", "Total North,3"]
    (path := tmp_path / "messages.csv").write_text("\n".join([*lines, "on my way,4", "ok,7"]))
    [note] = read_table(path).notes
    assert note.startswith("kept 1 row that may be a total")

import io
import tempfile
from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from hilad import Session
from hilad.exchange.adding import add_file
from hilad.exchange.folder import Folder
from hilad.exchange.watch import Watcher
from hilad.table import Table

TYPES = {"n": "number", "amount": "number", "day": "time", "text": "text"}


class Trickle(io.RawIOBase):
    def __init__(self, parts):
        self._parts = iter(filter(None, parts))

    def read(self, size=-1):
        return next(self._parts, b"")


def values(tables):
    table = Table.concat(list(tables))
    return [table.row(at) for at in range(len(table))], table.rows.to_arrow().to_pylist()


def stored(path):
    with Session.open(path) as session:
        return values(table for _, table in session.arrivals())


@given(st.data())
def test_file_stream_folder_add_and_score_give_the_same_rows_and_values(messy_tables, data):
    messy = data.draw(messy_tables(min_rows=8))
    cuts = sorted(data.draw(st.sets(st.integers(0, len(messy.data)), max_size=6)))
    parts = [messy.data[start:stop] for start, stop in pairwise([0, *cuts, None])]
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        (file := folder / "whole.csv").write_bytes(messy.data)
        # The spellings are told: a stream must settle them before it has seen what the file shows.
        options = {"types": TYPES, "decimal": ".", "date_order": "dmy", "method": "unsupervised"}
        whole = Session(file, **options)
        expected = values([whole.table])
        assert [list(row.values()) for row in expected[1]] == messy.cells

        assert values(batch.table for batch in whole.model().batches(file)) == expected

        with Session(window=3, path=folder / "piped.hilad", **options) as session:
            list(Watcher(session).follow(Trickle(parts)))
        assert stored(folder / "piped.hilad") == expected

        (incoming := folder / "incoming").mkdir()
        Session(window=3, path=folder / "watched.hilad", **options).close()
        for part, settle in [*((part, 60) for part in parts), (b"", 0)]:
            with (incoming / "log.csv").open("ab") as log:
                log.write(part)
            with Session.open(folder / "watched.hilad") as session:
                list(Watcher(session).look(Folder(incoming, settle=settle)))
        assert stored(folder / "watched.hilad") == expected

        first = {name: [cells[at] for cells in messy.cells[:3]] for at, name in enumerate(TYPES)}
        with Session(first, path=folder / "added.hilad", **options) as session:
            add_file(session, file, everything=False)
        assert stored(folder / "added.hilad") == expected

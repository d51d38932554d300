"""Arrow cells that break Arrow's own rules, as some writers make them."""

import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from hilad import Session
from hilad.errors import InputError
from hilad.io import read_rows
from hilad.table import Rows, read_table

LATIN = pa.array([b"K\xf6ln", None]).view(pa.string())
INVALID = {
    "time": (pa.array([86_400 * 10**6, None]).view(pa.time64("us")), "00:00:00"),
    "time32": (pa.array([86_400_000, None], pa.int32()).view(pa.time32("ms")), "00:00:00"),
    "date": (pa.array([90_000_000, None]).view(pa.date64()), "1970-01-02 01:00:00"),
    "text": (LATIN, r"K\xf6ln"),
    "large text": (LATIN.cast(pa.large_string()), r"K\xf6ln"),
    "levels": (LATIN.dictionary_encode(), r"K\xf6ln"),
}


@pytest.mark.parametrize("kind", INVALID)
def test_invalid_cells_are_mended_before_they_are_stored(tmp_path, shown, kind):
    cells, value = INVALID[kind]
    sources = [pa.table({"a": cells}), {"a": cells}]
    if kind != "date":  # Arrow would write whole days
        parquet.write_table(sources[0], tmp_path / "t.parquet")
        sources.append(tmp_path / "t.parquet")
    for source in sources:
        rows = read_rows(source)
        rows.to_arrow().validate(full=True)
        assert shown(read_table(Rows.from_bytes(rows.to_bytes()))) == {"a": [value, None]}


def test_invalid_text_in_a_list_is_refused():
    with pytest.raises(InputError, match="cannot read the table"):
        read_rows(pa.table({"a": pa.ListArray.from_arrays([0, 2], LATIN)}))


def test_a_session_that_stored_invalid_cells_opens(tmp_path):
    fixture = Path(__file__).parents[1] / "session" / "format-1" / "invalid-cells.hilad"
    with Session.open(shutil.copy(fixture, tmp_path)) as session:
        assert len(session.labels) == 1
        session.table.rows.to_arrow().validate(full=True)

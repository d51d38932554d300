import csv
import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st

from hilad.table import ReadOptions, read_table

os.environ["HILAD_WARM_UP"] = "0"  # the tests use both cores, and its own turn it on
settings.register_profile("hilad", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("hilad")


@pytest.fixture(scope="session")
def data_dir():
    """A folder of public data sets with paper/, extra/ and check/ in it."""
    folder = os.environ.get("HILAD_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set HILAD_TEST_DATA to run the tests on public data sets")
    return Path(folder)


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Read a file with this content."""
    return lambda content, name="table.csv", **options: read_table(
        save(content, name), ReadOptions(**options)
    )


@pytest.fixture
def shown():
    """A table's values as the analyst sees them, by column."""

    def shown(table):
        rows = [table.row(position) for position in range(len(table))]
        return {name: [row[name] for row in rows] for name in table.schema.names}

    return shown


class MessyTable(NamedTuple):
    """A CSV file's bytes, and the cells that a reader should find in them."""

    data: bytes
    names: list[str]
    cells: list[list[str]]


# The first two rows are plain, and the third shows the decimal mark and the date order. So any
# first window of three rows or more gives the same kinds to `n`, `amount` and `day`.
MESSY_START = [["1.5", "2024-01-31", "red"], ["2.25", "2024-02-01", "blue"]]
MESSY_AMOUNTS = ["1,234", "1.234", "1,234.5", "-7", " 3 ", "(12.50)", "1e3", "−4", "", "n/a", "?"]
MESSY_DAYS = ["03/11/2024", "13/03/2024", "2024-03-11", "2024-03-11T08", "3 Nov 2024", "", "NA"]
MESSY_TEXTS = st.text("a1 ,;\t\"'=\n\ré€\u2028", max_size=7) | st.sampled_from(
    ["=1+1", "'=1", "it's", 'say "hi"', "two\nlines", "a\n1,2,3,4\nb", "Ko\u0308ln", "Total"]
)


@st.composite
def _messy_tables(draw, min_rows=3, max_rows=25):
    later = st.tuples(st.sampled_from(MESSY_AMOUNTS), st.sampled_from(MESSY_DAYS), MESSY_TEXTS)
    rows = [*MESSY_START, ["1,234.5", "31/01/2024", "red"]]
    rows += draw(st.lists(later, min_size=min_rows - 3, max_size=max_rows - 3))
    names, cells = ["n", "amount", "day", "text"], [[f"{n}.5", *row] for n, row in enumerate(rows)]
    text, end = io.StringIO(newline=""), draw(st.sampled_from(["\n", "\r\n"]))
    delimiter = draw(st.sampled_from(",;\t"))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    for row in [names, *cells]:
        guarded = "'" * row[-1].lstrip("'").lstrip().startswith("=") + row[-1]
        if row[-1].lstrip("'")[:1] in ("\t", "\r") and guarded == row[-1]:
            guarded = f"'{guarded}"
        line = io.StringIO(newline="")
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow([*row[:-1], guarded])
        text.write(line.getvalue().removesuffix("\r\n") + end)
    content = draw(st.sampled_from(["", "\ufeff"])) + text.getvalue()
    return MessyTable(content.removesuffix(draw(st.sampled_from(["", end]))).encode(), names, cells)


@pytest.fixture(scope="session")
def messy_tables():
    """A strategy's maker, as in `data.draw(messy_tables(min_rows=8))`. Gives a `MessyTable`."""
    return _messy_tables


@pytest.fixture(scope="module")
def address():
    """Of a real Dask scheduler with worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=50,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as local:
        yield local.scheduler_address


@pytest.fixture(scope="session")
def postgres():
    """The URL of a real PostgreSQL server, which listens only on a socket in a private folder."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), shutil.which("pg_ctl")]
    if not (control := next(filter(None, found), None)):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("install PostgreSQL, as with apt-get install postgresql, to run the tests on it")
    # A socket's path has a short limit, and the server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="hilad-pg-") as folder:
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def run(*arguments):
            command = [control, "-D", f"{folder}/data", "--silent", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder)

        run("initdb", "-o", "--username=hilad --auth=trust --encoding=UTF8 --no-locale --no-sync")
        settings = f"-c listen_addresses='' -c unix_socket_directories='{folder}' -c fsync=off"
        run("start", "--wait", "--log", f"{folder}/log", "-o", settings)
        try:
            yield f"postgresql://hilad@/postgres?host={folder}"
        finally:
            run("stop", "--wait", "--mode", "immediate")

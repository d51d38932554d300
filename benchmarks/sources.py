"""Databases and large text. It needs 5 GB in the temporary folder, and a PostgreSQL server.

HILAD_BENCH_POSTGRES is the URL of a database in which a table may be made and dropped. That every
source asks the same rows, and what each failure says, is exact and so is in the tests.
"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Bench, planted, review
from benchmarks.scale import LABELS
from hilad import Session
from hilad.io import Database
from hilad.io.databases.writing import write_new_table

CSV_BYTES = 4 * 10**9
PART_ROWS = 250_000


def named(x: np.ndarray) -> pa.Table:
    return pa.table({f"c{number}": column for number, column in enumerate(x.T)})


def postgres(bench: Bench, folder: Path, url: str) -> None:
    """All of `hilad start`, from Python's own start-up to the file, against the one call."""
    import pandas
    import psycopg

    table = f"hilad_bench_{uuid.uuid4().hex}"

    def start() -> None:
        path = folder / f"{uuid.uuid4().hex}.hilad"
        line = [sys.executable, "-m", "hilad", "start", url, "--table", table, "--session", path]
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
        path.unlink()

    def read_sql() -> None:
        with psycopg.connect(url) as connection, warnings.catch_warnings(action="ignore"):
            pandas.read_sql(f"SELECT * FROM {table}", connection)  # it warns without SQLAlchemy

    write_new_table([named(bench.million[0])], Database(url, table))
    with psycopg.connect(url, autocommit=True) as connection:
        try:
            connection.execute(f"VACUUM ANALYZE {table}")
            ours, peer = bench.time(start, 3), bench.time(read_sql, 3)
        finally:
            connection.execute(f"DROP TABLE {table}")
    bench.compare("start on 1,000,000 x 20 in PostgreSQL, against read_sql", ours, peer, 2)


def large_csv(bench: Bench, folder: Path, size: int = CSV_BYTES) -> None:
    path, truths = folder / "large.csv", []
    with path.open("wb") as file:
        while file.tell() < size:
            x, truth = planted(PART_ROWS, 20, seed=len(truths))
            csv.write_csv(named(x), file, csv.WriteOptions(include_header=not truths))
            truths.append(truth)
    np.save(path.with_suffix(".npy"), np.concatenate(truths))
    what = f"a CSV of {path.stat().st_size / 1e9:.2f} GB, {PART_ROWS * len(truths):,} x 20"
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    peak = bench.peak_megabytes([sys.executable, "-m", "benchmarks.sources", path])
    bench.show(f"{what}, {LABELS} labels, peak", peak, "MB", "under 2000")
    bench.show("  all of that", time.perf_counter() - start)
    bench.show("  the same in CPU time", sum(os.times()[2:4]) - cpu)
    with Session.open(path.with_suffix(".hilad")) as session:
        bench.show("  anomalies found", sum(verdict.anomaly for verdict in session.labels), "")


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if url := os.environ.get("HILAD_BENCH_POSTGRES"):
            postgres(bench, Path(folder), url)
        else:
            print("set HILAD_BENCH_POSTGRES to a database's URL to time PostgreSQL")
        large_csv(bench, Path(folder))


if __name__ == "__main__":
    text = Path(sys.argv[1])
    with Session(text, path=text.with_suffix(".hilad")) as scan:
        review(scan, np.load(text.with_suffix(".npy")), LABELS)

"""Reading and writing tables, beside Arrow's and DuckDB's own readers."""

import io
import json
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import csv

from hilad.compute import thread_count
from hilad.io import FileFeed, joined
from hilad.table import Table, read_lines, read_table, write_table

STREAM_ROWS = 200_000


def run(bench):
    pa.set_cpu_count(thread_count())
    arrays(bench)
    with tempfile.TemporaryDirectory() as folder:
        files(bench, Path(folder))
        feeds(bench, Path(folder))
    streams(bench)


def arrays(bench):
    rng = np.random.default_rng(0)
    for shape in ((286_048, 54), (4096, 10), (1, 10)):
        x = rng.standard_normal(shape)
        seconds = bench.time(lambda x=x: read_table(x), 21)
        bench.show(f"Array of {shape[0]:,} x {shape[1]} to a table", seconds * 1e3, "ms")
    window, half = read_table(rng.standard_normal((4096, 10))), np.arange(0, 8192, 2)
    seconds = bench.time(lambda: Table.concat([window, window]).take(half), 21)
    bench.show("Join two windows of 4,096 x 10 and keep half", seconds * 1e3, "ms")
    million = read_table(bench.million[0])
    bench.show(
        "Copies of a row in 1,000,000 x 20", bench.time(lambda: million.copies(5)) * 1e3, "ms"
    )


def files(bench, folder):
    wide = np.random.default_rng(0).standard_normal((5000, 1000))
    database = duckdb.connect(config={"threads": thread_count()})
    for name, x in (("1,000,000 x 20", bench.million[0]), ("5,000 x 1,000", wide)):
        data, path = read_table(x.round(5)).to_arrow(), folder / "table.csv"
        bench.show(f"Write CSV of {name}", bench.time(lambda d=data, p=path: write_table(d, p), 1))
        readers = {
            "hilad": lambda path=path: read_table(path),
            "Arrow": lambda path=path: csv.read_csv(path),
            "DuckDB": lambda path=path: database.read_csv(str(path)).fetchnumpy(),
        }
        for reader, job in readers.items():
            bench.show(f"Read CSV of {name}: {reader}", bench.time(job, 3))
        code = "import sys, hilad.table; hilad.table.read_table(sys.argv[1])"
        peak = bench.peak_megabytes([sys.executable, "-c", code, path])
        bench.show(
            f"Peak memory reading that file of {path.stat().st_size / 1e6:.0f} MB", peak, "MB"
        )
        with path.open("a") as file:
            file.write("\nExported by the claims desk\n")
        bench.show(f"Read CSV of {name} with a footer: hilad", bench.time(readers["hilad"], 3))


def feeds(bench, folder):
    rows = bench.million[0][:, :10].round(5)
    paths = [folder / f"day-{day}.csv" for day in range(365)]
    for path, part in zip(paths, np.array_split(rows, len(paths)), strict=True):
        write_table(read_table(part).to_arrow(), path)
    known = [joined(FileFeed(path).read()).cursor for path in paths]

    def restart():
        for feed in map(FileFeed, paths):
            list(feed.read(feed.resume(known)))

    bench.show("Know 365 files again after a restart", bench.time(restart, 3) * 1e3, "ms")
    write_table(read_table(rows).to_arrow(), log := folder / "log.csv")
    feed = FileFeed(log, bad_lines="report")
    known.append(joined(feed.read()).cursor)

    def poll():
        with log.open("a") as file:
            file.write(",".join("1" * 10) + "\n")
        known[-1] = joined(feed.read(feed.resume(known))).cursor

    bench.show("Take a new line from a file of 1,000,000", bench.time(poll, 21) * 1e3, "ms")


def streams(bench):
    rows = bench.million[0][:STREAM_ROWS, :10].round(5).tolist()
    names = [f"x{position}" for position in range(10)]
    texts = {
        "CSV": "\n".join(",".join(map(str, row)) for row in [names, *rows]),
        "JSON Lines": "\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows),
    }
    for name, text in texts.items():
        data = text.encode()
        seconds = bench.time(lambda data=data: list(read_lines(io.BytesIO(data))), 3)
        bench.show(
            f"Stream {name}, 10 columns: thousand rows a second", len(rows) / seconds / 1e3, ""
        )

"""Commands after a long history, beside a session that got the same rows and labels at once."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import Bench, planted
from hilad import Session
from hilad.exchange.adding import add_file
from hilad.table import write_table

COLUMNS = 10
MOST_SLOWER = 1.5
COMMANDS = (
    "label s.hilad {row} nominal",
    "undo s.hilad",
    "status s.hilad",
    "next s.hilad",
    "add s.hilad later.csv",
    "export s.hilad out.parquet",
)


def _table(rows: int, seed: int) -> pa.Table:
    return pa.table({f"x{i}": x for i, x in enumerate(planted(rows, COLUMNS, seed)[0].T.round(4))})


def _daily_files(folder: Path) -> None:
    days = [_table(2000, day) for day in range(365)]
    for day, table in enumerate(days):
        write_table(table, folder / f"{day}.csv")
    write_table(pa.concat_tables(days), folder / "all.csv")
    Session(folder / "all.csv", path=folder / "short.hilad").close()
    with Session(folder / "0.csv", path=folder / "long.hilad") as session:
        for day in range(1, len(days)):
            add_file(session, folder / f"{day}.csv", everything=True)


def _windows(folder: Path) -> None:
    Session(_table(1024, 0), window=1024, path=folder / "short.hilad").close()
    with Session(window=1024, path=folder / "long.hilad") as session:
        for window in range(2000):
            session.add(_table(1024, window))


def _undos(folder: Path) -> None:
    table, verdicts = _table(20_000, 0), planted(20_000, COLUMNS)[1][:5000].tolist()
    Session(table, path=folder / "short.hilad", labels=dict(enumerate(verdicts))).close()
    with Session(table, path=folder / "long.hilad") as session:
        for row, verdict in enumerate(verdicts):
            if row % 20 == 0:
                session.undo(session.label(row, not verdict))
            session.label(row, verdict)


def _one_by_one(window: int | None) -> Callable[[Path], None]:
    def make(folder: Path) -> None:
        table = _table(10_000, 0)
        Session(table, window=window, path=folder / "short.hilad").close()
        with Session(table[:100], window=window, path=folder / "long.hilad") as session:
            for row in range(100, len(table)):
                session.add(table[row : row + 1])

    return make


HISTORIES = {
    "365 daily files of 2,000 rows": _daily_files,
    "2,000 windows of 1,024 rows": _windows,
    "5,000 labels and 250 undos": _undos,
    "10,000 rows one by one, batch": _one_by_one(None),
    "10,000 rows one by one, stream": _one_by_one(1024),
}


def _seconds(folder: Path, name: str, command: str, row: int) -> float:
    shutil.copy(folder / f"{name}.hilad", folder / "s.hilad")
    with (folder / "s.hilad").open("rb") as file:
        os.fsync(file.fileno())  # or the command would wait for the copy
    line, start = (
        [sys.executable, "-m", "hilad", *command.format(row=row).split()],
        time.perf_counter(),
    )
    subprocess.run(line, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def run(bench: Bench, repeats: int = 3) -> None:
    for history, make in HISTORIES.items():
        with tempfile.TemporaryDirectory() as place:
            make(folder := Path(place))
            write_table(_table(2000, 9999), folder / "later.csv")
            rows = {}
            for name in ("long", "short"):
                with Session.open(folder / f"{name}.hilad") as session:
                    session.label(session.next(), False)
                    [rows[name]] = session.next()
            sizes = [(folder / f"{name}.hilad").stat().st_size for name in ("long", "short")]
            bench.show(f"{history}: size of the file", sizes[0] / sizes[1], "x")
            for command in COMMANDS:
                long, short = np.median(
                    [[_seconds(folder, n, command, rows[n]) for n in rows] for _ in range(repeats)],
                    axis=0,
                )
                verdict = "met" if long <= MOST_SLOWER * short else "MISSED"
                what = f"{history}: {command.split()[0]} ({long:.2f} s)"
                bench.show(what, long / short, "x", f"at most {MOST_SLOWER}x, {verdict}")

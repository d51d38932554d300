"""Each command's wall time, start-up included, on small, large, wide, text and event tables."""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import Bench, planted_table
from benchmarks.payments import Payments
from hilad import Session
from hilad.compute import Bools
from hilad.evaluation.demo import demo_table
from hilad.table import write_table

LABELS = 100
HELD_BACK = 0.1  # the share of rows that `add` and `score` get as a later file


def _demo() -> tuple[pa.Table, Bools]:
    demo = demo_table()
    return demo.table, demo.truth


def _texts(rows: int) -> tuple[pa.Table, Bools]:
    """Four numbers, an id, categories of 5 to 50,000 levels, and a note of 30 words."""
    (table, truth), rng = planted_table(rows, 4), np.random.default_rng(0)
    words = np.array([f"word{n}" for n in range(50_000)])
    texts = {"ticket_id": [f"T-{row}" for row in range(rows)]}
    for levels in (5, 50, 500, 5000, 50_000):
        texts[f"one_of_{levels}"] = words[rng.integers(levels, size=rows)].tolist()
    texts["note"] = list(map(" ".join, words[rng.integers(2000, size=(rows, 30))].tolist()))
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | texts), truth


def _payments(rows: int) -> tuple[pa.Table, Bools]:
    payments = Payments(rows // 75, rows, seed=0)
    payments.takeovers(300)
    payments.bursts(300)
    return payments.table()


TABLES: dict[str, Callable[[], tuple[pa.Table, Bools]]] = {
    "small (5,000 x 18)": _demo,
    "large (1,000,000 x 20)": partial(planted_table, 1_000_000, 20),
    "wide (10,000 x 1,000)": partial(planted_table, 10_000, 1000),
    "text (200,000 x 11)": partial(_texts, 200_000),
    "events (200,000 x 5)": partial(_payments, 200_000),
}
COMMANDS = (
    "start first.csv --session new.hilad",
    "next s.hilad",
    "next s.hilad --where '{number} > 3'",
    "explain s.hilad 1",
    "label s.hilad 1 nominal",
    "status s.hilad",
    "audit s.hilad",
    "rules s.hilad",
    "rules s.hilad --dialect postgres",
    "report s.hilad out.html",
    "score s.hilad later.csv --top 20",
    "export s.hilad out.csv",
    "export s.hilad out.parquet",
    "export s.hilad out.model",
    "score reviewed.model later.csv --min-probability 0.5",
    "import s.hilad labels.csv",
    "add s.hilad later.csv",
    "watch --window 4096",
)


def _prepare(folder: Path, table: pa.Table, truth: Bools) -> None:
    first = round(len(table) * (1 - HELD_BACK))
    write_table(table.slice(0, first), folder / "first.csv")
    write_table(table.slice(first), folder / "later.csv")
    write_table(pa.table({"row_id": range(1000), "label": truth[:1000]}), folder / "labels.csv")
    _seconds(folder, "start first.csv --session reviewed.hilad")
    with Session.open(folder / "reviewed.hilad") as session:
        for _ in range(LABELS):
            [row] = session.next()
            session.label(row, bool(truth[row]))
        session.model().save(folder / "reviewed.model")
        session.explain(row), session.rules()  # so that no command compiles a kernel


def _seconds(folder: Path, command: str) -> float:
    with (folder / "later.csv").open("rb") as rows:
        line, start = [sys.executable, "-m", "hilad", *shlex.split(command)], time.perf_counter()
        subprocess.run(line, cwd=folder, check=True, stdin=rows, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def _afresh(folder: Path, command: str) -> float:
    (folder / "new.hilad").unlink(missing_ok=True)
    shutil.copy(folder / "reviewed.hilad", folder / "s.hilad")
    return _seconds(folder, command)


def run(bench: Bench) -> None:
    for name, make in TABLES.items():
        table, truth = make()
        number = "amount" if "amount" in table.column_names else table.column_names[0]
        with tempfile.TemporaryDirectory() as place:
            _prepare(folder := Path(place), table, truth)
            for command in (each.format(number=number) for each in COMMANDS):
                bench.show(f"{name}: {command}", _afresh(folder, command))

"""Kill hilad at random moments of each job that writes, and count what is lost or half done."""

import multiprocessing
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.harness import Bench, planted
from hilad import Session
from hilad.exchange.adding import add_file
from hilad.exchange.folder import Folder
from hilad.exchange.labels import LabelColumns
from hilad.exchange.watch import Watcher
from hilad.review.opening import open_stream, start
from hilad.table import Table, write_table

KILLS = 40  # for each job
FILES, ROWS = 10, 2000
FORMAT_1 = Path(__file__).parents[1] / "tests" / "session" / "format-1" / "batch.hilad"


class Job(NamedTuple):
    """`work` yields after each step that it acknowledges, and `is_whole` is given their number."""

    prepare: Callable[[Path, Path], object]
    work: Callable[[Path, Path], Iterator[object]]
    is_whole: Callable[[Path, Path, int], bool]


def _write_files(data: Path) -> None:
    for file in range(FILES):
        x, truth = planted(ROWS, 3, file)
        columns = {"id": [f"r{file * ROWS + row}" for row in range(ROWS)], "known": truth}
        write_table(pa.table(columns | dict(zip("abc", x.T, strict=True))), data / f"{file}.csv")


def _files_taken(path: Path) -> float:
    """NaN unless the session has the first rows of the files, each once."""
    with Session.open(path) as session:
        ids = Table.concat([table for _, table in session.arrivals()]).to_arrow()["id"].to_pylist()
    return len(ids) / ROWS if ids == [f"r{row}" for row in range(len(ids))] else np.nan


def _begin(window: int | None) -> Callable[[Path, Path], object]:
    return lambda data, path: Session(data / "0.csv", path=path, window=window).close()


def _start(data: Path, path: Path) -> Iterator[object]:
    yield start(data / "0.csv", path, {}, {}, LabelColumns(label_column="known"))[0].close()


def _is_started(data: Path, path: Path, acknowledged: int) -> bool:
    if not (acknowledged or path.exists()):
        list(_start(data, path))
    with Session.open(path) as session:
        return len(session.labels) == ROWS and list(path.parent.iterdir()) == [path]


def _add(data: Path, path: Path) -> Iterator[object]:
    with Session.open(path) as session:
        yield from (add_file(session, data / f"{file}.csv").ids for file in range(1, FILES))


def _is_added(data: Path, path: Path, acknowledged: int) -> bool:
    taken = _files_taken(path) - 1
    list(_add(data, path))
    return taken - acknowledged in (0, 1) and _files_taken(path) == FILES


def _watch(data: Path, path: Path) -> Iterator[object]:
    with open_stream(path, {}, {}, ROWS) as session:
        events = Watcher(session).follow_folder(Folder(data, settle=0), once=True)
        yield from (event["window"] for event in events if event["event"] == "window")


def _is_watched(data: Path, path: Path, acknowledged: int) -> bool:
    taken, rest = _files_taken(path) - 1, list(_watch(data, path))
    told = {*range(1, acknowledged + 1), *rest}
    return taken >= acknowledged and told == {*range(1, FILES)} and _files_taken(path) == FILES


def _label(rows: range) -> Callable[[Path, Path], Iterator[object]]:
    def work(data: Path, path: Path) -> Iterator[object]:
        with Session.open(path) as session:
            yield from (session.label(row, row % 3 == 0) for row in rows)

    return work


def _is_labelled(rows: range, before: int) -> Callable[[Path, Path, int], bool]:
    def is_whole(data: Path, path: Path, acknowledged: int) -> bool:
        with Session.open(path) as session:
            kept = [(verdict.id, verdict.anomaly) for verdict in session.labels]
            session.skip(session.next())
        expected = [(row, row % 3 == 0) for row in rows[: acknowledged + 1]]
        return len(kept) >= before and kept[before:] in (expected[:acknowledged], expected)

    return is_whole


JOBS = {
    "start": Job(lambda data, path: None, _start, _is_started),
    "add": Job(_begin(None), _add, _is_added),
    "watch": Job(_begin(ROWS), _watch, _is_watched),
    "label": Job(_begin(None), _label(range(50)), _is_labelled(range(50), 0)),
    "migration": Job(
        lambda data, path: shutil.copy(FORMAT_1, path),
        _label(range(20, 21)),
        _is_labelled(range(20, 21), 7),
    ),
}


def _run(job: Job, data: Path, path: Path, life: float | None) -> tuple[int, float]:
    """How many steps a process had acknowledged when it was killed, and how long it ran."""
    reader, writer = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        writer.send("ready")
        for _ in job.work(data, path):
            writer.send("done")

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    writer.close()
    reader.recv()
    started = time.perf_counter()
    process.join(life)
    seconds = time.perf_counter() - started
    process.kill()
    process.join()
    steps = 0
    with suppress(EOFError):
        while reader.recv():
            steps += 1
    return steps, seconds


def run(bench: Bench) -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as place:
        (data := Path(place) / "data").mkdir()
        _write_files(data)
        for name, job in JOBS.items():
            harmed = mid_write = 0
            lives: list[float] = []
            for kill in range(KILLS + 2):  # the first two run to their end, to warm up and to time
                (path := Path(place) / f"{name}-{kill}" / "s.hilad").parent.mkdir()
                job.prepare(data, path)
                life = rng.uniform(0, lives[1]) if kill > 1 else None
                steps, seconds = _run(job, data, path, life) if kill else (0, 0.0)
                lives.append(seconds)
                mid_write += any(other != path for other in path.parent.iterdir())
                harmed += not job.is_whole(data, path, steps)
            bench.show(f"{name}: of {KILLS} kills, those in the middle of a write", mid_write, "")
            bench.show(f"{name}: those that lost, doubled or tore anything", harmed, "", "0")

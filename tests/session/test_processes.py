"""The session file under real processes: kills, a full disk and several writers at once."""

import multiprocessing
import os
import random
import signal
import time

import numpy as np
import pytest

from hilad import HiladError, Session
from hilad.exchange.folder import Folder
from hilad.exchange.watch import Watcher
from hilad.io import file_feed
from hilad.review.opening import open_stream
from hilad.table import Table

resource = pytest.importorskip("resource")
FORK = multiprocessing.get_context("fork")  # a child is ready at once, with its kernels loaded
X = np.random.default_rng(0).normal(size=(2000, 3))


@pytest.fixture
def path(tmp_path):
    Session(X, path=tmp_path / "s.hilad").close()
    return tmp_path / "s.hilad"


def launch(job, *arguments):
    """A process that runs `job`, and a pipe with all that it yields."""
    reader, writer = FORK.Pipe(duplex=False)

    def run():
        for told in job(*arguments):
            writer.send(told)

    process = FORK.Process(target=run, daemon=True)
    process.start()
    writer.close()
    return process, reader


def finish(process, reader):
    told = []
    try:
        while reader.poll(60):
            told.append(reader.recv())
    except EOFError:
        process.join()
    return told


def kill_soon(process, reader, rng):
    assert reader.poll(60)
    time.sleep(rng.uniform(0, 0.02))
    os.kill(process.pid, signal.SIGKILL)
    return finish(process, reader)


def labelling(path, rows):
    with Session.open(path) as session:
        for row in rows:
            session.label(row, row % 3 == 0)
            yield row


def watching(path, folder):
    file_feed.BATCH_BYTES = 200
    with open_stream(path, {}, {}, 100) as session:
        yield from Watcher(session).follow_folder(Folder(folder), True)


def verdicts(path):
    with Session.open(path) as session:
        return {verdict.id: verdict.anomaly for verdict in session.labels}


def test_a_kill_loses_no_acknowledged_label(path):
    rng, kept = random.Random(0), {}
    for _ in range(8):
        told = kill_soon(*launch(labelling, path, range(len(kept), len(X))), rng)
        kept = verdicts(path)
        assert len(kept) - (told[-1] + 1) in (0, 1)  # one may be saved and not yet acknowledged
        assert kept == {row: row % 3 == 0 for row in range(len(kept))}


def test_a_full_disk_refuses_the_label_and_keeps_the_rest(path):
    def filling():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 50_000, limits[1]))
        with Session.open(path) as session:
            for row in range(len(X)):
                try:
                    session.label(row, True, note="n" * 5000)
                except HiladError as error:
                    yield row, len(session.labels), str(error)
                    break
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            session.label(1999, False)

    [(refused, held, message)] = finish(*launch(filling))
    assert "earlier labels are safe" in message
    assert held == refused > 0
    assert verdicts(path) == dict.fromkeys(range(refused), True) | {1999: False}


@pytest.fixture
def stream(tmp_path):
    """A stream with one window, and a folder with the rows 100 to 699."""
    lines = [f"r{n},{x:.4f},{y:.4f}\n" for n, (x, y, _) in enumerate(X[:700])]
    (folder := tmp_path / "in").mkdir()
    for first in range(0, 700, 100):
        place = folder if first else tmp_path
        (place / f"{first}.csv").write_text("id,x,y\n" + "".join(lines[first : first + 100]))
    Session(tmp_path / "0.csv", window=100, path=tmp_path / "s.hilad").close()
    return tmp_path / "s.hilad", folder


def has_each_row_once(path):
    with Session.open(path) as session:
        ids = Table.concat([table for _, table in session.arrivals()]).to_arrow()["id"].to_pylist()
    return ids == [f"r{n}" for n in range(700)]


def test_a_killed_watch_repeats_no_row_and_loses_no_row_or_window(stream):
    rng = random.Random(0)
    events = [event for _ in range(3) for event in kill_soon(*launch(watching, *stream), rng)]
    events += finish(*launch(watching, *stream))
    assert has_each_row_once(stream[0])
    assert {event["window"] for event in events if event["event"] == "window"} == {*range(1, 7)}


def test_labellers_and_watchers_at_once_lose_nothing(stream):
    path = stream[0]
    jobs = [launch(labelling, path, range(first, 45, 3)) for first in range(3)]
    jobs += [launch(watching, *stream) for _ in range(2)]
    for process, reader in jobs:
        finish(process, reader)
        assert process.exitcode == 0
    assert verdicts(path) == {row: row % 3 == 0 for row in range(45)}
    assert has_each_row_once(path)

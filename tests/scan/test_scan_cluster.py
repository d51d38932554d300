"""A real scheduler with worker processes, on loopback."""

import json
import os
import signal
import socket
import sys
from concurrent.futures import Executor
from contextlib import contextmanager

import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from hilad import HiladError, Session, cluster
from hilad.cli import app

pytest.importorskip("distributed")


class Fatal(Executor):
    """Kills the worker that first takes up the second task."""

    def __init__(self, executor, mark):
        self.executor, self.mark, self.tasks = executor, mark, 0

    def submit(self, task):
        self.tasks += 1
        mark = self.mark

        def die_once():
            if not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return task()

        return self.executor.submit(die_once if self.tasks == 2 else task)


@pytest.fixture
def killing(monkeypatch, tmp_path):
    """Each connection loses a worker midway."""
    connect = cluster.connect

    @contextmanager
    def fatal(address):
        with connect(address) as executor:
            yield Fatal(executor, tmp_path / "killed")

    monkeypatch.setattr(cluster, "connect", fatal)
    monkeypatch.chdir(tmp_path)
    yield
    assert (tmp_path / "killed").exists()


def hilad(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_a_scan_equals_the_local_one_though_a_worker_dies(lake, address, tmp_path):
    local = Session(lake.folder, candidates=32)
    with cluster.connect(address) as executor:
        remote = Session(lake.folder, candidates=32, executor=executor)
        remote.scanner.executor = Fatal(executor, tmp_path / "killed")
        assert lake.review(remote, 40) == lake.review(local, 40)
    assert (tmp_path / "killed").exists()
    assert remote.ids.tolist() == local.ids.tolist()


def test_scores_equal_the_local_ones(lake, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lake.review(Session(lake.table, path="s.hilad"), 10)
    hilad("score s.hilad lake -o here.parquet")
    hilad(f"score s.hilad lake -o there.parquet --scheduler {address}")
    assert parquet.read_table("here.parquet").equals(parquet.read_table("there.parquet"))


def test_a_workers_error_is_told_in_one_line(lake, address):
    with cluster.connect(address) as executor:
        session = Session(lake.folder, candidates=32, executor=executor)
        (lake.folder / "part-9.parquet").unlink()
        with pytest.raises(HiladError, match=r"part-9\.parquet cannot be read"):
            session.rescan()


def test_an_evaluation_equals_the_local_one_though_a_worker_dies(address, killing):
    line = "evaluate demo --method bayes --method hilad --seeds 2 --budget 30 --json"
    local, remote = (
        [run | {"seconds": 0} for run in json.loads(hilad(line + more))]
        for more in ("", f" --scheduler {address}")
    )
    assert len(local) == 4
    assert local == remote


def test_a_bad_address_or_a_missing_extra_is_one_line(monkeypatch):
    def refused(address, words):
        with pytest.raises(HiladError, match=words), cluster.connect(address, timeout=0.2):
            pass

    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # it does not listen
        port = ours.getsockname()[1]
        for address in (f"127.0.0.1:{port}", f"unknown://127.0.0.1:{port}", ""):
            refused(address, "no Dask scheduler answers")
        monkeypatch.setitem(sys.modules, "distributed", None)
        refused(f"127.0.0.1:{port}", r"hilad\[dask\]")


def test_a_reproduction_equals_the_local_one_though_a_worker_dies(
    address, killing, data_dir, tmp_path
):
    line = "reproduce yeast --quick --experiment batch --method bayes --method online"
    line += f" --data-dir {data_dir / 'paper'}"
    hilad(f"{line} --jobs 1 --out here")
    hilad(f"{line} --scheduler {address} --out there")
    local, remote = (
        {path.name: path.read_text() for path in (tmp_path / folder).glob("*.csv")}
        for folder in ("here", "there")
    )
    assert local
    assert local == remote

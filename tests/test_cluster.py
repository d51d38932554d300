"""A real scheduler on loopback, which dies. It needs no workers for that."""

import json
import subprocess
import sys
import time

import pytest

pytest.importorskip("distributed")


def test_a_scheduler_that_dies_is_told_in_one_line(tmp_path):
    about = tmp_path / "scheduler.json"
    serve = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--scheduler-file", about]
    serve += ["--host", "127.0.0.1", "--port", "0", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen([*serve, "--no-dashboard"], stderr=subprocess.DEVNULL) as scheduler:
        try:
            while not (about.exists() and about.read_text().endswith("}")):
                assert scheduler.poll() is None
                time.sleep(0.05)
            address = json.loads(about.read_text())["address"]
            evaluate = [sys.executable, "-m", "hilad", "evaluate", "demo", "--scheduler", address]
            with subprocess.Popen(evaluate, stderr=subprocess.PIPE, text=True) as command:
                assert "no workers yet" in command.stderr.readline()
                scheduler.kill()
                told = command.stderr.read()
        finally:
            scheduler.kill()
    assert (command.returncode, told.count("\n")) == (1, 1), told
    assert f"lost the Dask scheduler at {address!r}" in told

import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from benchmarks.list_kernels import needed
from hilad.table.hashing import _fnv
from hilad.warm_up import LISTED
from hilad.warm_up.signatures import Entry, _parsed, read

HASHING = "np.frombuffer(bytearray(b'hilad'), np.uint8), np.array([0, 5])"


def test_the_list_has_just_the_kernels_that_reviews_need(tmp_path):
    listed = {entry.line for entry in read(LISTED)}
    assert listed == set(needed(tmp_path)), "renew it: python -m benchmarks.list_kernels"
    for entry in read(LISTED):
        entry.compile()


class Pair(NamedTuple):
    count: int
    values: np.ndarray


def test_a_line_gives_back_the_types_of_a_call(monkeypatch):
    monkeypatch.setitem(sys.modules, __name__, type(sys)(__name__))
    sys.modules[__name__].Pair = Pair
    grid = np.zeros((3, 3), np.float32)
    arrays = grid, grid.T, grid[:, :2], np.frombuffer(b"12", np.uint8), np.ones(2, bool)
    values = *arrays, True, 1, 1.5, np.float32(1), None, (1, 2), (1, grid), Pair(1, grid)
    spelled = Entry.of_call(_fnv, values).arguments
    assert list(map(_parsed, spelled)) == list(map(numba.typeof, values))


@pytest.fixture
def python(tmp_path):
    """Runs a script on a new install, whose list has one kernel and one that is gone."""
    one = Entry.of_call(_fnv, eval(HASHING))
    (tmp_path / "list").write_text(f"{one._replace(name='gone').line}\n{one.line}\n")
    prelude = (
        "import pathlib, sys, numpy as np, hilad.warm_up as module\n"
        "from hilad.warm_up import warm_up\nmodule.LISTED = pathlib.Path('list')\n"
    )
    fresh = {"NUMBA_CACHE_DIR": "cache", "NUMBA_NUM_THREADS": "2", "HILAD_WARM_UP": ""}

    def python(script, **env):
        command, env = [sys.executable, "-c", prelude + script], os.environ | fresh | env
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return python


def test_one_silent_process_fills_the_cache_once(python):
    assert python("print(warm_up('bayes').wait(), warm_up.__wrapped__('bayes'))") == ["0", "None"]
    used = f"from hilad.table.hashing import _fnv; print(warm_up('bayes'), *_fnv({HASHING}))"
    assert python(used) == ["None", str(*_fnv(*eval(HASHING)))]  # with no notice of compiling


def test_no_process_starts_where_it_is_not_wanted(python, tmp_path):
    script = """
import multiprocessing, os
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

start = warm_up.__wrapped__
print(start("unsupervised"))
for setting in (
    patch.dict(os.environ, HILAD_WARM_UP="0"),
    patch.dict(os.environ, NUMBA_NUM_THREADS="1"),
    patch.object(sys, "frozen", True, create=True),
    patch.object(sys, "executable", "/usr/bin/uwsgi"),
):
    with setting:
        print(start("bayes"))
with multiprocessing.get_context("spawn").Pool(1) as workers:
    print(workers.apply(warm_up, ["bayes"]))
print(ThreadPoolExecutor().submit(start, "bayes").result())

from numba.core import caching, config
config.CACHE_DIR = "list"  # a file, and so no place for a cache
caching.CacheImpl._locator_classes = [caching.UserProvidedCacheLocator]
print(start("bayes"))
"""
    assert python(script) == ["None"] * 8
    assert not list(tmp_path.rglob("started-*"))

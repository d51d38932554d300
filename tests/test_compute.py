import os
import shutil
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hilad.compute import in_parallel, top


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans())), st.integers(0, 9))
def test_top_equals_a_stable_sort(entries, count):
    scores = np.array([score for score, _ in entries], float)
    allowed = np.array([allowed for _, allowed in entries], bool)
    expected = sorted(np.flatnonzero(allowed), key=lambda position: -scores[position])[:count]
    assert top(scores, count, allowed).tolist() == expected


@given(st.integers(0, 200), st.integers(1, 50))
def test_spans_cover_the_range_once(size, grain):
    spans = []
    in_parallel(lambda start, stop: spans.append(range(start, stop)), size, grain)
    assert sorted(item for span in spans for item in span) == list(range(size))
    assert all(span.start % grain == 0 for span in spans)


def test_kernels_compile_once_with_a_notice(tmp_path):
    script = (
        "import numpy as np; from hilad.ensembles.forest import weigh_leaves;"
        "weigh_leaves(np.arange(2), np.zeros((1, 1), np.uint8), np.ones(1))"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert (first.stderr, second.stderr) == ("hilad: compiling kernels, once per install...\n", "")


def outer_kernel(folder, **env):
    """The result of a kernel that uses two other files, and whether it came from the cache."""
    (folder / "outer.py").write_text(
        "import inner\nfrom hilad.compute import kernel\nfrom limits import STEP\n"
        "@kernel\ndef outer(x):\n    return inner.inner(x) + STEP\n"
    )
    script = (
        "from outer import outer; print(outer(1), bool(outer.dispatcher.stats.cache_hits), end='')"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | env
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, env=env, cwd=folder, text=True)


def write_inner(folder, factor, step):
    (folder / "limits.py").write_text(f"STEP = {step}\n")
    (folder / "inner.py").write_text(
        f"from hilad.compute import kernel\n@kernel\ndef inner(x):\n    return {factor} * x\n"
    )


def test_a_kernel_is_compiled_again_just_if_what_it_uses_changes_or_its_cache_breaks(tmp_path):
    write_inner(tmp_path, 2, 10)
    assert outer_kernel(tmp_path) == "12 False"
    write_inner(tmp_path, 3, 10)
    assert outer_kernel(tmp_path) == "13 False"
    write_inner(tmp_path, 3, 20)
    assert outer_kernel(tmp_path) == "23 False"
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(b"")
    assert outer_kernel(tmp_path) == "23 False"
    write_inner(tmp_path, 3, "20  # the same value")
    assert outer_kernel(tmp_path) == "23 True"


def test_writers_of_different_signatures_keep_out_of_each_others_way(tmp_path):
    """Each sees an empty cache, as when they write at the same moment."""
    write_inner(tmp_path, 2, 10)

    def inner(cache, *values):
        script = (
            f"import gc; from inner import inner; print(*map(inner, {values}), gc.isenabled(),"
            "len(inner.dispatcher.stats.cache_hits), end='')"
        )
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, env=env, cwd=tmp_path, text=True)

    assert (inner("one", 3), inner("other", 0.25)) == ("6 True 0", "0.5 True 0")
    shutil.copytree(tmp_path / "other", tmp_path / "one", dirs_exist_ok=True)
    assert inner("one", 3, 0.25) == "6 0.5 True 2"


def test_kernels_run_without_a_cache_folder(tmp_path):
    write_inner(tmp_path, 2, 10)
    for name in ("cache", "__pycache__"):
        (tmp_path / name).touch()  # even root can make no folder here
    blocked = str(tmp_path / "cache")
    assert outer_kernel(tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked) == "12 False"

import os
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

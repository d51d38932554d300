import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_feedback_improves_on_the_average_of_pyod_detectors(capsys):
    pytest.importorskip("pyod")
    runpy.run_path(str(EXAMPLES / "pyod_feedback.py"))
    average, taught = (int(line.split()[1]) for line in capsys.readouterr().out.splitlines())
    assert taught >= average + 5

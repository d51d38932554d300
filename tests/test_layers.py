import ast
import subprocess
import sys
from pathlib import Path

import pytest

import hilad

PACKAGE = Path(hilad.__file__).parent
# From the bottom up. A module may import its own layer and those below.
LAYERS = [
    {"errors", "compute", "kernel_cache", "lanes", "lowering", "verdicts", "archive", "tasks"},
    {"warm_up"},
    {"table"},
    {"io"},
    {"expr"},
    {"features"},
    {"ensembles"},
    {"learners", "drift", "evidence", "explain", "queries", "rules"},
    {"model"},
    {"session"},
    {"exchange"},
    {"evaluation", "review"},
    {"cli", "web", "notebook", "estimator", "cluster", "__main__", "__init__"},
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def imported_parts(module):
    for node in ast.walk(ast.parse((PACKAGE / module).read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for root, *parts in (name.split(".") for name in names):
            if root == "hilad":
                yield parts[0] if parts and parts[0] in HEIGHT else "__init__"


def test_imports_point_down_the_layers():
    upward = [
        f"{module} imports {part}"
        for module in MODULES
        for part in imported_parts(module)
        if HEIGHT[part] > HEIGHT[Path(module.parts[0]).stem]
    ]
    # `hilad.table` hands the documented readers on, and imports them only on first use.
    # A notebook asks an object itself for its display, so these call up, on first use too.
    hooked = ["evaluation/run", "explain/explanation", "rules/rule", "session/remaining"]
    hooks = {f"{module}.py imports notebook" for module in (*hooked, "session/session")}
    assert set(upward) == {"table/__init__.py imports io", *hooks}


def test_a_session_loads_nothing_of_the_notebook():
    code = (
        "import sys, hilad; hilad.Session, hilad.evaluate; import hilad.rules; print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.split())
    assert "hilad.session" in loaded
    assert not loaded & {"hilad.notebook", "anywidget", "IPython"}


@pytest.mark.parametrize("arguments", [["--help"], ["evaluate", "--help"]])
def test_help_loads_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "hilad", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "numpy", "pyarrow"}

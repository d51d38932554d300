"""Find anomalies with a person in the loop."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hilad.errors import HiladError

if TYPE_CHECKING:
    from hilad.estimator import HiladDetector as HiladDetector
    from hilad.evaluation.analyst import evaluate
    from hilad.exchange.labels import import_labels
    from hilad.io import Database
    from hilad.learners.base import Learner, Pool
    from hilad.model import Model
    from hilad.review.report import write_report
    from hilad.session import Session

__all__ = [
    "Database",
    "HiladError",
    "Learner",
    "Model",
    "Pool",
    "Session",
    "evaluate",
    "import_labels",
    "write_report",
]

# Imported on first use, so that `hilad --help` loads neither NumPy nor Numba.
_HOMES = {
    "HiladDetector": "hilad.estimator",  # not in __all__, as it needs an extra
    "Database": "hilad.io",
    "import_labels": "hilad.exchange.labels",
    "Learner": "hilad.learners.base",
    "Model": "hilad.model",
    "Pool": "hilad.learners.base",
    "Session": "hilad.session",
    "evaluate": "hilad.evaluation.analyst",
    "write_report": "hilad.review.report",
}

# Arrow's own allocator reserves a gigabyte of address space, which counts against `ulimit -v`. It
# can only be changed before Arrow is imported.
if sys.platform == "linux":
    from resource import RLIM_INFINITY, RLIMIT_AS, RLIMIT_DATA, getrlimit

    if any(getrlimit(cap)[0] != RLIM_INFINITY for cap in (RLIMIT_AS, RLIMIT_DATA)):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hilad' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__

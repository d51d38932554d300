"""Paths as users give them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. A file may also be called `~old.csv`, which names no user."""
    return Path(path if os.path.lexists(path) else os.path.expanduser(path))  # noqa: PTH111

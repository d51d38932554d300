"""Keep what is made from a private file private."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

_OWNER = stat.S_IRUSR | stat.S_IWUSR


def restrict(path: Path, no_wider_than: Iterable[Path]) -> None:
    """Take from a file's mode whatever one of the others does not grant."""
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    if (narrow := mode & _granted(no_wider_than, status.st_gid)) != mode:
        path.chmod(narrow)


def create(path: Path, no_wider_than: Iterable[Path], mode: int | None = None) -> int:
    """The descriptor of a new file that is never too wide. Without `mode`, the umask gives it."""
    sources, folder = list(no_wider_than), path.parent.stat()
    inherits = folder.st_mode & stat.S_ISGID or not hasattr(os, "getegid")
    granted = _granted(sources, folder.st_gid if inherits else os.getegid())
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, granted & (0o666 if mode is None else mode))
    try:
        if mode is not None:
            path.chmod(mode & granted)
        restrict(path, sources)  # some systems choose the group otherwise
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _granted(sources: Iterable[Path], group: int) -> int:
    """The bits that a file of this group may have. A pipe's mode says nothing about its rows."""
    bits = 0o777
    for source in sources:
        if source.is_file() or source.is_dir():
            status = source.stat()
            bits &= status.st_mode if status.st_gid == group else status.st_mode & ~stat.S_IRWXG
    return bits | _OWNER

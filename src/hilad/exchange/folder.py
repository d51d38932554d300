"""Find the files in a folder that have news, and tell when each has come to rest."""

import os
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from hilad.io.formats import is_table_name

_DRAFTS = (".tmp", ".part", ".crdownload", "~", ".hilad", "-journal")


class Stamp(NamedTuple):
    inode: int
    size: int
    modified: float


class Folder:
    """
    Args:
        pattern: which names to read. Default: those that end as tables do.
        settle: the seconds without change after which a file counts as complete.
        output: the status of a file that is never read, as the events go there.

    Attributes:
        unsettled: the files that are to be read again once they have settled, and since when each
            has kept still.
    """

    def __init__(
        self,
        path: Path,
        pattern: str | None = None,
        settle: float = 5.0,
        output: os.stat_result | None = None,
    ) -> None:
        self._path, self._pattern = path.resolve(), pattern
        self._settle, self._output = settle, output
        self.files: dict[Path, Stamp] = {}
        self.unsettled: dict[Path, tuple[Stamp, float]] = {}

    def changed(self) -> Iterator[tuple[Path, bool]]:
        """In order of name, each file that has changed or just settled, and whether it has."""
        earlier, self.files = self.files, self._listed()
        self.unsettled = {p: e for p, e in self.unsettled.items() if self.files.get(p) == e[0]}
        for path, stamp in self.files.items():
            if (fresh := earlier.get(path) != stamp) or path in self.unsettled:
                since = self.unsettled.setdefault(path, (stamp, time.monotonic()))[1]
                # The second clock serves a file server whose own runs ahead.
                quiet = max(time.time() - stamp.modified, time.monotonic() - since)
                if quiet >= self._settle and self._stamp(path) == stamp:
                    del self.unsettled[path]
                    yield path, True
                elif fresh:
                    yield path, False

    def _listed(self) -> dict[Path, Stamp]:
        paths = sorted(filter(self._is_wanted, self._path.iterdir()))
        return {path: stamp for path in paths if (stamp := self._stamp(path))}

    def _stamp(self, path: Path) -> Stamp | None:
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
        if not path.is_file() or (self._output and os.path.samestat(status, self._output)):
            return None
        return Stamp(status.st_ino, status.st_size, status.st_mtime)

    def _is_wanted(self, path: Path) -> bool:
        name = path.name.lower()
        if name.startswith((".", "_", "~$")) or name.endswith(_DRAFTS):
            return False
        return fnmatch(path.name, self._pattern) if self._pattern else is_table_name(name)

"""Fetch a file once: it appears whole and checked, or not at all."""

import hashlib
import logging
import os
import shutil
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from hilad.errors import StorageError

TIMEOUT_SECONDS = 30


def git_blob_id(path: Path) -> str:
    """The id that git gives a file's content."""
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def download(url: str, blob_id: str, target: Path) -> None:
    mend = f"put {target.name} in {target.parent}, or name its folder with --data-dir or HILAD_DATA"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent) as folder:
            partial = Path(folder, target.name)
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response, partial.open("wb") as file:
                logging.getLogger("hilad").warning("hilad: downloading %s, once...", target.name)
                shutil.copyfileobj(response, file)
                file.flush()
                os.fsync(file.fileno())
            if git_blob_id(partial) != blob_id:
                raise StorageError(f"{url} arrived with the wrong checksum; try again, or {mend}")
            partial.replace(target)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise StorageError(f"cannot download {url} ({cause}); {mend}") from error

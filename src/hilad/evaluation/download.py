"""Fetch a file once: it appears whole and checked, or not at all."""

import hashlib
import logging
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from hilad.errors import StorageError
from hilad.io.write import replacing

TIMEOUT_SECONDS = 30


def git_blob_id(content: bytes) -> str:
    """The id that git gives a file's content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(url: str, blob_id: str, target: Path) -> None:
    mend = f"put {target.name} in {target.parent}, or name its folder with --data-dir or HILAD_DATA"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            logging.getLogger("hilad").warning("hilad: downloading %s, once...", target.name)
            content = response.read()
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise StorageError(f"cannot download {url} ({cause}); {mend}") from error
    if git_blob_id(content) != blob_id:
        raise StorageError(f"{url} arrived with the wrong checksum; try again, or {mend}")
    with replacing(target) as file:
        file.write(content)

"""The model file: a signature, a checksum of the rest, a line on what wrote it, and an archive.

The first three lines keep this form for good, so that any release can tell damage from age.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hilad import archive
from hilad.archive import ArchiveError
from hilad.errors import SettingsError, StorageError
from hilad.io.paths import expanded
from hilad.io.write import replacing

SIGNATURE = b"hilad model\n"
SUFFIX = ".model"


def names_a_model(path: Path) -> bool:
    """By its name or its first bytes. A pipe is left unread."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(SIGNATURE)) == SIGNATURE or path.suffix.lower() == SUFFIX
    return path.suffix.lower() == SUFFIX and not path.is_dir()


def sealed(body: bytes) -> bytes:
    from importlib.metadata import version

    maker = {"model_version": archive.MODEL_VERSION, "hilad": version("hilad")}
    rest = json.dumps(maker).encode() + b"\n" + body
    return SIGNATURE + _checksum(rest) + rest


def _checksum(data: bytes) -> bytes:
    return b"%08x\n" % zlib.crc32(data)


def write(model: object, path: Path, no_wider_than: Iterable[Path]) -> None:
    if (path := expanded(path)).is_file() and path.stat().st_size and not names_a_model(path):
        raise StorageError(f"{path} is no model, so it is not overwritten; name another file")
    body = as_bytes(model)
    with replacing(path, no_wider_than) as file:
        file.write(body)


def as_bytes(model: object) -> bytes:
    try:
        return sealed(archive.dumps(model))
    except ArchiveError as error:
        raise SettingsError(
            "a model of your own learner cannot be saved; keep the session file instead"
        ) from error


@contextmanager
def read(path: Path) -> Iterator[Any]:
    """What the file holds. An `ArchiveError` in the block tells that it is damaged."""
    try:
        with expanded(path).open("rb") as file:
            if file.read(len(SIGNATURE)) != SIGNATURE:
                raise StorageError(f"{path} is no hilad model, or is damaged; check the name")
            checksum, rest = file.readline(), file.read()
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}") from error
    try:
        if checksum != _checksum(rest):
            raise ArchiveError("the checksum differs")
        maker, _, body = rest.partition(b"\n")
        _check_version(path, maker)
        yield archive.loads(body, plain=True)
    except ArchiveError as error:
        raise StorageError(
            f"{path} is damaged; restore a copy of it, or export the model again"
        ) from error


def _check_version(path: Path, line: bytes) -> None:
    try:
        maker = json.loads(line)
        ahead = maker["model_version"] - archive.MODEL_VERSION
        made = f"hilad ({maker['hilad']!s:.40}, model version {maker['model_version']:d})"
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ArchiveError("it names no version") from error
    if ahead > 0:
        raise StorageError(f"{path} was saved by a newer {made}; upgrade hilad to load it")
    if ahead < 0:
        raise StorageError(
            f"{path} was saved by an older {made}, which scored otherwise; "
            "export the model again from its session"
        )

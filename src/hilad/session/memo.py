"""Arrays cached in a session file. They count only for the very code that computed them."""

import io
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@cache
def code_fingerprint() -> str:
    crc = 0
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        crc = zlib.crc32(source.read_bytes(), crc)
    return f"{crc:08x}"


def to_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def from_bytes(stored: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(stored), allow_pickle=False)
    return array

"""Whole numbers as short text, for JSON. A run of neighbours takes almost no room."""

import zlib
from base64 import b64decode, b64encode

import numpy as np

from hilad.compute import Ints


def packed(numbers: Ints) -> str:
    steps = np.diff(np.sort(numbers), prepend=0).astype("<i8")
    return b64encode(zlib.compress(steps.tobytes())).decode()


def unpacked(text: str) -> Ints:
    """Ascending."""
    return np.cumsum(np.frombuffer(zlib.decompress(b64decode(text)), "<i8"), dtype=np.int64)

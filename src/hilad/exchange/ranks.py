"""Each row's place by score, among more rows than fit in memory."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np

from hilad.compute import Floats, Ints


def ranks_of(scores: Floats) -> Ints:
    """From 1 for the highest. Ties go to the earlier row."""
    ranks = np.empty(len(scores), np.int64)
    ranks[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return ranks


def ranked(pieces: Iterable[Floats]) -> Iterator[tuple[Floats, Ints]]:
    """Each piece again, with the `ranks_of` all the pieces joined. They wait on disk."""
    with tempfile.TemporaryFile() as kept, tempfile.TemporaryFile() as room:
        sizes = [kept.write(np.asarray(piece, np.float64).tobytes()) // 8 for piece in pieces]
        kept.flush()
        scores = np.memmap(kept, np.float64, "r", shape=sum(sizes))
        for _ in range(2):  # written out, so that a full disk is an error and no signal
            kept.seek(0)
            shutil.copyfileobj(kept, room)
        room.flush()
        rising = np.memmap(room, np.float64, "r+", shape=len(scores))
        tied = np.memmap(room, np.int64, "r+", scores.nbytes, len(scores))  # so far, at each place
        tied[:] = 0
        np.negative(scores, out=rising)
        rising.sort()
        first = 0
        for size in sizes:
            piece = np.array(scores[first : (first := first + size)])
            order, ranks = np.argsort(-piece, kind="stable"), np.empty(size, np.int64)
            places = rising.searchsorted(-piece[order])
            ranks[order] = 1 + places + tied[places] + np.arange(size) - places.searchsorted(places)
            np.add.at(tied, places, 1)
            yield piece, ranks

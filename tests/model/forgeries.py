"""Load and run model files whose checksum is right and whose contents are not.

A program of its own, so that a crash shows as its status. With NUMBA_BOUNDSCHECK=1 and an empty
NUMBA_CACHE_DIR, any index that is out of range in a kernel is an error too.

    python forgeries.py FOLDER [HOW_MANY_OF_EACH_MODEL]
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

from hilad import HiladError, Model
from hilad.io import read_rows
from hilad.model.file import sealed


def places(node):
    """Each list in an archive's head that holds an array or a number, with its position there."""
    for at, item in enumerate(node):
        if isinstance(item, list) and item[:1] != ["array"]:
            yield from places(item) if len(item) < 40 else ()  # long lists are of levels
        elif isinstance(item, list) or type(item) in (int, float):
            yield node, at


def forgeries(path):
    """Functions that each give the file's archive with one thing wrong."""
    body = path.read_bytes().split(b"\n", 3)[3]
    end = 8 + int.from_bytes(body[:8])
    head, data = json.loads(body[8:end]), body[end:]

    def forged(node, at, item, filling=None):
        before, node[at], changed = node[at], item, bytearray(data)
        if filling is not None:
            cells = np.frombuffer(changed, item[1], int(np.prod(item[2])), item[3])
            cells[len(cells) // 2 :] = np.array(filling).astype(item[1])
        text, node[at] = json.dumps(head).encode(), before
        return len(text).to_bytes(8) + text + changed

    for node, at in places(head):
        if not isinstance(item := node[at], list):
            wrong = (0, -3, item + 1, 10**6) if type(item) is int else (0.0, -1e300, np.nan)
            yield from ((forged, node, at, number) for number in wrong)
            continue
        _, dtype, shape, start = item
        for axis, size in enumerate(shape):
            for other in {0, 1, size // 2, size + 70} - {size}:
                resized = [*shape[:axis], other, *shape[axis + 1 :]]
                yield forged, node, at, ["array", dtype, resized, start]
        yield forged, node, at, ["array", dtype, [*shape, 1], start]
        yield forged, node, at, ["array", "|u1", shape, start]
        for filling in (np.nan, 6e4) if "f" in dtype else (-(10**9), 10**9, 200):
            yield forged, node, at, item, filling


def main(folder, most=None):
    warnings.simplefilter("ignore")
    for path in sorted(folder.glob("*.model")):
        rows, every = read_rows(path.with_suffix(".parquet")), list(forgeries(path))
        chosen, refused = np.random.default_rng(0).permutation(len(every))[:most], 0
        for forge, *how in (every[at] for at in chosen):
            (forgery := folder / "forgery").write_bytes(sealed(forge(*how)))
            try:
                model = Model.load(forgery)
            except HiladError as error:
                refused, cause = refused + 1, repr(error.__cause__)
            else:
                try:
                    cause = repr(model.probability(rows).shape)
                except Exception as error:  # a wrong value that only these rows meet
                    cause = repr(error)
            assert "index is out of bounds'" not in cause, (path.name, how[2:])
        print(path.stem, len(chosen), refused, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))

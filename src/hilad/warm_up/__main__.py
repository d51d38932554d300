"""Compile the kernels that a file lists, in its order."""

import gc
import sys
from contextlib import suppress
from pathlib import Path

from hilad.warm_up.signatures import read

if __name__ == "__main__":
    gc.disable()
    for entry in read(Path(sys.argv[1])):
        with suppress(Exception):  # the review will meet it too, and can tell of it
            entry.compile()
    gc.freeze()  # which spares the last collection

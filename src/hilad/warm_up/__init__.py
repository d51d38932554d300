"""After an install, compile a review's kernels on a second core, ahead of their use.

Numba's compiler lock rules out a thread, so a process does it, and fills the disk cache. Nothing
waits for that process: a kernel that is not there yet is compiled on the spot, as without it.
"""

import hashlib
import multiprocessing
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from hilad.compute import thread_count

METHOD = "bayes"
LISTED = Path(__file__).with_name("kernels.jsonl")  # written by benchmarks/list_kernels.py


@cache
def warm_up(method: str) -> subprocess.Popen[bytes] | None:
    """Start that process, unless one has been started for this code, or would be out of place."""
    if method != METHOD or not _is_welcome():
        return None
    with suppress(OSError, RuntimeError):  # claimed already, no cache, or no room for a process
        _claim().touch(exist_ok=False)
        return _start()
    return None


def _is_welcome() -> bool:
    """Not in another library's worker, nor where `sys.executable` is some application."""
    return (
        os.environ.get("HILAD_WARM_UP") != "0"
        and thread_count() > 1
        and threading.current_thread() is threading.main_thread()
        and multiprocessing.parent_process() is None
        and not getattr(sys, "frozen", False)
        and Path(sys.executable or "").name.lower().startswith("python")
    )


def _claim() -> Path:
    """A file in the cache, named after what the listed kernels are compiled from."""
    import numba
    from llvmlite.binding import get_host_cpu_name

    from hilad.kernel_cache import KernelCache
    from hilad.warm_up.signatures import read

    package = Path(__file__).parents[1]
    modules = sorted({"compute", "lowering", *(entry.module for entry in read(LISTED))})
    compiler = f"{sys.version} {numba.__version__} {get_host_cpu_name()}"
    digest = hashlib.sha256(compiler.encode() + LISTED.read_bytes())
    for module in modules:
        digest.update((package / f"{module.replace('.', '/')}.py").read_bytes())
    return Path(KernelCache(_claim).cache_path, f"started-{digest.hexdigest()[:16]}")


def _start() -> subprocess.Popen[bytes]:
    """It holds no terminal or pipe, and outlives a short command by the seconds that it needs."""
    from numba import config

    same = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "NUMBA_CACHE_DIR": config.CACHE_DIR}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, LISTED],
        env=os.environ | same,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie
    return process

"""Numba's disk cache, made safe to upgrade, damage, share or do without. This imports Numba."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

from hilad.lanes import LANES

Key = tuple[str, object]  # which entry, and what it must have been compiled from


class _Entries(IndexDataCacheFile):  # type: ignore[misc]
    """One file for each signature and processor, replaced in one step, and no index.

    Numba numbers its files and lists one before writing it. So two writers can take one number for
    different signatures, and a reader can get the code that an older version left there.
    """

    def save(self, key: Key, data: Any) -> None:
        self._save_data(self._name(key), (key, data))

    def load(self, key: Key) -> Any:
        stored, data = self._load_data(self._name(key))
        return data if stored == key else None

    def _name(self, key: Key) -> Any:
        return self._data_name(int.from_bytes(hashlib.sha256(key[0].encode()).digest()[:5]))


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba checks only a kernel's own file, yet compiles in the kernels and constants of others.

    Raises:
        RuntimeError: no cache folder can be written to.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function, self._stamp = function, self._impl.locator.get_source_stamp()
        self._cache_file = _Entries(self.cache_path, self._impl.filename_base, self._stamp)

    def _index_key(self, sig: Any, codegen: Any) -> Key:
        origin = numba.__version__, self._stamp, _fingerprint(self._function)
        return repr((sig, codegen.magic_tuple())), (super()._index_key(sig, codegen), origin)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # the file is missing, or damaged, and then can raise anything
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # such as a full disk
            super().save_overload(sig, data)


def _fingerprint(function: Callable[..., Any]) -> str:
    """Of all that goes into a kernel's machine code, and so of no unrelated edit."""
    digest = hashlib.sha256(bytes([LANES]))
    for name in ("compute.py", "lowering.py"):  # the options and the vector code of all kernels
        digest.update(_source(str(Path(__file__).with_name(name))))
    for part in _parts(function, set()):
        digest.update(part)
    return digest.hexdigest()


def _parts(value: object, seen: set[FunctionType]) -> Iterator[bytes]:
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        yield _source(value.__code__.co_filename)
        names = sorted(_names(value.__code__))
        used = [value.__globals__.get(name) for name in names]
        modules = [vars(found) for found in used if isinstance(found, ModuleType)]
        used += [module.get(name) for module in modules for name in names]
        yield from _parts((*used, value.__defaults__), seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts(item, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype):
        yield f"{value!r},".encode()
    elif isinstance(value, type):  # a named tuple, an enumeration or a NumPy type
        members = list(value) if issubclass(value, Enum) else getattr(value, "_fields", ())
        yield f"{value.__name__}{members}".encode()
    elif hasattr(type(value), "_numba_type_"):  # another kernel
        yield from _parts(inspect.unwrap(value), seen)  # type: ignore[arg-type]


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


@cache
def _source(path: str) -> bytes:
    with suppress(OSError):  # as in a zip file, which Numba checks itself
        return hashlib.sha256(Path(path).read_bytes()).digest()
    return b""

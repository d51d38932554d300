"""Numba's disk cache, made safe to upgrade, damage or do without. Importing this imports Numba."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba checks only a kernel's own file, yet compiles in the kernels and constants of others.

    Raises:
        RuntimeError: no cache folder can be written to.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function = function

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _fingerprint(self._function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # such as a full disk
            super().save_overload(sig, data)


def _fingerprint(function: Callable[..., Any]) -> str:
    """Of all that goes into a kernel's machine code, and so of no unrelated edit."""
    digest = hashlib.sha256()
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

"""Fitted objects as JSON and raw arrays, for checkpoints and model files.

Unlike a pickle, an archive names no code to import or call: it can only fill in the attributes of
classes that are marked `@archived`. Objects that were shared are shared again once loaded.
"""

import json
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

C = TypeVar("C", bound=type)

MODEL_VERSION = 2
"""Raise it with any change to what an archived class holds or computes. Checkpoints and cached
arrays of another version are made again, and its model files are refused."""

PLAN_VERSION = 2
"""Raise it instead if only the choice of derived columns changes. Checkpoints and cached arrays
are made again, while model files and scans keep the columns that they hold."""

_ALIGNMENT = 64
_PLAIN = (type(None), bool, int, float, str)
_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_CLASSES: dict[str, type] = {}
_TRANSIENT: dict[type, tuple[str, ...]] = {}


class ArchiveError(ValueError):
    """A value that no archive can hold, or bytes that are no archive of this release."""


def archived(*transient: str) -> Callable[[C], C]:
    """Let archives hold a plain class, dataclass, named tuple or enum. Subclasses need it too.

    `transient` attributes are caches, and load as None. Cached properties are left out as well. A
    class that has `archive_state()` and `from_archive_state(state)` is stored through those.
    """

    def mark(cls: C) -> C:
        assert cls.__name__ not in _CLASSES, "archives tell classes apart by name"
        inherited = (name for base in cls.__mro__ for name in _TRANSIENT.get(base, ()))
        _CLASSES[cls.__name__], _TRANSIENT[cls] = cls, (*inherited, *transient)
        return cls

    return mark


def dumps(value: object, given: Mapping[str, object] | None = None) -> bytes:
    """`given` objects are only referred to, and `loads` must be given them again."""
    writer = _Writer(given or {})
    head = json.dumps(writer.node(value), separators=(",", ":")).encode()
    head += b" " * (-(len(head) + 8) % _ALIGNMENT)
    return b"".join([len(head).to_bytes(8), head, *writer.buffers])


def loads(stored: bytes, given: Mapping[str, object] | None = None, *, plain: bool = False) -> Any:
    """With `plain`, no class may read a state of its own making, which could hold a whole file."""
    try:
        end = 8 + int.from_bytes(stored[:8])
        # A copy, since kernels are compiled for arrays that can be written.
        reader = _Reader(bytearray(memoryview(stored)[end:]), given or {}, plain)
        return reader.value(json.loads(stored[8:end]))
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        raise ArchiveError(f"no archive of this release ({error!r})") from error


def _attributes(value: Any) -> dict[str, Any]:
    cls = type(value)
    return {
        name: None if name in _TRANSIENT[cls] else item
        for name, item in vars(value).items()
        if not isinstance(getattr(cls, name, None), cached_property)
    }


class _Writer:
    """A node is a plain value, or a list of a tag and what that tag needs."""

    def __init__(self, given: Mapping[str, object]) -> None:
        self.buffers: list[bytes] = []
        self._size = 0
        self._seen: dict[int, list[Any]] = {id(v): ["given", name] for name, v in given.items()}
        self._numbered: list[object] = []  # also keeps them alive, so that no id is used twice

    def node(self, value: Any) -> Any:
        cls = type(value)
        if cls in _PLAIN:
            return value
        if id(value) in self._seen:
            return self._seen[id(value)]
        if isinstance(value, np.generic):
            return ["scalar", value.dtype.str, value.item()]
        if cls in (slice, range):
            return [cls.__name__, value.start, value.stop]
        if cls is bytes:
            return ["bytes", self._buffer(value), len(value)]
        if cls is dict:
            return ["dict", self.node(list(value)), self.node(list(value.values()))]
        if cls in _COLLECTIONS.values():
            return [cls.__name__, [v if type(v) in _PLAIN else self.node(v) for v in value]]
        node = self._shared(value)
        self._seen[id(value)] = ["seen", len(self._numbered)]
        self._numbered.append(value)
        return node

    def _shared(self, value: Any) -> list[Any]:
        cls = type(value)
        if cls is np.ndarray and value.dtype.kind in "biuf":
            return ["array", value.dtype.str, value.shape, self._buffer(value.tobytes())]
        if cls not in _TRANSIENT:
            raise ArchiveError(f"a {cls.__name__} cannot be stored")
        if isinstance(value, Enum):
            state = value.value
        elif isinstance(value, tuple):
            state = list(value)
        else:
            state = value.archive_state() if hasattr(cls, "archive_state") else _attributes(value)
        return ["object", cls.__name__, self.node(state)]

    def _buffer(self, data: bytes) -> int:
        start, padding = self._size, bytes(-len(data) % _ALIGNMENT)
        self.buffers += [data, padding]
        self._size += len(data) + len(padding)
        return start


class _Reader:
    def __init__(self, data: bytearray, given: Mapping[str, object], plain: bool) -> None:
        self._data, self._given, self._plain = data, given, plain
        self._numbered: list[object] = []

    def value(self, node: Any) -> Any:
        if type(node) is not list:
            return node
        match node:
            case ["given", name]:
                return self._given[name]
            case ["seen", number]:
                return self._numbered[number]
            case ["scalar", dtype, number]:
                return _dtype(dtype, "biufU").type(number)
            case ["slice", start, stop]:
                return slice(start, stop)
            case ["range", start, stop]:
                return range(start, stop)
            case ["bytes", start, size]:
                return bytes(self._data[start : start + size])
            case ["dict", keys, values]:
                return dict(zip(self.value(keys), self.value(values), strict=True))
            case ["array", dtype, shape, start]:
                count = int(np.prod(shape))
                value = np.frombuffer(self._data, _dtype(dtype, "biuf"), count, start).reshape(
                    shape
                )
            case ["object", name, state]:
                if self._plain and hasattr(_CLASSES[name], "from_archive_state"):
                    raise ValueError(f"a {name} is not plain")
                value = _instance(_CLASSES[name], self.value(state))
            case _:
                tag, items = node
                return _COLLECTIONS[tag](self.value(v) if type(v) is list else v for v in items)
        self._numbered.append(value)
        return value


def _dtype(name: str, kinds: str) -> np.dtype[Any]:
    if (dtype := np.dtype(name)).kind not in kinds or not dtype.isnative:
        raise ValueError(f"no archive holds {name}")
    return dtype


def _instance(cls: Any, state: Any) -> Any:
    if issubclass(cls, Enum):
        return cls(state)
    if issubclass(cls, tuple):
        return cls(*state)
    if hasattr(cls, "from_archive_state"):
        return cls.from_archive_state(state)
    if any(hasattr(getattr(cls, name, None), "__get__") for name in state.keys()):  # noqa: SIM118
        raise ValueError(f"the state of a {cls.__name__} would hide a method or a cached property")
    value = object.__new__(cls)
    vars(value).update(state)
    return value

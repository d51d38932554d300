"""A kernel with the types of its arguments, as a line of JSON. Importing this imports Numba.

A number is its type, `"int64"`. An array is `"float32 2 C"`, perhaps followed by `readonly`.
A tuple is a list, and a named one is `{"module:Class": [...]}`.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

import numba
from numba import types


class Entry(NamedTuple):
    module: str  # within the package
    name: str
    arguments: list[Any]

    @classmethod
    def of_call(cls, kernel: Any, values: Iterable[object]) -> Self:
        arguments = [_spelled(numba.typeof(value)) for value in values]
        return cls(kernel.__module__.removeprefix("hilad."), kernel.__name__, arguments)

    @property
    def line(self) -> str:
        return json.dumps(self)

    def compile(self) -> None:
        kernel = resolve_name(f"hilad.{self.module}:{self.name}")
        kernel.dispatcher.compile(tuple(map(_parsed, self.arguments)))


def read(path: Path) -> list[Entry]:
    return [Entry(*json.loads(line)) for line in path.read_text().splitlines()]


def _spelled(kind: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        named = kind.instance_class
        return {f"{named.__module__}:{named.__name__}": list(map(_spelled, kind))}
    if isinstance(kind, types.BaseTuple):
        return list(map(_spelled, kind))
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}" + " readonly" * (not kind.mutable)
    return str(kind)


def _parsed(spelled: Any) -> Any:
    if isinstance(spelled, dict):
        [(named, fields)] = spelled.items()
        return types.BaseTuple.from_types(list(map(_parsed, fields)), resolve_name(named))
    if isinstance(spelled, list):
        return types.BaseTuple.from_types(list(map(_parsed, spelled)))
    name, *array = spelled.split()
    kind = types.boolean if name == "bool" else getattr(types, name)
    return types.Array(kind, int(array[0]), array[1], "readonly" in array) if array else kind

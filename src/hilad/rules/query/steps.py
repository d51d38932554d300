"""Named SQL expressions, in layers that each build on those before."""

from collections.abc import Iterable
from itertools import count

from hilad.io.quoting import identifier

_LONGEST_NAME = 48  # bytes, since PostgreSQL cuts a name at 63


def unused(name: str, taken: Iterable[str]) -> str:
    """The name, or the first numbered form of it that is not taken in any letter case."""
    folded = set(map(str.casefold, taken))
    names = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return next(name for name in names if name.casefold() not in folded)


class Steps:
    """Only the first layer sees the source, so no name here can clash with one of its columns.

    Attributes:
        source: what the first layer calls the table.
        optional: columns that it reads if the table has them.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.source = unused("source", names)
        self.optional: dict[str, str] = {}
        self.layers: list[list[str]] = [[]]
        self._depths: dict[str, int] = {}
        self._names: dict[str, str] = {}

    def read(self, name: str, expression: str) -> str:
        """Name an expression of the source's columns."""
        return self._add(name, expression, 0)

    def let(self, name: str, expression: str) -> str:
        """Name an expression of earlier names."""
        used = (depth for known, depth in self._depths.items() if identifier(known) in expression)
        return self._add(name, expression, 1 + max(used, default=0))

    def _add(self, name: str, expression: str, depth: int) -> str:
        if expression not in self._names:
            plain = "".join(filter(str.isprintable, name)).encode()[-_LONGEST_NAME:]
            name = unused(plain.decode(errors="ignore") or "value", [*self._depths, self.source])
            self._names[expression], self._depths[name] = identifier(name), depth
            self.layers += [[]] * (depth == len(self.layers))
            self.layers[depth].append(f"{expression} AS {identifier(name)}")
        return self._names[expression]

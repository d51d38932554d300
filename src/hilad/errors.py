"""The errors that bad input raises. Each message is one line: the cause, then the mend."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class HiladError(Exception):
    """The base of every error that hilad raises on purpose."""


class InputError(HiladError, ValueError):
    """A table, file or label that cannot be used as given."""


class SettingsError(HiladError, ValueError):
    """An option that is unknown, out of range or at odds with another."""


class StorageError(HiladError):
    """A file that cannot be read or written safely."""


def choose(what: str, name: str, choices: Mapping[str, T]) -> T:
    """Look a name up in a registry, or say which names there are."""
    if name not in choices:
        raise SettingsError(f"unknown {what} {name!r}; choose one of: {', '.join(choices)}")
    return choices[name]

"""The libraries that only some sources need."""

from importlib import import_module
from typing import Any

from hilad.errors import SettingsError


def library(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise SettingsError(
            f"{purpose} needs {module}; install hilad with its extra, hilad[{extra}]"
        ) from error

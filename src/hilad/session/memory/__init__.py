"""The three modes. Which rows a session holds is chosen here, once."""

from hilad.session.memory.base import Memory
from hilad.session.memory.batch import Batch
from hilad.session.memory.scan import Scan
from hilad.session.memory.stream import Stream
from hilad.session.settings import Settings

__all__ = ["Batch", "Memory", "Scan", "Stream", "memory_for"]


def memory_for(settings: Settings) -> type[Memory]:
    return Scan if settings.scan else Batch if settings.window is None else Stream

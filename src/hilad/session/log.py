"""Where events go. This log forgets them, as the state has all it needs; a file keeps them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from numpy.typing import NDArray

from hilad.session.events import Event
from hilad.table import Rows, Schema


class Log:
    keeps_rows = False

    def writing(self) -> AbstractContextManager[None]:
        """Shut other writers out. What is appended inside is durable on leaving, or else gone."""
        return nullcontext()

    def append(self, number: int, event: Event, schema: Schema | None) -> None:
        """Record an event, and the schema if this is the first time that there is one."""

    def events_after(self, number: int) -> Iterator[tuple[int, Event]]:
        """Events that others appended."""
        return iter(())

    def schema(self) -> Schema | None:
        return None

    def row(self, row: int) -> Rows:
        raise KeyError(row)

    def pieces(self) -> Iterator[Rows]:
        return iter(())

    def memo(self, rows: int, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """An array that was computed from the first `rows` rows."""
        return compute()

    def close(self) -> None:
        pass

"""Type arriving rows and cut them into windows, whatever the chunks that they come in."""

from dataclasses import dataclass, replace

import numpy as np

from hilad.table import ReadOptions, Rows, Schema, Table, apply_schema, infer_schema

MOST_PARTS = 128  # each add copies the list of parts, so rows that come one by one are joined


@dataclass(frozen=True)
class Intake:
    """Immutable, so that rows can be checked in full before they are logged."""

    options: ReadOptions
    window: int | None
    schema: Schema | None = None  # fixed by the first window
    untyped: tuple[Rows, ...] = ()  # the window being filled, while there is no schema
    typed: tuple[Table, ...] = ()  # the window being filled, after that
    waiting: int = 0

    def adding(self, rows: Rows) -> tuple["Intake", list[Table]]:
        """The state after these rows, and the windows that they close."""
        waiting = self.waiting + len(rows)
        if self.schema is None:
            # Named columns are pooled: early lines of a JSON stream may lack some keys.
            unnamed = bool(self.untyped) and (rows.positional or self.untyped[0].positional)
            untyped = (*self.untyped, rows.conform(self.untyped[0]) if unnamed else rows)
            grown = replace(self, untyped=untyped, waiting=waiting)
        else:
            earlier = self.typed if len(self.typed) < MOST_PARTS else (Table.concat(self.typed),)
            typed = (*earlier, self.typing(rows))
            grown = Intake(self.options, self.window, self.schema, (), typed, waiting)
        if self.window is None:
            return grown.flushed()
        return grown._cut(self.window) if waiting >= self.window else (grown, [])

    def typing(self, rows: Rows) -> Table:
        assert self.schema
        return apply_schema(self.schema, rows)

    def flushed(self) -> tuple["Intake", list[Table]]:
        return self._cut(self.waiting) if self.waiting else (self, [])

    def _cut(self, size: int) -> tuple["Intake", list[Table]]:
        if self.schema is None:
            rows = Rows.concat(self.untyped)
            schema = infer_schema(rows.slice(0, size), self.options)
            table = replace(self, schema=schema).typing(rows)
        else:
            table = Table.concat(self.typed) if len(self.typed) > 1 else self.typed[0]
        empty = Intake(self.options, self.window, table.schema)
        if len(table) == size:
            return empty, [table]
        starts = range(0, len(table), size)
        parts = [table.take(np.arange(start, min(start + size, len(table)))) for start in starts]
        if len(parts[-1]) == size:
            return empty, parts
        return replace(empty, typed=(parts[-1],), waiting=len(parts[-1])), parts[:-1]

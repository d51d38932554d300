"""Type arriving rows and cut them into windows, whatever the chunks that they come in."""

from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.session.revision import retyped
from hilad.table import ReadOptions, Rows, Schema, Table, apply_schema, infer_schema

MOST_PARTS = 128  # each add copies the list of parts, so rows that come one by one are joined


@archived()
class Intake(NamedTuple):
    """Immutable, so that rows can be checked in full before they are logged."""

    options: ReadOptions
    window: int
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
            pooled = self.untyped if len(self.untyped) < MOST_PARTS else (self.rows,)
            untyped = (*pooled, rows.conform(self.untyped[0]) if unnamed else rows)
            grown = self._replace(untyped=untyped, waiting=waiting)
        else:
            earlier = self.typed if len(self.typed) < MOST_PARTS else (Table.concat(self.typed),)
            typed = (*earlier, self.typing(rows))
            grown = Intake(self.options, self.window, self.schema, (), typed, waiting)
        return grown._cut(self.window) if waiting >= self.window else (grown, [])

    @property
    def rows(self) -> Rows:
        return Rows.concat(self.untyped)

    def typing(self, rows: Rows) -> Table:
        assert self.schema
        return apply_schema(self.schema, rows)

    def retyped(self, schema: Schema) -> "Intake":
        return self._replace(schema=schema, typed=tuple(retyped(t, schema) for t in self.typed))

    def flushed(self) -> tuple["Intake", list[Table]]:
        return self._cut(self.waiting) if self.waiting else (self, [])

    def _cut(self, size: int) -> tuple["Intake", list[Table]]:
        if self.schema is None:
            rows = self.rows
            schema = infer_schema(rows.slice(0, size), self.options)
            table = self._replace(schema=schema).typing(rows)
        else:
            table = Table.concat(self.typed) if len(self.typed) > 1 else self.typed[0]
        empty = Intake(self.options, self.window, table.schema)
        if len(table) == size:
            return empty, [table]
        starts = range(0, len(table), size)
        parts = [table.take(np.arange(start, min(start + size, len(table)))) for start in starts]
        if len(parts[-1]) == size:
            return empty, parts
        return empty._replace(typed=(parts[-1],), waiting=len(parts[-1])), parts[:-1]

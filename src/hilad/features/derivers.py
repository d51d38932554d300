"""Add computed columns to a table, before anything is learned from it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Protocol, Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Singles
from hilad.features.calendar import plan_calendar
from hilad.features.codes import plan_codes
from hilad.features.context import Context
from hilad.features.entities import plan_entities
from hilad.features.repeats import plan_repeats
from hilad.features.series import plan_series
from hilad.features.text import plan_text
from hilad.features.trails import History, Trail
from hilad.features.vectors import plan_vectors
from hilad.table import Column, Schema, Table
from hilad.table.derived import DerivedTable, Values


class Deriver(Protocol):
    """Computes some columns from given ones. It is immutable and `@archived`.

    It reads only the columns that its own are `derived_from`, and never a label. One that looks at
    other rows is a `History`. Any other gives a row the same values whatever rows come with it.

    It may have `stands_for`: given columns that say less than its own, and are not to be encoded.
    """

    @property
    def columns(self) -> tuple[Column, ...]:
        """Each has a `derivation`. A name that is taken is changed by `Derivers`."""

    def derive(self, table: Table) -> tuple[Sequence[Values], Self]:
        """The values of `columns`, and the deriver after these rows: itself, if it keeps none."""


# Each looks at the first rows and their context, is told whether they begin a stream, and gives
# the derivers that suit them.
PLANNERS: tuple[Callable[[Table, Context, bool], Iterable[Deriver]], ...] = (
    plan_calendar,
    plan_codes,
    plan_entities,
    plan_repeats,
    plan_text,
    plan_vectors,
    plan_series,
)


@archived()
@dataclass(frozen=True)
class Derivers:
    """The derivers of one table. `columns` has each one's columns, under their final names."""

    members: tuple[Deriver, ...] = ()
    columns: tuple[tuple[Column, ...], ...] = ()
    context: Context = field(default_factory=Context)

    @classmethod
    def plan(cls, table: Table, context: Context | None = None, stream: bool = False) -> "Derivers":
        """Choose the derivers from the first rows. They have yet to see those rows."""
        given, context = table.given, context or Context()
        members = [deriver for plan in PLANNERS for deriver in plan(given, context, stream)]
        return replace(cls.of(members, given.schema), context=context)

    @classmethod
    def of(cls, members: Sequence[Deriver], schema: Schema) -> "Derivers":
        """These derivers, for tables of a given schema."""
        taken = set(schema.names)

        def named(column: Column) -> Column:
            names = (column.name if n == 1 else f"{column.name} {n}" for n in count(1))
            taken.add(name := next(name for name in names if name not in taken))
            return replace(column, name=name)

        return cls(tuple(members), tuple(tuple(map(named, each.columns)) for each in members))

    @property
    def sources(self) -> set[str]:
        """The given columns that are read."""
        return {name for columns in self.columns for c in columns for name in c.derived_from}

    @cached_property
    def derived(self) -> list[Column]:
        """The derived columns, vectors included."""
        return [column for columns in self.columns for column in columns]

    @property
    def stands_for(self) -> set[str]:
        """The given columns that are learned from only through derived ones."""
        return {name for member in self.members for name in getattr(member, "stands_for", ())}

    @property
    def unfenced(self) -> set[str]:
        """Columns in which a far-out or new value is no news: a later time, a new card or series,
        or a reading that is large only beside other series."""
        context = self.context
        names = {*context.entities, *(context.series or ())}
        names |= self.stands_for if context.series else set()
        return names | set(
            context.clock.sources
            if context.clock and (context.entities or context.series is not None)
            else ()
        )

    @cached_property
    def histories(self) -> list[History]:
        return [m for m in self.members if isinstance(m, History) and m.columns]

    @property
    def history_columns(self) -> list[Column]:
        pairs = zip(self.members, self.columns, strict=True)
        return [c for member, columns in pairs if isinstance(member, History) for c in columns]

    def knowing(self, pasts: Sequence[Trail | None] | None) -> "Derivers":
        """With these rows behind each of the `histories`, or with none."""
        given = dict(zip(map(id, self.histories), pasts or (), strict=False))
        members = (
            replace(m, past=given.get(id(m))) if isinstance(m, History) else m for m in self.members
        )
        return replace(self, members=tuple(members))

    def schema(self, given: Schema) -> Schema:
        """The schema of the tables that `derive` gives."""
        if not self.members:
            return given
        for known, schema in self._latest_schema:
            if known is given:
                return schema
        shown = (c for c in self.derived if not (c.derivation and c.derivation.dimensions))
        self._latest_schema[:] = [(given, schema := Schema((*given.columns, *shown)))]
        return schema

    @cached_property
    def _latest_schema(self) -> list[tuple[Schema, Schema]]:
        """A given schema and what it became, as a new one would have to index its columns."""
        return []

    def derive(self, table: Table) -> tuple[Table, "Derivers"]:
        """The table with the derived columns after its own, and the derivers after its rows."""
        found = [member.derive(table.given) for member in self.members]
        later = tuple(after for _, after in found)
        same = all(new is old for new, old in zip(later, self.members, strict=True))
        derivers = self if same else replace(self, members=later)
        return self._joined(table, [values for values, _ in found]), derivers

    def applied(self, table: Table, history: Singles | None = None) -> Table:
        """`derive` for rows that are only scored. Rows that have their derived columns keep them.

        `history` has the values of the `histories`' columns, if those were worked out elsewhere.
        """
        if not self.members:
            return table.given
        if table is not table.given and table.schema == self.schema(table.given.schema):
            return table
        known, given = iter(() if history is None else history), table.given

        def values(member: Deriver) -> Sequence[Values]:
            if not isinstance(member, History):
                return member.derive(given)[0]
            if history is None and member.columns:
                return list(member.applied(member.trail(given)))
            return [next(known).astype(np.float64) for _ in member.columns]

        return self._joined(table, list(map(values, self.members)))

    def _joined(self, table: Table, found: list[Sequence[Values]]) -> Table:
        if not self.members:
            return table.given
        names = (column.name for column in self.derived)
        derived = dict(zip(names, (values for each in found for values in each), strict=True))
        return DerivedTable(table.given, self.schema(table.given.schema), derived)

    def only(self, wanted: Collection[Column]) -> "Derivers":
        """Without the derivers that compute none of these columns."""
        kept = [i for i, columns in enumerate(self.columns) if any(c in wanted for c in columns)]
        members, columns = (tuple(each[i] for i in kept) for each in (self.members, self.columns))
        return replace(self, members=members, columns=columns)  # type: ignore[arg-type]

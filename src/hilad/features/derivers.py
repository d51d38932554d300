"""Add computed columns to a table, before anything is learned from it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol, Self

from hilad.archive import archived
from hilad.features.calendar import plan_calendar
from hilad.table import Column, Schema, Table
from hilad.table.derived import DerivedTable, Values


class Deriver(Protocol):
    """Computes some columns from given ones. It is immutable and `@archived`.

    It reads only the columns that its own are `derived_from`, and never a label. Rows get the same
    values however they are cut into chunks, if each chunk goes to the deriver that the last gave.
    """

    @property
    def columns(self) -> tuple[Column, ...]:
        """Each has a `derivation`. A name that is taken is changed by `Derivers`."""

    def derive(self, table: Table) -> tuple[Sequence[Values], Self]:
        """The values of `columns`, and the deriver after these rows: itself, if it keeps none."""


# Each looks at the first rows, and gives the derivers that suit them.
PLANNERS: tuple[Callable[[Table], Iterable[Deriver]], ...] = (plan_calendar,)


@archived()
@dataclass(frozen=True)
class Derivers:
    """The derivers of one table. `columns` has each one's columns, under their final names."""

    members: tuple[Deriver, ...] = ()
    columns: tuple[tuple[Column, ...], ...] = ()

    @classmethod
    def plan(cls, table: Table) -> "Derivers":
        """Choose the derivers from the first rows. They have yet to see those rows."""
        given = table.given
        return cls.of([deriver for plan in PLANNERS for deriver in plan(given)], given.schema)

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

    def schema(self, given: Schema) -> Schema:
        """The schema of the tables that `derive` gives."""
        derived = (column for columns in self.columns for column in columns)
        return Schema((*given.columns, *derived)) if self.members else given

    def derive(self, table: Table) -> tuple[Table, "Derivers"]:
        """The table with the derived columns after its own, and the derivers after its rows."""
        given = table.given
        if not self.members:
            return given, self
        derived: dict[str, Values] = {}
        later = []
        for member, columns in zip(self.members, self.columns, strict=True):
            values, after = member.derive(given)
            derived.update(zip((column.name for column in columns), values, strict=True))
            later.append(after)
        same = all(new is old for new, old in zip(later, self.members, strict=True))
        derivers = self if same else replace(self, members=tuple(later))
        return DerivedTable(given, self.schema(given.schema), derived), derivers

    def only(self, wanted: Collection[Column]) -> "Derivers":
        """Without the derivers that compute none of these columns."""
        kept = [i for i, columns in enumerate(self.columns) if any(c in wanted for c in columns)]
        return Derivers(tuple(self.members[i] for i in kept), tuple(self.columns[i] for i in kept))

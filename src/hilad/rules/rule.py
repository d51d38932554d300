"""A conjunction of conditions, with how many rows it covers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hilad.compute import Bools
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.expr import And, Condition, NoSqlError, Predicate, to_sql
from hilad.features import Derivers
from hilad.io import Source, read_rows
from hilad.rules.incidents import Incidents
from hilad.rules.population import held_weights
from hilad.table import ReadOptions, Schema, Table, apply_schema


@dataclass(frozen=True)
class Rule:
    """Matches the rows that meet all its conditions.

    The counts are of the rows held, but a scan estimates `unreviewed` for its whole source.
    An `incident` rests on a range of dates or ids, so it says little about later rows.
    """

    conditions: tuple[Predicate, ...]
    anomalies: int
    nominals: int
    unreviewed: int
    skipped: int
    incident: bool
    # Written at once, as it needs the spellings in the table, which a rule must not keep alive.
    _sql: str | None = field(repr=False, compare=False)
    _schema: Schema = field(repr=False, compare=False)  # of the given columns
    _derivers: Derivers = field(repr=False, compare=False)
    _reading: ReadOptions = field(repr=False, compare=False)

    @classmethod
    def counted(
        cls, conditions: Sequence[Predicate], evidence: Evidence, skipped: Sequence[int] = ()
    ) -> "Rule":
        condition, table = And(tuple(conditions)), evidence.table
        verdicts = evidence.verdicts[covered := condition.holds(table)]
        anomalies, nominals = (int(np.sum(verdicts == v)) for v in (ANOMALY, NOMINAL))
        weights = held_weights(evidence)[covered]
        passed = np.isin(evidence.ids[covered], skipped) & (verdicts == UNLABELLED)
        unreviewed = round(weights[(verdicts == UNLABELLED) & ~passed].sum())
        counts = anomalies, nominals, unreviewed, int(passed.sum())
        incident = any(map(Incidents(evidence).marks, conditions))
        try:
            sql = to_sql(condition, table, evidence.typical)
        except NoSqlError:
            sql = None
        if any(_is_hidden(name, table.given.schema) for name in _given_names(condition)):
            sql = None
        derivers = evidence.derivers.only(condition.columns)
        return cls(
            tuple(conditions),
            *counts,
            incident,
            sql,
            table.given.schema,
            derivers,
            evidence.reading,
        )

    @property
    def condition(self) -> Condition:
        """All the conditions as one."""
        return And.of(self.conditions)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    def __repr__(self) -> str:
        return f"<Rule: {self}>"

    def _repr_html_(self) -> str:
        return Rules([self])._repr_html_()

    def sql(self) -> str | None:
        """A WHERE condition that selects the rows of `matches` in DuckDB and in SQLite.

        It is for typed columns, and None if the rule has one that they cannot compute or name.
        `hilad.exchange.rules.rules_sql` writes a whole query, which has neither limit.
        """
        return self._sql

    def matches(self, table: Source) -> Bools:
        """One bool per row of any table that has the rule's columns, which are matched by name."""
        condition = self.condition
        if not (isinstance(table, Table) and table.given.schema == self._schema):
            table = self._typed(table)
        if not all(column in table.schema.columns for column in condition.columns):
            table = self._derivers.applied(table)
        return condition.holds(table)

    def _typed(self, source: Source) -> Table:
        rows, schema = read_rows(source, self._reading), self._schema
        if not rows.positional:
            used = {column.name for column in self.condition.columns} | self._derivers.sources
            schema = Schema(tuple(column for column in schema.columns if column.name in used))
        return apply_schema(schema, rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": str(self),
            "sql": self._sql,
            "conditions": [{"column": c.column.whole, "text": str(c)} for c in self.conditions],
            "anomalies": self.anomalies,
            "nominals": self.nominals,
            "unreviewed": self.unreviewed,
            "skipped": self.skipped,
            "incident": self.incident,
        }


class Rules(list[Rule]):
    """A list that a notebook displays as a table."""

    def _repr_html_(self) -> str:
        from hilad.notebook.display import rules_html

        return rules_html(self)


def _given_names(condition: Condition) -> set[str]:
    return {name for column in condition.columns for name in column.derived_from or [column.name]}


def _is_hidden(name: str, schema: Schema) -> bool:
    """To DuckDB and SQLite, `Amount` would mean an earlier `amount`."""
    return name.lower() in map(str.lower, schema.names[: schema.position(name)])

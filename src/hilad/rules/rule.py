"""A conjunction of conditions, with how many rows it covers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hilad.compute import Bools
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.io import Source, read_rows
from hilad.rules.conditions import Condition, all_hold
from hilad.table import ReadOptions, Schema, Table, apply_schema


@dataclass(frozen=True)
class Rule:
    """Matches the rows that meet all its conditions.

    The counts are of the rows held, but a scan estimates `unreviewed` for its whole source.
    """

    conditions: tuple[Condition, ...]
    anomalies: int
    nominals: int
    unreviewed: int
    _schema: Schema = field(repr=False, compare=False)
    _reading: ReadOptions = field(repr=False, compare=False)

    @classmethod
    def counted(cls, conditions: Sequence[Condition], evidence: Evidence) -> "Rule":
        verdicts = evidence.verdicts[covered := all_hold(conditions, evidence.table)]
        anomalies, nominals = (int(np.sum(verdicts == v)) for v in (ANOMALY, NOMINAL))
        weights = np.ones(len(verdicts)) if evidence.weights is None else evidence.weights[covered]
        counts = anomalies, nominals, round(weights[verdicts == UNLABELLED].sum())
        return cls(tuple(conditions), *counts, evidence.table.given.schema, evidence.reading)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    def __repr__(self) -> str:
        return f"<Rule: {self}>"

    def sql(self) -> str:
        """A WHERE condition that selects the rows of `matches` in DuckDB and in SQLite."""
        return " AND ".join(condition.sql() for condition in self.conditions)

    def matches(self, table: Source) -> Bools:
        """One bool per row of any table that has the rule's columns, which are matched by name."""
        if not (isinstance(table, Table) and table.given.schema == self._schema):
            rows, schema = read_rows(table, self._reading), self._schema
            if not rows.positional:
                used = {condition.column for condition in self.conditions}
                schema = Schema(tuple(c for c in schema.columns if c in used))
            table = apply_schema(schema, rows)
        return all_hold(self.conditions, table)

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": str(self),
            "sql": self.sql(),
            "conditions": [{"column": c.column.name, "text": str(c)} for c in self.conditions],
            "anomalies": self.anomalies,
            "nominals": self.nominals,
            "unreviewed": self.unreviewed,
        }

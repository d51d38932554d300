"""A conjunction of conditions, with how many rows it covers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hilad.compute import Bools
from hilad.evidence import ANOMALY, NOMINAL, Evidence
from hilad.rules.conditions import Condition
from hilad.table import Schema, Source, Table, read_table


@dataclass(frozen=True)
class Rule:
    """Matches the rows that meet all its conditions. The counts are of the session's rows."""

    conditions: tuple[Condition, ...]
    anomalies: int
    nominals: int
    unreviewed: int
    schema: Schema = field(repr=False, compare=False)

    @classmethod
    def counted(cls, conditions: Sequence[Condition], evidence: Evidence) -> "Rule":
        verdicts = evidence.verdicts[all_hold(conditions, evidence.table)]
        anomalies, nominals = (int(np.sum(verdicts == v)) for v in (ANOMALY, NOMINAL))
        unreviewed = len(verdicts) - anomalies - nominals
        return cls(tuple(conditions), anomalies, nominals, unreviewed, evidence.table.schema)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions)) or "every row"

    def sql(self) -> str:
        """A WHERE condition that selects the rows of `matches` in DuckDB and in SQLite."""
        return " AND ".join(condition.sql() for condition in self.conditions) or "1 = 1"

    def matches(self, table: Source) -> Bools:
        """One bool per row of any table, whose columns are matched by name."""
        return all_hold(self.conditions, read_table(table, schema=self.schema))

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": str(self),
            "sql": self.sql(),
            "conditions": [{"column": c.column.name, "text": str(c)} for c in self.conditions],
            "anomalies": self.anomalies,
            "nominals": self.nominals,
            "unreviewed": self.unreviewed,
        }


def all_hold(conditions: Sequence[Condition], table: Table) -> Bools:
    held = np.ones(len(table), bool)
    for condition in conditions:
        held &= condition.holds(table)
    return held

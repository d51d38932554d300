"""Short rules that describe the anomalies found so far."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from hilad.errors import choose
from hilad.evidence import ANOMALY, Evidence
from hilad.expr import Predicate
from hilad.rules.best import best_rules
from hilad.rules.descriptions import bayesian_rules, compact_rules, interpretable_rules
from hilad.rules.rule import Rule

__all__ = ["KINDS", "Rule", "find_rules"]

# Each is given the names of the columns to do without.
KINDS: dict[str, Callable[[Evidence, Collection[str]], list[list[Predicate]]]] = {
    "best": best_rules,
    "compact": compact_rules,
    "interpretable": interpretable_rules,
    "bayesian": bayesian_rules,
}


def find_rules(
    evidence: Evidence, kind: str = "best", sql: bool | str = False, skipped: Sequence[int] = ()
) -> list[Rule]:
    """Rules for the labelled anomalies, the one that covers most of them first.

    Args:
        sql: a dialect, or True for what both DuckDB and SQLite run. If it cannot say one of the
            rules, they are found again without the columns at fault.
        skipped: ids of rows that have no verdict, and yet are not waiting for one.
    """
    find = choose("kind of rules", kind, KINDS)
    if not np.any(evidence.verdicts == ANOMALY):
        return []
    found = find(evidence, ())
    if sql:
        from hilad.rules.query import Query

        query = Query.over(evidence, None if sql is True else sql)
        without = query.lacking(evidence.columns)
        while faulty := {c.column.name for rule in found for c in rule if query.fault(c)}:
            # A gap in a part, such as the weekday, is put as a gap in the whole column.
            without |= faulty | {c.name for c in evidence.columns if c.whole in faulty}
            found = find(evidence, without)
    rules = [Rule.counted(conditions, evidence, skipped) for conditions in found if conditions]
    return sorted(rules, key=lambda rule: (-rule.anomalies, rule.nominals))

"""Short rules that describe the anomalies found so far."""

import numpy as np

from hilad.errors import choose
from hilad.evidence import ANOMALY, Evidence
from hilad.rules.conditions import Condition
from hilad.rules.rule import Rule, all_hold

__all__ = ["KINDS", "NO_RULES", "Rule", "find_rules"]

NO_RULES = "there are no rules yet, as no row is labelled an anomaly; review some rows first"


def _best(evidence: Evidence) -> list[list[Condition]]:
    table, wanted = evidence.table, evidence.verdicts == ANOMALY
    cuts = [
        Condition(column, above, float(threshold))
        for column in table.schema.learned
        if column.kind.numeric
        for threshold in np.quantile(table.numbers(column.name)[wanted], [0.1, 0.5, 0.9])
        if np.isfinite(threshold)
        for above in (True, False)
    ]

    def fit(conditions: list[Condition]) -> float:
        held = all_hold(conditions, table)
        return float(np.sum(held & wanted) / (held.sum() + wanted.sum()))

    rule: list[Condition] = []
    while cuts and fit(longer := max(([*rule, cut] for cut in cuts), key=fit)) > fit(rule) + 0.02:
        rule = longer
    return [rule]


KINDS = {"best": _best}


def find_rules(evidence: Evidence, kind: str = "best") -> list[Rule]:
    """Rules for the labelled anomalies, the one that covers most of them first."""
    find = choose("kind of rules", kind, KINDS)
    if not np.any(evidence.verdicts == ANOMALY):
        return []
    rules = [Rule.counted(conditions, evidence) for conditions in find(evidence)]
    return sorted(rules, key=lambda rule: (-rule.anomalies, rule.nominals))

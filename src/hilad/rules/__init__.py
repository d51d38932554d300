"""Short rules that describe the anomalies found so far."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hilad.errors import choose
from hilad.evidence import ANOMALY, Evidence
from hilad.expr import Predicate
from hilad.rules.best import best_rules
from hilad.rules.descriptions import bayesian_rules, compact_rules, interpretable_rules
from hilad.rules.rule import Rule

__all__ = ["KINDS", "NO_RULES", "Rule", "find_rules"]

NO_RULES = "there are no rules yet, as no row is labelled an anomaly; review some rows first"

KINDS: dict[str, Callable[[Evidence], list[list[Predicate]]]] = {
    "best": best_rules,
    "compact": compact_rules,
    "interpretable": interpretable_rules,
    "bayesian": bayesian_rules,
}


def find_rules(evidence: Evidence, kind: str = "best", sql: bool = False) -> list[Rule]:
    """Rules for the labelled anomalies, the one that covers most of them first."""
    find = choose("kind of rules", kind, KINDS)
    find = partial(best_rules, sql=sql) if find is best_rules else find
    if not np.any(evidence.verdicts == ANOMALY):
        return []
    rules = [Rule.counted(conditions, evidence) for conditions in find(evidence) if conditions]
    return sorted(rules, key=lambda rule: (-rule.anomalies, rule.nominals))

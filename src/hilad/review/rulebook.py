"""The rules so far, worked out without holding up a verdict."""

import hashlib
import json
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from hilad.errors import InputError
from hilad.expr import to_json
from hilad.review.listing import BY_RANK, Listing, Order, listing
from hilad.rules import Rule, find_rules
from hilad.session import Session

KEPT_RULES = 256


class Rulebook:
    """Its methods take `turn`, the session's lock, and only for as long as it takes to read."""

    def __init__(self, session: Session, turn: AbstractContextManager[Any]) -> None:
        self._session, self._turn = session, turn
        self._searching = threading.Lock()
        self._version: int | None = None
        self._latest: dict[str, Rule] = {}
        self._lately: dict[str, Rule] = {}  # a page may still show rules that have been replaced

    def rules(self) -> dict[str, Rule]:
        """The rules for the verdicts that stand, each under a key that `covered` takes."""
        with self._searching:
            with self._turn, self._session.steady():
                version = self._session.version
                if version == self._version or not self._session.held:
                    return self._latest
                evidence, skipped = self._session.evidence(), self._session.skipped
                if (learner := evidence.learner.snapshot()) is not None:
                    curve, verdicts = evidence.calibration(), evidence.verdicts.copy()
                    evidence = replace(
                        evidence, verdicts=verdicts, learner=learner, calibration=lambda: curve
                    )
                else:  # a researcher's learner that cannot be copied has to be read in turn
                    found = find_rules(evidence, skipped=skipped)
            if learner is not None:
                found = find_rules(evidence, skipped=skipped)
            self._latest = {_key(rule): rule for rule in found}
            self._version = version
            self._lately = dict([*self._lately.items()][-KEPT_RULES:]) | self._latest
            return self._latest

    def rule(self, key: str) -> Rule:
        if (rule := self._lately.get(key)) is None:
            raise InputError("that rule has since been replaced; open one of the rules so far")
        return rule

    def covered(self, key: str, order: Order = BY_RANK) -> Listing:
        """The rows that a rule covers."""
        rule = self.rule(key)
        with self._turn:
            ids = self._session.ids[rule.matches(self._session.derived_table)]
            return listing(self._session, ids, [c.column.whole for c in rule.conditions], order)


def _key(rule: Rule) -> str:
    return hashlib.sha256(json.dumps(to_json(rule.condition)).encode()).hexdigest()[:16]

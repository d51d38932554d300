"""The rules so far, worked out without holding up a verdict."""

import hashlib
import json
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from hilad.errors import InputError
from hilad.evidence import UNLABELLED
from hilad.expr import to_json
from hilad.review.cells import ListedRow, leading, listed
from hilad.review.history import PAGE_SIZE, Page, by_id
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
            with self._turn:
                version = self._session.version
                if version == self._version or not len(self._session.ids):
                    return self._latest
                evidence = self._session.evidence()
                if (learner := evidence.learner.snapshot()) is not None:
                    evidence = replace(evidence, verdicts=evidence.verdicts.copy(), learner=learner)
                else:  # a researcher's learner that cannot be copied has to be read in turn
                    found = find_rules(evidence)
            if learner is not None:
                found = find_rules(evidence)
            self._latest = {_key(rule): rule for rule in found}
            self._version = version
            self._lately = dict([*self._lately.items()][-KEPT_RULES:]) | self._latest
            return self._latest

    def covered(self, key: str, offset: int = 0) -> Page[ListedRow]:
        """The rows that a rule covers, the unreviewed ones first."""
        if (rule := self._lately.get(key)) is None:
            raise InputError("that rule has since been replaced; open one of the rules so far")
        with self._turn:
            held, verdicts = self._session.evidence(), by_id(self._session)
            labelled = held.verdicts != UNLABELLED
        holds = rule.matches(held.table)
        positions = np.append(np.flatnonzero(holds & ~labelled), np.flatnonzero(holds & labelled))
        shown = positions[offset : offset + PAGE_SIZE]
        names = leading([c.column.whole for c in rule.conditions], held.table.given.schema.names)
        rows = listed(held.ids[shown].tolist(), held.table.take(shown), names, verdicts)
        return Page(len(positions), rows, names)


def _key(rule: Rule) -> str:
    return hashlib.sha256(json.dumps(to_json(rule.condition)).encode()).hexdigest()[:16]

"""Say why a row stands out."""

import numpy as np

from hilad.compute import Floats
from hilad.evidence import Evidence
from hilad.explain.explanation import Cause, Explanation, Reason, Similar
from hilad.explain.lessons import Lessons
from hilad.explain.norms import Norms
from hilad.explain.surprises import Expectation, alone, together
from hilad.explain.wording import Finding, Wording
from hilad.explain.words import telling_words
from hilad.table import Table

__all__ = ["Explanation", "Reason", "Similar", "explain_row"]

MOST_REASONS = 5
SLIGHT, NOTABLE = 1.5, 2.0  # standard deviations: what a second reason needs, and any later one
CLEARLY = 0.5  # how much stronger a subtler cause must be to be the one given
DISMISSED = 0.7  # what is left of a strength when such values have proved harmless
AGREEING = 0.1  # how much of the weaker of oddness and labels adds to the stronger


def explain_row(evidence: Evidence, row_id: int, row: Table) -> Explanation:
    """Explain a row, given as a table of one, since a stream may no longer hold it."""
    with np.errstate(all="ignore"):  # gaps, infinities and constant columns run through as NaN
        norms, first = Norms.of(evidence), np.zeros(1, np.int64)
        numbers = norms.numbers(row, first)
        point = norms.points(row, first, numbers)
        distances = norms.sample.distances(point)
        lessons = Lessons.about(evidence, norms, row_id, point, float(np.median(distances)))
        expectations = together(norms, point, distances)
        middling = set(np.flatnonzero(abs(point.scores[:, 0]) < SLIGHT).tolist())
        strengths = alone(norms, numbers[:, 0], point)
        findings = _findings(norms, strengths, middling, expectations, lessons)
        reasons = tuple(map(Wording(norms, row).reason, findings))
    odd = {name for each in findings for name in norms.columns[each.column].derived_from}
    words = telling_words(evidence, row_id, row, odd)
    cells = row.given.row(0) if words else {}
    terms = {name: tuple(cells[name][slice(*span)] for span in words[name]) for name in words}
    return Explanation(row_id, reasons, lessons.similar, words, terms)


def _findings(
    norms: Norms,
    alone: Floats,
    middling: set[int],
    expectations: dict[int, Expectation],
    lessons: Lessons,
) -> list[Finding]:
    """The strongest findings, at most one for each column and its parts."""
    odd = alone.copy()
    for column in expectations:
        odd[column] = max(odd[column], expectations[column].strength)
    odd[lessons.dismissed] *= DISMISSED
    taught = lessons.strengths
    strengths = np.maximum(odd, taught) + AGREEING * np.minimum(odd, taught)
    found: dict[str, Finding] = {}
    for column in np.argsort(-strengths, kind="stable").tolist():
        strength = float(strengths[column])
        if len(found) >= (MOST_REASONS if strength >= NOTABLE else 1 + (strength >= SLIGHT)):
            break
        expectation = expectations.get(column)
        # Of a value inside the usual range, what was expected says more than that range does.
        margin = 0.0 if column in middling else CLEARLY
        if expectation and expectation.strength < max(alone[column] + margin, NOTABLE):
            expectation = None
        cause: Cause = "combination" if expectation else "value"
        if taught[column] > odd[column] - CLEARLY * (taught[column] >= NOTABLE):
            cause, expectation = "labels", None
        counts = int(lessons.anomalies[column]), int(lessons.nominals[column])
        finding = Finding(column, cause, strength, expectation, *counts)
        found.setdefault(norms.columns[column].whole, finding)
    return list(found.values())

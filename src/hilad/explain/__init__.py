"""Say why a row stands out: the model names the columns, and real rows bear out each statement."""

import numpy as np

from hilad.evidence import Evidence
from hilad.explain.case import Case
from hilad.explain.explanation import Counted, Explanation, Reason, Similar
from hilad.explain.findings import Inquiry
from hilad.explain.lessons import Lessons
from hilad.explain.wording import Wording
from hilad.explain.words import telling_words
from hilad.table import Table

__all__ = ["Counted", "Explanation", "Reason", "Similar", "explain_row"]


def explain_row(evidence: Evidence, row_id: int, row: Table) -> Explanation:
    """Explain a row, given as a table of one, since a stream may no longer hold it."""
    with np.errstate(all="ignore"):  # gaps, infinities and constant columns run through as NaN
        case = Case(evidence, row_id, row)
        lessons = Lessons(case)
        inquiry, wording = Inquiry(case, lessons), Wording(case, lessons)
        findings = inquiry.findings()
        said = [*map(wording.reason, findings)] or [wording.reason(inquiry.leading(), True)]
        why, similar = None if findings else wording.why_asked(), lessons.similar
    reasons, counted = zip(*said, strict=True)
    odd = {name for f in findings for name in case.census.scales[f.place].column.derived_from}
    words = telling_words(evidence, row_id, row, odd)
    terms = {name: tuple(case.cell(name)[slice(*span)] for span in words[name]) for name in words}
    return Explanation(row_id, reasons, similar, words, terms, why, counted)

"""How far reviewers agree, and where they still do not."""

from collections.abc import Iterator

from hilad.review.report.facts import Facts
from hilad.review.report.markup import Html, joined, moment, quote, table, tag
from hilad.session.opinions import Disagreement
from hilad.table.schema import counted
from hilad.verdicts import word

MOST_DISAGREEMENTS = 50
LONGEST_NOTE = 500


def agreement(facts: Facts) -> Iterator[Html]:
    team = facts.session.team
    if agreed := team.agreement():
        yield tag("p", str(agreed), " Kappa is 1 for full agreement, and 0 for that of chance.")
        yield table(
            ["First verdict", "Second: anomaly", "Second: nominal"],
            [
                ["Anomaly", agreed.both_anomaly, agreed.only_first],
                ["Nominal", agreed.only_second, agreed.both_nominal],
            ],
        )
    if awaiting := len(team.awaiting_second()):
        yield tag("p.caution", f"Still due for a second review: {counted(awaiting, 'answer')}.")


def disagreements(facts: Facts) -> Iterator[Html]:
    if not (found := facts.session.team.disagreements()):
        return
    yield tag(
        "p",
        f"Not settled: {counted(len(found), 'disagreement')}. "
        "All other parts of this report go by the last verdict on each row.",
    )
    lines = (line for each in found[:MOST_DISAGREEMENTS] for line in _lines(each))
    yield table(["Row", "Verdict", "By", "Note"], lines)
    if (more := len(found) - MOST_DISAGREEMENTS) > 0:
        yield tag("p.quiet", f"Not listed: {counted(more, 'later disagreement')}.")


def _lines(found: Disagreement) -> Iterator[list[str | None]]:
    others = len(found.ids) - 1
    head = joined(str(found.id), tag("small", f"and {others:,} more") if others else None)
    for verdict in found.verdicts:
        by = joined(quote(verdict.who), tag("small.whole", moment(verdict.at)))
        note = quote(verdict.note, LONGEST_NOTE) if verdict.note else None
        yield [head, tag("span.whole", word(verdict.anomaly)), by, note]
        head = Html()

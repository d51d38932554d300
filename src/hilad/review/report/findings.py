"""The findings by kind, each with its reasons and notes."""

from collections.abc import Iterator

from hilad.review.cells import text_of
from hilad.review.report.facts import Facts, Finding
from hilad.review.report.facts import Kind as FindingKind
from hilad.review.report.markup import (
    Html,
    Part,
    figure,
    joined,
    listed,
    moment,
    quote,
    statement,
    table,
    tag,
)
from hilad.session import How, Session
from hilad.table import Kind
from hilad.table.schema import counted
from hilad.verdicts import exported_columns

MOST_CELLS = 6
MOST_IDS = 10
MOST_NOTES = 5
LONGEST_NOTE = 1000
NO_TAG = "No kind given"

_WAYS = {
    How.ASKED: "Judged by",
    How.AUDIT: "Drawn at random, and judged by",
    How.COVERED: "Covered by the verdict on another row, by",
    How.CONDITION: "Decided by condition, by",
    How.IMPORTED: "Imported, under the name",
}


def findings(facts: Facts) -> Iterator[Html]:
    if not facts.kinds:
        yield tag("p", "No row has been judged an anomaly.")
        return
    shown, valued = list(facts.shown()), facts.status.value is not None
    yield tag(
        "p",
        "A kind is the tag that a reviewer gave. Rows that one decision covers, such as copies or "
        "an episode, are one finding. The findings themselves are set out at the end.",
    )
    rows = [[_name(k), len(k.findings), k.rows, *[k.value] * valued] for k, _ in shown]
    tags = {kind.tag for kind, _ in shown}
    if others := [kind for kind in facts.kinds if kind.tag not in tags]:
        rest = FindingKind(None, [finding for kind in others for finding in kind.findings])
        name = counted(len(others), "smaller kind")
        rows.append([name, len(rest.findings), rest.rows, *[rest.value] * valued])
    yield table(["Kind", "Findings", "Rows", *["Value"] * valued], rows)  # type: ignore[arg-type]


def findings_in_full(facts: Facts) -> Iterator[Html]:
    if not (shown := list(facts.shown())):
        return
    valued = facts.status.value is not None
    yield tag(
        "p",
        "Rows are numbered from 0, in the order in which they were read. The reasons are hilad's, "
        "and the notes are the reviewers'.",
    )
    if (count := sum(len(some) for _, some in shown)) < facts.findings:
        yield tag(
            "p.caution",
            f"{count:,} of the {facts.findings:,} findings are set out below: of each kind the "
            f"{'most valuable' if valued else 'largest, and then the earliest'}. "
            "An export of the anomalies has them all.",
        )
    columns = _naming_columns(facts.session)
    for kind, some in shown:
        part = f"{len(some):,} of " * (len(some) < len(kind.findings))
        yield tag("h3", _name(kind), tag("small", part + counted(len(kind.findings), "finding")))
        yield from (_finding(facts, finding, columns) for finding in some)


def _name(kind: FindingKind) -> str:
    return quote(kind.tag) if kind.tag else NO_TAG


def _naming_columns(session: Session) -> list[str]:
    """Those by which a reader knows a row, and then the table's first."""
    schema, settings, context = session.schema, session.settings, session.derivers.context
    stale = exported_columns(schema.names)
    own = [c for c in schema.columns if c.name not in stale and c.kind is not Kind.VECTOR]
    ids, texts = ([c.name for c in own if c.kind is kind][:1] for kind in (Kind.ID, Kind.TEXT))
    first = [*settings.key, *ids, *filter(None, [settings.value]), *context.timed, *texts]
    first += [*(context.series or ()), *context.entities]
    return list(dict.fromkeys([*first, *(column.name for column in own)]))[:MOST_CELLS]


def _finding(facts: Facts, finding: Finding, columns: list[str]) -> Html:
    session, first = facts.session, finding.verdicts[0]
    cells, several = session.row(first.id), len(finding.verdicts) > 1
    pairs = (
        tag("span", tag("span.quiet", quote(name, 40)), " ", quote(text_of(cells[name])))
        for name in columns
        if cells[name] is not None
    )
    reasons = (tag("li", statement(text)) for text in session.explain(first.id).statements)
    value = tag("span.value", figure(finding.value)) if facts.status.value is not None else None
    return tag(
        "article",
        tag("h4", tag("span", _heading(facts, finding)), value),
        tag("p.quiet", _extent(facts, finding), f" Row {first.id} is shown.") if several else None,
        tag("p.cells", listed(pairs, " ")),
        tag("ul", *reasons),
        *_notes(finding),
        tag("p.quiet", f"{_WAYS[first.how]} ", quote(first.who), f", {moment(first.at)}."),
    )


def _heading(facts: Facts, finding: Finding) -> Part:
    first, rows = finding.verdicts[0], len(finding.verdicts)
    if first.how is How.CONDITION:
        condition = statement(facts.conditions[first.action])
        return joined(f"{counted(rows, 'row')} where ", tag("code", condition))
    return f"Row {first.id}" + f" and {rows - 1:,} more" * (rows > 1)


def _extent(facts: Facts, finding: Finding) -> str:
    ids, clock = sorted(finding.ids), facts.session.derivers.context.clock
    if ids[-1] - ids[0] == len(ids) - 1:
        text = f"Rows {ids[0]} to {ids[-1]}"
    else:
        more = f" and {len(ids) - MOST_IDS:,} more" * (len(ids) > MOST_IDS)
        text = f"Rows {', '.join(map(str, ids[:MOST_IDS]))}{more}"
    times = clock.extent(facts.session.rows(ids)) if clock and clock.dated else ()
    return f"{text}, from {times[0]} to {times[1]}." if len(set(times)) > 1 else f"{text}."


def _notes(finding: Finding) -> Iterator[Html]:
    signed = (pair for v in finding.verdicts for pair in ((v.who, v.note), *v.other_notes))
    notes = [(who, note) for who, note in dict.fromkeys(signed) if note]
    for who, note in notes[:MOST_NOTES]:
        said = tag("p", quote(note, LONGEST_NOTE))
        yield tag("blockquote", said, tag("footer.quiet", quote(who)))
    if len(notes) > MOST_NOTES:
        yield tag("p.quiet", f"An export has {counted(len(notes) - MOST_NOTES, 'more note')}.")

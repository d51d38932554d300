"""A report's sections. Each is a function that yields its parts, and is left out if it has none."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hilad.review.report.chart import discovery_curve
from hilad.review.report.checksums import Present, Source, presents, sources_of
from hilad.review.report.facts import Facts
from hilad.review.report.findings import findings, findings_in_full
from hilad.review.report.markup import (
    Html,
    figure,
    joined,
    listed,
    moment,
    quote,
    statement,
    table,
    tag,
    terms,
)
from hilad.review.report.reviewers import agreement, disagreements
from hilad.review.status import amounts
from hilad.session import How, Verdict
from hilad.table.schema import counted
from hilad.verdicts import word

MOST_LISTED = 30  # columns, conditions or reviewers
MOST_SOURCES = 100
MOST_NOTICES = 10
LONGEST_LINE = 500

_METHODS = {
    "bayes": "a Gaussian process that starts from several outlier detectors",
    "hilad": "an ensemble whose members are reweighted by the verdicts (Das et al., 2024)",
    "online": "an isolation forest that takes a step with each verdict (Siddiqui et al., 2018)",
    "unsupervised": "an ensemble of outlier detectors, which learns nothing from the verdicts",
}
_WAYS = {
    How.ASKED: "Judged one by one",
    How.AUDIT: "Judged in the audit",
    How.COVERED: "Decided with another row",
    How.CONDITION: "Decided by condition",
    How.IMPORTED: "Imported",
}


def summary(facts: Facts) -> Iterator[Html]:
    now, left = facts.status, facts.status.remaining
    tiles = {
        "Rows in scope": figure(now.rows),
        "Anomalies found": figure(now.anomalies),
        "Value found": None if now.value_found is None else figure(now.value_found),
        "Left in the audited rows" if left and left.later else "Anomalies left": (
            _span(left.low, left.high - left.later) if left else "Not known"
        ),
    }
    yield tag("div.tiles", terms(tiles))
    judged = facts.came(How.ASKED, How.AUDIT)
    text = f"Of {counted(now.rows, 'row')}, reviewers judged {judged:,} one by one"
    if bulk := now.labelled - judged:
        text += f", and {bulk:,} got a verdict in bulk"
    text += f". They found {counted(now.anomalies, 'anomalous row')}"
    if facts.findings < now.anomalies:
        text += f", which make {counted(facts.findings, 'finding')}"
    worth = None
    if now.value is not None and now.value_found is not None and now.anomalies:
        worth = joined(" Their ", quote(now.value), f" comes to {figure(now.value_found)}.")
    yield tag("p", f"{text}.", worth)
    if tagged := [kind for kind in facts.kinds if kind.tag][:3]:
        by = " by value" * (now.value is not None)
        named = (joined(quote(kind.tag, 60), f" ({counted(kind.rows, 'row')})") for kind in tagged)
        yield tag("p", f"The main {'kinds' if tagged[1:] else 'kind'}{by}: ", listed(named), ".")
    if left is None:
        yield tag("p", "How many anomalies are left is not known, as no audit has measured it.")
    else:
        yield tag("p", "In an audit, " * bool(left.sampled and left.unlabelled), str(left))
    if unseen := facts.ways[How.CONDITION, False] + facts.ways[How.IMPORTED, False]:
        yield tag(
            "p.caution",
            f"{counted(unseen, 'row')} dismissed by condition or by an import "
            f"{'is' if unseen == 1 else 'are'} taken to be harmless. No audit here checks that.",
        )


def _span(low: int, high: int) -> str:
    return figure(high) if low == high else f"{low:,} to {high:,}" if low else f"At most {high:,}"


def scope(facts: Facts) -> Iterator[Html]:
    session, now = facts.session, facts.status
    clock, rows = session.derivers.context.clock, figure(now.rows)
    times = clock.extent(session.table) if clock and clock.dated else ()
    if session.source:
        rows += ", searched in passes over their files"
    elif window := session.settings.window:
        rows += f", as a stream in windows of {window:,}"
    if now.held < now.rows:
        rows += f". The review holds {now.held:,} of them"
    period = (
        f"{times[0]} to {times[1]}{' among the rows held' * (now.held < now.rows)}"
        if times
        else None
    )
    columns = session.schema.columns
    yield terms(
        {
            "Rows": rows,
            "Period": period,
            "Columns used": _some([column.name for column in columns if column.learned]),
            "Columns not used": _some([column.name for column in columns if not column.learned]),
            "Superseded rows": f"{now.replaced:,}, by newer versions" if now.replaced else None,
            "Rows not yet ranked": f"{now.waiting:,}, in an open window" if now.waiting else None,
        }
    )
    if notices := [*now.notices, *map(str, now.alerts)]:
        yield tag("h3", "Notices on the data")
        yield tag("ul", *(tag("li", statement(n)) for n in notices[:MOST_NOTICES]))
        yield _cut(now.notice_count + len(now.alerts) - len(notices[:MOST_NOTICES]), "more notice")


def _some(names: Sequence[str]) -> Html:
    more = f" and {len(names) - MOST_LISTED:,} more" * (len(names) > MOST_LISTED)
    return joined(listed(quote(name, 80) for name in names[:MOST_LISTED]), more)


def _cut(count: int, noun: str) -> Html:
    return tag("p.quiet", f"Not listed: {counted(count, noun)}.") if count > 0 else Html()


def sources(facts: Facts) -> Iterator[Html]:
    every = sources_of(facts.session)
    if some := every[:MOST_SOURCES]:
        today = presents(some, facts.session.settings.reading.encoding)
        yield table(["File", "Rows", "Bytes", "CRC-32", "Now"], map(_source, some, today))
        rest = sum(source.rows for source in every[MOST_SOURCES:])
        if len(every) > len(some):
            more = f"{counted(len(every) - len(some), 'more file')}, with {counted(rest, 'row')}"
            yield tag("p.quiet", f"Not listed: {more}.")
    if not all(source.is_file for source in some):
        yield tag("p.quiet", "A database or a store has no checksum here.")
    if any(source.is_file for source in some):
        yield tag(
            "p.quiet",
            "Each CRC-32 (that of zlib, zip and gzip) was recorded when the file was read. It is "
            "of that many bytes from the start, after gzip is unpacked and UTF-16 is turned into "
            "UTF-8. It shows accidents, but not forgery. A SHA-256 was taken for this report, of a "
            "file that still had its CRC-32; check it with ",
            tag("code", "sha256sum"),
            ".",
        )
    if unfiled := facts.status.rows - sum(source.rows for source in every):
        text = f"{counted(unfiled, 'row')} came with no checksum, as from a program or a pipe."
        yield tag("p", text)


def _source(source: Source, today: Present) -> list[str | int]:
    if not source.is_file:
        what = tag("small", quote(source.sheet, LONGEST_LINE)) if source.sheet else None
        return [
            joined(quote(source.path, LONGEST_LINE), what),
            source.rows,
            "",
            "none",
            today.state,
        ]
    path = Path(source.path)
    name = joined(
        quote(path.name, 255),
        joined(", sheet ", quote(source.sheet)) if source.sheet else None,
        tag("small", quote(path.parent, LONGEST_LINE)),
        tag("small", tag("code", f"SHA-256 {today.sha256}")) if today.sha256 else None,
    )
    crc = "none" if source.crc is None else tag("code.whole", f"{source.crc:08x}")
    crc = joined(crc, tag("small", "not unpacked") if source.packed else None)
    return [name, source.rows, source.size, crc, tag("span.whole", today.state)]


def method(facts: Facts) -> Iterator[Html]:
    settings, context = facts.session.settings, facts.session.derivers.context
    family = settings.method.partition("-")[0]
    learning = " After each answer it learned, and ranked them again." * (family != "unsupervised")
    yield tag(
        "p",
        f"hilad ranked the rows by how unusual they are, for reviewers to judge.{learning} "
        "Every verdict here is a reviewer's or was imported: hilad gave none.",
    )
    described = f": {_METHODS[family]}" if family in _METHODS else None
    yield terms(
        {
            "Ranking": joined(quote(settings.method), described),
            "Order of review": None
            if settings.value is None
            else joined("by probability times ", quote(settings.value)),
            "History of each": _some([*(context.series or ()), *context.entities]),
            "Time": _some(context.timed),
            "Seed": str(settings.seed),
        }
    )


def curve(facts: Facts) -> Iterator[Html]:
    if not (now := facts.status).curve:
        return
    text = "Anomalous rows found after each answer."
    if now.answers < now.labelled:
        text += " An answer is one decision, which may cover many rows."
    if now.recent_labels:
        last = counted(now.recent_labels, "answer")
        text += f" Of the last {last} on rows of the queue, {now.recent_hits:,} found one."
    if drawn := facts.came(How.AUDIT):
        text += f" It includes {counted(drawn, 'answer')} on rows that were drawn at random."
    text += " A curve that levels off does not show that none is left."
    yield tag("figure", discovery_curve(now.curve), tag("figcaption", text))


def rules(facts: Facts) -> Iterator[Html]:
    session, now = facts.session, facts.status
    if not now.anomalies:
        return
    if not (found := session.rules()):
        yield tag("p", "No short rule sets the anomalies apart from the other rows.")
        return
    text = "They were fitted to these findings, so they may do less well on new rows."
    if now.held < now.rows:
        text += (
            " The last column is an estimate."
            if session.source
            else " The last column counts the rows held."
        )
    yield tag("p", f"Short descriptions of what was found, with the rows that meet each. {text}")
    yield table(
        ["Rule", "Anomalies", "Nominal", "Not reviewed"],
        ([statement(r), r.anomalies, r.nominals, r.unreviewed] for r in found),
    )


def value(facts: Facts) -> Iterator[Html]:
    session, now = facts.session, facts.status
    if now.value is None or now.value_found is None:
        return
    text = f" in the anomalous rows comes to {figure(now.value_found)}"
    if now.held == now.rows and (whole := float(amounts(session.table, now.value).sum())):
        text += f", or {now.value_found / whole:.2%} of the {figure(whole)} in all rows"
    caveat = "Amounts count whatever their sign. It is the value in question, not a proven loss."
    yield tag("p", "The column ", quote(now.value), f"{text}. {caveat}")


def what_is_left(facts: Facts) -> Iterator[Html]:
    now, left = facts.status, facts.status.remaining
    if left is None:
        yield tag(
            "p",
            "This report gives no total. A model cannot count the anomalies that it does not see: "
            "only an audit of rows drawn at random can.",
        )
    else:
        yield tag("p", str(left))
        if left.unlabelled:
            yield tag(
                "p",
                f"The sample stands for the {counted(left.unlabelled, 'row')} with no verdict. The "
                "interval asks nothing of the model, and holds however often it was looked at.",
            )
    if now.audit_open:
        drawn = counted(now.audit_open, "row")
        yield tag("p.caution", f"The audit is not finished: it still has {drawn} to be judged.")
    skipped = f", of which {now.skipped:,} skipped" * bool(now.skipped)
    dismissed = {
        "Dismissed by condition": How.CONDITION,
        "Dismissed by an import": How.IMPORTED,
        "Dismissed with another row": How.COVERED,
    }
    unseen = {name: count for name, how in dismissed.items() if (count := facts.ways[how, False])}
    counts = {name: counted(count, "row") for name, count in unseen.items()}
    yield terms({"With no verdict": counted(facts.undecided, "row") + skipped, **counts})
    if unseen:
        yield tag(
            "p",
            "An audit takes every verdict as right, and draws from no row that has one. "
            "Any anomalies among the dismissed rows are not counted as left.",
        )


def who_decided(facts: Facts) -> Iterator[Html]:
    given: dict[str, list[Verdict]] = {}
    for verdict in facts.verdicts:
        given.setdefault(verdict.who, []).append(verdict)
    if not given:
        yield tag("p", "No verdict has been given.")
        return
    yield tag("p", "The verdicts that stand, under the names given. hilad verifies no name.")
    names = sorted(given, key=lambda name: -len(given[name]))
    lines = (line for name in names[:MOST_LISTED] for line in _reviewer(name, given[name]))
    yield table(["Reviewer", "How", "Anomalies", "Nominal"], lines)
    yield _cut(len(names) - MOST_LISTED, "reviewer")
    yield from _conditions(facts)


def _reviewer(name: str, verdicts: list[Verdict]) -> Iterator[list[str | int]]:
    counts = Counter((verdict.how, verdict.anomaly) for verdict in verdicts)
    ends = (moment(end(verdict.at for verdict in verdicts)) for end in (min, max))
    head = joined(quote(name), tag("small", " to ".join(dict.fromkeys(ends))))
    for how, way in _WAYS.items():
        if counts[how, True] or counts[how, False]:
            yield [head, tag("span.whole", way), counts[how, True], counts[how, False]]
            head = Html()


def _conditions(facts: Facts) -> Iterator[Html]:
    covered: dict[int, list[Verdict]] = {}
    for verdict in facts.verdicts:
        if verdict.how is How.CONDITION:
            covered.setdefault(verdict.action, []).append(verdict)
    if not covered:
        return

    def line(verdicts: list[Verdict]) -> list[str | int]:
        first = verdicts[0]
        condition = tag("code", statement(facts.conditions[first.action]))
        note = tag("small", quote(first.note, LONGEST_LINE)) if first.note else None
        by = joined(quote(first.who), tag("small.whole", moment(first.at)))
        return [joined(condition, note), tag("span.whole", word(first.anomaly)), by, len(verdicts)]

    yield tag("h3", "Verdicts by condition")
    largest = sorted(covered.values(), key=len, reverse=True)
    yield table(["Condition", "Verdict", "By", "Rows"], map(line, largest[:MOST_LISTED]))
    yield _cut(len(largest) - MOST_LISTED, "smaller condition")


SECTIONS: dict[str, Callable[[Facts], Iterator[Html]]] = {
    "Summary": summary,
    "Scope": scope,
    "Sources and checksums": sources,
    "Method": method,
    "Discovery curve": curve,
    "Findings by kind": findings,
    "Rules": rules,
    "Value": value,
    "What is left": what_is_left,
    "Who decided what": who_decided,
    "Agreement between reviewers": agreement,
    "Open disagreements": disagreements,
    "Findings in full": findings_in_full,
}

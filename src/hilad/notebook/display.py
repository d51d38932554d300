"""What `_repr_html_` gives. It runs no script, and reads as well where styles are stripped."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from hilad.errors import HiladError
from hilad.review.report.chart import discovery_curve
from hilad.review.report.markup import (
    Html,
    Part,
    figure,
    joined,
    listed,
    quote,
    statement,
    table,
    tag,
    terms,
)
from hilad.review.status import Status, status
from hilad.session import Remaining, Session
from hilad.table.schema import counted
from hilad.verdicts import word

if TYPE_CHECKING:
    from hilad.evaluation.run import Run
    from hilad.explain import Explanation
    from hilad.rules import Rule


def session_html(session: Session) -> str | None:
    """Counts alone, as a notebook saves what it displays. It fits no model.

    A session that cannot be read, such as a closed one, leaves it to `repr`.
    """
    try:
        now, settings = status(session), session.settings
        columns = counted(len(session.schema.names), "column") if session.has_schema else None
    except HiladError:
        return None
    mode = f"a stream in windows of {settings.window:,}" if settings.window else None
    kept = joined("saved in ", quote(session.path.name)) if session.path else "not saved in a file"
    counts = {
        "Rows": now.rows,
        "Held": now.held if now.held < now.rows else None,
        "In the open window": now.waiting or None,
        "Anomalies": now.anomalies,
        "Nominal": now.nominals,
        "Skipped": now.skipped or None,
        "Value found": now.value_found,
        "Awaiting audit": now.audit_open or None,
    }
    return _framed(
        _heading("Session", quote(settings.method), mode, "a scan" * settings.scan, columns, kept),
        terms({name: figure(count) for name, count in counts.items() if count is not None}),
        *(_progress(now) if now.rows else [tag("p", "No rows have arrived yet.")]),
    )


def _progress(now: Status) -> list[Part]:
    recent = (
        f"Of the last {counted(now.recent_labels, 'answer')} on rows of the queue, "
        f"{now.recent_hits:,} found an anomaly."
    )
    unread = [
        joined(f"{counted(len(some), name)} in ", tag("code", f".{name}s"))
        for name, some in (("notice", now.notices), ("alert", now.alerts))
        if some
    ]
    return [
        _curve("Anomalies found", now.curve) if now.answers > 1 else None,
        tag("p", recent) if now.recent_labels else None,
        tag("p", str(now.remaining)) if now.remaining else None,
        tag("p.quiet", "See ", listed(unread, " and "), ".") if unread else None,
    ]


def explanation_html(explanation: "Explanation") -> str:
    reasons = ([quote(r.column), quote(r.shown), statement(r.typical)] for r in explanation.reasons)
    words = (
        tag("p", "Telling words in ", quote(name), ": ", listed(map(quote, some)), ".")
        for name, some in explanation.terms.items()
    )
    similar = listed(f"{row.id} ({word(row.anomaly)})" for row in explanation.similar)
    return _framed(
        _heading(f"Row {explanation.id}"),
        tag("p", statement(explanation.why))
        if explanation.why
        else table(["Column", "Value", "Why it stands out"], reasons),
        *words,
        tag("p.quiet", "Most like the labelled rows ", similar, ".") if similar else None,
    )


def rules_html(rules: "Sequence[Rule]") -> str:
    if not rules:
        why = "They need labelled anomalies that a short rule sets apart from the other rows."
        return _framed(tag("p", f"No rules. {why}"))
    skipped = any(rule.skipped for rule in rules)

    def line(rule: "Rule") -> list[str | int]:
        incident = tag("small", "One incident: it says little about later rows.")
        text = joined(statement(rule), incident if rule.incident else None)
        return [text, rule.anomalies, rule.nominals, rule.unreviewed, *[rule.skipped] * skipped]

    header = ["Rule", "Anomalies", "Nominal", "Not reviewed", *["Skipped"] * skipped]
    return _framed(table(header, map(line, rules)))


def remaining_html(left: Remaining) -> str:
    high = left.high - left.later
    tiles = {
        "Found": figure(left.found),
        "Left, estimated": figure(round(left.estimate)),
        "Left, with 95% confidence": f"{left.low:,} to {high:,}" if left.low < high else None,
        "Rows drawn": figure(left.sampled),
    }
    return _framed(_heading("Audit"), terms(tiles), tag("p", str(left)))


def run_html(run: "Run") -> str:
    rates = run.discovery_rate[: len(run.queried)]
    found = [round(rate * run.sought / 100) for rate in rates]
    title = f"{run.unit.capitalize()} found"
    tiles = {
        "Queries": figure(len(run.queried)),
        title: f"{max(found, default=0):,} of {run.sought:,}",
        "Discovery rate": f"{run.final_rate:.1f}%",
        "Area, of the ideal curve's": f"{run.area:.1f}%",
    }
    return _framed(
        _heading("Evaluation", quote(run.method), counted(run.rows, "row"), f"seed {run.seed}"),
        terms(tiles),
        _curve(title, found) if found else None,
    )


def _heading(title: str, *details: Part) -> Html:
    return tag("p", tag("strong", title), " ", tag("span.quiet", listed(details, " · ")))


def _curve(title: str, found: Sequence[int]) -> Html:
    return joined(tag("p.quiet", title), discovery_curve(found))


def _framed(*parts: Part) -> str:
    # Without these classes, Jupyter would typeset whatever stands between two dollar signs.
    return str(tag("div.hilad.tex2jax_ignore.mathjax_ignore", _style(), *parts))


@cache
def _style() -> Html:
    return tag("style", Html(files(__package__).joinpath("display.css").read_text("utf-8")))

"""`hilad status`: how far a review has come."""

from typing import Annotated

import typer

from hilad.cli.options import Json, SessionFile
from hilad.cli.output import command, counted, print_json, say, sparkline

CURVE_STEPS = 40


def status(
    path: SessionFile,
    forecast: Annotated[
        bool, typer.Option("--forecast", help="Also the finds to expect. This fits the model.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show how far the review has come, and whether it still finds anomalies.

    Example: hilad status claims.hilad
    """
    from hilad.review.status import AHEAD, status
    from hilad.session import Session

    with Session.open(path) as session:
        now, settings = status(session), session.settings
        expected = session.forecast(AHEAD) if forecast else None
        if as_json:
            labels = [vars(verdict) for verdict in session.labels]
            facts = {"settings": settings.to_json(), "labels": labels, "forecast": expected}
            print_json({"session": path} | now.to_dict() | facts)
            return
    held = f", {now.held:,} held" if now.held < now.rows else ""
    waiting = f", {now.waiting:,} waiting" if now.waiting else ""
    say(f"{path}: {counted(now.rows, 'row')}{held}{waiting}; method {settings.method}")
    lines = {
        "Labelled": f"{now.labelled:,}: {counted(now.anomalies, 'anomaly', 'anomalies')}, "
        f"{now.nominals:,} nominal",
        "Skipped": now.skipped and f"{now.skipped:,}",
        "Replaced": now.replaced and f"{now.replaced:,}, by newer versions",
        "Unreviewed": f"{now.unreviewed:,}",
        "Hit rate": now.recent_labels
        and f"{now.recent_hit_rate:.0%} of the last {counted(now.recent_labels, 'answer')}",
        "Last find": now.anomalies
        and now.since_last_hit
        and f"{counted(now.since_last_hit, 'answer')} ago",
        "Found": now.anomalies and f"{sparkline(now.curve, CURVE_STEPS)} {now.anomalies:,}",
        "Value": now.value and f"{now.value_found:,.2f} of {now.value} found",
        "Forecast": expected is not None and f"about {expected:.0f} in the next {AHEAD} answers",
        "Audit": now.audit_open and f"{counted(now.audit_open, 'drawn row')} to answer",
        "Left": now.remaining
        or (now.labelled and not now.audit_open and f"unknown until: {command('audit', path)}"),
        "Tags": ", ".join(f"{tag} ({count:,})" for tag, count in now.tags.items()),
    }
    say(*(f"{name:<12}{text}" for name, text in lines.items() if text))
    for remark in (*(f"Alert: {a}" for a in now.alerts), *(f"Note: {n}" for n in now.notices)):
        say(remark)
    if more := now.notice_count - len(now.notices):
        say(f"and {counted(more, 'more note')}")

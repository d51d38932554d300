"""`hilad status` and `export`: what a review has found."""

import sys
from typing import Annotated

import typer

from hilad.cli.options import Json, SessionFile
from hilad.cli.output import (
    command,
    counted,
    print_json,
    say,
    sparkline,
    warn,
)
from hilad.cli.rules import Dialect
from hilad.errors import SettingsError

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


def export(
    path: SessionFile,
    named: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE|DATABASE]",
            help="Rows go to .csv, .tsv, .csv.gz, .xlsx, .parquet or a database, rules to .sql, "
            "and the model to .model. "
            "Without it, a pipe gets CSV.",
        ),
    ] = None,
    out: Annotated[
        str | None, typer.Option("--out", "-o", metavar="FILE", help="The same as FILE.")
    ] = None,
    rows: Annotated[
        str, typer.Option(metavar="WHICH", help="held, all, labelled, anomalies or unlabelled.")
    ] = "held",
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A database's new table, or that which rules select from."
        ),
    ] = None,
    dialect: Dialect = None,
    as_json: Json = False,
) -> None:
    """Write the rows with their scores, verdicts and notes, the rules as SQL, or the model.

    Example: hilad export claims.hilad findings.xlsx --rows anomalies

    Example: hilad export claims.hilad shop.db --table findings --rows anomalies

    Example: hilad export claims.hilad rules.sql --table claims

    Example: hilad export claims.hilad fraud.model
    """
    from hilad.exchange.destination import destination_at
    from hilad.exchange.export import Export, export_file
    from hilad.exchange.thresholds import USUAL_THRESHOLDS, expectation
    from hilad.session import Session

    if named and out:
        raise SettingsError("both FILE and --out are given; name one file")
    destination = destination_at(text, table) if (text := named or out) else None
    with Session.open(path) as session:
        if destination is None or str(destination) == "-":
            if as_json or sys.stdout.isatty():
                raise SettingsError(f"name a file, as in: {command('export', path, 'out.csv')}")
            (piped := Export(session, rows)).write(sys.stdout.buffer)
            for remark in piped.remarks:
                warn(remark)
            return
        count, what = export_file(session, destination, rows, table or "data", warn, dialect)
        model = session.model(frozen=False) if what == "model" else None
        expected = [expectation(model, least) for least in USUAL_THRESHOLDS] if model else []
    if as_json:
        more = {"expect": expected} if expected else {}
        print_json({"file": destination, f"{what}s": count} | more)
    else:
        say(f"Wrote {counted(count, what)} to {getattr(destination, 'title', destination)}.")
        for each in expected:
            warn(each["text"])

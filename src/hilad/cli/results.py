"""`hilad status`, `rules` and `export`: what a review has found."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hilad.cli.options import Json, SessionFile
from hilad.cli.output import (
    command,
    counted,
    print_json,
    print_table,
    say,
    say_text,
    sparkline,
    warn,
)
from hilad.errors import SettingsError

CURVE_STEPS = 40

TableName = Annotated[
    str, typer.Option("--table", metavar="NAME", help="The table that the SQL selects from.")
]


def status(path: SessionFile, as_json: Json = False) -> None:
    """Show how far the review has come, and whether it still finds anomalies.

    Example: hilad status claims.hilad
    """
    from hilad.review.status import status
    from hilad.session import Session

    with Session.open(path) as session:
        now, settings = status(session), session.settings
        if as_json:
            labels = [vars(verdict) for verdict in session.labels]
            facts = {"settings": settings.to_json(), "labels": labels}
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
        "Hit rate": now.labelled
        and f"{now.recent_hit_rate:.0%} of the last {counted(now.recent_labels, 'answer')}",
        "Last find": now.anomalies
        and now.since_last_hit
        and f"{counted(now.since_last_hit, 'answer')} ago",
        "Found": now.anomalies and f"{sparkline(now.curve, CURVE_STEPS)} {now.anomalies:,}",
        "Tags": ", ".join(f"{tag} ({count:,})" for tag, count in now.tags.items()),
    }
    say(*(f"{name:<12}{text}" for name, text in lines.items() if text))
    for remark in (*(f"Alert: {a}" for a in now.alerts), *(f"Note: {n}" for n in now.notices)):
        say(remark)


def rules(
    path: SessionFile,
    kind: Annotated[
        str, typer.Option(metavar="NAME", help="best, or one of the paper's descriptions.")
    ] = "best",
    sql: Annotated[bool, typer.Option("--sql", help="Print them as one SQL query.")] = False,
    table: TableName = "data",
    as_json: Json = False,
) -> None:
    """Show short rules for the anomalies found so far, with the rows that each covers.

    Example: hilad rules claims.hilad
    """
    from hilad.exchange.rules import rules_sql, why_no_rules
    from hilad.session import Session

    with Session.open(path) as session:
        found = session.rules(kind, sql=sql)
        if as_json:
            print_json([rule.to_dict() for rule in found])
            if not found:
                warn(why_no_rules(session))
        elif sql:
            say_text(rules_sql(session, found, table))
        elif found:
            counts = ["anomalies", "nominals", "unreviewed"]
            rows = ([*(f"{vars(rule)[name]:,}" for name in counts), rule] for rule in found)
            print_table([*counts, "rule"], rows, right=counts)
        else:
            say(why_no_rules(session))


def export(
    path: SessionFile,
    destination: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]",
            help="Rows go to .csv, .tsv, .csv.gz or .parquet, rules to .sql, "
            "and the model to .model. "
            "Without it, a pipe gets CSV.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="The same as FILE.")
    ] = None,
    rows: Annotated[
        str, typer.Option(metavar="WHICH", help="all, labelled, anomalies or unlabelled.")
    ] = "all",
    table: TableName = "data",
    as_json: Json = False,
) -> None:
    """Write the rows with their scores, verdicts and notes, or the rules as SQL.

    Example: hilad export claims.hilad findings.csv --rows anomalies

    Example: hilad export claims.hilad rules.sql --table claims
    """
    from hilad.exchange.export import export_file, export_rows
    from hilad.exchange.rules import why_no_rules
    from hilad.session import Session

    if destination and out:
        raise SettingsError(f"both {destination} and --out {out} are given; name one file")
    destination = destination or out
    with Session.open(path) as session:
        if destination is None or str(destination) == "-":
            if as_json or sys.stdout.isatty():
                raise SettingsError(f"name a file, as in: {command('export', path, 'out.csv')}")
            export_rows(session, sys.stdout.buffer, rows=rows)
            return
        count, what = export_file(session, destination, rows, table)
        if (count, what) == (0, "rule"):
            warn(why_no_rules(session))
    if as_json:
        print_json({"file": destination, f"{what}s": count})
    else:
        say(f"Wrote {counted(count, what)} to {destination}.")

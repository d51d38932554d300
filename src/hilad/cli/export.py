"""`hilad export`: hand on the rows, the rules or the model."""

import sys
from typing import Annotated

import typer

from hilad.cli.options import Dialect, Json, SessionFile
from hilad.cli.output import command, counted, print_json, say, warn
from hilad.errors import SettingsError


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
    from hilad.exchange.export import export_file, export_rows
    from hilad.exchange.thresholds import USUAL_THRESHOLDS, expectation
    from hilad.session import Session

    if named and out:
        raise SettingsError("both FILE and --out are given; name one file")
    destination = destination_at(text, table) if (text := named or out) else None
    with Session.open(path) as session:
        if destination is None or str(destination) == "-":
            if as_json or sys.stdout.isatty():
                raise SettingsError(f"name a file, as in: {command('export', path, 'out.csv')}")
            export_rows(session, sys.stdout.buffer, rows=rows, remark=warn)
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

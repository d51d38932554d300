"""`hilad report`: a review written up for someone who did not take part."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hilad.cli.options import Json, SessionFile
from hilad.cli.output import command, print_json, say
from hilad.errors import SettingsError


def report(
    path: SessionFile,
    destination: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="An .html file. Without it, a pipe gets the page."),
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Default: it names the session.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the findings, what is left and who decided what as one printable HTML file.

    Example: hilad report claims.hilad report.html
    """
    from hilad.review.report import write_report
    from hilad.session import Session

    piped = destination is None or str(destination) == "-"
    if piped and (as_json or sys.stdout.isatty()):
        raise SettingsError(f"name a file, as in: {command('report', path, 'report.html')}")
    if destination and not piped and destination.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(
            f"a report is HTML, so end the name in .html, not as {destination.name}; "
            "a browser prints it to PDF"
        )
    with Session.open(path) as session:
        write_report(session, sys.stdout.buffer if piped else str(destination), title=title)
    if as_json:
        print_json({"file": destination})
    elif not piped:
        say(f"Wrote the report to {destination}.")

"""`hilad add` and `flush`: bring more rows into a session."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilad.cli.options import (
    FORMATS,
    KEY_HELP,
    Given,
    Json,
    SessionFile,
    with_data,
    with_file_reading,
)
from hilad.cli.output import command, counted, print_json, say

if TYPE_CHECKING:
    from hilad.review.opening import Data
    from hilad.session import Report, Session


@with_file_reading
@with_data
def add(
    path: SessionFile,
    data: Annotated["Data", typer.Argument(metavar="DATA", help=f"More rows: {FORMATS}")],
    reading: Given,
    everything: Annotated[
        bool | None,
        typer.Option(
            "--all/--only-new",
            help="Add every row, or none that equals a held one. "
            "Default: add nothing, and ask, if there are such rows.",
        ),
    ] = None,
    key: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help=KEY_HELP)] = None,
    as_json: Json = False,
) -> None:
    """Add a later file's rows, or what is new in a file that changed. Labels carry over.

    Example: hilad add claims.hilad next-week.csv
    """
    from hilad.exchange.adding import add_file
    from hilad.session import Session

    with Session.open(path) as session:
        added = add_file(session, data, everything=everything, key=key or (), reading=reading)
        if not as_json:
            tell_added(session, path, added)
            return
        print_json(
            {
                "added": len(added.ids),
                "first_id": added.ids.start if added.ids else None,
                "known": added.known,
                "edited": added.edited,
                "alike": added.alike,
                "rows": session.arrived,
                "waiting": session.waiting,
                **_report_json(added),
            }
        )


def tell_added(session: "Session", path: Path, added: "Report") -> None:
    ids, rows = added.ids, session.arrived
    span = f" (ids {ids[0]} to {ids[-1]})" if len(ids) > 1 else f" (id {ids[0]})" if ids else ""
    say(f"Added {counted(len(ids), 'row')}{span}; {path} now has {rows:,}.")
    if added.known:
        say(f"Left out {counted(added.known, 'row')} that it has already; --all adds those too.")
    if added.edited:
        say(
            f"New versions of known records: {counted(added.edited, 'row')}. "
            "The earlier ones leave the queue, and keep their labels."
        )
    tell_waiting(session, path)
    _tell_report(added)


def tell_waiting(session: "Session", path: Path) -> None:
    if waiting := session.waiting:
        rows = counted(waiting, "row")
        say(f"Waiting for a window to fill: {rows}. To close it now:  {command('flush', path)}")


def _tell_report(report: "Report") -> None:
    for window in report.windows:
        if window.drifted:
            say(f"Alert: {window}")
    for notice in report.notices:
        say(f"Note: {notice}")


def _report_json(report: "Report") -> dict[str, object]:
    windows = [window.drift.to_dict() for window in report.windows]
    return {"drifted": report.drifted, "windows": windows, "notices": report.notices}


def flush(path: SessionFile, as_json: Json = False) -> None:
    """Close a stream's partly filled window, so that its rows can be reviewed.

    Example: hilad flush live.hilad
    """
    from hilad.session import Session

    with Session.open(path) as session:
        report = session.flush()
    rows = sum(len(window.ids) for window in report.windows)
    if as_json:
        print_json({"flushed": rows, **_report_json(report)})
    else:
        say(f"Closed a window of {counted(rows, 'row')}." if rows else "No row was waiting.")
        _tell_report(report)

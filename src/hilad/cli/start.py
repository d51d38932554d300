"""`hilad start`, `add`, `flush` and `import`: bring rows and labels into a session."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilad.cli.grids import Scheduler, workers
from hilad.cli.options import (
    Given,
    Json,
    Note,
    SessionFile,
    Tag,
    Who,
    with_file_reading,
    with_labelling,
    with_reading,
    with_settings,
)
from hilad.cli.output import command, counted, print_json, print_table, say, warn
from hilad.cli.rescan import tell_scanned

if TYPE_CHECKING:
    from hilad.session import Report, Session
    from hilad.workflow.adding import Addition
    from hilad.workflow.labels import Imported

MOST_COLUMNS_LISTED = 60
_TABLE = "CSV, TSV, Parquet, JSON Lines or xlsx."


@with_labelling
@with_settings
@with_reading
def start(
    data: Annotated[Path, typer.Argument(metavar="DATA", help=f"{_TABLE} Or a folder or glob.")],
    reading: Given,
    settings: Given,
    labelling: Given,
    path: Annotated[
        Path | None,
        typer.Option(
            "--session", metavar="FILE", help="The new session. Default: DATA's name with .hilad."
        ),
    ] = None,
    label_file: Annotated[
        Path | None,
        typer.Option(
            "--labels",
            metavar="FILE",
            help="Labels known beforehand. Without it, --label-column is a column of DATA.",
            rich_help_panel="Labels to import",
        ),
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Make a session file from a table, and tell how each column was read.

    Example: hilad start claims.csv --session claims.hilad --ignore adjuster
    """
    from hilad.workflow import opening
    from hilad.workflow.labels import LabelColumns

    path = path or opening.session_path(data)
    columns = LabelColumns(**labelling) if labelling or label_file else None
    with workers(1, scheduler) as executor:
        session, imported = opening.start(
            data, path, settings, reading, columns, label_file, executor
        )
    with session:
        if as_json:
            print_json(
                {
                    "session": path,
                    "rows": session.arrived,
                    "columns": session.table.describe() if len(session.ids) else [],
                    "notices": session.notices,
                    "imported": imported and imported.to_dict(),
                }
            )
            return
        tell_started(session, path)
        if imported:
            say(_import_summary(imported))
        say("", f"Review it with:  {command('review', path)}")
        say(f"Or row by row:   {command('next', path)}")


def tell_started(session: "Session", path: Path) -> None:
    say(f"Started {path} with {counted(session.arrived, 'row')}.")
    tell_scanned(session)
    tell_waiting(session, path)
    if not len(session.ids):
        return
    columns = session.table.describe()
    listed = columns
    if len(columns) > MOST_COLUMNS_LISTED:
        listed = [c for c in columns if c["kind"] != "number" or c["strays"] or not c["learned"]]
    say("")
    print_table(
        ["column", "read as", "learned", "gaps", "why"],
        (
            [c["name"], c["kind"], "yes" if c["learned"] else "no", c["gaps"] or "", c["why"]]
            for c in listed
        ),
        right=["gaps"],
    )
    if rest := len(columns) - len(listed):
        say(f"{counted(rest, 'column')} of plain numbers, all learned from, not listed.")
    say("", *(f"Note: {notice}" for notice in session.notices))
    say(
        "To read a column otherwise, start a new session with --type COLUMN=KIND (number, category,"
    )
    say("boolean, time, id or text) or --ignore COLUMN.")


@with_file_reading
def add(
    path: SessionFile,
    data: Annotated[Path, typer.Argument(metavar="DATA", help=f"More rows: {_TABLE}")],
    reading: Given,
    everything: Annotated[
        bool, typer.Option("--all", help="Add every row, even those that the session has.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add a later file's rows, or what is new in a file that changed. Labels carry over.

    Example: hilad add claims.hilad next-week.csv
    """
    from hilad.session import Session
    from hilad.workflow.adding import add_file

    with Session.open(path) as session:
        added = add_file(session, data, everything=everything, reading=reading)
        if not as_json:
            tell_added(session, path, added)
            return
        print_json(
            {
                "added": len(added.ids),
                "first_id": added.ids.start if added.ids else None,
                "known": added.known,
                "edited": added.edited,
                "rows": session.arrived,
                "waiting": session.waiting,
                **_report_json(added.report),
            }
        )


def tell_added(session: "Session", path: Path, added: "Addition") -> None:
    ids, rows = added.ids, session.arrived
    span = f" (ids {ids[0]} to {ids[-1]})" if len(ids) > 1 else f" (id {ids[0]})" if ids else ""
    say(f"Added {counted(len(ids), 'row')}{span}; {path} now has {rows:,}.")
    if added.known:
        say(f"Left out {counted(added.known, 'row')} that it has already; --all adds those too.")
    if added.edited:
        say(
            f"Added with a known id and other values: {counted(added.edited, 'row')}. "
            "Earlier versions stay, with their labels."
        )
    tell_waiting(session, path)
    _tell_report(added.report)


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


@with_file_reading
@with_labelling
def import_(
    path: SessionFile,
    labelling: Given,
    reading: Given,
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[LABELS]",
            help="A file of ids and verdicts. Without it, a column of the session's own rows.",
        ),
    ] = None,
    note: Note = None,
    tag: Tag = None,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Import labels from a file or a column: all of them, or on any error none.

    Example: hilad import claims.hilad audit.csv --id-column claim_id --label-column verdict
    """
    from hilad.session import Session
    from hilad.workflow.labels import import_labels

    with Session.open(path) as session:
        imported = import_labels(
            session, source, note=note, tag=tag, who=who, **labelling, **reading
        )
        if imported.label_column in (column.name for column in session.schema.learned):
            warn(
                f"this session also learns from column {imported.label_column}, which gives the "
                "verdicts away; start a new one with --label-column"
            )
    if as_json:
        print_json(imported.to_dict())
    else:
        say(_import_summary(imported))


def _import_summary(imported: "Imported") -> str:
    found = imported.to_dict()
    matched = f", matched by {imported.id_column}" if imported.id_column else ""
    parts = [
        f"Imported {counted(found['labels'], 'label')}",
        f"from column {imported.label_column}{matched}:",
        f"{counted(found['anomalies'], 'anomaly', 'anomalies')}, {found['nominals']:,} nominal.",
    ]
    remarks = {
        "Already so labelled": imported.unchanged,
        "Verdicts changed": imported.changed,
        "Cells with another value, passed over": imported.passed_over,
    }
    return " ".join([*parts, *(f"{what}: {count:,}." for what, count in remarks.items() if count)])

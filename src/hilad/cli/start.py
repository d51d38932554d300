"""`hilad start`: make a session, and tell how its table was read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.add import tell_waiting
from hilad.cli.labels import import_summary
from hilad.cli.options import (
    FORMATS,
    Given,
    Json,
    Scheduler,
    cluster_at,
    with_data,
    with_labelling,
    with_reading,
    with_settings,
)
from hilad.cli.output import command, counted, print_json, print_table, say
from hilad.cli.rescan import tell_scanned
from hilad.errors import SettingsError

if TYPE_CHECKING:
    from hilad.review.opening import Data
    from hilad.session import Session

MOST_COLUMNS_LISTED = 60


@with_labelling
@with_settings
@with_reading
@with_data
def start(
    data: Annotated["Data", typer.Argument(metavar="DATA", help=f"{FORMATS} Or a folder or glob.")],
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

    Example: hilad start postgresql://ana@db.example.com/shop --table payments
    """
    compile_ahead(settings)
    from hilad.exchange.labels import LabelColumns
    from hilad.review import opening

    if ":" in settings.get("method", ""):
        raise SettingsError(
            "the step-by-step commands load no learner of your own; "
            "give --method to `hilad review`, `watch` or `evaluate`"
        )
    path = path or opening.session_path(data)
    columns = LabelColumns(**labelling) if labelling or label_file else None
    with cluster_at(scheduler) as executor:
        session, imported = opening.start(
            data, path, settings, reading, columns, label_file, executor
        )
    with session:
        if as_json:
            print_json(
                {
                    "session": path,
                    "rows": session.arrived,
                    "columns": session.table.describe() if session.held else [],
                    "context": context_of(session) if session.held else None,
                    "notices": session.notices,
                    "imported": imported and imported.to_dict(),
                }
            )
            return
        tell_started(session, path)
        if imported:
            say(import_summary(imported))
        say("", f"Review it with:  {command('review', path)}")
        say(f"Or row by row:   {command('next', path)}")


def compile_ahead(settings: Given) -> None:
    """A session does so too, but only after the imports and the reading that this overlaps."""
    from hilad.warm_up import METHOD, warm_up

    warm_up(settings.get("method", METHOD))


def tell_started(session: "Session", path: Path) -> None:
    say(f"Started {path} with {counted(session.arrived, 'row')}.")
    tell_scanned(session)
    tell_waiting(session, path)
    if not session.held:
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
    _tell_context(context_of(session))
    say("", *(f"Note: {notice}" for notice in session.notices))
    say(
        f"To leave a column out:  {command('columns', path)} --ignore COLUMN",
        "--type COLUMN=KIND reads one as number, category, boolean, time, id, text or vector.",
    )


def context_of(session: "Session") -> dict[str, Any]:
    derivers = session.derivers
    context, given = derivers.context, session.schema
    return {
        "time": list(context.clock.sources) if context.clock else [],
        "entities": list(context.entities),
        "series": None if context.series is None else list(context.series),
        "derived": list(derivers.schema(given).names[len(given.names) :]),
    }


def _tell_context(found: dict[str, Any]) -> None:
    series = found["series"]
    lines = {
        "Time": ", ".join(found["time"]),
        "Entities": ", ".join(found["entities"]),
        "Series": series is not None
        and (f"one for each {' and '.join(series)}" if series else "one"),
    }
    if told := [f"{name + ':':<10}{text}" for name, text in lines.items() if text]:
        say("", *told)
    if found["derived"]:
        say("", "Derived and learned from:", *(f"  {name}" for name in found["derived"]))
    if found["entities"] or series is not None:
        say("To choose otherwise, start anew with --entity and --time, or with --no-context.")

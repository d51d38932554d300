"""`hilad rescan`, and what `start` and `review` say about a table that is scanned."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilad.cli.options import Json, Scheduler, SessionFile, cluster_at, with_data
from hilad.cli.output import command, counted, print_json, say
from hilad.errors import InputError

if TYPE_CHECKING:
    from hilad.io.datasets import Dataset
    from hilad.review.opening import Data
    from hilad.session import Session

MOST_PROBLEMS_TOLD = 3


@with_data
def rescan(
    path: SessionFile,
    data: Annotated[
        "Data | None",
        typer.Argument(
            metavar="[DATA]", help="Where there are rows to join, or where the source has moved to."
        ),
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Search a table that is larger than memory again, with what has been learned.

    Example: hilad rescan events.hilad
    """
    from hilad.session import Session

    with cluster_at(scheduler) as executor, Session.open(path, executor=executor) as session:
        found = session.scanner.rescan(data)
        if as_json:
            print_json({"rows": session.arrived, "held": session.held, "new": found})
        else:
            _tell_rescanned(session, found)


def _tell_rescanned(session: "Session", found: int) -> None:
    rows, held = counted(session.arrived, "row"), session.held
    say(f"Scanned {rows}: {counted(found, 'new candidate')}, and {held:,} rows held in all.")


def tell_scanned(session: "Session") -> None:
    if source := session.source:
        say(
            f"They stay in {source}. The session holds a "
            f"sample and the best candidates, {counted(session.held, 'row')}."
        )


def offer_files(
    session: "Session", source: "Dataset", data: "Data", path: Path, add: bool | None
) -> None:
    """Tell how the files at `data` differ from the session's own, and take in new ones if asked."""
    try:
        if news := source.news_at(data):
            say(f"{data} has {news} that the session does not know.")
            if add:
                _tell_rescanned(session, session.scanner.rescan(data))
                return
            say(f"To take in the change:  {command('rescan', path, data)}")
    except InputError as error:
        say(error)
    if problems := list(islice(source.problems(), MOST_PROBLEMS_TOLD)):
        say(*problems, "Every label stays with its row, and the rows held can still be reviewed.")

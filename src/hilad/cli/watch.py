"""`hilad watch`: a live stream in, JSON Lines out."""

import os
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilad.cli.options import (
    Given,
    MinProbability,
    check_no_table,
    data_at,
    flag,
    with_database,
    with_reading,
    with_settings,
)
from hilad.cli.output import counted, print_json
from hilad.errors import InputError, SettingsError

if TYPE_CHECKING:
    from hilad.exchange.alerting import Alerter

DEFAULT_WINDOW = 1024
DEFAULT_TOP = 5
DEFAULT_PROBABILITY = 0.5  # of a model's alerts
_TYPING = {"ignore", "types", "decimal", "date_order"}
_FOLDER = "In a folder"


@with_settings
@with_reading
@with_database
def watch(
    reading: Given,
    settings: Given,
    database: Given,
    places: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL] [FOLDER|DATABASE]",
            help="A folder's files or a table's rows, now and to come. Default: standard input.",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="FILE", help="Judge each row as it comes, and learn nothing."
        ),
    ] = None,
    min_probability: MinProbability = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--session",
            metavar="FILE",
            help="Keep the stream here, to restart it and to review it live. Made if absent.",
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Rows to report per window. Default: 5.")
    ] = None,
    flush: Annotated[
        bool, typer.Option("--flush/--no-flush", help="Close the last, partial window at the end.")
    ] = True,
    once: Annotated[bool, typer.Option("--once", help="Read what is there, then end.")] = False,
    pattern: Annotated[
        str | None, flag("--pattern", "GLOB", "The names to read. Default: tables'.", _FOLDER)
    ] = None,
    settle: Annotated[
        float,
        flag("--settle", "SECONDS", "Quiet time after which a file counts as complete.", _FOLDER),
    ] = 5.0,
) -> None:
    """Follow rows as they come; print each window's top rows and drift alerts as JSON Lines.

    A window has 1024 rows, unless --window says otherwise.

    Example: tail -n +1 -f sensors.csv | hilad watch --window 500

    Example: hilad watch incoming/ --session live.hilad

    Example: hilad watch shop.db --table payments --by paid_at --session live.hilad

    Example: hilad watch incoming/ --model fraud.model --min-probability 0.8
    """
    model, place = _told_apart([place for place in places or () if place != "-"], model)
    if not place:
        check_no_table(database)
        if sys.stdin.isatty():
            raise InputError(
                "there is nothing to read; name a folder, or pipe rows into hilad watch"
            )
    from hilad.exchange.folder import Folder
    from hilad.exchange.watch import Watcher
    from hilad.io.databases import Database
    from hilad.io.databases.feeds import RisingFeed
    from hilad.io.delta_dataset import is_delta
    from hilad.review.opening import open_stream

    data = data_at(place, **database) if place else None
    table = RisingFeed(data) if isinstance(data, Database) else None
    folder = data if isinstance(data, Path) and data.is_dir() else None
    if data and not (table or folder):
        raise InputError(f"{data} is no folder; name one, or pipe a file in: hilad watch < FILE")
    if folder and is_delta(folder):
        raise InputError(
            f"{folder} is a Delta table, which is not watched; give it to hilad review"
        )
    with ExitStack() as stack:
        watcher: Watcher | Alerter
        if model:
            learning = {"session": path, "top": top, **settings}
            watcher = _alerter(model, min_probability, reading, learning)
        else:
            session = stack.enter_context(open_stream(path, settings, reading, DEFAULT_WINDOW))
            watcher = Watcher(session, DEFAULT_TOP if top is None else top, min_probability)
        if table:
            events = watcher.follow_table(table, once)
        elif folder:
            events = watcher.follow_folder(Folder(folder, pattern, settle, _output()), once)
        else:
            events = watcher.follow(sys.stdin.buffer)
        try:
            for event in events:
                print_json(event)
            for event in watcher.flush() if flush else ():
                print_json(event)
        except KeyboardInterrupt:
            print_json(watcher.summary())
            raise
        print_json(watcher.summary())
    if errors := watcher.counts["errors"]:
        raise InputError(f"{counted(errors, 'file')} could not be read; see the error events")


def _told_apart(places: list[str], model: Path | None) -> tuple[Path | None, str | None]:
    """The model, and the folder or database."""
    from hilad.model.file import names_a_model

    models = [*filter(names_a_model, map(Path, places)), *filter(None, [model])]
    folders = [place for place in places if Path(place) not in models]
    if len(models) > 1 or len(folders) > 1:
        raise SettingsError("a watch takes at most one model and one folder; name no more")
    return next(iter(models), None), next(iter(folders), None)


def _alerter(path: Path, least: float | None, reading: Given, learning: Given) -> "Alerter":
    from hilad.exchange.alerting import Alerter
    from hilad.model import Model

    typing = {"type" if name == "types" else name for name in reading.keys() & _TYPING}
    for name in (*(name for name, value in learning.items() if value is not None), *typing):
        raise SettingsError(
            f"a model is frozen and has no windows, so it takes no --{name.replace('_', '-')}; "
            "leave that out"
        )
    model, least = Model.load(path), DEFAULT_PROBABILITY if least is None else least
    return Alerter(model, least, replace(model.reading, **reading))


def _output() -> os.stat_result | None:
    with suppress(OSError, ValueError):
        return os.fstat(sys.stdout.fileno())
    return None

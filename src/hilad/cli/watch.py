"""`hilad watch`: a live stream in, JSON Lines out."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hilad.cli.options import Given, flag, with_reading, with_settings
from hilad.cli.output import counted, print_json
from hilad.errors import InputError

DEFAULT_WINDOW = 1024
_FOLDER = "In a folder"


@with_settings
@with_reading
def watch(
    reading: Given,
    settings: Given,
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER]",
            help="Read its files, and those to come. Without it: standard input.",
        ),
    ] = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--session",
            metavar="FILE",
            help="Keep the stream here, to restart it and to review it live. Made if absent.",
        ),
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="Rows to report per window.")] = 5,
    flush: Annotated[
        bool, typer.Option("--flush/--no-flush", help="Close the last, partial window at the end.")
    ] = True,
    once: Annotated[
        bool, typer.Option("--once", help="Read what is there, then end.", rich_help_panel=_FOLDER)
    ] = False,
    pattern: Annotated[
        str | None, flag("--pattern", "GLOB", "The names to read. Default: tables'.", _FOLDER)
    ] = None,
    settle: Annotated[
        float,
        flag("--settle", "SECONDS", "Quiet time after which a file counts as complete.", _FOLDER),
    ] = 5.0,
) -> None:
    """Follow CSV or JSON Lines; print each window's top rows and drift alerts as JSON Lines.

    A window has 1024 rows, unless --window says otherwise.

    Example: tail -n +1 -f sensors.csv | hilad watch --window 500

    Example: hilad watch incoming/ --session live.hilad
    """
    folder = None if str(folder) == "-" else folder
    if folder and not folder.is_dir():
        raise InputError(f"{folder} is no folder; name one, or pipe a file in: hilad watch < FILE")
    if not folder and sys.stdin.isatty():
        raise InputError("there is nothing to read; name a folder, or pipe rows into hilad watch")
    from hilad.exchange.folder import Folder
    from hilad.exchange.watch import Watcher
    from hilad.review.opening import open_stream

    with open_stream(path, settings, reading, DEFAULT_WINDOW) as session:
        watcher = Watcher(session, top)
        if folder:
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


def _output() -> os.stat_result | None:
    with suppress(OSError, ValueError):
        return os.fstat(sys.stdout.fileno())
    return None

"""`hilad review`: find or start the session, then hand it to the page or the terminal."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hilad.cli.add import tell_added
from hilad.cli.options import (
    Given,
    Scheduler,
    Who,
    cluster_at,
    with_data,
    with_reading,
    with_settings,
)
from hilad.cli.output import command, counted, say
from hilad.cli.rescan import offer_files
from hilad.cli.start import compile_ahead, tell_started
from hilad.cli.steering import WhereText
from hilad.errors import InputError, SettingsError

if TYPE_CHECKING:
    from hilad.session import Session


def _serving(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Serving colleagues")


@with_settings
@with_reading
@with_data
def review(
    resources: typer.Context,
    reading: Given,
    settings: Given,
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA|SESSION]",
            help="A table or a session file. Without one, a synthetic demo table.",
        ),
    ] = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--session", metavar="FILE", help="Where it is kept. Default: DATA's name with .hilad."
        ),
    ] = None,
    terminal: Annotated[
        bool, typer.Option("--terminal", help="Review in the terminal, as over SSH.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="The page's port. Default: a free one."),
    ] = None,
    browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Open the page in a browser.")
    ] = True,
    add: Annotated[
        bool | None,
        typer.Option("--add/--no-add", help="If DATA has changed, add its new rows. Default: ask."),
    ] = None,
    where: WhereText = None,
    who: Who = None,
    host: Annotated[
        str | None, _serving("ADDRESS", "Where to listen. Beyond 127.0.0.1 it needs TLS.")
    ] = None,
    certificate: Annotated[
        Path | None, _serving("FILE", "Serve invited reviewers over TLS, with this PEM chain.")
    ] = None,
    private_key: Annotated[Path | None, _serving("FILE", "The certificate's key.")] = None,
    url: Annotated[str | None, _serving("HTTPS://...", "The address that colleagues open.")] = None,
    proxy: Annotated[
        str | None, _serving("URL", "Serve invited reviewers behind a TLS proxy at this address.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Review a table in the browser. Run it again to resume where you stopped.

    Example: hilad review claims.csv --entity policy_id
    """
    compile_ahead(settings)
    from hilad.review import opening

    entity = next(iter(settings.get("entity", ())), None)
    flags = {
        "host": host,
        "certificate": certificate,
        "key": private_key,
        "url": url,
        "proxy": proxy,
    }
    reach = {name: value for name, value in flags.items() if value is not None}
    hand_over = _face(terminal, port, browser, reach, entity=entity, where=where, who=who)
    if data and opening.names_a_session(data):
        if path and path.resolve() != data.resolve():
            raise SettingsError(f"{data} is a session already; leave out --session")
        data, path = None, data
    elif data:
        path = path or opening.session_path(data)
    elif not (path and path.exists()):
        from hilad.evaluation.demo import demo_table
        from hilad.session import Session

        if (certificate or proxy) and not path:
            raise SettingsError("invitations are kept in the session file; add --session FILE")
        with Session(demo_table().table, path=path, **settings, **reading) as session:
            kept = f"Labels go to {path}." if path else "Add --session FILE to keep your labels."
            say(f"This is a demo table of synthetic insurance claims. {kept}")
            hand_over(session, name="demo")
        return
    assert path
    executor = resources.with_resource(cluster_at(scheduler))
    if data and not path.exists():
        session, _ = opening.start(data, path, settings, reading, executor=executor)
        tell_started(session, path)
    else:
        # A session keeps the entities that it learns from, but its card can show any other's rows.
        session = opening.resume(
            path, {k: v for k, v in settings.items() if k != "entity"}, reading
        )
        session.scanner.executor = executor
        say(f"Resuming {path}, with {counted(len(session.labels), 'label')}.")
        if data and session.source:
            offer_files(session, session.source, data, path, add)
        elif data:
            _offer_changes(session, data, path, add)
    session.scanner.background = True  # so that no verdict waits for a pass
    with session:
        hand_over(session, name=(data or path).name)
        say(f"{path} holds {counted(len(session.labels), 'label')}. The same command resumes it.")


def _offer_changes(session: "Session", data: Path, path: Path, add: bool | None) -> None:
    from hilad.exchange.adding import add_file, changes

    safe = "The session has its own copy of the rows, so every label stays with its row."
    try:
        found = changes(session, data)
    except InputError as error:
        say(f"{data} has changed and cannot be added: {error}", safe)
        return
    if found is None:
        return
    new = len(found.ids)
    say(f"{data} has changed since it was read: {counted(new, 'new or edited row')}.", safe)
    if found.alike:
        say(
            f"It also has {counted(found.alike, 'row')} equal to held ones. Say what those are:",
            f"  the same records:         {command('add', path, data, '--only-new')}",
            f"  named by a column:        {command('add', path, data, '--key', 'COLUMN')}",
            f"  things that came again:   {command('add', path, data, '--all')}",
        )
        return
    if add is None and new and sys.stdin.isatty():
        add = typer.confirm("Add them now?", default=True)
    if add:
        tell_added(session, path, add_file(session, data))
    elif new:
        say(f"To take in the change:  {command('add', path, data)}")


def _face(
    terminal: bool, port: int | None, browser: bool, reach: Given, **desk: Any
) -> Callable[..., None]:
    """The page or the terminal. Flags at odds are refused now, before a long start."""
    if desk["who"] is not None:
        from hilad.session.answers import as_name

        as_name(desk["who"])
    if terminal:
        from hilad.cli.terminal import review

        if reach:
            raise SettingsError("--terminal serves no page, so it takes no address or certificate")
        return partial(review, **desk)
    from hilad.web import Access, serve

    (access := Access(**reach)).check_reviewer(desk["who"])
    return partial(serve, port=port, open_browser=browser, access=access, **desk)

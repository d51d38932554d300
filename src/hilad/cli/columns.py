"""`hilad columns`: see how the columns are read, and change that in mid-review."""

from typing import Annotated

import typer

from hilad.cli.options import Json, SessionFile, Who, column_kinds
from hilad.cli.output import print_json, print_table, say
from hilad.errors import SettingsError


def _names(flag: str, help: str, metavar: str = "COLUMN") -> object:
    return typer.Option(flag, metavar=metavar, help=help)


def columns(
    path: SessionFile,
    ignore: Annotated[
        list[str] | None, _names("--ignore", "Stop learning from it. Repeats.")
    ] = None,
    use: Annotated[list[str] | None, _names("--use", "Learn from it again. Repeats.")] = None,
    types: Annotated[
        list[str] | None, _names("--type", "Read it as another kind. Repeats.", "COLUMN=KIND")
    ] = None,
    value: Annotated[str | None, _names("--value", "Go by probability times this amount.")] = None,
    no_value: Annotated[bool, typer.Option("--no-value", help="Go by the score again.")] = False,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """List the columns, or ignore and retype some. Every label is kept.

    Example: hilad columns claims.hilad --ignore region --type zip=category
    """
    from hilad.session import Session

    if value is not None and no_value:
        raise SettingsError("give --value or --no-value, not both")
    with Session.open(path) as session:
        session.revise(
            ignore=ignore or (),
            use=use or (),
            types=column_kinds(types or []),
            value=False if no_value else value,
            who=who,
        )
        described, value = session.table.describe(), session.settings.value
    if as_json:
        print_json({"columns": described, "value": value})
        return
    rows = (
        [c["name"], c["kind"], "yes" if c["learned"] else "no", c["gaps"], c["strays"], c["why"]]
        for c in described
    )
    print_table(["column", "kind", "learned", "gaps", "unread", "why"], rows, ["gaps", "unread"])
    if value is not None:
        say("", f"The queue goes by probability times {value}.")

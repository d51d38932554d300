"""`hilad find`: from a row's own name to its id."""

from typing import Annotated

import typer

from hilad.cli.options import Json, SessionFile
from hilad.cli.output import counted, print_json, say
from hilad.cli.steering import print_rows
from hilad.errors import InputError

MOST_LISTED = 50


def find(
    path: SessionFile,
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Such as a claim's number.")],
    column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Where to look. Default: every id, key and entity."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the rows that have a value in an id column.

    Example: hilad find claims.hilad C-104271
    """
    from hilad.session import Session

    with Session.open(path) as session:
        ids = session.find(value, column)
        if as_json:
            print_json({"ids": ids})
        elif not ids:
            raise InputError(f"no row has {value!r} in {column or 'an id column'}")
        else:
            print_rows(session, ids[:MOST_LISTED], [column] if column else [])
            if later := len(ids[MOST_LISTED:]):
                say(f"and {counted(later, 'more row')}")

"""The flags that choose rows by a condition or a rule, and how such rows are listed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hilad.cli.output import counted, print_table
from hilad.errors import InputError, SettingsError

if TYPE_CHECKING:
    from hilad.session import Session
    from hilad.session.slices import Where

LISTED_COLUMNS = 8

WhereText = Annotated[
    str | None,
    typer.Option(
        "--where", metavar="CONDITION", help="Only rows that meet it, as in \"region = 'North'\"."
    ),
]
RuleNumber = Annotated[
    int | None,
    typer.Option("--rule", metavar="N", min=1, help="Only rows of the Nth of `hilad rules`."),
]


def chosen(session: "Session", where: str | None, rule: int | None) -> "Where | None":
    if rule is None:
        return where
    if where is not None:
        raise SettingsError("give --where or --rule, not both")
    if rule > len(rules := session.rules()):
        raise InputError(
            f"there is no rule {rule}; `hilad rules` has {counted(len(rules), 'rule')}"
        )
    return rules[rule - 1]


def print_rows(session: "Session", ids: Sequence[int], first: Sequence[str] = ()) -> None:
    """A line for each row, with the columns that fit; `first` lead."""
    table = session.rows(ids)
    names = [n for n in dict.fromkeys([*first, *table.schema.names]) if n in table.schema]
    names = names[:LISTED_COLUMNS]
    rows = ([row, *(table.cell(at, name) for name in names)] for at, row in enumerate(ids))
    print_table(["row", *names], rows, right=["row"])

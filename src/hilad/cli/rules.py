"""`hilad rules`: short rules for the anomalies found, in words or as SQL."""

from typing import Annotated

import typer

from hilad.cli.options import Json, SessionFile
from hilad.cli.output import print_json, print_table, say, say_text, warn

TableName = Annotated[
    str, typer.Option("--table", metavar="NAME", help="The table that the SQL selects from.")
]


def rules(
    path: SessionFile,
    kind: Annotated[
        str, typer.Option(metavar="NAME", help="best, or one of the paper's descriptions.")
    ] = "best",
    sql: Annotated[bool, typer.Option("--sql", help="Print them as one SQL query.")] = False,
    table: TableName = "data",
    as_json: Json = False,
) -> None:
    """Show short rules for the anomalies found so far, with the rows that each covers.

    Example: hilad rules claims.hilad
    """
    from hilad.exchange.rules import rules_sql, why_no_rules
    from hilad.session import Session

    with Session.open(path) as session:
        found = session.rules(kind, sql=sql)
        if as_json:
            print_json([rule.to_dict() for rule in found])
            if not found:
                warn(why_no_rules(session))
        elif sql:
            say_text(rules_sql(session, found, table))
        elif found:
            counts = ["anomalies", "nominals", "unreviewed"]
            rows = ([*(f"{vars(rule)[name]:,}" for name in counts), rule] for rule in found)
            print_table([*counts, "rule"], rows, right=counts)
        else:
            say(why_no_rules(session))

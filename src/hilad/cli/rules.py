"""`hilad rules`: short rules for the anomalies found, in words or as SQL."""

from typing import Annotated

import typer

from hilad.cli.options import Dialect, Json, SessionFile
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
    dialect: Dialect = None,
    table: TableName = "data",
    as_json: Json = False,
) -> None:
    """Show short rules for the anomalies found so far, with the rows that each covers.

    Example: hilad rules claims.hilad

    Example: hilad rules claims.hilad --sql --dialect postgres --table claims
    """
    from hilad.exchange.rules import rules_sql, why_no_rules
    from hilad.session import Session

    with Session.open(path) as session:
        if (sql or dialect) and not as_json:
            say_text(rules_sql(session, table=table, dialect=dialect, kind=kind))
            return
        found = session.rules(kind, sql=dialect or sql)
        if as_json:
            listed = [rule.to_dict() for rule in found]
            for rule, entry in zip(found, listed, strict=True) if sql or dialect else ():
                entry["query"] = rules_sql(session, [rule], table, dialect)
            print_json(listed)
            if not found:
                warn(why_no_rules(session))
        elif found:
            skipped = ["skipped"] * any(rule.skipped for rule in found)
            counts = ["anomalies", "nominals", *skipped, "unreviewed"]
            texts = (f"{rule}{' (one incident)' * rule.incident}" for rule in found)
            figures = ([f"{getattr(rule, name):,}" for name in counts] for rule in found)
            rows = ([*row, text] for row, text in zip(figures, texts, strict=True))
            print_table([*counts, "rule"], rows, right=counts)
        else:
            say(why_no_rules(session))

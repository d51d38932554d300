"""A review's rules as one SQL query, or the reason that there are none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hilad.session import Session

if TYPE_CHECKING:
    from hilad.rules import Rule


def why_no_rules(session: Session) -> str:
    if not any(verdict.anomaly for verdict in session.labels):
        from hilad.rules import NO_RULES

        return NO_RULES
    return "no short rule sets the labelled anomalies apart from the other rows; label more rows"


def rules_sql(session: Session, rules: "Sequence[Rule]", table: str = "data") -> str:
    """One SELECT, for DuckDB and SQLite, of the rows of `table` that any rule covers."""
    conditions = "\n   OR ".join(f"({rule.sql()})" for rule in rules if rule.sql())
    remark = "" if rules else f"-- No rules: {why_no_rules(session)}.\n"
    if not all(column.in_sql for column in session.derived_table.schema.columns):
        remark += "-- SQL cannot compute the columns from history or text, so none is used here.\n"
    for rule in (rule for rule in rules if not rule.sql()):
        remark += f"-- Left out, as SQL cannot compute its columns: {' '.join(str(rule).split())}\n"
    name = table.replace('"', '""')
    return f'{remark}SELECT * FROM "{name}"\nWHERE {conditions or "1 = 0"};\n'

"""A review's rules as one SQL query, or the reason that there are none."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from hilad.rules import Rule
from hilad.session import Session
from hilad.table import Table
from hilad.table.arrow import TICKS
from hilad.table.schema import counted


def why_no_rules(session: Session) -> str:
    if not any(verdict.anomaly for verdict in session.labels):
        return "there are no rules yet, as no row is labelled an anomaly; review some rows first"
    return "no short rule sets the labelled anomalies apart from the other rows; label more rows"


def rules_sql(
    session: Session,
    rules: Sequence[Rule] | None = None,
    table: str = "data",
    dialect: str | None = None,
    kind: str = "best",
) -> str:
    """One query for the rows of `table` that any rule covers. Its comments name the rules.

    Args:
        rules: one that the dialect cannot say is left out, with the reason. By default they are
            the session's rules of this `kind`, and others are then found that it can say.
        dialect: `duckdb`, `sqlite` or `postgres`. Without one, DuckDB and SQLite both run it.
    """
    return rules_query(session, rules, table, dialect, kind).sql


class RulesQuery(NamedTuple):
    sql: str
    rules: Sequence[Rule] = ()  # those that it says
    why_none: str | None = None


def rules_query(
    session: Session,
    rules: Sequence[Rule] | None,
    table: str,
    dialect: str | None,
    kind: str = "best",
) -> RulesQuery:
    """See `rules_sql`."""
    from hilad.rules.query import Query, engine_for

    engine, wanted = engine_for(dialect), session.rules(kind) if rules is None else rules
    if not wanted:
        why = why_no_rules(session)
        return RulesQuery(_comment(f"No rules: {why}.") + engine.nothing(table), why_none=why)
    evidence, ticks = session.evidence(), _duration_ticks(session)
    query = Query.over(evidence, dialect, ticks)
    said, remarks = [], []
    for rule in wanted:
        if fault := next(filter(None, map(query.fault, rule.conditions)), None):
            remarks += [f"Left out: {rule}", f"  {fault}."]
        else:
            said.append(rule)
    if remarks:  # without the steps of the rules left out
        query = Query.over(evidence, dialect, ticks)
    if remarks and rules is None:
        said = session.rules(kind, sql=dialect or True)
        remarks.append("So the rules were found again, without the columns that SQL cannot test.")
    elif not remarks and rules is not None and (lacking := query.lacking(evidence.columns)):
        remarks.append(f"SQL here does without {counted(len(lacking), 'derived column')}.")
    if not said:
        why = "SQL can say none of the rules; the query's comments tell why"
        return RulesQuery("".join(map(_comment, remarks)) + engine.nothing(table), why_none=why)
    skipped = [note for note in evidence.table.rows.notes if note.startswith("skipped")]
    remarks += [f"The session {note}; keep such lines out of the table." for note in skipped[:3]]
    remarks.append(f"For {engine.title}. A row is selected if it meets any of these rules:")
    remarks += [f"  {rule} ({_summary(rule, evidence.table)})" for rule in said]
    select = query.select(table, [rule.conditions for rule in said])
    return RulesQuery("".join(map(_comment, remarks)) + select, said)


def _duration_ticks(session: Session) -> dict[str, int]:
    """The session holds a Parquet file's durations as seconds, but DuckDB reads their counts."""
    from pyarrow import parquet

    for path in session.sources[:1]:
        with suppress(OSError, pa.ArrowException):  # it is gone, or of another format
            fields = parquet.read_schema(path) if path.is_file() else ()
            return {f.name: TICKS[f.type.unit] for f in fields if pa.types.is_duration(f.type)}
    return {}


def _summary(rule: Rule, held: Table) -> str:
    rows = f"{rule.matches(held).sum():,} of the session's {counted(len(held), 'row')}"
    return f"{rows}; describes one incident" if rule.incident else rows


def _comment(text: str) -> str:
    return f"-- {''.join(c if c.isprintable() else ' ' for c in text)}\n"

"""A review's rules as one SQL query, or the reason that there are none."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import pyarrow as pa

from hilad.session import Session
from hilad.table import Table
from hilad.table.arrow import TICKS
from hilad.table.schema import counted

if TYPE_CHECKING:
    from hilad.rules import Rule


def why_no_rules(session: Session) -> str:
    if not any(verdict.anomaly for verdict in session.labels):
        from hilad.rules import NO_RULES

        return NO_RULES
    return "no short rule sets the labelled anomalies apart from the other rows; label more rows"


def rules_sql(
    session: Session,
    rules: "Sequence[Rule] | None" = None,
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
    from hilad.rules.query import Query, engine_for

    engine, wanted = engine_for(dialect), session.rules(kind) if rules is None else rules
    if not wanted:
        return _comment(f"No rules: {why_no_rules(session)}.") + engine.nothing(table)
    trial = Query.over(evidence := session.evidence(), dialect)
    said, remarks = [], []
    for rule in wanted:
        if fault := next(filter(None, map(trial.fault, rule.conditions)), None):
            remarks += [f"Left out: {rule}", f"  {fault}."]
        else:
            said.append(rule)
    if remarks and rules is None:
        said = session.rules(kind, sql=dialect or True)
        remarks.append("So the rules were found again, without the columns that SQL cannot test.")
    elif not remarks and rules is not None and (lacking := trial.lacking(evidence.columns)):
        remarks.append(f"SQL here does without {counted(len(lacking), 'derived column')}.")
    if not said:
        return "".join(map(_comment, remarks)) + engine.nothing(table)
    skipped = [note for note in evidence.table.rows.notes if note.startswith("skipped")]
    remarks += [f"The session {note}; keep such lines out of the table." for note in skipped[:3]]
    remarks.append(f"For {engine.title}. A row is selected if it meets any of these rules:")
    remarks += [f"  {rule} ({_summary(rule, evidence.table)})" for rule in said]
    query = Query.over(evidence, dialect, _duration_ticks(session))
    return "".join(map(_comment, remarks)) + query.select(table, [r.conditions for r in said])


def _duration_ticks(session: Session) -> dict[str, int]:
    """The session holds a Parquet file's durations as seconds, but DuckDB reads their counts."""
    from pyarrow import parquet

    for path in session.sources[:1]:
        with suppress(OSError, pa.ArrowException):  # it is gone, or of another format
            fields = parquet.read_schema(path) if path.is_file() else ()
            return {f.name: TICKS[f.type.unit] for f in fields if pa.types.is_duration(f.type)}
    return {}


def _summary(rule: "Rule", held: Table) -> str:
    rows = f"{rule.matches(held).sum():,} of the session's {counted(len(held), 'row')}"
    return f"{rows}; describes one incident" if rule.incident else rows


def _comment(text: str) -> str:
    return f"-- {''.join(c if c.isprintable() else ' ' for c in text)}\n"

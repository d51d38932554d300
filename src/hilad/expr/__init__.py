"""Conditions on a table's rows, which evaluate, print, and go to and from JSON and SQL."""

from hilad.expr.codec import from_json, to_json
from hilad.expr.conditions import (
    Among,
    And,
    Comparison,
    Condition,
    Like,
    Missing,
    Not,
    Or,
    Predicate,
)
from hilad.expr.dialect import NoSqlError
from hilad.expr.sql import to_sql
from hilad.table import Schema

__all__ = [
    "Among",
    "And",
    "Comparison",
    "Condition",
    "Like",
    "Missing",
    "NoSqlError",
    "Not",
    "Or",
    "Predicate",
    "from_json",
    "parse",
    "to_json",
    "to_sql",
]


def parse(text: str, schema: Schema) -> Condition:
    """The condition that holds where a SQL `WHERE` condition is true. Nothing is executed."""
    from hilad.expr.parser import parse_where  # SQLGlot is slow to import

    return parse_where(text, schema)

"""Conditions as JSON. Session files hold this form, so its keys and their meaning never change.

Columns go by name, times as seconds since 1970 or since midnight, and a gap as null.
"""

from typing import Any

from hilad.errors import InputError
from hilad.expr.conditions import Among, And, Comparison, Condition, Like, Missing, Not, Or
from hilad.table import Schema
from hilad.table.schema import quoted


def to_json(condition: Condition) -> dict[str, Any]:
    match condition:
        case Comparison(column, operator, threshold, or_gap):
            return {"op": operator, "column": column.name, "value": threshold, "or_gap": or_gap}
        case Among(column, values, negated):
            return {"op": "in", "column": column.name, "values": list(values), "negated": negated}
        case Missing(column, negated):
            return {"op": "missing", "column": column.name, "negated": negated}
        case Like(column, pattern):
            return {"op": "like", "column": column.name, "pattern": pattern}
        case And(parts):
            return {"op": "and", "parts": list(map(to_json, parts))}
        case Or(parts):
            return {"op": "or", "parts": list(map(to_json, parts))}
        case Not(part):
            return {"op": "not", "part": to_json(part)}
    raise TypeError(f"{type(condition).__name__} has no JSON form")


def from_json(stored: Any, schema: Schema) -> Condition:
    """Refuses a condition whose columns the schema lacks, or has as a kind that it cannot test."""
    match stored:
        case {"op": "in", "column": str(name), "values": list(values), "negated": bool(negated)}:
            return Among(schema[name], tuple(values), negated)
        case {"op": "missing", "column": str(name), "negated": bool(negated)}:
            return Missing(schema[name], negated)
        case {"op": "like", "column": str(name), "pattern": str(pattern)}:
            return Like(schema[name], pattern)
        case {"op": str(operator), "column": str(name), "value": value, "or_gap": bool(or_gap)}:
            return Comparison(schema[name], operator, value, or_gap)
        case {"op": "and", "parts": list(parts)}:
            return And(tuple(from_json(part, schema) for part in parts))
        case {"op": "or", "parts": list(parts)}:
            return Or(tuple(from_json(part, schema) for part in parts))
        case {"op": "not", "part": part}:
            return Not(from_json(part, schema))
    raise InputError(
        f"{quoted(str(stored))} is no condition that this release knows; upgrade hilad"
    )

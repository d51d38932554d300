"""Turn a SQL `WHERE` condition into a condition that holds for the same rows.

In SQL a test of a gap is neither true nor false, and stays so under NOT. So each node is read
either for the rows where it is true or for those where it is false, and NOT swaps the two.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from hilad.errors import InputError
from hilad.expr.advice import advice
from hilad.expr.conditions import (
    Among,
    And,
    Comparison,
    Condition,
    Like,
    Missing,
    Or,
    require_order,
)
from hilad.expr.operands import Operand
from hilad.expr.syntax import UnreadableError, refusal, source, tree
from hilad.table import Kind, Schema
from hilad.table.schema import quoted

_KEYWORD = r"(?i)^\s*where\s+(?=[\w\"(])(?!(is|in|not|like|between)\b)"  # unless it is a column
_OPERATORS = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def parse_where(text: str, schema: Schema) -> Condition:
    if not isinstance(text, str):
        raise InputError(f"a condition is text such as 'amount > 100', not {type(text).__name__}")
    try:
        return _Reader(schema).where(tree(re.sub(_KEYWORD, "", text)), True)
    except UnreadableError as error:
        raise (
            UnreadableError(error.fault, mend) if (mend := advice(text, schema)) else error
        ) from None
    except RecursionError:
        raise InputError("the condition is nested too deeply; use fewer brackets") from None


@dataclass(frozen=True)
class _Reader:
    schema: Schema

    def where(self, node: exp.Expr, truth: bool) -> Condition:
        """The rows for which the node is true, or else those for which it is false."""
        truth ^= bool(node.args.get("negate"))
        match node:
            case exp.Paren():
                return self.where(node.this, truth)
            case exp.Not():
                return self.where(node.this, not truth)
            case exp.And() | exp.Or():
                junction = And if isinstance(node, exp.And) == truth else Or
                return junction.of([self.where(part, truth) for part in node.flatten(unnest=False)])
            case exp.Boolean():
                return And(()) if node.this == truth else Or(())
            case exp.Is():
                found = self._is(node)
                return found if truth else ~found
            case exp.EQ() | exp.NEQ():
                left, right, _ = _sides(node)
                return self._among(left, [right], isinstance(node, exp.EQ) == truth)
            case exp.In() if not any(map(node.args.get, ("query", "unnest", "field"))):
                return self._among(node.this, node.expressions, truth)
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE():
                left, right, swapped = _sides(node)
                operator = _OPERATORS[type(node)]
                return self._bound(left, _MIRRORED[operator] if swapped else operator, right, truth)
            case exp.Between() if not node.args.get("symmetric"):
                ends = (">=", node.args["low"]), ("<=", node.args["high"])
                bounds = [self._bound(node.this, operator, end, truth) for operator, end in ends]
                return (And if truth else Or).of(bounds)
            case exp.Like() | exp.ILike():
                return self._like(node, None, truth)
            case exp.Escape(this=exp.Like() | exp.ILike() as like):
                return self._like(like, node.expression, truth ^ bool(like.args.get("negate")))
            case exp.Column() if Operand.read(node, self.schema).column.kind is Kind.BOOLEAN:
                return self._among(node, [exp.Boolean(this=truth)], True)
        raise refusal(node, "a condition")

    def _is(self, node: exp.Is) -> Condition:
        if isinstance(node.expression, exp.Boolean):
            return self.where(node.this, node.expression.this)
        if isinstance(node.expression, exp.Null) or source(node.expression).lower() == "missing":
            return Missing(Operand.read(node.this, self.schema).column)
        raise InputError(f"{quoted(source(node))}: IS takes NULL, TRUE or FALSE; use = for a value")

    def _among(self, left: exp.Expr, nodes: Sequence[exp.Expr], truth: bool) -> Condition:
        operand = Operand.read(left, self.schema)
        values = operand.values(nodes)
        gap = [None] if values and not truth else []
        return Among(operand.column, tuple(dict.fromkeys(values + gap)), negated=not truth)

    def _bound(self, left: exp.Expr, operator: str, right: exp.Expr, truth: bool) -> Condition:
        operand = Operand.read(left, self.schema)
        require_order(operand.column)
        threshold = operand.bound(right)
        operator = operator if truth else _OPPOSITE[operator]
        if threshold == math.inf and operator in ("<=", ">"):  # how `to_sql` tests for NaN
            return Missing(operand.column, negated=operator == "<=")
        return Comparison(operand.column, operator, threshold)

    def _like(self, node: exp.Expr, escape: exp.Expr | None, truth: bool) -> Condition:
        column = Operand.read(node.this, self.schema, folded=True).column
        if not node.expression.is_string:
            raise InputError(
                f"{quoted(source(node.expression))} is no pattern; write one such as 'North%'"
            )
        if escape and not (escape.is_string and len(escape.this) == 1):
            raise InputError(f"ESCAPE takes one character, not {quoted(source(escape))}")
        like = Like(column, _with_backslashes(node.expression.this, escape.this if escape else ""))
        return like if truth else And((~like, Missing(column, negated=True)))


def _sides(node: exp.Expr) -> tuple[exp.Expr, exp.Expr, bool]:
    """The side with the column, the other, and whether they were written the other way round."""
    left, right = node.this, node.expression
    swapped = not left.find(exp.Column) and bool(right.find(exp.Column))
    return (right, left, True) if swapped else (left, right, False)


def _with_backslashes(pattern: str, escape: str) -> str:
    """The pattern with a backslash as its escape character, whichever it had."""
    pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    return "".join(f"\\{p[-1]}" if len(p) > 1 or p == "\\" else p for p in pieces)

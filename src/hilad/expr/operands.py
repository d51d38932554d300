"""Read the two sides of a parsed test: a column, and values in that column's terms."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from hilad.errors import InputError
from hilad.expr import dialect
from hilad.expr.conditions import Value, no_value
from hilad.expr.dialect import NoSqlError
from hilad.expr.syntax import UnreadableError, normal_form, refusal, source
from hilad.expr.values import fixed_levels, is_ordered, levels_of
from hilad.io.quoting import identifier
from hilad.table import Column, Kind, Rows, Schema, Table, apply_schema, arrow
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.schema import listing, quoted, unknown_column

_DAY_ENDING = r"(?<=^...)(s|nes|rs|ur)?day$"
_TIME_TYPES = ("datetime", "time", "timestamp", "timestamptz")


@dataclass(frozen=True)
class Operand:
    column: Column
    by_number: bool = False  # it is the column's SQL expression, which numbers fixed levels

    @classmethod
    def read(cls, node: exp.Expr, schema: Schema, folded: bool = False) -> "Operand":
        """A name, `weekday(name)` and the like, or an expression that `to_sql` writes for a column.

        With `folded`, letter case plays no part in the test.
        """
        if isinstance(node := node.unnest(), exp.Column):
            return cls(_named(node, schema))
        if len(names := list(node.find_all(exp.Column))) == 1 and not node.find(exp.Query):
            given = _named(names[0], schema)
            exact = exp.column(given.name, quoted=True)
            written = source(node.transform(lambda n: exact if isinstance(n, exp.Column) else n))
            for column in schema.columns:
                if column == given or column.derived_from == (given.name,):
                    if written == _call(column, given):
                        return cls(column)
                    if written in map(normal_form, _expressions(column, folded)):
                        return cls(column, by_number=bool(column.derivation))
            parts = [c.name for c in schema.columns if c != given and c.whole == given.name]
            if parts and isinstance(node, exp.Func):
                fault = f"{quoted(source(node))} calls a function"
                raise UnreadableError(fault, f"the parts of {given.name!r} are {listing(parts)}")
        raise refusal(node, "a column")

    def values(self, nodes: Sequence[exp.Expr]) -> list[Value]:
        """Text is read as a cell of the column would be, so a category's '' or '?' is the gap."""
        column, literals = self.column, [self._literal(node) for node in nodes]
        texts = [text for text, _ in literals]
        if column.kind is Kind.NUMBER:
            return [self._number(text, bare) for text, bare in literals]
        if is_ordered(column):
            return list(map(self._ordered, texts))
        if column.derivation and (scale := fixed_levels(column)):
            keys = map(str, range(len(scale))) if self.by_number else map(str.casefold, scale)
            known = dict(zip(keys, scale, strict=True))
            spelled = (re.sub(_DAY_ENDING, "", text.casefold()) for text in texts)
            return [known.get(key, text) for key, text in zip(spelled, texts, strict=True)]
        codes, levels = levels_of(column, self._typed(texts))
        if column.kind is Kind.BOOLEAN and not codes.all():
            raise no_value(column, texts[int(codes.argmin())])
        return [levels[code] for code in codes.tolist()]

    def bound(self, node: exp.Expr) -> Any:
        """A threshold, which is a number also for an id or a code."""
        if is_ordered(self.column):
            return self.values([node])[0]
        return _number(self._literal(node)[0])

    def _number(self, text: str, bare: bool) -> Any:
        return _number(text) if bare or text.isdecimal() else self._ordered(text)

    def _literal(self, node: exp.Expr) -> tuple[str, bool]:
        """Its text, and whether it is a number without quotes."""
        node = node.unnest()
        if isinstance(node, exp.Cast) and node.this.is_string:  # DATE '2025-03-01'
            whole_day = node.to.is_type("date") and ":" not in node.this.this
            node = node.this if whole_day or node.to.is_type(*_TIME_TYPES) else node
        if isinstance(node, exp.Null):
            raise InputError("nothing equals NULL; test for a gap with IS NULL")
        if isinstance(node, exp.Column):
            fault = f"{quoted(source(node))} is a name, where a value is wanted"
            raise UnreadableError(fault, "put text in 'single quotes'")
        if isinstance(node, exp.Boolean):
            return str(node.this).lower(), False
        if node.is_string:
            return node.this, False
        if self.column.kind is Kind.TIME and not node.find(exp.Func, exp.Query):
            raise no_value(self.column, source(node))
        if isinstance(node, exp.Literal):
            return node.this, True
        if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and node.is_number:
            return f"-{node.this.this}", True
        if (
            not self.column.kind.numeric
            and isinstance(node, exp.Binary)
            and not node.find(exp.Query)
        ):
            raise UnreadableError(
                f"{quoted(source(node))} is not a plain value", "put text in 'single quotes'"
            )
        raise refusal(node, "a plain value")

    def _typed(self, texts: list[str]) -> Table:
        rows = Rows.from_arrow(pa.Table.from_arrays([arrow.from_texts(texts)], [self.column.name]))
        return apply_schema(Schema((self.column,)), rows)

    def _ordered(self, text: str) -> Any:
        number = self._typed([text]).numbers(self.column.name)[0].item()
        if not np.isfinite(number):
            raise no_value(self.column, text)
        return number


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        raise InputError(f"{quoted(text)} is no number; write one such as 1.5 or 2e3") from None
    long = LARGEST_EXACT <= abs(number) < 1e40 and text.lstrip("-").isdecimal()
    return int(text) if long else number


def _named(node: exp.Column, schema: Schema) -> Column:
    name = ".".join(part.name for part in node.parts)
    if name in schema:
        return schema[name]
    alike = [known for known in schema.names if known.casefold() == name.casefold()]
    if len(alike) > 1:
        raise InputError(f"{quoted(name)} could be any of {listing(alike)}; match the letter case")
    if not alike:
        raise unknown_column(name, schema.names)
    return schema[alike[0]]


def _call(column: Column, given: Column) -> str | None:
    """A derived column that is named like a function call may be written without quotes."""
    found = re.fullmatch(rf"(\w+)\({re.escape(given.name)}\)", column.name)
    return normal_form(f"{found[1]}({identifier(given.name)})") if found else None


def _expressions(column: Column, folded: bool) -> Iterator[str]:
    with suppress(NoSqlError):
        yield dialect.value(column)
        if column.kind is Kind.TIME:
            yield dialect.time(column, whole_days=False)
        elif column.kind is Kind.BOOLEAN or folded:
            yield dialect.folded(column)
        elif column.kind is not Kind.NUMBER:
            yield dialect.text(column)

"""The user's table as a query sees it, beside the cells that the session holds of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hilad.expr.dialect import NoSqlError
from hilad.rules.query.engines import NEEDS_DIALECT, Engine, SQLite
from hilad.rules.query.steps import Steps
from hilad.table import Table, arrow

MOST_LISTED = 200  # cells that a query names one by one, as its general reading fails on them
_DEEPEST_MIX = 3  # dots in a name, up to which each may be part of a key or stand between two


class Held(NamedTuple):
    """A column's distinct cells as text without outer spaces, each with the value read from it."""

    texts: arrow.Cells
    values: NDArray[Any]


class Source:
    def __init__(self, table: Table, engine: Engine, ticks: Mapping[str, int]) -> None:
        self.ticks = ticks
        self.table, self.engine, self.steps = table, engine, Steps(table.given.schema.names)
        self.delimited = bool(table.rows.delimiter)

    def cells(self, name: str) -> arrow.Cells:
        return self.table.rows.cells(self.table.schema.position(name))

    def held(self, name: str, values: NDArray[Any]) -> Held:
        """Refuses a column in which one text stands for two values."""
        codes, texts = arrow.encode(pc.utf8_trim(arrow.as_text(self.cells(name)), " "))
        each = np.zeros(len(texts) + 1, values.dtype)
        each[codes] = values
        if not np.array_equal(each[codes], values, equal_nan=True):
            raise NoSqlError("its files spell it in ways that contradict each other")
        return Held(texts, each[:-1])

    def cell(self, name: str) -> str:
        """An expression for the first layer, of whatever type the column was loaded as."""
        return self.engine.lookup(list(self._paths(name)), self.steps)

    def require_dialect(self) -> None:
        if not self.engine.name:
            raise NoSqlError(NEEDS_DIALECT)

    def may_be_json(self, name: str) -> bool:
        return not self.delimited and arrow.is_text(self.cells(name))

    def text(self, name: str) -> str:
        return self.engine.text(self.cell(name), self.may_be_json(name))

    def untyped(self, name: str, text: str) -> str:
        """`text`, for cells that an engine spoils if it guesses their type."""
        if not arrow.is_text(self.cells(name)):
            return text
        mend = f"load {name} as text, as with read_csv(..., all_varchar = true). "
        return self.engine.unless_typed(
            self.cell(name), text, f"a guessed type changes cells; {mend}"
        )

    def listing(self, text: str, listed: Mapping[str, str], otherwise: str) -> str:
        """`otherwise`, but for some texts, which have their own SQL."""
        if len(listed) > MOST_LISTED:
            raise NoSqlError(
                f"{len(listed):,} of its cells are spelled in ways that SQL cannot read"
            )
        cases = "".join(f"WHEN {self.engine.string(k)} THEN {sql} " for k, sql in listed.items())
        return f"CASE {text} {cases}ELSE {otherwise} END" if listed else otherwise

    def literal(self, number: float) -> str:
        """DuckDB reads long decimals exactly only if they have an exponent."""
        if np.isnan(number):
            return "NULL"
        if np.isinf(number):
            return "-" * (number < 0) + self.engine.infinity
        text = repr(number).removesuffix(".0")
        return text if type(number) is int or "e" in text or len(text) < 16 else f"{text}e0"

    def _paths(self, name: str) -> Iterator[Sequence[str]]:
        """Where a loader may have put the column."""
        position, header = self.table.schema.position(name), self._header()
        renamed = self.engine.loaded_names(header, position)
        if not renamed or header[position] != name:
            yield [name]
        yield from ([other] for other in renamed)
        indented = self.delimited and self._is_indented(name)
        blank = not (header[position] or self.table.rows.positional)
        if indented or blank or (self.table.rows.sparse and "." in name):
            self.require_dialect()
        if indented and isinstance(self.engine, SQLite):
            yield [f" {name}"]
        if not self.delimited and not renamed and all(parts := name.split(".")):
            dots = len(parts) - 1
            for marks in product(".\0", repeat=dots) if dots <= _DEEPEST_MIX else ["\0" * dots]:
                if "\0" in marks:
                    yield "".join(map(str.__add__, parts, [*marks, ""])).split("\0")

    def _header(self) -> list[str]:
        """The names before blank and repeated ones were told apart."""
        rows, header = self.table.rows, []
        for number, name in enumerate(self.table.given.schema.names, 1):
            repeat = re.fullmatch(rf"(.*) \({number}\)", name, re.DOTALL)
            blank = self.delimited and (rows.positional or name == f"column {number}")
            header.append("" if blank else repeat[1] if repeat and repeat[1] in header else name)
        return header

    def _is_indented(self, name: str) -> bool:
        """Whether a space follows each delimiter, as it then does in the header."""
        first = arrow.as_text(self.cells(name)[:64])
        return bool(arrow.matches(first, "^ ").mean() > 0.5)

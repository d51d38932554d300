"""All in which the database engines differ.

No expression may fail on a cell that it cannot read, or depend on the connection's time zone.
"""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import ClassVar

import pyarrow.compute as pc

from hilad.errors import choose
from hilad.expr.dialect import NoSqlError
from hilad.io.quoting import identifier, string
from hilad.rules.query.steps import Steps, unused
from hilad.table.arrow import Cells
from hilad.table.times import DAY

# Every engine's `number` and `seconds` read at least these.
PLAIN_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-2]?[0-9]?[0-9])?$"
ISO_TIME = (
    "^[12][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
    "([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
    "(Z|[-+](0[0-9]|1[0-5])(:?[0-5][0-9])?)?)?$"
)
NEEDS_DIALECT = "each engine needs its own SQL for it; choose a dialect"
_PLAIN, _MATERIALIZED = "({}\n)", "MATERIALIZED ({}\n)"
_ISO_DATE = "[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]"


class Engine:
    """What DuckDB and SQLite both run, which is all but history and renamed columns."""

    name = ""
    title = "DuckDB or SQLite"
    double, whole, infinity = "DOUBLE", "BIGINT", "1e999"
    least, greatest, find = "least", "greatest", "instr"
    character = ""  # the function that gives a character by its code
    windows = False
    lowerings: ClassVar[tuple[Callable[[Cells], Cells], ...]] = (pc.ascii_lower, pc.utf8_lower)

    # Cells

    def string(self, text: str) -> str:
        """Spells out the characters that a terminal, a shell or a driver might change."""
        if not self.character or all(map(self._travels, text)):
            return string(text)
        pieces: list[str] = []
        for plain, characters in groupby(text, self._travels):
            run = "".join(characters)
            pieces += [string(run)] if plain else map(self._character, run)
        return f"({' || '.join(pieces)})"

    def _travels(self, character: str) -> bool:
        return character.isprintable()

    def _character(self, character: str) -> str:
        return f"{self.character}({ord(character)})"

    def text(self, cell: str, json: bool = False) -> str:
        """`json` says that the source may have been JSON, whose columns can mix types."""
        quoted = json and not self.name
        ends = f"CASE typeof({cell}) WHEN 'JSON' THEN ' \"' ELSE ' ' END" if quoted else "' '"
        return f"trim(CAST({cell} AS TEXT), {ends})"

    def time_text(self, cell: str, json: bool) -> str:
        """A date or timestamp comes in ISO form."""
        return self.text(cell, json)

    def is_text(self, cell: str) -> str:
        return f"lower(typeof({cell})) IN ('text', 'varchar')"

    def lower(self, text: str) -> str:
        return f"lower({text})"

    def unless_typed(self, cell: str, text: str, message: str) -> str:
        """`text`, but DuckDB stops with the message if the column has a type that it may have
        guessed. SQLite, whose types are in small letters, guesses none."""
        untyped = f"typeof({cell}) IN ('VARCHAR', lower(typeof({cell})))"
        failure = f"CAST(CAST({self.string(message)} || {text} AS INTEGER) AS TEXT)"
        return f"CASE WHEN {untyped} THEN {text} ELSE {failure} END"

    def number(self, cell: str, kind: str) -> str:
        """From a number or its plain text, and else NULL."""
        text = f"CAST({cell} AS TEXT)"
        plain = f"{text} GLOB '*[0-9]*' AND ltrim({text}, '0123456789.eE+- ') = ''"
        return f"CASE WHEN {plain} THEN CAST({cell} AS {kind}) END"

    def floor(self, number: str) -> str:
        near = f"CAST({number} AS INTEGER)"  # rounded in DuckDB, and cut in SQLite
        return f"({near} - CAST({number} < {near} AS INTEGER))"

    def seconds(self, iso: str, name: str, steps: Steps) -> str:
        """Since 1970, from ISO text, which is in UTC unless it has a zone."""
        zone = steps.let(f"{name} zone", f"ltrim(substr({iso}, 17), '0123456789:.')")
        local = steps.let(f"{name} local", f"substr({iso}, 1, length({iso}) - length({zone}))")

        def part(text: str, *span: int) -> str:
            return f"CAST('0' || substr({text}, {', '.join(map(str, span))}) AS DOUBLE)"

        minutes = part(f"replace({zone}, ':', '')", 4, 2)
        sign = f"CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END"
        clock = f"{part(local, 12, 2)} * 3600 + {part(local, 15, 2)} * 60"
        return (
            f"CASE WHEN {local} GLOB '{_ISO_DATE}*' THEN {self._midnight(local, name, steps)} "
            f"+ {clock} - {sign} * ({part(zone, 2, 2)} * 3600 + {minutes} * 60) "
            f"+ {part(local, 18)} END"
        )

    def _midnight(self, iso: str, name: str, steps: Steps) -> str:
        """The two have no function for this in common. Years start in March, after any leap day."""
        year, month, day = (f"CAST(substr({iso}, {s}) AS BIGINT)" for s in ("1, 4", "6, 2", "9, 2"))
        count = f"CASE WHEN {iso} GLOB '{_ISO_DATE}*' THEN {year} * 12 + {month} - 3 END"
        months = steps.let(f"{name} months", count)

        def over(number: str, divisor: int) -> str:
            return f"({number} - {number} % {divisor}) / {divisor}"

        leaps = f"{over(months, 48)} - {over(months, 1200)} + {over(months, 4800)}"
        within = over(f"({months} % 12 * 153 + 2)", 5)
        return f"({over(months, 12)} * 365 + {leaps} + {within} + {day} - 719469) * {DAY}"

    # Columns

    def loaded_names(self, header: Sequence[str], position: int) -> list[str]:
        """What the engine's own loader calls a column, if it is not as the header has it."""
        if _twins(header, position):
            raise NoSqlError(NEEDS_DIALECT)
        return []

    def lookup(self, paths: Sequence[Sequence[str]], steps: Steps) -> str:
        """The cell under whichever path the table has: a column, then keys within it."""
        return f"{steps.source}.{identifier(paths[0][0])}"

    # The whole

    def position(self, steps: Steps) -> str:
        """Rises with the order in which the table gives its rows."""
        return steps.read("position", "row_number() OVER ()")

    def running_median(self, value: str, window: str, name: str, steps: Steps) -> str:
        raise NotImplementedError

    def nothing(self, table: str) -> str:
        return f"SELECT * FROM {identifier(table)} WHERE 1 = 0;\n"

    def query(self, table: str, steps: Steps, where: str) -> str:
        layers, last = _layers(steps, table, "", "({} LIMIT 1\n)")
        inner = f"{layers}\nSELECT 1 FROM {last}\nWHERE {where}"
        return f"SELECT * FROM {identifier(table)} AS {steps.source} WHERE EXISTS (\n{inner}\n);\n"


class _RowTyped(Engine):
    """An engine in which a whole row is a value, which the layers can hand on."""

    windows = True
    character = "chr"
    _form = _PLAIN

    def floor(self, number: str) -> str:
        return f"CAST(floor({number}) AS INTEGER)"

    def lookup(self, paths: Sequence[Sequence[str]], steps: Steps) -> str:
        if len(paths) == 1:
            return super().lookup(paths, steps)
        return f"coalesce({', '.join(self._within(steps.source, path) for path in paths)})"

    def _within(self, row: str, path: Sequence[str]) -> str:
        raise NotImplementedError

    def query(self, table: str, steps: Steps, where: str) -> str:
        steps.layers[0].insert(0, steps.source)
        source = f"\n  FROM {identifier(table)} AS {steps.source}"
        layers, last = _layers(steps, table, source, self._form)
        return f"{layers}\nSELECT {self._unpacked(steps.source)} FROM {last}\nWHERE {where};\n"

    def _unpacked(self, row: str) -> str:
        return f"{row}.*"


class DuckDB(_RowTyped):
    name, title = "duckdb", "DuckDB"
    lowerings = (pc.utf8_lower,)

    def text(self, cell: str, json: bool = False) -> str:
        return f"trim(to_json({cell}) ->> '$', ' ')" if json else super().text(cell)

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) IN ('VARCHAR', 'JSON')"

    def unless_typed(self, cell: str, text: str, message: str) -> str:
        return f"CASE WHEN {self.is_text(cell)} THEN {text} ELSE error({self.string(message)}) END"

    def number(self, cell: str, kind: str) -> str:
        number = f"TRY_CAST({cell} AS {kind})"
        return f"nullif({number}, 'NaN')" if kind == self.double else number

    def seconds(self, iso: str, name: str, steps: Steps) -> str:
        zoned, naive = (f"epoch(TRY_CAST({iso} AS {k}))" for k in ("TIMESTAMPTZ", "TIMESTAMP"))
        return (
            f"CASE WHEN regexp_matches({iso}, ':[0-9.]+[-+]') THEN {zoned} "
            f"WHEN {iso} GLOB '{_ISO_DATE}*' THEN {naive} END"
        )

    def loaded_names(self, header: Sequence[str], position: int) -> list[str]:
        if not header[position]:
            return [f"column{position:0{len(str(len(header) - 1))}}"]
        earlier = sum(twin < position for twin in _twins(header, position))
        return [f"{header[position]}_{earlier}"] * bool(earlier)

    def _within(self, row: str, path: Sequence[str]) -> str:
        pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
        return f"(to_json({row}) ->> {self.string(pointer)})"

    def running_median(self, value: str, window: str, name: str, steps: Steps) -> str:
        return f"median({value}) OVER ({window})"


class Postgres(_RowTyped):
    name, title = "postgres", "PostgreSQL"
    double, whole, infinity = "double precision", "numeric", "CAST('Infinity' AS double precision)"
    find = "strpos"
    lowerings = (pc.ascii_lower,)
    _form = _MATERIALIZED

    def _travels(self, character: str) -> bool:
        return character.isprintable() and character != "\\"  # a setting can make it an escape

    def _character(self, character: str) -> str:
        return "''" if character == "\0" else super()._character(character)  # no text holds one

    def time_text(self, cell: str, json: bool) -> str:
        return f"trim(to_jsonb({cell}) #>> '{{}}', ' ')"  # a cast would follow DateStyle

    def is_text(self, cell: str) -> str:
        return f"jsonb_typeof(to_jsonb({cell})) = 'string'"

    def unless_typed(self, cell: str, text: str, message: str) -> str:
        return text

    def lower(self, text: str) -> str:
        return f'lower({text} COLLATE "C")'

    def number(self, cell: str, kind: str) -> str:
        text = f"trim(CAST({cell} AS TEXT))"
        return f"CASE WHEN {text} ~ '{PLAIN_NUMBER}' THEN CAST({text} AS {kind}) END"

    def seconds(self, iso: str, name: str, steps: Steps) -> str:
        zoned, naive = (
            f"extract(epoch FROM CAST({iso} AS {k}))" for k in ("timestamptz", "timestamp")
        )
        wrong = f"{iso} !~ '{ISO_TIME}' OR {iso} ~ '^.....(02-3|(0[469]|11)-31)'"
        seconds = (
            f"CASE WHEN {wrong} THEN NULL WHEN {iso} ~ ':.*[-+]' THEN {zoned} ELSE {naive} END"
        )
        return f"CAST({seconds} AS {self.double})"

    def loaded_names(self, header: Sequence[str], position: int) -> list[str]:
        return []

    def _within(self, row: str, path: Sequence[str]) -> str:
        cell, *keys = map(self.string, path)
        cell = f"(to_jsonb({row}) ->> {cell})"
        inner = f"jsonb_extract_path_text(CAST({cell} AS jsonb), {', '.join(keys)})"
        return f"CASE WHEN {cell} LIKE '{{%' THEN {inner} END" if keys else cell

    def running_median(self, value: str, window: str, name: str, steps: Steps) -> str:
        values = steps.let(name, f"array_agg({value}) OVER ({window})")
        return f"(SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY v) FROM unnest({values}) u(v))"

    def _unpacked(self, row: str) -> str:
        return f"({row}).*"


class SQLite(Engine):
    name, title = "sqlite", "SQLite"
    least, greatest, character = "min", "max", "char"
    windows = True
    lowerings = (pc.ascii_lower,)

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) = 'text'"

    def unless_typed(self, cell: str, text: str, message: str) -> str:
        return text

    def number(self, cell: str, kind: str) -> str:
        """A cast reads any text as some number, but a comparison converts only what is one."""
        return f"CASE WHEN {cell} = CAST({cell} AS NUMERIC) THEN CAST({cell} AS {kind}) END"

    def _midnight(self, iso: str, name: str, steps: Steps) -> str:
        return f"strftime('%s', substr({iso}, 1, 10))"

    def loaded_names(self, header: Sequence[str], position: int) -> list[str]:
        if _twins(header, position):
            return [f"{header[position] or '?'}_{position + 1}"]
        return ["?"] * (not header[position])

    def lookup(self, paths: Sequence[Sequence[str]], steps: Steps) -> str:
        if len(paths) == 1:
            return super().lookup(paths, steps)
        cells = []
        for name, *keys in paths:
            cell = steps.optional.setdefault(_ascii_lower(name), identifier(name))
            if keys:
                path = self.string("$" + "".join(f'."{key}"' for key in keys))
                cell = f"CASE WHEN json_valid({cell}) THEN json_extract({cell}, {path}) END"
            cells.append(cell)
        return f"coalesce({', '.join(cells)})"

    def position(self, steps: Steps) -> str:
        # A view's rowid may be NULL. A bad path is the one way to stop with a message.
        failure = "json_extract('{}', 'this query needs a table, not a view')"
        return steps.read("position", f"coalesce({steps.source}._rowid_, {failure})")

    def running_median(self, value: str, window: str, name: str, steps: Steps) -> str:
        values = steps.let(name, f"json_group_array(json(lower(quote({value})))) OVER ({window})")
        count = "count(*) OVER () AS n, row_number() OVER (ORDER BY value) AS place"
        ranked = f"SELECT value, {count} FROM json_each({values}) WHERE value IS NOT NULL"
        return f"(SELECT avg(value) FROM ({ranked}) WHERE 2 * place BETWEEN n AND n + 2)"

    def query(self, table: str, steps: Steps, where: str) -> str:
        position, source = self.position(steps), f"\n  FROM {identifier(table)} AS {steps.source}"
        if steps.optional:  # the join adds those that the table lacks
            nulls = ", ".join(f"NULL AS {name}" for name in steps.optional.values())
            source += f" NATURAL LEFT JOIN (SELECT {nulls} WHERE 0)"
        layers, last = _layers(steps, table, source, _MATERIALIZED)
        found = f"SELECT {position} FROM {last}\nWHERE {where}"
        return f"{layers}\nSELECT * FROM {identifier(table)} WHERE _rowid_ IN (\n{found}\n);\n"


ENGINES: dict[str, Engine] = {engine.name: engine for engine in (DuckDB(), SQLite(), Postgres())}


def engine_for(dialect: str | None) -> Engine:
    return Engine() if dialect is None else choose("dialect", dialect, ENGINES)


def _layers(steps: Steps, table: str, source: str, form: str) -> tuple[str, str]:
    """A WITH clause, and its last name.

    A layer's `form` keeps an engine from merging the layers, which would redo a step at each use.
    """
    form = form if len(steps.layers) > 1 else _PLAIN
    clauses, name = [], ""
    for depth, layer in enumerate(steps.layers):
        columns = ",\n    ".join(["*", *layer] if depth else layer or ["1"])
        source = f"\n  FROM {name}" if depth else source
        name = unused(f"step_{depth + 1}", [table])
        clauses.append(f"{name} AS " + form.format(f"\n  SELECT {columns}{source}"))
    return f"WITH {', '.join(clauses)}", name


def _ascii_lower(name: str) -> str:
    return re.sub("[A-Z]", lambda letter: letter[0].lower(), name)


def _twins(header: Sequence[str], position: int) -> list[int]:
    """The other columns whose names DuckDB and SQLite cannot tell from this one's."""
    own = _ascii_lower(header[position])
    return [at for at, name in enumerate(header) if at != position and _ascii_lower(name) == own]

"""Rules as one whole query, which reads the source's cells as the session did.

It is right whether the columns were loaded as text or with types. Where it could not be, a
`NoSqlError` says why.
"""

from collections.abc import Collection, Mapping, Sequence

from hilad.evidence import Evidence
from hilad.expr import Among, Comparison, Missing, NoSqlError, Predicate
from hilad.expr.values import Level, is_ordered
from hilad.features import Derivers
from hilad.rules.phrasing import is_clear
from hilad.rules.population import Known
from hilad.rules.query.derived import Columns
from hilad.rules.query.engines import ENGINES, engine_for
from hilad.rules.query.source import Source
from hilad.table import Column, Table
from hilad.table.schema import quoted

__all__ = ["ENGINES", "Query", "engine_for"]


class Query:
    """`table` has the derived columns. With no `dialect`, both DuckDB and SQLite run the query.

    `ticks` has the durations that Parquet stores as counts, each with its ticks in a second.
    """

    def __init__(
        self,
        table: Table,
        derivers: Derivers,
        dialect: str | None,
        ticks: Mapping[str, int] | None = None,
    ) -> None:
        self._source = Source(table, engine_for(dialect), ticks or {})
        self._columns = Columns(self._source, derivers)

    @classmethod
    def over(
        cls, evidence: Evidence, dialect: str | None, ticks: Mapping[str, int] | None = None
    ) -> "Query":
        return cls(Known.of(evidence).table, evidence.derivers, dialect, ticks)

    def lacking(self, columns: Collection[Column]) -> set[str]:
        """The derived ones among these columns that the dialect has no way to compute."""
        return {column.name for column in columns if not self._columns.has_recipe(column)}

    def test(self, condition: Predicate) -> str:
        """For `select`. It is true where the condition holds, and false or NULL elsewhere."""
        try:
            return self._test(condition)
        except NoSqlError as error:
            raise NoSqlError(f"SQL cannot test {quoted(condition.column.name)}: {error}") from None

    def fault(self, condition: Predicate) -> str | None:
        """Why `test` refuses a condition, if it does."""
        try:
            self.test(condition)
        except NoSqlError as error:
            return str(error)
        return None

    def select(self, table: str, rules: Sequence[Sequence[Predicate]]) -> str:
        """All columns of the rows that meet every condition of some rule."""
        where = "\n   OR ".join(f"({' AND '.join(map(self.test, rule))})" for rule in rules)
        return self._source.engine.query(table, self._source.steps, where)

    def _test(self, condition: Predicate) -> str:
        source, column = self._source, condition.column
        match condition:
            case Comparison(_, operator, threshold, or_gap):
                step = self._columns.numbers(column.name)
                if column.gauge and not is_clear(
                    column, source.table.numbers(column.name), threshold
                ):
                    raise NoSqlError("a row lies within rounding error of the threshold")
                test = f"{step} {operator} {source.literal(threshold)}"
                return f"({test} OR {step} IS NULL)" if or_gap else test
            case Missing(_, negated) if is_ordered(column):
                return f"{self._columns.numbers(column.name)} IS {'NOT ' * negated}NULL"
            case Missing(_, negated):
                return self._test(Among(column, (None,), negated))
            case Among(_, values, negated) if not is_ordered(column):
                levels: tuple[Level, ...] = tuple(v if v is None else str(v) for v in values)
                test = self._columns.levels(column.name).among(source, levels)
                return f"({test}) IS NOT TRUE" if negated else test
        raise NoSqlError("no rule has such a condition")

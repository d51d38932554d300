"""The pieces of SQL in which engines differ. Another dialect overrides them."""

from hilad.errors import InputError
from hilad.table import Column
from hilad.table.schema import quoted


class NoSqlError(InputError):
    """A condition on a derived column that a dialect cannot compute."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


class Dialect:
    """What means the same in DuckDB and in SQLite."""

    name = "portable"
    infinity = "1e999"

    def value(self, column: Column) -> str:
        """A given column's name, or the expression for a derived one."""
        if not column.derivation:
            return identifier(column.name)
        if self.name not in column.derivation.sql:
            raise NoSqlError(f"SQL cannot compute {quoted(column.name)}; export the rows instead")
        return column.derivation.sql[self.name]

    def text(self, column: Column) -> str:
        return f"CAST({self.value(column)} AS TEXT)"

    def folded(self, column: Column) -> str:
        return f"lower(trim({self.text(column)}))"

    def time(self, column: Column, whole_days: bool) -> str:
        """SQLite holds times as ISO text, so beyond the date they are compared as text."""
        if column.clock:
            return self.value(column) if column.derivation else self.text(column)
        return self.value(column) if whole_days else f"replace({self.text(column)}, 'T', ' ')"


PORTABLE = Dialect()

"""Tables and queries in SQLite, DuckDB and PostgreSQL."""

from hilad.io.databases.database import Database, names_a_database

__all__ = ["Database", "names_a_database"]

import sqlite3
from datetime import date, datetime, time

import duckdb
import pyarrow as pa
import pytest

DUCK = duckdb.connect()


def in_engines(sql, rows, separator=" "):
    """The rows that each engine selects from an Arrow table."""
    rows = rows.append_column("place", pa.array(range(len(rows))))
    query = f"SELECT place FROM t WHERE {sql} ORDER BY place"
    DUCK.register("given", rows)
    DUCK.execute("CREATE OR REPLACE TABLE t AS FROM given")

    def stored(cell):
        if isinstance(cell, datetime):
            return cell.isoformat(separator)
        return cell.isoformat() if isinstance(cell, date | time) else cell

    def declared(field):
        kind = "REAL" if pa.types.is_floating(field.type) else "NUMERIC"
        return '"{}" {}'.format(
            field.name.replace('"', '""'), "TEXT" if field.type == pa.string() else kind
        )

    lite = sqlite3.connect(":memory:")
    lite.execute(f"CREATE TABLE t ({', '.join(map(declared, rows.schema))})")
    cells = [list(map(stored, row.values())) for row in rows.to_pylist()]
    lite.executemany(f"INSERT INTO t VALUES ({', '.join('?' * rows.num_columns)})", cells)
    found = [[place for (place,) in engine.execute(query).fetchall()] for engine in (DUCK, lite)]
    lite.close()
    return found


@pytest.fixture(scope="session")
def selected():
    return in_engines

"""Real engines, with a file loaded as people load it."""

import csv
import json
import shutil
import subprocess
from contextlib import closing

import duckdb
import psycopg
import pytest

from hilad.expr.dialect import identifier

ZONES = ("America/New_York", "UTC")


def records(path, delimiter):
    if path.suffix == ".jsonl":
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        names = list(dict.fromkeys(name for line in lines for name in line))
        return names, [[as_cell(line.get(name)) for name in names] for line in lines]
    with path.open(newline="", encoding="utf-8-sig") as file:
        names, *rows = csv.reader(file, delimiter=delimiter)
    return names, rows


def as_cell(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


class Loaded:
    """One file in every engine. Its first column numbers the rows."""

    def __init__(self, path, server, delimiter=",", types=None, dialects=("duckdb", None), zones=1):
        self.dialects, self.zones = dialects, ZONES[:zones]
        self.path, self.server, self.delimiter, self.types = path, server, delimiter, types or {}

    def selections(self, queries):
        """(where, dialect, the rows selected) for each way of loading and running."""
        yield from self.in_duckdb(queries)
        if self.path.suffix != ".parquet":
            yield from self.in_sqlite(queries)
            yield from self.in_postgres(queries)

    def in_duckdb(self, queries):
        reader = {".jsonl": "read_json", ".parquet": "read_parquet"}.get(self.path.suffix)
        loads = [f"{reader}(?)"] if reader else ["read_csv(?)", "read_csv(?, all_varchar = true)"]
        with duckdb.connect(config={"threads": 1}) as engine:
            for load, zone in [
                *((loads[0], zone) for zone in self.zones),
                *zip(loads[1:], ZONES, strict=False),
            ]:
                engine.execute(f"SET TimeZone = '{zone}'")
                engine.execute(f"CREATE OR REPLACE TABLE data AS FROM {load}", [str(self.path)])
                columns = engine.sql("FROM data").columns
                for dialect in self.dialects if zone == ZONES[0] else self.dialects[:1]:
                    for key, sql in queries(dialect):
                        try:
                            found = engine.sql(sql)
                            assert found.columns == columns
                            rows = found.to_arrow_table()[0].to_pylist()
                        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
                            rows = error
                        yield f"{dialect}, {load}, {zone}", key, rows

    def in_sqlite(self, queries):
        if not shutil.which("sqlite3"):
            pytest.skip("install the sqlite3 shell to run the tests of its .import")
        path = self.path
        if path.suffix == ".jsonl":  # an object stays JSON text in its column
            names, rows = records(path, "")
            with (path := path.with_suffix(".csv")).open("w", newline="") as file:
                csv.writer(file).writerows([names, *rows])
        asked = [(dialect, *query) for dialect in ("sqlite", None) for query in queries(dialect)]
        script = f".mode csv\n.separator '{self.delimiter}'\n.import '{path}' data\n.mode json\n"
        script += "".join(f"{sql}\n.print \x1e\n" for *_, sql in asked)
        for zone in self.zones:
            done = subprocess.run(
                [shutil.which("sqlite3"), "-bail"],
                input=script.encode(),
                capture_output=True,
                env={"TZ": zone},
            )
            assert done.returncode == 0, done.stderr.decode()
            for (dialect, key, _), text in zip(asked, done.stdout.split(b"\x1e")[:-1], strict=True):
                rows = json.loads(text.strip() or "[]")
                yield f"{dialect}, .import, {zone}", key, [next(iter(r.values())) for r in rows]

    def in_postgres(self, queries):
        names, rows = records(self.path, self.delimiter)
        names = [name.strip() or f"column {at}" for at, name in enumerate(names, 1)]
        for types in [{}, self.types][: 1 + bool(self.types)]:
            columns = ", ".join(f"{identifier(name)} {types.get(name, 'text')}" for name in names)
            self.server.execute("SET DateStyle = 'SQL, DMY'; DROP TABLE IF EXISTS data")
            self.server.execute(f"CREATE TEMPORARY TABLE data ({columns})")
            with (
                closing(self.server.cursor()) as cursor,
                cursor.copy("COPY data FROM STDIN") as copy,
            ):
                for row in rows:
                    copy.write_row([None if cell == "" else cell for cell in row])
            for zone in self.zones:
                self.server.execute(f"SET TimeZone = '{zone}'")
                for key, sql in queries("postgres"):
                    found = self.server.execute(sql).pgresult
                    assert found.nfields == len(names)
                    first = [found.get_value(row, 0) for row in range(found.ntuples)]
                    yield f"postgres, {'typed' if types else 'text'}, {zone}", key, first


@pytest.fixture(scope="session")
def loaded(postgres):
    with psycopg.connect(postgres, autocommit=True) as server:
        yield lambda path, **how: Loaded(path, server, **how)

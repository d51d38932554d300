"""The same table in every kind of home. Servers listen only on loopback or a private socket."""

import gzip
import json
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from itertools import pairwise
from typing import NamedTuple

import pytest
from pyarrow import csv, fs, parquet

from hilad.io import Database
from tests.cli.conftest import hilad as hilad

# Before any S3 client is made, so that none asks a metadata service who it is.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

S3_SERVER = """
import sys
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
"""


def needs(*modules):
    for module in (module for module in modules if not find_spec(module)):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"install {module}, as with hilad[test], to run the tests on it")


@pytest.fixture(scope="session")
def s3():
    """A file system on moto's server, which the environment names, with a bucket `lake`."""
    needs("moto", "flask")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "dummy-key",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        with subprocess.Popen([sys.executable, "-c", S3_SERVER], **pipes) as server:
            port = next(int(line) for line in server.stdout if line.strip().isdigit())
            patch.setenv("AWS_ENDPOINT_URL", endpoint := f"http://127.0.0.1:{port}")
            store = fs.S3FileSystem(
                access_key="dummy-key",
                secret_key="dummy-secret",
                region="us-east-1",
                endpoint_override=endpoint,
                allow_bucket_creation=True,
            )
            store.create_dir("lake")
            yield store


@pytest.fixture
def relay():
    """Makes a socket that passes bytes on to a test's server, and hangs up in a long reply."""

    def serve(listener, target, most):
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.socket(listener.family)
                far.connect(target)
                for ends in ((near, far, float("inf")), (far, near, most)):
                    threading.Thread(target=copy, args=ends, daemon=True).start()

    def copy(source, sink, left):
        with suppress(OSError), source, sink:
            while (data := source.recv(4096)) and (left := left - len(data)) > 0:
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    with ExitStack() as stack:

        def relay(own, target, most):
            family = socket.AF_UNIX if isinstance(own, str) else socket.AF_INET
            listener = stack.enter_context(socket.create_server(own, family=family))
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
            threading.Thread(target=serve, args=(listener, target, most), daemon=True).start()
            return listener.getsockname()

        yield relay


class Engine(NamedTuple):
    """A database of a test's own, which is written to as another program would."""

    kind: str
    url: str
    connect: Callable

    def __call__(self, *statements):
        """Runs them, and gives the last one's rows."""
        with closing(self.connect()) as connection:
            for sql in statements:
                result = connection.execute(sql)
            return result.fetchall() if result.description else None

    def load(self, name, table, key=None):
        types = {"double": "float8", "int64": "bigint", "bool": "boolean", "string": "text"}
        columns = [f'"{f.name}" {types.get(str(f.type), "timestamp")}' for f in table.schema]
        columns += [f"PRIMARY KEY ({key})"] * bool(key)

        def literal(cell):
            if cell is None or isinstance(cell, int):
                return "NULL" if cell is None else str(cell)
            return "'{}'".format(str(cell).replace("'", "''"))

        rows = ", ".join(f"({', '.join(map(literal, row.values()))})" for row in table.to_pylist())
        self(f"CREATE TABLE {name} ({', '.join(columns)})", f"INSERT INTO {name} VALUES {rows}")
        return Database(self.url, name)


@pytest.fixture
def engines(request, tmp_path):
    def engine(kind):
        path = str(tmp_path / f"shop.{kind}")
        if kind == "sqlite":
            return Engine(kind, path, lambda: sqlite3.connect(path, isolation_level=None))
        if kind == "duckdb":
            needs("duckdb")
            import duckdb

            offline = {"autoinstall_known_extensions": False}
            return Engine(kind, path, lambda: duckdb.connect(path, config=offline))
        needs("adbc_driver_postgresql", "psycopg")
        import psycopg

        schema = f"test_{uuid.uuid4().hex}"
        url = f"{request.getfixturevalue('postgres')}&options=-csearch_path%3D{schema}"
        made = Engine(kind, url, lambda: psycopg.connect(url, autocommit=True))
        made(f"CREATE SCHEMA {schema}")
        request.addfinalizer(lambda: made(f"DROP SCHEMA {schema} CASCADE"))
        return made

    return engine


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def engine(request, engines):
    return engines(request.param)


@pytest.fixture
def deltalake():
    needs("deltalake")
    import deltalake

    return deltalake


class Home(NamedTuple):
    kind: str
    place: object
    spoil: Callable  # takes a row out behind a scan's back


@pytest.fixture
def homes(request, tmp_path, engines):
    """Writes a table to a kind of home. In a database, its first column is the key."""

    def home(kind, table):
        if kind in ("sqlite", "duckdb", "postgres"):
            engine, key = engines(kind), table.column_names[0]
            gone = f"DELETE FROM t WHERE {key} = (SELECT min({key}) FROM t)"
            return Home(kind, engine.load("t", table, key), lambda: engine(gone))
        if kind in ("csv", "csv.gz", "jsonl"):
            _write_text(path := tmp_path / f"t.{kind}", table)
            return Home(kind, path, lambda: _write_text(path, table[1:]))
        if kind == "parquet":
            parquet.write_table(table, path := tmp_path / "t.parquet", row_group_size=70)
            return Home(kind, path, lambda: parquet.write_table(table[1:], path))
        if kind.startswith("s3"):
            store, folder = request.getfixturevalue("s3"), f"lake/{uuid.uuid4().hex}/t"
            place = f"s3://{folder}"
        else:
            store = fs.LocalFileSystem()
            store.create_dir(folder := str(place := tmp_path / kind))
        edges = [0, 1, 1, len(table) * 3 // 4, len(table)]
        for number, (first, stop) in enumerate(pairwise(edges), 8):
            if not kind.endswith("delta"):
                name = f"{folder}/{number}.parquet"
                parquet.write_table(table[first:stop], name, 300, filesystem=store)
            elif first < stop:
                options = {"AWS_ALLOW_HTTP": "true", "conditional_put": "etag"}
                request.getfixturevalue("deltalake").write_deltalake(
                    place, table[first:stop], mode="append", storage_options=options
                )
        name = max(f.path for f in store.get_file_info(fs.FileSelector(folder)) if f.is_file)
        return Home(kind, place, lambda: parquet.write_table(table[:2], name, filesystem=store))

    return home


def _write_text(path, table):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist()))
        return
    with (gzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
        csv.write_csv(table, file)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("hilad.io.parts.PARTITION_ROWS", (300, 300))
    monkeypatch.setattr("hilad.io.file_feed.BATCH_BYTES", 2000)
    monkeypatch.setattr("hilad.io.databases.connection.BATCH_ROWS", 200)

"""Buckets on a real S3 server, tables that `deltalake` wrote, and text that is scanned."""

import gzip
import json
import os
import shutil
import struct
import sys
import urllib.request
import uuid
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import csv, parquet

from hilad import HiladError, Session
from hilad.evaluation.demo import demo_table
from hilad.io import read_rows
from hilad.io.parquet_dataset import ParquetDataset
from hilad.io.registry import to_scan
from hilad.table import ReadOptions

RANDOM = np.random.default_rng(0)
TABLE = pa.table(
    {
        "id": np.arange(1000),
        "amount": np.append(9000, RANDOM.normal(50, 5, 999)),
        "shop": RANDOM.choice(["a b/c%", "south"], 1000),
    }
)


def ids(source):
    return read_rows(source).to_arrow()["id"].to_pylist()


def test_the_same_table_from_every_source_gets_the_same_rows_asked(homes):
    demo = demo_table()
    table = demo.table[:600].drop(["police_report"])  # SQLite has no booleans
    table = table.set_column(0, "claim_id", pa.array([f"C{n:04}" for n in range(600)]))
    asked = {}
    for kind in ("csv", "parquet", "sqlite", "duckdb", "postgres", "s3", "delta"):
        session = Session(homes(kind, table).place)
        assert bool(session.source) == (kind == "s3")  # a prefix
        for _ in range(20):
            session.label(row := session.next(), demo.truth[row])
        asked[kind] = [verdict.id for verdict in session.labels]
    assert asked == dict.fromkeys(asked, asked["csv"])


# Folders


def test_parquet_with_no_suffix_is_read_and_leftovers_are_not(tmp_path):
    names = ["000000_0", "20240101_abcde_bucket-00001", "part-2.c000", "a.parquet.tmp", "b.bak"]
    for name in names:
        parquet.write_table(TABLE[:10], tmp_path / name)
    (tmp_path / "README").write_text("PAR1, or so")
    assert [path.name for path in ParquetDataset.at(tmp_path).paths] == names[:3]


@pytest.mark.parametrize(
    ("marker", "name"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.txt", "Hudi")]
)
def test_other_table_formats_are_refused_by_name(tmp_path, s3, marker, name):
    for file in ("t/data/a.parquet", f"t/{marker}"):
        (tmp_path / file).parent.mkdir(parents=True)
        parquet.write_table(TABLE, tmp_path / file)
        parquet.write_table(TABLE, f"lake/{name}/{file}", filesystem=s3)
    for root in (tmp_path, f"s3://lake/{name}"):
        for place in ("", "/t", "/t/data", "/t/data/*.parquet"):
            with pytest.raises(HiladError, match=f"/t is an? {name} table"):
                Session(f"{root}{place}")


# S3


@pytest.fixture
def bucket(s3):
    """The URL of a prefix that is partitioned by shop."""
    folder = f"lake/{uuid.uuid4().hex}/events"
    parquet.write_to_dataset(TABLE, folder, ["shop"], s3, basename_template="part-{i}")
    parquet.write_table(TABLE, f"{folder}/_temporary/a.parquet", filesystem=s3)
    return f"s3://{folder}"


def test_a_prefix_is_scanned_scored_and_grows(hilad, s3, bucket):
    assert "2 Parquet files on S3" in hilad(f"start {bucket}/ --candidates 16 --session s.hilad")
    [first] = hilad.json("next s.hilad")
    assert (first["row"]["amount"], first["row"]["shop"]) == (9000, TABLE["shop"][0].as_py())
    hilad(f"score s.hilad '{bucket}/shop=s*/part-?' -o south.csv")
    assert len(read_rows("south.csv")) == TABLE["shop"].to_pylist().count("south")
    assert len(ids(f"{bucket}/shop=south/part-0")) == len(read_rows("south.csv"))
    parquet.write_table(TABLE[:5], f"{bucket[5:]}/0.parquet", filesystem=s3)
    assert "1 file that" in hilad(f"review {bucket} --session s.hilad --terminal", stdin="q\n")
    assert hilad.json(f"rescan s.hilad {bucket}")["rows"] == 1005
    with Session.open("s.hilad") as session:
        assert session.source.locate(1000) == (f"{bucket}/0.parquet", 0)


def test_a_frame_s_index_is_no_column_in_a_bucket_either(s3, tmp_path):
    frame = TABLE.to_pandas().sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_parquet("lake/indexed.parquet", filesystem=s3)
    here, there = read_rows(tmp_path / "a.parquet"), read_rows("s3://lake/indexed.parquet")
    assert Session("s3://lake/indexed.parquet").source is None
    assert here.to_arrow().equals(there.to_arrow(), check_metadata=True)


def test_workers_give_the_local_results(bucket, engines, address):
    from hilad.cluster import connect

    with connect(address) as executor:
        for place in (bucket, engines("postgres").load("t", TABLE, "id")):
            here, there = (Session(place, candidates=16, executor=e) for e in (None, executor))
            assert there.ids.tolist() == here.ids.tolist()
            assert np.array_equal(there.score(bucket), here.score(bucket))


@contextmanager
def keys_checked():
    """The test's own server then knows no key at all."""

    def allow(calls):
        url = f"{os.environ['AWS_ENDPOINT_URL']}/moto-api/reset-auth"
        request = urllib.request.Request(url, calls, {"Content-Type": "text/plain"})
        urllib.request.urlopen(request).close()

    allow(b"0")
    try:
        yield
    finally:
        allow(b"inf")


def test_each_failure_gets_one_line_and_leaves_the_session_as_it_was(hilad, s3, bucket, relay):
    port = int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])
    hilad(f"start {bucket} --candidates 16 --session s.hilad")
    before = Path("s.hilad").read_bytes()
    parquet.write_table(TABLE[:0], "lake/empty.parquet", filesystem=s3)
    parquet.write_table(pa.table({"x": RANDOM.random(9000)}), "lake/long.parquet", filesystem=s3)
    with s3.open_output_stream("lake/a.csv") as file:
        csv.write_csv(TABLE, file)
    dropping = "http://{}:{}".format(*relay(("127.0.0.1", 0), ("127.0.0.1", port), 30_000))
    for url, cause in {
        "s3://lake/absent.parquet": "there is no Parquet object there",
        "s3://no-such-bucket/a": "check the URL",
        "s3://lake/empty.parquet": "has no rows",
        "s3://lake/a.csv": "only Parquet is read from S3",
        f"s3://lake/long.parquet?endpoint_override={dropping}": "connection to the store failed",
    }.items():
        assert cause in hilad.error(f"start {url} --session new.hilad")
    with keys_checked():
        assert "access is denied" in hilad.error(f"start {bucket} --session new.hilad")
        assert "access is denied" in hilad.error("rescan s.hilad")
    s3.delete_file(f"{bucket[5:]}/shop=south/part-0")
    assert "shop=south/part-0: no such file" in hilad.error("rescan s.hilad")
    assert Path("s.hilad").read_bytes() == before and not Path("new.hilad").exists()
    assert hilad.json("next s.hilad")[0]["row"]["amount"] == 9000


@pytest.mark.parametrize(
    "url", ["s3://KEYID:s3cr3t/x@{}", "s3://{}?access_key=KEYID&secret_key=s3cr3t"]
)
def test_keys_in_a_url_enter_no_file_and_no_message(hilad, bucket, url, tmp_path):
    said = hilad(f"start '{url.format(bucket[5:])}' --candidates 16 --session s.hilad")
    said += hilad("export s.hilad all.csv --rows all") + hilad("report s.hilad report.html")
    said += hilad.error(f"start '{url.format('lake/absent')}'")
    for data in (said.encode(), *map(Path.read_bytes, tmp_path.iterdir())):
        assert not any(key in data for key in (b"s3cr3t", b"KEYID", b"dummy-secret"))


# Delta


def test_a_delta_table_is_read_at_its_current_version_which_a_session_keeps(hilad, deltalake):
    deltalake.write_deltalake("t", TABLE, partition_by=["shop"])
    table = deltalake.DeltaTable("t")
    table.delete("id = 0")
    table.update(new_values={"amount": 700.0}, predicate="id = 5")
    assert "version 2 of the Delta table" in hilad("start t --candidates 16")
    assert sorted(read_rows("t").to_arrow().to_pylist(), key=lambda row: row["id"]) == [
        row | {"amount": 700} if row["id"] == 5 else row for row in TABLE[1:].to_pylist()
    ]
    assert hilad.json("start t --session held.hilad")["rows"] == 999
    assert "is a Delta table" in hilad.error("start 't/shop=south' --session new.hilad")

    wider = TABLE[:1].append_column("note", pa.array(["new"]))
    deltalake.write_deltalake("t", wider, mode="append", schema_mode="merge")
    assert "a version 3" in hilad("review t --terminal", stdin="q\n")
    assert hilad.json("rescan t.hilad")["rows"] == 999
    assert hilad.json("add held.hilad t --key id")["added"] == 1
    shutil.move("t", "moved")
    assert hilad.json("rescan t.hilad moved")["rows"] == 1000
    assert [card["row"]["amount"] for card in hilad.json("next t.hilad -n 2")] == [9000, 700]

    (table := deltalake.DeltaTable("moved")).delete("id = 5")
    assert "start another session" in hilad.error("rescan t.hilad moved")
    assert hilad.json("rescan t.hilad")["rows"] == 1000
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert "no such file" in hilad.error("rescan t.hilad")


def test_rows_under_a_deletion_vector_are_left_out(tmp_path, deltalake):
    """`deltalake` writes none, so this one is as Delta's protocol and Roaring's format have it."""
    options = {"configuration": {"delta.enableDeletionVectors": "true"}}
    groups = deltalake.WriterProperties(max_row_group_size=100, write_batch_size=100)
    deltalake.write_deltalake(tmp_path, TABLE, writer_properties=groups, **options)
    log, gone = tmp_path / "_delta_log", [0, 99, *range(200, 300), 999]
    actions = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    [add] = [action["add"] for action in actions if "add" in action]
    bitmap = struct.pack(
        f"<IQIIIHHI{len(gone)}H", 1681511377, 1, 0, 12346, 1, 0, len(gone) - 1, 16, *gone
    )
    stored = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (tmp_path / "vector.bin").write_bytes(stored)
    vector = {"storageType": "p", "pathOrInlineDv": (tmp_path / "vector.bin").as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": len(gone)}
    changes = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector}},
    ]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, changes)))
    assert ids(tmp_path) == (left := sorted(set(range(1000)).difference(gone)))
    assert ids(to_scan(tmp_path, True).take(np.array([0, 198, 896]))) == [
        left[0],
        left[198],
        left[896],
    ]


def test_without_deltalake_there_is_an_install_hint(hilad, monkeypatch):
    Path("t/_delta_log").mkdir(parents=True)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "hilad[delta]" in hilad.error("start t")


# Text


@given(data=st.data(), size=st.integers(10, 300), packed=st.booleans())
def test_scanned_text_has_the_rows_of_the_whole_file(
    messy_tables, tmp_path_factory, data, size, packed
):
    content = data.draw(messy_tables(min_rows=8)).data
    (path := tmp_path_factory.mktemp("text") / "t.csv").write_bytes(
        gzip.compress(content) if packed else content
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hilad.io.file_feed.BATCH_BYTES", size)
        patch.setattr("hilad.io.parts.PARTITION_ROWS", (3, 3))
        patch.setattr("hilad.io.lines.HEAD_ROWS", 4)
        assert to_scan(path, True).sealed().whole().to_arrow().equals(read_rows(path).to_arrow())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_titles_totals_and_reading_options_hold_in_a_scan(save, small_blocks, encoding):
    lines = [f"Köln {n % 7};{n},5" for n in range(2000)]
    text = "\r\n".join(["Umsätze", "", "city;amount", *lines, "Total;2000000,0", ""])
    path = save(text.encode(encoding))
    whole = read_rows(path, ReadOptions(encoding=encoding))
    session = Session(path, candidates=16, encoding=encoding)
    assert session.arrived == len(whole) == 2000 and len(session.source.cuts) > 3
    assert session.source.whole().to_arrow().equals(whole.to_arrow())
    assert len(whole.notes) == 2 and set(whole.notes) <= set(session.notices)
    assert session.row(1234) == {"city": "Köln 2", "amount": 1234.5}


DECLARING = {
    "conn.log": ("#separator \\x09\n#fields\tts\tn\n", "{0}.5\t{0}\n", "#close\tnow\n"),
    "w3c.log": ("#Fields: c-ip n\n", "10.0.0.1 {0}\n", "#Fields: n c-ip\n" + "7 ::1\n" * 900),
    "p.arff": ("@relation p\n@attribute n real\n@attribute b {x}\n@data\n", "{0},x\n% no\n", ""),
    "t.jsonl": ("", '{{"n": {0}}}\n', '{"n": 1.5, "late": "x"}'),
}


@pytest.mark.parametrize("name", DECLARING)
def test_so_do_formats_that_name_their_own_columns(save, small_blocks, name):
    above, line, below = DECLARING[name]
    path = save(above + "".join(map(line.format, range(900))) + below, name)
    dataset, whole = to_scan(path, True).sealed(), read_rows(path)
    assert len(dataset.cuts) > 2 and dataset.rows >= 900 and "n" in whole.names
    assert dataset.whole().to_arrow().equals(whole.to_arrow())


def test_large_text_is_scanned_unasked_and_may_grow_and_move(hilad, small_blocks, monkeypatch):
    monkeypatch.setattr("hilad.io.registry.SCANNED_BYTES", 10_000)
    csv.write_csv(TABLE, "t.csv")
    assert "They stay in t.csv" in hilad("start t.csv")
    assert "They stay" not in hilad("start t.csv --key id --session keyed.hilad")
    hilad("export t.hilad all.parquet --rows all")
    assert parquet.read_table("all.parquet", columns=["amount", "shop"]).equals(TABLE.drop("id"))
    with Path("t.csv").open("a") as file:
        file.write("1000,-9000,south\n")
    assert "later lines" in hilad("review t.csv --terminal", stdin="q\n")
    shutil.move("t.csv", "moved.csv")
    assert hilad.json("rescan t.hilad moved.csv") == {"rows": 1001, "held": 1001, "new": 1}
    assert len(hilad.json("score t.hilad moved.csv")) == 1001
    csv.write_csv(TABLE[1:], "other.csv")
    assert "start another session" in hilad.error("rescan t.hilad other.csv")

"""What every dataset promises."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from hilad.errors import InputError
from hilad.io import read_table
from hilad.io.registry import DATASETS, place_of, to_scan
from hilad.table import Rows, Table, apply_schema

TABLE = pa.table({"n": np.arange(900) / 2, "shop": ["a", None, "ü"] * 300})
WHOLE = read_table(TABLE)
KINDS = {
    "parquet": ["parquet", "folder"],
    "text": ["csv", "csv.gz", "jsonl"],
    "s3": ["s3"],
    "delta": ["delta", "s3-delta"],
    "database": ["sqlite", "duckdb", "postgres"],
}


@pytest.fixture(params=[home for homes in KINDS.values() for home in homes])
def home(request, homes, small_blocks):
    return homes(request.param, TABLE)


@pytest.fixture
def dataset(home):
    found = to_scan(home.place, scan=True).sealed()
    assert home.kind in KINDS[found.kind]
    return found


def values(rows):
    """Text has no types of its own."""
    return apply_schema(WHOLE.schema, rows).to_arrow().to_pylist()


def test_every_kind_is_under_contract():
    assert set(DATASETS) == set(KINDS)


def test_partitions_hold_each_row_once_in_order_wherever_they_are_read(dataset):
    partitions = [pickle.loads(pickle.dumps(partition)) for partition in dataset.partitions()]
    ids, rows = zip(*(batch for partition in partitions for batch in partition.rows()), strict=True)
    assert len(ids) > 1 and np.concatenate(ids).tolist() == list(range(dataset.rows))
    assert values(Rows.concat(rows)) == TABLE.to_pylist()
    assert not dataset.typed or Rows.concat(rows).to_arrow().equals(TABLE)
    typed = [table for partition in partitions for _, table in partition.tables(WHOLE.schema)]
    assert Table.concat(typed).to_arrow().to_pylist() == TABLE.to_pylist()


def test_take_gives_the_rows_with_those_ids_and_a_column_that_of_every_row(dataset):
    with ThreadPoolExecutor(2) as threads:
        for ids, executor in [([899], None), ([0, 1, 127, 128, 650, 651, 898], threads)]:
            assert values(dataset.take(np.array(ids), executor)) == TABLE.take(ids).to_pylist()
    column = dataset.column("shop")
    assert [cell or None for cell in column.cells(0).to_pylist()] == TABLE["shop"].to_pylist()
    assert column.names == ("shop",)


def test_it_comes_back_from_json_and_gives_no_other_rows_after_a_change(home, dataset):
    stored = DATASETS[dataset.kind].from_json(json.loads(json.dumps(dataset.to_json())))
    assert stored == dataset and not list(stored.problems())
    assert stored.news_at(place_of(home.place)) is None
    assert values(stored.take(np.array([700]))) == TABLE.take([700]).to_pylist()
    home.spoil()
    assert len(list(stored.problems())) == 1
    with pytest.raises(InputError):
        stored.whole()

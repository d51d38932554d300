"""What every dataset promises."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from hilad.io import parquet_dataset, read_table
from hilad.session.codecs import DATASETS
from hilad.table import Rows, Table

TABLE = pa.table({"n": np.arange(900) / 2, "shop": ["a", None, "ü"] * 300})


def one_file(folder):
    parquet.write_table(TABLE, folder / "a.parquet", row_group_size=70)
    return parquet_dataset.ParquetDataset.at(folder / "a.parquet")


def many_files(folder):
    for number, (first, count) in enumerate([(0, 1), (1, 0), (1, 650), (651, 249)]):
        parquet.write_table(TABLE.slice(first, count), folder / f"{number + 8}.parquet", 100)
    return parquet_dataset.ParquetDataset.at(folder)


@pytest.fixture(params=[one_file, many_files])
def dataset(request, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_dataset, "PARTITION_ROWS", (128, 128))
    return request.param(tmp_path).sealed()


def test_every_kind_is_under_contract(dataset):
    assert set(DATASETS) == {dataset.kind}


def test_partitions_hold_each_row_once_in_order_wherever_they_are_read(dataset):
    partitions = [pickle.loads(pickle.dumps(partition)) for partition in dataset.partitions()]
    ids, rows = zip(*(batch for partition in partitions for batch in partition.rows()), strict=True)
    assert len(partitions) > 1 and np.concatenate(ids).tolist() == list(range(dataset.rows))
    assert Rows.concat(rows).to_arrow().equals(TABLE)
    whole = read_table(TABLE)
    typed = [table for partition in partitions for _, table in partition.tables(whole.schema)]
    assert Table.concat(typed).to_arrow().equals(whole.to_arrow())


@pytest.mark.parametrize("ids", [[0], [899], [0, 1, 127, 128, 650, 651, 898]])
def test_take_gives_the_rows_with_those_ids(dataset, ids):
    with ThreadPoolExecutor(2) as threads:
        for executor in (None, threads):
            assert dataset.take(np.array(ids), executor).to_arrow().equals(TABLE.take(ids))


def test_a_column_is_that_of_every_row(dataset):
    assert dataset.column("shop").to_arrow().equals(TABLE.select(["shop"]))


def test_it_comes_back_from_json_and_notices_a_change(dataset):
    stored = DATASETS[dataset.kind].from_json(json.loads(json.dumps(dataset.to_json())))
    assert stored == dataset and not list(stored.problems())
    dataset.paths[-1].write_bytes(b"other")
    assert len(list(stored.problems())) == 1

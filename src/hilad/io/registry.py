"""The kinds of dataset, by the names that session files know them by."""

from hilad.io.datasets import Dataset
from hilad.io.parquet_dataset import ParquetDataset

DATASETS: dict[str, type[Dataset]] = {ParquetDataset.kind: ParquetDataset}

"""The kinds of source, and which of them a place is."""

import os
from contextlib import suppress
from pathlib import Path

from hilad.errors import InputError, SettingsError
from hilad.io.addresses import Address, is_url
from hilad.io.bucket_dataset import BucketDataset
from hilad.io.content import blamed_on, opened
from hilad.io.databases import Database, names_a_database
from hilad.io.databases.dataset import DatabaseDataset
from hilad.io.databases.feeds import snapshot
from hilad.io.datasets import Dataset, Place, local
from hilad.io.delta_dataset import DeltaDataset, is_delta
from hilad.io.feeds import Cursor, Delivery, joined
from hilad.io.file_feed import FileFeed, read_whole
from hilad.io.formats import is_parquet
from hilad.io.parquet_dataset import ParquetDataset, names_many
from hilad.io.paths import expanded
from hilad.io.snapshots import Snapshot
from hilad.io.text_dataset import TextDataset
from hilad.table import ReadOptions, Schema

# By the names that session files know them by.
DATASETS: dict[str, type[Dataset]] = {
    each.kind: each
    for each in (ParquetDataset, TextDataset, BucketDataset, DeltaDataset, DatabaseDataset)
}

# One file or table that is larger than this is scanned unasked.
SCANNED_CELLS = 100_000_000
SCANNED_BYTES = 1 << 30  # of text
GZIP_RATIO = 4

WholeFeed = FileFeed | Snapshot


def place_of(given: Place) -> Place:
    """A URL loses its secrets, and a database is known for one."""
    place = Address.of(str(given)) if is_url(given) else given
    return place if isinstance(place, Database) or not names_a_database(place) else Database(place)


def to_scan(
    table: object,
    scan: bool | None = None,
    candidates: int | None = None,
    window: int | None = None,
) -> Dataset | None:
    """What to scan under a session's options, or None for a table that is read whole."""
    if isinstance(table, Dataset):
        return table
    if scan is None and (candidates is not None or window is not None):
        scan = candidates is not None
    if not isinstance(table, str | os.PathLike | Address | Database):
        if scan:
            raise SettingsError("a table in memory is not scanned; give a path, URL or Database")
        return None
    place = place_of(table)
    if isinstance(place, Database):
        if scan is None:
            return DatabaseDataset.if_larger(place, SCANNED_CELLS)
        return DatabaseDataset(place) if scan else None
    if scan is False:
        return None
    if dataset := _lake(place):
        is_small = dataset.rows * dataset.columns <= SCANNED_CELLS
        return None if is_small and not scan and _is_one_table(dataset, place) else dataset
    assert not isinstance(place, Address)
    return _file(expanded(place), bool(scan))


def partitioned(table: object) -> Dataset | None:
    """What is scored partition by partition. Text is not: it is read just once, as it comes."""
    if isinstance(table, str | os.PathLike | Address):
        place = place_of(table)
        if not isinstance(place, Database) and (lake := _lake(place)):
            return lake
    dataset = to_scan(table)
    if isinstance(dataset, DatabaseDataset):
        return dataset.sealed()
    return None if isinstance(dataset, TextDataset) else dataset


def _lake(place: str | os.PathLike[str] | Address) -> Dataset | None:
    if is_delta(place):
        return DeltaDataset.at(place)
    if isinstance(place, Address):
        return BucketDataset.at(place)
    return ParquetDataset.at(place) if names_many(place) else None


def _is_one_table(dataset: Dataset, place: Place) -> bool:
    """A Delta table or one object is held if it fits, as one file is."""
    if isinstance(dataset, BucketDataset) and isinstance(place, Address):
        return dataset.files[0].key == place.path
    return isinstance(dataset, DeltaDataset)


def _file(path: Path, asked: bool) -> Dataset | None:
    if asked:
        with blamed_on(str(path)):
            is_text = not is_parquet(path) and _has_lines(path)
        if is_text or is_parquet(path):
            return (TextDataset if is_text else ParquetDataset).at(path)
        raise SettingsError(f"{path} cannot be scanned, as Parquet, CSV and JSON Lines files can")
    with suppress(InputError), blamed_on(""):  # the reader of whole files has its own words
        if is_parquet(path):
            source = ParquetDataset.at(path)
            return source if source.rows * source.columns > SCANNED_CELLS else None
        size = path.stat().st_size * (GZIP_RATIO if path.suffix.lower() == ".gz" else 1)
        if size > SCANNED_BYTES and _has_lines(path):
            return TextDataset.at(path)
    return None


def _has_lines(path: Path) -> bool:
    if path.exists() and not path.is_file():  # a pipe can be read only once
        return False
    with opened(path, None) as content:
        return content.format.has_lines


def whole_feed(given: Place, options: ReadOptions, schema: Schema | None = None) -> WholeFeed:
    """A feed of everything at a place, for a session to hold."""
    if isinstance(place := place_of(given), Database):
        return snapshot(place)
    if isinstance(place, Address) or is_delta(place):
        dataset = _lake(place)
        assert dataset
        source = str(place if isinstance(place, Address) else local(place).resolve())
        about = {"sheet": f"version {dataset.version}"} if isinstance(dataset, DeltaDataset) else {}
        return Snapshot(str(place), source, dataset.whole(), about)
    return FileFeed(place, options, schema)


def read_all(feed: WholeFeed, cursor: Cursor | None = None) -> Delivery:
    """All that follows the cursor, if it is within the limits of a table in memory."""
    return read_whole(feed, cursor) if isinstance(feed, FileFeed) else joined(feed.read(cursor))

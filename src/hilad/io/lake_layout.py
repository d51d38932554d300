"""What the names in a tree of Parquet files mean, on a disk or in a bucket."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any, TypeVar
from urllib.parse import unquote

from hilad.errors import InputError
from hilad.io.formats import PARQUET_NAMES

HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"
DELTA_LOG = "_delta_log"

P = TypeVar("P", bound=PurePath)


def is_glob(text: str) -> bool:
    return bool(re.search(r"[*?[]", text))


def is_hidden(relative: PurePath) -> bool:
    """Writers keep their logs and unfinished files under names such as _temporary."""
    return any(part[0] in "._" for part in relative.parts if "=" not in part)


def has_parquet_name(path: PurePath) -> bool:
    return path.name.lower().endswith(PARQUET_NAMES)


def may_be_parquet(path: PurePath) -> bool:
    """Athena and Hive give no suffix, and Spark .c000. A .tmp or .bak is no part of the table."""
    return bool(re.fullmatch(r"(\.c?\d+)?", path.suffix))


def natural_order(path: PurePath) -> tuple[list[Any], str]:
    runs = re.split(r"([0-9]+)", str(path))
    return [int(run) if place % 2 else run for place, run in enumerate(runs)], str(path)


def partition_of(relative: PurePath) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in relative.parent.parts if "=" in part)
    return {unquote(name): None if value == HIVE_GAP else unquote(value) for name, value in pairs}


def check_no_table_holds(files: Iterable[P], names_in: Callable[[P], list[str]]) -> None:
    """A table format keeps deleted rows and old versions among its files; only its log knows."""
    for folder in sorted({parent for file in files for parent in file.parents}):
        if names_in(folder / DELTA_LOG):
            raise InputError(
                f"{folder} is a Delta table, whose files also hold deleted rows; "
                "name that folder alone"
            )
        iceberg = any(".metadata.json" in name for name in names_in(folder / "metadata"))
        if iceberg or names_in(folder / ".hoodie"):
            raise InputError(
                f"{folder} is {'an Iceberg' if iceberg else 'a Hudi'} table, which hilad does not "
                "read, and whose files also hold deleted rows; export it as Parquet"
            )

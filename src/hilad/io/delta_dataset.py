"""One version of a Delta table: the files that its log names, less the rows that it has deleted."""

import os
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from hilad.archive import archived
from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io import stores
from hilad.io.addresses import Address, is_url
from hilad.io.bucket_dataset import objects_in
from hilad.io.datasets import Dataset, Place, local
from hilad.io.extras import library
from hilad.io.lake_file import NONE_DELETED, LakeFile, measured
from hilad.io.lake_layout import DELTA_LOG, is_glob
from hilad.io.packing import packed
from hilad.io.paths import expanded
from hilad.io.stores import Root
from hilad.table import arrow

_STORAGE_OPTIONS = {
    "endpoint_override": "AWS_ENDPOINT_URL",
    "region": "AWS_REGION",
    "anonymous": "AWS_SKIP_SIGNATURE",
    "access_key": "AWS_ACCESS_KEY_ID",
    "secret_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
}


def is_delta(place: str | os.PathLike[str] | Address) -> bool:
    if not isinstance(place, Address):
        return os.path.isdir(expanded(place) / DELTA_LOG)  # noqa: PTH112 never raises
    with stores.reaching(str(place)):
        store = stores.file_system(place)
    return not is_glob(place.path) and bool(objects_in(store, f"{_folder(place)}/{DELTA_LOG}"))


@archived()
@dataclass(frozen=True)
class DeltaDataset(Dataset):
    kind = "delta"

    root: Root
    version: int
    schema: Any = field(compare=False)
    files: tuple[LakeFile, ...]

    @classmethod
    def at(cls, place: Place) -> "DeltaDataset":
        """The current version, with its files in the order in which they were written."""
        with _table(root := _root(place)) as table:
            if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
                raise InputError(
                    "this Delta table has column mapping, which hilad does not read; "
                    "export it as Parquet"
                )
            schema, files = pa.schema(table.schema().to_arrow()), list(_files(table, root))
            version = table.version()
        return cls(root, version, schema, measured([replace(f, schema=schema) for f in files]))

    def __str__(self) -> str:
        return f"version {self.version} of the Delta table {self.root}"

    @property
    def parts(self) -> Sequence[LakeFile]:
        return self.files

    @property
    def columns(self) -> int:
        return len(self.schema)

    @property
    def paths(self) -> list[Path]:
        return [Path(file.key) for file in self.files if isinstance(self.root, str)]

    def whereabouts(self, ids: Ints) -> dict[str, arrow.Cells]:
        """None, as a table's files are its own affair."""
        return {}

    def news_at(self, place: Place) -> str | None:
        with _table(_root(place)) as table:
            return f"a version {table.version()}" if table.version() != self.version else None

    def joined(self, place: Place, executor: Executor | None = None) -> "DeltaDataset":
        """A version that only adds rows, or this one in another place."""
        other = DeltaDataset.at(place)
        theirs = {_identity(file): file for file in other.files}
        if not all(_identity(file) in theirs for file in self.files):
            raise InputError(
                f"{other} has deleted or rewritten rows of version {self.version}, which this "
                "session keeps to; start another session for it"
            )
        kept = [theirs.pop(_identity(file)) for file in self.files]
        return replace(other, files=(*kept, *theirs.values()))

    def to_json(self) -> dict[str, Any]:
        return {
            "root": str(self.root),
            "version": self.version,
            "schema": b64encode(self.schema.serialize()).decode(),
            "files": [file.to_json() for file in self.files],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "DeltaDataset":
        root = Address(stored["root"]) if is_url(stored["root"]) else stored["root"]
        schema = pa.ipc.read_schema(pa.py_buffer(b64decode(stored["schema"])))
        files = tuple(LakeFile.from_json(file, root, schema) for file in stored["files"])
        return cls(root, stored["version"], schema, files)


def _root(place: Place) -> Root:
    return place if isinstance(place, Address) else str(local(place).resolve())


def _folder(root: Root) -> str:
    return root.path.rstrip("/") if isinstance(root, Address) else root


@contextmanager
def _table(root: Root) -> Iterator[Any]:
    deltalake = library("deltalake", "delta", "reading a Delta table")
    url, options = root, {}
    if isinstance(root, Address):
        url = f"s3://{_folder(root)}"
        options = {_STORAGE_OPTIONS[name]: value for name, value in stores.settings(root).items()}
        if options.get("AWS_ENDPOINT_URL", "").startswith("http://"):
            options["AWS_ALLOW_HTTP"] = "true"
    with stores.reaching(str(root)):
        try:
            yield deltalake.DeltaTable(url, storage_options=options)
        except deltalake.exceptions.DeltaError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"the Delta table cannot be read: {cause}") from error


def _files(table: Any, root: Root) -> Iterator[LakeFile]:
    if not len(actions := pa.table(table.get_add_actions(flatten=True))):
        return
    actions = actions.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    partition = {
        name: arrow.as_text(actions[f"partition.{name}"]).to_pylist()
        for name in table.metadata().partition_columns
    }
    deleted = _deleted(table)
    for at, path in enumerate(map(unquote, actions["path"].to_pylist())):
        if is_url(path) or path.startswith(("/", "file:")):
            raise InputError("this Delta table is a shallow clone; name the one with the files")
        values = {name: cells[at] for name, cells in partition.items()}
        gone = next(
            (rows for end, rows in deleted.get(_name(path), ()) if end.endswith(path)), None
        )
        yield LakeFile(root, f"{_folder(root)}/{path}", values, gone or NONE_DELETED)


def _deleted(table: Any) -> dict[str, list[tuple[str, str]]]:
    """By a file's name, which need not be its alone: its URI and its packed deleted rows."""
    found: dict[str, list[tuple[str, str]]] = {}
    if "deletionVectors" in (table.protocol().reader_features or ()):
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
            for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
                path, gone = unquote(uri.as_py()), np.flatnonzero(~arrow.flags(kept.values))
                found.setdefault(_name(path), []).append((path, packed(gone)))
    return found


def _name(path: str) -> str:
    return PurePosixPath(path).name


def _identity(file: LakeFile) -> object:
    return file.key.removeprefix(_folder(file.root)), file.rows, file.deleted

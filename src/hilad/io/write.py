"""Write CSV, Parquet or xlsx, piece by piece, so that a file is either whole or untouched."""

import codecs
import gzip
import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.errors import InputError, StorageError, choose
from hilad.io import permissions
from hilad.io.formulas import guarded
from hilad.io.frames import plain
from hilad.io.paths import expanded
from hilad.io.xlsx import write_xlsx
from hilad.table import arrow
from hilad.table.arrow import Cells

Target = str | os.PathLike[str] | IO[Any]

FORMATS = ("csv", "tsv", "csv.gz", "tsv.gz", "parquet", "xlsx")
_BATCH_ROWS = 65_536


def write_table(
    data: pa.Table | pa.RecordBatch | Iterable[pa.Table | pa.RecordBatch],
    target: Target,
    *,
    format: str | None = None,
    bom: bool = False,
    no_wider_than: Iterable[Path] = (),
) -> list[str]:
    """Write Arrow data to a path or a stream. Returns remarks on what the format could not hold.

    Args:
        format: by default that of the path's suffix, and CSV for a stream.
        bom: begin plain text with a byte order mark, by which Excel knows UTF-8.
        no_wider_than: the file grants nobody a right that one of these files withholds.
    """
    pieces = [data] if isinstance(data, pa.Table | pa.RecordBatch) else data
    tables = (p if isinstance(p, pa.Table) else pa.Table.from_batches([p]) for p in pieces)
    choose("format", format := format or format_of(target), dict.fromkeys(FORMATS))
    delimiter = "\t" if "tsv" in format else ","
    with writing(target, no_wider_than) as file:
        if format == "xlsx":
            return write_xlsx(tables, file)
        if format == "parquet":
            _write_parquet(tables, file)
        elif format.endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                _write_csv(tables, packed, delimiter, bom=False)
        else:
            _write_csv(tables, file, delimiter, bom)
    return []


def format_of(target: Target) -> str:
    if not isinstance(target, str | os.PathLike):
        return "csv"
    for format in FORMATS:
        if Path(target).name.lower().endswith(f".{format}"):
            return format
    raise InputError(f"{target}: unknown format; end the name in one of .{', .'.join(FORMATS)}")


def writing(target: Target, no_wider_than: Iterable[Path] = ()) -> AbstractContextManager[IO[Any]]:
    """A stream as it is, or else `replacing`."""
    if isinstance(target, str | os.PathLike):
        return replacing(expanded(target), no_wider_than)
    return nullcontext(target)


@contextmanager
def replacing(path: Path, no_wider_than: Iterable[Path] = ()) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete and on disk."""
    final = path.resolve()
    draft = final.with_name(f".{final.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        mode = stat.S_IMODE(final.stat().st_mode) if final.is_file() else None
        try:
            with os.fdopen(permissions.create(draft, no_wider_than, mode), "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror or error}; check the folder and its free space"
        ) from error


def _write_parquet(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    from pyarrow import parquet

    first = next(tables, pa.Table.from_arrays([], []))
    # Dictionaries for floats are slow to build and seldom pay.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with parquet.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            try:
                alike = table if table.schema == first.schema else table.cast(first.schema)
            except (pa.ArrowException, ValueError) as error:
                raise InputError("the columns change type midway; write CSV instead") from error
            writer.write_table(alike)


def _write_csv(tables: Iterator[pa.Table], stream: Any, delimiter: str, bom: bool) -> None:
    def write(columns: list[Cells]) -> None:
        fields = [_field(cells) for cells in columns]
        lines = pc.binary_join_element_wise(
            *fields, arrow.text_scalar(delimiter), null_handling="replace"
        )
        nothing = arrow.text_scalar("")
        ended = pc.binary_join_element_wise(lines, nothing, arrow.text_scalar("\n"))
        for part in arrow.chunks(ended):
            data = bytes(arrow.text_bytes(part))
            stream.write(data.decode() if isinstance(stream, io.TextIOBase) else data)

    for index, table in enumerate(tables):
        if index == 0:
            if bom and not isinstance(stream, io.TextIOBase):  # a text stream has its own encoding
                stream.write(codecs.BOM_UTF8)
            write([arrow.from_texts([name]) for name in table.column_names])
        step = int(np.clip(len(table) * (32 << 20) // (table.nbytes + 1), 1, _BATCH_ROWS))
        for start in range(0, len(table), step):
            write(table.slice(start, step).columns)


def _field(cells: Cells) -> Cells:
    cells = plain(cells)
    if not (arrow.is_text(cells) or arrow.is_list(cells)):
        return arrow.as_text(cells)
    texts = guarded(arrow.as_text(cells))
    # Semicolons and tabs are quoted too: some spreadsheets split at them.
    if not arrow.mentions(texts, b'",;\t\r\n'):
        return texts
    quote = arrow.text_scalar('"')
    doubled = pc.replace_substring(texts, '"', '""')
    wrapped = pc.binary_join_element_wise(quote, doubled, quote, arrow.text_scalar(""))
    return pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), wrapped, texts)

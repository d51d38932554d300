"""Open a file and hand it to the reader for its format."""

import io
import os
import zlib
from pathlib import Path

import pyarrow as pa

from hilad.errors import HiladError, InputError
from hilad.io import frames
from hilad.io.delimited import read_delimited
from hilad.io.jsonl import read_json_document, read_json_lines
from hilad.io.text import TextFile
from hilad.io.workbook import read_workbook
from hilad.table import limits
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


def read_file(source: str | os.PathLike[str], options: ReadOptions) -> Rows:
    """Read a file by what it holds, whatever it is called. Errors start with its name."""
    path = Path(source)
    name = str(path) if str(path).isprintable() and len(str(path)) < 300 else repr(str(path)[:60])
    try:
        return _read(path.expanduser(), options)
    except HiladError as error:
        raise InputError(f"{name}: {error}") from error
    except FileNotFoundError:
        raise InputError(f"{name}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{name}: this is a folder; name a file in it") from None
    except UnicodeError as error:
        raise InputError(
            f"{name}: the text is not {options.encoding or 'UTF-8'}; name its encoding with "
            "--encoding (encoding= in Python), such as cp1252 or utf-16"
        ) from error
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or ascii(str(error).partition("\n")[0][:120])
        raise InputError(
            f"{name}: cannot be read ({cause}); check that it is readable and complete"
        ) from error


def _read(path: Path, options: ReadOptions) -> Rows:
    with path.open("rb") as file:
        piped = None if path.is_file() else file.read()  # a pipe can be read only once
        start = file.read(16) if piped is None else piped[:16]

    def opened() -> pa.NativeFile:
        return pa.OSFile(os.fsencode(path)) if piped is None else pa.BufferReader(piped)

    if start.startswith(b"SQLite format 3"):
        raise InputError("this is a database or a session, not a table; export the table from it")
    if path.suffix.lower() == ".parquet" or (start[:4] == b"PAR1" and start[4:5] < b" "):
        with opened() as stream:
            return _read_parquet(stream)
    if start.startswith(_WORKBOOKS):
        return read_workbook(io.BytesIO(piped or path.read_bytes()), options)
    text = TextFile(opened, start.startswith(b"\x1f\x8b"), options)
    first = text.head.lstrip()
    if not first.strip(",; \t\r\n"):
        raise InputError("the file is empty; give one with a header and rows")
    named_json = _JSON_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:])
    if first.startswith(('{"', "[{")) or (named_json and first[0] in "{[/`"):
        one_object = first.partition("\n")[0].strip() == "{" or "\n" not in first.rstrip()
        whole = first[0] == "[" or (named_json == {".json"} and one_object)
        return read_json_document(text) if whole else read_json_lines(text)
    return read_delimited(text, options)


def _read_parquet(stream: pa.NativeFile) -> Rows:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream)
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
    return frames.from_arrow(file.read())

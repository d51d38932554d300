"""The columns that an export adds to a table, and how to read them back."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from hilad.table import Rows, arrow

# By column, the field of a `Verdict` that it holds.
REMARKS = {"tag": "tag", "note": "note", "labelled_by": "who", "labelled_at": "at"}
_ADDED = ("row_id", "score", "verdict", *REMARKS)


def free_name(name: str, taken: Iterable[str]) -> str:
    folded = {other.casefold() for other in taken}
    while name in folded:
        name = f"hilad_{name}"
    return name


def _our_name(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that `free_name` would have given last."""
    by_folded, found = {other.casefold(): other for other in names}, None
    while name in by_folded:
        found, name = by_folded[name], f"hilad_{name}"
    return found


def added_columns(names: Sequence[str]) -> list[str]:
    """Those that an export added, or none if this table is no export."""
    found = [ours for name in _ADDED if (ours := _our_name(name, names))]
    return found if len(found) == len(_ADDED) else []


def remarks_in(rows: Rows, data_columns: Iterable[str]) -> list[dict[str, str]]:
    """Each row's note, tag, author and time. A column of the data is never taken for one."""
    remarks: list[dict[str, str]] = [{} for _ in range(len(rows))]
    for column, field in REMARKS.items():
        name = _our_name(free_name(column, data_columns), rows.names)
        cells = arrow.as_text(rows.cells(rows.names.index(name))).to_pylist() if name else []
        for remark, cell in zip(remarks, cells, strict=False):
            if text := _moment(cell) if field == "at" else cell:
                remark[field] = text
    return remarks


def _moment(text: str | None) -> str | None:
    with suppress(ValueError, OverflowError):
        if (moment := datetime.fromisoformat(text or "")).tzinfo:
            return moment.astimezone(UTC).isoformat(timespec="seconds")
    return None

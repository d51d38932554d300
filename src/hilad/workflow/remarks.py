"""The columns that an export adds to a table, and how to read them back."""

from collections.abc import Iterable, Sequence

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

"""How tables spell a verdict, and what the columns are called that an export adds."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

# By column, the field of a verdict that it holds.
REMARKS = {"tag": "tag", "note": "note", "labelled_by": "who", "labelled_at": "at"}
_SCORED = ("row_id", "score")
JUDGEMENTS = ("rank", "probability", "reasons", "rule")  # they follow the remarks
_WHEREABOUTS = ("source_file", "source_row")
DERIVED = " (derived)"  # ends the names of the columns that follow the table's own

# The values that need no explaining. -1 is left out: tools disagree on what it means.
PLAIN_VALUES: dict[str | float, bool] = {
    **dict.fromkeys(("anomaly", "true", "yes", 1.0), True),
    **dict.fromkeys(("nominal", "normal", "false", "no", 0.0), False),
}


def spelling(value: str) -> str | float:
    """What is left of a label without its case, its spaces, or the difference of 1 and 1.0."""
    try:
        return float(value)
    except ValueError:
        return value.strip().casefold()


def word(anomaly: bool) -> str:
    return "anomaly" if anomaly else "nominal"


def free_name(name: str, taken: Iterable[str]) -> str:
    """One of our columns gives way to a namesake by a `hilad_` prefix."""
    folded = {other.casefold() for other in taken}
    while name in folded:
        name = f"hilad_{name}"
    return name


def our_name(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that `free_name` would have given last."""
    by_folded, found = {other.casefold(): other for other in names}, None
    while name in by_folded:
        found, name = by_folded[name], f"hilad_{name}"
    return found


def exported_sets(names: Sequence[str]) -> list[dict[str, str]]:
    """For each export that these rows went through, latest first: our columns, by plain name."""
    plain = (*_SCORED, "verdict", *REMARKS)
    found = {name: ours for name in plain if (ours := our_name(name, names))}
    if len(found) < len(plain):
        return []
    # A scan's come between its scores and its verdicts.
    between = names[names.index(found["score"]) : names.index(found["verdict"])]
    found |= {
        n.replace("hilad_", ""): n for n in between if n.replace("hilad_", "") in _WHEREABOUTS
    }
    found |= _judgements(names, names.index(found["labelled_at"]) + 1)
    return [found, *exported_sets([name for name in names if name not in found.values()])]


def _judgements(names: Sequence[str], first: int) -> dict[str, str]:
    """Older exports have none, and a table may have namesakes. So they are known by being all
    there or, where some were deleted, by their place: from `first` on."""
    found = {name: ours for name in JUDGEMENTS if (ours := our_name(name, names))}
    if len(found) == len(JUDGEMENTS):
        return found
    run = list(takewhile(lambda name: name in found.values(), names[first:]))
    if run == ["rank"]:  # many a table begins with one
        return {}
    return {name: ours for name, ours in found.items() if ours in run}


def exported_columns(names: Sequence[str]) -> list[str]:
    leading = [name for ours in exported_sets(names) for name in ours.values()]
    trailing = takewhile(lambda name: name.endswith(DERIVED), reversed(names))
    return [*leading, *trailing] if leading else []


def is_output(names: Sequence[str], data: Sequence[str]) -> bool:
    """Whether these are the columns of an export, or of scores, of a table with the others."""
    own = [name for name in data if name not in exported_columns(data)]
    return tuple(names[:2]) == tuple(free_name(n, own) for n in _SCORED) != tuple(data[:2])

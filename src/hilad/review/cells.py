"""Rows as text, which is how both faces show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hilad.explain.census import spread_out
from hilad.explain.scales import text_of as text_of
from hilad.session import Verdict
from hilad.table import Table, format_value
from hilad.table.profile import LevelProfile, profile_of
from hilad.verdicts import word

LONGEST_EXCERPT = 200
MOST_LISTED_COLUMNS = 12
TYPICAL_SAMPLE = 4096
LEAST_TYPICAL_SHARE = 0.05


@dataclass(frozen=True)
class ListedRow:
    id: int
    verdict: str | None
    tag: str | None
    cells: list[str | None]


def excerpt(value: object) -> str | None:
    text = text_of(value)
    return text if text is None or len(text) <= LONGEST_EXCERPT else text[:LONGEST_EXCERPT] + "…"


def listed(
    ids: Sequence[int], table: Table, columns: Sequence[str], verdicts: Mapping[int, Verdict]
) -> list[ListedRow]:
    """Some columns of the rows of `table`, which have these ids."""
    rows = []
    for position, row in enumerate(ids):
        cells, given = table.row(position), verdicts.get(row)
        verdict, tag = (word(given.anomaly), given.tag) if given else (None, None)
        rows.append(ListedRow(row, verdict, tag, [excerpt(cells[name]) for name in columns]))
    return rows


def leading(first: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that a list of rows shows: these, then as many others as there is room for."""
    return list(dict.fromkeys([*first, *names]))[: max(MOST_LISTED_COLUMNS, len(first))]


def typical_cells(table: Table) -> dict[str, str | None]:
    """The median or the commonest level of each column learned from that has a common one."""
    sample = table.take(spread_out(len(table), TYPICAL_SAMPLE))
    cells: dict[str, str | None] = {}
    for name, profile in profile_of(sample).items():
        if isinstance(profile, LevelProfile):
            level, count = next(iter(profile.counts.items()))
            if count >= LEAST_TYPICAL_SHARE * profile.rows:
                cells[name] = excerpt(level) or "missing"
        elif profile.gaps > profile.finite:
            cells[name] = "missing"
        elif table.schema[name].kind == "number":
            cells[name] = text_of(profile.centre)
        else:
            cells[name] = format_value(table.schema[name], profile.centre)
    return cells

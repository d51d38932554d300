"""Rows as text, which is how both faces show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hilad.explain.census import spread_out
from hilad.explain.scales import Scale, in_order, runs
from hilad.explain.scales import text_of as text_of
from hilad.session import Verdict
from hilad.table import Kind, Table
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


def excerpt(value: object, longest: int = LONGEST_EXCERPT) -> str | None:
    text = text_of(value)
    return text if text is None or len(text) <= longest else text[:longest] + "…"


def listed(
    ids: Sequence[int], table: Table, columns: Sequence[str], verdicts: Mapping[int, Verdict]
) -> list[ListedRow]:
    """Some columns of the rows of `table`, which have these ids."""
    rows, few = [], 2 * len(columns) < len(table.schema.names)
    for position, row in enumerate(ids):
        cells = (
            {name: table.cell(position, name) for name in columns} if few else table.row(position)
        )
        given = verdicts.get(row)
        verdict, tag = (word(given.anomaly), given.tag) if given else (None, None)
        rows.append(ListedRow(row, verdict, tag, [excerpt(cells[name]) for name in columns]))
    return rows


def leading(first: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that a list of rows shows: these, then as many others as there is room for."""
    return list(dict.fromkeys([*first, *names]))[: max(MOST_LISTED_COLUMNS, len(first))]


def typical_cells(table: Table) -> dict[str, str | None]:
    """The median or the commonest level of each column learned from that has a common one."""
    rows = spread_out(len(table), TYPICAL_SAMPLE)
    cells: dict[str, str | None] = {}
    for column in table.schema.encoded:
        scale = Scale.of(column, table)
        values = in_order(scale.read(table, rows))
        levels, counts = runs(values)
        if len(rows) - len(values) > (len(values) if scale.ordered else counts.max(initial=0)):
            cells[column.name] = "missing"
        elif scale.ordered:
            median = scale.text(values[(len(values) - 1) // 2].item())
            rounded = column.kind is Kind.NUMBER and not median.lstrip("-").isdigit()
            cells[column.name] = text_of(float(median)) if rounded else median
        elif counts.max() >= LEAST_TYPICAL_SHARE * len(rows):
            cells[column.name] = excerpt(scale.level(levels[counts.argmax()].item()))
    return cells

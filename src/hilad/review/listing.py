"""Any set of rows as one table, sorted and a page at a time, for answering many at a glance."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hilad.compute import Floats, Ints
from hilad.errors import InputError
from hilad.expr import parse
from hilad.review.cells import ListedRow, leading, listed
from hilad.review.history import PAGE_SIZE, Page
from hilad.session import Session
from hilad.session.slices import Where
from hilad.table import Table
from hilad.table.schema import unknown_column

NEXT_ROWS = 20
SAMPLE_SHOWN = 8
MOST_NAMED = 100_000
TELLING_REASONS = 2  # of each row; with more, half of a list would be marked
TELLING_COLUMNS = 5  # the most that the reasons of a list's rows bring to its front


@dataclass(frozen=True)
class Order:
    """By a column with gaps last, or without one by rank: unanswered first, then by score."""

    sort: str | None = None
    descending: bool = False
    offset: int = 0


BY_RANK = Order()


@dataclass(frozen=True)
class Line(ListedRow):
    covers: int = 0  # its unlabelled copies, and the other readings of its episode
    telling: tuple[str, ...] = ()  # the columns of its reasons, if those were worked out


@dataclass(frozen=True)
class Listing(Page[ListedRow]):
    held: int | None = None  # the rows that were searched, if the session has others


def listing(
    session: Session,
    ids: Ints,
    first: Sequence[str] = (),
    order: Order = BY_RANK,
    *,
    ranked: bool = False,
    telling: Mapping[int, Sequence[str]] | None = None,
) -> Listing:
    """These rows, with the `first` columns first. Unless `ranked` already, they are all held."""
    if not len(ids):
        return Listing(0, [], [], held=_searched(session))
    verdicts, skipped = session.verdicts, set(session.skipped)
    if ranked:
        held, table, positions = ids, session.derived_rows(ids), np.arange(len(ids))
    else:
        held, table, ids = session.ids, session.derived_table, session.by_score(ids)
        answered = np.isin(ids, np.append(session.replaced, [*verdicts, *skipped]))
        positions = held.searchsorted(ids[np.argsort(answered, kind="stable")])
    if order.sort is not None:
        keys = _sort_keys(table, order.sort)[positions]
        positions = positions[np.argsort(-keys if order.descending else keys, kind="stable")]
    shown = positions[order.offset : order.offset + PAGE_SIZE]
    names = leading(list(dict.fromkeys(first)), table.given.schema.names)
    lines: list[ListedRow] = []
    for row in listed(held[shown].tolist(), table.take(shown), names, verdicts):
        covers = len({*session.copies(row.id), *session.episode(row.id)} - {row.id})
        row = replace(row, verdict="skip") if row.id in skipped else row
        lines.append(Line(**vars(row), covers=covers, telling=(*(telling or {}).get(row.id, ()),)))
    return Listing(len(ids), lines, names, held=None if ranked else _searched(session))


def _searched(session: Session) -> int | None:
    return session.held if session.held < session.arrived else None


def _sort_keys(table: Table, name: str) -> Floats:
    if name not in table.schema:
        raise unknown_column(name, table.schema.names, " to sort by")
    if table.schema[name].kind.numeric:
        return table.numbers(name)
    codes, levels = table.categories(name)
    ranks = np.argsort(sorted(range(len(levels)), key=lambda at: levels[at].casefold()))
    keys: Floats = np.append(ranks, np.nan)[codes]
    return keys


def next_rows(session: Session, queue: list[int], order: Order = BY_RANK) -> Listing:
    """The head of a queue, with the columns that most of its reasons name first."""
    explained = map(session.explain, queue)
    telling = {each.id: [] if each.why else each.columns[:TELLING_REASONS] for each in explained}
    weights = Counter[str]()
    for names in telling.values():
        weights.update({name: len(names) - rank for rank, name in enumerate(names)})
    first = []
    for name, _ in weights.most_common(TELLING_COLUMNS):  # each after the column it is named for
        sources = session.derived_table.schema[name].derived_from
        first += [*(source for source in sources if source in name), name]
    ids = np.array(list(telling), np.int64)
    return listing(session, ids, first, order, ranked=True, telling=telling)


def rows_where(session: Session, text: str, order: Order = BY_RANK) -> Listing:
    """The rows held for which a SQL `WHERE` condition is true."""
    table = session.derived_table
    condition = parse(text, table.schema)
    first = [column.whole for column in condition.columns]
    return listing(session, session.ids[condition.holds(table)], first, order)


def rows_to_cover(session: Session, where: Where) -> dict[str, object]:
    """How many rows a verdict on a condition would cover, and a few of them."""
    covered, schema = session.matching(where), session.schema
    names = leading([name for name in covered.columns if name in schema], schema.names)
    rows = (
        listed(ids, session.rows(ids), names, {}) if (ids := covered.sample(SAMPLE_SHOWN)) else []
    )
    return {"total": len(covered), "text": str(covered), "columns": names, "rows": rows}


def rows_named(session: Session, value: str, order: Order = BY_RANK) -> Listing:
    """Those with this value in an id column. A number that none has is taken for a row's own id."""
    try:
        ids = session.find(value)
    except InputError:  # there is no such column
        ids = []
    if not ids and value.strip().isdecimal() and len(value) < 19:
        ids = [row] if (row := int(value)) < session.arrived - session.waiting else []
    return listing(session, np.array(ids[:MOST_NAMED], np.int64), (), order, ranked=True)

"""Double payments: an entity's amount that comes again within days, where that is not its way."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints
from hilad.features.context import Context
from hilad.features.entities import MONEY, MOST_NUMBERS, measures, noun, studied
from hilad.features.trails import History, Trail, arrange
from hilad.table import Column, Kind, Table
from hilad.table.hashing import stirred
from hilad.table.identifiers import says
from hilad.table.schema import Derivation
from hilad.table.times import DAY

SOON = 10 * DAY  # so that what is paid each fortnight or month never counts
RAREST = 32
MARKED = 8  # a rarity that stands out
MOST_MARKED = 0.05  # of the rows


@archived()
@dataclass(frozen=True, kw_only=True, eq=False)
class Repeats(History):
    """A row repeats if its entity had its one number at most `soon` before, and that is not 0.

    The column is 1 for any other row. For a repeat, it is one in how many of the entity's other
    rows repeat too, or of those with this amount if that is fewer, and at most `RAREST`.
    """

    kept = 128

    soon: float

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        name = f"{self.numbers[0]} repeated, rarity for this {noun(self.key[0])}"
        return (Column(name, Kind.NUMBER, derivation=Derivation(self.sources, scaling="log")),)

    def compute(self, trail: Trail, starts: Ints, wanted: Bools) -> Floats:
        amounts = trail.numbers[0]
        alike = stirred(trail.entity ^ amounts.view(np.uint64)) * (np.abs(amounts) > 0)
        order, edges = arrange(alike, trail.time)
        soon = np.diff(trail.time[order], prepend=0) <= self.soon
        soon[edges[:-1]] = False
        repeats = np.zeros(trail.rows, bool)
        repeats[order] = soon
        out = np.where(np.isnan(amounts), np.nan, 1.0)
        out[repeats] = self._rarities(repeats, starts)
        out[order[soon]] = np.minimum(out[order[soon]], self._rarities(soon, edges))
        return out[None]

    def _rarities(self, repeats: Bools, starts: Ints) -> Floats:
        """Of each repeat, among the other rows of its group but the first, which cannot be one."""
        rows = np.flatnonzero(repeats)
        groups = starts.searchsorted(rows, "right")
        first, stop = starts[groups - 1], rows + 1 if self.causal else starts[groups]
        others = rows.searchsorted(stop) - rows.searchsorted(first) - 1
        one_in = (stop - first - 2) / np.maximum(others, 1)
        return np.where(others > 0, np.minimum(one_in, RAREST), RAREST)


def plan_repeats(table: Table, context: Context, stream: bool) -> Iterator[Repeats]:
    if not (context.entities and (clock := context.clock)):
        return
    names = measures(table, context)
    named = [name for name in names if says(MONEY, name)]
    amounts = named or [name for name in names if _has_cents(table.numbers(name)[:1024])]
    soon = SOON if clock.dated else context.span / 30
    for entity in context.entities if amounts else ():
        rows, _, starts = studied(table, context, (entity,))
        for name in amounts[:MOST_NUMBERS] if len(rows) else ():
            plan = Repeats(key=(entity,), clock=clock, numbers=(name,), soon=soon, causal=stream)
            if _is_of_use(plan, plan.trail(table).take(rows), starts, stream and bool(named)):
                yield plan
                break


@np.errstate(all="ignore")
def _has_cents(values: Floats) -> bool:
    values = values[np.isfinite(values)]
    return bool(np.any(values % 1) and np.allclose(values, values.round(2), 1e-7))


def _is_of_use(plan: Repeats, trail: Trail, starts: Ints, early: bool) -> bool:
    """Whether it marks few rows, yet more than chance would. Where it is too `early` to rule
    repeats out, it is enough that chance would mark next to none."""
    marked = np.count_nonzero(plan.compute(trail, starts, np.ones(trail.rows, bool)) >= MARKED)
    near = _near_misses(trail, plan.soon)
    telling = marked > near / 2 + 2 * np.sqrt(near) or (early and near <= 1 + trail.rows / 1000)
    return bool(telling and marked <= MOST_MARKED * trail.rows)


@np.errstate(all="ignore")
def _near_misses(trail: Trail, soon: float) -> int:
    """Rows that would be repeats but for the least step between amounts, such as a cent. As that
    may be up or down, chance gives twice as many of these."""
    order = np.lexsort((trail.numbers[0], trail.entity))
    steps, apart = np.diff(trail.numbers[0, order]), np.abs(np.diff(trail.time[order]))
    rising = np.unique(trail.numbers[0])
    strides = np.diff(rising)[np.diff(rising) > 1e-9 * np.abs(rising[1:])]  # not by rounding
    least = np.quantile(strides, 0.02) if len(strides) else 0.0
    near = (steps > least / 2) & (steps < 1.5 * least) & (apart <= soon)
    return int(np.count_nonzero(near & (np.diff(trail.entity[order]) == 0)))

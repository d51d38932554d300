"""The best short rules: search a sample for boxes, check them on every row, and phrase them."""

from collections.abc import Iterable, Iterator

import numpy as np

from hilad.compute import Bools, Floats, Ints, generator, highest
from hilad.evidence import Evidence
from hilad.expr import Predicate
from hilad.expr.values import is_ordered, levels_of
from hilad.rules.axes import Axis, LevelAxis, level_axes, number_axes, promise
from hilad.rules.boxes import Box
from hilad.rules.phrasing import separate
from hilad.rules.population import Population
from hilad.rules.search import LEAST_F1, Search
from hilad.table import Column, Table

MOST_AXES = 48
ROUNDS = 60
CHECKS, CHECK_ROUNDS = 2, 6
PART_LENGTH = 1.5  # any few rows share some hours or weekdays by chance
NO_SQL_LENGTH = 2.0  # a rule that a database can run is worth more


def best_rules(evidence: Evidence, sql: bool = False) -> list[list[Predicate]]:
    population, rng = Population.of(evidence), generator(evidence.pool.seed, "rules")
    tickets = rng.random(len(population.table))
    rows, weights = population.sample(tickets)
    axes = [a for a in _axes(evidence, population, rows, weights) if a.column.in_sql or not sql]
    axes = _promising(axes, population, rows, weights)
    if not axes:
        return []

    def search(rows: Ints, weights: Floats, start: list[Box], rounds: int) -> list[Box]:
        bins = np.array([axis.bins(rows) for axis in axes])
        lengths = np.array([_length(axis) for axis in axes])
        return Search(bins, lengths, weights, population.chances[rows], rng).run(start, rounds)

    boxes = search(rows, weights, [], ROUNDS)
    # A box can slip between the rows of a sample, so those that it covers join the sample.
    covered = np.zeros(len(tickets), bool)
    for _ in range(CHECKS):
        for box in boxes:
            covered |= _passing_all(_cuts(box, axes), len(covered))
        more, weights = population.sample(tickets, covered)
        if len(np.setdiff1d(more, rows, assume_unique=True)):
            rows, boxes = more, search(more, weights, boxes, CHECK_ROUNDS)
    return [_phrased(_cuts(box, axes), population.table) for box in boxes]


def _length(axis: Axis) -> float:
    if not axis.column.in_sql:
        return axis.length * NO_SQL_LENGTH
    return axis.length * (1 if axis.column.whole == axis.column.name else PART_LENGTH)


def _axes(
    evidence: Evidence, population: Population, rows: Ints, weights: Floats
) -> Iterator[Axis]:
    table, chances = population.table, population.chances[rows]
    for column in evidence.columns:
        if is_ordered(column):
            yield from number_axes(column, table.numbers(column.name), rows, chances > LEAST_F1 / 2)
        else:
            yield from level_axes(column, levels_of(column, table)[0], rows, weights, chances)


def _promising(
    axes: Iterable[Axis], population: Population, rows: Ints, weights: Floats
) -> list[Axis]:
    """The search's time must not grow with the table's width."""
    gains = weights * (population.chances[rows] - LEAST_F1 / 2)
    axes = list(axes)
    promises = np.array([promise(axis.bins(rows), gains) for axis in axes])
    return [axes[place] for place in highest(promises, MOST_AXES, promises > 1e-9)]


Cut = tuple[Column, Bools]


def _cuts(box: Box, axes: list[Axis]) -> list[Cut]:
    """Each cut with the rows that pass it, in column order. Cuts on levels are merged."""
    cuts: dict[object, Cut] = {}
    for place, first, last in sorted(box.tolist(), key=lambda cut: (cut[0], -cut[1])):
        axis = axes[place]
        key = axis.column if isinstance(axis, LevelAxis) else (place, first, last)
        passing = axis.passing(first, last)
        cuts[key] = axis.column, (passing & cuts[key][1] if key in cuts else passing)
    return list(cuts.values())


def _passing_all(cuts: list[Cut], rows: int) -> Bools:
    passing = np.ones(rows, bool)
    for _, passed in cuts:
        passing &= passed
    return passing


def _phrased(cuts: list[Cut], table: Table) -> list[Predicate]:
    """Each threshold moves to the middle of the room that the other conditions leave it."""
    conditions = []
    inside = _passing_all(cuts, len(table))
    for place, (column, _) in enumerate(cuts):
        others = _passing_all(cuts[:place] + cuts[place + 1 :], len(table))
        condition = separate(column, table, inside, others & ~inside)
        cuts[place] = column, condition.holds(table) if condition else np.ones(len(table), bool)
        conditions += [condition] if condition else []
    return conditions

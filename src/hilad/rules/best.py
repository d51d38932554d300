"""The best short rules: search a sample for boxes, check them on every row, and phrase them."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache

import numpy as np

from hilad.compute import Bools, Floats, Ints, generator, highest
from hilad.evidence import Evidence
from hilad.expr import Comparison, Predicate
from hilad.expr.values import is_ordered, levels_of
from hilad.rules.axes import Axis, LevelAxis, level_axes, number_axes, promise
from hilad.rules.boxes import Box
from hilad.rules.incidents import Incidents
from hilad.rules.phrasing import rounded, separate
from hilad.rules.population import Population
from hilad.rules.search import LEAST_F1, Search
from hilad.table import Column, Table

MOST_AXES = 48
ROUNDS = 60
CHECKS, CHECK_ROUNDS = 2, 6
PART_LENGTH = 1.5  # any few rows share some hours or weekdays by chance
COMPUTED_LENGTH = 2.0  # a rule in the table's own columns is easier to check and to run
INCIDENT_LENGTH = 4.0  # dates that are past catch no next case
COVERED_SHARE = 0.1


def best_rules(evidence: Evidence, without: Collection[str] = ()) -> list[list[Predicate]]:
    population, rng = Population.of(evidence), generator(evidence.pool.seed, "rules")
    tickets = rng.random(len(population.table))
    rows, weights = population.sample(tickets)
    columns = [column for column in evidence.columns if column.name not in without]
    axes = _promising(_axes(columns, population, rows, weights), population, rows, weights)
    passing = cache(Incidents(evidence).passes)
    # A list of months would only recite the labels.
    axes = [a for a in axes if not (passing(a.column) and _lists_levels(a))]
    lengths = np.array([_length(axis, passing(axis.column)) for axis in axes])
    if not axes:
        return []

    def search(rows: Ints, weights: Floats, start: list[Box], rounds: int) -> list[Box]:
        bins = np.array([axis.bins(rows) for axis in axes])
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
    return _rounded([_phrased(_cuts(box, axes), population.table) for box in boxes], population)


def _lists_levels(axis: Axis) -> bool:
    return isinstance(axis, LevelAxis) and len(axis.chosen) > 1


def _length(axis: Axis, passing: bool) -> float:
    column = axis.column
    if column.derivation:
        return axis.length * (PART_LENGTH if column.derivation.part else COMPUTED_LENGTH)
    tests_gaps = is_ordered(column) and isinstance(axis, LevelAxis)
    return axis.length * (INCIDENT_LENGTH if passing and not tests_gaps else 1)


def _axes(
    columns: list[Column], population: Population, rows: Ints, weights: Floats
) -> Iterator[Axis]:
    table, chances = population.table, population.chances[rows]
    for column in columns:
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


def _passing_all(cuts: Iterable[Cut], rows: int) -> Bools:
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


def _rounded(rules: list[list[Predicate]], population: Population) -> list[list[Predicate]]:
    """Each threshold in turn gives up the digits that do not pay for themselves."""
    table, weights, chances = population.table, population.weights, population.chances
    cuts = [[(c.column, c.holds(table)) for c in rule] for rule in rules]
    covers = [_passing_all(each, len(table)) for each in cuts]
    union = np.flatnonzero(np.any(covers, axis=0))
    unit = (weights[union].sum() + np.sum(weights * chances)) / 2
    f1 = np.sum(weights[union] * chances[union]) / unit
    for number, (rule, own) in enumerate(zip(rules, cuts, strict=True)):
        left = ~np.any(
            [np.zeros(len(table), bool), *covers[:number], *covers[number + 1 :]], axis=0
        )
        for place, condition in enumerate(rule):
            if isinstance(condition, Comparison):
                rows = np.flatnonzero(_passing_all(own[:place] + own[place + 1 :], len(table)))
                # Rows that another rule covers matter little, but a rule should be right alone.
                shares = np.where(left[rows], 1, COVERED_SHARE)
                gains = shares * weights[rows] * (chances[rows] - f1 / 2) / unit
                found = (chances[rows] == 1) & left[rows]
                rule[place] = rounded(condition, table, rows, gains, found)
                own[place] = condition.column, rule[place].holds(table)
        covers[number] = _passing_all(own, len(table))
    return rules

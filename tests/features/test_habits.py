"""Each kernel beside a slow, obvious twin."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import circmean

from hilad.features import habits
from hilad.features.selection import select
from hilad.features.trails import _EntityIndex, among, arrange

RNG = np.random.default_rng(0)
STARTS = np.cumsum([0, 1, 3, 4, 9, 16, 17, 150])
ROWS = STARTS[-1]
VALUES = np.where(RNG.random(ROWS) < 0.1, np.nan, RNG.integers(1, 30, ROWS) / 2)
TIMES = np.concatenate([np.sort(RNG.integers(0, 200, n)) for n in np.diff(STARTS)]).astype(float)
CODES = RNG.integers(-1, 4, ROWS) ** 3

both_ways = pytest.mark.parametrize("causal", [False, True])


def each_row(value):
    """`value` takes the row, and the first and the stop of its entity's rows."""
    spans = pairwise(STARTS)
    return [value(row, start, stop) for start, stop in spans for row in range(start, stop)]


def check(kernel, arguments, value):
    kernel(*arguments, out := np.empty(ROWS))
    np.testing.assert_allclose(out, each_row(value))


@settings(max_examples=200)
@given(st.lists(st.integers(0, 5), min_size=1, max_size=30))
def test_median(values):
    assert habits._median(np.array(values, float), len(values)) == np.median(values)


def test_selection_gives_every_rank_and_ends_despite_gaps():
    known = VALUES[~np.isnan(VALUES)]
    assert [select(known.copy(), len(known), rank) for rank in range(len(known))] == sorted(known)
    assert np.isnan(select(np.full(5, np.nan), 5, 2))


@both_ways
@pytest.mark.parametrize("pooled", [0.0, 2.0])
def test_against_usual(causal, pooled):
    def value(row, start, stop):
        own = VALUES[max(start, row - 63) : row + 1] if causal else VALUES[start:stop]
        if len(own := own[~np.isnan(own)]) < 4:
            return np.nan
        median = np.median(own)
        spread = (len(own) * 1.4826 * np.median(abs(own - median)) + 4 * pooled) / (len(own) + 4)
        return (VALUES[row] - median) / spread if pooled else VALUES[row] / median

    check(habits.against_usual, (VALUES, pooled, STARTS, causal, np.ones(ROWS, bool)), value)


@both_ways
def test_nearby_mean(causal):
    def value(row, start, stop):
        near = slice(max(start, row - 14), row + 1)
        near = near if causal else slice(max(start, row - 7), min(stop, row + 8))
        return np.nanmean(VALUES[near]) if (row + 1 if causal else stop) - start > 15 else np.nan

    check(habits.nearby_mean, (VALUES, STARTS, causal), value)


@both_ways
def test_pace(causal):
    def value(row, start, stop):
        first, last = (max(start, row - 63), row) if causal else (start, stop - 1)
        runs = [TIMES[a + 3] - TIMES[a] for a in range(first, last - 2) if a <= row <= a + 3]
        usual = (TIMES[last] - TIMES[first] + 1) / max(last - first, 1)
        return 3 * usual / (min(runs) + 1) if last - first >= 4 else np.nan

    check(habits.pace, (TIMES, 1.0, STARTS, causal), value)


@both_ways
def test_hours_off(causal):
    hours = (23 + TIMES / 40) % 24  # over midnight

    def value(row, start, stop):
        others = hours[max(start, row - 63) : row + 1] if causal else hours[start:stop]
        return (hours[row] - circmean(others, 24) + 12) % 24 - 12

    habits.hours_off((hours + 24 * TIMES) * 3600, STARTS, causal, out := np.empty(ROWS))
    np.testing.assert_allclose(out, each_row(value), atol=1e-9)


def test_since_last():
    check(
        habits.since_last,
        (TIMES, 2.0, STARTS),
        lambda r, a, _: (TIMES[r] - TIMES[r - 1]) / 2 if r > a else np.nan,
    )


@both_ways
@pytest.mark.parametrize("apart", [0.0, 10.0])
def test_rarity(causal, apart):
    def familiar(row, start, stop):
        others = [r for r in range(start, row if causal else stop) if r != row]
        return min(
            31, sum(CODES[r] == CODES[row] and abs(TIMES[r] - TIMES[row]) >= apart for r in others)
        )

    known = each_row(familiar)

    def value(row, start, stop):
        rows = [r for r in range(start, row + 1 if causal else stop) if CODES[r] >= 0]
        if CODES[row] < 0 or len(rows) < 4:
            return np.nan
        return len(rows) / sum(known[r] <= known[row] for r in rows)

    check(habits.rarity, (CODES, TIMES, apart, STARTS, causal), value)


def test_arranging_is_a_stable_sort_by_entity_and_time_without_the_rows_of_none():
    entities = RNG.integers(0, 2**63, 3000).astype(np.uint64)[RNG.integers(3000, size=20_000)]
    entities[::50], times = 0, RNG.integers(9, size=20_000).astype(float)
    order, starts = arrange(entities, times)
    expected = {}
    for row in sorted(np.flatnonzero(entities), key=times.__getitem__):
        expected.setdefault(entities[row], []).append(row)
    assert sorted(map(list, np.split(order, starts[1:-1]))) == sorted(expected.values())
    some = entities[:900]
    assert np.array_equal(among(entities, some), np.isin(entities, some) & (entities != 0))
    rows = _EntityIndex(entities).rows_of(np.append(some, np.uint64([1, 2**64 - 1])))
    assert np.array_equal(rows, np.flatnonzero(among(entities, some)))

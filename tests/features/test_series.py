"""The series deriver, and its kernels beside slow twins."""

import numpy as np
import pandas as pd
import pytest

from hilad import archive
from hilad.features import Derivers, Encoder, signals
from hilad.features.context import find_context
from hilad.table import read_table
from hilad.table.profile import profile_of

ROWS = 1500
VALUES = np.random.default_rng(0).standard_t(3, 700).round(1)
causal_or_not = pytest.mark.parametrize("causal", [False, True])


def known(row, rows, causal):
    """How many rows the reference of a row is taken from."""
    return next(k for first, stop, k in signals.epochs(rows, causal) if first <= row < stop)


def rank(values, share):
    return np.sort(values)[int(share * (len(values) - 1) + 0.5)]


def test_causal_epochs_cover_the_rows_and_never_look_ahead():
    first, stop, seen = signals.epochs(10**12, True).T
    assert (first[0], stop[-1]) == (0, 10**12)
    assert (first[1:] == stop[:-1]).all() and (seen == first + 1).all()


@causal_or_not
def test_centres_and_usual_sizes(causal):
    rows = range(len(VALUES))
    centres = [rank(VALUES[: known(row, len(VALUES), causal)], 0.5) for row in rows]
    sizes = [np.mean(np.abs(VALUES[: row + 1 if causal else None]) ** 0.5) ** 2 for row in rows]
    assert signals.centres(VALUES, causal).tolist() == centres
    assert np.allclose(signals.usual_sizes(VALUES, causal), sizes)


def test_a_long_series_is_sampled_at_every_point_of_its_cycle():
    values = np.arange(signals.SAMPLE * 24) % 24.0
    assert signals.quantile(values, len(values), 0.9) == 21


@pytest.mark.parametrize("width", [1, 4, 9, 65])
def test_running_medians_and_lags(width):
    values = pd.Series(VALUES)
    medians = values.rolling(width, min_periods=1).median()
    assert np.allclose(signals.running_medians(VALUES, width), medians)
    assert np.array_equal(signals.lagged(VALUES, width), values.shift(width).fillna(VALUES[0]))


def test_run_lengths_and_breakouts():
    values = pd.Series(VALUES.round())
    runs = values.groupby((values != values.shift()).cumsum()).cumcount()
    assert np.array_equal(signals.run_lengths(values.to_numpy().copy()), runs)
    low, high = values.cummin().shift(), values.cummax().shift()
    beyond = (np.maximum(values - high, low - values) / (high - low + 0.5)).clip(0).fillna(0)
    assert np.allclose(signals.breakouts(VALUES.round(), np.full(len(VALUES), 5.0)), beyond)


@causal_or_not
def test_seasonal_medians(causal):
    times = np.sort(np.random.default_rng(1).choice(900, len(VALUES), replace=False)).astype(float)
    at = dict(zip(times, VALUES, strict=True))
    lags = [sign * 50 * n for n in range(1, 7) for sign in ((-1,) if causal else (-1, 1))]
    others = ([at[time + lag] for lag in lags if time + lag in at][:6] for time in times)
    expected = [np.median(each) if len(each) > 1 else np.nan for each in others]
    found = signals.seasonal_medians(times, VALUES, 50.0, 0.5, causal)
    assert np.allclose(found, expected, equal_nan=True)


@causal_or_not
def test_novelties(causal):
    sizes, expected = np.abs(VALUES), np.zeros(len(VALUES))
    peaks = [sizes[start : start + 32].max() for start in range(0, len(sizes), 32)]
    for row, size in enumerate(sizes):
        if seen := peaks[: (known(row, len(sizes), causal) - 1) // 32] if causal else peaks:
            record, early = sizes[: max(row - 31, 0)].max(initial=0), 1 - row / signals.SEASONED
            best = (1 - early) * record + early * max(rank(seen, 0.97), record)
            over = np.arcsinh(3 * np.log((size + 1) / (np.array([rank(seen, 0.9), best]) + 1)))
            expected[row] = max(over.mean(), 0)
    assert expected.any()
    assert np.allclose(signals.novelties(VALUES, np.ones(len(VALUES)), causal), expected)


@causal_or_not
def test_disagreements(causal):
    columns = np.array([VALUES, VALUES + np.roll(VALUES, 1) / 4, np.roll(VALUES, 2)])
    expected = np.zeros(len(VALUES))
    for row in range(len(VALUES)):
        if (seen := columns[:, : known(row, len(VALUES), causal)]).shape[1] > 12:
            seen = seen / np.maximum(np.abs(seen).max(axis=0) / 5, 1)
            inverse = np.linalg.inv(seen @ seen.T / seen.shape[1] + signals.RIDGE * np.eye(3))
            expected[row] = np.max(np.abs(inverse @ columns[:, row]) / np.diag(inverse) ** 0.5)
    assert np.allclose(signals.disagreements(columns, causal), expected)


def readings(columns=1, hosts="a"):
    """Hourly, with a daily cycle. Each host has a scale of its own."""
    rng, cycle = np.random.default_rng(0), 6 * np.sin(np.arange(ROWS) * np.pi / 12)
    at = pd.date_range("2024-01-01", periods=ROWS, freq="h")
    parts = (
        pd.DataFrame({"at": at, "host": host}).assign(
            **{f"v{n}": 100.0**scale * (cycle + rng.normal(50, 1, ROWS)) for n in range(columns)}
        )
        for scale, host in enumerate(hosts)
    )
    return pd.concat(parts, ignore_index=True).drop(columns="host" if len(hosts) == 1 else [])


def planned(frame, stream=False):
    table = read_table(frame)
    return Derivers.plan(table, find_context(table), stream)


def derived(frame, derivers=None):
    table, after = (derivers or planned(frame)).derive(read_table(frame))
    names = [column.name for column in after.columns[-1]]
    return pd.DataFrame({name: table.numbers(name) for name in names}, frame.index)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("name", "rows", "change"),
    [
        ("v0: jump ÷ its usual step", 1, lambda v: v + 25),
        ("v0: deviation for the hour ÷ its usual", 1, lambda v: v - 11),
        ("v0: shift of level ÷ its usual shift", 30, lambda v: v + 5),
        ("v0: roughness ÷ its usual", 30, lambda v: v + np.resize([4, -4], len(v))),
        ("v0: repeats in a row", 30, lambda v: v.iloc[0]),
        ("readings missed", 30, lambda v: np.nan),
    ],
)
def test_each_fault_tops_its_own_column_and_the_novelty(name, rows, change, stream):
    frame, span = readings(), list(range(1206, 1206 + rows))
    frame.loc[span, "v0"] = change(frame["v0"][span])
    found = derived(frame, planned(frame, stream))[100:].abs()
    assert span[0] <= found[name].idxmax() <= span[-1] + 9
    assert found["novelty in its series"].idxmax() in span


def test_counts_are_what_their_names_say():
    frame = readings()
    frame.loc[100:104, "v0"], frame.loc[300:301, "v0"] = 50.0, np.nan
    found = derived(frame.drop([200, 201, 202]))
    assert found["v0: repeats in a row"].loc[99:105].tolist() == [0, 0, 1, 2, 3, 4, 0]
    missed = found["readings missed"]
    assert missed[missed > 0].to_dict() == {203: 3, 300: 1, 301: 2}


def test_a_series_depends_on_neither_other_series_nor_the_order_nor_the_unit():
    frame = readings(2, "abc")
    derivers, whole = planned(frame), derived(frame)
    alone = frame[frame["host"] == "b"].sample(frac=1, random_state=0)
    found = derived(alone.assign(v0=alone["v0"] * 1024), derivers)
    assert np.allclose(found, whole.loc[alone.index])


def test_a_stream_never_looks_ahead_and_resumes_from_an_archive():
    frame = readings(2, "ab").sort_values("at", kind="stable")
    derivers = planned(frame[:400], stream=True)
    whole = derived(frame, derivers)
    for rows in np.split(np.arange(len(frame)), [1, 2, 37, 900]):
        chunk = frame.iloc[rows]
        assert np.array_equal(derived(chunk, derivers), whole.iloc[rows])
        derivers = archive.loads(archive.dumps(derivers.derive(read_table(chunk))[1]))


def test_many_columns_stay_few_and_keep_their_joint_oddness():
    frame = readings(12, "ab")
    frame.loc[900:903, "v7"] -= 4 * np.sign(frame["v7"][900:904] - 50)
    frame.loc[894, "v7"] = 44  # the trough's usual reading, at the crest
    derivers, found = planned(frame), derived(frame)
    assert len(found.columns) == 12 + 8
    assert found["disagreement among the readings"].idxmax() == 894
    table = derivers.derive(read_table(frame))[0]
    encoded = {feature.column for feature in Encoder(profile_of(table), derivers).layout}
    assert not encoded & set(frame.columns)


@pytest.mark.parametrize("value", [0.0, 1e308, np.inf, np.nan])
def test_constant_huge_and_empty_series_give_a_finite_novelty(value):
    frame = readings(2, "ab")
    derivers = planned(frame)
    frame.loc[frame["host"] == "b", "v0"] = value * np.resize([1, -1], ROWS)
    assert np.isfinite(derived(frame, derivers)["novelty in its series"]).all()

"""A row scores the same alone as among many, in whatever form it comes."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from hilad import Session
from hilad.features import Encoder, Role
from hilad.model import Fences
from hilad.model.fences import MARGIN, NEW_LEVEL, OUTLYING
from hilad.table import read_table
from hilad.table.hashing import key_hashes
from hilad.table.profile import profile_of

FLOATS = ["plain", "gappy", "constant", "huge"]
ODD_CELLS = [
    *(("plain", value) for value in (1e9, 40.0, np.nan, np.inf, -np.inf)),
    ("gappy", np.inf),
    ("constant", 1.0),
    ("huge", -1.7e308),
    ("long", 5),
    ("long", 2**60 + 400),
    ("shop", "elsewhere"),
    ("shop", None),
    ("at", pd.NaT),
]


def payments(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "plain": rng.normal(size=rows),
            "gappy": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "constant": np.zeros(rows),
            "huge": rng.normal(size=rows) * 1e307,
            "long": 2**60 + rng.integers(50, size=rows),
            "items": rng.integers(100, size=rows),
            "paid": rng.random(rows) < 0.3,
            "shop": rng.choice(["North", "South", "web"], rows),
            "town": [f"t{number % 60}" for number in rng.zipf(1.5, rows)],
            "at": pd.Timestamp("2025") + pd.to_timedelta(rng.integers(10**7, size=rows), "s"),
        }
    )


FIRST, LATER = payments(600, 0), payments(1100, 1)
for row, (name, value) in enumerate(ODD_CELLS):
    LATER.loc[row, name] = value

FORMS = {
    "pandas": lambda rows: rows,
    "polars": pl.from_pandas,
    "arrow": lambda rows: pa.Table.from_pandas(pd.concat([rows] * 2), preserve_index=False)[1:],
    "records": lambda rows: rows.to_dict("records"),
    "columns": lambda rows: rows.to_dict("list"),
    "reordered": lambda rows: rows.iloc[:, ::-1].assign(extra=1.0).to_dict("records"),
    "array": lambda rows: rows.to_numpy(),
}


@pytest.mark.parametrize("names", [FLOATS, list(FIRST)], ids=["floats", "mixed"])
def test_one_row_in_any_form_scores_as_it_does_among_many(names):
    model = Session(FIRST[names], method="unsupervised", context=False).model()
    expected = model.score(LATER[names])[: len(ODD_CELLS) + 2]
    for form, convert in FORMS.items():
        rows = (convert(LATER[names][row : row + 1]) for row in range(len(expected)))
        assert np.array_equal(np.concatenate(list(map(model.score, rows))), expected), form
    chances = model.probability(LATER[names][:3].to_dict("records"))
    assert np.array_equal(chances, model.calibrated(expected[:3]))


@pytest.mark.parametrize("odd", [None, np.nan, 0.5, "oops", np.inf, 2**63, -(10**25)])
def test_long_whole_numbers_keep_their_digits_beside_any_other_cell(odd):
    rng = np.random.default_rng(0)
    codes = 2**60 + np.append(rng.choice([1, 7, 30, 41, 90], 1990), np.arange(10) + 50)
    session = Session({"n": 2**60 + rng.integers(99, size=2000), "code": codes})
    assert "rarity of code" in session.derived_table.schema.names
    long = [2**60 + 1, 2**60 + 2, 2**60 + 7, 2**63 - 1, 5]
    batches = [{"n": cells, "code": cells} for cells in (long, [odd], [*long, odd])]
    *apart, together = map(session.score, batches)
    assert np.array_equal(np.concatenate(apart), together)
    *parts, whole = (read_table(batch, schema=session.schema) for batch in batches)
    for table in (whole, whole.concat(parts)):
        assert [table.row(at)["n"] for at in range(5)] == long
        assert not len(table.copies(0))
        assert np.array_equal(key_hashes(table, ["n"])[:5], key_hashes(parts[0], ["n"]))


def slow_excess(fence, value, tolerated):
    if not math.isfinite(value):
        return float(not fence.gaps_tame)
    distance = min(abs(value - fence.centre), np.finfo(float).max)
    if distance > MARGIN * fence.reach:
        return math.log10(distance / fence.reach) if fence.reach else 1.0
    return distance / (MARGIN * fence.reach) if distance > tolerated * fence.reach else 0.0


@pytest.mark.parametrize(("levels", "tolerated"), [([], MARGIN), (["shop"], OUTLYING)])
def test_fences_tested_together_agree_with_each_cell_on_its_own(levels, tolerated):
    numbers = [*FLOATS, "long"]
    first = read_table(FIRST[numbers + levels])
    fences, later = Fences.around(first, profile_of(first)), LATER[:50]
    expected = [
        [slow_excess(fence, value, tolerated) for value in later[fence.name].tolist()]
        for fence in fences.fences[: len(numbers)]
    ]
    expected += [NEW_LEVEL * ~later[name].isin(FIRST[name]) for name in levels]
    found = fences.excess(read_table(later, schema=first.schema))
    np.testing.assert_allclose(found, np.max(expected, axis=0), rtol=1e-12)


def test_numbers_encoded_together_agree_with_each_column_on_its_own():
    first = read_table(FIRST[["plain", "long", "shop", "gappy", "items"]])
    profile, later = profile_of(first), LATER[len(ODD_CELLS) :]
    features = Encoder(profile).encode(read_table(later, schema=first.schema))
    for feature, found in zip(features.layout, features.columns, strict=True):
        cells = later[feature.column]
        if feature.role is Role.VALUE:
            centre = FIRST[feature.column].dropna().sort_values().tolist()
            expected = ((cells - centre[(len(centre) - 1) // 2]) / feature.scale).fillna(0)
            assert np.array_equal(found, expected.to_numpy(np.float32))
        elif feature.role is not Role.RARITY:
            assert np.array_equal(found, cells == feature.level if feature.level else cells.isna())


def test_numbers_too_large_to_sum_leave_entities_their_history():
    cards = FIRST.assign(card_id=[f"c{row % 25}" for row in range(len(FIRST))])
    with np.errstate(all="raise", under="ignore"):
        derived = Session(cards, method="unsupervised").derived_table
    assert "pace ÷ this card's usual" in derived.schema


def test_a_dask_frame_is_told_from_one_with_a_column_named_as_its_attribute():
    frame = pd.DataFrame({"npartitions": [1.5, 2.5]})
    assert read_table(frame).row(1) == {"npartitions": 2.5}
    parted = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=2)
    assert read_table(parted).row(1) == {"npartitions": 2.5}

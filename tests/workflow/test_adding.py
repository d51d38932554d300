import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.workflow.adding import add_file
from hilad.workflow.matching import paired
from hilad.workflow.opening import start


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"R{seed}-{i}" for i in range(rows)],
            "x": rng.normal(size=rows),
            "y": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
            "kind": rng.choice(["p", "q", None], rows),
        }
    )


@pytest.fixture
def source(tmp_path):
    return tmp_path / "t.csv"


def begin(frame, source, **settings):
    frame.to_csv(source, index=False)
    return start(source, source.with_suffix(".hilad"), settings, {})[0]


@pytest.mark.parametrize("window", [None, 64])
def test_an_edited_and_resorted_file_repeats_no_row_and_moves_no_label(source, window):
    frame = table(300)
    session = begin(frame, source, window=window)
    session.label(session.next(4), [True, False, True, False])
    before = [(v, session.row(v.id)) for v in session.labels]
    frame.loc[before[0][0].id, "x"] = 77.0
    changed = pd.concat([frame.drop(before[1][0].id), table(5, seed=1)]).sample(
        frac=1, random_state=0
    )
    changed[changed.columns[::-1]].assign(remark="new").to_csv(source, index=False)
    added = add_file(session, source)
    assert (added.ids, added.known, added.edited) == (range(300, 306), 298, 1)
    assert [(v, session.row(v.id)) for v in session.labels] == before
    assert not add_file(session, source).ids


@pytest.mark.parametrize("name", ["t.csv", "copy.parquet", "copy.xlsx", "copy.jsonl"])
def test_rows_are_known_however_they_are_saved_again(source, name):
    frame, path = table(200), source.with_name(name)
    session = begin(frame, source)
    save = {
        ".csv": lambda: frame.to_csv(path, index=False, float_format="%.15g", sep=";"),
        ".parquet": lambda: frame.to_parquet(path),
        ".xlsx": lambda: frame.to_excel(path, index=False),
        ".jsonl": lambda: frame.to_json(path, orient="records", lines=True, double_precision=15),
    }
    save[path.suffix]()
    assert add_file(session, path).known == 200


def test_large_numbers_that_differ_in_the_last_digit_are_other_rows(source):
    session = begin(pd.DataFrame({"ts": 1_700_000_000_000_000_000 + np.arange(30)}), source)
    pd.DataFrame({"ts": 1_700_000_000_000_000_025 + np.arange(30)}).to_csv(source, index=False)
    assert len(add_file(session, source).ids) == 25


@pytest.mark.parametrize("levels", [3, 30])
def test_where_rows_repeat_anyway_next_weeks_file_loses_none(source, levels):
    rng = np.random.default_rng(0)
    this, following = (
        pd.DataFrame(rng.integers(levels, size=(400, 2)), columns=["a", "b"]) for _ in "12"
    )
    session = begin(this, source)
    following.to_csv(source.with_name("next.csv"), index=False)
    assert len(add_file(session, source.with_name("next.csv")).ids) == 400
    assert not add_file(session, source.with_name("next.csv").rename(source.with_name("n.csv"))).ids
    pd.concat([this, this[:7]]).sample(frac=1, random_state=0).to_csv(source, index=False)
    assert len(add_file(session, source).ids) == 7


@given(*[st.lists(st.integers(0, 5), max_size=12)] * 2)
def test_pairing_uses_each_old_row_once(new, old):
    left, expected = list(old), []
    for key in new:
        expected.append(key in left)
        if key in left:
            left.remove(key)
    assert paired(*(np.array([keys], np.uint64) for keys in (new, old))).tolist() == expected

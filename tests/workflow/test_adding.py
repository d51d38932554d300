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
    assert (added.ids, added.found.known, added.found.edited) == (range(300, 306), 298, 1)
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
    assert add_file(session, path).found.known == 200


def test_large_numbers_that_differ_in_the_last_digit_are_other_rows(source):
    session = begin(pd.DataFrame({"ts": 1_700_000_000_000_000_000 + np.arange(30)}), source)
    pd.DataFrame({"ts": 1_700_000_000_000_000_025 + np.arange(30)}).to_csv(source, index=False)
    assert len(add_file(session, source).ids) == 25


def coarse(rows, levels, seed):
    return pd.DataFrame(
        np.random.default_rng(seed).integers(levels, size=(rows, 2)), columns=["a", "b"]
    )


def repeating_some():
    return table(300).drop(columns="id"), pd.concat([table(300, 1), table(300)[:30]]).sample(
        frac=1, random_state=0
    ).drop(columns="id")


def meters(seed):
    return coarse(200, 2, seed).assign(meter_id=[f"M{i}" for i in range(200)])


WEEKS = {
    "few kinds of row": lambda: (coarse(400, 3, 0), coarse(400, 3, 1)),
    "few kinds, and more rows": lambda: (coarse(400, 3, 0), coarse(900, 3, 1)),
    "many kinds, and far more rows": lambda: (coarse(100, 30, 0), coarse(5000, 30, 1)),
    "lines numbered anew": lambda: [coarse(400, 2, s).assign(id=range(400)) for s in (0, 1)],
    "the same meters": lambda: (meters(0), meters(1)),
    "some payments made again": repeating_some,
    "only an ignored date differs": lambda: [
        table(100).assign(day=d) for d in ("2025-01-01", "2025-02-01")
    ],
    "only the free text differs": lambda: [
        table(100)
        .drop(columns="id")
        .assign(comment=[f"call {i} came in in week {w}" for i in range(100)])
        for w in (1, 2)
    ],
}


@pytest.mark.parametrize("name", ["t.csv", "next.csv"])
@pytest.mark.parametrize("case", WEEKS)
def test_next_weeks_file_loses_no_row_that_happens_to_equal_an_old_one(source, case, name):
    this, following = WEEKS[case]()
    this.to_csv(source, index=False)
    reading = {"ignore": ["day"]} if "day" in this else {}
    session, _ = start(source, source.with_suffix(".hilad"), {}, reading)
    following.to_csv(path := source.with_name(name), index=False)
    assert len(add_file(session, path).ids) == len(following)
    assert not add_file(session, path.rename(source.with_name("moved.csv"))).ids


VERSIONS = {
    "appended to": lambda old, more: pd.concat([old, more]),
    "sorted": lambda old, more: old.sort_values("a"),
    "both": lambda old, more: pd.concat([old, more]).sort_values("a"),
}


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(
    ("levels", "change"), [(3, "appended to"), (3, "sorted"), (30, "both"), (10**6, "both")]
)
def test_a_version_of_a_file_without_ids_brings_only_its_new_rows(source, levels, change, numbered):
    old = coarse(400, levels, 0)
    new = VERSIONS[change](old, coarse(7, levels, 1))
    old, new = (rows.assign(id=range(len(rows))) if numbered else rows for rows in (old, new))
    session = begin(old, source)
    new.to_csv(source, index=False)
    assert len(add_file(session, source).ids) == len(new) - len(old)


@pytest.mark.parametrize(("columns", "shared"), [(["id", "x"], 2), (["x", "y"], 25)])
def test_exports_that_overlap_repeat_no_row(source, columns, shared):
    frame = table(400)[columns]
    session = begin(frame[:200], source)
    frame[200 - shared :].to_csv(path := source.with_name("next.csv"), index=False)
    assert len(add_file(session, path).ids) == 200


def test_an_overlap_among_repeating_rows_takes_no_chance_match_with_it(source):
    frame = coarse(800, 30, 0)
    session = begin(frame[:400], source)
    frame[340:].to_csv(path := source.with_name("next.csv"), index=False)
    assert len(add_file(session, path).ids) == 400


def test_a_record_whose_remark_was_edited_is_still_known(source):
    frame = table(100).assign(comment=[f"call {i} came in late at night" for i in range(100)])
    session = begin(frame, source)
    frame.loc[3, "comment"] = "checked"
    frame.to_csv(source, index=False)
    assert not add_file(session, source).ids


@pytest.mark.parametrize(("everything", "added", "alike"), [(None, 330, 30), (False, 300, 0)])
def test_doubtful_rows_are_counted_and_can_be_left_out(source, everything, added, alike):
    this, following = repeating_some()
    session = begin(this, source)
    following.to_csv(path := source.with_name("next.csv"), index=False)
    addition = add_file(session, path, everything=everything)
    assert (len(addition.ids), addition.found.alike) == (added, alike)


def test_another_sheet_of_the_same_workbook_is_another_file(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        for seed, sheet in enumerate(("May", "June")):
            coarse(50, 2, seed).to_excel(book, sheet_name=sheet, index=False)
    session, _ = start(path, tmp_path / "t.hilad", {}, {"sheet": "May"})
    added = [len(add_file(session, path, reading={"sheet": "June"}).ids) for _ in "12"]
    assert added == [50, 0]


@given(*[st.lists(st.integers(0, 5), max_size=12)] * 2)
def test_pairing_uses_each_old_row_once(new, old):
    left, expected = list(old), []
    for key in new:
        expected.append(key in left)
        if key in left:
            left.remove(key)
    assert paired(*(np.array([keys], np.uint64) for keys in (new, old))).tolist() == expected

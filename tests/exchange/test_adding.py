import gzip
import stat

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad import HiladError, Session
from hilad.exchange.adding import add_file, changes
from hilad.exchange.export import export_rows
from hilad.review.status import status
from hilad.session import RepeatedRowsError
from hilad.table.hashing import twins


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


def coarse(rows, levels, seed):
    values = np.random.default_rng(seed).integers(levels, size=(rows, 2))
    return pd.DataFrame(values, columns=["a", "b"])


@pytest.fixture(params=[None, 64], ids=["batch", "stream"])
def window(request):
    return request.param


@pytest.fixture
def save(tmp_path):
    def saved(frame, name="t.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


@pytest.fixture
def begin(save, tmp_path, window):
    def begun(frame, **settings):
        return Session(save(frame), path=tmp_path / "t.hilad", window=window, **settings)

    return begun


@pytest.mark.parametrize("name", ["t.csv", "other.csv", "other.csv.gz"])
def test_known_bytes_are_not_read_again_under_any_name(begin, tmp_path, name):
    rows = coarse(400, 3, 0)  # nearly every row has copies, so only the bytes can tell
    session = begin(rows[:300])
    text = rows.to_csv(index=False).encode()
    (path := tmp_path / name).write_bytes(gzip.compress(text) if "gz" in name else text)
    added = add_file(session, path)
    assert (added.ids, added.known) == (range(300, 400), 300)
    again = add_file(session, path)
    assert (len(again.ids), again.known, changes(session, path)) == (0, 400, None)
    assert len(add_file(session, path, everything=True).ids) == 400


def test_a_file_that_goes_on_with_another_known_file_is_asked_about(begin, save):
    session = begin(table(100))
    add_file(session, save(table(50, 1), "second.csv"))
    with pytest.raises(RepeatedRowsError, match="50 of 50"):
        add_file(session, save(pd.concat([table(100), table(50, 1)]), "both.csv"))


DAY = table(300).drop(columns="id")
NEXT_DAY = table(300, 1).drop(columns="id")
EQUAL_BY_CHANCE = {
    "one payment": (pd.concat([NEXT_DAY[:100], DAY[7:8], NEXT_DAY[100:]]), 1),
    "the first row is the last one": (pd.concat([DAY[-1:], NEXT_DAY]), 1),
    "standing orders lead": (pd.concat([DAY[:25], NEXT_DAY]), 25),
    "a run is paid twice": (pd.concat([NEXT_DAY, DAY[40:60]]), 20),
}


@pytest.mark.parametrize("case", EQUAL_BY_CHANCE)
def test_equal_rows_are_neither_dropped_nor_doubled_unless_told(begin, save, case):
    later, equal = EQUAL_BY_CHANCE[case]
    session, path = begin(DAY), save(later, "next.csv")
    version = session.version
    with pytest.raises(
        RepeatedRowsError, match=rf"^{equal} of .*row \d+ '.*--all.*--only-new.*--key"
    ):
        add_file(session, path)
    assert (session.version, changes(session, path).alike) == (version, equal)
    assert len(add_file(session, path, everything=True).ids) == 300 + equal
    assert session.undo() == list(range(300, 600 + equal))
    added = add_file(session, path, everything=False)
    assert (added.ids, added.known) == (range(300, 600), equal)


def test_a_column_that_numbers_the_lines_hides_no_repeat(begin, save):
    session = begin(DAY.assign(id=range(300)))
    with pytest.raises(RepeatedRowsError, match="100 of 100"):
        add_file(session, save(DAY[200:].assign(id=range(100)), "next.csv"))


@pytest.mark.parametrize("name", ["copy.csv", "copy.parquet", "copy.xlsx", "copy.jsonl"])
def test_rows_are_known_however_they_are_saved_again(begin, tmp_path, name):
    frame, path = table(200), tmp_path / name
    session = begin(frame)
    {
        ".csv": lambda: frame.to_csv(path, index=False, float_format="%.15g", sep=";"),
        ".parquet": lambda: frame.to_parquet(path),
        ".xlsx": lambda: frame.to_excel(path, index=False),
        ".jsonl": lambda: frame.to_json(path, orient="records", lines=True, double_precision=15),
    }[path.suffix]()
    assert add_file(session, path, everything=False).known == 200


@pytest.mark.parametrize(("base", "step"), [(1_700_000_000_000_000_000, 1), (5e9, 0.01)])
def test_large_numbers_that_differ_in_the_last_digit_are_other_rows(begin, save, base, step):
    session = begin(pd.DataFrame({"ts": base + step * np.arange(100)}))
    later = save(pd.DataFrame({"ts": base + step * np.arange(95, 125)}), "next.csv")
    assert len(add_file(session, later, everything=False).ids) == 25


@pytest.mark.parametrize("at_start", [True, False])
def test_with_a_key_a_changed_record_replaces_its_earlier_version(begin, save, at_start):
    frame = table(320)
    session = begin(frame, key="id" if at_start else None)
    session.label(labelled := session.next(2), [True, False])
    edited = [labelled[0], *session.next(3)]
    frame.loc[edited, "kind"] = "paid"
    changed = pd.concat([frame.drop(labelled[1]), table(60, 1)]).sample(frac=1, random_state=0)
    path = save(changed[changed.columns[::-1]], "again.csv")
    added = add_file(session, path, key=() if at_start else ["id"])
    assert (added.ids, added.known, added.edited) == (range(320, 384), 315, 4)
    assert sorted(session.replaced) == sorted(edited)
    assert [v.id for v in session.labels] == labelled
    queue = session.next(1000)
    assert not set(edited) & set(queue) and len(queue) == status(session).unreviewed
    session.undo()
    assert (session.arrived, len(session.replaced), session.next(3)) == (320, 0, edited[1:])


def test_rolling_exports_with_natural_duplicates_give_each_record_once(begin, save, tmp_path):
    everything = coarse(3300, 5, 0).assign(order_id=np.arange(3300) + 70_000)
    begin(everything[:1300], key="order_id").close()
    for first in range(500, 2001, 500):
        with Session.open(tmp_path / "t.hilad") as session:
            add_file(session, save(everything[first : first + 1300], f"{first}.csv"))
    with Session.open(tmp_path / "t.hilad") as session:
        ids = [
            table.row(at)["order_id"] for _, table in session.arrivals() for at in range(len(table))
        ]
    assert ids == list(map(str, everything.order_id))


def test_a_record_that_changes_back_is_a_version_again(window):
    first = table(64)
    session = Session(first, key="id", window=window)
    for _ in range(3):  # a stream with no file lets most of these go
        session.add(table(64, session.arrived))
    reports = [session.add(first.assign(x=x)) for x in (1.5, first.x, first.x)]
    assert [(len(r.ids), r.edited, r.known) for r in reports] == [(64, 64, 0)] * 2 + [(0, 0, 64)]


@pytest.mark.parametrize(
    ("key", "cause"), [("kind", "is empty in"), ("n", "no single record"), ("nope", "no column")]
)
def test_a_key_that_names_no_single_record_is_refused(begin, save, key, cause):
    session = begin(table(100).assign(n=np.arange(100) % 50 / 2))
    with pytest.raises(HiladError, match=cause):
        add_file(session, save(table(100, 1).assign(n=1.5), "next.csv"), key=[key])
    assert session.arrived == 100


def test_a_key_may_have_several_columns(window):
    rows = pd.DataFrame({"meter": np.arange(100) % 10, "day": np.arange(100) // 10, "kwh": 1.5})
    session = Session(rows[:80], key=["meter", "day"], window=window)
    assert len(session.add(rows[50:]).ids) == 20


def test_an_undone_add_can_be_made_again_and_leaves_no_trace(begin, save, tmp_path):
    session, path = begin(table(128)), save(table(128, 1).assign(x=50, y="none?"), "next.csv")
    session.label(session.next(), True)
    before = session.next(5), session.notices, session.alerts
    assert add_file(session, path).drifted
    step = session.label(130, True)
    with pytest.raises(HiladError, match="undo those first"):
        session.undo(step - 1)
    assert [session.undo(), session.undo()] == [[130], list(range(128, 256))]
    for each in (session, Session.open(tmp_path / "t.hilad")):
        assert (each.next(5), each.notices, each.alerts) == before
    add_file(session, save(table(128, 2), "third.csv"))
    assert add_file(session, path).ids == range(256, 384)
    session.close()
    reopened = Session.open(tmp_path / "t.hilad")
    assert [reopened.row(row)["id"] for row in (5, 133, 261)] == ["R0-5", "R2-5", "R1-5"]


def test_another_sheet_of_the_same_workbook_is_another_file(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        for seed, sheet in enumerate(("May", "June")):
            table(50, seed).to_excel(book, sheet_name=sheet, index=False)
    session = Session(path, sheet="May")
    assert [len(add_file(session, path, reading={"sheet": "June"}).ids) for _ in "12"] == [50, 0]


def test_what_is_made_from_a_private_file_is_private(save, tmp_path):
    def mode(name):
        return stat.S_IMODE((tmp_path / name).stat().st_mode)

    save(table(50)).chmod(0o644)
    save(table(50, 1), "private.csv").chmod(0o600)
    session = Session(tmp_path / "t.csv", path=tmp_path / "t.hilad")
    Session(tmp_path / "private.csv", path=tmp_path / "private.hilad").close()
    assert mode("t.hilad") & 0o044 and mode("private.hilad") == 0o600
    add_file(session, tmp_path / "private.csv")
    export_rows(session, tmp_path / "out.csv")
    assert mode("t.hilad") == mode("out.csv") == 0o600


@given(*[st.lists(st.integers(0, 5), max_size=12)] * 2)
def test_each_old_row_is_the_twin_of_one_new_row(new, old):
    left, expected = list(old), []
    for key in new:
        expected.append(left.index(key) if key in left else -1)
        if key in left:
            left[expected[-1]] = None
    assert twins(*(np.array([keys], np.uint64) for keys in (new, old))).tolist() == expected

import sqlite3
import zlib
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad import HiladError, Session

X = np.random.default_rng(0).normal(size=(400, 3))


class First(hilad.Learner):
    computed = 0

    def fit(self, pool):
        def compute():
            First.computed += 1
            return pool.features.columns[0]

        self.kept = pool.memo("first", compute)

    def learn(self, rows, anomaly):
        pass

    def score(self, features):
        return features.columns[0]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "odd name? #1.hilad"
    with Session(X, method="hilad", path=path) as session:
        session.label(3, True, note='née "x"; DROP TABLE events', tag="fraud", who="day shift")
        session.skip(4)
    return path


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_one_file_holds_everything(path):
    assert list(path.parent.iterdir()) == [path]
    with Session.open(path) as session:
        [verdict] = session.labels
        assert (verdict.id, verdict.anomaly, verdict.tag, verdict.who) == (
            3,
            True,
            "fraud",
            "day shift",
        )
        assert verdict.note == 'née "x"; DROP TABLE events'
        assert session.skipped == [4]
        assert list(session.row(399).values()) == X[399].tolist()


def test_an_existing_file_is_never_overwritten(path):
    before = path.read_bytes()
    with pytest.raises(HiladError, match="already exists"):
        Session(X, path=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("options", [{"ignore": ["nope"]}, {"labels": {999: True}}])
def test_bad_input_leaves_no_file(tmp_path, options):
    with pytest.raises(HiladError):
        Session(X, method="hilad", path=tmp_path / "s.hilad", **options)
    assert list(tmp_path.iterdir()) == []


def test_two_sessions_on_one_file_see_each_other(path):
    with Session.open(path) as one, Session.open(path) as other:
        mine = one.label(10, True)
        other.add(X[:50])
        other.label(420, False)
        one.undo(mine)
        assert [verdict.id for verdict in other.labels] == [3, 420]
        assert one.next(5) == other.next(5)


def test_the_log_is_append_only(path):
    for statement in ("DELETE FROM log", "UPDATE log SET kind = 'skip'"):
        with pytest.raises(sqlite3.IntegrityError, match="append only"):
            run_sql(path, statement)


def flip(path, found):
    data = bytearray(path.read_bytes())
    data[data.index(found)] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: run_sql(path, "PRAGMA user_version = 3"), "upgrade hilad"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not a hilad session"),
        (lambda path: path.write_text("a,b\n1,2\n" * 99), "not a hilad session"),
        (lambda path: path.write_bytes(b""), "not a hilad session"),
        (lambda path: path.write_bytes(path.read_bytes()[:40_000]), "damaged"),
        (lambda path: flip(path, X[200, 1].tobytes()), "damaged"),
        (lambda path: flip(path, b"[3],"), "damaged"),
        (lambda path: flip(path, b"iforest"), "damaged"),
        (lambda path: run_sql(path, "DELETE FROM pieces"), "damaged"),
        (
            lambda path: run_sql(path, "DROP TRIGGER no_cut; DELETE FROM log WHERE number = 2"),
            "damaged",
        ),
    ],
)
def test_a_bad_file_gets_a_clear_error_and_is_left_untouched(path, harm, message):
    harm(path)
    before = path.read_bytes()
    with pytest.raises(HiladError, match=message):
        Session.open(path)
    assert path.read_bytes() == before


def test_a_file_never_chooses_code_to_import(tmp_path):
    Session(X, method=First, path=tmp_path / "s.hilad").close()
    with pytest.raises(HiladError, match="method=ThatClass"):
        Session.open(tmp_path / "s.hilad")


def test_cached_arrays_are_used_and_can_be_thrown_away(tmp_path):
    path, First.computed = tmp_path / "s.hilad", 0
    kept = Session(X, method=First, path=path).evidence().learner.kept
    for script, computed in (("", 1), ("UPDATE cache SET crc = 0", 2), ("DELETE FROM cache", 3)):
        run_sql(path, script)
        assert (Session.open(path, method=First).evidence().learner.kept == kept).all()
        assert First.computed == computed


def test_editing_the_source_moves_no_label(tmp_path):
    frame = pd.DataFrame(X.round(3), columns=["a", "b", "c"])
    frame.to_csv(tmp_path / "t.csv", index=False)
    Session(tmp_path / "t.csv", method="hilad", path=tmp_path / "t.hilad", labels={7: True}).close()
    frame.sort_values("a").to_csv(tmp_path / "t.csv", index=False)
    session = Session.open(tmp_path / "t.hilad")
    assert session.row(session.labels[0].id) == frame.iloc[7].to_dict()


def test_an_event_of_a_later_release_asks_for_an_upgrade(path):
    run_sql(path, f"INSERT INTO log VALUES (4, 'vote', '{{}}', {zlib.crc32(b'4 vote {}')})")
    with pytest.raises(HiladError, match="upgrade hilad"):
        Session.open(path)


def test_rows_that_come_one_by_one_share_their_pieces(tmp_path):
    rows = [{"n": n / 2 if n % 3 else n, "shop": None if n % 5 else "a"} for n in range(300)]
    with Session(rows[:40], window=40, path=tmp_path / "s.hilad") as session:
        for row in rows[40:]:
            session.add([row])
    with closing(sqlite3.connect(tmp_path / "s.hilad")) as database:
        assert database.execute("SELECT count(*) FROM pieces").fetchone()[0] < 10
    session = Session.open(tmp_path / "s.hilad")
    assert [session.row(row) for row in range(280)] == rows[:280]


def test_asking_does_not_wait_to_fill_the_cache(path):
    run_sql(path, "DELETE FROM cache")
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM log").fetchone()
        with Session.open(path) as session:
            assert session.next()
        assert not reader.execute("SELECT * FROM cache").fetchall()


def test_a_start_leaves_no_draft_of_an_earlier_one(tmp_path):
    (tmp_path / ".s.hilad.0a1b2c3d.part").write_text("half")
    Session(X, path=tmp_path / "s.hilad").close()
    assert [path.name for path in tmp_path.iterdir()] == ["s.hilad"]


def test_the_file_appears_only_once_the_start_is_over(tmp_path):
    def labelling(session):
        session.label(1, True)
        assert not list(tmp_path.iterdir())

    Session(X, path=tmp_path / "s.hilad", starting=labelling).close()
    assert Session.open(tmp_path / "s.hilad").labels[0].id == 1

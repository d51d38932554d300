"""Files written in format 1. Every release must open them, so they are never made again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hilad import HiladError, Session
from hilad.exchange.adding import add_file
from hilad.exchange.folder import Folder
from hilad.exchange.watch import Watcher
from hilad.session.store import Store

FIXTURES = Path(__file__).with_name("format-1")


@pytest.mark.parametrize(("name", "window"), [("python-batch", None), ("python-stream", 32)])
def test_a_stored_review_opens_whole_and_goes_on(name, window, tmp_path):
    path = shutil.copy(FIXTURES / f"{name}.hilad", tmp_path)
    with Session.open(path) as session:
        assert (session.settings.seed, session.settings.window) == (3, window)
        assert (session.arrived, session.origins, session.skipped) == (
            80,
            ["week 1", "week 2"],
            [9],
        )
        assert [(v.id, v.anomaly, v.who, v.note, v.tag) for v in session.labels] == [
            (3, True, "day shift", "paid twice", "fraud"),
            (4, False, "day shift", "checked", None),
            (7, False, "night shift", None, None),
            (70, True, "night shift", None, None),
        ]
        assert {column.name: column.kind for column in session.schema.learned} == {
            "amount": "number",
            "shop": "category",
            "paid": "boolean",
            "filed": "time",
        }
        assert [session.row(row)["claim_id"] for row in range(80)] == [
            f"C-{1000 + row}" for row in range(80)
        ]
        row = session.row(70)
        assert (row["amount"], row["shop"], row["filed"]) == (65.5, "south", "2026-01-23")
        assert session.undo() == [70]
        session.label(session.next(), False)
    assert len(Session.open(path).labels) == 4


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the fixtures, which name their sources by relative paths."""
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "copy"))


def facts(session, ids):
    return {
        "arrived": session.arrived,
        "waiting": session.waiting,
        "skipped": session.skipped,
        "labels": [[v.id, v.anomaly, v.who, v.at, v.note, v.tag] for v in session.labels],
        "rows": {row: list(session.row(int(row)).values()) for row in ids},
    }


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("name", ["batch", "watch", "scan"])
def test_a_file_is_as_its_release_read_it_before_and_after_its_first_write(stored, name):
    path, expected = Path(f"{name}.hilad"), json.loads(Path(f"{name}.json").read_text())
    before = path.read_bytes()
    with Session.open(path) as reader:
        assert facts(reader, expected["rows"]) == expected
        queue = reader.next(5)
        reader.rules(), reader.explain(queue[0]), reader.label([], True), reader.rest()
    assert path.read_bytes() == before

    reader = Session.open(path)
    with Session.open(path) as writer:
        writer.undo(writer.skip(queue[0]))
    assert version(path) == 2
    for session in (reader, Session.open(path), Session.open(path)):
        assert (facts(session, expected["rows"]), session.next(5)) == (expected, queue)
        session.close()


def test_a_team_can_take_up_a_file_before_its_migration(stored):
    with Session.open("batch.hilad") as one, Session.open("batch.hilad") as other:
        token, [row] = one.team.invitations.issue("A"), one.team.seat("A").next()
        assert version("batch.hilad") == 1
        other.label(other.team.seat("B").next(), True, who="B")
        assert (version("batch.hilad"), other.team.invitations.bearer(token)) == (2, "A")
        assert other.team.seat("B").next() != [row]


def test_a_migration_that_fails_leaves_format_1(stored, monkeypatch):
    before, session = Path("batch.hilad").read_bytes(), Session.open("batch.hilad")
    with monkeypatch.context() as failing:
        failing.setattr(Store, "_remember", lambda *_: session._state.log._database.ask("no SQL"))
        with pytest.raises(HiladError):
            session.label(20, True)
    assert Path("batch.hilad").read_bytes() == before
    session.label(20, True)
    assert Session.open("batch.hilad").labels[-1].id == 20


def test_the_files_that_a_batch_read_are_still_known(stored):
    with Session.open("batch.hilad") as session:
        assert [len(add_file(session, path).ids) for path in Path("weeks").iterdir()] == [0, 0, 0]
        assert [verdict.how for verdict in session.labels].count("imported") == 3


def test_a_watch_goes_on_where_it_stopped(stored):
    with Path("incoming/c.csv").open("a") as log:
        log.write("C-2000,900,north,2026-01-05,5.5\n")
    with Session.open("watch.hilad") as session:
        events = list(Watcher(session).follow_folder(Folder(Path("incoming"), settle=0), True))
        assert (events, session.arrived, session.replaced.tolist()) == ([], 142, [119])


def test_a_scan_finds_its_files_again(stored):
    with Session.open("scan.hilad") as session:
        cells = session.row(599)
        session.rescan("parts")
        assert (session.arrived, session.row(599), cells["claim_id"]) == (600, cells, "C-1599")


def test_cells_that_were_stored_and_could_not_be_read_open_again(stored):
    with Session.open("invalid-cells.hilad") as session:
        assert (session.arrived, [v.id for v in session.labels]) == (16, [2])
        assert session.row(14)["shop"].startswith("caf")
        session.label(session.next(), False)

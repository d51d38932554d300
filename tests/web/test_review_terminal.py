import io
import os
import sys
import threading

import pyarrow as pa
import pytest

import hilad
from hilad.cli.terminal import keys, review
from hilad.errors import InputError, StorageError


@pytest.fixture
def piped(monkeypatch, capsys):
    def run(session, typed, **options):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        review(session, name="payments.csv", **options)
        return capsys.readouterr().out

    return run


def test_piped_commands_make_a_whole_review(piped, session, colleague, tmp_path):
    typed = (
        f"m looks typed\ntag\ntypo\nanomaly\nnsu\nr\nh\nv\ng 1\nn\ne {tmp_path / 'out.csv'}\nq\na"
    )
    out = piped(session, typed, entity="card")
    labels = colleague.labels
    assert [v.anomaly for v in labels] == [True, False, True, False]
    assert (labels[0].note, labels[0].tag, colleague.skipped) == ("looks typed", "typo", [])
    for text in ("Row 0  P-0000", "2 exact copies", "Same card card 0", "covers 3 anomalous"):
        assert text in out
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 5


def test_an_export_tells_what_it_lacks(piped, session, tmp_path):
    assert "there are no rules yet" in piped(session, f"e {tmp_path / 'rules.sql'}\n")


def test_a_note_waits_while_another_row_is_visited(piped, session):
    piped(session, "m first thoughts\ng 9\nn\ng 0\na\n")
    assert [(v.id, v.note) for v in session.labels][:2] == [(9, None), (0, "first thoughts")]


def test_a_script_stops_at_its_first_fault(piped, session, saved, writes_fail):
    with pytest.raises(InputError, match="'yes' is no command"):
        piped(session, "c\na\nyes\nn\n")
    with writes_fail(), pytest.raises(StorageError):
        piped(session, "n\n")
    assert saved() == {0: True}


def test_cells_cannot_control_the_terminal(piped):
    live = "\x1b]0;owned\x07[bold]\u202e"
    session = hilad.Session(pa.table({live: [live, "a", "a"], "x": [1, 2, 3]}))
    out = piped(session, f"t {live}\navhr\nnnnn\n", entity=live)
    assert not set(out) & set("\x1b\x07\u202e")
    assert "[bold]" in out
    assert "No rows left" in out


@pytest.fixture
def terminal(monkeypatch):
    """A real pseudo-terminal as standard input. Gives a function that types on it."""
    ours, theirs = pytest.importorskip("pty").openpty()
    with os.fdopen(theirs) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield lambda typed: os.write(ours, typed)
    os.close(ours)


def test_single_keys_count_unless_early_held_or_part_of_a_sequence(terminal, monkeypatch):
    import termios

    before = termios.tcgetattr(sys.stdin)
    with keys.commands() as source:
        terminal(b"a")
        assert source.command() == "anomaly"
        terminal(b"\x1b[A")  # the up arrow ends in A
        assert source.command() is None
        source.glance()
        terminal(b"n")
        assert source.command() == "too soon"
        terminal(b"s")
        assert source.command() == "skip"
        # The same key again, with a third close behind it, is being held.
        monkeypatch.setattr(keys, "REPEAT_DELAY_SECONDS", 30)
        monkeypatch.setattr(keys, "REPEAT_GAP_SECONDS", 30)
        terminal(b"s")
        threading.Timer(0.1, terminal, [b"s"]).start()
        assert source.command() in ("too soon", None)
    assert termios.tcgetattr(sys.stdin) == before


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [("a", 1800, 1838), ("[[].,..a", 1798, 1842), ("[auoo.a", 1800, 1840)],
)
def test_a_verdict_covers_the_episode_that_is_drawn(piped, readings, typed, first, last):
    out = piped(readings, typed)
    assert "Episode web" in out and "◆" in out and "covers 20 readings" in out
    assert sorted(v.id for v in readings.labels) == list(range(first, last + 1, 2))


def test_both_ends_can_be_typed(piped, readings, session):
    piped(readings, "g 1810\nb 2 1\nn\n")
    assert sorted(v.id for v in readings.labels) == [1806, 1808, 1810, 1812]
    with pytest.raises(InputError, match="two counts"):
        piped(readings, "b 3\n")
    with pytest.raises(InputError, match="no series"):
        piped(session, "[\n")


def test_telling_words_are_marked_and_inert(piped, messages, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    out = piped(messages, "q")
    assert "\x1b[7mjackpot\x1b[0m" in out and "\x1b[2J" not in out


def test_the_rows_behind_a_reason_are_listed(piped, session):
    reason = session.explain(session.next()[0]).reasons[0]
    out = piped(session, "w 1\nw 1 15\n")
    assert f"15 of the {reason.count:,} rows counted, after the first 15" in out
    with pytest.raises(InputError, match="a reason's number"):
        piped(session, "w 9\n")


def test_a_named_terminal_gets_its_own_rows_and_undoes_and_redoes_after_a_restart(
    piped, session, colleague
):
    assert colleague.team.seat("B").next() == [0]
    piped(session, "a\n", who="A")
    [given] = colleague.labels
    assert (given.who, given.id > 2) == ("A", True)
    assert f"Undone: row {given.id}" in piped(session, "u\n", who="A")
    piped(session, "z\n", who="A")
    assert [(v.id, v.who) for v in colleague.labels] == [(given.id, "A")]
    assert [claim.holder.who for claim in colleague.team.claims.live()] == ["B"]

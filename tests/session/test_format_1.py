"""Files written in format 1. Every release must open them, so they are never made again."""

import shutil
from pathlib import Path

import pytest

from hilad import Session


@pytest.mark.parametrize(("name", "window"), [("format-1", None), ("format-1-stream", 32)])
def test_a_stored_review_opens_whole_and_goes_on(name, window, tmp_path):
    path = shutil.copy(Path(__file__).with_name(f"{name}.hilad"), tmp_path)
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

"""A desk at a series, and at a table whose entity was found."""

import numpy as np
import pyarrow as pa
import pytest

import hilad
from hilad.errors import InputError
from hilad.review.desk import Desk
from hilad.review.history import history
from hilad.review.steps import Answer


@pytest.mark.parametrize(
    "ends", [(1801, 1838), (1838, 1800), (1812, 1838), (0, 1838), (1800, 10**30)]
)
def test_ends_must_lie_around_the_row_in_its_own_series(readings, ends):
    with pytest.raises(InputError, match="not the ends of an episode around row 1810"):
        Desk(readings, name="").answer(Answer(1810, "anomaly", ends=ends))
    assert not readings.labels


def test_an_episode_keeps_a_verdict_given_meanwhile_and_is_changed_as_one(readings):
    desk = Desk(readings, name="")
    readings.label(1830, False)
    desk.answer(Answer(1810, "anomaly", ends=(1800, 1834)))
    assert [(e.id, e.verdict, e.rows) for e in history(readings).rows] == [
        (1810, "anomaly", 17),
        (1830, "nominal", 1),
    ]
    plot = desk.card(1804).series
    assert [plot.ids[at] for at in (plot.first, plot.last, plot.most)] == [1800, 1828, 1828]
    desk.answer(Answer(1810, "nominal"))
    assert [v.id for v in readings.labels if v.anomaly] == [1832, 1834]


def test_reasons_are_derived_and_the_whole_row_is_given(readings):
    card = Desk(readings, name="").card()
    assert [cell.name for cell in card.columns] == ["load", "at", "host"]
    reason = card.reasons[0]
    assert reason.column not in readings.schema
    assert reason.value == readings.derived_rows(card.id).row(0)[reason.column]


def test_an_episode_counts_as_one_labelled_row_in_a_later_card(readings):
    readings.label(readings.episode(1810), True)
    assert len(Desk(readings, name="").card().similar) == 1


def test_a_stream_draws_the_rows_held_and_answers_for_one_let_go(readings, path):
    with hilad.Session(readings.table.to_arrow(), window=500, path=path) as session:
        desk = Desk(session, name="")
        assert set(desk.card().series.ids) <= set(session.ids)
        gone = min(set(range(3000)) - set(session.ids))
        assert desk.card(gone).series is None and session.episode(gone) == [gone]
        with pytest.raises(InputError, match="no series that is held"):
            desk.answer(Answer(gone, "nominal", ends=(gone, gone + 2)))


def test_the_timeline_follows_the_entity_and_the_time_that_were_found():
    rng = np.random.default_rng(0)
    stamps, cards = rng.integers(1_700_000_000, 1_705_000_000, 600), rng.integers(0, 30, 600)
    columns = {"ts": stamps, "card": [f"c{n}" for n in cards], "amount": rng.gamma(2, 9, 600)}
    timeline = Desk(hilad.Session(pa.table(columns)), name="").card(5).entity
    shown = [row.id for row in timeline.rows]
    assert timeline.column == "card" and set(cards[shown]) == {cards[5]}
    assert shown == sorted(shown, key=stamps.__getitem__) != sorted(shown)

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import hilad
from hilad.errors import InputError
from hilad.io import read_rows
from hilad.io.feeds import Delivery
from hilad.review.cells import text_of
from hilad.review.desk import Desk
from hilad.review.history import history
from hilad.review.listing import Order, next_rows, rows_where
from hilad.review.steps import Answer, Mark
from hilad.session import HeldBackError
from hilad.session.receiving import Terms


@pytest.fixture
def desk(session):
    return Desk(session, name="payments.csv", entity="card")


def test_the_card_is_the_next_row_with_its_telling_columns_first(desk, session):
    card = desk.card()
    assert [card.id] == session.next() == [0]
    assert (card.key, card.copies.count) == ("P-0000", 2)
    first = card.columns[0]
    assert (first.name, first.value, first.telling) == ("amount", "9000000000", True)
    assert 95 < float(first.typical) < 105
    assert sorted(cell.name for cell in card.columns) == sorted(session.schema.names)


def test_similar_rows_line_up_with_the_cards_columns(desk):
    desk.answer(Answer(0, "anomaly", tag="typo"))
    card = desk.card(1)
    [similar] = card.similar
    assert (similar.id, similar.verdict, similar.tag) == (0, "anomaly", "typo")
    differing = [
        c.name for c, text in zip(card.columns, similar.cells, strict=True) if c.value != text
    ]
    assert differing == ["payment_id"]


def test_copies_are_answered_and_undone_at_once(desk, saved):
    desk.answer(Answer(0, "anomaly", copies_up_to=desk.card().copies.last))
    assert saved() == {0: True, 1: True, 2: True}
    desk.undo()
    assert saved() == {}


def test_a_copy_that_arrived_after_the_card_is_not_answered(desk, colleague, payments, saved):
    card = desk.card()
    colleague.add(payments.slice(0, 1))
    desk.answer(Answer(card.id, "nominal", copies_up_to=card.copies.last))
    assert sorted(saved()) == [0, 1, 2]
    assert desk.card(240).standing is None


def test_undo_never_takes_back_anothers_label(desk, colleague, saved):
    desk.answer(Answer(5, "anomaly"))
    colleague.label(6, False)
    assert desk.undo().answer.id == 5
    with pytest.raises(InputError, match="nothing to undo"):
        desk.undo()
    assert saved() == {6: False}


def test_overruling_a_colleague_is_told_and_undo_restores_their_verdict(desk, colleague, saved):
    colleague.label(5, False, who="night shift")
    assert "night shift had said nominal" in desk.answer(Answer(5, "anomaly")).text
    desk.undo()
    assert saved() == {5: False}


def test_an_answer_undone_elsewhere_does_not_block_earlier_ones(desk, colleague, saved):
    desk.answer(Answer(5, "anomaly"))
    step = desk.answer(Answer(6, "anomaly"))
    colleague.undo()
    with pytest.raises(InputError, match="is now row 5"):
        desk.undo(step.action)
    assert saved() == {5: True}
    desk.undo()
    assert saved() == {}


@pytest.mark.parametrize("verdict", ["anomaly", "skip"])
def test_a_repeated_request_counts_once(desk, session, verdict):
    desk.answer(Answer(4, "nominal"))
    step, version = desk.answer(Answer(5, verdict)), session.version
    assert desk.answer(Answer(5, verdict)) == step
    assert session.version == version
    desk.undo(step.action)
    with pytest.raises(InputError, match="row 4"):
        desk.undo(step.action)
    assert [verdict.id for verdict in session.labels] == [4]


def test_the_entitys_rows_stand_in_time_order_round_the_row(desk):
    desk.answer(Answer(107, "anomaly"))
    around = desk.card(99).entity
    assert [row.id for row in around.rows] == [123, 115, 107, 99, 91, 83, 75]
    assert (around.value, around.total, around.earlier, around.later) == ("card 3", 30, 14, 9)
    assert around.columns[0] == "at"
    assert [row.verdict for row in around.rows if row.verdict] == ["anomaly"]


def test_without_a_time_the_order_is_arrival_and_a_gap_is_no_entity():
    table = pa.table({"machine": [7, None, 7, 8, None, 7], "heat": [1.0, 2, 3, 4, 5, 6]})
    desk = Desk(hilad.Session(table), name="", entity="machine")
    assert [row.id for row in desk.card(2).entity.rows] == [0, 2, 5]
    assert desk.card(1).entity.total == 1


def test_an_unknown_entity_is_named(session):
    with pytest.raises(InputError, match="did you mean 'card'"):
        Desk(session, name="", entity="Card")


def test_a_row_that_a_stream_let_go_can_still_be_shown_and_answered(payments):
    session = hilad.Session(window=60, retain="newest")
    desk = Desk(session, name="", entity="card")
    assert desk.card() is None
    assert desk.progress()["stream"]
    session.add(payments.slice(0, 60))
    row = desk.card().id
    session.add(payments.slice(60))
    assert row not in session.ids
    assert row in [other.id for other in desk.card(row).entity.rows]
    desk.answer(Answer(row, "anomaly"))
    assert desk.progress()["anomalies"] == 1


def test_a_scanned_source_is_reviewed_by_its_own_ids(tmp_path):
    amount = np.random.default_rng(0).normal(size=5000)
    amount[4321] = 1e9
    parquet.write_table(
        pa.table({"amount": amount, "till": np.arange(5000) % 3}), tmp_path / "a.parquet"
    )
    desk = Desk(hilad.Session(tmp_path, scan=True, candidates=100), name="", entity="till")
    card = desk.card()
    assert card.id == 4321
    assert {row.id % 3 for row in card.entity.rows} == {1}
    desk.answer(Answer(card.id, "anomaly"))
    assert (desk.progress()["rows"], desk.card().similar[0].id) == (5000, 4321)


def test_history_is_filtered_searched_and_paged(desk, session):
    session.label(range(100, 220), False, who="import")
    desk.answer(Answer(7, "anomaly", note="Card was Stolen"))
    desk.answer(Answer(8, "skip"))

    def ids(*arguments):
        return [entry.id for entry in history(session, *arguments).rows]

    assert ids()[:2] == [7, 219]
    assert ids("anomaly") == ids("all", "stolen") == ids("all", "7") == [7]
    assert ids("nominal", "", 100) == list(range(119, 99, -1))
    assert ids("skip") == [8]


def test_progress_stays_small_after_ten_thousand_labels():
    session = hilad.Session(np.random.default_rng(0).random((10_050, 1)), method="unsupervised")
    session.label(range(10_000), [row < 900 for row in range(10_000)], how="asked")
    progress = Desk(session, name="").progress()
    assert (progress["curve"][0], progress["curve"][-1]) == ((0, 0), (10_000, 900))
    assert "last 9,100 answers" in progress["outlook"]
    assert len(json.dumps(progress, default=vars)) < 8000


CELLS = [
    st.none() | st.floats() | st.sampled_from([0.0, 1.0]),
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.none() | st.sampled_from(["a", "b", "", "1"]),
    st.none() | st.booleans(),
    st.none() | st.datetimes(),
]


@given(
    st.lists(st.tuples(st.floats(0, 1), *CELLS), min_size=1, max_size=8), st.sampled_from("abcdef")
)
def test_any_table_makes_cards_that_a_browser_can_parse(rows, entity):
    table = pa.table(dict(zip("abcdef", map(list, zip(*rows, strict=True)), strict=True)))
    desk = Desk(hilad.Session(table, method="unsupervised"), name="", entity=entity)
    while card := desk.card():
        json.dumps([card, desk.progress()], default=vars, allow_nan=False)
        desk.answer(Answer(card.id, "anomaly" if card.id % 2 else "nominal"))
    assert desk.progress()["labelled"] == len(rows)


@given(st.integers(-(10**11), 10**11), st.integers(0, 8))
def test_a_number_that_someone_typed_is_shown_with_all_its_digits(digits, places):
    value = float(f"{digits}e-{places}")
    assert float(text_of(value)) == value


def test_the_timeline_is_of_the_entity_that_the_reason_names():
    rng = np.random.default_rng(0)
    card = rng.integers(40, size=2000)
    amount = 1.2**card * rng.lognormal(0, 0.2, 2000) * np.where(np.arange(2000) == 7, 9, 1)
    cells = {"ts": 1_720_000_000 + rng.integers(10**7, size=2000), "card_id": card}
    session = hilad.Session(cells | {"terminal_id": rng.integers(400, size=2000), "amount": amount})
    assert session.derivers.context.entities[0] == "terminal_id"
    assert Desk(session, name="payments.csv").card(7).entity.column == "card_id"


def test_a_scan_is_reviewed_to_its_last_row(tmp_path):
    parquet.write_table(
        pa.table({"x": np.random.default_rng(0).random(60)}), tmp_path / "a.parquet"
    )
    session = hilad.Session(tmp_path, candidates=4, method="unsupervised")
    session.scanner.background = True
    desk = Desk(session, name="")
    while card := desk.card():
        desk.answer(Answer(card.id, "skip" if card.id % 3 else "nominal"))
    assert len(session.labels) + len(session.skipped) == 60


def test_a_streams_timeline_follows_new_rows_and_an_undone_add(payments, path):
    session = hilad.Session(payments.slice(0, 80), window=40, path=path)
    desk = Desk(session, name="", entity="card")
    assert desk.card(3).entity.total == 10
    session.receive(Delivery(read_rows(payments.slice(80, 80)), [], None), Terms(undoable=True))
    assert desk.card(3).entity.total == 20
    session.undo()
    session.add(payments.take([3] * 120))
    assert desk.card(3).entity.total == 130


def test_a_mistyped_entity_is_refused_before_a_streams_first_window_closes(payments):
    with pytest.raises(InputError, match="did you mean 'card'"):
        Desk(hilad.Session(payments, window=1000), name="", entity="Card")


def test_a_list_sorts_text_without_case_and_gaps_last():
    session = hilad.Session({"k": ["b", None, "C", "a"] * 2, "x": np.arange(8.0) ** 2})
    for descending, order in ((False, "abC"), (True, "Cba")):
        rows = rows_where(session, "x < 10", Order("k", descending)).rows
        assert [row.cells[1] for row in rows] == [*order, None]


def test_a_list_shows_a_text_before_what_was_derived_from_it(messages):
    queue = next_rows(messages, messages.next(20))
    assert queue.columns[0] == "message" and len(queue.columns) > 1
    assert queue.rows[0].cells[0] == messages.row(7)["message"]


@pytest.mark.parametrize("mode", [{}, {"window": 120}, {"method": "hilad"}])
@pytest.mark.parametrize("row", [0, 7])
def test_a_second_reviews_card_is_the_same_whatever_the_first_verdict(payments, mode, row):
    def shown(first):
        session = hilad.Session(payments, **mode)
        session.team.second_review = 1
        session.label(judged := session.next(8)[row], first, copies=True, who="A", tag="typo")
        desk = Desk(session, name="", entity="card", who="B")
        card = desk.card()
        assert (card.id, card.second, desk.progress()["latest"]) == (judged, True, [])
        listed = desk.blinded(lambda: next_rows(session, [judged]))
        return json.dumps([card, listed], default=vars)

    assert shown(True) == shown(False)


def test_a_second_verdict_from_a_list_covers_what_the_first_did(session, readings):
    for each, cover in ((session, {"copies": True}), (readings, {"episodes": True})):
        each.team.second_review = 1
        each.label(each.next(), True, who="A", **cover)
        desk = Desk(each, name="", who="B")
        desk.answer_each([Mark(desk.queue(20, purpose="list")[0], "nominal")], cover=True)
        assert len(each.labels) > 2
        assert {(v.who, v.anomaly) for v in each.labels} == {("B", False)}
        assert each.team.agreement().only_first == 1


def test_an_answer_is_held_back_if_a_reading_between_its_ends_was_labelled(readings):
    desk = Desk(readings, name="")
    card = desk.card()
    ends = card.series.ids[card.series.first], card.series.ids[card.series.last]
    readings.label(ends[ends[0] == card.id], False, who="B")
    with pytest.raises(HeldBackError, match="B labelled"):
        desk.answer(Answer(card.id, "anomaly", ends=ends))
    with pytest.raises(HeldBackError, match="B labelled"):
        desk.answer_each([Mark(card.id, "anomaly", seen=card.seen)], cover=True)

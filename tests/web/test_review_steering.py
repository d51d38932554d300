import re

import hilad
from hilad.review.desk import Desk
from hilad.review.steps import Answer


def slice_of(analyst, where):
    analyst.button("List").click()
    analyst.page.locator("#where").fill(where)
    analyst.press("Enter")


def test_the_queue_keeps_to_a_slice_until_it_is_let_go(analyst, payments, colleague):
    slice_of(analyst, "country = 'FR' and amount < 95")
    analyst.button("Review only these").click()
    analyst.sees("#slice", "Only rows where country = 'FR' and amount < 95")
    rows = [analyst.answer("nominal") for _ in range(3)]
    assert all(r["country"] == "FR" and r["amount"] < 95 for r in payments.take(rows).to_pylist())
    analyst.button("Review all rows").click()
    analyst.sees("#card h2", "Row 0")
    analyst.sees("#card header", "50% likely")


def test_a_slice_takes_one_verdict_after_its_count_is_shown(analyst, colleague):
    count = len(colleague.matching("country = 'ES'"))
    slice_of(analyst, "country = 'ES'")
    analyst.button("One verdict for all…").click()
    analyst.sees("#sheet", f"{count} unlabelled rows")
    colleague.label(colleague.matching("country = 'ES'").ids[-1], True)
    analyst.button(f"{count} rows as nominal").click()
    analyst.sees("#failure", f"now covers {count - 1} rows")
    analyst.press("Escape")
    analyst.button("One verdict for all…").click()
    analyst.sheet.get_by_label("Note").fill("known branch")
    analyst.button(f"{count - 1} rows as nominal").click()
    analyst.sees("#receipt", f"Saved: {count - 1} rows as nominal, where country = 'ES'")
    assert [(a.how, a.rows) for a in colleague.answers] == [("asked", 1), ("condition", count - 1)]
    assert colleague.labels[-1].note == "known branch"
    analyst.page.locator("#undo").click()
    analyst.sees("#receipt", "Undone")
    assert len(colleague.labels) == 1


def test_a_row_is_found_by_its_name_or_its_number(analyst):
    for typed, shown in (("P-0117", "Row 117"), ("42", "Row 42")):
        analyst.button("Find").click()
        analyst.type(typed)
        analyst.press("Enter")
        analyst.sees("#card h2", shown)
    analyst.button("Find").click()
    analyst.type("<b>nobody")
    analyst.press("Enter")
    analyst.sees("#sheet", "No row has “<b>nobody”")


def test_an_audit_comes_first_and_then_says_what_is_left(analyst, colleague):
    analyst.answer("anomaly")
    analyst.sees("#remaining", f"about {colleague.forecast():.0f}")
    assert "95%" not in analyst.page.locator("#panels").inner_text()
    analyst.button("Audit what is left…").click()
    analyst.sheet.get_by_label("Rows to draw").fill("3")
    analyst.button("Draw rows").click()
    analyst.sees("#card header", "Drawn at random")
    drawn = colleague.audit_queue
    assert [analyst.answer("nominal") for _ in range(3)] == drawn
    analyst.sees("#remaining", str(colleague.remaining()))
    analyst.sees("#card header", "likely")


def test_columns_are_changed_from_the_page(analyst, colleague):
    analyst.answer("anomaly")
    analyst.page.get_by_role("button", name=re.compile("^Columns")).click()
    analyst.sheet.get_by_label("Learn from country").uncheck()
    analyst.sheet.get_by_label("Kind of card").select_option("id")
    analyst.sheet.get_by_label("Rank by").select_option("amount")
    analyst.button("Apply changes").click()
    analyst.sees("#remaining", "27,000,000,000")
    assert [column.name for column in colleague.schema.learned] == ["at", "amount"]


def test_the_report_and_the_model_are_downloaded(analyst, session, payments, colleague):
    analyst.answer("anomaly")
    analyst.button("Export").click()
    assert "P-0000" in analyst.downloads("Report as HTML").path().read_text()
    model = hilad.Model.load(analyst.downloads("Model as File").path())
    assert (model.score(payments) == colleague.score(payments)).all()


def test_a_drawn_row_that_a_stream_let_go_is_listed_and_answered(payments, path):
    session = hilad.Session(payments, window=40, path=path)
    drawn, desk = session.audit(30), Desk(session, name="payments", where="country = 'DE'")
    assert set(drawn) - set(session.ids)
    for row in drawn:
        assert (desk.card().id, desk.card().drawn, desk.card().probability) == (row, True, None)
        desk.answer(Answer(row, "nominal"))
    assert desk.progress()["remaining"]["sampled"] == 30
    assert session.row(desk.card().id)["country"] == "DE"

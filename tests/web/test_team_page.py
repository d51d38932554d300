"""Two reviewers, each in a browser."""

import re

import pytest
from playwright.sync_api import expect

import hilad
from hilad.session.invitations import link


@pytest.fixture
def pair(session, colleague, opened):
    """A and B, at two servers on one file."""
    return opened(session, who="A"), opened(colleague, who="B")


@pytest.fixture
def third(path):
    with hilad.Session.open(path) as session:
        yield session


def said(session, row):
    return [(v.who, v.anomaly, v.note) for v in session.history(row)]


def deafen(analyst):
    """Its next answer comes before its next poll."""
    analyst.page.route("**/api/changes*", lambda route: route.fulfill(json={}))
    analyst.page.wait_for_event("request", lambda sent: "changes" in sent.url)


def go_to(analyst, row):
    analyst.press("f")
    analyst.type(f"{row}\n")
    expect(analyst.page.locator("#card h2")).to_have_text(f"Row {row}")


def test_two_pages_get_different_rows_and_a_closed_ones_return(pair, third, monkeypatch):
    a, b = pair
    assert (a.row(), b.row() > 2) == (0, True)
    a.sees("#team", "You answer as A. Also at work: B.")
    a.page.reload()
    assert a.row() == 0
    lists = []
    for analyst in pair:
        analyst.press("v")
        lines = analyst.page.locator("#list tbody tr")
        expect(lines).to_have_count(20)
        lists += [line.get_attribute("data-row") for line in lines.all()]
    assert len(set(lists)) == 40
    monkeypatch.setattr("hilad.web.routes.team.RELOAD_SECONDS", 0)
    a.page.close(run_before_unload=True)
    expect(b.page.locator("#team")).not_to_contain_text("Also at work")
    assert third.team.seat("C").next() == [0]


def test_an_answer_to_a_row_that_changed_is_held_back_and_both_notes_are_kept(pair, third):
    a, b = pair
    go_to(b, 0)
    b.sees("#standing", "also open for A")
    deafen(b)
    a.note.fill("rang the shop")
    a.answer("anomaly")
    b.note.fill("card is blocked")
    b.row()
    b.button("Anomaly").click()
    b.sees("#conflict", re.compile("held back.*Row 0 and 2 more: Anomaly by A.*rang the shop"))
    assert said(third, 0) == [("A", True, "rang the shop")]
    b.sees("#standing", "rang the shop")
    expect(b.note).to_have_value("card is blocked")
    b.sees("#scope", "Change the 2 rows answered with it too")
    b.answer("anomaly")
    expect(b.page.locator("#conflict")).to_be_hidden()
    both = [("A", True, "rang the shop"), ("B", True, "card is blocked")]
    assert [said(third, row) for row in range(3)] == [both] * 3
    a.visit(0)
    a.sees("#standing", re.compile("by B.*card is blocked.*by A.*rang the shop"))
    expect(a.note).to_have_value("rang the shop")


def test_anothers_note_is_shown_and_not_put_into_ones_own(session, colleague, opened):
    colleague.label(5, True, who="A", note="rang the shop")
    b = opened(session, who="B")
    b.visit(5)
    b.sees("#standing", "rang the shop")
    b.note.press_sequentially("me too")
    b.answer("anomaly")
    assert colleague.labels[0].all_notes == "me too\nA: rang the shop"


def test_what_a_card_covers_is_held_back_too_and_a_skip_is_no_failure(analyst, colleague, saved):
    deafen(analyst)
    colleague.label(2, False, who="B")
    analyst.row()
    analyst.button("Anomaly").click()
    analyst.sees("#conflict", "Row 2: Nominal by B")
    analyst.sees("#scope", "its 1 exact copy")
    colleague.label([0, 1], False, who="B")
    analyst.row()
    analyst.button("Skip").click()
    analyst.sees("#conflict", "Row 0 and 1 more: Nominal by B")
    expect(analyst.page.locator("#failure")).to_be_hidden()
    analyst.sees("#scope", "Change the 1 row answered with it too")
    analyst.answer("anomaly")
    assert saved() == {0: True, 1: True, 2: False}


def test_a_lists_marks_are_held_back_and_the_changed_row_loses_its_mark(analyst, colleague, saved):
    analyst.press("v")
    expect(lines := analyst.page.locator("#list tbody tr")).to_have_count(20)
    first, second = (int(lines.nth(at).get_attribute("data-row")) for at in (1, 2))
    for row in (first, second):
        analyst.button(f"Row {row}: nominal").click()
    colleague.label(first, True, who="B")
    analyst.press("Control+Enter")
    analyst.sees("#conflict", f"Row {first}: Anomaly by B")
    assert saved() == {first: True}
    analyst.settles()
    analyst.press("Control+Enter")
    analyst.sees("#receipt", "Saved: 1 row as nominal")
    assert saved() == {first: True, second: False}


def test_a_change_in_the_history_is_held_back_in_view(analyst, colleague):
    colleague.label(5, True, who="A")
    analyst.press("h")
    analyst.sees(".history", "Row 5")
    colleague.label(5, True, who="B", note="confirmed")
    analyst.button("Row 5: nominal").click()
    expect(analyst.sheet.locator("#conflict")).to_contain_text("confirmed")
    analyst.sees(".history", "confirmed")
    analyst.button("Row 5: nominal").click()
    analyst.sees("#receipt", "B had said anomaly")


def test_undo_and_redo_are_ones_own_also_in_two_tabs_and_after_a_restart(
    session, colleague, opened, saved
):
    one = opened(session)
    other = opened(one.server)
    first, second = one.answer("anomaly"), other.answer("nominal")
    one.press("u")
    one.sees("#receipt", f"Undone: row {first}")
    one.settles()
    one.press("u")
    one.sees("#receipt", "Nothing of yours")
    assert saved() == {second: False}
    with hilad.Session.open(session.path) as reopened:
        later = opened(reopened)
        later.button("Redo").click()
        later.sees("#receipt", f"Saved: row {first} and its 2 copies as anomaly")
        expect(later.button("Redo")).to_be_hidden()
        assert saved() == {second: False, 0: True, 1: True, 2: True}


def test_a_second_review_is_blind_and_its_disagreement_is_settled(session, colleague, opened):
    colleague.team.second_review = 1
    colleague.label(0, True, copies=True, who="A", note="first thoughts", tag="typo")
    b = opened(session, who="B")
    b.sees("#card header", re.compile("^Row 0P-0000Second review2 exact copies$"))
    b.press("h")
    b.sees("#sheet", "No rows.")
    b.press("Escape")
    expect(b.page.locator("#card .mark.anomaly, #latest .mark")).to_have_count(0)
    expect(b.page.locator("main")).not_to_contain_text(re.compile("first thoughts|typo"))
    b.answer("nominal")
    assert (colleague.team.agreement().only_first, said(colleague, 2)[-1][0]) == (1, "B")
    b.button("1 disagreement to settle").click()
    b.sees(".dispute", re.compile("Row 0 and 2 more rowsAnomaly.*first thoughts.*Nominal by B"))
    b.sheet.get_by_label("Why row 0").fill("we talked")
    b.button("Row 0: anomaly").click()
    b.sees("#sheet", "No reviewers disagree")
    assert said(colleague, 1)[-1] == ("B", True, "we talked")


def test_a_proxys_error_is_no_refusal_so_the_page_tries_again(analyst, saved):
    gateway = {"status": 502, "json": {"message": "no upstream"}}
    analyst.page.route("**/api/verdicts", lambda r: (r.fetch(), r.fulfill(**gateway)), times=1)
    analyst.answer("anomaly")
    assert sorted(saved()) == [0, 1, 2]


def test_a_personal_link_signs_keeps_its_token_out_of_urls_and_ends(session, colleague, opened):
    token, page = colleague.team.invitations.issue("night shift"), (analyst := opened(session)).page
    sent = []
    page.on("request", lambda request: sent.append(request))
    page.goto(link(analyst.server.origin, token))
    analyst.sees("#team", "You answer as night shift")
    page.reload()
    row = analyst.answer("nominal")
    assert (said(colleague, row)[0][0], page.url) == (
        "night shift",
        f"{analyst.server.origin}/join",
    )
    seen = [text for each in sent for text in (each.url, each.headers.get("referer", ""))]
    assert token not in "".join(text.partition("#")[0] for text in seen)
    colleague.team.invitations.revoke("night shift")
    analyst.sees("#offline", re.compile("no longer opens.*Ask whoever runs"))

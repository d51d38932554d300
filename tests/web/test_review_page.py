"""The card and its verdicts, in a browser."""

import re
import threading

import numpy as np
import pyarrow as pa
from playwright.sync_api import expect

import hilad
from hilad.review.desk import Desk


def remarks(session):
    return {v.id: (v.anomaly, v.note, v.tag) for v in session.labels}


def test_a_review_by_keyboard_alone(analyst, colleague, saved):
    page = analyst.page
    expect(page.locator(".reason").first).to_contain_text("amount")
    expect(page.locator(".reason").first.get_by_role("img")).to_be_visible()
    analyst.sees(".timeline [aria-current]", "This row")
    for key, text in (("m", "a sun, a nun"), ("t", "unusual")):  # full of keys that answer
        analyst.type(key + text)
        analyst.press("Enter")
    assert saved() == {}
    analyst.answer("a")
    assert remarks(colleague) == dict.fromkeys(range(3), (True, "a sun, a nun", "unusual"))
    expect(analyst.note).to_have_value("")
    nominal, skipped = analyst.answer("n"), analyst.answer("s")
    assert (saved()[nominal], colleague.skipped) == (False, [skipped])
    expect(page.get_by_role("img", name="3 anomalies after 2 answers")).to_be_visible()
    analyst.sees("#progress .rate", "50%")

    for row in (skipped, nominal, 0):
        analyst.press("u")
        analyst.sees("#receipt", re.compile(rf"Undone: row {row}\b"))
    assert (analyst.row(), saved(), colleague.skipped) == (0, {}, [])
    expect(analyst.note).to_have_value("a sun, a nun")
    analyst.press("c")
    analyst.answer("n")
    assert saved() == {0: False}


def test_words_typed_outside_the_note_go_into_it_and_do_nothing_else(analyst, colleague):
    analyst.type("copies of one")
    expect(analyst.page.locator("#others")).to_be_checked()
    analyst.answer("anomaly")
    version = colleague.version
    for words in ("unusual", "amount too high", "no", "sum", "can be", "wrong"):
        analyst.row()
        analyst.type(words)
        expect(analyst.note).to_have_value(words)
        analyst.note.fill("")
        analyst.press("Enter")
    analyst.settles()
    assert colleague.version == version


def test_space_and_a_double_click_repeat_no_button(analyst, saved):
    rows = [analyst.answer("nominal") for _ in range(3)]
    analyst.row()
    analyst.press("Space")
    analyst.page.locator("#undo").click()
    analyst.sees("#receipt", f"Undone: row {rows[2]}")
    analyst.page.mouse.down(click_count=2)  # the second click, after the first has been carried out
    analyst.page.mouse.up(click_count=2)
    analyst.row()
    analyst.press("Space")
    analyst.settles()
    assert sorted(saved()) == sorted({0, 1, 2, rows[1]})


def test_a_held_key_or_a_double_press_answers_one_row(analyst, saved):
    page = analyst.page
    analyst.row()
    page.keyboard.down("a")
    analyst.sees("#receipt", "Saved")
    second = analyst.row()
    page.keyboard.down("a")  # a repeat, as the key is still down
    page.keyboard.up("a")
    analyst.press("Control+a")
    # A further press comes the moment that the next card is drawn.
    page.evaluate("""new MutationObserver((_, observer) => {
        observer.disconnect();
        const press = () => new KeyboardEvent("keydown", {key: "n", bubbles: true});
        setTimeout(() => document.body.dispatchEvent(press()));
    }).observe(document.querySelector("#card"), {childList: true})""")
    analyst.type("nn")
    analyst.sees("#receipt", f"Saved: row {second} as nominal")
    analyst.sees("#receipt", "came too soon")
    assert saved() == {0: True, 1: True, 2: True, second: False}


def test_keys_work_on_a_cyrillic_layout(analyst, saved):
    analyst.row()
    analyst.page.locator("#card").dispatch_event("keydown", {"key": "ф", "code": "KeyA"})
    analyst.sees("#receipt", "Saved: row 0")
    assert saved()[0] is True


def test_a_changed_verdict_keeps_the_tag_on_show_and_is_offered_to_its_group(
    session, colleague, opened
):
    colleague.label([0, 1, 2], True, tag="typo")
    analyst = opened(session)
    analyst.visit(0)
    expect(analyst.tag).to_have_value("typo")
    analyst.sees("#scope", "Change the 2 rows answered with it too")
    analyst.answer("nominal")
    assert remarks(colleague) == dict.fromkeys(range(3), (False, None, "typo"))
    expect(analyst.page.locator(".chips")).to_have_count(0)  # it is no kind of anomaly now

    analyst.visit(0)
    analyst.tag.fill("test")
    analyst.page.locator("#others").uncheck()
    analyst.answer("anomaly")
    analyst.press("h")
    analyst.sees(".history tr:has-text('Row 0')", "Before: Nominal (typo)")
    analyst.sheet.get_by_role("row").filter(has_text="with 1 more row").get_by_role(
        "button", name="anomaly"
    ).click()
    analyst.sees("#receipt", "and the 1 row answered with it")
    assert [(v.anomaly, v.tag) for v in colleague.labels] == [(True, "test"), *[(True, "typo")] * 2]


def test_no_note_is_lost_in_silence(analyst, colleague):
    page = analyst.page
    analyst.note.fill("first thought")
    analyst.answer("anomaly")
    analyst.note.fill("ask Ana")
    skipped = analyst.answer("skip")
    analyst.sees("#unsaved", re.compile(rf"Not saved:Row {skipped}ask Ana"))

    analyst.note.fill("half a thought")
    queued = analyst.row()
    page.locator(".rule").click()
    page.locator("#list").get_by_role("button", name="Row 1", exact=True).click()
    analyst.sees("#unsaved", "half a thought")
    analyst.note.fill("second thought")
    analyst.sees("#unsaved", "Your change to this row is not saved")

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.reload()
    assert (analyst.row(), asked) == (queued, ["beforeunload"])
    expect(analyst.note).to_have_value("half a thought")
    analyst.button(f"Discard the note on row {skipped}").click()
    page.locator("#unsaved").get_by_role("button", name="Row 1", exact=True).click()
    expect(analyst.note).to_have_value("second thought")
    analyst.row()
    analyst.button("Save it as anomaly").click()
    expect(page.locator("#unsaved")).to_be_hidden()
    assert remarks(colleague)[1] == (True, "second thought", None)


def test_a_save_on_a_full_disk_fails_in_view_and_loses_nothing(analyst, colleague, disk_is_full):
    page, note = analyst.page, "garder ✓✓✓✓ " * 800
    page.set_viewport_size({"width": 390, "height": 600})
    analyst.note.fill(note)
    page.locator(".tally").scroll_into_view_if_needed()
    with disk_is_full():
        analyst.row()
        page.locator("#card").dispatch_event("keydown", {"key": "a"})
        analyst.sees("#failure", re.compile("Row 0 was not saved: .*disk is full.*free space"))
    expect(page.locator("#failure")).to_be_in_viewport(ratio=1)
    assert (analyst.row(), colleague.labels) == (0, [])
    analyst.answer("anomaly")
    expect(page.locator("#failure")).to_be_hidden()
    assert colleague.labels[0].note == note.strip()


def test_a_lost_reply_is_asked_for_again_and_counts_once(analyst, saved):
    first = analyst.answer("anomaly")
    for path, button, receipt in (("verdicts", "nominal", "Saved"), ("undo", "undo", "Undone")):
        analyst.page.route(f"**/api/{path}", lambda r: (r.fetch(), r.abort()))
        analyst.page.locator(f"#{button}").click()
        analyst.sees("#offline", "is not confirmed")
        analyst.page.unroute_all(behavior="wait")
        analyst.sees("#receipt", re.compile(rf"{receipt}: row (?!{first}\b)"))
        expect(analyst.page.locator("#alerts")).to_have_text("")
    assert sorted(saved()) == [0, 1, 2]


def test_a_silent_server_is_told_of_with_the_command_that_resumes(analyst, path, monkeypatch):
    resumed, answer = threading.Event(), Desk.answer
    monkeypatch.setattr(Desk, "answer", lambda *given: resumed.wait(60) and answer(*given))
    try:
        analyst.page.locator("#anomaly").click()
        analyst.sees("#offline", re.compile("suspended.*Saving row 0 is not confirmed"))
        analyst.sees("#receipt", "Not confirmed")
    finally:
        resumed.set()
    analyst.sees("#receipt", "Saved: row 0")
    analyst.page.route("**/api/**", lambda route: route.abort())
    analyst.returns()
    analyst.sees("#offline", f"run hilad review {path} and")


def test_a_review_without_a_file_says_that_nothing_is_kept(payments, opened):
    analyst = opened(hilad.Session(payments))
    analyst.answer("anomaly")
    analyst.sees("#unkept", "Nothing is kept")
    expect(analyst.page.locator("body")).not_to_contain_text("Saved")


def test_others_work_shows_without_moving_the_card(analyst, colleague, saved):
    colleague.label([0, 1, 2], False, who="night shift")
    analyst.sees("#standing", "night shift")
    analyst.sees(".tally", "in 3 labels")
    assert analyst.row() == 0
    analyst.press("u")
    analyst.sees("#receipt", "Nothing of yours")
    analyst.answer("anomaly")
    assert saved() == dict.fromkeys(range(3), True)


def test_a_skipped_copy_stays_skipped_and_is_not_unreviewed(session, colleague, opened, saved):
    colleague.skip(2)
    analyst = opened(session)
    analyst.sees("#scope", "its 1 exact copy")
    analyst.answer("anomaly")
    assert (saved(), colleague.skipped) == ({0: True, 1: True}, [2])
    analyst.sees(".rule", re.compile("2 anomalies.*0 unreviewed1 skipped"))
    analyst.page.locator(".rule").click()
    expect(analyst.page.locator("#list [data-row='2'] [title=skipped]")).to_be_visible()


def test_one_column_to_the_last_row_and_back_from_a_row(opened):
    analyst = opened(hilad.Session(np.array([1.0, np.inf])))
    first, skipped = analyst.answer("anomaly"), analyst.answer("skip")
    analyst.sees("#card", "No rows left")
    expect(analyst.page.locator("#anomaly")).to_be_disabled()
    analyst.visit(first)
    analyst.button("Back to the queue").click()
    analyst.button("See 1 skipped").click()
    analyst.button(f"Row {skipped}: nominal").click()
    analyst.sees("#card", "1 anomaly in 2 labels")


def test_a_reason_opens_the_rows_that_it_was_counted_from(analyst, session):
    analyst.page.locator(".reason").first.click()
    analyst.sees(".pager", f"of {session.explain(0).reasons[0].count}")
    expect(analyst.sheet.locator("tbody tr").first).to_contain_text("9000000000")


def labelled(session):
    return sorted(verdict.id for verdict in session.labels)


def test_one_verdict_covers_an_episode_whose_ends_move_by_keyboard(readings, opened):
    analyst = opened(readings)
    analyst.sees(".series h3", "web")
    analyst.sees(".extent", "20 readings")
    analyst.press("o")
    analyst.sees(".extent", "1 reading:")
    analyst.type("o[[[]..")
    analyst.page.get_by_role("slider", name="End of the episode").press("Shift+ArrowRight")
    analyst.answer("a")
    assert labelled(readings) == list(range(1796, 1864, 2))
    analyst.sees("#latest li", "34 rows")
    analyst.press("u")
    analyst.sees(".extent", "34 readings")
    assert labelled(readings) == []


def test_the_mouse_moves_an_end_but_not_past_the_row_or_another_verdict(readings, opened):
    readings.label(1900, False)
    analyst = opened(readings)
    page = analyst.page
    row, frame = analyst.row(), page.locator(".frame").bounding_box()
    for name in ("Start", "End"):
        page.get_by_role("slider", name=name).hover()
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"], frame["y"] + 20, steps=3)
        page.mouse.up()
    page.mouse.move(frame["x"], frame["y"] + 20)
    analyst.answer("anomaly")
    assert [v.id for v in readings.labels if v.anomaly] == list(range(row, 1900, 2))


def test_telling_words_are_marked_as_text(messages, opened):
    analyst = opened(messages)
    assert analyst.row() == 7
    assert {"jackpot", "winner"} <= set(analyst.page.locator(".comparison mark").all_inner_texts())
    assert analyst.page.locator("td.own").text_content() == messages.row(7)["message"]


def test_an_entitys_long_ids_stay_apart_and_its_rows_follow_the_sessions_time(opened):
    rng, rows = np.random.default_rng(0), 400
    cards = [None if row == 5 else 6011000000000000001 + row % 100 for row in range(rows)]
    days, amounts = rng.integers(0, 300, rows), rng.normal(50, 5, rows)
    amounts[7] = 1e6
    columns = {
        "born": np.datetime64("1960-01-01") + np.tile(rng.integers(9000, size=100), 4),
        "date": np.datetime64("2024-01-01") + days * np.timedelta64(1, "D"),
        "time": [f"{hour:02}:15:00" for hour in rng.integers(0, 24, rows)],
    }
    session = hilad.Session(pa.table(columns | {"number": cards, "amount": amounts}))
    analyst = opened(session, entity="number")
    analyst.sees(".timeline h3", "6011000000000000008")
    lines = analyst.page.locator(".timeline tbody tr").all()
    in_time = sorted([7, 107, 207, 307], key=days.__getitem__)
    assert [int(line.get_attribute("data-row")) for line in lines] == in_time != sorted(in_time)

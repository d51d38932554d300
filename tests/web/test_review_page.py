import csv
import re

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import expect

import hilad

expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>"


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")


@pytest.fixture
def opened(context, served):
    """Opens a session's page. No test may leave a script error or a request to elsewhere."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))

    def open_page(session, **options):
        server = served(session, **options)
        page.on("request", lambda sent: server.origin in sent.url or faults.append(sent.url))
        page.goto(server.url)
        expect(page.locator("#card h2")).to_be_visible()
        return page

    yield open_page
    page.close()
    assert faults == []


@pytest.fixture
def page(session, opened):
    return opened(session, entity="card")


def shown(page):
    """The row on the card, once it can be answered."""
    expect(page.locator("#anomaly")).to_be_enabled()
    return int(page.locator("#card h2").inner_text().removeprefix("Row "))


def answer(page, key):
    row = shown(page)
    page.keyboard.press(key)
    expect(page.locator("#receipt")).to_contain_text(re.compile(rf"Saved: row {row}\b"))
    return row


def test_a_review_by_keyboard_alone(page, colleague, saved):
    expect(page.locator(".reason").first).to_contain_text("amount")
    expect(page.locator(".reason").first.get_by_role("img")).to_be_visible()
    expect(page.locator(".timeline [aria-current]")).to_contain_text("This row")
    for key, text in (("m", "a sun, a nun"), ("t", "unusual")):  # full of keys that answer
        shown(page)
        page.keyboard.press(key)
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    assert saved() == {}
    answer(page, "a")
    assert {(v.id, v.note, v.tag) for v in colleague.labels} == {
        (row, "a sun, a nun", "unusual") for row in range(3)
    }
    expect(page.get_by_label("Note", exact=True)).to_have_value("")
    nominal, skipped = answer(page, "n"), answer(page, "s")
    assert (saved()[nominal], colleague.skipped) == (False, [skipped])
    expect(page.get_by_role("img", name="3 anomalies after 2 answers")).to_be_visible()
    expect(page.locator(".rate")).to_contain_text("50%")

    for row in (skipped, nominal, 0):
        page.keyboard.press("u")
        expect(page.locator("#receipt")).to_contain_text(re.compile(rf"Undone: row {row}\b"))
    assert (shown(page), saved(), colleague.skipped) == (0, {}, [])
    expect(page.get_by_label("Note", exact=True)).to_have_value("a sun, a nun")
    page.keyboard.press("c")
    answer(page, "n")
    assert saved() == {0: False}


def test_a_held_key_or_a_double_press_answers_one_row(page, saved):
    shown(page)
    page.keyboard.down("a")
    expect(page.locator("#receipt")).to_contain_text("Saved")
    second = shown(page)
    page.keyboard.down("a")  # a repeat, as the key is still down
    page.keyboard.up("a")
    page.keyboard.press("Control+a")
    # The second press comes the moment that the next card is drawn.
    page.evaluate("""new MutationObserver((_, observer) => {
        observer.disconnect();
        const press = () => new KeyboardEvent("keydown", {key: "n", bubbles: true});
        setTimeout(() => document.body.dispatchEvent(press()));
    }).observe(document.querySelector("#card"), {childList: true})""")
    page.keyboard.press("n")
    expect(page.locator("#receipt")).to_contain_text(f"Saved: row {second} as nominal")
    expect(page.locator("#receipt")).to_contain_text("came too soon")
    shown(page)
    assert saved() == {0: True, 1: True, 2: True, second: False}


def test_a_failed_save_is_unmistakable_and_loses_nothing(page, colleague, writes_fail):
    page.get_by_label("Note", exact=True).fill("keep me")
    with writes_fail():
        page.locator("#anomaly").click()
        expect(page.locator("#failure")).to_contain_text("Row 0 was not saved")
    assert (shown(page), colleague.labels) == (0, [])

    page.route("**/api/verdicts", lambda route: (route.fetch(), route.abort()), times=1)
    page.locator("#anomaly").click()  # it is saved, but the reply is lost
    expect(page.locator("#failure")).to_contain_text("may not have been saved")
    version = colleague.version
    answer(page, "a")
    expect(page.locator("#failure")).to_be_hidden()
    assert (colleague.labels[0].note, colleague.version) == ("keep me", version)


def test_others_work_shows_without_moving_the_card(page, colleague, saved):
    colleague.label([0, 1, 2], False, who="night shift")
    expect(page.locator("#standing")).to_contain_text("night shift")
    expect(page.locator(".tally")).to_contain_text("in 3 labels")
    assert shown(page) == 0
    page.keyboard.press("u")
    expect(page.locator("#receipt")).to_contain_text("Nothing of yours")
    assert len(saved()) == 3


def test_history_rules_columns_and_export(page, colleague, saved):
    answer(page, "a")
    row = answer(page, "a")
    queued = shown(page)
    page.keyboard.press("h")
    page.keyboard.press("n")  # the card is covered, so this must not answer it
    amend = page.get_by_role("button", name=f"Row {row}: nominal")
    amend.press("Enter")
    expect(amend).to_have_attribute("aria-pressed", "true")
    expect(amend).to_be_focused()
    assert saved() == {0: True, 1: True, 2: True, row: False}
    page.keyboard.press("Escape")

    expect(page.locator(".rule")).to_contain_text("3 anomalies")
    page.keyboard.press("r")
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Row 1", exact=True).press("Enter")
    expect(page.locator("#standing")).to_contain_text("Anomaly")
    page.keyboard.press("Escape")
    expect(page.locator("#card h2")).to_have_text(f"Row {queued}")

    page.keyboard.press("l")
    expect(page.get_by_role("dialog").get_by_role("row", name="payment_id")).to_contain_text(
        "shown only"
    )
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    with page.expect_download() as download:
        page.get_by_role("button", name="Labelled rows as CSV").press("Enter")
    assert download.value.suggested_filename == "payments-labelled.csv"
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == 4


def test_a_stream_waits_for_rows_and_tells_of_drift(opened, path):
    rng = np.random.default_rng(0)
    page = opened(hilad.Session(window=256, path=path))
    expect(page.locator("#card")).to_contain_text("Waiting for rows")
    with hilad.Session.open(path) as feeder:
        feeder.add(rng.normal(size=(256, 3)))
        row = shown(page)
        feeder.add(rng.normal([0, 8, 0], size=(256, 3)))
    expect(page.locator("#drift")).to_contain_text("x1 median rose")
    assert answer(page, "a") == row


def test_one_column_to_the_last_row(opened):
    page = opened(hilad.Session(np.array([1.0, np.inf])))
    answer(page, "a")
    skipped = answer(page, "s")
    expect(page.locator("#card")).to_contain_text("No rows left")
    expect(page.locator("#anomaly")).to_be_disabled()
    page.get_by_role("button", name="See 1 skipped").click()
    page.get_by_role("button", name=f"Row {skipped}: nominal").click()
    expect(page.locator("#card")).to_contain_text("1 anomaly in 2 labels")


def test_500_columns_of_hostile_text_stay_text_and_fit_any_screen(opened):
    numbers = np.random.default_rng(0).normal(size=(498, 40))
    columns = {f"sensor {index}": values for index, values in enumerate(numbers)}
    columns |= {MARKUP: [MARKUP, "b"] * 20, "story": [f"{'w' * 5000} {n} a b c" for n in range(40)]}
    session = hilad.Session(pa.table(columns), method="unsupervised")
    session.label([0, 2], True, note=MARKUP, tag=MARKUP, who=MARKUP)
    page = opened(session, entity=MARKUP)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#nominal")).to_be_in_viewport(ratio=1)
    page.keyboard.press("/")
    page.keyboard.type("<img")
    expect(page.locator(".comparison tbody tr:visible th")).to_have_text([MARKUP])
    page.keyboard.press("Enter")
    page.keyboard.press("h")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    assert page.locator("body :is(img, script)").count() == 1  # the logo


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_colours_meet_wcag_contrast(page, scheme):
    page.emulate_media(color_scheme=scheme)

    def luminance(name):
        shade = page.evaluate(
            """name => {
                document.head.style.color = `var(--${name})`;
                return getComputedStyle(document.head).color.match(/\\d+/g).map(Number);
            }""",
            name,
        )
        channels = np.array(shade) / 255
        linear = np.where(
            channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4
        )
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    assert (luminance("page") > 0.5) == (scheme == "light")
    grounds = [luminance(name) for name in ("page", "surface", "raised", "on-colour")]
    for text in map(luminance, ("ink", "quiet", "anomaly", "nominal", "caution")):
        assert all(max(text / ground, ground / text) >= 4.5 for ground in grounds)


def labelled(session):
    return sorted(verdict.id for verdict in session.labels)


def test_one_verdict_covers_an_episode_whose_ends_move_by_keyboard(readings, opened):
    page = opened(readings)
    expect(page.locator(".series h3")).to_contain_text("web")
    expect(page.locator(".extent")).to_contain_text("20 readings")
    page.keyboard.press("o")
    expect(page.locator(".extent")).to_contain_text("1 reading:")
    page.keyboard.type("o[[[]..")
    page.get_by_role("slider", name="End of the episode").press("Shift+ArrowRight")
    answer(page, "a")
    assert labelled(readings) == list(range(1796, 1864, 2))
    expect(page.locator("#latest li")).to_have_text(re.compile("34 readings"))
    page.keyboard.press("u")
    expect(page.locator(".extent")).to_contain_text("34 readings")
    assert labelled(readings) == []


def test_the_mouse_moves_an_end_but_not_past_the_row_or_another_verdict(readings, opened):
    readings.label(1900, False)
    page = opened(readings)
    row, frame = shown(page), page.locator(".frame").bounding_box()
    for name in ("Start", "End"):
        page.get_by_role("slider", name=name).hover()
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"], frame["y"] + 20, steps=3)
        page.mouse.up()
    page.mouse.move(frame["x"], frame["y"] + 20)
    answer(page, "a")
    assert [v.id for v in readings.labels if v.anomaly] == list(range(row, 1900, 2))


def test_telling_words_are_marked_as_text(messages, opened):
    page = opened(messages)
    assert shown(page) == 7
    assert {"jackpot", "winner"} <= set(page.locator(".comparison mark").all_inner_texts())
    assert page.locator("td.own").text_content() == messages.row(7)["message"]

"""Whether the page can be read: on any screen, in either theme, and in Firefox."""

import subprocess

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import expect

import hilad

MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>"
CUT_OFF = """elements => elements
    .filter((e) => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1)
    .map((e) => e.textContent)"""


def test_500_columns_of_hostile_text_stay_text_and_fit_any_screen(opened):
    numbers = np.random.default_rng(0).normal(size=(498, 40))
    columns = {f"sensor {index}": values for index, values in enumerate(numbers)}
    columns |= {MARKUP: [MARKUP, "b"] * 20, "story": [f"{'w' * 5000} {n} a b c" for n in range(40)]}
    session = hilad.Session(pa.table(columns), method="unsupervised")
    session.label([0, 2], True, note=MARKUP, tag=MARKUP, who=MARKUP)
    analyst = opened(session, entity=MARKUP)
    page, names = analyst.page, analyst.page.locator(".comparison tbody tr:visible th")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#nominal")).to_be_in_viewport(ratio=1)
    analyst.type("/<img")
    expect(names).to_have_text([MARKUP])
    analyst.type(" and no such name")
    analyst.sees(".comparison", "No column has that")
    analyst.answer("nominal")
    expect(names).to_have_count(500)
    analyst.press("h")
    analyst.sees("#sheet", MARKUP)
    assert page.locator("body :is(img, script)").count() == 1  # the logo


def test_long_names_small_numbers_and_notes_can_be_read(opened):
    numbers = np.random.default_rng(0).normal(0.00012, 0.000013, (5, 300))
    numbers[:, 7] *= 2.2
    names = [f"{'mean_amount_of_the_last_thirty_days_' * 2}sensor_{n}" for n in range(5)]
    session = hilad.Session(dict(zip(names, numbers, strict=True)))
    session.label(3, True, tag="paid twice", note="The same invoice was paid twice within an hour.")
    session.label(7, True)
    analyst = opened(session)
    page = analyst.page
    analyst.visit(7)
    assert sorted(page.locator(".reason .column").all_text_contents()) == names
    for width in (1280, 800, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".reason :is(.wrapped, .ticks > *)").evaluate_all(CUT_OFF) == []
    analyst.press("h")
    for width in (390, 790):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".history .remarks").last.bounding_box()["width"] > 0.7 * width


def test_the_theme_outlives_a_launch(analyst, opened, colleague):
    analyst.button("Switch between light and dark").click()
    expect(opened(colleague).page.locator("html")).to_have_css("color-scheme", "dark")


def test_axe_finds_nothing_on_the_main_path(axe_source, session, colleague, readings, opened):
    def check(scheme="light", width=1280):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("'axe' in window") or page.evaluate(axe_source)
        found = page.evaluate("""async () => (await axe.run({resultTypes: ["violations"]}))
            .violations.map(({id, nodes}) => [id, nodes[0].html, nodes[0].failureSummary])""")
        assert found == []

    session.label(range(3), True, tag="typo", note="typed twice")
    analyst = opened(session, entity="card")
    page = analyst.page
    analyst.note.fill("left behind")
    analyst.visit(0)
    analyst.sees(".rule", "3 anomalies")
    page.route("**/api/changes*", lambda route: route.fulfill(json={}))
    page.wait_for_event("request", lambda sent: "changes" in sent.url)
    colleague.label(0, False, who="night shift", note="a test payment")
    analyst.row()
    analyst.button("Anomaly").click()
    analyst.sees("#conflict", "night shift")
    analyst.row()
    check()
    check("dark", 390)
    sheets = {"History": ".history", "Export": ".offer", "1 disagreement to settle": ".dispute"}
    for button, ready in sheets.items():
        analyst.button(button).click()
        expect(page.locator(ready).first).to_be_visible()
        check()
        analyst.press("Escape")
    page.locator(".rule").click()
    analyst.button("Row 1: nominal").click()
    check()
    check("dark", 390)
    page.on("dialog", lambda dialog: dialog.accept())
    opened(readings).row()
    check()


@pytest.fixture
def firefox(program, tmp_path):
    from marionette_driver import Wait
    from marionette_driver.marionette import Marionette

    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text(
        'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'
    )
    command = [program("firefox-esr", "firefox"), "--headless", "--marionette", "--no-remote"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--profile", profile], **quiet) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = Wait(None, 90).until(lambda _: told.exists() and told.read_text())
            driver = Marionette("127.0.0.1", port=int(port))
            driver.start_session()
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def test_the_main_path_in_firefox(firefox, served, session, colleague, saved):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def sees(selector, text=""):
        script = "return document.querySelector(arguments[0])?.textContent.includes(arguments[1])"
        Wait(firefox, 60).until(
            lambda _: firefox.execute_script(script, [selector, text]), None, text
        )

    def keys(text):
        firefox.actions.sequence("key", "keyboard").send_keys(text).perform()

    def click(selector):
        sees(selector)
        firefox.find_element("css selector", selector).click()

    ready = "#anomaly[aria-disabled=false]"
    firefox.navigate(served(session, entity="card").url)
    sees(ready)
    sees(".timeline", "This row")
    keys(f"unusual{Keys.ENTER}a")
    sees("#receipt", "Saved: row 0 and its 2 copies")
    click("#nominal[aria-disabled=false]")
    sees("#receipt", "as nominal")
    keys("u")
    sees("#receipt", "Undone")
    assert [(v.id, v.note) for v in colleague.labels] == [(row, "unusual") for row in range(3)]

    keys("h")
    click(".history .badge.nominal")
    sees(".history .before")
    keys(Keys.ESCAPE)
    click("#views [value=list]")
    sees("#list table")
    rows = colleague.next(2)
    keys("an")
    click("#save-marks")
    sees("#receipt", "1 row as anomaly and 1 row as nominal")
    assert saved() == dict.fromkeys([0, 1, 2, rows[1]], False) | {rows[0]: True}

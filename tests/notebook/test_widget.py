"""The widget's script and the page in Chromium. A few lines stand in for Jupyter's messaging."""

import base64
import json
import queue
import re
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

import hilad
from tests.web.conftest import QUIET, lacking

HOST = """async ([source, count]) => {
    const { render } = (await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })))).default;
    const events = new EventTarget();
    window.tell = (name, ...detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
    window.keys = [];
    document.addEventListener("keydown", (event) => keys.push(event.key), true);
    for (let at = 0; at < count; at++) {
        const on = (name, run) => events.addEventListener(`${at} ${name}`, (event) => run(...event.detail));
        const model = { on, off() {}, get: () => 400, send: (message) => toKernel(at, message) };
        render({ model, el: document.body.appendChild(document.createElement("div")) });
    }
    for (;;) {
        for (const [at, message, buffers] of await fromKernel()) {
            tell(`${at} msg:custom`, message, buffers.map((text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0))));
        }
        await new Promise((go) => setTimeout(go, 30));
    }
}"""  # noqa: E501


@pytest.fixture
def session(needs, payments):
    needs("anywidget")
    return hilad.Session(payments(200))


def wired(review, put):
    review.send = lambda message, buffers=(): put((message, buffers))
    return lambda message: review._handle_custom_msg(message, [])


@pytest.fixture
def notebook():
    """Shows reviews on one page, which may have no script error and make no request."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or lacking("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page, faults, sent = browser.new_page(viewport={"width": 1100, "height": 950}), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith("blob:") or faults.append(r.url))

        def drained():
            some = [sent.pop(0) for _ in range(len(sent))]
            return [[at, m, [base64.b64encode(b).decode() for b in bs]] for at, m, bs in some]

        def show(*reviews):
            ends = [
                wired(r, lambda m, at=at: sent.append((at, *m))) for at, r in enumerate(reviews)
            ]
            page.expose_function("toKernel", lambda at, message: ends[at](message))
            page.expose_function("fromKernel", drained)
            page.evaluate(f"given => void ({HOST})(given)", [reviews[0]._esm, len(reviews)])
            return [page.frame_locator("iframe").nth(at) for at in range(len(reviews))]

        yield SimpleNamespace(page=page, show=show)
        assert faults == []


def test_two_cards_take_their_own_keys_and_follow_the_notebook(session, notebook):
    page, reviews = notebook.page, (session.review(), session.review(where="amount < 90", who="b"))
    first, second = notebook.show(*reviews)
    for card, key in ((first, "a"), (second, "n")):
        card.locator("#card h2").click()
        expect(card.locator("#anomaly")).to_be_enabled()
        page.keyboard.press(key)
        expect(card.locator("#receipt")).to_contain_text("Noted")
    assert page.evaluate("keys") == []

    with reviews[0].paused():
        expect(page.get_by_role("status").first).to_contain_text("A cell is running")
        vast, small = session.labels
        assert (vast.id, vast.anomaly, small.anomaly, small.who) == (7, True, False, "b")
        assert session.row(small.id)["amount"] < 90
        session.label(199, True)
    expect(first.locator("#latest")).to_contain_text("Row 199")

    first.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        first.get_by_role("button", name="Anomalies as CSV").click()
    assert re.findall(r"P-\d+", download.value.path().read_text()) == ["P-0007", "P-0199"]

    expect(first.locator("html")).to_have_attribute("data-theme", "light")
    page.evaluate("document.body.style.color = 'white'")
    expect(first.locator("html")).to_have_attribute("data-theme", "dark")
    page.evaluate("tell('0 comm_live_update')")
    expect(page.get_by_role("status").first).to_contain_text("Run the cell again")


def asked(review, url):
    replies = queue.Queue()
    send = wired(review, replies.put)
    send({"call": "1", "url": url, "method": "GET", "headers": [], "body": ""})
    message, [body] = replies.get(timeout=120)
    return message["status"], json.loads(body)["error"]


def test_a_download_that_is_too_large_says_what_to_do(session, monkeypatch):
    monkeypatch.setattr("hilad.notebook.bridge.LARGEST_REPLY", 1000)
    status, error = asked(session.review(), "/api/export/all.csv")
    assert (status, "export_rows(session" in error) == (413, True)


def test_a_failure_goes_to_the_log_and_not_to_a_cell(session, monkeypatch, caplog, capsys):
    review = session.review()
    monkeypatch.setattr("hilad.review.desk.Desk.progress", lambda _: 1 / 0)
    assert asked(review, "/api/review") == (500, "hilad failed; Jupyter's log shows why")
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in "".join(capsys.readouterr())


@pytest.mark.parametrize("option", [{"where": "no_such > 1"}, {"height": 0}, {"who": " "}])
def test_a_bad_option_is_refused_in_the_cell(session, option):
    with pytest.raises(hilad.HiladError):
        session.review(**option)

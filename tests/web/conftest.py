import os
import re
import shutil
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import expect

import hilad
from hilad.web import ReviewServer

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture
def payments():
    """Rows 0, 1 and 2 are exact copies and come first. Time runs against the order of rows."""
    rng, rows = np.random.default_rng(0), 240
    columns = {
        "payment_id": [f"P-{row:04}" for row in range(rows)],
        "card": [f"card {row % 8}" for row in range(rows)],
        "at": np.datetime64("2025-01-01T00:00:00") - np.arange(rows) * np.timedelta64(1, "h"),
        "amount": rng.normal(100, 10, rows).round(2),
        "country": rng.choice(["DE", "FR", "ES"], rows),
    }
    columns["amount"][:3] = 9e9
    for name in ("card", "at", "country"):
        columns[name][1] = columns[name][2] = columns[name][0]
    return pa.table(columns)


@pytest.fixture
def readings():
    """A session of two hosts, with their rows in turn. Rows 1800, 1802, ... 1838 are an outage."""
    load = np.random.default_rng(0).normal(50, 1, 3000)
    load[1800:1840:2] -= 14
    at = np.datetime64("2025-01-01T00:00:00") + np.arange(3000) // 2 * np.timedelta64(5, "m")
    return hilad.Session(pa.table({"at": at, "host": ["web", "db"] * 1500, "load": load}))


@pytest.fixture
def messages():
    """A session whose row 7 has rare words, among markup, terminal codes and an emoji."""
    words = ["see", "you", "at", "home", "later", "call", "me", "when", "the", "bus", "comes"]
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(words, 9)) for _ in range(300)]
    texts[7] = "see 🎉 you <b> \x1b[2J jackpot at home winner"
    return hilad.Session(pa.table({"message": texts}))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "payments.hilad"


@pytest.fixture
def session(payments, path):
    with hilad.Session(payments, path=path) as session:
        yield session


@pytest.fixture
def colleague(session, path):
    """Another connection to the same file, which also shows what has reached it."""
    with hilad.Session.open(path) as other:
        yield other


@pytest.fixture
def saved(colleague):
    return lambda: {verdict.id: verdict.anomaly for verdict in colleague.labels}


@pytest.fixture
def writes_fail(path):
    """A block in which SQLite refuses every new event."""

    def run(statement):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    @contextmanager
    def failing():
        run("CREATE TRIGGER broken BEFORE INSERT ON log BEGIN SELECT RAISE(ABORT, 'no'); END")
        yield
        run("DROP TRIGGER broken")

    return failing


@pytest.fixture
def disk_is_full(session):
    """A block in which the session's file cannot grow, which SQLite reports as a full disk."""

    @contextmanager
    def full():
        database = session._state.log._database
        database.ask("VACUUM")
        database.ask("PRAGMA max_page_count = 1")  # it stays at the present size
        yield
        database.ask("PRAGMA max_page_count = 1000000")

    return full


@pytest.fixture
def served():
    with ExitStack() as stack:

        def start(session, **options):
            server = ReviewServer(session, name="payments.csv", **options)
            return stack.enter_context(server.in_background())

        yield start


def lacking(what):
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    stop(f"the review page's tests need {what}, which .ci/browsers installs")


@pytest.fixture(scope="session")
def program():
    return lambda *names: next(filter(None, map(shutil.which, names)), None) or lacking(names[0])


@pytest.fixture(scope="session")
def axe_source():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    script = cache / "hilad-tests/node_modules/axe-core/axe.min.js"
    return script.read_text() if script.exists() else lacking("axe-core")


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    found = program("chromium", "chromium-browser")
    expect.set_options(timeout=30_000)
    # Playwright keeps an event loop running in this thread, so it ends with the page's tests.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=QUIET)
        yield browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")


class Analyst:
    """A page, with the few steps that most tests take."""

    def __init__(self, page, server=None):
        self.server = server
        self.page, self.press, self.type = page, page.keyboard.press, page.keyboard.type
        self.note, self.tag = page.locator("#note"), page.locator("#tag")
        self.sheet = page.get_by_role("dialog")

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def row(self):
        """The row on the card, once it can be answered."""
        expect(self.page.locator("#anomaly")).to_be_enabled()
        return int(self.page.locator("#card h2").inner_text().removeprefix("Row "))

    def answer(self, how):
        """By a key, or else by the button with this id."""
        row = self.row()
        self.press(how) if len(how) == 1 else self.page.locator(f"#{how}").click()
        self.sees("#receipt", re.compile(rf"(Saved|Noted): row {row}\b"))
        return row

    def visit(self, row):
        self.page.locator("#latest").get_by_role("button", name=f"Row {row}").click()
        expect(self.page.locator("#card h2")).to_have_text(f"Row {row}")

    def returns(self):
        """To the window, which looks for changes at once."""
        self.page.evaluate("dispatchEvent(new Event('focus'))")

    def settles(self):
        """Until no key is pending and nothing is under way."""
        self.page.evaluate("""async () => {
            const { state } = await import("/static/state.js");
            while (state.armed || state.request) await new Promise(requestAnimationFrame);
        }""")

    def downloads(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return download.value


@pytest.fixture
def opened(browser, served):
    """Opens a session's page. No test may leave a script error or a request to elsewhere."""
    pages, faults, origins = [], [], []

    def open_page(session, **options):
        """Given a server, it opens another tab of that."""
        server = session if isinstance(session, ReviewServer) else served(session, **options)
        origins.append(server.origin)
        pages.append(page := browser.new_page())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda r: any(o in r.url for o in origins) or faults.append(r.url))
        page.goto(server.url)
        expect(page.locator("#card h2")).to_be_visible()
        return Analyst(page, server)

    yield open_page
    for page in pages:
        page.close()
    browser.clear_cookies()
    assert faults == []


@pytest.fixture
def analyst(session, opened):
    return opened(session, entity="card")

import os
import shutil
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pyarrow as pa
import pytest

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
def served():
    with ExitStack() as stack:

        def start(session, **options):
            server = ReviewServer(session, name="payments.csv", **options)
            return stack.enter_context(server.in_background())

        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if found is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("put chromium on PATH to test the review page")
    # Playwright keeps an event loop running in this thread, so it ends with the page's tests.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)

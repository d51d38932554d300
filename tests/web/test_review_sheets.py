"""The list, the sheets and the alerts, in a browser."""

import csv
import io
import re
import threading

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from playwright.sync_api import expect
from pyarrow import parquet

import hilad
from hilad.review import entity_index
from hilad.session import scanner


def listed(analyst, count):
    lines = analyst.page.locator("#list tbody tr")
    expect(lines).to_have_count(count)
    expect(analyst.page.locator("#list .paged")).to_have_attribute("aria-busy", "false")
    return lines.evaluate_all("lines => lines.map((line) => Number(line.dataset.row))")


def test_the_next_rows_are_marked_by_keys_and_saved_and_undone_as_one(analyst, colleague, saved):
    analyst.press("v")
    rows = listed(analyst, 20)
    assert rows == colleague.next(20)
    analyst.sees("#list [data-row='0']", "+2")
    analyst.press("Tab")
    analyst.type("amount")  # a word marks nothing
    expect(analyst.page.locator(".marked")).to_have_count(0)
    analyst.button("Next 20").click()
    listed(analyst, 20)
    analyst.type("aaana")
    analyst.press("ArrowUp")
    analyst.press("Backspace")
    assert saved() == {}
    analyst.press("Control+Enter")
    analyst.sees("#receipt", "Saved: 3 rows as anomaly and 1 row as nominal")
    assert saved() == dict.fromkeys([0, 1, 2, *rows[:3]], True) | {rows[3]: False}
    assert len(colleague.finds) == 4
    assert listed(analyst, 20) == colleague.next(20)
    analyst.press("u")
    expect(analyst.page.locator(".marked")).to_have_count(4)
    assert saved() == {}
    analyst.press("Escape")
    analyst.sees("#unsaved", "4 marks in the list")


def test_a_slice_is_sorted_and_marked_by_mouse(analyst, payments, colleague, saved):
    page, amounts = analyst.page, payments["amount"].to_numpy()
    analyst.button("List").click()
    page.get_by_label("Condition").fill("amuont < 90")
    analyst.press("Enter")
    analyst.sees("#list [role=alert]", "did you mean 'amount'")
    page.get_by_label("Condition").fill("amount < 90 and country <> 'DE'")
    analyst.press("Enter")
    wanted = np.flatnonzero((amounts < 90) & (payments["country"].to_numpy() != "DE"))
    rising = sorted(wanted.tolist(), key=amounts.__getitem__)
    assert sorted(listed(analyst, len(wanted))) == wanted.tolist()
    for way, order in (("ascending", rising), ("descending", rising[::-1])):
        analyst.button("amount").click()
        expect(page.locator(f"[aria-sort={way}]")).to_have_text("amount")
        assert amounts[listed(analyst, len(wanted))].tolist() == amounts[order].tolist()
    rows = listed(analyst, len(wanted))
    analyst.button(f"Row {rows[1]}: anomaly").click()
    analyst.button(f"Row {rows[3]}: anomaly").click(modifiers=["Shift"])
    analyst.button("Rest nominal").click()
    analyst.button(f"Row {rows[0]}").click()
    analyst.button("Back to the list").click()
    page.locator("#save-marks").dblclick()
    analyst.sees("#receipt", "Saved: 3 rows as anomaly")
    assert saved() == {row: row in rows[1:4] for row in rows}
    page.get_by_label("Condition").fill("country = 'FR'")
    analyst.button("Next 20").click()
    assert listed(analyst, 20) == colleague.next(20, where="country = 'FR'")


def test_history_is_searched_and_changed_in_place(session, colleague, opened, writes_fail):
    colleague.label(37, True, tag="fraud", note="card was stolen abroad")
    colleague.label(137, True, tag="fraud ring", note="like 37")
    colleague.label(9, True, note="no fraud, but wrong")
    analyst = opened(session)
    names, search = analyst.sheet.locator("tbody th"), analyst.page.get_by_label("Search the")
    analyst.button("fraud 1").click()
    expect(names).to_have_text(["Row 37"])
    analyst.button("Show other kinds than fraud too").click()
    for text, found in (("Row 37", [37]), ("fraud", [9, 137, 37]), ("abroad  stolen", [37])):
        search.fill(text)
        expect(names).to_have_text([f"Row {row}" for row in found])

    nominal = analyst.button("Row 37: nominal")
    with writes_fail():
        nominal.click()
        expect(analyst.sheet.locator("#failure")).to_contain_text("Row 37 was not saved")
    nominal.press("Enter")
    analyst.sees(".history .before", "Anomaly (fraud)")
    expect(nominal).to_have_attribute("aria-pressed", "true")  # though only anomalies are listed
    expect(nominal).to_be_focused()
    analyst.press("n")  # the card is covered, so this must not answer it
    analyst.press("Escape")
    analyst.row()
    analyst.settles()
    assert [(v.id, v.anomaly, v.tag) for v in colleague.labels][::2] == [
        (37, False, "fraud"),
        (9, True, None),
    ]
    assert len(colleague.labels) == 3


@pytest.fixture
def lake(tmp_path):
    """2,000 rows of five tills, in an order that is not that of time."""
    rng = np.random.default_rng(0)
    at = pa.array(rng.permutation(2000) * 3_600_001 + 1_700_000_000_000, pa.timestamp("ms", "CET"))
    table = pa.table({"at": at, "till": np.arange(2000) % 5, "amount": rng.normal(size=2000)})
    (tmp_path / "lake").mkdir()
    parquet.write_table(table, tmp_path / "lake/a.parquet")
    return table


@pytest.fixture
def scan(lake, tmp_path):
    return hilad.Session(tmp_path / "lake", candidates=6, context=False)


def test_each_export_gives_what_it_says(scan, lake, opened):
    scan.label([4, 5, 6], [True, False, True])
    analyst = opened(scan)
    analyst.press("e")
    for name, count in (("Anomalies", 2), ("Labelled rows", 3), ("Rows held", len(scan.ids))):
        download = analyst.downloads(f"{name} as CSV")
        assert len(list(csv.DictReader(download.path().read_text().splitlines()))) == count
    assert download.suggested_filename == "payments-held.csv"
    assert (
        openpyxl.load_workbook(
            io.BytesIO(analyst.downloads("Anomalies as Excel").path().read_bytes())
        ).active.max_row
        == 3
    )
    whole = parquet.read_table(analyst.downloads("All rows as Parquet").path())
    assert whole.select(lake.column_names).equals(lake)


@pytest.mark.parametrize("mode", ["scan", "large scan", "stream"])
def test_an_entitys_rows_include_those_that_are_not_held(
    mode, scan, lake, path, opened, monkeypatch
):
    if mode == "large scan":
        monkeypatch.setattr(entity_index, "QUICK_ROWS", 0)
    session = hilad.Session(lake, window=50, path=path, context=False) if mode == "stream" else scan
    analyst = opened(session, entity="till")
    row = int(analyst.page.locator(".timeline [aria-current]").get_attribute("data-row"))
    same = sorted(range(row % 5, 2000, 5), key=lambda other: lake["at"][other].value)
    start = min(max(same.index(row) - 3, 0), 400 - 7)
    names = [f"Row {other}" if other != row else "This row" for other in same[start : start + 7]]
    expect(analyst.page.locator(".timeline tbody th")).to_have_text(names)


def test_a_slow_rescan_holds_up_nothing_and_the_review_goes_on(scan, opened, monkeypatch):
    ended, search = threading.Event(), scanner.search
    monkeypatch.setattr(scanner, "search", lambda *given: ended.wait(60) and search(*given))
    held = scan.ids.tolist()
    scan.skip(held[2:])
    analyst = opened(scan)
    try:
        rows = [analyst.answer("anomaly"), analyst.answer("nominal")]
        analyst.sees("#card", "Searching for more rows")
        analyst.visit(rows[1])
        analyst.answer("anomaly")
        analyst.sees("#size", "scanning…")
    finally:
        ended.set()
    assert analyst.row() not in held
    assert {v.id: v.anomaly for v in scan.labels} == dict.fromkeys(rows, True)


def test_a_notice_of_missing_files_goes_when_they_are_back(scan, tmp_path, opened):
    scan.skip(scan.ids)
    (tmp_path / "lake/a.parquet").rename(tmp_path / "away")
    analyst = opened(scan)
    analyst.sees("#troubles", "a.parquet cannot be read")
    analyst.sees("#card", "Every row held is answered")
    (tmp_path / "away").rename(tmp_path / "lake/a.parquet")
    analyst.returns()
    expect(analyst.page.locator("#troubles")).to_be_hidden()
    assert analyst.row() not in scan.skipped


def test_a_stream_goes_on_with_a_part_of_a_window_and_tells_of_drift(opened, path):
    def readings(first, count, means):
        values = np.random.default_rng(first).normal(means, size=(count, 6))
        at = np.datetime64("2025-01-01") + np.arange(first, first + count)
        return {"at": at} | {f"x{n}": column for n, column in enumerate(values.T)}

    analyst = opened(hilad.Session(window=256, path=path, context=False), entity="x9")
    page = analyst.page
    page.set_viewport_size({"width": 390, "height": 600})
    analyst.sees("#card", "Waiting for rows")
    with hilad.Session.open(path) as feeder:
        feeder.add(readings(0, 200, 0))
        analyst.returns()
        analyst.sees("#troubles", "'x9' for --entity")
        analyst.button("Review them now").click()
        row = analyst.row()
        page.locator(".tally").scroll_into_view_if_needed()
        feeder.add(readings(200, 256, [8, 8, 8, 8, 8, 0]))
    analyst.returns()
    expect(page.locator("#drift li")).to_have_text([re.compile("x[0-4] median rose")] * 5)
    analyst.sees("#drift", re.compile(r"rows 200 to 455 \(2025-07-20 to 2026-04-01"))
    expect(page.locator("#drift")).to_be_in_viewport()
    page.locator("#drift").get_by_role("button", name="Dismiss").click()
    assert analyst.answer("anomaly") == row
    page.reload()
    analyst.button("1 alert").click()
    expect(page.locator("#drift")).to_be_hidden()
    expect(analyst.sheet.locator("li")).to_have_count(5)


def test_notices_are_counted_and_skipped_rows_come_first(opened, tmp_path):
    cells = np.random.default_rng(0).random((60, 120)).round(3).astype(str)
    cells[7] = "oops"
    lines = [",".join(f"c{n}" for n in range(120)), *map(",".join, cells)]
    (tmp_path / "a.csv").write_text("\n".join([*lines[:30], lines[0], *lines[30:]]))
    analyst = opened(hilad.Session(tmp_path / "a.csv", method="unsupervised"))
    analyst.button("Columns 121 notices").click()
    expect(analyst.page.locator(".notices li").first).to_contain_text("skipped the repeated header")
    analyst.sees("#sheet", "21 more notices")
    expect(analyst.sheet.get_by_role("row", name=re.compile(r"^c0 "))).to_contain_text("number")


def test_a_rule_for_one_incident_says_so_and_is_exported_in_a_dialect(opened):
    rng = np.random.default_rng(0)
    at = np.datetime64("2025-01-01T00") + np.sort(rng.integers(9000, size=600))
    session = hilad.Session({"at": at, "amount": rng.normal(size=600)}, context=False)
    session.label(range(300, 330), [True] * 30)
    session.label([*range(0, 300, 7), *range(330, 600, 7)], False)
    analyst = opened(session)
    analyst.sees("#rules", "Describes one incident")
    analyst.press("e")
    assert "For PostgreSQL" in analyst.downloads("Rules as PostgreSQL").path().read_text()

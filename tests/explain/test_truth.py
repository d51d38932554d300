"""Every sentence on a card is recounted from the raw cells, by a checker that shares no code."""

import re
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
import pytest

import hilad
from benchmarks._recount import Recount
from hilad.errors import InputError
from hilad.explain import census
from hilad.review.cards import CardMaker
from hilad.review.counted import counted_rows

ZIPS = {"Las Vegas": 89107, "Fresno": 93701, "Reno": 89501, "Upland": 91750, "Austin": 73301}


def messy(seed, rows=1500):
    """Gaps, strays, sentinels, spellings, codes, two clusters and two relations; and its truth."""
    rng = np.random.default_rng(seed)

    def some(count):
        return rng.choice(rows, count, replace=False)

    city = rng.choice(list(ZIPS), rows, p=[0.06, 0.3, 0.2, 0.3, 0.14])
    area, side = rng.normal(100, 20, rows), rng.choice([0, 40], rows)
    hours = 24 * rng.integers(0, 200, rows) + rng.normal(13, 2, rows)
    frame = pd.DataFrame(
        {
            "ref": [f"R-{n:05}" for n in range(rows)],
            "city": np.where(rng.random(rows) < 0.1, np.char.upper(city), city).astype(object),
            "plot": [ZIPS[name] for name in city] + rng.integers(0, 40, rows),
            "area": area.round(1),
            "rent": (10 * area + rng.normal(0, 20, rows)).round(2).astype(str).astype(object),
            "level": (side + rng.normal(0, 2, rows)).astype(np.float32).round(2),
            "temp": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(12, 4, rows)),
            "extra": np.where(rng.random(rows) < 0.02, rng.lognormal(0, 1, rows), np.nan),
            "paid": rng.choice(["yes", "no"], rows, p=[0.97, 0.03]),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta((hours * 60).round(), "min"),
        }
    )
    frame.loc[some(3), "rent"] = ["n/a??", "", "1500.25"]
    frame.loc[some(4), "city"] = ["Meteor", None, "Fresno", "Reno"]
    frame.loc[some(2), "level"] = np.float32(20.1)
    frame.loc[some(6), "temp"] = -200.0
    frame.loc[some(2), "at"] = pd.Timestamp("2024-03-03 02:30")
    return frame, ((frame.area > 105) & (side == 40)).to_numpy()


def start(mode, frame, folder, monkeypatch):
    if mode == "stream":
        session = hilad.Session(frame[:500], window=250)
        session.add(frame[500:])
        return session
    if mode == "scan":
        monkeypatch.setattr("hilad.io.parts.PARTITION_ROWS", (500, 500))
        frame.to_parquet(folder / "rows.parquet")
        return hilad.Session(folder / "rows.parquet", scan=True, candidates=100, rescan="manual")
    if mode == "large":
        monkeypatch.setattr(census, "WHOLE_ROWS", 1000)
        monkeypatch.setattr(census, "SAMPLE_ROWS", 800)
    return hilad.Session(frame)


def cards(session, truth, count):
    maker = CardMaker(session, None)
    for _ in range(count):
        [row] = session.next()
        yield maker.card(row)
        session.label(row, truth[row])


@pytest.mark.parametrize(("seed", "mode"), [*enumerate(["batch", "large", "stream", "scan"])])
def test_no_card_says_anything_false(seed, mode, tmp_path, monkeypatch):
    frame, truth = messy(seed)
    session = start(mode, frame, tmp_path, monkeypatch)
    recount, said = Recount(session, frame, key="ref"), []
    for card in cards(session, truth, 45):
        assert recount.faults(card) == []
        said += card.reasons
    assert {reason.cause for reason in said} >= {"value", "gap", "labels"}
    counts = [reason.typical for reason in said if reason.cause in ("value", "gap")]
    assert {"sampled rows" in text for text in counts} == {mode != "batch"}


def test_the_checker_notices_any_changed_count_word_or_cell():
    frame, truth = messy(0)
    frame.loc[0, ["area", "rent"]] = 70, "1400"
    session = hilad.Session(frame)
    recount, causes = Recount(session, frame), set()
    for card in chain([CardMaker(session, None).card(0, {})], cards(session, truth, 40)):
        for reason in (
            card.reasons[:1] if card.reasons and card.reasons[0].cause not in causes else ()
        ):
            causes.add(reason.cause)
            text = reason.typical
            counts = re.finditer(r"(?<=in )\d+|(?<=of )\d+|^\d+|(?<=against )\d+", text)
            lies = [f"{text[: m.start()]}{int(m[0]) + 1}{text[m.end() :]}" for m in counts]
            lies += [text.replace("high", "low"), text.replace("low", "high"), "usually so"]
            lies += [re.sub(r"usually (\S+) to \S+?([; ])", r"usually \1 to \1\2", text)]
            forged = [replace(reason, typical=lie) for lie in lies if lie != text]
            forged += [replace(reason, count=reason.count + 1), replace(reason, shown="7")]
            for each in forged:
                assert recount.faults(replace(card, reasons=(each,))), each
        why = "Nothing stands out. It is like row 9999, an anomaly."
        assert recount.faults(replace(card, reasons=(), why=why))
    assert causes == {"value", "gap", "combination", "labels"}


def test_the_rows_behind_a_reason_can_be_listed():
    frame, _ = messy(0)
    vegas = frame.index[frame.city.str.lower() == "las vegas"]
    frame.loc[row := vegas[0], "plot"] = 91760
    session = hilad.Session(frame)
    reason = session.explain(row).reasons[0]
    assert "given that" in reason.typical and reason.column in ("plot", "city")
    pages = [counted_rows(session, row, 0, at) for at in range(0, reason.count, 50)]
    listed = [each.id for page in pages for each in page.rows]
    assert (listed[0], len(set(listed)), pages[0].total) == (row, reason.count, reason.count)
    assert set(pages[0].columns[:2]) == {"plot", "city"}
    with pytest.raises(InputError, match="reason"):
        counted_rows(session, row, 5)


@pytest.mark.parametrize("mode", ["stream", "scan"])
def test_a_sample_is_listed_with_its_own_cells_and_ids(mode, tmp_path, monkeypatch):
    frame, _ = messy(0)
    frame.loc[1400, "area"] = 900
    session = start(mode, frame, tmp_path, monkeypatch)
    page = counted_rows(session, 1400, 0)
    assert page.total == session.explain(1400).reasons[0].count > len(page.rows) == 50
    assert all(f"R-{row.id:05}" in row.cells for row in page.rows)


def test_values_that_go_together_are_not_said_to_conflict():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"temp": rng.normal(12, 4, 1500)})
    frame["humidity"] = 90 - 3 * frame.temp + rng.normal(0, 3, 1500)
    frame["agent"] = rng.choice(["web", "app", "bot"], 1500, p=[0.5, 0.46, 0.04])
    frame["screen"] = np.where(frame.agent == "bot", np.nan, rng.normal(1200, 200, 1500))
    frame.loc[:49, ["temp", "humidity"]] = -200
    session = hilad.Session(frame)
    assert {*session.explain(0).columns} >= {"temp", "humidity"}
    for row in 0, frame.index[frame.agent == "bot"][-1]:
        assert not re.search("given that (temp is -200|agent is bot)", str(session.explain(row)))


def test_a_plain_row_has_no_reason_and_the_card_says_why_it_is_asked():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(20, 60, (300, 2)).round(2), columns=["debit", "fee"])
    frame["customer_id"] = 100 + rng.integers(40, size=300)
    frame.loc[:3] = [[40, 40, 100], [40.5, 40, 101], [21, 59, 100], [59, 21, 102]]
    session = hilad.Session(frame, entity="customer_id")
    maker = CardMaker(session, None)

    def why():
        card = maker.card(0)
        assert card.reasons == () and card.why in str(session.explain(0))
        return card.why.removeprefix("Nothing stands out. ")

    assert why().startswith("No anomaly is known yet")
    assert "nothing unusual" in session.explain(0).reasons[0].typical
    session.label(3, True)
    assert why().startswith("It is like no anomaly")
    session.label(1, True)
    assert why() == "It is like row 1, an anomaly."
    session.label(2, True)
    assert why() == "It shares its customer_id with row 2, an anomaly."


def test_labels_are_quoted_only_where_they_differ_from_the_other_labels():
    frame, _ = messy(0)
    session = hilad.Session(frame, labels={row: row > 0 for row in range(120)})
    assert not any(
        "labelled" in r.typical for n in session.next(20) for r in session.explain(n).reasons
    )


def test_cells_are_shown_as_they_are():
    rng = np.random.default_rng(0)
    cycle = np.tile([20, 50, 80], 4096) + rng.normal(0, 1, 3 * 4096).round(2)
    frame = pd.DataFrame({"load": cycle.astype(str).astype(object)})
    frame["north"] = 48.8566 + rng.normal(0, 1e-4, len(frame))
    frame.loc[:1, "load"], frame.loc[2, "north"] = ["42616.75", "n/a??"], 48.85771234
    session = hilad.Session(frame)
    shown = [session.explain(row).reasons[0] for row in range(3)]
    assert [reason.shown for reason in shown] == ["42616.75", "n/a??", "48.85771234"]
    assert shown[1].typical == "not a number: missing or unreadable in 1 of 12,288 rows"
    assert float(CardMaker(session, None).card(0, {}).columns[0].typical) == pytest.approx(
        50, abs=1
    )

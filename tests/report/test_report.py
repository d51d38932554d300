import gzip
import hashlib
import io
import re
import zlib
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import hilad
from hilad.cli import app
from hilad.exchange.adding import add_file
from hilad.review.report import facts


class Page(HTMLParser):
    """`page[id]` is a section's text, with a space between its elements."""

    def __init__(self, session):
        super().__init__()
        self.tags, self.attributes, self._texts, self._section = [], set(), {}, None
        hilad.write_report(session, stream := io.StringIO())
        self.html = stream.getvalue()
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        self._section = dict(attributes).get("id", self._section)
        self.handle_data(" " * (tag != "bdi"))

    def handle_data(self, text):
        self._texts.setdefault(self._section, []).append(text)

    def __getitem__(self, section):
        return " ".join("".join(self._texts.get(section, ())).split())


@pytest.fixture
def claims():
    rng = np.random.default_rng(0)
    amounts = rng.gamma(2, 40, 1000).round(2)
    amounts[:20] += 900
    amounts[3] *= -1
    towns = rng.choice(["Köln", "Lyon", "Pisa"], 1000)
    return pd.DataFrame(
        {"claim": [f"C-{n:04}" for n in range(1000)], "town": towns, "sum": amounts}
    )


@pytest.fixture
def reviewed(claims):
    session = hilad.Session(claims, value="sum")
    session.label(0, True, tag="staged", note="Seen before", who="first")
    session.label(0, True, note="Agreed", who="second")
    session.label([1, 2, 3], True, tag="staged", who="first")
    session.label_where('"sum" > 900', True, tag="large", who="second")
    session.label_where('"sum" < 20', False, who="second")
    session.label([100, 101], [False, False], how="imported", who="file")
    return session


def test_the_figures_are_those_of_the_table(reviewed, claims):
    page, sums = Page(reviewed), claims["sum"].abs()
    small = int((sums.drop([100, 101]) < 20).sum() + (sums[[100, 101]] < 20).sum())
    imported = 2 - int((sums[[100, 101]] < 20).sum())
    assert "They found 20 anomalous rows, which make 3 findings." in page["summary"]
    assert (
        f"large 1 16 {sums[4:20].sum():,.2f} staged 2 4 {sums[:4].sum():,.2f}" in page["findings"]
    )
    assert f"{sums[:20].sum():,.2f}, or {sums[:20].sum() / sums.sum():.2%} of" in page["value"]
    assert (
        f"With no verdict {980 - small - imported} rows Dismissed by condition {small} rows "
        f"Dismissed by an import {imported} rows"
    ) in page["what-is-left"]
    assert f"one by one 1 0 Decided by condition 16 {small}" in page["who-decided"]
    assert "one by one 1 0 Decided with another row 2 0" in page["who-decided"]
    full, rule = page["findings-in-full"], reviewed.rules()[0]
    assert '16 rows where "sum" > 900' in full and "Row 1 and 2 more" in full
    assert "claim C-0000" in full and "Agreed second Seen before first" in full
    assert str(reviewed.explain(0).reasons[0]) in full
    assert f"{rule} {rule.anomalies} {rule.nominals} {rule.unreviewed}" in page["rules"]
    assert "1,000 rows came with no checksum" in page["sources"]


def test_there_is_no_total_before_an_audit(reviewed):
    ids = reviewed.audit(50)
    before = Page(reviewed)
    assert "Anomalies left Not known" in before["summary"]
    assert "no total" in before["what-is-left"] and "50 rows to be judged" in before["what-is-left"]
    reviewed.label(ids, [False] * 50)
    after, left = Page(reviewed), reviewed.remaining()
    assert f"Anomalies left At most {left.high}" in after["summary"]
    assert str(left) in after["what-is-left"] and "not finished" not in after["what-is-left"]


def test_hostile_text_stays_text_and_nothing_is_fetched(claims, tmp_path):
    evil = '"><script src=//x></script><img src=x onerror=a>\u202e\x1b</style>'
    claims.assign(town=evil).rename(columns={"sum": evil}).to_csv(path := tmp_path / "<img>.csv")
    session = hilad.Session(path, value=evil)
    session.label(0, True, tag=evil, note=evil + "\n" * 500, who=evil)
    session.label_where("town like '%<img%' and claim = 'C-0001'", True, note=evil)
    page = Page(session)
    assert not {"script", "img", "a", "iframe"} & set(page.tags) and page.tags.count("style") == 1
    assert not {"src", "onerror", "style"} & page.attributes
    assert not re.search(r"url\(|@import|https?:|&#8238;|\x1b|\n{20}", page.html)
    assert r"<img src=x onerror=a>\u202e\x1b</style>" in page["who-decided"]


def test_many_finds_and_kinds_are_cut_and_that_is_stated(claims, monkeypatch):
    monkeypatch.setattr(facts, "MOST_FINDINGS", 12)
    monkeypatch.setattr(facts, "MOST_KINDS", 3)
    session = hilad.Session(claims)
    remarks = {row: {"tag": f"kind {row % 5}"} for row in range(500)}
    session.label(range(600), [True] * 600, remarks=remarks)
    page = Page(session)
    assert page.tags.count("article") == 12
    assert "12 of the 600 findings" in page["findings-in-full"]
    assert "No kind given 100 100 2 smaller kinds 200 200" in page["findings"]


def test_checksums_are_of_the_bytes_read_whatever_became_of_the_files(claims, tmp_path):
    texts = [claims[at : at + 200].to_csv(index=False).encode() for at in range(0, 1000, 200)]
    names = ["log.csv", "packed.csv.gz", "changed.csv", "gone.csv"]
    log, packed, changed, gone = paths = [tmp_path / name for name in names]
    for path, text in zip(paths, texts, strict=False):
        path.write_bytes(gzip.compress(text) if path is packed else text)
    session = hilad.Session(log)
    for path in paths[1:]:
        add_file(session, path)
    log.write_bytes(grown := texts[0] + texts[4].partition(b"\n")[2])
    add_file(session, log)
    log.write_bytes(grown + b"C-9,Pisa,1\n")
    changed.write_bytes(texts[2].replace(b"Lyon", b"Nyon"))
    gone.unlink()
    told = Page(session)["sources"]
    states = ["has grown", "unchanged", "has changed", "gone"]
    for text, rows, state in zip([grown, *texts[1:4]], [400, 200, 200, 200], states, strict=True):
        assert f"{rows} {len(text):,} {zlib.crc32(text):08x} {state}" in told
    assert re.findall("[0-9a-f]{64}", told) == [hashlib.sha256(packed.read_bytes()).hexdigest()]
    assert "from a program" not in told


def test_a_scan_a_stream_and_a_review_with_no_verdict(claims, tmp_path):
    (lake := tmp_path / "lake").mkdir()
    claims.to_parquet(part := lake / "0.parquet")
    scan, stream = hilad.Session(lake, candidates=16), hilad.Session(claims, window=300)
    assert "No verdict has been given" in Page(scan)["who-decided"]
    seal = f"{zlib.crc32(part.read_bytes()):08x}"
    for session in (scan, stream):
        session.label(session.next(), True)
    part.unlink()
    for page in map(Page, (scan, stream)):
        assert "With no verdict 999 rows" in page["what-is-left"] and "article" in page.tags
    assert f"{seal} gone" in Page(scan)["sources"]


def test_an_episode_is_one_finding():
    level = np.random.default_rng(0).normal(size=2000)
    level[900:930] += 12
    session = hilad.Session({"at": pd.date_range("2025-01-01", periods=2000, freq="h"), "x": level})
    episode = session.episode(row := session.next()[0])
    session.label(row, True, episodes=True)
    page = Page(session)
    assert len(episode) > 1 == page.tags.count("article")
    assert f"Rows {episode[0]} to {episode[-1]}, from 2025-02-07" in page["findings-in-full"]


def test_the_command_guards_its_output(claims, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    claims.to_csv(source := tmp_path / "claims.html", index=False)
    source.chmod(0o600)
    hilad.Session(source, path="s.hilad").close()

    def run(*words):
        return CliRunner().invoke(app, ["report", "s.hilad", *words], catch_exceptions=False)

    assert "never overwritten" in run("claims.html").stderr and ".html" in run("r.pdf").stderr
    assert run("r.html", "--title", "Köln").exit_code == 0
    assert "<title>Köln</title>" in (written := tmp_path / "r.html").read_text("utf-8")
    assert written.stat().st_mode & 0o777 == 0o600
    assert run().stdout.startswith("<!doctype html>")

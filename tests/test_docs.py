import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hilad import Session
from hilad.cli import app
from hilad.evaluation.demo import demo_table
from hilad.table import read_table, write_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("claims.csv", "may.csv"):
        write_table(demo_table().table, name)
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


def links(page):
    """The file and the anchor, which may be empty, of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / (file or page.name)).resolve(), anchor) for file, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_the_readme_job_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, truth, _ = demo_table()
    write_table(table.slice(0, 1500), "may.csv")
    write_table(table.slice(1500, 1500), "june.csv")
    blocks = "".join(re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL))
    commands = re.findall(r"^hilad (.*)", blocks, re.MULTILINE)
    for name, *words in (shlex.split(line, comments=True) for line in commands):
        if name == "review":  # in the terminal, which is left at once; the analyst answers below
            words.append("--terminal")
        result = CliRunner().invoke(app, [name, *words], "q\n", catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        if name == "review":
            with Session.open("may.hilad") as session:
                for _ in range(6):
                    ids = session.audit_queue or session.next(10)
                    session.label(ids, truth[ids])
    assert "rows drawn at random" in Path("report.html").read_text()
    assert "WHERE" in Path("rules.sql").read_text()
    assert len(read_table("findings.xlsx")) > 0
    alerts = read_table("alerts.xlsx")
    assert any(truth[1500 + int(alerts.row(row)["row_id"])] for row in range(len(alerts)))

import re
from pathlib import Path

import pytest

from hilad.evaluation.demo import demo_table
from hilad.table import write_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(demo_table().table, "claims.csv")
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


def test_links_lead_somewhere_and_every_page_is_listed():
    links = {
        page: {
            (page.parent / target).resolve()
            for target in re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
        }
        for page in PAGES
    }
    assert [target for targets in links.values() for target in targets if not target.exists()] == []
    assert set(PAGES[1:]) <= links[PAGES[0]]

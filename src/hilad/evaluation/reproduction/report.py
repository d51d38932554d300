"""One HTML file that needs no other, with each figure and its data beside it."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template

from hilad.evaluation.outputs import write_bytes
from hilad.evaluation.reproduction.section import Finding, Section
from hilad.evaluation.summary import Listing
from hilad.io.write import write_table

BADGES = {
    True: '<b class="held">Holds</b>',
    False: "<b>Does not hold</b>",
    None: '<b class="undecided">Undecided</b>',
}


def write_report(folder: Path, sections: Sequence[Section], runs: int, effort: str) -> Path:
    for section in sections:
        write_table(section.data, folder / f"{section.name}.csv")
        for suffix, content in section.figure.items():
            write_bytes(folder / f"{section.name}.{suffix}", content)
    findings = [finding for section in sections for finding in section.findings]
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        version=version("hilad"),
        runs=f"{runs:,}",
        effort=effort,
        held=sum(finding.held is True for finding in findings),
        claims=len(findings),
        contents="".join(f'<a href="#{s.name}">{escape(s.title)}</a>' for s in sections),
        sections="\n".join(map(_section, sections)),
    )
    write_bytes(path := folder / "report.html", page.encode())
    return path


def _section(section: Section) -> str:
    image = b64encode(section.figure["png"]).decode()
    return (
        f'<section id="{section.name}"><h2>{escape(section.title)}</h2>'
        f"<p>{escape(section.text)}</p>"
        f'<ul class="findings">{"".join(map(_finding, section.findings))}</ul>'
        f'<img alt="{escape(section.title)}, by data set" src="data:image/png;base64,{image}">'
        f"{_table(section.listing)}</section>"
    )


def _finding(finding: Finding) -> str:
    said = f"{escape(finding.claim)} <small>{escape(finding.evidence)}</small>"
    return f"<li>{BADGES[finding.held]}<span>{said}</span></li>"


def _table(listing: Listing) -> str:
    def line(cells: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line(row, "td") for row in listing.rows)
    return f'<div class="table"><table>{line(listing.header, "th")}{body}</table></div>'

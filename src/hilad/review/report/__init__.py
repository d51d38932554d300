"""A review written up as one HTML file, which runs no script and fetches nothing."""

import io
import os
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from hilad.exchange.destination import check_destination, guarded_by
from hilad.io.write import Target, writing
from hilad.review.report.facts import Facts
from hilad.review.report.markup import Html, legible, moment, quote, tag
from hilad.review.report.sections import SECTIONS
from hilad.session import Session

__all__ = ["write_report"]

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def write_report(session: Session, destination: Target, *, title: str | None = None) -> None:
    """Write the review as it stands now to a path, or to a stream of text or bytes.

    Args:
        title: by default it names the session's file, or else the first source.
    """
    if isinstance(destination, str | os.PathLike):
        check_destination(session, Path(destination))
    with session.steady():
        page = _page(Facts.of(session), title or _title(session))
    with writing(destination, guarded_by(session)) as file:
        if isinstance(file, io.TextIOBase):  # ASCII, as the stream's encoding may be any
            file.write(page.encode("ascii", "xmlcharrefreplace").decode())
        else:
            file.write(page.encode())


def _title(session: Session) -> str:
    named = session.path or next(iter(session.sources), None)
    return f"Anomaly review: {named.stem}" if named else "Anomaly review"


def _page(facts: Facts, title: str) -> str:
    head = tag(
        "head",
        Html('<meta charset="utf-8">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html('<link rel="icon" href="data:,">'),  # or a browser asks for one
        tag("title", legible(title)),
        tag("style", Html(files(__package__).joinpath("report.css").read_text("utf-8"))),
    )
    now = moment(datetime.now(UTC).isoformat())
    made = tag("p.quiet", f"As of {now}. Written by hilad {version('hilad')}.")
    sections = (
        tag("section", tag("h2", heading), *parts, id=section.__name__.replace("_", "-"))
        for heading, section in SECTIONS.items()
        if (parts := list(section(facts)))
    )
    body = tag("body", tag("header", tag("h1", quote(title)), made), tag("main", *sections))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"

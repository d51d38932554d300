"""Build HTML in which every string is text, unless it is `Html`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from html import escape

LONGEST_QUOTE = 120
LONGEST_STATEMENT = 1000
MOST_LINES = 12

# Control characters but for tabs and line feeds, direction overrides, and what UTF-8 cannot hold.
_HIDDEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Html(str):
    """Markup that is whole. Put into an f-string it becomes text again, so use `joined`."""


Part = str | None


def joined(*parts: Part) -> Html:
    return Html("".join(p if isinstance(p, Html) else escape(p) for p in parts if p))


def listed(parts: Iterable[Part], between: str = ", ") -> Html:
    return Html(escape(between).join(map(joined, filter(None, parts))))


def tag(selector: str, *parts: Part, **attributes: object) -> Html:
    """`p.quiet` is a `p` of that class. In an attribute's name, `_` stands for `-`."""
    name, *classes = selector.split(".")
    pairs = attributes | ({"class": " ".join(classes)} if classes else {})
    given = "".join(f' {key.replace("_", "-")}="{escape(str(v))}"' for key, v in pairs.items())
    return Html(f"<{name}{given}>{joined(*parts)}</{name}>")


def legible(text: str, longest: int = LONGEST_QUOTE) -> str:
    """Cut short, and with its hidden characters spelled out."""
    text = text.replace("\r\n", "\n")
    cut = "\n".join(text[:longest].split("\n")[:MOST_LINES])
    cut += "…" * (cut != text)
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), cut)


def quote(text: object, longest: int = LONGEST_QUOTE) -> Html:
    """A user's text, whose direction of writing does not spread to what surrounds it."""
    return tag("bdi", legible(str(text), longest))


def statement(text: object) -> Html:
    """An English sentence or a condition, which runs left to right whatever name it begins with."""
    return tag("bdi", legible(str(text), LONGEST_STATEMENT), dir="ltr")


def moment(at: str) -> str:
    """An ISO time to the minute. Any other text, as an import may bring, stays as it is."""
    try:
        time = datetime.fromisoformat(at)
        return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if time.tzinfo else legible(at)
    except (ValueError, OverflowError):
        return legible(at)


def terms(pairs: Mapping[str, Part]) -> Html:
    """Names and their values, without the empty ones."""
    return tag("dl", *(tag("div", tag("dt", k), tag("dd", v)) for k, v in pairs.items() if v))


def table(header: Sequence[Part], rows: Iterable[Sequence[Part | int | float]]) -> Html:
    """Numbers are written out here, and their columns align right."""
    body = list(rows)
    kinds = [
        ".number" * any(isinstance(row[at], int | float) for row in body)
        for at in range(len(header))
    ]

    def line(name: str, cells: Sequence[Part | int | float]) -> Html:
        texts = (figure(cell) if isinstance(cell, int | float) else cell for cell in cells)
        return tag("tr", *(tag(name + kind, text) for kind, text in zip(kinds, texts, strict=True)))

    lines = (line("td", row) for row in body)
    return tag("table", tag("thead", line("th", header)), tag("tbody", *lines))


def figure(number: float) -> str:
    """A count, or an amount to the cent. A tiny or a vast one has four digits."""
    if isinstance(number, int):
        return f"{number:,}"
    return f"{number:,.2f}" if not number or 0.01 <= abs(number) < 1e15 else f"{number:.4g}"

"""The one way to print. Whatever came from a table reaches the terminal as inert text."""

import json
import math
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# Control characters, line separators, direction overrides and lone surrogates.
_LIVE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A URL that was given where none is expected, perhaps with its // folded by a Path.
_SECRET = re.compile(r"(\w://?[^\s:/@]*:)\S+(?=@)|([?&]\w*(?:password|secret|token)\w*=)[^\s&]+")
BLOCKS = " ▁▂▃▄▅▆▇█"
WIDEST_CELL = 60


def inert(value: object) -> str:
    """Text on one line, with each control character spelled out, as in \\x1b."""
    return _LIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def say(*lines: object) -> None:
    """Lines for a person, on standard output."""
    print("\n".join(map(inert, lines)), flush=True)


def say_text(text: str) -> None:
    """Text for a program, such as SQL: exact in a pipe, and inert on a terminal."""
    if sys.stdout.isatty():
        say(*text.removesuffix("\n").split("\n"))
    else:
        sys.stdout.buffer.write(text.encode())


def warn(message: object) -> None:
    """One line on standard error."""
    message = _SECRET.sub(lambda found: f"{found[1] or found[2]}…", str(message))
    print(f"hilad: {inert(message)}", file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """Strict JSON on one line, in ASCII. NaN and infinity become null."""
    try:
        text = json.dumps(value, allow_nan=False, default=_plain)
    except ValueError:
        text = json.dumps(json.loads(json.dumps(value, default=_plain), parse_constant=_null))
    print(text, flush=True)


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _null(constant: str) -> None:
    return None


def cell(value: object) -> str:
    """A value as a table shows it."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    return "" if value is None else inert(value)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[str] = ()
) -> None:
    """Aligned columns; those named in `right` align right. Only the last column is never cut."""
    from rich.cells import cell_len, set_cell_size

    def fitted(text: str) -> str:
        return text if cell_len(text) <= WIDEST_CELL else set_cell_size(text, WIDEST_CELL - 1) + "…"

    texts = [list(map(cell, row)) for row in (header, *rows)]
    texts = [[*map(fitted, row[:-1]), row[-1]] for row in texts]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    rightward = [name in set(right) for name in header]

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)]
        cells = zip(row, gaps, rightward, strict=True)
        return "  ".join(gap + text if flush else text + gap for text, gap, flush in cells).rstrip()

    say(*map(line, texts))


def bars(heights: Sequence[float]) -> str:
    """One block for each height. Only zero is blank."""
    tallest = max(heights, default=0)
    return "".join(BLOCKS[max(1, round(8 * h / tallest)) if h else 0] for h in heights)


def sparkline(curve: Sequence[float], steps: int) -> str:
    """A curve in at most `steps` blocks, the last of them its end."""
    steps = min(steps, len(curve))
    return bars([curve[(step + 1) * len(curve) // steps - 1] for step in range(steps)])


def command(*words: object) -> str:
    """A command to suggest, safe to paste into a shell."""
    return shlex.join(["hilad", *map(str, words)])


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def chance(probability: float) -> str:
    return "under 1%" if probability < 0.01 else f"{min(probability, 0.99):.0%}"

"""Draw a series and its episode in block characters."""

import numpy as np
from rich.text import Text

from hilad.cli.output import BLOCKS
from hilad.review.series import Line, Plot

ANOMALY = "bold red"


def _columns(plot: Plot, width: int) -> list[int]:
    """The character that each reading falls in. Time is to scale, so a pause is left blank."""
    times = np.array(plot.times)
    step, span = np.median(np.diff(times)) if len(times) > 1 else 0, np.ptp(times)
    return list(((times - times[0]) / (max(step, span / (width - 1)) or 1)).round().astype(int))


def chart(plot: Plot, line: Line, ends: tuple[int, int], width: int, height: int) -> list[Text]:
    """Of the readings that share a character, it shows the farthest from their median."""
    columns, known = _columns(plot, width), [v for v in line.values if v is not None]
    if not known:
        return []
    low, middle, high = min(known) / 2, sorted(known)[len(known) // 2], max(known) / 2
    drawn: dict[int, float] = {}
    for column, value in zip(columns, line.values, strict=True):
        if value is not None and abs(value - middle) >= abs(drawn.get(column, middle) - middle):
            drawn[column] = value
    eighths = np.zeros(columns[-1] + 1, int)
    for column, value in drawn.items():
        eighths[column] = 1 + round((value / 2 - low) / (high - low or 1) * (8 * height - 1))
    rows = []
    for level in reversed(range(height)):
        rows.append(Text("".join(BLOCKS[n] for n in (eighths - 8 * level).clip(0, 8))))
        rows[-1].stylize("red", columns[ends[0]], columns[ends[1]] + 1)
    return rows


def ruler(plot: Plot, ends: tuple[int, int], width: int) -> Text:
    """A bar under the episode, with a diamond at the card's row."""
    columns = _columns(plot, width)
    first, own, last = columns[ends[0]], columns[plot.own], columns[ends[1]]
    bar = "━" * (own - first) + "◆" + "━" * (last - own)
    return Text.assemble(("─" * first, "dim"), (bar, ANOMALY), ("─" * (columns[-1] - last), "dim"))

"""The discovery curve as SVG."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from hilad.review.report.markup import Html, tag

WIDTH, HEIGHT = 680, 230
LEFT, RIGHT, TOP, BOTTOM = 62, 656, 10, 186
MOST_STEPS = 600


def discovery_curve(found: Sequence[int]) -> Html:
    """From the anomalies found after each answer, of which there is at least one."""
    answers, highest = len(found), max(found[-1], 1)

    def x(answer: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * answer / answers, 1)

    def y(rows: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * rows / highest, 1)

    steps = np.unique(np.linspace(1, answers, min(answers, MOST_STEPS)).round().astype(int))
    line = f"M{LEFT} {BOTTOM}" + "".join(f"H{x(at)}V{y(found[at - 1])}" for at in steps.tolist())
    parts = []
    for rows in _ticks(highest):
        parts.append(tag("path.grid", d=f"M{LEFT} {y(rows)}H{RIGHT}"))
        parts.append(tag("text", f"{rows:,}", x=LEFT - 8, y=y(rows) + 4, text_anchor="end"))
    for answer in _ticks(answers):
        parts.append(tag("text", f"{answer:,}", x=x(answer), y=BOTTOM + 18, text_anchor="middle"))
    return tag(
        "svg",
        *parts,
        tag("path.area", d=f"{line}V{BOTTOM}Z"),
        tag("path.line", d=line),
        tag("text", "Answers", x=(LEFT + RIGHT) / 2, y=HEIGHT - 6, text_anchor="middle"),
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        role="img",
        aria_label=f"Anomalies found: {found[-1]:,} after answer {answers:,}",
    )


def _ticks(most: int) -> range:
    """Up to seven round numbers from 0."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return range(0, most + 1, next(step for step in steps if most // step <= 6))

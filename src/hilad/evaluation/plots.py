"""Figures in one style: a grid of panels, one for each data set, under one legend."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hilad.evaluation.run import ideal_curve
from hilad.evaluation.summary import Summary, by_dataset, margin_of_error

T = TypeVar("T")

INK, GREY = "#222222", "#7f7f7f"
# Okabe and Ito's colours, which stay apart for colour-blind readers. Dashes do the same in print.
RED, BLUE, GREEN = "#d55e00", "#0072b2", "#009e73"
OTHER_COLOURS = ("#cc79a7", "#e69f00", "#56b4e9", INK, "#8c6d31", "#5e3c99")
PENS = {
    "bayes": (RED, "-"),
    "hilad": (BLUE, "-"),
    "online": (GREEN, "-."),
    "unsupervised": (GREY, "--"),
}
# Marks a published figure.
RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 3.5,
    "markerfacecolor": "white",
    "linestyle": "",
}

STYLE: Any = {
    "font.size": 9,
    "figure.labelsize": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#ebebeb",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "hilad",
    "text.parse_math": False,  # a dollar sign in a file's name stays one
}

Pens = dict[str, dict[str, Any]]


def pens_for(labels: Iterable[str]) -> Pens:
    """A colour and a dash for each label. The main methods always get the same."""
    names = list(dict.fromkeys(labels))
    free = [PENS[name] for name in ("hilad", "online") if name not in names]
    free += zip(OTHER_COLOURS, cycle(["-", "--", "-."]))
    spare = cycle(free)
    chosen = {name: PENS.get(name) or next(spare) for name in names}
    return {name: {"color": colour, "linestyle": dash} for name, (colour, dash) in chosen.items()}


def panels(
    items: Mapping[str, T],
    draw: Callable[[Axes, T], object],
    x: str,
    y: str,
    formats: Iterable[str],
) -> dict[str, bytes]:
    """One panel for each item, titled by its key, as the content of a file in each format."""
    count = len(items)
    columns = count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4
    columns = 5 if count == 10 else columns
    rows = -(-count // columns)
    width, height = (6.0, 3.9) if count == 1 else (max(7.0, 2.5 * columns), 2.35 * rows + 0.7)
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        legend: dict[str, Any] = {}
        for place, (title, item) in enumerate(items.items(), 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.set_title(title, loc="left")
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
            draw(axes, item)
            handles, labels = axes.get_legend_handles_labels()
            legend |= dict(zip(labels, handles, strict=True))
        figure.supxlabel(x)
        figure.supylabel(y)
        _add_legend(figure, legend)
        return {name: _rendered(figure, name) for name in formats}


def _add_legend(figure: Figure, entries: dict[str, Any]) -> None:
    """In as few lines as fit the figure's width."""
    for lines in range(1, len(entries) + 1):
        across = -(-len(entries) // lines)
        legend = figure.legend(entries.values(), entries, loc="outside upper center", ncols=across)
        if across == 1 or legend.get_window_extent().width < figure.bbox.width:
            return
        legend.remove()


def _rendered(figure: Figure, file_format: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=file_format, dpi=200)
    return content.getvalue()


def draw_discovery(
    axes: Axes,
    summaries: Sequence[Summary],
    pens: Pens,
    *,
    bands: bool = True,
    budget: int | None = None,
) -> None:
    """Mean curves, their intervals over seeds, the ideal curve, and a stream's drift and end."""
    longest = max(summaries, key=lambda summary: summary.first.budget)
    run = longest.first
    budget = budget or run.budget
    ideal = np.r_[0, 100 * ideal_curve(run.sought, budget) / run.sought]
    for rank, summary in enumerate(summaries):
        rates, pen = np.pad(summary.rates[:, :budget], ((0, 0), (1, 0))), pens[summary.label]
        mean, queries = rates.mean(axis=0), np.arange(rates.shape[1])
        axes.plot(queries, mean, label=summary.label, zorder=3 - rank / 100, **pen)
        if bands and len(rates) > 1:
            low, high = (
                np.clip(mean + sign * margin_of_error(rates), 0, ideal[queries]) for sign in (-1, 1)
            )
            axes.fill_between(queries, low, high, color=pen["color"], alpha=0.12, linewidth=0)
    axes.plot(ideal, color=INK, linestyle=":", linewidth=1, label="ideal", zorder=3.5)
    top = 1.03 * ideal[-1]
    if run.stream_queries:  # a stream stays far below the ideal, and needs room for its marks
        top = min(1.05 * top, 1.4 * max(summary.rates.max() for summary in summaries) or top)
    axes.set(xlim=(0, budget), ylim=(0, top))
    if run.stream_queries and run.stream_queries < run.budget:
        after = "after the stream's end"
        axes.axvspan(run.stream_queries, run.budget, color="#f4f4f4", label=after, zorder=0)
    if drifts := longest.drifts():
        axes.scatter(
            list(drifts),
            np.full(len(drifts), 0.98),
            marker="|",
            color=[to_rgba(INK, share) for share in drifts.values()],
            linewidths=1,
            label="window drifted",
            transform=axes.get_xaxis_transform(),
        )


def discovery_figure(summaries: Sequence[Summary], formats: Iterable[str]) -> dict[str, bytes]:
    pens, groups = pens_for(summary.label for summary in summaries), by_dataset(summaries)
    run = summaries[0].first
    if len(groups) == 1:
        groups = {f"{run.dataset}: {run.sought:,} {run.unit} in {run.rows:,} rows": [*summaries]}
    return panels(
        groups,
        lambda axes, group: draw_discovery(axes, group, pens),
        "Queries",
        f"{run.unit.capitalize()} found (%)",
        formats,
    )

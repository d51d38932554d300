"""Draw the review with Rich. Text is never read as markup, and a table's text is made inert."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hilad.cli.output import bars, chance, counted, inert, sparkline
from hilad.cli.terminal.chart import chart, ruler
from hilad.explain import Reason
from hilad.review.cards import Card, Cell
from hilad.review.cells import LONGEST_EXCERPT, ListedRow, excerpt
from hilad.review.history import Entry, Page
from hilad.review.series import Plot
from hilad.rules import Rule

CELLS_SHOWN = 24
LINES_SHOWN = 15
WIDEST_CELL = 22
SHARE_WIDTH = 28
CURVE_STEPS = 16
CHART_LINES = 6  # for all the measured columns that are drawn
STYLES = {"anomaly": "bold red", "nominal": "blue", "skip": "dim"}
HELP = """\
a anomaly   n nominal   s skip   u undo your last answer   z redo it
m write a note   t tag the kind of anomaly   c answer for exact copies too, or not
[ ] move an episode's start   , . move its end   b set both   o this reading only, or not
v view the whole row   w list the rows that a reason was counted from
g go to a row by its id, as to change its verdict
h history   r rules   e export   f review a partly filled window   q quit"""


def _cell(text: str | None, style: str = "") -> Text:
    return Text("missing", "dim italic") if text is None else Text(inert(text), style)


def _marked(cell: Cell, style: str = "", longest: int | None = None) -> Text:
    """A cell with its telling words marked. A long one is cut to show the first of them."""
    if cell.value is None or not cell.words:
        return _cell(excerpt(cell.value) if longest else cell.value, style)
    start = max(0, cell.words[0][0] - longest // 4) if longest and cell.value[longest:] else 0
    stop = start + (longest or len(cell.value))
    cuts = [start, *(min(cut, stop) for span in cell.words for cut in span), stop]
    pieces = [
        (inert(cell.value[first:last]), "reverse" if index % 2 else "")
        for index, (first, last) in enumerate(pairwise(cuts))
    ]
    return Text.assemble("…" * (start > 0), *pieces, "…" * (stop < len(cell.value)), style=style)


def _verdict(verdict: str | None) -> Text:
    return Text(verdict or "", STYLES.get(verdict or "", ""))


def _distribution(reason: Reason) -> Text:
    """The column's histogram with a diamond at the row's value, or the share of rows like it."""
    drawn = reason.distribution
    if drawn.get("place") is None:
        own = (level["share"] for level in drawn.get("levels", ()) if level["own"])
        filled = max(1, round(SHARE_WIDTH * next(own, drawn["gaps"])))
        return Text.assemble(("━" * filled, "red"), ("─" * (SHARE_WIDTH - filled), "dim"))
    blocks, pin = bars(drawn["counts"]), ("◆", STYLES["anomaly"])
    if drawn["beyond"]:
        return Text.assemble(*[(blocks, "dim"), ("┄┄", "dim"), pin][:: drawn["beyond"]])
    at = min(int(drawn["place"] * len(blocks)), len(blocks) - 1)
    return Text.assemble((blocks[:at], "dim"), pin, (blocks[at + 1 :], "dim"))


class Screen:
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(inert(text), style), soft_wrap=True)

    def help(self) -> None:
        self._console.print(HELP)

    def _table(self, header: Sequence[str], lines: Sequence[Sequence[Text]]) -> None:
        """As many columns as the terminal has room for."""
        table, room = Table(box=None, header_style="dim", show_header=any(header)), self._width
        for name, *cells in zip(map(_cell, header), *lines, strict=True):
            width = min(max(text.cell_len for text in (name, *cells)), WIDEST_CELL)
            if (room := room - width - 2) >= 0:
                table.add_column(name, width=width, no_wrap=True)
        for line in lines:
            table.add_row(*line[: len(table.columns)])
        self._console.print(table)

    @property
    def _width(self) -> int:
        return self._console.width

    def rows(self, columns: Sequence[str], rows: Sequence[ListedRow], own: int = -1) -> None:
        def line(row: ListedRow) -> list[Text]:
            style = "bold" if row.id == own else ""
            verdict = Text("this row", style) if style else _verdict(row.verdict)
            return [Text(str(row.id), style), verdict, *(_cell(text, style) for text in row.cells)]

        self._table(["row", "", *columns], [line(row) for row in rows[:LINES_SHOWN]])

    def series(self, plot: Plot, ends: tuple[int, int]) -> None:
        self.say(" ".join(filter(None, ["Episode", plot.name])), "bold")
        for line in plot.lines:
            span = f"{line.low} to {line.high}" if line.low else "no readings"
            self.say(f"{line.name}: {span}", "dim")
            for text in chart(plot, line, ends, self._width, CHART_LINES // len(plot.lines)):
                self._console.print(text)
        self.extent(plot, ends)

    def extent(self, plot: Plot, ends: tuple[int, int]) -> None:
        self._console.print(ruler(plot, ends, self._width))
        times = " to ".join(str(plot.moments[at]) for at in dict.fromkeys(ends))
        covers = counted(ends[1] - ends[0] + 1, "reading")
        self.say(f"Your verdict covers {covers}: {times} ([ ] , . b o).", "yellow")

    def card(self, card: Card, ends: tuple[int, int] | None = None) -> None:
        self._console.print()
        title = Text.assemble(
            (f"Row {card.id}", "bold"), f"  {inert(card.key)}" if card.key else ""
        )
        if card.drawn or card.probability is not None:
            title.append(
                f"  {'audit' if card.drawn else chance(card.probability or 0) + ' likely'}"
            )
        self._console.rule(title, align="left", style="dim")
        cells = [
            Text.assemble(
                (f"{inert(excerpt(cell.name))}=", "dim"), _marked(cell, longest=LONGEST_EXCERPT)
            )
            for cell in card.columns[:CELLS_SHOWN]
            if cell.words or all(cell.name != reason.column for reason in card.reasons)
        ]
        if (more := len(card.columns) - CELLS_SHOWN) > 0:
            cells.append(Text(f"and {more:,} more (v)", "dim"))
        if cells:
            self._console.print(Text("  ").join(cells))
        if card.series and ends:
            self.series(card.series, ends)
        self.say(card.why or "Why it stands out", "bold")
        for number, reason in enumerate(card.reasons, 1):
            self._reason(number, reason)
        if card.similar:
            self.say("Labelled rows most like it", "bold")
            self.rows([cell.name for cell in card.columns], card.similar)
        if (entity := card.entity) and entity.total > 1:
            self.say(f"Same {entity.column} {entity.value}: {entity.extent}", "bold")
            self.rows(entity.columns, entity.rows, card.id)

    def _reason(self, number: int, reason: Reason) -> None:
        """The statement has a line of its own, as a part of it could mislead."""
        name, value = _cell(excerpt(reason.column)), _cell(excerpt(reason.shown), "bold")
        head = Text.assemble((f" {number} ", "dim"), name, "  ", value, "  ", _distribution(reason))
        self._console.print(head)
        self._console.print(Padding(_cell(reason.typical), (0, 0, 0, 3), expand=False))

    def counted(self, reason: Reason, page: Page[ListedRow], offset: int) -> None:
        self.say(str(reason), "bold")
        self.rows(page.columns or [], page.rows)
        shown = min(len(page.rows), LINES_SHOWN)
        later = f", after the first {offset:,}" if offset else ", those like this one first"
        self.say(f"{shown} of the {page.total:,} rows counted{later}.", "dim")

    def whole_row(self, card: Card) -> None:
        table = Table("column", "this row", "typical", box=None, header_style="dim")
        table.columns[1].overflow = "fold"
        for cell in card.columns:
            value = _marked(cell, "bold" if cell.telling else "")
            table.add_row(_cell(cell.name), value, _cell(cell.typical or "", "dim"))
        self._console.print(table)

    def standing(self, entry: Entry, row: str | None = None) -> None:
        """`row` names it, if it is not the card's."""
        others = [f"{who}: {note}" for who, note in entry.other_notes]
        remarks = "".join(f" ({text})" for text in (entry.tag, entry.note, *others) if text)
        told = f"{entry.who} labelled {row or 'this'} {entry.verdict}{remarks}"
        self.say(f"{told}{'' if row else '; your answer will stand over that'}.", "yellow")

    def progress(self, progress: Mapping[str, Any]) -> None:
        curve = sparkline([hits for _, hits in progress["curve"][1:]], CURVE_STEPS)
        tally = f"{progress['anomalies']:,} found in {counted(progress['labelled'], 'label')} "
        self._console.print(
            Text.assemble(tally, (curve, "red"), (f" {progress['outlook']}", "dim"))
        )
        ahead, left, drawn = progress["forecast"], progress["remaining"], progress["audit_open"]
        lines = [
            progress["value"] and f"{progress['value_found']:,.2f} of {progress['value']} found.",
            drawn and f"Audit: {counted(drawn, 'row')} to go.",
            ahead
            and not drawn
            and f"Expect about {ahead['finds']:.0f} in the next {ahead['answers']}.",
            left and not drawn and left["text"],
        ]
        self.say(" ".join(line for line in lines if line), "dim")

    def history(self, page: Page[Entry]) -> None:
        lines = [
            [
                Text(str(e.id)),
                _verdict(e.verdict) + (f" x{e.rows}" if e.rows > 1 else ""),
                *(_cell(t or "") for t in (e.tag, e.note, e.who)),
            ]
            for e in page.rows[:LINES_SHOWN]
        ]
        self._table(["row", "verdict", "kind", "note", "by"], lines)
        self.say(f"The latest {len(lines)} of {page.total:,}. Press g to go to one and change it.")

    def rule(self, rule: Rule, covered: Page[ListedRow]) -> None:
        self.say(str(rule), "bold")
        counts = f"{rule.anomalies:,} anomalous, {rule.nominals:,} nominal"
        self.say(f" covers {counts}, {rule.unreviewed:,} unreviewed", "dim")
        self.rows(covered.columns or [], covered.rows[:3])

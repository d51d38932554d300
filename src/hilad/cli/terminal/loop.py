"""Show a card, take a command, and repeat."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hilad.cli.output import counted
from hilad.cli.terminal.keys import VERDICTS, Keys, Lines, commands
from hilad.cli.terminal.screen import Screen
from hilad.errors import HiladError, InputError
from hilad.exchange.export import export_file
from hilad.exchange.rules import why_no_rules
from hilad.review.counted import counted_rows
from hilad.review.desk import Dealt, Desk
from hilad.review.history import changes, history
from hilad.review.rulebook import Rulebook
from hilad.review.series import Plot
from hilad.review.steps import Answer
from hilad.session import HeldBackError, Session

PROMPT = "a anomaly  n nominal  s skip  u undo  m note  t tag  ? more  q quit"
NO_DRAFT = Answer(-1, "skip")


def review(
    session: Session,
    *,
    name: str,
    entity: str | None = None,
    where: str | None = None,
    who: str | None = None,
) -> None:
    """Review until `q`, Ctrl-C or the end of the input."""
    desk, screen = Desk(session, name=name, entity=entity, where=where, who=who), Screen()
    screen.say(f"Reviewing {name}: {counted(session.arrived, 'row')}.")
    try:
        with suppress(KeyboardInterrupt), commands() as source:
            _Review(desk, screen, source).run()
    finally:
        desk.seat.leave()
    screen.progress(desk.progress())


class _Review:
    def __init__(self, desk: Desk, screen: Screen, source: Lines) -> None:
        self._desk, self._session, self._screen, self._source = desk, desk.session, screen, source
        self._rulebook = Rulebook(desk.session, nullcontext())
        self._card: Dealt | None = None
        self._draft = NO_DRAFT  # the note, tag, copies and ends for the card on show
        self._unsaved: dict[int, Answer] = {}  # drafts for rows that were left with no verdict
        self._known: object = None  # how things stood when last looked at
        self._alerted = -1  # the last window whose drift was told of

    def run(self) -> None:
        actions: dict[str | None, Callable[[], None]] = {
            "anomaly": lambda: self._answer(replace(self._draft, verdict="anomaly")),
            "nominal": lambda: self._answer(replace(self._draft, verdict="nominal")),
            "skip": lambda: self._answer(replace(self._draft, verdict="skip")),
            "too soon": partial(self._screen.say, "Too soon: this row is not answered.", "yellow"),
            "undo": self._undo,
            "redo": self._redo,
            "note": self._note,
            "tag": self._tag,
            "copies": self._toggle_copies,
            "start earlier": partial(self._nudge, -1, 0),
            "start later": partial(self._nudge, 1, 0),
            "end earlier": partial(self._nudge, 0, -1),
            "end later": partial(self._nudge, 0, 1),
            "only": self._toggle_alone,
            "bounds": self._bounds,
            "flush": self._flush,
            "view": lambda: self._screen.whole_row(self._on_show),
            "which": self._which,
            "go": self._go,
            "history": lambda: self._screen.history(
                history(self._session, withheld=self._desk.seat.withheld())
            ),
            "rules": self._rules,
            "export": self._export,
            "help": self._screen.help,
            None: self._catch_up,
        }
        scripted = not isinstance(self._source, Keys)
        self._show()
        while (command := self._source.command()) != "quit":
            if scripted and self._card is None and command in VERDICTS:
                return  # a script's spare answers, as from `yes n`
            try:
                actions[command]()
            except HiladError as error:
                if scripted:
                    raise  # a script cannot retry, and its later answers would go to the wrong rows
                self._tell_failure(command, error)

    def _tell_failure(self, command: str | None, error: HiladError) -> None:
        if not isinstance(error, HeldBackError):
            failed = "NOT SAVED" if command in VERDICTS else "Failed"
            self._screen.say(f" {failed}: {error} ", "bold white on red")
            return
        self._show(self._card.id if self._card else None)
        self._screen.say(f"Held back: {error}.", "bold yellow")
        for entry in changes(self._session, error.changed):
            if entry.who and not (self._card and self._card.id == entry.id):
                self._screen.standing(entry, f"row {entry.id}")

    @property
    def _on_show(self) -> Dealt:
        if self._card is None:
            raise InputError("no row is on show; press g to go to one")
        return self._card

    def _show(self, row: int | None = None, draft: Answer | None = None) -> None:
        self._unsaved[self._draft.id] = self._draft
        card = self._card = self._desk.card(row)
        if card is None and self._session.waiting and row is None:
            rows = counted(self._session.waiting, "row")
            self._screen.say(f"The window being filled has {rows}; f reviews them now.", "bold")
        elif card is None:
            stream = self._session.settings.window is not None
            left = (
                f"No rows left where {self._desk.where}." if self._desk.where else "No rows left."
            )
            self._screen.say("Waiting for rows." if stream else left, "bold")
        else:
            copies = None if card.standing else card.copies.last
            kept = self._unsaved.pop(card.id, Answer(card.id, "skip"))
            grouped = card.standing and card.standing.rows > 1 and not card.series
            self._draft = draft or replace(
                kept, copies_up_to=copies, group=False if grouped else None
            )
            if plot := card.series:
                known = [plot.ids.index(end) for end in self._draft.ends or () if end in plot.ids]
                self._place(*known if len(known) == 2 else (plot.first, plot.last))
            self._screen.card(card, self._ends() if plot else None)
            self._tell_draft()
            if card.standing:
                self._screen.standing(card.standing)
            if card.second:
                self._screen.say("A second review: the first verdict is not shown.", "yellow")
            if card.open_for:
                self._screen.say(f"{card.open_for} has this row open.", "yellow")
        self._tell_drift()
        self._screen.progress(self._desk.progress())
        self._screen.say(PROMPT, "cyan")
        self._source.glance()

    def _flush(self) -> None:
        if self._card is None:
            self._desk.bring_more()
            self._show()

    def _tell_draft(self) -> None:
        draft, copies = self._draft, self._on_show.copies.count
        if draft.group is not None and (standing := self._on_show.standing):
            scope = "changed with it" if draft.group else "left as they are"
            self._screen.say(
                f"{counted(standing.rows - 1, 'row')} answered with it, {scope} (c).", "yellow"
            )
        elif copies:
            scope = "not answered with it" if draft.copies_up_to is None else "answered with it"
            self._screen.say(
                f"{counted(copies, 'exact copy', 'exact copies')}, {scope} (c).", "yellow"
            )
        for what, text in (("Kind", draft.tag), ("Note", draft.note)):
            if text:
                self._screen.say(f"{what}, saved with your verdict: {text}")

    def _tell_drift(self) -> None:
        for alert in self._session.alerts[-3:]:
            if alert.window > self._alerted:
                self._screen.say(f"Drift: {alert}", "bold yellow")
                self._alerted = alert.window

    def _catch_up(self) -> None:
        """Tell of what others did, and leave the card where it is."""
        self._desk.seat.renew()
        if (known := (self._session.version, self._desk.activity)) == self._known:
            return
        self._known = known
        self._tell_drift()
        if self._card is None:
            if self._desk.queue():
                self._show()
        elif self._desk.standing(self._card.id) != self._card.standing:
            self._show(self._card.id)

    def _answer(self, answer: Answer) -> None:
        if not (self._on_show.standing and answer.verdict == "skip"):
            self._screen.say(f"Saved: {self._desk.answer(answer).text}.", "green")
        if answer.verdict != "skip":
            self._draft = NO_DRAFT
        self._show()

    def _undo(self) -> None:
        step = self._desk.undo()
        self._screen.say(f"Undone: {step.text}.", "green")
        self._show(step.answer.id, step.answer)

    def _redo(self) -> None:
        self._screen.say(f"Saved: {self._desk.redo().text}.", "green")
        self._draft = NO_DRAFT
        self._show()

    def _note(self) -> None:
        self._draft = replace(self._draft, note=self._source.text(f"Note on {self._on_show.id}:"))
        self._tell_draft()

    def _tag(self) -> None:
        self._draft = replace(self._draft, tag=self._source.text("Kind of anomaly:"))
        self._tell_draft()

    def _toggle_copies(self) -> None:
        if self._draft.group is not None:
            self._draft = replace(self._draft, group=not self._draft.group)
        else:
            last = self._on_show.copies.last if self._draft.copies_up_to is None else None
            self._draft = replace(self._draft, copies_up_to=last)
        self._tell_draft()

    @property
    def _plot(self) -> Plot:
        if (plot := self._on_show.series) is None:
            raise InputError("this row is in no series, so it has no ends to move")
        return plot

    def _ends(self) -> tuple[int, int]:
        """The episode's, as places in the plot."""
        first, last = map(self._plot.ids.index, self._draft.ends or ())
        return first, last

    def _place(self, first: int, last: int) -> None:
        plot = self._plot
        first, last = min(max(first, plot.least), plot.own), min(max(last, plot.own), plot.most)
        self._draft = replace(self._draft, ends=(plot.ids[first], plot.ids[last]))

    def _move(self, first: int, last: int) -> None:
        self._place(first, last)
        self._screen.extent(self._plot, self._ends())

    def _nudge(self, start: int, end: int) -> None:
        first, last = self._ends()
        self._move(first + start, last + end)

    def _toggle_alone(self) -> None:
        plot, (first, last) = self._plot, self._ends()
        self._move(*(plot.first, plot.last) if first == last else (plot.own, plot.own))

    def _bounds(self) -> None:
        own = self._plot.own
        counts = self._source.text("Readings before and after this row:").split()
        if len(counts) != 2 or not all(count.isdecimal() and len(count) < 20 for count in counts):
            raise InputError("give two counts of readings, before and after this row, as in: 5 20")
        self._move(own - int(counts[0]), own + int(counts[1]))

    def _which(self) -> None:
        card, numbers = self._on_show, range(1, len(self._on_show.reasons) + 1)
        if not card.reasons:
            raise InputError("this row has no reason, so no rows were counted")
        words = self._source.text("Reason's number, and how many rows to pass over:").split()
        number, offset = [*(words or ["1"]), "0"][:2]
        if number not in map(str, numbers) or not (offset.isdecimal() and len(offset) < 20):
            raise InputError(f"give a reason's number, from 1 to {numbers[-1]}, as in: 1 or 1 15")
        index = int(number) - 1
        with self._session.blind_to(self._desk.seat.withheld()):
            reasons = self._session.explain(card.id).reasons
        if reasons[index:][:1] != card.reasons[index:][:1]:
            self._screen.say("Others' answers have changed this row's reasons.", "yellow")
            self._show(card.id, self._draft)
        else:
            page = self._desk.blinded(
                partial(counted_rows, self._session, card.id, index, int(offset))
            )
            self._screen.counted(card.reasons[index], page, int(offset))

    def _go(self) -> None:
        row = self._source.text("Row id, or nothing for the queue:")
        if row and not row.isdecimal():
            raise InputError(f"a row's id is a whole number, not {row!r}")
        self._show(int(row) if row else None)

    def _rules(self) -> None:
        rules = self._rulebook.rules()
        for key, rule in rules.items():
            self._screen.rule(rule, self._desk.blinded(partial(self._rulebook.covered, key)))
        if not rules:
            self._screen.say(f"No rules: {why_no_rules(self._session)}.")

    def _export(self) -> None:
        if name := self._source.text("Labelled rows to .csv or .parquet, or rules to .sql:"):
            written = counted(
                *export_file(self._session, Path(name), "labelled", remark=self._screen.say)
            )
            self._screen.say(f"Wrote {written} to {name}.")

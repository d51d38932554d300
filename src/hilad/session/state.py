"""Fold the log's events into a session's state, starting from a checkpoint if there is one."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self, cast

from hilad import archive
from hilad.archive import ArchiveError
from hilad.errors import InputError
from hilad.learners.registry import Factory
from hilad.session.events import Added, Decision, Event, Revised, RowEvent, Told, Undone
from hilad.session.labels import Labels
from hilad.session.log import CacheKey, Log
from hilad.session.memory import memory_for
from hilad.session.memory.base import Prepared
from hilad.session.receipts import Receipts
from hilad.session.reports import News, Report
from hilad.session.settings import Settings

CHECKPOINT = CacheKey("checkpoint")
SLOW_TO_REPLAY = 32  # small adds, or lessons. One window is as slow as all of them.
REST = 20  # between checkpoints, as a multiple of the time that the last one took


class State:
    """Labels are always folded from the log. A checkpoint holds all the rest."""

    def __init__(self, settings: Settings, factory: Factory, log: Log) -> None:
        self._settings, self._factory, self.log = settings, factory, log
        self._next_checkpoint, self._steady = 0.0, False
        self._start()

    def _start(self) -> None:
        self.labels, self.receipts, self.news = Labels(), Receipts(), News()
        self.memory = memory_for(self._settings)(
            self._settings, self._factory, self.labels, self.log
        )
        self.applied = self._unsaved = 0
        self._torn = True  # an event was cut off half applied, say by Ctrl-C
        if stored := self.log.cached(CHECKPOINT):
            with suppress(ArchiveError):
                applied, receipts, news, memory = archive.loads(stored)
                self.memory.restore(memory)
                self.applied, self.receipts, self.news = applied, receipts, news
                for number, decision in self.log.decisions(applied):
                    self.labels.apply(number, decision)
        self._torn = False

    def move_to(self, log: Log) -> None:
        """Go on in another log, which holds the same events."""
        self.log = log
        self.memory.move_to(log)

    @contextmanager
    def steady(self) -> Iterator[None]:
        before, self._steady = self.current()._steady, True
        try:
            yield
        finally:
            self._steady = before

    def current(self) -> Self:
        """`latest`, unless the state is held `steady`."""
        return self if self._steady and not self._torn else self.latest()

    def latest(self) -> Self:
        """The state, after whatever others wrote to the same file."""
        if not self.log.keeps_rows:
            return self
        if self._torn:
            self._start()
        for number, event in self.log.events_after(self.applied):
            self._apply(number, event, self._prepared(event))
        return self

    def whole(self) -> Self:
        """`current`, for whatever needs the rows."""
        if self.current()._torn:
            raise InputError(
                "this session was interrupted while it took in rows; "
                "its `labels` are whole, so start a new one with them"
            )
        return self

    def record(self, make: Callable[[Self], Event | None]) -> tuple[int, Report]:
        """Check an event against the latest state, make it durable, and only then apply it.

        Returns its number, or 0 if `make` gave none.
        """
        self.latest().whole()  # the slow part of catching up, before others are shut out
        with self.log.writing():
            event, number = make(self.latest()), self.applied + 1
            if event is None:
                return 0, Report([], [])
            prepared = self._prepared(event)
            if prepared and prepared.schema and not self.memory.schema:
                self._settings.check_columns(prepared.schema)
            self.log.append(number, event, prepared and prepared.schema)
        report = self._apply(number, event, prepared)
        if self.log.keeps_rows and self._unsaved >= SLOW_TO_REPLAY and not self.news.untold:
            self.checkpoint(resting=True)
        return number, report

    def _prepared(self, event: Event) -> Prepared | None:
        return self.memory.prepare(event) if isinstance(event, RowEvent) else None

    def _apply(self, number: int, event: Event, prepared: Prepared | None) -> Report:
        self._torn, self.applied, report = True, number, None
        if prepared:
            report = self._take(number, cast(RowEvent, event), prepared)
        elif isinstance(event, Decision):
            self._decide(number, event)
        elif isinstance(event, Told):
            self.news.untold.pop(event.window, None)
        self._torn = False
        return report or Report([], [])

    def _decide(self, number: int, decision: Decision) -> None:
        add = self.memory.undoable
        if add and isinstance(decision, Undone) and decision.action == add[0]:
            self.receipts.take_back(decision.action, add[1].start, number)
            self.news.take_back(decision.action)
        if self.memory.decide(number, decision):
            self._unsaved += SLOW_TO_REPLAY

    def _take(self, number: int, event: RowEvent, prepared: Prepared) -> Report:
        first, report = self.memory.arrived, self.memory.apply(number, event, prepared)
        self.news.note(number, report)
        if isinstance(event, Added):
            self.receipts.note(number, event, first)
            if event.watched and report.windows:
                self.news.untold[report.windows[0].drift.window] = report
        self._unsaved += SLOW_TO_REPLAY if report.windows or isinstance(event, Revised) else 1
        return report

    def checkpoint(self, *, resting: bool = False) -> None:
        """Save the state if opening would be slow without. With `resting`, not too often."""
        started = time.monotonic()
        unsaved = self._unsaved + self.memory.learners.unsaved_lessons
        if self._torn or not self.log.keeps_rows or unsaved < SLOW_TO_REPLAY:
            return
        if resting and started < self._next_checkpoint:
            return
        with suppress(ArchiveError):
            saved = archive.dumps((self.applied, self.receipts, self.news, self.memory.save()))
            if self.log.cache(CHECKPOINT, saved):
                self._unsaved = 0
        self._next_checkpoint = started + REST * (time.monotonic() - started)

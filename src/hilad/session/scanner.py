"""Decide when a session goes back to its source, and log what it brings from there."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from threading import Event

import numpy as np

from hilad.compute import generator
from hilad.errors import HiladError, InputError
from hilad.io.datasets import Dataset
from hilad.model.passes import search
from hilad.session.events import Scanned
from hilad.session.memory import Scan
from hilad.session.settings import Settings
from hilad.session.state import State

CANDIDATES = (1024, 8192)  # by default, for the widest and the narrowest tables
CANDIDATE_CELLS = 1_000_000
SAMPLE_PER_CANDIDATE = 4

LEAST_GAP = 8  # labels between passes
GROWTH = 0.5
DRY_GAP = 32  # the same, while no anomaly has been found since the last pass
RECENT, MISSES = 5, 2

Search = Callable[[Event | None], Scanned]


def _candidates(settings: Settings, source: Dataset) -> int:
    return settings.candidates or int(np.clip(CANDIDATE_CELLS // source.columns, *CANDIDATES))


class Scanner:
    """How one `Session` object runs its passes. None of this is kept in the session file.

    Attributes:
        executor: where pieces are worked on; None means in this process.
        background: whether `label` leaves a pass to a thread, for a later `label` to take in. Then
            nobody waits, but the queue depends on how long the pass took.
    """

    def __init__(self, settings: Settings, state: State, executor: Executor | None) -> None:
        self.executor, self.background = executor, False
        self.notices: list[str] = []  # why passes could not run
        self._settings, self._state = settings, state
        self._running: tuple[Future[Scanned], Event] | None = None

    def sample(self, source: Dataset) -> None:
        """Begin a scan."""
        if not source.rows:
            raise InputError("the table has no rows; give at least one")
        source = source.sealed(self.executor)
        size = min(source.rows, SAMPLE_PER_CANDIDATE * _candidates(self._settings, source))
        ids = np.sort(generator(self._settings.seed, "sample").choice(source.rows, size, False))
        self._state.record(lambda _: Scanned(source.take(ids, self.executor), ids.tolist(), source))

    def rescan(self, place: str | os.PathLike[str] | None) -> int:
        scan = self._scan()
        self.stop()
        source = scan.dataset if place is None else scan.dataset.joined(place, self.executor)
        if len(scan.ids) == source.rows and place is None:
            return 0
        return self._keep(self._search(source)(None), scan.dataset)

    def fetch(self, ids: list[int]) -> None:
        """Hold any of these rows that no pass has brought."""
        memory = self._state.memory
        if memory.dataset and (absent := sorted(self._scan().absent(memory.check(ids)))):
            rows = memory.dataset.take(np.array(absent), self.executor)
            self._keep(Scanned(rows, absent), memory.dataset)

    def after_label(self, action: int) -> None:
        """The label is safe by now, so a source that is out of reach is only worth a notice."""
        if (source := self._state.memory.dataset) is None:
            return
        try:
            if self._running and self._running[0].done():
                (finished, _), self._running = self._running, None
                self._keep(finished.result(), source)
            elif not self._running and self._due():
                self._start(source, action)
        except HiladError as error:
            if (notice := f"no rescan: {error}") not in self.notices:
                self.notices.append(notice)
                logging.getLogger("hilad").warning("hilad: %s", notice)

    def stop(self) -> None:
        """Give up a pass that runs in the background."""
        if self._running:
            self._running[1].set()
            self._running = None

    def _scan(self) -> Scan:
        if not isinstance(scan := self._state.whole().memory, Scan):
            raise InputError("this session holds its table and scans nothing; add rows instead")
        return scan

    def _due(self) -> bool:
        """A pass pays once the model has changed, and the rows held have begun to disappoint."""
        scan, verdicts = self._scan(), self._state.current().labels.verdicts
        if self._settings.rescan == "manual" or len(scan.ids) == scan.dataset.rows:
            return False
        if scan.searched is None:  # the program was killed during the first pass
            return True
        fresh = len(verdicts) - scan.searched
        if self._settings.method == "unsupervised":
            return 2 * fresh >= _candidates(self._settings, scan.dataset)
        if fresh < max(LEAST_GAP, GROWTH * scan.searched):
            return False
        hits = [verdict.anomaly for verdict in islice(reversed(verdicts.values()), fresh)]
        changed = any(hits) or fresh >= max(DRY_GAP, scan.searched)
        return changed and hits[:RECENT].count(False) >= MISSES

    def _start(self, source: Dataset, action: int) -> None:
        if problem := next(source.problems(), None):
            raise InputError(problem)
        if self.background:
            thread, signal = ThreadPoolExecutor(1, "hilad-scan"), Event()
            self._running = thread.submit(self._search(source), signal), signal
            thread.shutdown(wait=False)
        else:
            self._keep(replace(self._search(source)(None), cause=action), source)

    def _search(self, source: Dataset) -> Search:
        """A pass with the model as it is now. It needs nothing more from the session."""
        state = self._state.current()
        verdicts, skipped = state.labels.verdicts, state.labels.skipped
        labels, answered = len(verdicts), np.array([*verdicts, *skipped], np.int64)
        count = max(_candidates(self._settings, source), labels)
        model = state.memory.ranking.model(state.memory.learner, frozen=True)
        moved = source if source != self._scan().dataset else None

        def run(stop: Event | None) -> Scanned:
            best = search(source, model, count, answered, self.executor, stop)
            return Scanned(best.rows, best.ids.tolist(), moved, labels)

        return run

    def _keep(self, found: Scanned, source: Dataset) -> int:
        """Log the rows that are not held yet, and return how many they are."""
        fresh: list[int] = []

        def trimmed(state: State) -> Scanned:
            if found.source and self._scan().dataset != source:
                raise InputError("another program changed the scan's files meanwhile; rescan again")
            new = ~np.isin(found.ids, state.memory.ids)
            fresh.extend(np.array(found.ids, np.int64)[new].tolist())
            # Conformed before it is logged, so that rows without a column never get in.
            rows = found.rows.take(new).conform(state.memory.table.schema)
            sampled = np.intersect1d(found.ids, self._scan().stand_ins).astype(np.int64).tolist()
            return replace(found, rows=rows, ids=fresh, sampled=sampled)

        self._state.record(trimmed)
        self.notices.clear()
        return len(fresh)

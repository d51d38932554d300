"""Decide when a session goes back to its source, and log what it brings from there."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from threading import Event

import numpy as np

from hilad.compute import generator
from hilad.errors import HiladError, InputError
from hilad.scan import Found, ParquetSource, gather, sealed, search
from hilad.session.events import Scanned
from hilad.session.scan import Scan
from hilad.session.settings import Settings
from hilad.session.state import State
from hilad.table import Kind, Rows, Schema, infer_schema

CANDIDATES = (1024, 8192)  # by default, for the widest and the narrowest tables
CANDIDATE_CELLS = 1_000_000
SAMPLE_PER_CANDIDATE = 4
HEAD_ROWS = 1024

LEAST_GAP = 8  # labels between passes
GROWTH = 0.5
DRY_GAP = 32  # the same, while no anomaly has been found since the last pass
RECENT, MISSES = 5, 2

Search = Callable[[Event | None], Scanned]


def first_sample(
    source: ParquetSource, settings: Settings, executor: Executor | None
) -> tuple[Scanned, Schema]:
    """A scan's first event, and the columns' kinds."""
    if not source.rows:
        raise InputError("the table has no rows; give at least one")
    source = sealed(source, executor)
    size = min(source.rows, SAMPLE_PER_CANDIDATE * _candidates(settings, source))
    ids = generator(settings.seed, "sample").choice(source.rows, size, replace=False)
    sample = gather(source, ids, executor)
    schema = infer_schema(sample.rows, settings.reading)
    if size < source.rows:
        # A row counter shows only in rows that follow each other.
        head = gather(source, np.arange(min(HEAD_ROWS, source.rows))).rows
        head = Rows.concat([sample.rows.slice(0, 0), head])  # the first file may lack a column
        pairs = zip(schema.columns, infer_schema(head, settings.reading).columns, strict=True)
        counters = [b if (a.kind, b.kind) == (Kind.NUMBER, Kind.ID) else a for a, b in pairs]
        schema = Schema(tuple(counters)) if any(c.learned for c in counters) else schema
    return Scanned(sample.rows, sample.ids.tolist(), source), schema


def _candidates(settings: Settings, source: ParquetSource) -> int:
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
        self._settings, self._state = settings, state
        self._running: tuple[Future[Scanned], Event] | None = None

    def rescan(self, place: str | os.PathLike[str] | None) -> int:
        scan = self._scan()
        self.stop()
        source = scan.source
        if place is not None:
            other = ParquetSource.at(place)
            source = source.joined(other, sealed(source.strangers(other), self.executor).files)
        if len(scan.ids) == source.rows and place is None:
            return 0
        return self._keep(self._search(source)(None), scan.source)

    def fetch(self, ids: list[int]) -> None:
        """Hold any of these rows that no pass has brought."""
        scan = self._scan()
        if absent := scan.lacking(self._state.current().check(ids)):
            self._keep(_event(gather(scan.source, np.array(absent), self.executor)), scan.source)

    def after_label(self, action: int) -> None:
        """The label is safe by now, so a source that is out of reach is only worth a notice."""
        try:
            source = self._scan().source
            if self._running and self._running[0].done():
                (finished, _), self._running = self._running, None
                self._keep(finished.result(), source)
            elif not self._running and self._due():
                self._start(source, action)
        except HiladError as error:
            notice, notices = f"no rescan: {error}", self._state.current().notices
            if notice not in notices:
                notices.append(notice)
                logging.getLogger("hilad").warning("hilad: %s", notice)

    def stop(self) -> None:
        """Give up a pass that runs in the background."""
        if self._running:
            self._running[1].set()
            self._running = None

    def _scan(self) -> Scan:
        if (scan := self._state.current().scan) is None:
            raise InputError("this session holds its table and scans nothing; add rows instead")
        return scan

    def _due(self) -> bool:
        """A pass pays once the model has changed, and the rows held have begun to disappoint."""
        scan, verdicts = self._scan(), self._state.current().history.verdicts
        if self._settings.rescan == "manual" or len(scan.ids) == scan.source.rows:
            return False
        if scan.searched is None:  # the program was killed during the first pass
            return True
        fresh = len(verdicts) - scan.searched
        if self._settings.method == "unsupervised":
            return 2 * fresh >= _candidates(self._settings, scan.source)
        if fresh < max(LEAST_GAP, GROWTH * scan.searched):
            return False
        hits = [verdict.anomaly for verdict in islice(reversed(verdicts.values()), fresh)]
        changed = any(hits) or fresh >= max(DRY_GAP, scan.searched)
        return changed and hits[:RECENT].count(False) >= MISSES

    def _start(self, source: ParquetSource, action: int) -> None:
        if problem := next(source.problems(), None):
            raise InputError(problem)
        if self.background:
            thread, signal = ThreadPoolExecutor(1, "hilad-scan"), Event()
            self._running = thread.submit(self._search(source), signal), signal
            thread.shutdown(wait=False)
        else:
            self._keep(replace(self._search(source)(None), cause=action), source)

    def _search(self, source: ParquetSource) -> Search:
        """A pass with the model as it is now. It needs nothing more from the session."""
        state = self._state.current()
        verdicts, skipped = state.history.verdicts, state.history.skipped
        labels, answered = len(verdicts), np.array([*verdicts, *skipped], np.int64)
        count = max(_candidates(self._settings, source), labels)
        scorer = state.ranking.scorer(state.learner)
        run = partial(search, source, scorer, count, answered, self.executor)
        moved = source if source != self._scan().source else None
        return lambda stop: replace(_event(run(stop)), source=moved, labels=labels)

    def _keep(self, haul: Scanned, source: ParquetSource) -> int:
        """Log the rows that are not held yet, and return how many they are."""
        fresh: list[int] = []

        def trimmed(state: State) -> Scanned:
            if haul.source and self._scan().source != source:
                raise InputError("another program changed the scan's files meanwhile; rescan again")
            new = ~np.isin(haul.ids, state.held.ids)
            fresh.extend(np.array(haul.ids, np.int64)[new].tolist())
            # Conformed before it is logged, so that rows without a column never get in.
            rows = haul.rows.take(new).conform(state.held.typical.schema)
            sampled = np.intersect1d(haul.ids, self._scan().stand_ins).astype(np.int64).tolist()
            return replace(haul, rows=rows, ids=fresh, sampled=sampled)

        self._state.record(trimmed)
        return len(fresh)


def _event(found: Found) -> Scanned:
    return Scanned(found.rows, found.ids.tolist())

"""Decide when a session goes back to its source, and log what it brings from there."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from threading import Event

import numpy as np

from hilad import archive
from hilad.compute import Ints, generator
from hilad.errors import HiladError, InputError
from hilad.expr import Condition, from_json
from hilad.io.datasets import Dataset, Place
from hilad.io.registry import place_of
from hilad.model import Model
from hilad.model.passes import DatasetHistory, Wanted, meeting, search
from hilad.session.events import Scanned
from hilad.session.log import CacheKey
from hilad.session.memory import Scan
from hilad.session.revision import retyped
from hilad.session.scan_history import Plan, plan_for, with_history
from hilad.session.settings import Settings
from hilad.session.slices import Slice
from hilad.session.state import State
from hilad.table import Schema, Table, apply_schema

CANDIDATES = (1024, 8192)  # by default, for the widest and the narrowest tables
CANDIDATE_CELLS = 1_000_000
SAMPLE_PER_CANDIDATE = 4

LEAST_GAP = 8  # labels between passes
GROWTH = 0.5
DRY_GAP = 32  # the same, while no anomaly has been found since the last pass
RECENT, MISSES = 5, 2

# A look at a source that takes this long, as over a network, is trusted for a multiple of that.
SLOW_LOOK_SECONDS, TRUSTED_FOR = 0.5, 30

Search = Callable[[Event | None], Scanned]


def _candidates(settings: Settings, source: Dataset) -> int:
    return settings.candidates or int(np.clip(CANDIDATE_CELLS // source.columns, *CANDIDATES))


class Scanner:
    """How one `Session` object runs its passes. None of this is kept in the session file.

    Attributes:
        executor: where pieces are worked on; None means in this process.
        background: whether a pass is left to a thread, for `take_in` or a later `label`. Then
            nobody waits, but the queue depends on how long the pass took.
    """

    def __init__(self, settings: Settings, state: State, executor: Executor | None) -> None:
        self.executor, self.background = executor, False
        self._failure: str | None = None  # why the last pass did not run
        self._files_at_fault = False
        self._looked: tuple[Dataset, float, str | None] | None = None
        self._settings, self._state = settings, state
        self._worked_out: tuple[tuple[Dataset, Schema], DatasetHistory] | None = None
        self._met: tuple[tuple[Dataset, Condition], Ints] | None = None
        self._running: tuple[Future[Scanned], Event] | None = None

    def sample(self, source: Dataset) -> None:
        """Begin a scan."""
        source = source.read_as(self._settings.reading).sealed(self.executor)
        if not source.rows:
            raise InputError("the table has no rows; give at least one")
        size = min(source.rows, SAMPLE_PER_CANDIDATE * _candidates(self._settings, source))
        ids = np.sort(generator(self._settings.seed, "sample").choice(source.rows, size, False))
        rows = source.take(ids, self.executor).noting(*source.notes)
        schema = self._scan().inferred(rows, source)
        plan = plan_for(source, apply_schema(schema, rows), self._settings, self.executor)
        found = self._with_history(Scanned(rows, ids.tolist(), source), source, schema, plan)
        self._state.record(lambda _: replace(found, plan=plan.to_bytes()))

    def _history(self, source: Dataset, schema: Schema, plan: Plan) -> DatasetHistory | None:
        """Worked out once for as long as this object and the files stay."""
        if not (histories := [history for history in plan.histories if history.columns]):
            return None
        if (known := self._worked_out) is None or known[0] != (source, schema):
            worked_out = DatasetHistory(source, schema, histories, self.executor)
            known = self._worked_out = (source, schema), worked_out
        return known[1]

    def _with_history(self, found: Scanned, source: Dataset, schema: Schema, plan: Plan) -> Scanned:
        history = self._history(source, schema, plan) if found.ids else None
        rows = found.rows.conform(schema)  # now, so that rows without a column never get in
        if history:
            rows = with_history(rows, history.spill.take(np.array(found.ids)))
        return replace(found, rows=rows)

    def replanned(self, schema: Schema) -> bytes:
        """What `Revised.history` needs: the plan for these columns, and the held rows' values."""
        scan = self._scan()
        self.stop()
        plan = plan_for(
            scan.dataset, retyped(scan.fitted.typical, schema), self._settings, self.executor
        )
        history = self._history(scan.dataset, schema, plan)
        values = history.spill.take(scan.ids) if history else np.empty((0, len(scan.ids)), "f4")
        return archive.dumps((plan.to_bytes(), scan.ids, values))

    def knowing(self, model: Model) -> Model:
        """A scan's model with the latest rows of its dataset behind it, for scoring later ones."""
        if not (self._state.memory.dataset and model.derivers.histories):
            return model
        scan, log = self._scan(), self._state.log
        key = CacheKey("recent rows", f"{scan.dataset.rows} {scan.plan_checksum}")
        if stored := log.cached(key):
            recent = archive.loads(stored)
        else:
            history = self._history(scan.dataset, model.schema, scan.plan)
            assert history
            log.cache(key, archive.dumps(recent := history.spill.recent))
        return replace(model, derivers=model.derivers.knowing(recent))

    def derived_rows(self, ids: list[int]) -> Table:
        """Rows of the dataset, held or not, with their derived columns."""
        scan = self._scan()
        history = self._history(scan.dataset, scan.table.schema, scan.plan)
        values = history.spill.take(np.array(ids)) if history else None
        return scan.fitted.derivers.applied(scan.rows(ids), values)

    def rescan(self, place: "Place | None", within: Slice | None = None) -> int:
        scan = self._scan()
        self.stop()
        source = scan.dataset
        source = source if place is None else source.joined(place_of(place), self.executor)
        if len(scan.ids) == source.rows and place is None:
            return 0
        return self._keep(self._search(source, within)(None), scan.dataset)

    def meeting(self, condition: Condition) -> Ints:
        """The ids of the rows of the whole dataset that meet a condition."""
        scan = self._scan()
        if self._met is None or self._met[0] != (scan.dataset, condition):
            model, history = scan.ranking.model(scan.learner, frozen=True), None
            if any(column.derivation for column in condition.columns):
                history = self._history(scan.dataset, model.schema, scan.plan)
            found = meeting(scan.dataset, model, condition, self.executor, history)
            self._met = (scan.dataset, condition), found
        return self._met[1]

    def narrow(self, within: Slice, run_out: bool) -> None:
        """Search a slice when it is first asked for, as labels grow, and when it has `run_out`."""
        scan, labels = self._scan(), len(self._state.labels.verdicts)
        if self._running or self._settings.rescan == "manual" or len(scan.ids) == scan.dataset.rows:
            return
        known = scan.searched_within(within.text)
        if known is None or labels - known >= (1 if run_out else max(DRY_GAP, GROWTH * known)):
            with self._noting_failure():
                self._start(None, within)

    def fetch(self, ids: list[int]) -> None:
        """Hold any of these rows that no pass has brought."""
        memory = self._state.memory
        if memory.dataset and (absent := sorted(self._scan().absent(memory.check(ids)))):
            rows = memory.dataset.take(np.array(absent), self.executor)
            known = memory.dataset, memory.table.schema, self._scan().plan
            self._keep(self._with_history(Scanned(rows, absent), *known), memory.dataset)

    def after_label(self, action: int) -> None:
        with self._noting_failure():
            if self._running:
                self.take_in()
            elif self._state.memory.dataset and self._due():
                self._start(action)

    @property
    def searching(self) -> bool:
        """Whether a pass runs in the background, or waits to be taken in."""
        return self._running is not None

    def take_in(self, *, wait: bool = False) -> None:
        """Log what a pass in the background found, if it has ended."""
        if self._running and (wait or self._running[0].done()):
            (finished, _), self._running = self._running, None
            with self._noting_failure():
                self._keep(finished.result(), self._scan().dataset)

    def replenish(self, *, asked: bool = False) -> None:
        """Start a pass for an empty queue. Unless `asked`, only if automatic, and none failed."""
        memory = self._state.whole().memory
        if self._running or not memory.dataset or len(memory.ids) == memory.dataset.rows:
            return
        if asked or (self._settings.rescan == "auto" and not self.notices):
            with self._noting_failure():
                self._start(None)

    @property
    def notices(self) -> list[str]:
        """Why passes cannot run, for as long as that is so."""
        if self._failure and self._files_at_fault:
            self._failure = self._problem()
        return [f"no rescan: {self._failure}"] if self._failure else []

    def _problem(self) -> str | None:
        source, start = self._scan().dataset, time.monotonic()
        if not (self._looked and self._looked[0] is source and start < self._looked[1]):
            problem, took = next(source.problems(), None), time.monotonic() - start
            self._looked = source, start + TRUSTED_FOR * took * (took > SLOW_LOOK_SECONDS), problem
        return self._looked[2]

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """The labels are safe, so a source that is out of reach is only worth a notice."""
        try:
            yield
        except HiladError as error:
            if self._failure != str(error):
                logging.getLogger("hilad").warning("hilad: no rescan: %s", error)
            self._failure, self._files_at_fault = str(error), bool(self._problem())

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
        if len(verdicts) + len(self._state.labels.skipped) >= len(scan.ids):
            return True
        fresh = len(verdicts) - scan.searched
        if self._settings.method == "unsupervised":
            return 2 * fresh >= _candidates(self._settings, scan.dataset)
        if fresh < max(LEAST_GAP, GROWTH * scan.searched):
            return False
        hits = [verdict.anomaly for verdict in islice(reversed(verdicts.values()), fresh)]
        changed = any(hits) or fresh >= max(DRY_GAP, scan.searched)
        return changed and hits[:RECENT].count(False) >= MISSES

    def _start(self, action: int | None, within: Slice | None = None) -> None:
        source = self._scan().dataset
        unasked = self.background and not source.paths  # no verdict waits for a network
        if not unasked and (problem := self._problem()):
            raise InputError(problem)
        if self.background:
            thread, signal = ThreadPoolExecutor(1, "hilad-scan"), Event()
            self._running = thread.submit(self._search(source, within), signal), signal
            thread.shutdown(wait=False)
        else:
            self._keep(replace(self._search(source, within)(None), cause=action), source)

    def _search(self, source: Dataset, within: Slice | None) -> Search:
        """A pass with the model as it is now. It needs nothing more from the session."""
        state = self._state.current()
        verdicts, skipped = state.labels.verdicts, state.labels.skipped
        labels, answered = len(verdicts), np.array([*verdicts, *skipped], np.int64)
        wanted = Wanted(answered, within.condition if within else None, tuple(self._dismissed()))
        count = max(_candidates(self._settings, source), len(state.labels.answers()))
        model = state.memory.ranking.model(state.memory.learner, frozen=True)
        moved = source if source != self._scan().dataset else None

        known = source, model.schema, self._scan().plan

        def run(stop: Event | None) -> Scanned:
            history = self._history(*known)
            best = search(source, model, count, wanted, self.executor, stop, history)
            found = Scanned(best.rows, best.ids.tolist(), moved, labels)
            return self._with_history(replace(found, where=within.text if within else None), *known)

        return run

    def _dismissed(self) -> Iterator[tuple[Condition, int]]:
        """The conditions whose rows were too many to hold, and so to label."""
        for action in self._state.labels.conditions.values():
            if action.condition and (below := action.condition.passes_over):
                with suppress(InputError):  # a column has since been given another kind
                    yield (
                        from_json(action.condition.stored, self._scan().fitted.table.schema),
                        below,
                    )

    def _keep(self, found: Scanned, source: Dataset) -> int:
        """Log the rows that are not held yet, and return how many they are."""
        fresh: list[int] = []

        def trimmed(state: State) -> Scanned:
            if found.source and self._scan().dataset != source:
                raise InputError("another program changed the scan's files meanwhile; rescan again")
            new = ~np.isin(found.ids, state.memory.ids)
            fresh.extend(np.array(found.ids, np.int64)[new].tolist())
            rows = found.rows.take(new)
            sampled = np.intersect1d(found.ids, self._scan().stand_ins).astype(np.int64).tolist()
            return replace(found, rows=rows, ids=fresh, sampled=sampled)

        self._state.record(trimmed)
        self._failure = None
        return len(fresh)

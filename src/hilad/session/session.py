"""The one loop. Every face and every evaluation drives it through these methods."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from hilad.compute import Floats, Ints
from hilad.drift import DriftReport
from hilad.errors import InputError, SettingsError, choose
from hilad.evidence import Evidence
from hilad.features import Derivers
from hilad.io import Database, Source, read_rows
from hilad.io.datasets import Dataset, Place
from hilad.io.extras import library
from hilad.io.feeds import Delivery
from hilad.io.permissions import restrict
from hilad.io.registry import read_all, to_scan, whole_feed
from hilad.learners.registry import Factory, learner_factory, method_name
from hilad.model import Model
from hilad.queries import STRATEGIES
from hilad.session import covering, receiving, telling
from hilad.session.answers import (
    Answers,
    Ids,
    as_answers,
    as_id,
    as_ids,
    as_remark,
    as_remarks,
    as_verdict,
    provenance,
    stamp,
)
from hilad.session.audit import Audit
from hilad.session.episodes import Episodes
from hilad.session.events import (
    Flushed,
    How,
    Labelled,
    Late,
    Request,
    Revised,
    Skipped,
    Told,
    Undone,
)
from hilad.session.finding import find
from hilad.session.indexes import Indexes
from hilad.session.labels import Tally, Verdict
from hilad.session.log import Draft, Log
from hilad.session.memory import Memory
from hilad.session.receipts import Receipts
from hilad.session.receiving import Read, Terms
from hilad.session.remaining import Remaining
from hilad.session.reports import Report, is_about_cells
from hilad.session.revision import revised
from hilad.session.scanner import Scanner
from hilad.session.settings import Settings, column_names, whole_number
from hilad.session.slices import Matches, Slice, Where, matches
from hilad.session.state import State
from hilad.session.store import Store, check_free
from hilad.session.team import Team
from hilad.session.telling import Seen
from hilad.table import Kind, ReadOptions, Schema, Table
from hilad.table.schema import counted
from hilad.warm_up import warm_up

if TYPE_CHECKING:
    from hilad.explain import Explanation
    from hilad.notebook.widget import Review
    from hilad.rules import Rule


class Session:
    """Ask for the most suspicious rows, tell it the verdicts, and it learns.

    A row's id is its position from 0 in order of arrival. Higher scores are more anomalous. One
    object serves one thread at a time; any number of them can share a session file.

    Args:
        table: an array, a data frame or a file's path. A stream may start with none. A folder
            or glob of Parquet files, or a very large one, is scanned rather than read whole.
        method: a method's name, or a subclass of `hilad.Learner`.
        window: makes a stream, which retains at most this many unlabelled rows.
        path: a new session file. Every label is in it before `label` returns.
        labels: verdicts known beforehand, by id.
        ensemble: what the `hilad` and `unsupervised` methods weigh.
        query: how a batch is chosen.
        retain: which rows a stream keeps, `anomalous` or `newest`.
        drift: which trees a stream replaces, `kl`, `fixed` or `none`.
        key: the column or columns that name a record, so that `add` knows it when it comes again.
        entity: the columns that name a card, machine or the like. They are found by default.
        time: the column that says when a row happened. It is found by default.
        context: whether a row is judged beside its entities' history and its neighbours in time.
        value: a column of amounts. The queue then goes by probability times amount.
        origin: any text that names where the rows came from; see `origins`.
        scan: whether to scan, whatever the size.
        candidates: how many of the best rows a scan takes from each pass.
        rescan: `auto` lets `label` call `rescan` when that is likely to pay; or `manual`.
        executor: where the pieces of a scan are worked on, such as `hilad.cluster.connect` gives.
        starting: called with the new session before its file appears, so that all it does is there.
        reading: `ignore`, `types` and the other fields of `hilad.table.ReadOptions`.
    """

    def __init__(
        self,
        table: Source | None = None,
        *,
        method: str | Factory = "bayes",
        seed: int = 0,
        window: int | None = None,
        path: str | os.PathLike[str] | None = None,
        labels: Mapping[int, bool | str] | None = None,
        ensemble: str = "iforest",
        query: str = "top",
        retain: str = "anomalous",
        drift: str = "kl",
        key: str | Iterable[str] | None = None,
        entity: str | Iterable[str] | None = None,
        time: str | None = None,
        context: bool = True,
        value: str | None = None,
        origin: str | None = None,
        scan: bool | None = None,
        candidates: int | None = None,
        rescan: str = "auto",
        executor: Executor | None = None,
        starting: Callable[["Session"], object] | None = None,
        **reading: Any,
    ) -> None:
        factory = learner_factory(method, ensemble)
        for option in reading:
            choose("option", option, ReadOptions.__dataclass_fields__)
        warm_up(method_name(method))
        source = to_scan(table, scan, candidates, window)
        settings = Settings(
            method=method_name(method),
            ensemble=ensemble,
            seed=seed,
            window=window,
            retain=retain,
            drift=drift,
            query=query,
            reading=ReadOptions(**reading),
            scan=source is not None,
            candidates=candidates,
            rescan=rescan,
            key=column_names(key),
            entity=column_names(entity),
            time=time,
            context=bool(context),
            value=value,
        )
        if path is not None:
            check_free(path := Path(path))
        known = as_answers(list(labels or ()), list((labels or {}).values()))
        log = Log() if path is None else Draft()
        self._begin(settings, State(settings, factory, log), executor)
        if source:
            self.scanner.sample(source)
        elif table is not None:
            self._add(table, Terms(origin=origin, key=settings.key))
        if window is None and not self.arrived:
            raise InputError("the table has no rows; give at least one")
        if self.held:
            _ = self._memory.learner
        self.label(list(known), list(known.values()), how="imported")
        if source:
            self.rescan()
            self.model(frozen=False)  # while the history is at hand, so that the file keeps it
        if starting:
            starting(self)
        if path is not None:
            assert isinstance(log, Draft)
            self._state.checkpoint()
            vars(self).pop("team", None)
            self._state.move_to(Store.create(path, settings, log, self.sources))

    def _begin(self, settings: Settings, state: State, executor: Executor | None) -> None:
        self._state, self._indexes = state, Indexes(state)
        self._blind_to: Collection[int] = ()
        self.scanner = Scanner(settings, state, executor)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        method: str | Factory | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Resume a session file. One made with your own learner needs that `method` again."""
        store = Store.open(Path(path))
        settings = store.settings()
        if method is None and ":" in settings.method:  # a file never chooses code to import
            raise SettingsError(
                f"{path} was made with the learner {settings.method!r}; "
                "open it with Session.open(path, method=ThatClass)"
            )
        if method is not None and method_name(method) != settings.method:
            raise SettingsError(
                f"{path} was made with {settings.method!r}; open it with that method"
            )
        session = cls.__new__(cls)
        factory = learner_factory(method or settings.method, settings.ensemble)
        session._begin(settings, State(settings, factory, store).current(), executor)
        return session

    def close(self) -> None:
        self.scanner.stop()
        self._state.checkpoint()
        self._state.log.close()
        if "team" in vars(self):
            self.team.roster.close()

    @cached_property
    def team(self) -> Team:
        """Seats, invitations, second reviews and disagreements."""
        return Team(copy(self), self._state)  # it shares the state, and makes no cycle

    def rest(self) -> None:
        """Use an idle moment for a checkpoint, so that other programs open the file quickly."""
        self._state.checkpoint(resting=True)

    def steady(self) -> AbstractContextManager[None]:
        """Inside, all that is read is of one moment. What others write meanwhile shows only once
        this session writes or claims a row."""
        return self._state.steady()

    @property
    def _memory(self) -> Memory:
        return self._state.whole().memory

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no seats, as they are kept in a database."""
        return {name: value for name, value in vars(self).items() if name != "team"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        rows, labels = self._state.memory.arrived, len(self._state.labels.verdicts)
        return f"<Session: {self.settings.method}, {rows:,} rows, {labels:,} labels>"

    def _repr_html_(self) -> str | None:
        from hilad.notebook.display import session_html

        return session_html(self)

    def review(
        self, *, where: Where | None = None, who: str | None = None, height: int = 620
    ) -> "Review":
        """The review page as a notebook's widget, so many pixels high. It opens no port."""
        library("anywidget", "notebook", "a review in a notebook")
        from hilad.notebook.widget import Review

        return Review(self, where=where, who=who, height=height)

    def results(self, table: Source | None = None, *, by_id: bool = False) -> Any:
        """A frame of each held row's score, probability, rank, verdict, tag, note and reviewer.

        It has the index of the pandas frames that were given, if any were, and else the rows' ids.

        Args:
            table: gives a row for each of this table's, found by the key or else by its cells.
            by_id: index by id, whatever the rows came from.
        """
        from hilad.notebook.results import results

        return results(self, self._indexes, table, by_id)

    # Asking

    def next(
        self,
        count: int = 1,
        *,
        query: str | None = None,
        where: Where | None = None,
        without: Ids = (),
    ) -> list[int]:
        """The ids to look at next; fewer once the rows run out. Asking changes no verdict.

        `where` keeps to the rows that meet a condition, such as `region = 'North'`, or a rule.
        `without` are ids that others are looking at. The rows are chosen as one batch with those.
        """
        count, query = whole_number("the count", count, least=0), query or self.settings.query
        choose("query strategy", query, STRATEGIES)
        warm_up(self.settings.method)  # not in `open`, as a verdict alone needs no kernel
        if not len((memory := self._memory).ids):
            return []
        if where is not None and memory.dataset:
            run_out = not np.any(memory.ranking.allowed & memory.fitted.masks[where])
            self.scanner.narrow(self._slice(where), run_out)
        others = np.array(as_ids(without), np.int64)
        positions = memory.ranking.queue(memory.learner, count, query, where, others)
        ids: list[int] = memory.ids[positions].tolist()
        memory.offer(ids)
        return ids

    def matching(self, where: Where) -> Matches:
        """What `label_where` would cover."""
        return self._matches(self._slice(where))

    def _matches(self, chosen: Slice) -> Matches:
        scanned = self.scanner.meeting(chosen.condition) if self.source else None
        return matches(chosen, self._memory, self._state.labels, scanned)

    def _slice(self, where: Where) -> Slice:
        return Slice.of(where, self.schema, lambda: self.derived_table.schema)

    def probabilities(self, ids: Ids | None = None) -> Floats:
        """Each row's probability of being an anomaly: of all rows held, in the order of `ids`, or
        of these. A row with a verdict has 0 or 1."""
        memory = self._memory
        rows = None if ids is None else memory.check(as_ids(ids))
        if not len(memory.ids) or rows == []:
            return np.empty(0)
        if rows is None:
            return memory.ranking.probabilities(memory.learner)
        gone = np.isin(rows, absent := memory.absent(rows))
        held = memory.positions(list(compress(rows, ~gone)))
        chances = np.empty(len(rows))
        if len(held):
            chances[~gone] = memory.ranking.probabilities(memory.learner, held)
        if absent:
            model = self.model(frozen=False)
            chances[gone] = model.calibrated(model(self.derived_rows(absent)))
        return chances

    def forecast(self, answers: int = 50, *, where: Where | None = None) -> float:
        """How many of the next answers are expected to find an anomaly."""
        count, memory = whole_number("the number of answers", answers, least=0), self._memory
        return memory.ranking.forecast(memory.learner, count, where) if len(memory.ids) else 0.0

    def audit(self, count: int = 100, *, who: str | None = None) -> list[int]:
        """Ids drawn at random from all unlabelled rows. Once they are labelled, see `remaining`.

        Until each is labelled or skipped, this gives those that are left, and draws no others
        unless `count` is more than was drawn.
        """
        count, signed = whole_number("the count", count, least=1), stamp(who)
        self._state.record(
            lambda now: self._audit.draw(count, self.settings.seed, now.applied + 1, *signed)
        )
        self.scanner.fetch(ids := self.audit_queue[:count])
        return ids

    @property
    def audit_queue(self) -> list[int]:
        """The rows that were drawn and await their verdicts, in order."""
        return self._audit.unanswered()

    def remaining(self) -> Remaining | None:
        """How many anomalies are not yet found. None before an audit, since no model can know."""
        return self._audit.remaining()

    @property
    def _audit(self) -> Audit:
        return Audit(self._state.current().labels, self._state.memory)

    def episode(self, row: int) -> list[int]:
        """The ids that one verdict on a row should cover, ascending. Outside a series, its own.

        It stops short of labelled rows. A labelled row's episode is what its verdict covers.
        """
        memory = self._memory
        return covering.of_episodes(memory)(*memory.check([as_id(row)]))[0]

    @property
    def episodes(self) -> Episodes | None:
        """The series of the rows held, if they are any. It holds until the rows next change."""
        return self._memory.fitted.episodes

    def scores(self) -> Floats:
        """The score of every row held, in the order of `ids`."""
        memory = self._memory
        return memory.ranking.scores(memory.learner) if len(memory.ids) else np.empty(0)

    def by_score(self, ids: Ints) -> Ints:
        """The ids of some rows held, the highest score first."""
        memory = self._memory
        return ids[memory.ranking.by_score(memory.learner, memory.ids.searchsorted(ids))]

    def score(self, table: Source) -> Floats:
        """The scores of other rows, whose columns are matched by name."""
        executor = self.scanner.executor
        return self.model(frozen=executor is not None).score(table, executor=executor)

    def model(self, *, frozen: bool = True) -> Model:
        """The model as it is now. It can be saved or pickled, and later labels leave it alone.

        One that is not `frozen` is quicker to make, and holds only until the session changes.
        """
        memory = self._memory
        model = self.scanner.knowing(memory.ranking.model(memory.learner, frozen=frozen))
        guards = [self.path] if self.path else self.sources
        return replace(model, guards=tuple(guards))

    def scorer(self) -> Model:
        """The same as `model`."""
        return self.model()

    def explain(self, row: int) -> "Explanation":
        """Why a row stands out, in the table's own columns and units."""
        from hilad.explain import explain_row

        with self.steady():
            cells = self.derived_rows(row := as_id(row))
            evidence = self.team.untaught() if row in self._blind_to else self.evidence()
            return explain_row(evidence, row, cells)

    @contextmanager
    def blind_to(self, ids: Collection[int]) -> Iterator[None]:
        """Inside, these rows are explained as before any verdict, so that none shows through."""
        before, self._blind_to = self._blind_to, ids
        try:
            yield
        finally:
            self._blind_to = before

    def rules(self, kind: str = "best", *, sql: bool | str = False) -> "list[Rule]":
        """Short rules for the anomalies found so far; none until one is labelled.

        With `sql`, which may name a dialect, they do without the columns that SQL cannot test.
        """
        from hilad.rules import find_rules
        from hilad.rules.rule import Rules

        return Rules(find_rules(self.evidence(), kind, sql, self.skipped) if self.held else [])

    def evidence(self) -> Evidence:
        """What rules and explanations are made from. It holds until the session next changes."""
        memory = self._memory
        return memory.ranking.evidence(memory.learner)

    # Telling

    def label(
        self,
        ids: Ids,
        anomaly: Answers,
        *,
        copies: bool = False,
        episodes: bool = False,
        note: str | None = None,
        tag: str | None = None,
        who: str | None = None,
        how: str | None = None,
        remarks: Mapping[int, Mapping[str, str]] | None = None,
        seen: Seen = None,
        blind: Ids = (),
        settles: bool = False,
        late: Iterable[Late] = (),
        request: Request | None = None,
    ) -> int:
        """Give or change verdicts, as one update and one step of undo. Returns its number.

        One verdict for several rows is one answer, on the first of them, that covers the others.

        Args:
            copies: let each verdict cover its row's unlabelled exact copies too.
            episodes: let each verdict cover its row's `episode` too.
            how: `asked` if each row was judged on its own, or `imported` for labels known before,
                which count as one answer. By default a list of over 100 verdicts is imported.
            remarks: gives rows, by id, a `note`, `tag`, `who` or `at` of their own.
            seen: the `version` at which the rows were looked at, or each id's own. If a verdict on
                one of them or on what it covers has changed since, this raises `HeldBackError`.
            blind: those of the ids that were judged without sight of the verdict that they have.
            settles, late, request: see `Labelled`.
        """
        answers, signed = as_answers(ids, anomaly), stamp(who)
        way, covered_by = provenance(list(answers), anomaly, how)
        if how != "imported" and self._state.current().labels.draws:
            drawn = set(self.audit_queue)
            if answers.keys() <= drawn:
                way, covered_by = How.AUDIT, []
            elif covered_by and next(iter(answers)) in drawn:
                way = How.AUDIT
        looked, version = telling.seen_by_row(seen, answers), self.version
        unseen = [row for row in as_ids(blind) if row in answers]
        if copies or episodes:
            memory, labels = self._memory, self._state.labels
            memory.check(list(answers))
            covers = covering.of_copies(memory, labels, unseen), covering.of_episodes(memory)
            for cover in compress(covers, (copies, episodes)):
                covered_by = covering.spread(cover, answers, covered_by, looked, version)
        shared = as_remark("a note", note), as_remark("a tag", tag)
        own = [as_remarks(remarks.get(row, {})) for row in answers] if remarks else []
        if not (answers or (late := list(late))):
            return 0
        event = Labelled(
            list(answers), list(answers.values()), *signed, way, covered_by, *shared, own
        )
        event = replace(event, blind=unseen, settles=settles, late=list(late), request=request)
        self.scanner.fetch(event.ids)
        number = telling.record_once(
            self._state, event.who, request, lambda now: telling.checked(now, event, looked)
        )
        self.scanner.after_label(number)
        return number

    def label_where(
        self,
        where: Where,
        anomaly: bool | str,
        *,
        note: str | None = None,
        tag: str | None = None,
        who: str | None = None,
        expected: int | None = None,
        request: Request | None = None,
    ) -> int:
        """One verdict for every unlabelled row that meets a condition or a rule.

        It is one answer and one step of undo. Returns the step's number, or 0 if no row meets it.

        Args:
            expected: how many rows `matching` showed. If that has changed, nothing is labelled.
        """
        chosen, verdict, signed = self._slice(where), as_verdict(anomaly), stamp(who)
        remarks = as_remark("a note", note), as_remark("a tag", tag)

        if self.source:
            self.scanner.fetch(self._matches(chosen).ids.tolist())

        def labelled(state: State) -> Labelled | None:
            ids = (covered := self._matches(chosen)).ids.tolist()
            stated = chosen.stated(self.arrived * bool(covered.unfetched))
            if state.memory.dataset and state.memory.absent(ids):
                raise InputError("another program changed the scan meanwhile; label again")
            if expected not in (None, len(ids)):
                raise InputError(
                    f"the condition now covers {counted(len(ids), 'row')}, not {expected:,}; "
                    "nothing was labelled, so look again"
                )
            verdicts = [verdict] * len(ids)
            event = Labelled(ids, verdicts, *signed, How.CONDITION, [], *remarks, [], stated)
            return replace(event, request=request) if ids else None

        number = telling.record_once(self._state, signed[0], request, labelled)
        self.scanner.after_label(number)
        return number

    def skip(
        self, ids: Ids, *, who: str | None = None, seen: Seen = None, request: Request | None = None
    ) -> int:
        """Take rows out of the queue without a verdict. Returns the step's number."""
        event = Skipped(as_ids(ids), *stamp(who), request=request)
        looked = telling.seen_by_row(seen, event.ids)
        if not event.ids:
            return 0
        return telling.record_once(
            self._state, event.who, request, lambda now: telling.checked(now, event, looked)
        )

    def undo(
        self, action: int | None = None, *, who: str | None = None, request: Request | None = None
    ) -> list[int]:
        """Take back the last `label`, `skip` or `add`, or the step with this number.

        With `who`, only that reviewer's own. Returns its ids. A step that named no row has the
        number 0.
        """
        event = Undone(0, *stamp(who), request)
        return [] if action == 0 else telling.undo(self._state, action, who or None, event)

    def redo(
        self, action: int | None = None, *, who: str | None = None, request: Request | None = None
    ) -> int:
        """Give again the answer that this reviewer undid last, or the one that had this number.

        Returns the new step's number. A new answer of theirs leaves nothing to redo.
        """
        who, at = stamp(who)
        if done := self._state.current().labels.steps.carried_out(who, request and request.key):
            return done
        self.scanner.fetch(telling.to_redo(self._state.labels, action, who)[1].ids)
        number = telling.record_once(
            self._state, who, request, lambda now: telling.redone(now, action, who, at, request)
        )
        self.scanner.after_label(number)
        return number

    def add(
        self,
        table: Source,
        *,
        origin: str | None = None,
        key: str | Iterable[str] | None = None,
    ) -> Report:
        """Take in more rows: all of them, unless there is a key. In a batch it is a step of undo.

        Args:
            origin: nothing is added if it was given before, so a script can be run twice.
            key: by default the session's. A known record is left out, and a changed one is a new
                version, which replaces the old in the queue.
        """
        names = self.settings.key if key is None else column_names(key)
        # What is added to a stream this way is the stream itself, as for `hilad watch`.
        undoable = self.settings.window is None
        return self._add(table, Terms(origin=origin, key=names, undoable=undoable))

    def _add(self, table: Source, terms: Terms) -> Report:
        reading, schema = self.settings.reading, self._state.memory.schema
        if isinstance(table, str | os.PathLike | Database):
            feed = whole_feed(table, reading, schema)
            table = Read(feed.source, read_all(feed))
        if isinstance(table, Read):
            delivery, terms = table.delivery, replace(terms, source=table.source)
        else:
            delivery = Delivery(read_rows(table, reading, schema), [], None)
        report = self.receive(delivery, terms)
        assert report
        self._indexes.note(table, delivery.rows, report, terms.key)
        return report

    def revise(
        self,
        *,
        ignore: str | Iterable[str] = (),
        use: str | Iterable[str] = (),
        types: Mapping[str, str] | None = None,
        value: str | Literal[False] | None = None,
        who: str | None = None,
    ) -> None:
        """Change the columns in mid-review. Every label stays, and is learned from anew.

        Args:
            ignore, use: columns to stop learning from, and to learn from again.
            types: column name to kind.
            value: the column of amounts that the queue goes by, or False for none.
        """
        changes = column_names(ignore), column_names(use), types or {}
        version, before = self.version, self.schema
        schema = revised(self.table, self.settings, *changes)
        value = self.settings.value if value is None else value or None
        replace(self.settings, value=value).check_columns(schema)
        if (schema, value) == (before, self.settings.value):
            return
        history = self.scanner.replanned(schema) if self.source and schema != before else None

        def unchanged(state: State) -> Revised:
            if state.memory.schema != before or (history and state.applied != version):
                raise InputError("another program changed the review meanwhile; try again")
            return Revised(schema, value, *stamp(who), history)

        self._state.record(unchanged)
        if history and self.settings.rescan == "auto":
            self.rescan()

    def receive(self, delivery: Delivery, terms: Terms) -> Report | None:
        """Take in what a feed gave. Returns None if `terms.seen` is out of date."""
        if delivery.rows and terms.source and self.path:
            with suppress(PermissionError):  # the file is another user's
                restrict(self.path, [Path(terms.source)])
        return receiving.receive(self._state, delivery, terms)

    def preview(self, delivery: Delivery, terms: Terms) -> Report:
        """What `receive` would add and leave out."""
        return receiving.plan(self._state.whole(), delivery, terms)[1]

    def told(self, report: Report) -> None:
        """A watch has printed these windows, so they are no longer among `untold`."""
        if report.windows and (window := report.windows[0].drift.window) in self._state.news.untold:
            self._state.record(lambda _: Told(window))

    def flush(self) -> Report:
        """Close a stream's partly filled window."""
        return self._state.record(lambda state: Flushed() if state.memory.waiting else None)[1]

    def rescan(self, source: "Place | None" = None, *, where: Where | None = None) -> int:
        """Search a scanned source with what has been learned. Returns how many rows are new.

        `source` names Parquet files that are to join it, or the new place of those that moved.
        """
        return self.scanner.rescan(source, None if where is None else self._slice(where))

    # Looking

    @property
    def settings(self) -> Settings:
        return self._state.memory.settings

    @property
    def path(self) -> Path | None:
        """Of the session file."""
        return log.path if isinstance(log := self._state.log, Store) else None

    @property
    def source(self) -> Dataset | None:
        """The files of a scan. `source.locate(id)` gives a row's file and its position there."""
        return self._memory.dataset

    @property
    def sources(self) -> list[Path]:
        """The files that rows were read from."""
        names = dict.fromkeys(receipt.source for receipt in self.receipts)
        return [*map(Path, names), *(self.source.paths if self.source else ())]

    @property
    def ids(self) -> Ints:
        """The ids of the rows held, ascending."""
        return self._memory.ids.copy()

    @property
    def held(self) -> int:
        """How many rows are held."""
        return len(self._memory.ids)

    @property
    def table(self) -> Table:
        """The rows held, in the order of `ids`."""
        return self._memory.table

    @property
    def schema(self) -> Schema:
        return self._memory.schema or self.table.schema  # which says why there is none

    @property
    def has_schema(self) -> bool:
        """False only while a stream's first window is being filled."""
        return self._memory.schema is not None

    def rows(self, ids: Ids) -> Table:
        """Rows by id, also those that a stream offered and has since let go."""
        memory = self._memory
        return memory.rows(memory.check(as_ids(ids)))

    def derived_rows(self, ids: Ids) -> Table:
        """`rows`, with the derived columns."""
        memory = self._memory
        rows = memory.check(as_ids(ids))
        if memory.dataset and memory.absent(rows):
            return self.scanner.derived_rows(rows)
        return memory.derived_rows(rows)

    @property
    def derived_table(self) -> Table:
        """`table`, with the derived columns."""
        return self._memory.fitted.table

    @property
    def derivers(self) -> Derivers:
        """`derivers.context` has the time and the entities, and `derivers.derived` the columns."""
        return self._memory.fitted.derivers

    def row(self, row: int) -> dict[str, Any]:
        """One row's cells, by column."""
        return self.rows(as_id(row)).row(0)

    def find(self, value: object, column: str | None = None) -> list[int]:
        """The ids of the rows with this value in a column: by default, in any id, key or entity.

        It searches all of a scan's files, and all that a stream's file holds.
        """
        schema, names = self.schema, column_names(column)
        if not names:
            ids = (c.name for c in schema.columns if c.kind is Kind.ID)
            entities = self.settings.context_of(self.table).entities
            names = column_names([*ids, *self.settings.key, *entities])
        return find(self._memory, schema, value, names)

    def copies(self, row: int, *, labelled: bool = False) -> list[int]:
        """The other rows that equal this one in every column learned from: the unlabelled ones,
        or the `labelled` too."""
        memory, verdicts = self._memory, self._state.labels.verdicts
        same = memory.copies(*memory.check([as_id(row)])).tolist()
        return [other for other in same if labelled or other not in verdicts]

    @property
    def labels(self) -> list[Verdict]:
        """The verdicts that stand, in the order in which their rows were first labelled."""
        return list(self._state.current().labels.verdicts.values())

    @property
    def verdicts(self) -> Mapping[int, Verdict]:
        """`labels` by id. It is no copy, and holds until the session next changes."""
        return MappingProxyType(self._state.current().labels.verdicts)

    def history(self, row: int) -> list[Verdict]:
        """Each verdict on a row that has not been undone, the one that stands last."""
        return self._state.current().labels.history(as_id(row))

    @property
    def finds(self) -> list[int]:
        """For each answer, in order, how many anomalies its rows hold."""
        return [answer.finds for answer in self.answers]

    @property
    def answers(self) -> list[Tally]:
        """Each human decision, in order, however many rows it covered."""
        return list(self._state.current().labels.answers())

    @property
    def skipped(self) -> list[int]:
        return self._state.current().labels.skipped

    @property
    def replaced(self) -> Ints:
        """The ids of the rows that have left the queue for a newer version of their record."""
        return self._memory.replaced.copy()

    @property
    def alerts(self) -> list[DriftReport]:
        """The latest windows that drifted."""
        return [alert for _, alert in self._state.current().news.alerts]

    @property
    def notices(self) -> list[str]:
        """The latest plain remarks on the rows, such as cells that did not fit their column."""
        return sorted(
            [*self._state.current().news.notices, *self.scanner.notices], key=is_about_cells
        )

    @property
    def notices_dropped(self) -> int:
        """How many more there were. Those on whole rows are the last to give way."""
        return self._state.current().news.dropped

    @property
    def untold(self) -> list[Report]:
        """What a watch saved and did not live to print."""
        return list(self._state.current().news.untold.values())

    @property
    def receipts(self) -> Receipts:
        """How far each file has been read."""
        return self._state.current().receipts

    @property
    def origins(self) -> list[str]:
        """Each `origin` given with rows, in order."""
        return list(self.receipts.origins)

    @property
    def arrived(self) -> int:
        """How many rows have arrived, which is the next row's id."""
        return self._memory.arrived

    def arrivals(self) -> Iterator[tuple[Ints, Table]]:
        """All rows so far with their ids, piece by piece. Of a stream with no file, those held."""
        return self._memory.arrivals()

    @property
    def waiting(self) -> int:
        """How many rows are in the window being filled."""
        return self._memory.waiting

    @property
    def version(self) -> int:
        """A number that grows with every change, whoever made it."""
        return self._state.current().applied

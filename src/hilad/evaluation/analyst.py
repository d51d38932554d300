"""The simulated analyst, who answers from the ground truth through `Session`'s public methods."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from hilad.compute import generator
from hilad.errors import SettingsError
from hilad.evaluation.labelled import Labelled, labelled, read_options
from hilad.evaluation.protocol import BUDGET, PER_WINDOW, Protocol
from hilad.evaluation.run import Run, Window, area_of, found_curve
from hilad.io import Source
from hilad.learners.registry import Factory, method_name
from hilad.session import Session
from hilad.session.settings import column_names

# Called after each batch of answers, with the session and that batch's ids.
Observer = Callable[[Session, list[int]], object]


def evaluate(
    table: Source,
    truth: Any,
    method: str | Factory = "bayes",
    budget: int = BUDGET,
    *,
    seed: int = 0,
    anomaly: object = None,
    ensemble: str = "iforest",
    batch: int = 1,
    query: str = "top",
    flip: float = 0.0,
    downsample: float | None = None,
    window: int | None = None,
    per_window: int = PER_WINDOW,
    drift: str = "kl",
    incident: Any = None,
    entity: str | Iterable[str] | None = None,
    time: str | None = None,
    context: bool = True,
    **reading: Any,
) -> Run:
    """Review a table with known labels as the analyst, and measure how soon anomalies are found.

    Args:
        table: an array, a data frame or a file's path.
        truth: one label per row, or the name of their column, which is then not learned from.
        method: a method's name, or a subclass of `hilad.Learner`.
        budget: the number of rows that may be asked about.
        anomaly: the label that marks an anomaly, unless that is True, 1, "yes" or "anomaly".
        batch: rows asked between updates; `query` says how they are chosen.
        flip: the chance that the analyst answers a row wrongly.
        downsample: first drop anomalies at random until they are this share of the rows.
        window: makes a stream, with `per_window` queries after each window of this many rows.
            Leftover budget goes to the rows retained at its end.
        incident: the column, or one value per row, that names each anomaly's incident. A verdict
            then covers its row's episode, and the rates and the area count incidents.
        entity, time, context: as for `Session`.
        reading: `ignore`, `types` and the other fields of `hilad.table.ReadOptions`.
    """
    protocol = Protocol(
        method=method,
        seed=seed,
        budget=budget,
        ensemble=ensemble,
        batch=batch,
        query=query,
        flip=flip,
        window=window,
        per_window=per_window,
        drift=drift,
        entity=column_names(entity),
        time=time,
        context=context,
    )
    data = labelled("the table", table, truth, anomaly, read_options(reading), incident)
    return simulate(data if downsample is None else data.downsampled(downsample), protocol)


def simulate(
    data: Labelled, protocol: Protocol, observer: Observer | None = None, *, scores: bool = True
) -> Run:
    if protocol.window and data.scanned:
        data = replace(data, rows=data.taken(data.ids), scanned=None)
    started = perf_counter()
    analyst = _Analyst(data, protocol, observer)
    windows = analyst.follow_stream(protocol.window) if protocol.window else []
    stream_queries = len(analyst.asked) if protocol.window else None
    analyst.ask(protocol.budget)
    seconds = perf_counter() - started
    session, asked = analyst.session, np.array(analyst.asked, np.int64)
    found, sought = (
        found_curve(data.finds(asked), protocol.budget),
        data.incidents or data.anomalies,
    )
    final = None
    if scores:
        holds_all = not (protocol.window or data.scanned)
        final = session.scores() if holds_all else session.score(data.scanned or data.rows)
    return Run(
        dataset=data.name,
        method=method_name(protocol.method),
        seed=protocol.seed,
        rows=len(data.rows),
        anomalies=data.anomalies,
        budget=protocol.budget,
        queried=data.ids[asked].tolist(),
        discovery_rate=(100 * found / sought).tolist(),
        area=area_of(found, sought),
        seconds=seconds,
        settings=protocol.settings(),
        windows=windows,
        stream_queries=stream_queries,
        scores=final,
        incidents=data.incidents,
    )


class _Analyst:
    def __init__(self, data: Labelled, protocol: Protocol, observer: Observer | None) -> None:
        for name in (*protocol.entity, protocol.time):
            if name in data.reading.ignore:
                raise SettingsError(f"column {name!r} is ignored, so it is no entity or time")
        self._rows, self._protocol, self._observer = data.rows, protocol, observer
        # Drawn per row, so that every method meets the same mistakes.
        wrong = generator(protocol.seed, "flip").random(len(data.truth)) < protocol.flip
        self._answers = data.truth ^ wrong
        self._by_episode = data.incident is not None
        self.asked: list[int] = []
        self.session = Session(
            None if protocol.window else data.scanned or data.rows,
            method=protocol.method,
            seed=protocol.seed,
            ensemble=protocol.ensemble,
            query=protocol.query,
            window=protocol.window,
            drift=protocol.drift,
            entity=protocol.entity,
            time=protocol.time,
            context=protocol.context,
            **vars(data.reading),
        )

    def ask(self, count: int) -> None:
        """Answer up to `count` more rows, as far as the budget and the rows go."""
        stop = min(len(self.asked) + count, self._protocol.budget)
        while len(self.asked) < stop:
            ids = self.session.next(min(self._protocol.batch, stop - len(self.asked)))
            if not ids:
                return
            verdicts = self._answers[ids].tolist()
            self.session.label(
                ids, verdicts, episodes=self._by_episode, who="simulated analyst", how="asked"
            )
            self.asked += ids
            if self._observer:
                self._observer(self.session, ids)

    def follow_stream(self, size: int) -> list[Window]:
        windows = []
        for start in range(0, len(self._rows), size):
            if len(self.asked) == self._protocol.budget:
                break
            rows = self._rows.slice(start, start + size)
            (report,) = self.session.add(rows).windows or self.session.flush().windows
            windows.append(Window(len(self.asked), report.drifted, len(report.trees)))
            self.ask(self._protocol.per_window)
        return windows

"""Watch a live source with a frozen model, which judges each row as it comes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hilad.compute import Floats
from hilad.exchange.following import Event, Follower, notice
from hilad.exchange.scoring import Notes
from hilad.exchange.thresholds import expectation
from hilad.features.trails import History, Trail, among
from hilad.io.databases.feeds import RisingFeed
from hilad.io.feeds import Cursor, Delivery, supersedes
from hilad.io.file_feed import FileFeed
from hilad.model import Model
from hilad.table import ReadOptions, Schema, Table, apply_schema


class Alerter(Follower):
    """It keeps nothing but each entity's latest rows, and how far each file was read."""

    def __init__(
        self, model: Model, min_probability: float, reading: ReadOptions | None = None
    ) -> None:
        super().__init__(reading or model.reading)
        self._model, self._least, self._notes = model, min_probability, Notes(model)
        self._histories = list(map(_Carried, model.derivers.histories))
        self._read: list[Cursor] = []

    @property
    def _schema(self) -> Schema:
        return self._model.schema

    def _cursors(self) -> list[Cursor]:
        return self._read

    def _opening(self) -> Iterator[Event]:
        yield {"event": "expect", **expectation(self._model, self._least)}

    def _receive(self, delivery: Delivery) -> Iterator[Event]:
        if not delivery.rows:
            return
        model, first = self._model, self.counts["rows"]
        table = apply_schema(model.schema, delivery.rows)
        values = [history.values(table) for history in self._histories]
        scores = model(model.derivers.applied(table, np.vstack(values) if values else None))
        chances = model.calibrated(scores)
        self.counts["rows"] += len(table)
        yield from self._alerts(
            first, table, scores, chances, np.flatnonzero(chances >= self._least)
        )
        yield from map(notice, self._notes(table, first))

    def _take(self, name: str, feed: FileFeed | RisingFeed) -> Iterator[Event]:
        for delivery in feed.read(feed.resume(self._read)):
            self._pass_over_output(delivery.rows)
            yield from self.malformed(delivery.malformed, name)
            if delivery.mends_last and delivery.rows:
                yield notice(f"a line of {name} was scored before it ended, and is again now")
            for event in self._receive(delivery):
                yield event | {"source": name}
            if cursor := delivery.cursor:
                self._read = [*(old for old in self._read if not supersedes(cursor, old)), cursor]


class _Carried:
    """Gives rows the values that they would have at the end of one table of all rows so far."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._since = replace(history, causal=True, past=None)  # bounds its past, as in a stream

    def values(self, table: Table) -> Floats:
        trail, earlier = self._history.trail(table), self._since.past
        if earlier:
            near = np.flatnonzero(among(earlier.entity, trail.entity))
            trail = Trail.concat([earlier.take(near), trail])
        self._since = self._since.derive(table)[1]
        return self._history.applied(trail)[:, -len(table) :]

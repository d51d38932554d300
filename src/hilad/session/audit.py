"""Draw rows at random, and gather what their verdicts show.

An audit is every draw from the same rows. Once more rows have arrived, the next draw begins anew.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from hilad.compute import Bools, Ints, generator
from hilad.errors import InputError
from hilad.session.events import Drawn, Skipped
from hilad.session.labels import Labels
from hilad.session.memory import Memory
from hilad.session.remaining import Remaining, Sample

MOST_DRAWN = 100_000


class Audit:
    """A view of a session as it is now."""

    def __init__(self, labels: Labels, memory: Memory) -> None:
        self._labels, self._memory = labels, memory
        self._now = memory.arrived - memory.waiting, len(memory.replaced)
        self._frame = next(map(_frame, reversed(labels.draws.values())), self._now)
        self._draws = {at: draw for at, draw in labels.draws.items() if _frame(draw) == self._frame}

    def unanswered(self) -> list[int]:
        """In the order drawn."""
        return [row for ids in self._open().values() for row in ids]

    def _open(self) -> dict[int, list[int]]:
        """For each draw that has any, its rows that are neither labelled nor skipped since."""
        verdicts, draws = self._labels.verdicts, self._draws
        left = {at: [row for row in draw.ids if row not in verdicts] for at, draw in draws.items()}
        if not any(left.values()):
            return {}
        skips = [(at, a.ids) for at, a in self._labels.actions.items() if isinstance(a, Skipped)]
        skipped = {row: at for at, ids in skips for row in ids}
        left = {at: [row for row in ids if skipped.get(row, 0) < at] for at, ids in left.items()}
        return {at: ids for at, ids in left.items() if ids}

    def draw(self, size: int, seed: int, number: int, who: str, at: str) -> Drawn | None:
        """What it takes to make the open sample this large. `number` is the event's own."""
        if size > MOST_DRAWN:
            raise InputError(f"an audit draws at most {MOST_DRAWN:,} rows at a time")
        begun = sum(len(self._draws[draw].ids) for draw in self._open())
        rows, replaced = frame = self._frame if begun else self._now
        earlier = (draw.ids for draw in self._draws.values() if _frame(draw) == frame)
        out = np.concatenate([self._labelled, self._memory.replaced[:replaced], *earlier])
        out = np.unique(out[out < rows]).astype(np.int64)
        among = rows - len(out)
        if (size := min(size - begun, among)) <= 0:
            return None
        if not self._memory.reaches_all:
            raise InputError(
                "this stream has let rows go, so it cannot be audited; give it a path to keep them"
            )
        places = generator(seed, "audit", number).choice(among, size, replace=False)
        ids = places + np.searchsorted(out - np.arange(len(out)), places, "right")
        return Drawn(ids.tolist(), rows, replaced, among, who, at)

    @cached_property
    def _labelled(self) -> Ints:
        return np.fromiter(self._labels.verdicts, np.int64, len(self._labels.verdicts))

    def remaining(self) -> Remaining | None:
        """None until a drawn row counts, unless every row has a verdict."""
        if not self._draws and len(self._labels.verdicts) + self._now[1] < self._memory.arrived:
            return None
        (rows, replaced), ids = self._frame, self._labelled
        anomaly = np.array([verdict.anomaly for verdict in self._labels.verdicts.values()], bool)
        passed = np.setdiff1d(self._memory.replaced[:replaced], ids)
        later = self._memory.arrived - rows - int((ids >= rows).sum() + (passed >= rows).sum())
        ids, anomaly, passed = ids[ids < rows], anomaly[ids < rows], passed[passed < rows]
        unlabelled = rows - len(ids) - len(passed)
        steps = np.array(list(self._steps(ids, anomaly, len(passed))), float).reshape(-1, 5)
        if not len(steps) and (unlabelled or later or not len(ids)):
            return None
        among, known, unknown, found, unseen = steps.T
        at_worst = Sample(known + unknown, among, int(found.sum() + unseen.sum()))
        at_best = Sample(known, among, int(found.sum()))
        return Remaining.of(at_worst, at_best, int(anomaly.sum()), unlabelled, later)

    def _steps(self, ids: Ints, anomaly: Bools, passed: int) -> Iterator[tuple[int, ...]]:
        """For each drawn row: how many could be drawn, the anomalies and the rows of unknown truth
        among those that could not, whether it is an anomaly, and whether that is unknown.

        They stop at the first that awaits its answer, since an analyst may take odd rows first.
        """
        labels, waiting = self._labels, set(self.unanswered())
        places = np.flatnonzero(self._labelled < self._frame[0])
        gone = np.isin(ids, self._memory.replaced[: self._frame[1]])
        for number, draw in self._draws.items():
            out = (places < labels.labelled_before(number)) | gone
            known = int(anomaly[out].sum())
            # Verdicts that have been taken back since, and drawn rows that were skipped.
            unknown = draw.rows - draw.among - int(out.sum()) - passed
            for place, row in enumerate(draw.ids):
                if row in waiting:
                    return
                verdict = labels.verdicts.get(row)
                found = bool(verdict and verdict.anomaly)
                yield draw.among - place, known, unknown, found, verdict is None
                known, unknown = known + found, unknown + (verdict is None)
            gone |= np.isin(ids, draw.ids)


def _frame(draw: Drawn) -> tuple[int, int]:
    return draw.rows, draw.replaced

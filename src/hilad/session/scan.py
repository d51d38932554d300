"""The rows held of a source that is too large to hold: a uniform sample, and each pass's best."""

from functools import cached_property

import numpy as np

from hilad.compute import Floats, Ints, generator
from hilad.ensembles.growing import grow_isolation
from hilad.features import Derivers, Encoder
from hilad.learners.base import Pool
from hilad.model.fences import Fences
from hilad.session.events import Scanned
from hilad.session.holding import Holding
from hilad.table import Rows, Schema, Table, apply_schema
from hilad.table.profile import profile_of
from hilad.table.schema import counted, quoted


class Scan(Holding):
    """Rows only ever join, so one that was offered can be labelled without the source.

    The encoding and the forest come from the sample alone: a learner that is fitted anew after a
    pass sees the same space, with more rows in it.
    """

    def __init__(self, hauls: tuple[Scanned, ...], schema: Schema, seed: int) -> None:
        self._hauls, self._schema, self._seed = hauls, schema, seed
        self.source = [haul.source for haul in hauls if haul.source][-1]
        # The number of labels that the latest pass knew.
        self.searched = [None, *(haul.labels for haul in hauls if haul.labels is not None)][-1]

    def followed_by(self, haul: Scanned) -> "Scan":
        return Scan((*self._hauls, haul), self._schema, self._seed)

    def before(self, action: int) -> "Scan | None":
        """Without the last pass, if this action set it off."""
        caused = self._hauls[-1].cause == action
        return Scan(self._hauls[:-1], self._schema, self._seed) if caused else None

    def lacking(self, ids: list[int]) -> list[int]:
        """The ids of the source's rows that are not held, ascending."""
        return sorted({row for row in ids if 0 <= row < self.source.rows and not self.holds(row)})

    def notices(self) -> list[str]:
        notices = list(self.typical.rows.notes)
        for name in (c.name for c in self._schema.learned if c.kind.numeric):
            positions, texts = self.typical.strays(name)
            if len(positions):
                notices.append(
                    f"column {quoted(name)}: {counted(len(positions), 'sampled cell')} read as "
                    f"missing, being no {self._schema[name].kind}, such as "
                    f"row {self._hauls[0].ids[positions[0]]} {quoted(texts[0].as_py())}"
                )
        return notices

    @cached_property
    def _arrivals(self) -> Ints:
        return np.concatenate([np.array(haul.ids, np.int64) for haul in self._hauls])

    @cached_property
    def ids(self) -> Ints:  # type: ignore[override]
        return np.sort(self._arrivals)

    @cached_property
    def stand_ins(self) -> Ints:
        """The sampled ids that no pass has chosen: a uniform sample of all the rows not chosen."""
        chosen = np.array([row for haul in self._hauls for row in haul.sampled], np.int64)
        return np.setdiff1d(self._hauls[0].ids, chosen)

    @cached_property
    def weights(self) -> Floats:  # type: ignore[override]
        weights, absent = np.ones(len(self.ids)), self.source.rows - len(self.ids)
        weights[np.searchsorted(self.ids, self.stand_ins)] += absent / max(len(self.stand_ins), 1)
        return weights

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        rows = Rows.concat([haul.rows.conform(self._schema) for haul in self._hauls if haul.ids])
        return apply_schema(self._schema, rows.take(np.argsort(self._arrivals)))

    @cached_property
    def typical(self) -> Table:  # type: ignore[override]
        return apply_schema(self._schema, self._hauls[0].rows)

    @cached_property
    def fences(self) -> Fences:  # type: ignore[override]
        """Around all rows held. With the wildest among them, they stand as for the whole source."""
        return Fences.around(self.table, profile_of(self.table))

    @cached_property
    def derivers(self) -> Derivers:  # type: ignore[override]
        return Derivers.plan(self.typical)

    @cached_property
    def encoder(self) -> Encoder:  # type: ignore[override]
        return Encoder(profile_of(self.derived(self.typical)))

    @cached_property
    def pool(self) -> Pool:  # type: ignore[override]
        features, background = map(
            self.encoder.encode, map(self.derived, (self.table, self.typical))
        )
        forest = grow_isolation(background.columns, generator(self._seed, "forest"))
        return Pool(features, background, forest, self._seed, population=self.source.rows)

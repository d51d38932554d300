"""What regular readings show beside the others of their series."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints
from hilad.features.context import Context
from hilad.features.novelty import (
    DEVIATION,
    DISAGREEMENT,
    JUMP,
    MISSED,
    NOVELTY,
    REPEATS,
    ROUGHNESS,
    SEASONAL,
    SHIFT,
    derive_signals,
)
from hilad.features.trails import History, Trail
from hilad.table import Column, Kind, Table
from hilad.table.schema import Derivation
from hilad.table.times import DAY

MOST_MEASURED = 32
MOST_DETAILED = 3  # with more measured columns, each signal has one column for all of them
ALARM = 0.9
LARGEST = 1e100  # of a reading, so that sums and ratios stay finite

_NAMES = {
    DEVIATION: "deviation ÷ its usual deviation",
    SEASONAL: "deviation for the {} ÷ its usual",
    JUMP: "jump ÷ its usual step",
    SHIFT: "shift of level ÷ its usual shift",
    ROUGHNESS: "roughness ÷ its usual",
    REPEATS: "repeats in a row",
    MISSED: "readings missed",
    DISAGREEMENT: "disagreement among the readings",
    NOVELTY: "novelty in its series",
}
_SCALINGS = {REPEATS: "log1p", MISSED: "log1p", NOVELTY: "none"}


class Output(NamedTuple):
    signal: int
    measured: str | None  # None for the largest of all measured columns


@archived()
@dataclass(frozen=True, kw_only=True, eq=False)
class Series(History):
    """`step` is the usual time between readings, and `periods` are the cycles worth trying."""

    kept: ClassVar[int] = 8192

    step: float
    periods: tuple[float, ...]

    @property
    def stands_for(self) -> tuple[str, ...]:
        """A reading of one series says nothing beside those of another."""
        assert self.clock
        return (*self.key, *self.clock.sources, *(self.numbers if self.key else ()))

    @cached_property
    def outputs(self) -> list[Output]:
        """What each of `columns` holds."""
        signals = [SEASONAL] * bool(self.periods) + [JUMP, SHIFT, ROUGHNESS, REPEATS]
        detailed = self.numbers if len(self.numbers) <= MOST_DETAILED else (None,)
        joint = [MISSED] + [DISAGREEMENT] * (len(self.numbers) > 1) + [NOVELTY]
        return [
            *(Output(DEVIATION, name) for name in self.numbers if self.key),
            *(Output(signal, name) for name in detailed for signal in signals),
            *(Output(signal, None) for signal in joint),
        ]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(self._column(*output) for output in self.outputs)

    def _column(self, signal: int, measured: str | None) -> Column:
        name = _NAMES[signal].format("hour" if DAY in self.periods else "weekday")
        if signal < MISSED:
            name = f"{measured}: {name}" if measured else f"any reading: {name}"
        # All of them, as one cannot be derived without the others; its own comes first.
        sources = tuple(dict.fromkeys([*filter(None, [measured]), *self.sources]))
        scaling, alarm = _SCALINGS.get(signal, "asinh"), ALARM * (signal == NOVELTY)
        derivation = Derivation(sources, scaling=scaling, alarm=alarm)
        return Column(name, Kind.NUMBER, derivation=derivation)

    def compute(self, trail: Trail, starts: Ints, wanted: Bools) -> Floats:
        places = np.full((len(self.numbers), NOVELTY + 1), -1)
        for place, (signal, measured) in enumerate(self.outputs):
            places[self.numbers.index(measured) if measured else slice(None), signal] = place
        out = np.full((len(self.outputs), trail.rows), np.nan)
        readings, periods = trail.numbers.clip(-LARGEST, LARGEST), np.array(self.periods, float)
        derive_signals(trail.time, readings, starts, self.step, periods, self.causal, places, out)
        return out


def plan_series(table: Table, context: Context, stream: bool) -> Iterator[Series]:
    if context.series is None or context.clock is None:
        return
    taken = (*context.series, *context.clock.sources)
    numbers = [c.name for c in table.schema.learned if c.kind is Kind.NUMBER]
    # A stream's first window does not show how long it will run.
    span = Series.kept * context.step if stream else context.span
    cycles = (DAY, 7 * DAY) if context.clock.dated else ()
    if measured := tuple(name for name in numbers if name not in taken)[:MOST_MEASURED]:
        yield Series(
            key=context.series,
            clock=context.clock,
            numbers=measured,
            causal=stream,
            step=context.step,
            periods=tuple(float(p) for p in cycles if 2 * context.step <= p <= span / 2.5),
        )

"""An entity's history and a series' signals as window expressions."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce

from hilad.features import habits, novelty
from hilad.features.entities import EntityHistory
from hilad.features.repeats import RAREST, Repeats
from hilad.features.series import Series
from hilad.rules.query.source import Source
from hilad.table.times import DAY

Recipe = Callable[[], str]


class Windows:
    """Each entity's rows in order of time, and then of their place in the table.

    The rows without an entity or a time form partitions of their own, and `known` blanks them.
    """

    def __init__(self, source: Source, keys: list[str], time: str | None) -> None:
        self.source, self.engine, self.let = source, source.engine, source.steps.let
        needed = " AND ".join(f"{name} IS NOT NULL" for name in (*keys, time) if name) or "1 = 1"
        self._known = self.let("has history", f"CASE WHEN {needed} THEN 1 END")
        self.time = time or ""
        self.entity = f"PARTITION BY {', '.join([*keys, self._known])}"
        self.order = (
            f"ORDER BY {', '.join(filter(None, [time, self.engine.position(source.steps)]))}"
        )
        self.in_order = f"{self.entity} {self.order}"

    def known(self, value: str) -> str:
        return f"CASE WHEN {self._known} = 1 THEN {value} END"

    def real(self, number: str) -> str:
        return f"CAST({number} AS {self.engine.double})"

    def finite(self, number: str) -> str:
        real = self.real(number)
        return self.let("finite", f"CASE WHEN abs({real}) < {self.engine.infinity} THEN {real} END")

    def rows(self) -> str:
        return self.let("rows", f"count(*) OVER ({self.entity})")

    def median(self, value: str) -> str:
        count = self.let("values", f"count({value}) OVER ({self.entity})")
        place = self.let("place", f"row_number() OVER ({self.entity} ORDER BY {value} NULLS LAST)")
        middle = f"CASE WHEN 2 * {place} BETWEEN {count} AND {count} + 2 THEN {value} END"
        return self.let("median", f"avg({middle}) OVER ({self.entity})")

    def largest(self, values: list[str]) -> str:
        """Of those that are not NULL."""

        def larger(one: str, other: str) -> str:
            test = f"{one} IS NULL OR {other} > {one}"
            return self.let("largest", f"CASE WHEN {test} THEN {other} ELSE {one} END")

        return reduce(larger, values)


class Entities:
    """The twins of `features.habits`, for a table that is seen whole."""

    def __init__(
        self,
        history: EntityHistory,
        windows: Callable[[], Windows],
        numbers: Callable[[str], str],
        key: Callable[[str], str],
    ) -> None:
        self._history, self._windows, self._numbers, self._key = history, windows, numbers, key

    def recipes(self) -> Iterator[Recipe]:
        """In the order of the deriver's columns."""
        history, timed = self._history, self._history.clock is not None
        for number, spread in zip(history.numbers, history.spreads, strict=True):
            yield (usual := partial(self._number, number, spread))
            yield from [partial(self._nearby_mean, [usual])] * timed
        yield from (rarities := [partial(self._rarity, level) for level in history.levels])
        yield from [partial(self._nearby_mean, list(rarities))] * bool(rarities and timed)
        yield from [self._hours] * bool(history.hours)
        yield from [self._pace, self._since_last] * history.paced
        yield from [self._count] * history.counted

    def _number(self, name: str, spread: float) -> str:
        w = self._windows()
        value = w.finite(self._numbers(name))
        size = w.let("size", f"abs({value})") if name in self._history.signed else value
        return self._against_usual(size, spread)

    def _against_usual(self, value: str, pooled: float) -> str:
        w = self._windows()
        median, count = w.median(value), w.let("values", f"count({value}) OVER ({w.entity})")
        enough = f"{count} >= {habits.FEWEST_ROWS}"
        if not pooled:
            return w.known(f"CASE WHEN {enough} AND {median} > 0 THEN {value} / {median} END")
        own = w.median(w.let("distance", f"abs({value} - {median})"))
        prior = w.source.literal(habits.POOLED_ROWS * pooled)
        spread = f"({count} * (1.4826 * {own}) + {prior}) / ({count} + {habits.POOLED_ROWS})"
        return w.known(f"CASE WHEN {enough} THEN ({value} - {median}) / ({spread}) END")

    def _nearby_mean(self, recipes: list[Recipe]) -> str:
        w, side = self._windows(), habits.NEIGHBOURS
        value = w.largest([w.let("each", recipe()) for recipe in recipes])
        mean = (
            f"avg({value}) OVER ({w.in_order} ROWS BETWEEN {side} PRECEDING AND {side} FOLLOWING)"
        )
        return f"CASE WHEN {w.rows()} > {2 * side + 1} THEN {mean} END"

    def _rarity(self, name: str) -> str:
        w, level, spree = self._windows(), self._key(name), self._history.spree
        alike, apart = f"{w.entity}, {level}", w.source.literal(float(spree))
        others = f"count(*) OVER ({alike}) - 1"
        if w.time and spree:
            frames = (
                f"UNBOUNDED PRECEDING AND {apart} PRECEDING",
                f"{apart} FOLLOWING AND UNBOUNDED FOLLOWING",
            )
            counts = (
                f"count(*) OVER ({alike} ORDER BY {w.time} RANGE BETWEEN {f})" for f in frames
            )
            others = " + ".join(counts)
        capped = f"{w.engine.least}({others}, {habits.MOST_FAMILIAR})"
        familiar = w.let("familiar", f"CASE WHEN {level} IS NOT NULL THEN {capped} END")
        rows = w.let("levelled", f"count({familiar}) OVER ({w.entity})")
        as_rare = w.let("as rare", f"count({familiar}) OVER ({w.entity} ORDER BY {familiar})")
        enough = f"{familiar} IS NOT NULL AND {rows} >= {habits.FEWEST_ROWS}"
        return w.known(f"CASE WHEN {enough} THEN {w.real(rows)} / {as_rare} END")

    def _hours(self) -> str:
        w = self._windows()
        since_midnight = f"{w.time} - {w.engine.floor(f'{w.time} / {DAY}')} * {DAY}.0"
        angle = w.let("angle", f"({since_midnight}) * {w.source.literal(math.tau / DAY)}")
        x, y = (w.let(f"{f}s", f"sum({f}({angle})) OVER ({w.entity})") for f in ("cos", "sin"))
        across, along = (
            f"sin({angle}) * {x} - cos({angle}) * {y}",
            f"cos({angle}) * {x} + sin({angle}) * {y}",
        )
        off = w.let("hours off", f"atan2({across}, {along}) * {w.source.literal(24 / math.tau)}")
        return self._against_usual(off, self._history.hours)

    def _pace(self) -> str:
        w, steps = self._windows(), habits.BURST_ROWS - 1
        tick = w.source.literal(self._history.tick)
        burst = w.let("burst", f"{w.time} - lag({w.time}, {steps}) OVER ({w.in_order})")
        quickest = (
            f"min({burst}) OVER ({w.in_order} ROWS BETWEEN CURRENT ROW AND {steps} FOLLOWING)"
        )
        span = w.let("span", f"max({w.time}) OVER ({w.entity}) - min({w.time}) OVER ({w.entity})")
        pace = f"{steps} * (({span} + {tick}) / ({w.rows()} - 1)) / ({quickest} + {tick})"
        return w.known(f"CASE WHEN {w.rows()} > {habits.BURST_ROWS} THEN {pace} END")

    def _since_last(self) -> str:
        w, history = self._windows(), self._history
        daily = history.clock is not None and history.clock.dated and history.tick >= DAY
        return w.known(f"({w.time} - lag({w.time}) OVER ({w.in_order})){f' / {DAY}' * daily}")

    def _count(self) -> str:
        return self._windows().known(self._windows().rows())


def repeated(
    repeats: Repeats, windows: Callable[[], Windows], numbers: Callable[[str], str]
) -> str:
    w = windows()
    amount = w.finite(numbers(repeats.numbers[0]))
    alike, soon = f"{w.entity}, {amount}", w.source.literal(float(repeats.soon))
    since = f"{w.time} - lag({w.time}) OVER ({alike} {w.order})"
    repeat = w.let("repeat", f"CASE WHEN {amount} <> 0 AND {since} <= {soon} THEN 1 END")

    def rarity(among: str) -> str:
        rows = w.let("rows", f"count(*) OVER ({among})")
        others = w.let("other repeats", f"count({repeat}) OVER ({among}) - 1")
        return f"CASE WHEN {others} > 0 THEN {w.real(f'{rows} - 2')} / {others} ELSE {RAREST} END"

    least = f"{w.engine.least}({rarity(w.entity)}, {rarity(alike)}, {RAREST})"
    return w.known(f"CASE WHEN {repeat} = 1 THEN {least} WHEN {amount} IS NOT NULL THEN 1 END")


def readings(
    series: Series, windows: Callable[[], Windows], numbers: Callable[[str], str]
) -> Iterator[Recipe | None]:
    """A recipe for each of the deriver's columns. The others rest on sampled quantiles."""
    twins = {novelty.REPEATS: _repeats, novelty.JUMP: _jump, novelty.ROUGHNESS: _roughness}

    def recipe(twin: Callable[[Windows, str, str], str], measured: str) -> str:
        w = windows()
        value = w.finite(numbers(measured))
        signal = twin(w, value, f"{w.entity}, {value} IS NULL")
        return w.known(f"CASE WHEN {value} IS NOT NULL THEN {signal} END")

    for signal, measured in series.outputs:
        yield partial(recipe, twins[signal], measured) if measured and signal in twins else None


def _repeats(w: Windows, value: str, present: str) -> str:
    place = w.let("reading", f"row_number() OVER ({present} {w.order})")
    same = f"{value} = lag({value}) OVER ({present} {w.order})"
    start = w.let("run start", f"CASE WHEN {same} THEN 0 ELSE {place} END")
    return f"{place} - max({start}) OVER ({present} {w.order})"


def _jump(w: Windows, value: str, present: str) -> str:
    window = f"{present} {w.order} ROWS BETWEEN {novelty.RECENT} PRECEDING AND 1 PRECEDING"
    recent = w.engine.running_median(value, window, "recent", w.source.steps)
    return _against_usual_size(w, w.let("jump", f"coalesce({value} - {recent}, 0)"), present)


def _roughness(w: Windows, value: str, present: str) -> str:
    step = w.let("step", f"coalesce(abs({value} - lag({value}) OVER ({present} {w.order})), 0)")
    place = w.let("reading", f"row_number() OVER ({present} {w.order})")
    window = f"{present} {w.order} ROWS BETWEEN {novelty.ROUGH - 1} PRECEDING AND CURRENT ROW"
    rough = w.engine.running_median(step, window, "steps", w.source.steps)
    signal = w.let("roughness", f"CASE WHEN {place} > {novelty.LEVEL} THEN {rough} ELSE 0 END")
    return _against_usual_size(w, signal, present)


def _against_usual_size(w: Windows, signal: str, present: str) -> str:
    root = w.let("root", f"avg(sqrt(abs({signal}))) OVER ({present})")
    return f"CASE WHEN {root} > 0 THEN {signal} / ({root} * {root}) ELSE 0 END"

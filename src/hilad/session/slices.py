"""The rows that meet a condition, however the caller states it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from hilad.compute import Bools, Ints
from hilad.errors import InputError
from hilad.expr import Condition, parse, to_json
from hilad.session.events import Stated
from hilad.session.labels import Labels
from hilad.table import Schema, Table
from hilad.table.schema import counted

if TYPE_CHECKING:
    from hilad.session.memory import Memory

MOST_REMEMBERED = 8
MOST_FETCHED = 100_000  # rows that a scan takes in for one verdict


class Conditional(Protocol):
    """Such as a rule."""

    @property
    def condition(self) -> Condition: ...


Where = str | Condition | Conditional


@dataclass(frozen=True)
class Slice:
    condition: Condition
    text: str  # as it was typed, or else in plain words

    @classmethod
    def of(cls, where: Where, schema: Schema, derived: Callable[[], Schema]) -> "Slice":
        """`derived` gives the schema with derived columns, which take a while to work out."""
        if not isinstance(where, str):
            return cls(_condition(where), str(where))
        try:
            return cls(parse(where, schema), where.strip())
        except InputError:
            return cls(parse(where, derived()), where.strip())

    @property
    def derived(self) -> bool:
        return any(column.derivation for column in self.condition.columns)

    def stated(self, passes_over: int) -> Stated:
        return Stated(self.text, to_json(self.condition), passes_over)


@dataclass(frozen=True)
class Matches:
    """What a verdict on a condition would cover.

    Attributes:
        ids: the unlabelled rows that meet it, ascending.
        anomalies, nominals: the labelled rows that meet it, which keep their verdicts.
        unfetched: of a scan, the rows that meet it too but are too many to hold. They get no
            verdict, and later passes leave them out.
    """

    text: str
    ids: Ints
    anomalies: int
    nominals: int
    columns: tuple[str, ...]  # that the condition names
    unfetched: int = 0

    def __len__(self) -> int:
        return len(self.ids)

    def sample(self, count: int) -> list[int]:
        """A few of the ids, from the first to the last."""
        places = np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(int)
        return list(self.ids[places].tolist())

    def __str__(self) -> str:
        text = f"{self.text}: {counted(len(self), 'unlabelled row')}."
        if self.anomalies or self.nominals:
            text += (
                f" Verdicts already given stay: {self.anomalies:,} anomalous"
                f" and {self.nominals:,} nominal."
            )
        if self.unfetched:
            text += f" {self.unfetched:,} more in the source get no verdict, but will not be asked."
        return text


def matches(chosen: Slice, memory: "Memory", labels: Labels, scanned: Ints | None) -> Matches:
    """`scanned` are the rows of a scan's dataset that meet it. Any other has just those held."""
    if scanned is None:
        table = memory.fitted.table if chosen.derived else memory.table
        ids, unfetched = memory.ids[chosen.condition.holds(table)], 0
    else:
        ids = scanned if len(scanned) <= MOST_FETCHED else np.intersect1d(scanned, memory.ids)
        unfetched = len(scanned) - len(ids)
    labelled = np.isin(ids, np.fromiter(labels.verdicts, np.int64, len(labels.verdicts)))
    anomalies = sum(labels.verdicts[row].anomaly for row in ids[labelled].tolist())
    left = ids[~labelled & ~np.isin(ids, memory.replaced)]
    names = tuple(column.whole for column in chosen.condition.columns)
    return Matches(chosen.text, left, anomalies, int(labelled.sum()) - anomalies, names, unfetched)


class Masks:
    """Which rows of one table meet the latest few conditions."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._known: dict[str | Condition, Bools] = {}

    def __getitem__(self, where: Where) -> Bools:
        """The same array for as long as it is remembered."""
        key = where if isinstance(where, str) else _condition(where)
        if (mask := self._known.pop(key, None)) is None:
            condition = parse(key, self._table.schema) if isinstance(key, str) else key
            mask = condition.holds(self._table)
        self._known = dict([*self._known.items(), (key, mask)][-MOST_REMEMBERED:])
        return mask


def _condition(where: object) -> Condition:
    if not isinstance(condition := getattr(where, "condition", where), Condition):
        raise InputError(
            f"a condition is text such as 'amount > 100', or a rule, not {type(where).__name__}"
        )
    return condition

"""The terms of a simulated review, checked once."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from hilad.drift import POLICIES
from hilad.errors import SettingsError, choose
from hilad.learners.registry import Factory, learner_factory
from hilad.queries import STRATEGIES
from hilad.session.settings import column_names, whole_number

BUDGET = 300
LARGEST_BUDGET = 10_000_000  # a curve has an entry for each query
WINDOW = 1024
PER_WINDOW = 20


@dataclass(frozen=True, kw_only=True)
class Protocol:
    method: str | Factory = "bayes"
    seed: int = 0
    budget: int = BUDGET
    ensemble: str = "iforest"
    batch: int = 1
    query: str = "top"
    flip: float = 0.0
    window: int | None = None  # makes it a stream
    per_window: int = PER_WINDOW
    drift: str = "kl"
    entity: tuple[str, ...] = ()
    time: str | None = None
    context: bool = True

    def __post_init__(self) -> None:
        counts = {"budget": "the budget", "batch": "the batch", "per_window": "queries per window"}
        if self.window is not None:
            counts["window"] = "the window"
        for name, what in counts.items():
            object.__setattr__(self, name, whole_number(what, getattr(self, name), least=1))
        object.__setattr__(self, "seed", whole_number("the seed", self.seed, least=0))
        object.__setattr__(self, "entity", column_names(self.entity))
        if self.budget > LARGEST_BUDGET:
            raise SettingsError(f"the budget can be at most {LARGEST_BUDGET:,}; give a smaller one")
        if not isinstance(self.flip, Real) or not 0 <= self.flip <= 1:
            raise SettingsError(f"the share of answers to flip is from 0 to 1, not {self.flip!r}")
        learner_factory(self.method, self.ensemble)
        choose("query strategy", self.query, STRATEGIES)
        choose("drift policy", self.drift, POLICIES)

    def settings(self) -> dict[str, Any]:
        names = ["ensemble", "batch", "query", "flip"]
        names += ["window", "per_window", "drift"] if self.window else []
        overruled = {"entity": list(self.entity), "time": self.time}
        given: dict[str, Any] = {name: value for name, value in overruled.items() if value}
        given |= {} if self.context else {"context": False}
        return {name: getattr(self, name) for name in names} | given

"""What one simulated review found, and the measures of it."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from hilad.compute import Bools, Floats


def found_curve(hits: Bools, budget: int) -> Floats:
    """How many anomalies were found after each query. It stays flat once the rows run out."""
    return np.cumsum(np.pad(hits, (0, budget - len(hits))), dtype=np.float64)


def ideal_curve(anomalies: int, budget: int) -> Floats:
    """The same count for an analyst who never sees a false alarm."""
    return np.arange(1, budget + 1, dtype=np.float64).clip(max=anomalies)


def area_of(found: Floats, anomalies: int) -> float:
    """The area under a curve of counts, in percent of the ideal curve's."""
    return float(100 * found.sum() / ideal_curve(anomalies, len(found)).sum())


@dataclass(frozen=True)
class Window:
    queries: int  # made before it arrived
    drifted: bool
    trees_replaced: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Run:
    dataset: str
    method: str
    seed: int
    rows: int
    anomalies: int
    budget: int
    queried: list[int]
    """Row ids, in the order asked."""
    discovery_rate: list[float]
    """The percent of all anomalies found after each query; always `budget` entries."""
    area: float
    """The area under that curve, in percent of the ideal curve's."""
    seconds: float = field(compare=False)
    """To build the model and make every query."""
    settings: dict[str, Any]
    """The rest of the protocol: ensemble, batch, query, flip, and a stream's own."""
    windows: list[Window]
    """Those that a stream read before the budget ran out."""
    stream_queries: int | None
    """How many queries were made while the stream ran. The rest went to its final memory."""
    scores: Floats | None = field(compare=False)
    """Every row's score under the final model."""
    incidents: int | None = None
    """How many there are, if they were given. The rates and the area then count those."""

    @property
    def sought(self) -> int:
        return self.incidents or self.anomalies

    @property
    def unit(self) -> str:
        return "incidents" if self.incidents else "anomalies"

    @property
    def incident_area(self) -> float | None:
        return self.area if self.incidents else None

    @property
    def final_rate(self) -> float:
        return self.discovery_rate[-1]

    @property
    def stream_end_rate(self) -> float | None:
        return self.discovery_rate[self.stream_queries - 1] if self.stream_queries else None

    def to_dict(self) -> dict[str, Any]:
        """Everything but the scores, as plain values."""
        shown = {name: value for name, value in vars(self).items() if name != "scores"}
        return shown | {
            "incident_area": self.incident_area,
            "windows": [vars(window) for window in self.windows],
            "final_rate": self.final_rate,
            "stream_end_rate": self.stream_end_rate,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Run":
        plain = {f.name: stored[f.name] for f in fields(cls) if f.name in stored}
        plain["windows"] = [Window(**window) for window in stored["windows"]]
        return cls(**plain, scores=None)

    def _repr_html_(self) -> str:
        from hilad.notebook.display import run_html

        return run_html(self)

    def __repr__(self) -> str:
        return (
            f"<Run: {self.method} found {self.final_rate:.1f}% of {self.sought:,} {self.unit} "
            f"in {len(self.queried):,} queries, area {self.area:.1f}>"
        )

"""A session's settings, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from hilad.drift import POLICIES
from hilad.errors import SettingsError, choose
from hilad.queries import STRATEGIES
from hilad.table import ReadOptions

RETENTIONS = ("anomalous", "newest")
RESCANS = ("auto", "manual")


@dataclass(frozen=True, kw_only=True)
class Settings:
    method: str
    ensemble: str
    seed: int
    window: int | None
    retain: str
    drift: str
    query: str
    reading: ReadOptions
    scan: bool = False
    candidates: int | None = None
    rescan: str = "auto"

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole_number("the seed", self.seed, least=0))
        if self.window is not None:
            object.__setattr__(self, "window", whole_number("the window", self.window, least=1))
        if self.candidates is not None:
            count = whole_number("the number of candidates", self.candidates, least=1)
            object.__setattr__(self, "candidates", count)
        if self.scan and self.window is not None:
            raise SettingsError("a scan has no window; leave that out, or stream the rows with add")
        choose("way to rescan", self.rescan, dict.fromkeys(RESCANS))
        choose("retention", self.retain, dict.fromkeys(RETENTIONS))
        choose("drift policy", self.drift, POLICIES)
        choose("query strategy", self.query, STRATEGIES)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"reading": self.reading.to_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Settings":
        return cls(**{**stored, "reading": ReadOptions.from_json(stored["reading"])})


def whole_number(what: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingsError(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)

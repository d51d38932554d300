"""A session's settings, checked once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from hilad.drift import POLICIES
from hilad.errors import SettingsError, choose
from hilad.features import Context, find_context
from hilad.queries import STRATEGIES
from hilad.table import Kind, ReadOptions, Schema, Table
from hilad.table.schema import quoted, unknown_column

RETENTIONS = ("anomalous", "newest")
RESCANS = ("auto", "manual")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A session file stores them under these names."""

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
    key: tuple[str, ...] = ()
    entity: tuple[str, ...] = ()
    time: str | None = None
    context: bool = True
    value: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole_number("the seed", self.seed, least=0))
        if self.window is not None:
            object.__setattr__(self, "window", whole_number("the window", self.window, least=1))
        if self.candidates is not None:
            count = whole_number("the number of candidates", self.candidates, least=1)
            object.__setattr__(self, "candidates", count)
        if self.scan and self.window is not None:
            raise SettingsError("a scan has no window; leave that out, or stream the rows with add")
        if self.scan and self.key:
            raise SettingsError(
                "a scan's rows stay in their files, so it has no key; leave that out"
            )
        if not self.context and (self.entity or self.time is not None):
            raise SettingsError("--no-context judges each row alone; leave out --entity and --time")
        choose("way to rescan", self.rescan, dict.fromkeys(RESCANS))
        choose("retention", self.retain, dict.fromkeys(RETENTIONS))
        choose("drift policy", self.drift, POLICIES)
        choose("query strategy", self.query, STRATEGIES)

    def to_json(self) -> dict[str, Any]:
        lists = {"key": list(self.key), "entity": list(self.entity)}
        return vars(self) | lists | {"reading": self.reading.to_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Settings":
        known = {name: stored[name] for name in cls.__dataclass_fields__ if name in stored}
        known |= {name: tuple(stored.get(name, ())) for name in ("key", "entity")}
        known.setdefault("context", False)  # a review of format 1 goes on as it began
        known["reading"] = ReadOptions.from_json(stored["reading"])
        return cls(**known)

    def check_columns(self, schema: Schema) -> None:
        if self.value is not None and self.value not in schema:
            raise unknown_column(self.value, schema.names, " for --value")
        if self.value is not None and (kind := schema[self.value].kind) is not Kind.NUMBER:
            raise SettingsError(
                f"--value takes a column of numbers, but {quoted(self.value)} is read as {kind}; "
                "choose another, or make it a number with --type"
            )

    def context_of(self, table: Table) -> Context:
        return find_context(table, self.entity, self.time) if self.context else Context()


def column_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(map(str, given or ())))


def whole_number(what: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingsError(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)

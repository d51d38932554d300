"""What `Session.explain` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from hilad.table.schema import quoted

Cause = Literal["value", "gap", "combination", "labels"]
Span = tuple[int, int]


@dataclass(frozen=True)
class Reason:
    """One column that makes a row stand out.

    Attributes:
        value: the cell, or None for a gap. `shown` is the same as text.
        typical: what is usual in the column, or usual beside the row's other values.
        strength: the surprise, on the scale of standard deviations. Under 2 is ordinary.
        distribution: a histogram or the commonest categories, with the row's place, ready to draw.
    """

    column: str
    value: Any
    shown: str
    typical: str
    cause: Cause
    strength: float
    distribution: dict[str, Any]

    def __str__(self) -> str:
        return _printable(f"{self.column} is {self.shown} ({self.typical})")


@dataclass(frozen=True)
class Similar:
    """A labelled row. Its closeness is 1 for a copy, and near 0 if it is no closer than any row."""

    id: int
    anomaly: bool
    closeness: float


@dataclass(frozen=True)
class Explanation:
    """Why a row stands out, strongest reason first, and the labelled rows most like it.

    Attributes:
        words: for each text that has any, where its telling words start and stop, counted in
            characters of the cell as `Table.row` shows it. The spans ascend and do not touch.
        terms: those words themselves.
    """

    id: int
    reasons: tuple[Reason, ...]
    similar: tuple[Similar, ...]
    words: dict[str, tuple[Span, ...]] = field(default_factory=dict, hash=False)
    terms: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)

    @property
    def columns(self) -> list[str]:
        return [reason.column for reason in self.reasons]

    def __str__(self) -> str:
        lines = [f"row {self.id}", *(f"  {reason}" for reason in self.reasons)]
        for name, terms in self.terms.items():
            lines.append(_printable(f"  telling words in {name}: {', '.join(map(quoted, terms))}"))
        if self.similar:
            rows = (f"{s.id} ({'anomaly' if s.anomaly else 'nominal'})" for s in self.similar)
            lines.append(f"  most like the labelled rows {', '.join(rows)}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "reasons": [asdict(reason) | {"text": str(reason)} for reason in self.reasons],
            "similar": [asdict(row) for row in self.similar],
            "words": {name: list(map(list, spans)) for name, spans in self.words.items()},
            "terms": {name: list(terms) for name, terms in self.terms.items()},
        }


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

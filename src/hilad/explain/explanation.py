"""What `Session.explain` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from hilad.compute import Bools, Ints
from hilad.table.schema import quoted

Cause = Literal["value", "gap", "combination", "labels"]
Span = tuple[int, int]


@dataclass(frozen=True)
class Reason:
    """One column that makes a row stand out.

    Attributes:
        value: the cell, or None for a gap. `shown` is the same as text.
        typical: the statement: what is usual, and in how many of how many rows it is as here.
        strength: the surprise, on the scale of standard deviations. Under 2 is ordinary.
        distribution: a histogram or the commonest categories, with the row's place, ready to draw.
        count: how many rows the statement was counted from.
    """

    column: str
    value: Any
    shown: str
    typical: str
    cause: Cause
    strength: float
    distribution: dict[str, Any]
    count: int

    def __str__(self) -> str:
        return _printable(f"{self.column} is {self.shown} ({self.typical})")


@dataclass(frozen=True, eq=False)
class Counted:
    """The rows that a reason was counted from. It holds until the session's rows next change.

    Attributes:
        labelled: whether the positions are in `Evidence.table`, rather than in `Evidence.typical`.
        alike: which of them have a value like the row's.
        columns: those that the statement speaks of.
    """

    labelled: bool
    positions: Ints
    alike: Bools
    columns: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.positions)


@dataclass(frozen=True)
class Similar:
    """A labelled row. Its closeness is 1 for a copy, and near 0 if it is no closer than any row."""

    id: int
    anomaly: bool
    closeness: float


@dataclass(frozen=True)
class Explanation:
    """Why a row stands out, and the labelled rows most like it.

    Attributes:
        reasons: in the order in which their columns carry the score. There is always one.
        why: if nothing stands out, why the row is worth asking about. The one reason then says
            only how ordinary the column is that carries most.
        counted: for each reason, the rows behind it.
        words: for each text that has any, where its telling words start and stop, counted in
            characters of the cell as `Table.row` shows it. The spans ascend and do not touch.
        terms: those words themselves.
    """

    id: int
    reasons: tuple[Reason, ...]
    similar: tuple[Similar, ...]
    words: dict[str, tuple[Span, ...]] = field(default_factory=dict, hash=False)
    terms: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    why: str | None = None
    counted: tuple[Counted, ...] = field(default=(), compare=False, repr=False)

    @property
    def columns(self) -> list[str]:
        return [reason.column for reason in self.reasons]

    @property
    def statements(self) -> list[str]:
        """The reasons in words or, if nothing stands out, `why`."""
        return [self.why] if self.why else list(map(str, self.reasons))

    def __str__(self) -> str:
        lines = [f"row {self.id}", *(f"  {_printable(each)}" for each in self.statements)]
        for name, terms in self.terms.items():
            lines.append(_printable(f"  telling words in {name}: {', '.join(map(quoted, terms))}"))
        if self.similar:
            rows = (f"{s.id} ({'anomaly' if s.anomaly else 'nominal'})" for s in self.similar)
            lines.append(f"  most like the labelled rows {', '.join(rows)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from hilad.notebook.display import explanation_html

        return explanation_html(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "reasons": [asdict(reason) | {"text": str(reason)} for reason in self.reasons],
            "why": self.why,
            "similar": [asdict(row) for row in self.similar],
            "words": {name: list(map(list, spans)) for name, spans in self.words.items()},
            "terms": {name: list(terms) for name, terms in self.terms.items()},
        }


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
